import { INVISIBLE_CHARACTER } from "./invisible";

const SEPARATOR = new RegExp(`(${INVISIBLE_CHARACTER.source})`, "u");
/** Emoji and several scripts need joiners and variation selectors. */
const PROSE_SEPARATOR = new RegExp(
  `((?![\\p{Join_Control}\\p{Variation_Selector}])(?:${INVISIBLE_CHARACTER.source}))`,
  "u",
);

/**
 * Renders untrusted text, with invisible characters replaced by their code points. `prose` is for
 * text that the user only reads, and never approves.
 */
export function Text({ children, prose }: { children: string; prose?: boolean }) {
  return (
    <>
      {children.split(prose ? PROSE_SEPARATOR : SEPARATOR).map((part, index) =>
        index % 2 === 0 ? (
          part
        ) : (
          <span class="invisible-character" key={index}>
            {part === "\r" ? "CR" : formatCodePoint(part)}
          </span>
        ),
      )}
    </>
  );
}

function formatCodePoint(character: string): string {
  return `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;
}

/** Renders a message, with backtick-delimited spans as inline code. */
export function TextWithCode({ children }: { children: string }) {
  return (
    <>
      {children.split(/`([^`\n]+)`/).map((part, index) => {
        const text = <Text key={index}>{part}</Text>;
        return index % 2 === 0 ? (
          text
        ) : (
          <code key={index} class="inline-code">
            {text}
          </code>
        );
      })}
    </>
  );
}
