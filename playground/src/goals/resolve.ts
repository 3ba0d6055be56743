import type { BuildEvent, RunReportJob } from "@nexa-lang/web";
import { applyBuildEvent, applyJobResult, type Progress } from "../build/progress";
import type { Fingerprint } from "../build/staleness";
import { defineJob } from "../jobs/store";
import { prepareRequest } from "../sidecar/request";

interface ResolveContext {
  fingerprint: Fingerprint;
  input: string;
}

interface ResolveData {
  progress: Progress;
  result?: RunReportJob;
}

export const resolveJob = defineJob<ResolveContext, ResolveData, BuildEvent, RunReportJob>({
  collection: "/v1/runs",
  createData: () => ({ progress: new Map() }),
  applyEvent: (data, event) => applyBuildEvent(data.progress, event),
  applyResult(data, result) {
    data.result = result;
    applyJobResult(data.progress, result);
  },
});

/** Resolves the runtime goal `goal` for the JSON text `input`. */
export async function startResolve(goal: string, input: string): Promise<void> {
  const request = await prepareRequest();
  if (!request) return;
  const { sidecar, fields, checks, fingerprint } = request;
  await resolveJob.startJob(sidecar, {
    slotName: goal,
    context: { fingerprint, input },
    send: (tag) =>
      sidecar.startJob("/v1/runs", { ...fields, checks, goal, input_json: input, tag }),
  });
}
