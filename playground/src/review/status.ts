import type { ProposalStatus } from "@nexa-lang/web";
import { formatIdentifier } from "../ui/format";
import type { Status, Tone } from "../ui/Status";

const TONES: Record<ProposalStatus, Tone> = {
  awaiting_approval: "warning",
  approved: "open",
  applied: "success",
  interrupted: "error",
  conflict: "error",
  undone: "idle",
  stale: "idle",
  rejected: "idle",
  superseded: "idle",
};

export function getProposalStatus(status: ProposalStatus): Status {
  return {
    tone: TONES[status],
    label: status === "stale" ? "out of date" : formatIdentifier(status),
  };
}
