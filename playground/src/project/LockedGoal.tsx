import type { GoalStatusReport } from "@nexa-lang/web";
import { ImplementationView } from "../goals/Attempts";
import { Code } from "../ui/Code";
import { Notice, Section } from "../ui/Section";

/** Renders what the lockfile has for a goal, and why that is out of date. */
export function LockedGoal({ report }: { report: GoalStatusReport | undefined }) {
  if (!report?.is_locked || !report.implementation) return null;
  const { implementation, reasons, origin, output_json } = report;
  return (
    <Section title="Locked code">
      {reasons.map((reason) => (
        <Notice key={reason}>{reason}</Notice>
      ))}
      <ImplementationView {...implementation} />
      {output_json && implementation.kind !== "value" && (
        <Code syntax="json" wrap>
          {output_json}
        </Code>
      )}
      <p class="muted">
        {origin === "author" ? "Written in the program." : `Proposed by ${origin}.`}
        {reasons.length === 0 && " A build verifies it again, with no model call."}
      </p>
    </Section>
  );
}
