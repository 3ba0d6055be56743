// Reduces build events to the progress of each goal.

import type {
  BuildEvent,
  CandidateSource,
  CaseReport,
  ChangeReportJob,
  EvidenceRecord,
  Failure,
  GoalResult,
  Implementation,
  RunReportJob,
} from "@nexa-lang/web";

export interface RequirementResult {
  record: EvidenceRecord;
  cases: CaseReport[];
  /** Whether the result came from cached evidence, without execution. */
  reused: boolean;
}

export interface Attempt {
  source: CandidateSource;
  implementation: Implementation;
  requirementResults: RequirementResult[];
}

/** One model request. `cost` is undefined until the response arrives. */
export interface ModelRequest {
  purpose: string;
  prompt: string;
  cost?: { tokens: number; seconds: number };
}

export interface GoalProgress {
  activity: "waiting" | "starting" | "asking the model" | "checking" | "in review";
  attempts: Attempt[];
  modelRequests: ModelRequest[];
  notices: string[];
  result?: GoalResult;
}

export type Progress = Map<string, GoalProgress>;

export function applyBuildEvent(progress: Progress, event: BuildEvent): void {
  const getGoal = (name: string) => getOrCreateGoalProgress(progress, name);
  switch (event.event) {
    case "build_started":
      for (const name of event.goals) getGoal(name);
      break;
    case "goal_started":
      getGoal(event.goal).activity = "starting";
      break;
    case "model_asked":
      getGoal(event.goal).activity = event.purpose === "review" ? "in review" : "asking the model";
      getGoal(event.goal).modelRequests.push({ purpose: event.purpose, prompt: event.prompt });
      break;
    case "model_answered": {
      const request = getGoal(event.goal).modelRequests.at(-1);
      const tokens = event.usage.input_tokens + event.usage.output_tokens;
      if (request) request.cost = { tokens, seconds: event.seconds };
      break;
    }
    case "candidate_proposed": {
      const { source, implementation } = event;
      getGoal(event.goal).activity = "checking";
      getGoal(event.goal).attempts.push({ source, implementation, requirementResults: [] });
      break;
    }
    case "judged":
      getGoal(event.goal).attempts.at(-1)?.requirementResults.push(event);
      break;
    case "notice":
      getGoal(event.goal).notices.push(event.message);
      break;
    case "goal_finished":
      getGoal(event.result.goal_name).result = event.result;
      break;
  }
}

/** Applies the final report in `jobResult`, if it has one, to `progress`. */
export function applyJobResult(
  progress: Progress,
  { report }: RunReportJob | ChangeReportJob,
): void {
  if (report) applyBuildEvent(progress, { event: "goal_finished", result: report.result });
}

/** Returns the failure of `job`, unless a goal failed. That goal's view displays the cause. */
export function getUnattributedFailure(job: {
  failure?: Failure;
  data: { progress: Progress; result?: { failure?: Failure | null } };
}): Failure | null | undefined {
  const { progress, result } = job.data;
  const hasFailedGoal = progress.values().some((goal) => goal.result?.failure);
  return job.failure ?? (hasFailedGoal ? undefined : result?.failure);
}

/** Returns whether the goal was skipped because a dependency was not accepted. */
export function isDependencyBlocked({ failure }: GoalResult): boolean {
  return failure?.error === "dependency_blocked";
}

function getOrCreateGoalProgress(progress: Progress, name: string): GoalProgress {
  return progress.getOrInsertComputed(name, () => ({
    activity: "waiting",
    attempts: [],
    modelRequests: [],
    notices: [],
  }));
}
