import { CircleStop } from "lucide-preact";
import { Button } from "../ui/Button";
import { useAction } from "../ui/useAction";
import { cancelJob } from "./store";

export function CancelButton({ job }: { job: { collection: string; id?: string } }) {
  const { runAction, isBusy } = useAction();
  return (
    <Button
      icon={CircleStop}
      variant="danger"
      disabled={isBusy || job.id === undefined}
      onClick={() => runAction(() => cancelJob(job))}
    >
      Cancel
    </Button>
  );
}
