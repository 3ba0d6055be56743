import type { Build, BuildEvent } from "@nexa-lang/web";
import { computed } from "@preact/signals";
import { projectPath } from "../drafts/current";
import { defineJob } from "../jobs/store";
import { lockedGoals, programStatus } from "../project/status";
import { selectedGoal, showTab } from "../shell/navigation";
import { reloadQueries } from "../sidecar/query";
import { prepareRequest } from "../sidecar/request";
import { applyBuildEvent, isDependencyBlocked, type Progress } from "./progress";
import { type Fingerprint, findStaleness, type Staleness } from "./staleness";

export interface BuildData {
  progress: Progress;
  sandbox?: string;
  result?: Build;
  lock?: string;
}

interface BuildContext {
  fingerprint: Fingerprint;
  /** The last accepted build of a draft, whose code this build may replace. */
  previousBuildId?: string;
}

const buildJob = defineJob<BuildContext, BuildData, BuildEvent, Build>({
  collection: "/v1/builds",
  createData: () => ({ progress: new Map() }),
  applyEvent(data, event) {
    if (event.event === "build_started") data.sandbox = event.sandbox;
    applyBuildEvent(data.progress, event);
  },
  async applyResult(data, build, sidecar) {
    for (const result of build.results)
      applyBuildEvent(data.progress, { event: "goal_finished", result });
    // A later poll that found the new lockfile would interrupt the reload of the status.
    await reloadQueries("project");
    await reloadQueries("status");
    data.result = build;
    if (build.state === "accepted") data.lock = await sidecar.lock(build.id);
  },
  onFinished({ data }) {
    const firstFailure = data.result?.results.find(
      (result) => result.failure && !isDependencyBlocked(result),
    );
    if (firstFailure) selectedGoal.value = firstFailure.goal_name;
  },
});

/** The latest build of the open program. */
export const currentBuild = computed(() => buildJob.getState());

const builtFingerprint = computed(() => currentBuild.value?.context.fingerprint);

const builtResults = computed(() => {
  const build = currentBuild.value?.data.result;
  return build?.state === "accepted" ? build.results : undefined;
});

/** Set if another process has changed the lockfile since the build wrote it. */
const lockfileStaleness = computed((): Staleness | undefined => {
  if (!programStatus.value.data?.goals.length) return undefined;
  const replacedResults = builtResults.value?.filter(({ goal_name, candidate }) => {
    const locked = lockedGoals.value.get(goal_name);
    return !locked?.is_locked || locked.implementation?.body !== candidate?.implementation.body;
  });
  if (!replacedResults?.length) return undefined;
  const goals = new Set(replacedResults.map(({ goal_name }) => goal_name));
  return { reason: "The lockfile has changed on disk.", goals };
});

export const buildStaleness = computed(
  () =>
    builtFingerprint.value && (findStaleness(builtFingerprint.value) ?? lockfileStaleness.value),
);

/** Builds the open program. Goals listed in `fresh` are regenerated even if they have code. */
export async function startBuild({
  fresh = [],
  showsGoals = true,
}: {
  fresh?: string[];
  showsGoals?: boolean;
} = {}): Promise<void> {
  const request = await prepareRequest();
  if (!request) return;
  const { sidecar, fields, checks, fingerprint } = request;
  if (showsGoals) showTab("goals");
  const previous = projectPath.value ? undefined : currentBuild.value;
  const previousBuildId = previous?.data.lock ? previous.id : previous?.context.previousBuildId;
  await buildJob.startJob(sidecar, {
    context: { fingerprint, previousBuildId },
    send: (tag) => sidecar.startJob("/v1/builds", { ...fields, checks, fresh, tag }),
  });
}
