import type { ChangeSpec } from "@codemirror/state";
import { diffChars } from "diff";

/** Above these sizes, diffing would block the main thread. */
const MAX_EDIT_LENGTH = 1000;
const MAX_DIFFED_LENGTH = 100_000;

/**
 * Returns small changes that transform `before` into `after`, so that the cursor and the undo
 * history of the unchanged text are preserved.
 */
export function computeTextChanges(before: string, after: string): ChangeSpec[] {
  const sharedLength = Math.min(before.length, after.length);
  let [prefix, suffix] = [0, 0];
  while (prefix < sharedLength && before[prefix] === after[prefix]) prefix += 1;
  while (prefix + suffix < sharedLength && before.at(-suffix - 1) === after.at(-suffix - 1))
    suffix += 1;
  const removed = before.slice(prefix, before.length - suffix);
  const inserted = after.slice(prefix, after.length - suffix);
  const parts =
    removed.length + inserted.length <= MAX_DIFFED_LENGTH &&
    diffChars(removed, inserted, { maxEditLength: MAX_EDIT_LENGTH });
  if (!parts) return [{ from: prefix, to: prefix + removed.length, insert: inserted }];
  const changes: ChangeSpec[] = [];
  let from = prefix;
  for (const part of parts) {
    if (part.added) changes.push({ from, insert: part.value });
    if (part.removed) changes.push({ from, to: from + part.value.length });
    if (!part.added) from += part.value.length;
  }
  return changes;
}
