import type { CandidateSource, Implementation } from "@nexa-lang/web";
import { useSignal } from "@preact/signals";
import type { Attempt, GoalProgress, ModelRequest } from "../build/progress";
import { Code } from "../ui/Code";
import { formatCount, formatDuration } from "../ui/format";
import { Notice, Section } from "../ui/Section";
import type { Tone } from "../ui/Status";
import { Tabs } from "../ui/Tabs";
import { Evidence } from "./Evidence";

const SOURCE_LABELS: Record<CandidateSource, string> = {
  author: "written in the program",
  offered: "from a capsule",
  earlier: "from an earlier build",
  model: "proposed by the model",
};

/** Renders the candidates of a goal. The newest is selected until the user selects another. */
export function Attempts({ progress, running }: { progress: GoalProgress; running: boolean }) {
  const { attempts, result } = progress;
  const selectedAttempt = useSignal<Attempt | undefined>(undefined);
  const visibleAttempt =
    attempts.find((attempt) => attempt === selectedAttempt.value) ?? attempts.at(-1);
  if (!visibleAttempt) return null;
  const getAttemptTone = (attempt: Attempt): Tone => {
    if (attempt.requirementResults.some(({ record }) => !record.passed)) return "error";
    if (attempt !== attempts.at(-1)) return "idle";
    if (result?.status === "accepted") return "success";
    return running && !result ? "busy" : "idle";
  };
  return (
    <div class="stack">
      <div class="attempts">
        <Tabs
          label="Attempts"
          tabs={attempts.map((attempt, index) => ({
            id: index,
            label: `Attempt ${index + 1}`,
            tone: getAttemptTone(attempt),
          }))}
          selected={attempts.indexOf(visibleAttempt)}
          onSelect={(index) => {
            selectedAttempt.value = attempts[index];
          }}
        />
        <span class="muted">{SOURCE_LABELS[visibleAttempt.source]}</span>
      </div>
      <ImplementationView {...visibleAttempt.implementation} />
      {visibleAttempt.requirementResults.length > 0 && (
        <Evidence requirementResults={visibleAttempt.requirementResults} />
      )}
    </div>
  );
}

export function ImplementationView({ kind, body }: Implementation) {
  return <Code syntax={kind === "value" ? "json" : kind}>{body.trimEnd()}</Code>;
}

/** Renders the prompt, token count and duration of each model request. */
export function Requests({ progress, running }: { progress: GoalProgress; running: boolean }) {
  const { modelRequests, notices } = progress;
  if (modelRequests.length + notices.length === 0) return null;
  return (
    <Section title="Requests">
      {modelRequests.map((request, index) => (
        <details key={index}>
          <summary>
            {request.purpose === "review" ? "Review" : "Implement"}
            <span class="muted align-end">
              {formatRequestCost(
                request,
                running && !progress.result && request === modelRequests.at(-1),
              )}
            </span>
          </summary>
          <Code wrap>{request.prompt}</Code>
        </details>
      ))}
      {notices.map((message, index) => (
        <Notice key={index}>{message}</Notice>
      ))}
    </Section>
  );
}

function formatRequestCost({ cost }: ModelRequest, pending: boolean): string {
  if (cost) return `${formatCount(cost.tokens, "token")} · ${formatDuration(cost.seconds)}`;
  return pending ? "waiting for the reply" : "no reply";
}
