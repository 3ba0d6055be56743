import type { Failure, Goal, GoalResult } from "@nexa-lang/web";
import { buildStaleness, currentBuild } from "../build/build";
import { type GoalProgress, isDependencyBlocked } from "../build/progress";
import { edits } from "../project/edits";
import { lockedGoals } from "../project/status";
import type { Status } from "../ui/Status";

/** Returns the status of a build or a run. `runningLabel` is its label while it runs. */
export function getJobStatus(
  job: { running: boolean; failure?: Failure; data: { result?: { state: string } } },
  runningLabel: string,
  isStale: boolean,
): Status {
  if (job.running) return { tone: "busy", label: runningLabel };
  if (isStale) return { tone: "warning", label: "Stale" };
  if (job.data.result?.state === "accepted") return { tone: "success", label: "Accepted" };
  if (job.data.result?.state === "cancelled") return { tone: "idle", label: "Cancelled" };
  return { tone: "error", label: job.failure ? "Failed" : "Blocked" };
}

export function getGoalStatus(goal: Goal): Status {
  const progress = currentBuild.value?.data.progress.get(goal.name);
  if (progress && buildStaleness.value?.goals.has(goal.name))
    return { tone: "warning", label: "stale" };
  if (progress) return getProgressStatus(progress, currentBuild.value?.running ?? false);
  const locked = lockedGoals.value.get(goal.name);
  if (locked?.state === "stale") return { tone: "warning", label: "stale" };
  if (locked?.is_locked) {
    // The report describes the saved files, and `unchecked` code has not run on this machine.
    return locked.state === "current" && edits.value.size === 0
      ? { tone: "success", label: locked.basis ?? "locked" }
      : { tone: "neutral", label: "locked" };
  }
  if (goal.stage === "runtime") return { tone: "neutral", label: "at run time" };
  return goal.implementation
    ? { tone: "neutral", label: "supplied" }
    : { tone: "open", label: "open" };
}

/** Returns whether the project's lockfile has code for the saved contract of the goal `name`. */
export function isLockCurrent(name: string): boolean {
  const state = lockedGoals.value.get(name)?.state;
  return state === "current" || state === "unchecked";
}

export function getProgressStatus(progress: GoalProgress, running: boolean): Status {
  const { result, activity, attempts } = progress;
  if (result) return getResultStatus(result);
  if (!running) return { tone: "idle", label: "stopped" };
  if (activity === "waiting") return { tone: "idle", label: activity };
  const label = activity === "checking" ? `checking no. ${attempts.length}` : activity;
  return { tone: "busy", label };
}

function getResultStatus(result: GoalResult): Status {
  const { status, basis, clarification } = result;
  if (status === "accepted") return { tone: "success", label: basis ?? status };
  if (isDependencyBlocked(result)) return { tone: "idle", label: "not started" };
  if (clarification) return { tone: "warning", label: "has a question" };
  return { tone: status === "cancelled" ? "idle" : "error", label: status };
}
