import type { CallResult, Goal, Program } from "@nexa-lang/web";
import { RefreshCw } from "lucide-preact";
import { buildStaleness, currentBuild, startBuild } from "../build/build";
import { createSampleInput, getCallerParameters } from "../cases/checks";
import { getProgramSignal } from "../drafts/programSignal";
import { Assessment } from "../hardening/Assessment";
import { LockedGoal } from "../project/LockedGoal";
import { lockedGoals } from "../project/status";
import { requireSidecar } from "../sidecar/connection";
import { Button } from "../ui/Button";
import { Code } from "../ui/Code";
import { TextAreaField } from "../ui/Field";
import { Form } from "../ui/Form";
import { Section } from "../ui/Section";
import { Badge } from "../ui/Status";
import { TextWithCode } from "../ui/Text";
import { Contract, ParameterList } from "./Contract";
import { Answers } from "./Question";
import { Resolution, ResultValue } from "./Resolution";
import { RuntimeGoal } from "./RuntimeGoal";
import { getGoalStatus } from "./status";

export function GoalDetail({ goal, program }: { goal: Goal; program: Program }) {
  const state = currentBuild.value;
  const progress = state?.data.progress.get(goal.name);
  const isFunction = getCallerParameters(goal).length > 0;
  const isCallable = isFunction && state?.data.result && progress?.result?.status === "accepted";
  const locked = lockedGoals.value.get(goal.name);
  const hasOtherLockedCode = !goal.implementation || locked?.state === "stale";
  return (
    <section class="page" aria-label={`Goal ${goal.name}`}>
      <div class="section">
        <div class="heading">
          <Signature goal={goal} />
          <Badge {...getGoalStatus(goal)} />
        </div>
        <p class="prose muted">
          <TextWithCode>{goal.intent}</TextWithCode>
        </p>
      </div>
      <Assessment goal={goal.name} isStale={buildStaleness.value?.goals.has(goal.name) ?? false} />
      {state && progress ? (
        <>
          {buildStaleness.value?.goals.has(goal.name) && (
            <p class="muted">
              What follows is from before the change. Build to bring it up to date.
            </p>
          )}
          <Resolution progress={progress} running={state.running} onAnswered={() => startBuild()}>
            {!isFunction && <ResultValue result={progress.result} />}
            {isCallable && <CallForm goal={goal} program={program} />}
          </Resolution>
          {!state.running && !goal.implementation && progress.attempts.length > 0 && (
            <div class="row">
              <Button icon={RefreshCw} onClick={() => startBuild({ fresh: [goal.name] })}>
                Ask for new code
              </Button>
            </div>
          )}
        </>
      ) : (
        <>
          <Contract goal={goal} program={program} />
          {hasOtherLockedCode && <LockedGoal report={locked} />}
          {goal.stage === "runtime" && <RuntimeGoal goal={goal} program={program} />}
        </>
      )}
      <Answers goal={goal} />
    </section>
  );
}

function Signature({ goal }: { goal: Goal }) {
  return (
    <h2 class="mono title">
      <span class="tok-function">{goal.name}</span>(
      <ParameterList names={goal.parameters} />) -&gt;{" "}
      <span class="tok-type">{goal.return_type}</span>
    </h2>
  );
}

function CallForm({ goal, program }: { goal: Goal; program: Program }) {
  const buildId = currentBuild.value?.id;
  const sampleInput = createSampleInput(goal, program);
  const input = getProgramSignal<string | undefined>(`input ${goal.name}`, undefined);
  const callResult = getProgramSignal<CallResult | undefined>(
    `call ${goal.name} ${buildId}`,
    undefined,
  );
  async function callGoal() {
    const sidecar = requireSidecar();
    callResult.value = undefined;
    if (!sidecar || !buildId) return;
    callResult.value = await sidecar.call(buildId, goal.name, input.value ?? sampleInput);
  }
  return (
    <Section title="Try it">
      <Form action="Call" onSubmit={callGoal}>
        <TextAreaField label="Input" value={input} defaultValue={sampleInput} code />
      </Form>
      {callResult.value && (
        <output class="stack" aria-label="Result">
          <Code syntax="json" wrap>
            {callResult.value.output_json}
          </Code>
          {callResult.value.log && <Code>{callResult.value.log}</Code>}
        </output>
      )}
    </Section>
  );
}
