import { useMemo, useRef } from "preact/hooks";
import { Badge, type Tone } from "../ui/Status";
import { Text } from "../ui/Text";
import { type ChangedFile, listChangedFiles, parseDiffLines } from "./diffLines";

const CHANGE_TONES: Record<ChangedFile["change"], Tone> = {
  added: "success",
  deleted: "error",
  modified: "neutral",
};

/** Renders a unified diff after its file list. Long lines wrap, so that all text is visible. */
export function Diff({ diff }: { diff: string }) {
  const container = useRef<HTMLDivElement>(null);
  return useMemo(() => {
    const lines = parseDiffLines(diff);
    const files = listChangedFiles(lines);
    const scrollToLine = (index: number) => container.current?.children[index]?.scrollIntoView();
    return (
      <>
        {files.length > 0 && (
          <ul class="result-list" aria-label="Changed files">
            {files.map(({ path, change, lineIndex, addedCount, removedCount }) => (
              <li key={lineIndex}>
                <button type="button" class="changed-file" onClick={() => scrollToLine(lineIndex)}>
                  <Badge tone={CHANGE_TONES[change]} label={change} />
                  <code class="value">
                    <Text>{path}</Text>
                  </code>
                  <span class="muted">{`+${addedCount} −${removedCount}`}</span>
                </button>
              </li>
            ))}
          </ul>
        )}
        <div class="diff mono" ref={container}>
          {lines.map(({ kind, text, before, after }, index) => (
            <div key={index} data-kind={kind} data-before={before} data-after={after}>
              <span class="prose">
                <Text>{text}</Text>
              </span>
            </div>
          ))}
        </div>
      </>
    );
  }, [diff]);
}
