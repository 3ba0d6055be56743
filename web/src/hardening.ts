import type {
  BuildEvent,
  DiffReport,
  HardenReportJob,
  HardenRequest,
  NewCase,
  PreparedCase,
} from "./generated/wire.js";
import { encodePath, type JobOptions, runJob } from "./job.js";
import type { Sidecar } from "./sidecar.js";

/** A client that searches an accepted build for wrong code. */
export class Hardening {
  readonly sidecar: Sidecar;

  constructor(sidecar: Sidecar) {
    this.sidecar = sidecar;
  }

  /** Measures each function's strength and selects questions. Aborting the signal cancels the job. */
  hardenBuild(request: HardenRequest, options?: JobOptions<BuildEvent>): Promise<HardenReportJob> {
    return runJob(this.sidecar, "/v1/hardenings", request, options);
  }

  /** Validates an answer, and returns its check and its line for that check's case file. */
  prepareCase(buildId: string, answer: NewCase): Promise<PreparedCase> {
    return this.sidecar.request("POST", encodePath`/v1/builds/${buildId}/cases`, { body: answer });
  }

  /** Returns the inputs on which the build's code differs from that of the older `lock`. */
  diffLock(buildId: string, lock: string): Promise<DiffReport> {
    return this.sidecar.request("POST", encodePath`/v1/builds/${buildId}/diff`, { body: { lock } });
  }
}
