import { type Signal, signal } from "@preact/signals";
import { currentId } from "./current";

const values = new Map<string, Signal<unknown>>();

/**
 * Returns the signal `name` of the open program. Unlike component state, it outlives a switch of
 * tab, goal or program.
 */
export function getProgramSignal<Value>(name: string, initialValue: Value): Signal<Value> {
  const key = JSON.stringify([currentId.value, name]);
  return values.getOrInsertComputed(key, () => signal(initialValue)) as Signal<Value>;
}
