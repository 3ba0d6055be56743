import type {
  AddCaseRequest,
  PreparedCase,
  ProgramStatus,
  ProgramStatusRequest,
  ProjectFile,
  ProjectListing,
} from "./generated/wire.js";
import { encodePath } from "./job.js";
import type { Sidecar } from "./sidecar.js";

/** A client for the files in a sidecar's working directory. It needs the approval token. */
export class ProjectFiles {
  readonly sidecar: Sidecar;

  constructor(sidecar: Sidecar) {
    this.sidecar = sidecar;
  }

  listFiles(): Promise<ProjectListing> {
    return this.sidecar.request("GET", "/v1/project", { approve: true });
  }

  readFile(path: string): Promise<ProjectFile> {
    return this.sidecar.request("GET", encodePath`/v1/project/files/${path}`, { approve: true });
  }

  /**
   * Replaces the content that has `baseDigest`, or creates the file if that is `undefined`. Throws
   * `workspace_conflict` if the file is in any other state.
   */
  writeFile(path: string, text: string, baseDigest: string | undefined): Promise<ProjectFile> {
    const options = { body: { text, base_digest: baseDigest }, approve: true };
    return this.sidecar.request("POST", encodePath`/v1/project/files/${path}`, options);
  }

  /** Appends a case to its goal's case file, and adds the `ensure` to the source if it is missing. */
  addCase(body: AddCaseRequest): Promise<PreparedCase> {
    return this.sidecar.request("POST", "/v1/project/cases", { body, approve: true });
  }

  /** Compares a program with its lockfile. No code is run. */
  getStatus(body: ProgramStatusRequest): Promise<ProgramStatus> {
    return this.sidecar.request("POST", "/v1/project/status", { body, approve: true });
  }
}
