import type { BuildEvent, HardenReportJob } from "@nexa-lang/web";
import { computed, effect } from "@preact/signals";
import { buildStaleness, currentBuild, startBuild } from "../build/build";
import type { Fingerprint } from "../build/staleness";
import { currentId } from "../drafts/current";
import { createSessionSignal } from "../drafts/storage";
import { defineJob } from "../jobs/store";
import { showTab } from "../shell/navigation";
import { requireSidecar } from "../sidecar/connection";
import { reloadQueries } from "../sidecar/query";

interface HardenContext {
  buildId: string;
  fingerprint: Fingerprint;
}

const hardenJob = defineJob<
  HardenContext,
  { result?: HardenReportJob },
  BuildEvent,
  HardenReportJob
>({
  collection: "/v1/hardenings",
  createData: () => ({}),
  applyEvent() {},
  applyResult(data, result) {
    data.result = result;
    return reloadQueries("status");
  },
});

/** The latest hardening of the open program. */
export const currentHardening = computed(() => hardenJob.getState());

/** Whether hardening may ask the model for other candidates and for difficult inputs. */
export const modelUse = createSessionSignal<"allowed" | "denied">("nexa.harden.model", "allowed");

/** Hardens the open program, after building it unless its last build is accepted and current. */
export async function startHardening(): Promise<void> {
  const programId = currentId.value;
  if (!getAcceptedBuild()) {
    await startBuild({ showsGoals: false });
    await waitForBuild(programId);
    if (programId !== currentId.value) return;
  }
  const context = getAcceptedBuild();
  if (!context) {
    if (currentBuild.value?.data.result?.state === "blocked") showTab("goals");
    return;
  }
  const sidecar = requireSidecar();
  if (!sidecar) return;
  const budget = modelUse.value === "allowed" ? {} : { max_model_calls: 0 };
  await hardenJob.startJob(sidecar, {
    context,
    send: (tag) => sidecar.startJob("/v1/hardenings", { build_id: context.buildId, budget, tag }),
  });
}

function getAcceptedBuild(): HardenContext | undefined {
  const { data, context } = currentBuild.value ?? {};
  if (data?.result?.state !== "accepted" || !context || buildStaleness.value) return undefined;
  return { buildId: data.result.id, fingerprint: context.fingerprint };
}

/** Resolves when the program `programId` has no running build, or is no longer open. */
async function waitForBuild(programId: string): Promise<void> {
  const { promise, resolve } = Promise.withResolvers<void>();
  const dispose = effect(() => {
    if (currentId.value !== programId || !currentBuild.value?.running) resolve();
  });
  await promise;
  dispose();
}
