import type { CodeMark } from "@nexa-lang/web";
import { Fragment } from "preact";
import { useMemo } from "preact/hooks";
import { target } from "../analysis";
import { Highlighted } from "../ui/Code";
import { highlightCode } from "../ui/syntax";
import { TextWithCode } from "../ui/Text";
import { usePagination } from "../ui/usePagination";

const KIND_LABELS: Record<CodeMark["kind"], string> = {
  surviving_mutant: "Surviving mutant",
  uncovered_branch: "Uncovered branch",
};

/** Renders `code` with each of `marks` under its line. */
export function MarkedCode({ code, marks }: { code: string; marks: CodeMark[] }) {
  const syntax = target.value;
  const ranges = useMemo(() => highlightCode(code, syntax), [code, syntax]);
  const marksByLine = Map.groupBy(marks, ({ line }) => line);
  return (
    <figure class="marked-code" aria-label="Hardened code">
      {[...code.trimEnd().matchAll(/(?<=^|\n)[^\n]*/g)].map(({ 0: text, index: start }, index) => (
        <Fragment key={index}>
          <div class="mono" data-line={index + 1} data-marked={marksByLine.has(index + 1)}>
            <span class="prose">
              <Highlighted ranges={ranges} from={start} to={start + text.length}>
                {code}
              </Highlighted>
            </span>
          </div>
          <LineMarks marks={marksByLine.get(index + 1) ?? []} />
        </Fragment>
      ))}
    </figure>
  );
}

function LineMarks({ marks }: { marks: CodeMark[] }) {
  const { visibleItems, showMoreButton } = usePagination(marks, 3);
  return (
    <>
      {visibleItems.map(({ kind, description }, index) => (
        <p key={index} class="prose">
          <strong>{KIND_LABELS[kind]}:</strong> <TextWithCode>{description}</TextWithCode>
        </p>
      ))}
      {showMoreButton && <p>{showMoreButton}</p>}
    </>
  );
}
