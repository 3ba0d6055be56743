import { Target } from "lucide-preact";
import { lastValidProgram, report } from "../analysis";
import { BuildSummary } from "../build/BuildSummary";
import { revealLine } from "../editor/view";
import { getDependencyEdges } from "../graph/edges";
import { Graph } from "../graph/Graph";
import { selectedGoal } from "../shell/navigation";
import { EmptyState } from "../ui/Section";
import { GoalDetail } from "./GoalDetail";
import { getGoalStatus } from "./status";

export function GoalsPanel() {
  const program = lastValidProgram.value;
  const goals = program?.goals ?? [];
  const selected = goals.find(({ name }) => name === selectedGoal.value) ?? goals[0];
  if (!program || !selected) {
    return (
      <EmptyState icon={Target} title={program ? "No goals yet" : "The program has errors"}>
        <p>Goals are drawn here, each after those that it depends on.</p>
      </EmptyState>
    );
  }
  const isCurrent = Boolean(report.value?.program);
  return (
    <>
      <BuildSummary />
      <Graph
        label="Goal graph"
        nodes={goals.map((goal) => ({ id: goal.name, ...getGoalStatus(goal) }))}
        edges={getDependencyEdges(program)}
        selected={selected.name}
        onSelect={(name) => {
          selectedGoal.value = name;
          const line = goals.find((goal) => goal.name === name)?.span?.line;
          if (line && isCurrent) revealLine(line);
        }}
      />
      <GoalDetail key={selected.name} goal={selected} program={program} />
    </>
  );
}
