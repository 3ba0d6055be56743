import type { ReportedDiagnostic } from "./generated/wire.js";

export interface ErrorDetails {
  hint?: string | null | undefined;
  diagnostics?: ReportedDiagnostic[] | undefined;
  cause?: unknown;
}

/** The base class of all errors that this package throws. */
export class NexaError extends Error {
  override readonly name: string = "NexaError";
  /** A stable error code, such as `lock_invalid`. */
  readonly code: string;
  /** The suggested next step, if any. */
  readonly hint: string | undefined;
  /** All diagnostics of the source, if the error was caused by an invalid source. */
  readonly diagnostics: ReportedDiagnostic[];

  constructor(code: string, message: string, { hint, diagnostics, cause }: ErrorDetails = {}) {
    super(message, cause === undefined ? {} : { cause });
    this.code = code;
    this.hint = hint ?? undefined;
    this.diagnostics = diagnostics ?? [];
  }
}
