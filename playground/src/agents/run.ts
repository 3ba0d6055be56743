import type { AgentEvent, AgentRun } from "@nexa-lang/web";
import { computed } from "@preact/signals";
import { defineJob, type JobState } from "../jobs/store";
import { environment } from "../project/status";
import { showTab } from "../shell/navigation";
import { requireSidecar } from "../sidecar/connection";
import { requirePlan } from "../sidecar/request";
import { Transcript } from "./transcript";

interface RunData {
  transcript: Transcript;
  result?: AgentRun;
}

export type RunState = JobState<null, RunData>;

const runJob = defineJob<null, RunData, AgentEvent, AgentRun>({
  collection: "/v1/agent-runs",
  createData: () => ({ transcript: new Transcript() }),
  applyEvent: (data, event) => data.transcript.applyEvent(event),
  applyResult(data, result) {
    data.result = result;
  },
});

/** The latest agent run of the open program. */
export const currentRun = computed(() => runJob.getState());

export async function startRun(): Promise<void> {
  const plan = requirePlan();
  const sidecar = plan && requireSidecar();
  if (!plan || !sidecar) return;
  showTab("run");
  await runJob.startJob(sidecar, {
    context: null,
    send: (tag) =>
      sidecar.startJob("/v1/agent-runs", { plan, environment: environment.value?.name, tag }),
  });
}
