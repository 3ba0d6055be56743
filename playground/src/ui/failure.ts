import { type Failure, NexaError } from "@nexa-lang/web";

/** Converts a thrown value to the sidecar's `Failure` type. */
export function toFailure(thrown: unknown): Failure {
  if (thrown instanceof NexaError) {
    return { error: thrown.code, message: thrown.message, hint: thrown.hint };
  }
  return { error: "", message: thrown instanceof Error ? thrown.message : String(thrown) };
}
