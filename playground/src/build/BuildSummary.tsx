import type { BuildUsage } from "@nexa-lang/web";
import { Download } from "lucide-preact";
import { report } from "../analysis";
import { draftName, projectPath } from "../drafts/current";
import { downloadFile } from "../drafts/files";
import { getJobStatus, isLockCurrent } from "../goals/status";
import { Button } from "../ui/Button";
import { formatCount, formatDuration } from "../ui/format";
import { FailureAlert, Notice } from "../ui/Section";
import { Badge } from "../ui/Status";
import { buildStaleness, currentBuild } from "./build";
import { getUnattributedFailure } from "./progress";

export function BuildSummary() {
  const state = currentBuild.value;
  if (!state) return <Obligations />;
  const { progress, result, lock, sandbox } = state.data;
  const results = progress
    .values()
    .map((goal) => goal.result)
    .toArray();
  const acceptedCount = results.filter((result) => result?.status === "accepted").length;
  const summaryItems = [
    progress.size > 0 &&
      `${acceptedCount.toLocaleString("en")} of ${formatCount(progress.size, "goal")}`,
    result && formatUsage(result.usage),
    result && formatDuration(result.seconds),
    sandbox && `${sandbox} sandbox`,
    lock && projectPath.value && `${projectPath.value}.lock is up to date`,
  ];
  const failure = getUnattributedFailure(state);
  const staleReason = state.running ? undefined : buildStaleness.value?.reason;
  const lockName = `${draftName.value.replace(/\.\w+$/, "")}.nx.lock`;
  return (
    <>
      <div class="summary row">
        <output aria-label="Build">
          <Badge {...getJobStatus(state, "Building", staleReason !== undefined)} />
        </output>
        <span class="muted grow">{staleReason ?? summaryItems.filter(Boolean).join(" · ")}</span>
        {lock && !staleReason && !projectPath.value && (
          <Button
            icon={Download}
            variant="ghost"
            title={`Download ${lockName}`}
            onClick={() => downloadFile(lockName, lock)}
          >
            Lock
          </Button>
        )}
      </div>
      {result?.lockfile_backup && (
        <div class="summary-note">
          <Notice>{`The previous lockfile could not be replayed, and was saved as ${result.lockfile_backup}.`}</Notice>
        </div>
      )}
      {failure && (
        <div class="summary-note">
          <FailureAlert failure={failure} />
        </div>
      )}
    </>
  );
}

export function formatUsage(usage: BuildUsage): string {
  if (usage.model_calls === 0) return "no model calls";
  const tokens = formatCount(usage.input_tokens + usage.output_tokens, "token");
  const estimate = usage.tokens_estimated ? "about " : "";
  return `${formatCount(usage.model_calls, "model call")} · ${estimate}${tokens}`;
}

function Obligations() {
  const obligations = (report.value?.obligations ?? []).filter((name) => !isLockCurrent(name));
  if (!report.value?.program) {
    return <p class="summary row muted">Showing the last version without errors</p>;
  }
  return (
    <p class="summary row">
      <Badge
        tone={obligations.length > 0 ? "open" : "neutral"}
        label={formatCount(obligations.length, "open obligation")}
      />
      <span class="muted grow truncated">{obligations.join(", ")}</span>
    </p>
  );
}
