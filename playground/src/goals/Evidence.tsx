import type { CaseReport } from "@nexa-lang/web";
import type { RequirementResult } from "../build/progress";
import { Code, Value } from "../ui/Code";
import { formatCount } from "../ui/format";
import { PropertyList } from "../ui/Section";
import { StatusIcon } from "../ui/Status";
import { Text } from "../ui/Text";
import { usePagination } from "../ui/usePagination";

const INITIAL_CASE_COUNT = 20;

/** Renders the result of each requirement for one candidate. */
export function Evidence({ requirementResults }: { requirementResults: RequirementResult[] }) {
  return (
    <ul class="result-list" aria-label="Evidence">
      {requirementResults.map((requirementResult) => (
        <li key={`${requirementResult.record.kind} ${requirementResult.record.requirement}`}>
          <RequirementResultView {...requirementResult} />
        </li>
      ))}
    </ul>
  );
}

function RequirementResultView({ record, cases, reused }: RequirementResult) {
  const isReview = record.kind === "model_review";
  const isProperty = !isReview && /^property \d+$/.test(record.requirement);
  const [counterexample] = isProperty && !record.passed ? cases : [];
  const passed = cases.filter((report) => report.passed).length;
  const annotations = [
    cases.length > 0 && !counterexample && `${passed} of ${formatCount(cases.length, "case")}`,
    isReview && "review",
    record.attested ? "attested by the lock" : reused && "cached",
  ];
  return (
    <>
      <div class="result-row">
        <Outcome passed={record.passed} />
        <span class={isReview ? "prose" : "mono"}>{record.requirement}</span>
        <span class="muted">{annotations.filter(Boolean).join(" · ")}</span>
      </div>
      {counterexample ? (
        <Counterexample {...counterexample} />
      ) : cases.length > 0 ? (
        <CaseTable cases={cases} />
      ) : (
        record.detail && (
          <p class="result-detail prose muted">
            <Text>{record.detail}</Text>
          </p>
        )
      )}
    </>
  );
}

function Counterexample({ input, expected, observed, line, detail }: CaseReport) {
  return (
    <section class="result-detail" aria-label="Counterexample">
      <PropertyList
        properties={{
          Property: (
            <code class="value">
              <Text>{expected}</Text>
            </code>
          ),
          "Shrunk input": <Value>{input}</Value>,
          Observed: <Value>{observed}</Value>,
          Detail: detail && <Text>{line ? `Line ${line}: ${detail}` : detail}</Text>,
        }}
      />
    </section>
  );
}

export function CaseTable({ cases }: { cases: CaseReport[] }) {
  // Failures are sorted first so that pagination does not hide them.
  const ordered = cases.length > INITIAL_CASE_COUNT ? sortFailuresFirst(cases) : cases;
  const { visibleItems, showMoreButton } = usePagination(ordered, INITIAL_CASE_COUNT);
  return (
    <>
      <table class="cases">
        <thead>
          <tr class="section-label">
            <td />
            <th>Input</th>
            <th>Expected</th>
            <th>Observed</th>
          </tr>
        </thead>
        {visibleItems.map((report, index) => (
          <CaseRows key={index} report={report} />
        ))}
      </table>
      {showMoreButton}
    </>
  );
}

function CaseRows({ report }: { report: CaseReport }) {
  const { passed, input, expected, observed, line, detail, log } = report;
  return (
    <tbody data-tone={passed ? undefined : "error"}>
      <tr>
        <td>
          <Outcome passed={passed} />
        </td>
        {Object.entries({ Input: input, Expected: expected, Observed: observed }).map(
          ([column, text]) => (
            <td key={column} data-column={column}>
              <Value>{text}</Value>
            </td>
          ),
        )}
      </tr>
      {((detail && !passed) || log) && (
        <tr>
          <td />
          <td colSpan={3}>
            {!passed && (
              <p class="prose">
                {line ? `Line ${line}: ` : ""}
                <Text>{detail}</Text>
              </p>
            )}
            {log && (
              <details>
                <summary>Printed output</summary>
                <Code>{log}</Code>
              </details>
            )}
          </td>
        </tr>
      )}
    </tbody>
  );
}

function Outcome({ passed }: { passed: boolean }) {
  return <StatusIcon tone={passed ? "success" : "error"} label={passed ? "passed" : "failed"} />;
}

function sortFailuresFirst(cases: CaseReport[]): CaseReport[] {
  return cases.toSorted((a, b) => Number(a.passed) - Number(b.passed));
}
