import type { AgentEvent, AgentRun, AgentRunRequest, AnyPlan } from "./generated/wire.js";
import { encodePath, type JobOptions, runJob } from "./job.js";
import type { Sidecar } from "./sidecar.js";

/** A client for running agent programs on a sidecar. */
export class Agents {
  readonly sidecar: Sidecar;

  constructor(sidecar: Sidecar) {
    this.sidecar = sidecar;
  }

  /** Resolves to the finished run, whether it failed or not. Aborting cancels it. */
  run(
    plan: AnyPlan,
    request: Omit<AgentRunRequest, "plan"> = {},
    options?: JobOptions<AgentEvent>,
  ): Promise<AgentRun> {
    return runJob(this.sidecar, "/v1/agent-runs", { ...request, plan }, options);
  }

  /** Answers an `approval_needed` event. Needs the approval token. */
  async decide(runId: string, requestId: number, approved: boolean): Promise<void> {
    const path = encodePath`/v1/agent-runs/${runId}/approvals/${requestId}`;
    await this.sidecar.request("POST", path, { body: { approved }, approve: true });
  }

  /** Answers an `input_needed` event. */
  async input(runId: string, requestId: number, text: string): Promise<void> {
    const path = encodePath`/v1/agent-runs/${runId}/inputs/${requestId}`;
    await this.sidecar.request("POST", path, { body: { text } });
  }
}
