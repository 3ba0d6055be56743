import { NexaError } from "./error.js";

/** The sidecar rejected a request, or was unreachable (`sidecar_unreachable`). */
export class SidecarError extends NexaError {
  override readonly name = "SidecarError";
  /** The HTTP status, or 0 if there was no response. */
  readonly status: number;

  constructor(
    code: string,
    message: string,
    details: { status?: number; hint?: string | undefined; cause?: unknown } = {},
  ) {
    super(code, message, details);
    this.status = details.status ?? 0;
  }
}

export async function parseErrorResponse(response: Response): Promise<SidecarError> {
  const { status } = response;
  const body: { error?: unknown; message?: unknown; hint?: string } | null = await response
    .json()
    .catch(() => null);
  if (typeof body?.error === "string" && typeof body.message === "string") {
    return new SidecarError(body.error, body.message, { status, hint: body.hint });
  }
  return createInvalidResponseError(response);
}

export function createInvalidResponseError({ url, status }: Response): SidecarError {
  const message = `${url} returned HTTP ${status} and is not a Nexa sidecar`;
  return new SidecarError("sidecar_unreachable", message, { status });
}

export function createUnreachableError(url: string, cause?: unknown): SidecarError {
  return new SidecarError("sidecar_unreachable", `the sidecar at ${url} is unreachable`, {
    cause,
    hint:
      "start it with `nexa serve`; a page from another origin also needs --allow-origin, " +
      "and the browser's permission to reach this machine",
  });
}
