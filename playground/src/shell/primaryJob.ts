// The job of the header button: a build for language 3.0, an agent run for language 2.4.

import { computed } from "@preact/signals";
import { currentRun, startRun } from "../agents/run";
import { analysis } from "../analysis";
import { currentBuild, startBuild } from "../build/build";

/** The running job of either kind, because an edit can change the language while one runs. */
export const runningPrimaryJob = computed(() =>
  [currentBuild.value, currentRun.value].find((job) => job?.running),
);

export function startPrimaryJob(): void {
  if (runningPrimaryJob.value) return;
  if (analysis.value.language() === "2.4") startRun();
  else startBuild();
}
