// What the Goals tab shows about a goal's code: its strength, and how it differs from older code.

import { type GoalDifference, Hardening } from "@nexa-lang/web";
import { target } from "../analysis";
import { currentBuild } from "../build/build";
import { lockedGoals } from "../project/status";
import { showTab } from "../shell/navigation";
import { connection } from "../sidecar/connection";
import { observeQuery } from "../sidecar/query";
import { Code } from "../ui/Code";
import { formatCount } from "../ui/format";
import { PropertyList, Section } from "../ui/Section";
import { Outcome } from "./Outcome";
import { StrengthMeter } from "./StrengthMeter";

/** The comparison with the previous build, for a draft. It has no lockfile for a build to read. */
const draftDifferences = observeQuery(() => {
  const [sidecar, build] = [connection.value?.sidecar, currentBuild.value];
  const [id, previousId] = [build?.id, build?.context.previousBuildId];
  if (!sidecar || !id || !previousId || !build?.data.lock) return undefined;
  return {
    queryKey: ["differences", id],
    queryFn: async () => new Hardening(sidecar).diffLock(id, await sidecar.lock(previousId)),
    staleTime: Number.POSITIVE_INFINITY,
  };
}).state;

export function Assessment({ goal, isStale }: { goal: string; isStale: boolean }) {
  const assessments = currentBuild.value?.data.result?.assessments;
  const assessment = assessments?.find((other) => other.goal === goal);
  const strength = lockedGoals.value.get(goal)?.strength ?? assessment?.strength;
  const difference =
    assessment?.difference ??
    draftDifferences.value.data?.goals.find((other) => other.goal === goal);
  const questionCount = assessment?.question_count;
  return (
    <>
      {difference?.change === "code" && <Difference {...difference} />}
      {strength && !isStale && (
        <Section title="Strength">
          <StrengthMeter strength={strength} />
          <p>
            <button type="button" class="link" onClick={() => showTab("harden")}>
              {questionCount
                ? `${formatCount(questionCount, "open question")}: harden it`
                : "Harden it"}
            </button>
          </p>
        </Section>
      )}
    </>
  );
}

function Difference({ differences, input_count }: GoalDifference) {
  return (
    <Section title="Difference from the replaced code">
      {differences.length === 0 && (
        <p class="muted">None on {formatCount(input_count, "input")}.</p>
      )}
      {differences.map((difference) => (
        <div key={difference.input_json} class="card">
          <Code syntax={target.value} wrap>
            {difference.call}
          </Code>
          <PropertyList
            properties={{
              Before: <Outcome outcome={difference.old} />,
              Now: <Outcome outcome={difference.new} />,
            }}
          />
        </div>
      ))}
    </Section>
  );
}
