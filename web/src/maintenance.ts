import type {
  AnyPlan,
  Approval,
  ApproveRequest,
  BuildEvent,
  ChangeReportJob,
  ChangeRequest,
  Journal,
  ProposalReview,
  ProposalSummary,
  ReviseRequest,
} from "./generated/wire.js";
import { encodePath, type JobOptions, runJob } from "./job.js";
import type { Sidecar } from "./sidecar.js";

/** A client for patches to the repositories that a sidecar serves. */
export class Maintenance {
  readonly sidecar: Sidecar;

  constructor(sidecar: Sidecar) {
    this.sidecar = sidecar;
  }

  /**
   * Requests a patch that passes the program's checks. No file is modified. Aborting cancels the
   * job.
   */
  propose(
    plan: AnyPlan,
    request: Omit<ChangeRequest, "plan">,
    options?: JobOptions<BuildEvent>,
  ): Promise<ChangeReportJob> {
    return runJob(this.sidecar, "/v1/changes", { ...request, plan }, options);
  }

  /** Requests a patch that continues from proposal `id`, and replaces it if one is found. */
  revise(
    id: string,
    request: ReviseRequest,
    options?: JobOptions<BuildEvent>,
  ): Promise<ChangeReportJob> {
    return runJob(
      this.sidecar,
      encodePath`/v1/proposals/${id}/revise`,
      request,
      options,
      "/v1/changes",
    );
  }

  /** Closes a proposal that is not applied, and revokes its grants. */
  reject(id: string): Promise<ProposalSummary> {
    return this.sidecar.request("POST", encodePath`/v1/proposals/${id}/reject`);
  }

  proposals(): Promise<ProposalSummary[]> {
    return this.sidecar.request("GET", "/v1/proposals");
  }

  review(id: string): Promise<ProposalReview> {
    return this.sidecar.request("GET", encodePath`/v1/proposals/${id}`);
  }

  /** Needs the approval token. */
  approve(id: string, body: ApproveRequest): Promise<Approval> {
    return this.sidecar.request("POST", encodePath`/v1/proposals/${id}/approve`, {
      body,
      approve: true,
    });
  }

  revoke(grantId: string): Promise<Approval> {
    return this.sidecar.request("POST", encodePath`/v1/grants/${grantId}/revoke`);
  }

  /** Writes the patch. `resume` finishes an apply that was interrupted. */
  apply(id: string, grantId: string, { resume = false } = {}): Promise<Journal> {
    const body = { grant: grantId, resume };
    return this.sidecar.request("POST", encodePath`/v1/proposals/${id}/apply`, { body });
  }

  /** Recovers from a crash during `apply`. Each file then has either its old or its new content. */
  recover(id: string): Promise<Journal> {
    return this.sidecar.request("POST", encodePath`/v1/proposals/${id}/recover`);
  }

  /** Needs the approval token. */
  undo(id: string): Promise<Journal> {
    return this.sidecar.request("POST", encodePath`/v1/proposals/${id}/undo`, { approve: true });
  }
}
