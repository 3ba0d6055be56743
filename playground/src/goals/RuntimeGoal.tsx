import type { Goal, Program } from "@nexa-lang/web";
import { formatUsage } from "../build/BuildSummary";
import { getUnattributedFailure } from "../build/progress";
import { findStaleness } from "../build/staleness";
import { createSampleInput } from "../cases/checks";
import { getProgramSignal } from "../drafts/programSignal";
import { CancelButton } from "../jobs/CancelButton";
import { showTab } from "../shell/navigation";
import { Button } from "../ui/Button";
import { TextAreaField } from "../ui/Field";
import { Form } from "../ui/Form";
import { FailureAlert, Section } from "../ui/Section";
import { Badge } from "../ui/Status";
import { NamedResolution, Resolution, ResultValue } from "./Resolution";
import { resolveJob, startResolve } from "./resolve";
import { getJobStatus } from "./status";

interface Props {
  goal: Goal;
  program: Program;
}

/**
 * Renders the form of a runtime goal, which is resolved per input or change request, not at build
 * time.
 */
export function RuntimeGoal({ goal, program }: Props) {
  if (program.handlers.some((handler) => handler.goal === goal.name)) {
    return (
      <div class="row">
        <Button onClick={() => showTab("changes")}>Ask for a change</Button>
      </div>
    );
  }
  const defaultInput =
    resolveJob.getState(goal.name)?.context.input ?? createSampleInput(goal, program);
  const input = getProgramSignal<string | undefined>(`input ${goal.name}`, undefined);
  return (
    <>
      <Section title="Try it">
        <Form
          action="Resolve"
          onSubmit={() => startResolve(goal.name, input.value ?? defaultInput)}
        >
          <TextAreaField label="Input" value={input} defaultValue={defaultInput} code />
        </Form>
      </Section>
      <ResolveResult goal={goal} program={program} />
    </>
  );
}

function ResolveResult({ goal, program }: Props) {
  const state = resolveJob.getState(goal.name);
  if (!state) return null;
  const { running, context, data } = state;
  const staleness = findStaleness(context.fingerprint);
  const staleReason = staleness?.goals.has(goal.name) ? staleness.reason : undefined;
  const progress = data.progress.get(goal.name);
  const usage = data.result?.report?.result;
  const runtimeNames = new Set(
    program.goals.filter(({ stage }) => stage === "runtime").map(({ name }) => name),
  );
  // The job also builds the program. A build goal is shown only if that did work or failed.
  const otherGoals = [...data.progress].filter(
    ([name, { result, modelRequests }]) =>
      name !== goal.name && (runtimeNames.has(name) || modelRequests.length > 0 || result?.failure),
  );
  const question = { running, onAnswered: () => startResolve(goal.name, context.input) };
  return (
    <>
      <div class="row">
        <output aria-label="Resolution">
          <Badge {...getJobStatus(state, "Resolving", staleReason !== undefined)} />
        </output>
        <span class="muted grow">{staleReason ?? (usage && formatUsage(usage))}</span>
        {running && <CancelButton job={state} />}
      </div>
      <FailureAlert failure={getUnattributedFailure(state)} />
      {otherGoals.map(([name, otherProgress]) => (
        <NamedResolution key={name} name={name} progress={otherProgress} {...question} />
      ))}
      {progress && (
        <Resolution progress={progress} {...question}>
          <ResultValue result={progress.result} />
        </Resolution>
      )}
    </>
  );
}
