import type { GoalHardening } from "@nexa-lang/web";
import { ShieldCheck } from "lucide-preact";
import { formatUsage } from "../build/BuildSummary";
import { currentBuild } from "../build/build";
import { type Fingerprint, findStaleness } from "../build/staleness";
import { CancelButton } from "../jobs/CancelButton";
import { environment } from "../project/status";
import { Button } from "../ui/Button";
import { Code } from "../ui/Code";
import { EmptyState, FailureAlert, Notice, Section } from "../ui/Section";
import { Badge, type Status } from "../ui/Status";
import { useAction } from "../ui/useAction";
import { usePagination } from "../ui/usePagination";
import { currentHardening, modelUse, startHardening } from "./harden";
import { MarkedCode } from "./MarkedCode";
import { QuestionCard } from "./QuestionCard";
import { StrengthMeter } from "./StrengthMeter";

export function HardenPanel() {
  const state = currentHardening.value;
  const report = state?.data.result?.report;
  const { visibleItems, showMoreButton } = usePagination(report?.goals ?? [], 10);
  if (!state) {
    return (
      <EmptyState icon={ShieldCheck} title="Find where the code is wrong">
        <p>
          Hardening runs each function on generated inputs, mutates its code, and asks you about the
          few inputs that your cases do not decide. Each answer becomes a case.
        </p>
        <ModelCheckbox />
        <HardenButton label="Harden" />
      </EmptyState>
    );
  }
  const { running, context, data } = state;
  const staleReason = running ? undefined : getStaleReason(context, report?.goals ?? []);
  return (
    <>
      <div class="summary row">
        <output aria-label="Hardening">
          <Badge {...getHardeningStatus(running, data.result?.state, staleReason)} />
        </output>
        <span class="muted grow">{staleReason ?? (report && formatUsage(report.usage))}</span>
        {running ? <CancelButton job={state} /> : <HardenButton label="Harden again" />}
      </div>
      <div class="page">
        <FailureAlert failure={state.failure ?? (report ? undefined : data.result?.failure)} />
        {report?.goals.length === 0 && (
          <p class="muted">The program has no goal with parameters.</p>
        )}
        {visibleItems.map((goal) => (
          <GoalReport key={goal.goal} buildId={context.buildId} hardening={goal} />
        ))}
        {showMoreButton}
        {!running && <ModelCheckbox />}
      </div>
    </>
  );
}

function getStaleReason(
  { fingerprint }: { fingerprint: Fingerprint },
  goals: GoalHardening[],
): string | undefined {
  const hasOtherCode = ({ goal, code }: GoalHardening) => {
    const result = currentBuild.value?.data.progress.get(goal)?.result;
    return code && result?.status === "accepted" && result.candidate?.implementation.body !== code;
  };
  if (goals.some(hasOtherCode)) return "A later build replaced the code.";
  return findStaleness(fingerprint)?.reason;
}

function getHardeningStatus(
  running: boolean,
  state: string | undefined,
  staleReason: string | undefined,
): Status {
  if (running) return { tone: "busy", label: "Hardening" };
  if (state === "cancelled") return { tone: "idle", label: "Cancelled" };
  if (staleReason) return { tone: "warning", label: "Stale" };
  return state === "accepted"
    ? { tone: "success", label: "Finished" }
    : { tone: "error", label: "Failed" };
}

function HardenButton({ label }: { label: string }) {
  const { runAction, isBusy } = useAction();
  const isBuilding = currentBuild.value?.running;
  return (
    <Button
      icon={ShieldCheck}
      variant="primary"
      disabled={isBusy || isBuilding}
      onClick={() => runAction(startHardening)}
    >
      {isBuilding ? "Building…" : label}
    </Button>
  );
}

function ModelCheckbox() {
  if (!environment.value?.allow_model) return null;
  return (
    <label class="row">
      <input
        type="checkbox"
        checked={modelUse.value === "allowed"}
        onChange={({ currentTarget }) => {
          modelUse.value = currentTarget.checked ? "allowed" : "denied";
        }}
      />
      Ask the model for other candidates to compare
    </label>
  );
}

function GoalReport({ buildId, hardening }: { buildId: string; hardening: GoalHardening }) {
  const { goal, strength, questions, notes, suggested_requires, failure, code, marks } = hardening;
  return (
    <section class="stack" aria-label={`Hardening of ${goal}`}>
      <h2 class="mono title tok-function">{goal}</h2>
      <FailureAlert failure={failure} />
      {strength && <StrengthMeter strength={strength} />}
      {notes.map((note) => (
        <Notice key={note}>{note}</Notice>
      ))}
      {code && <MarkedCode code={code} marks={marks} />}
      {suggested_requires && (
        <Section title="Suggested precondition">
          <Code wrap>{`requires ${JSON.stringify(suggested_requires)}`}</Code>
        </Section>
      )}
      {strength && (
        <Section title="What should these calls do?">
          {questions.length === 0 && <p class="muted">No question is left.</p>}
          {questions.map((question) => (
            <QuestionCard
              key={question.input_json}
              buildId={buildId}
              goal={goal}
              question={question}
            />
          ))}
        </Section>
      )}
    </section>
  );
}
