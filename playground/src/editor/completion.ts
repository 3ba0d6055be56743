import { type CompletionContext, type CompletionResult, snippet } from "@codemirror/autocomplete";
import { analysis } from "../analysis";

export function getCompletions({
  pos,
  explicit,
  state,
}: CompletionContext): CompletionResult | null {
  const { range, items } = analysis.peek().completions(pos);
  const isTyping = range.start < pos || state.sliceDoc(pos - 1, pos) === ".";
  if (!isTyping && !explicit) return null;
  // After a complete word, Enter must insert a newline instead of accepting the same word.
  const prefix = state.sliceDoc(range.start, pos);
  if (!explicit && items.some(({ label, snippet }) => label === prefix && !snippet)) return null;
  return {
    from: range.start,
    options: items.map((item) => ({
      label: item.label,
      detail: item.detail,
      apply: item.snippet ? snippet(item.snippet) : undefined,
    })),
  };
}
