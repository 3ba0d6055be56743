import type { FollowOptions, Sidecar } from "./sidecar.js";

export interface JobOptions<Event> extends FollowOptions<Event> {
  onStart?: ((id: string) => void) | undefined;
}

/**
 * Posts `body` to `path` to start a job in `collection`, and streams its events until the final
 * status.
 */
export async function runJob<Event, Result>(
  sidecar: Sidecar,
  path: string,
  body: object,
  options: JobOptions<Event> = {},
  collection = path,
): Promise<Result> {
  options.signal?.throwIfAborted();
  const id = await sidecar.startJob(path, body);
  options.onStart?.(id);
  return sidecar.follow(collection + encodePath`/${id}`, options);
}

/** A template tag that percent-encodes each interpolated value as one path segment. */
export function encodePath(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}
