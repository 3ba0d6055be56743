import { Decoration } from "@codemirror/view";
import type { Analysis, Category, Utf16Range } from "@nexa-lang/web";
import { analysis } from "../analysis";
import { type HighlightRange, highlightCode, type Syntax } from "../ui/syntax";
import { decorateViewport } from "./viewport";

const CLASSES: Partial<Record<Category, string>> = {
  keyword: "tok-keyword",
  decorator: "tok-keyword",
  comment: "tok-comment",
  string: "tok-string",
  number: "tok-number",
  constant: "tok-number",
  program: "tok-type",
  type: "tok-type",
  function: "tok-function",
  agent: "tok-function",
  property: "tok-property",
  capability: "tok-property",
  check: "tok-property",
  event: "tok-property",
};

/** Highlights the visible ranges by the checker's token categories. */
export const highlighting = decorateViewport(({ visibleRanges }) =>
  // Unlike the viewport, `visibleRanges` excludes most of a very long line.
  visibleRanges
    .flatMap(({ from, to }) => highlightSource(analysis.peek(), from, to))
    .map(({ from, to, className }) => Decoration.mark({ class: className }).range(from, to)),
);

function highlightSource(analysis: Analysis, from: number, to: number): HighlightRange[] {
  return analysis.highlights(from, to).flatMap(({ kind, range }) => {
    if (kind === "python" || kind === "typescript")
      return highlightEmbeddedCode(analysis.source, range, kind);
    const className = CLASSES[kind];
    return className ? [{ from: range.start, to: range.end, className }] : [];
  });
}

function highlightEmbeddedCode(
  source: string,
  { start, end }: Utf16Range,
  syntax: Syntax,
): HighlightRange[] {
  return highlightCode(source.slice(start, end), syntax).map(({ from, to, className }) => ({
    from: start + from,
    to: start + to,
    className,
  }));
}
