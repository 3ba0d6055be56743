import { RefreshCw } from "lucide-preact";
import { Button } from "../ui/Button";
import { Callout } from "../ui/Section";
import { changeJob, requestChange } from "./change";

/** States that the proposal `id` is a cached patch, if it is, and offers to request a new one. */
export function ReplayNotice({ id }: { id: string }) {
  const state = changeJob.getState();
  const report = state?.data.result?.report;
  if (!state || report?.proposal_id !== id) return null;
  const goal = report.result.goal_name;
  if (state.data.progress.get(goal)?.attempts.at(-1)?.source !== "earlier") return null;
  return (
    <Callout tone="neutral" title="This is the patch of an earlier, identical request">
      <p>The model was not asked for a new one.</p>
      <div class="row">
        <Button icon={RefreshCw} onClick={() => requestChange(state.context, [goal])}>
          Ask for another patch
        </Button>
      </div>
    </Callout>
  );
}
