import type { ChangedTest, TestEvidence } from "@nexa-lang/web";
import { Section } from "../ui/Section";
import { Text } from "../ui/Text";

/** Renders the modified and removed tests, with the results of their old versions. */
export function ChangedTests({ tests }: { tests: ChangedTest[] }) {
  if (tests.length === 0) return null;
  return (
    <Section title="Changed tests">
      <ul class="stack">
        {tests.map(({ id, change, before, with_patch }) => (
          <li key={id} class="prose">
            <code>
              <Text>{id}</Text>
            </code>{" "}
            is {change}. Its old version {before} before, and {with_patch ?? "did not run"} with the
            patch.
          </li>
        ))}
      </ul>
    </Section>
  );
}

/** Renders each non-empty list of `tests`. Only the fixed tests are expanded. */
export function TestLists({ tests }: { tests: TestEvidence }) {
  const lists = Object.entries({
    "From failing to passing": tests.fixed,
    Added: tests.added,
    "Failing with and without the patch": tests.already_failing,
    Flaky: tests.flaky,
  });
  return (
    <>
      {lists
        .filter(([, ids]) => ids.length > 0)
        .map(([title, ids]) => (
          <details key={title} aria-label={title} open={ids === tests.fixed}>
            <summary>
              {title}: {ids.length}
            </summary>
            <pre class="mono prose">
              <Text>{ids.join("\n")}</Text>
            </pre>
          </details>
        ))}
    </>
  );
}
