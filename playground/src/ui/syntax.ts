import { highlightTree, tagHighlighter, tags } from "@lezer/highlight";
import { parser as javascript } from "@lezer/javascript";
import { parser as json } from "@lezer/json";
import { parser as python } from "@lezer/python";

const PARSERS = { json, python, typescript: javascript.configure({ dialect: "ts" }) };
/** Longer text is not highlighted, because parsing it would block the main thread. */
const MAX_HIGHLIGHT_LENGTH = 100_000;

export type Syntax = keyof typeof PARSERS;

export interface HighlightRange {
  from: number;
  to: number;
  className: string;
}

const highlighter = tagHighlighter([
  { tag: [tags.keyword, tags.operatorKeyword], class: "tok-keyword" },
  {
    tag: [tags.function(tags.variableName), tags.function(tags.propertyName)],
    class: "tok-function",
  },
  { tag: [tags.className, tags.typeName], class: "tok-type" },
  { tag: [tags.string, tags.escape], class: "tok-string" },
  { tag: [tags.number, tags.bool, tags.null], class: "tok-number" },
  { tag: tags.propertyName, class: "tok-property" },
  { tag: tags.comment, class: "tok-comment" },
]);

/** Returns the highlight ranges of `text`, sorted by offset. */
export function highlightCode(text: string, syntax: Syntax): HighlightRange[] {
  const ranges: HighlightRange[] = [];
  if (text.length <= MAX_HIGHLIGHT_LENGTH) {
    highlightTree(PARSERS[syntax].parse(text), highlighter, (from, to, className) => {
      ranges.push({ from, to, className });
    });
  }
  return ranges;
}
