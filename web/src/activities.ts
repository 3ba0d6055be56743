import type {
  AnswerResponse,
  AnyPlan,
  BuildEvent,
  Question,
  RunReportJob,
  RunRequest,
} from "./generated/wire.js";
import { encodePath, type JobOptions, runJob } from "./job.js";
import type { Sidecar } from "./sidecar.js";

/** A client for runtime goals and for the model's clarification questions. */
export class Activities {
  readonly sidecar: Sidecar;

  constructor(sidecar: Sidecar) {
    this.sidecar = sidecar;
  }

  /** Resolves a runtime goal for the input in `request`. Aborting the signal cancels the job. */
  run(
    plan: AnyPlan,
    request: Omit<RunRequest, "plan">,
    options?: JobOptions<BuildEvent>,
  ): Promise<RunReportJob> {
    return runJob(this.sidecar, "/v1/runs", { ...request, plan }, options);
  }

  questions(): Promise<Question[]> {
    return this.sidecar.request("GET", "/v1/questions");
  }

  /** Stores `answer`, which later builds and runs of the program use. */
  answer(questionId: string, answer: string): Promise<AnswerResponse> {
    const path = encodePath`/v1/questions/${questionId}/answer`;
    return this.sidecar.request("POST", path, { body: { answer } });
  }
}
