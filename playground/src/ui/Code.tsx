import { Copy } from "lucide-preact";
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { addJsonSpacing } from "../json";
import { IconButton } from "./Button";
import { type HighlightRange, highlightCode, type Syntax } from "./syntax";
import { Text } from "./Text";
import { copyToClipboard } from "./toasts";

interface CodeProps {
  children: string;
  syntax?: Syntax;
}

/** A block of code or output that can be copied. */
export function Code({ children, syntax, wrap }: CodeProps & { wrap?: boolean }) {
  return (
    <div class="code">
      <pre class={wrap ? "prose" : undefined}>
        <HighlightedCode syntax={syntax}>{children}</HighlightedCode>
      </pre>
      <IconButton icon={Copy} label="Copy" onClick={() => copyToClipboard(children, "Copied")} />
    </div>
  );
}

/** Renders an inline value. JSON is highlighted, and spaced so that it can wrap. */
export function Value({ children: text }: { children: string }) {
  const isJson = /^([-\d"[{]|(true|false|null)$)/.test(text);
  return (
    <code class="value">
      {isJson ? (
        <HighlightedCode syntax="json">{addJsonSpacing(text)}</HighlightedCode>
      ) : (
        <Text>{text}</Text>
      )}
    </code>
  );
}

function HighlightedCode({ children: text, syntax }: CodeProps) {
  return useMemo(
    () => <Highlighted ranges={syntax ? highlightCode(text, syntax) : []}>{text}</Highlighted>,
    [text, syntax],
  );
}

/** Renders the part of a text between `from` and `to`, with the text's highlight `ranges`. */
export function Highlighted(props: {
  children: string;
  ranges: HighlightRange[];
  from?: number;
  to?: number;
}) {
  const { children: text, ranges, from = 0, to = text.length } = props;
  const parts: VNode[] = [];
  let offset = from;
  for (const range of ranges.filter((range) => range.from < to && from < range.to)) {
    const [start, end] = [Math.max(range.from, from), Math.min(range.to, to)];
    parts.push(
      <Text>{text.slice(offset, start)}</Text>,
      <span class={range.className}>
        <Text>{text.slice(start, end)}</Text>
      </span>,
    );
    offset = end;
  }
  return (
    <>
      {parts}
      <Text>{text.slice(offset, to)}</Text>
    </>
  );
}
