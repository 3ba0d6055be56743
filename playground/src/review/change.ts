import type { BuildEvent, ChangeReportJob } from "@nexa-lang/web";
import { signal } from "@preact/signals";
import { applyBuildEvent, applyJobResult, type Progress } from "../build/progress";
import { defineJob } from "../jobs/store";
import { connection } from "../sidecar/connection";
import { reloadQueries } from "../sidecar/query";
import { prepareRequest } from "../sidecar/request";

/** The fields of a change request that the user enters. */
export interface ChangeFields {
  repository?: string;
  request: string;
  include: string[];
  read: string[];
  /** The proposal that `request` revises. The other fields are then its own. */
  revisedId?: string;
}

interface ChangeData {
  progress: Progress;
  /** The number of files in the repository snapshot. */
  files?: number;
  result?: ChangeReportJob;
}

/** The form state. It is module-level so that it persists across tab switches. */
export const changeForm = {
  request: signal(""),
  include: signal(""),
  read: signal(""),
  repository: signal<string | undefined>(undefined),
};

/** The id of the proposal under review. */
export const selectedProposalId = signal<string | undefined>(undefined);

export const changeJob = defineJob<ChangeFields, ChangeData, BuildEvent, ChangeReportJob>({
  collection: "/v1/changes",
  createData: () => ({ progress: new Map() }),
  applyEvent(data, event) {
    if (event.event === "snapshot_taken") data.files = event.files;
    applyBuildEvent(data.progress, event);
  },
  applyResult(data, result) {
    data.result = result;
    applyJobResult(data.progress, result);
    return reloadQueries("proposals");
  },
  onFinished({ data }) {
    selectedProposalId.value = data.result?.report?.proposal_id ?? undefined;
  },
});

export function readChangeForm(): ChangeFields {
  return {
    repository: changeForm.repository.value ?? connection.value?.repositories[0],
    request: changeForm.request.value,
    include: splitPathList(changeForm.include.value),
    read: splitPathList(changeForm.read.value),
  };
}

/** Requests a patch. Goals listed in `fresh` ignore the patch of an earlier, identical request. */
export async function requestChange(change: ChangeFields, fresh: string[] = []): Promise<void> {
  const request = await prepareRequest();
  if (!request) return;
  const { sidecar, fields, plan } = request;
  const event = plan.program.handlers[0]?.event;
  selectedProposalId.value = undefined;
  await changeJob.startJob(sidecar, {
    context: change,
    send: (tag) =>
      change.revisedId
        ? sidecar.startJob(`/v1/proposals/${change.revisedId}/revise`, {
            request: change.request,
            fresh,
            tag,
          })
        : sidecar.startJob("/v1/changes", { ...fields, ...change, event, fresh, tag }),
  });
}

export function requestRevision(revisedId: string, request: string): Promise<void> {
  return requestChange({ revisedId, request, include: [], read: [] });
}

/** Splits `paths` at commas outside glob braces. */
function splitPathList(paths: string): string[] {
  return paths
    .split(/,(?![^{]*\})/)
    .map((path) => path.trim())
    .filter(Boolean);
}
