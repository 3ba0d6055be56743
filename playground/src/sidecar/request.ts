// Converts the open program to the fields of a job request, or shows why it cannot be sent.

import { type AnyPlan, compile, type Program } from "@nexa-lang/web";
import { analysis } from "../analysis";
import { computeFingerprint } from "../build/staleness";
import { isComplete, serializeChecks } from "../cases/checks";
import { currentId, draftChecks, draftName, ensureStored, projectPath } from "../drafts/current";
import type { DraftCheck } from "../drafts/draft";
import { goToLocation } from "../editor/commands";
import { parseExactJson } from "../json";
import { saveProject } from "../project/save";
import { environment, sidecarProgramId } from "../project/status";
import { isNarrowScreen, showTab } from "../shell/navigation";
import { showToast } from "../ui/toasts";
import { requireSidecar } from "./connection";

/** Compiles the open program. On an error, selects its location and returns `undefined`. */
export function requirePlan(): AnyPlan | undefined {
  const { source, options } = analysis.peek();
  const { plan, diagnostics } = compile(source, options);
  const error = diagnostics.find(({ severity }) => severity === "error");
  if (error) {
    if (isNarrowScreen.value) showTab("source");
    goToLocation({ path: error.span.path, range: error.range });
    showToast(`Fix this error first: ${error.message}`);
  }
  ensureStored();
  return plan ?? undefined;
}

/**
 * Returns what a build, a run or a change request of a language 3.0 program needs. The sidecar reads
 * a project's program from disk, so its edits are saved first.
 */
export async function prepareRequest() {
  const [id, source] = [currentId.value, projectPath.value];
  if (source && !((await saveProject()) && id === currentId.value)) return undefined;
  if (draftName.value.endsWith(".nxlib")) {
    showToast(`${draftName.value} is a library. Build the program that includes it.`);
    return undefined;
  }
  const plan = requirePlan();
  if (!plan || !("program" in plan)) return undefined;
  const checks = source ? [] : requireChecks(plan.program);
  const sidecar = checks && requireSidecar();
  if (!checks || !sidecar) return undefined;
  const program = source ? { source } : { plan, program_id: sidecarProgramId.value };
  return {
    sidecar,
    plan,
    fields: { ...program, environment: environment.value?.name },
    checks: parseExactJson(serializeChecks(checks)),
    fingerprint: computeFingerprint(plan.program),
  };
}

/**
 * Returns the draft checks that `program` references. If one is incomplete, opens the Cases tab and
 * returns `undefined`.
 */
function requireChecks(program: Program): DraftCheck[] | undefined {
  const referencedNames = new Set(program.goals.flatMap((goal) => goal.checks));
  const checks = draftChecks.value.filter(({ name }) => referencedNames.has(name));
  const incomplete = checks.find((check) => !isComplete(check));
  if (!incomplete) return checks;
  showTab("cases");
  showToast(`Fix the invalid cases of ${incomplete.name} first.`);
  return undefined;
}
