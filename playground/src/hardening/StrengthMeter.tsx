import type { Strength } from "@nexa-lang/web";
import { formatCount } from "../ui/format";

export function StrengthMeter({ strength }: { strength: Strength }) {
  const { score, mutants_killed, mutants_survived, branches_covered, branch_count } = strength;
  const details = [
    `${mutants_killed} of ${formatCount(mutants_killed + mutants_survived, "mutant")} killed`,
    branch_count > 0 && `${branches_covered} of ${branch_count} branches covered`,
    `${formatCount(strength.input_count, "input")} explored`,
  ];
  return (
    <div class="row strength" data-tone={score === 1 ? "success" : "warning"}>
      <strong>{Math.round(score * 100)}%</strong>
      <meter aria-label="Share of mutants killed" value={score} />
      <span class="muted grow">{details.filter(Boolean).join(" · ")}</span>
    </div>
  );
}
