import { X } from "lucide-preact";
import { currentId, findProgramName, selectProgram } from "../drafts/current";
import { showTab, type TabId } from "../shell/navigation";
import { connectionFailure } from "../sidecar/connection";
import { Button, IconButton } from "../ui/Button";
import { Banner } from "../ui/Section";
import type { Tone } from "../ui/Status";
import { CancelButton } from "./CancelButton";
import { latestJobs, markJobRead, unreadJobIds } from "./store";

const COLLECTIONS: Record<string, { noun: string; tab: TabId }> = {
  "/v1/builds": { noun: "Build", tab: "goals" },
  "/v1/hardenings": { noun: "Hardening", tab: "harden" },
  "/v1/runs": { noun: "Run", tab: "goals" },
  "/v1/changes": { noun: "Change request", tab: "changes" },
  "/v1/agent-runs": { noun: "Run", tab: "run" },
};

const TONES: Record<string, Tone> = {
  running: "busy",
  accepted: "success",
  completed: "success",
  cancelled: "idle",
};

/** Renders the jobs of other programs, from their start until their result is opened. */
export function BackgroundJobs() {
  if (connectionFailure.value) return null;
  const jobs = latestJobs.value.filter(
    ({ id, programId }) => programId !== currentId.value && unreadJobIds.value.has(id),
  );
  return (
    <>
      {jobs.map((job) => {
        const { noun, tab } = COLLECTIONS[job.collection] ?? { noun: "Job", tab: "goals" };
        const programName = findProgramName(job.programId);
        const label = `${noun} of ${programName ?? "another program"}`;
        const openJob = () => {
          selectProgram(job.programId);
          showTab(tab);
        };
        return (
          <Banner key={job.id} tone={TONES[job.state] ?? "error"} label={label}>
            <span class="grow truncated">
              {label}: <strong>{job.state}</strong>
            </span>
            {programName && <Button onClick={openJob}>Open</Button>}
            {job.state === "running" ? (
              <CancelButton job={job} />
            ) : (
              <IconButton icon={X} label="Dismiss" onClick={() => markJobRead(job.id)} />
            )}
          </Banner>
        );
      })}
    </>
  );
}
