import type { Failure } from "@nexa-lang/web";
import { useSignal } from "@preact/signals";
import { toFailure } from "./failure";

/** Runs one async operation at a time, and exposes the failure of the last one. */
export function useAction() {
  const isBusy = useSignal(false);
  const failure = useSignal<Failure | undefined>(undefined);
  async function runAction(operation: () => unknown): Promise<void> {
    if (isBusy.value) return;
    isBusy.value = true;
    failure.value = undefined;
    try {
      await operation();
    } catch (error) {
      failure.value = toFailure(error);
    }
    isBusy.value = false;
  }
  return { runAction, isBusy: isBusy.value, failure: failure.value };
}
