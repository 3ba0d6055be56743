import { Play } from "lucide-preact";
import { formatCount, formatDuration } from "../ui/format";
import { EmptyState, FailureAlert } from "../ui/Section";
import { Badge, type Status } from "../ui/Status";
import { EntryView } from "./Entries";
import { currentRun, type RunState } from "./run";

export function RunPanel() {
  const state = currentRun.value;
  if (!state) {
    return (
      <EmptyState icon={Play} title="Nothing has run yet">
        <p>Each agent's turn shows here as it happens. A risky tool waits for your decision.</p>
      </EmptyState>
    );
  }
  const { transcript, result } = state.data;
  const turns = transcript.entries.filter((entry) => entry.kind === "turn");
  const tokens = turns.reduce((sum, turn) => sum + turn.tokens, 0);
  const summaryItems = [
    formatCount(turns.length, "turn"),
    formatCount(tokens, "token"),
    result && formatDuration(result.seconds),
    result?.exit_status && `exit status ${result.exit_status}`,
  ];
  return (
    <>
      <div class="summary row">
        <output aria-label="Run">
          <Badge {...getRunStatus(state)} />
        </output>
        <span class="muted grow">{summaryItems.filter(Boolean).join(" · ")}</span>
      </div>
      <div class="page transcript">
        {transcript.entries.map((entry, index) => (
          <EntryView key={`${state.id} ${index}`} entry={entry} run={state} />
        ))}
        <FailureAlert failure={state.failure ?? result?.failure} />
      </div>
    </>
  );
}

function getRunStatus({ running, failure, data }: RunState): Status {
  if (running && data.transcript.isWaiting) return { tone: "warning", label: "Waiting for you" };
  if (running) return { tone: "busy", label: "Running" };
  if (data.result?.state === "completed") return { tone: "success", label: "Completed" };
  if (failure || data.result?.state === "failed") return { tone: "error", label: "Failed" };
  return { tone: "idle", label: "Cancelled" };
}
