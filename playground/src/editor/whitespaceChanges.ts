import type { ChangeSpec } from "@codemirror/state";

/**
 * Returns changes that transform `before` into `after`. Up to the first differing token they
 * replace only whitespace and separators, which preserves the cursor position.
 */
export function computeWhitespaceChanges(before: string, after: string): ChangeSpec[] {
  const skipSeparators = (text: string, start: number) => {
    let end = start;
    while (/[\s,;]/.test(text.charAt(end))) end += 1;
    return end;
  };
  const changes: ChangeSpec[] = [];
  let [from, afterIndex] = [0, 0];
  for (;;) {
    const [to, next] = [skipSeparators(before, from), skipSeparators(after, afterIndex)];
    const isMatch = to < before.length && before[to] === after[next];
    const insert = after.slice(afterIndex, isMatch ? next : undefined);
    const end = isMatch ? to : before.length;
    if (insert !== before.slice(from, end)) changes.push({ from, to: end, insert });
    if (!isMatch) return changes;
    [from, afterIndex] = [to + 1, next + 1];
  }
}
