// Signals derived from the analysis of the current draft.

import {
  Analysis,
  type CheckOptions,
  check,
  type Program,
  type ReportedDiagnostic,
} from "@nexa-lang/web";
import { batch, computed, effect, signal } from "@preact/signals";
import { isComplete, serializeEnvironment } from "./cases/checks";
import {
  caseFiles,
  currentId,
  draftChecks,
  draftName,
  draftSource,
  projectPath,
  siblingPrograms,
} from "./drafts/current";
import { memoize } from "./memoize";
import { environment, programStatus } from "./project/status";

const DEBOUNCE_MS = 120;

/**
 * The options are compared as JSON, so that an edit of the open program or a poll of the project
 * does not notify subscribers.
 */
const checkOptionsJson = computed(() => {
  const sidecarEnvironment = environment.value;
  const siblings = siblingPrograms.value.map(({ name, source }) => [name, source]);
  // The sidecar validates the cases in a project's files.
  const checks = projectPath.value ? [] : draftChecks.value;
  const options: CheckOptions = {
    path: draftName.value,
    files: { ...programStatus.value.data?.included_files, ...Object.fromEntries(siblings) },
    environment: serializeEnvironment(checks.filter(isComplete), sidecarEnvironment?.capabilities),
    knownChecks: [
      ...[...checks, ...(sidecarEnvironment?.checks ?? [])].map(({ name }) => name),
      ...caseFiles.value.map(({ check }) => check),
    ],
  };
  return JSON.stringify(options);
});

const checkOptions = computed((): CheckOptions => JSON.parse(checkOptionsJson.value));

/** The analysis that the editor uses. It is recomputed on every keystroke. */
export const analysis = computed(() => new Analysis(draftSource.value, checkOptions.value));

/** The analysis that the panels use. It is updated `DEBOUNCE_MS` after the last keystroke. */
export const debouncedAnalysis = signal<Analysis | undefined>(undefined);

export const report = computed(
  () =>
    debouncedAnalysis.value &&
    check(debouncedAnalysis.value.source, debouncedAnalysis.value.options),
);

export const language = computed(() => debouncedAnalysis.value?.language() ?? "3.0");
export const diagnostics = computed(() =>
  debouncedAnalysis.value ? getSortedDiagnostics(debouncedAnalysis.value) : [],
);

/** The last error-free program of the draft. Panels render it while the source has errors. */
export const lastValidProgram = signal<Program | undefined>(undefined);

/** The language of the program's code and calls. */
export const target = computed(() => lastValidProgram.value?.target ?? "python");

/** The name of a built-in exception of the target, for placeholders and hints. */
export const exampleException = computed(
  () => ({ python: "ValueError", typescript: "RangeError" })[target.value],
);

/** Returns the diagnostics with errors first, because the displayed list is truncated. */
export const getSortedDiagnostics = memoize((sourceAnalysis: Analysis): ReportedDiagnostic[] =>
  sourceAnalysis
    .diagnostics()
    .map(withPlaygroundHint)
    .sort((a, b) => Number(b.severity === "error") - Number(a.severity === "error")),
);

/** Replaces the hint that refers to an environment file with one that refers to the Cases tab. */
function withPlaygroundHint(diagnostic: ReportedDiagnostic): ReportedDiagnostic {
  return diagnostic.code === "checker_missing" && diagnostic.fixes.length === 0
    ? { ...diagnostic, hint: "add cases for it in the Cases tab" }
    : diagnostic;
}

export function watchDraft(): void {
  let lastId: string | undefined;
  effect(() => {
    const latest = analysis.value;
    const isDifferentDraft = lastId !== currentId.value;
    lastId = currentId.value;
    const publishAnalysis = () =>
      batch(() => {
        debouncedAnalysis.value = latest;
        lastValidProgram.value =
          report.peek()?.program ?? (isDifferentDraft ? undefined : lastValidProgram.peek());
      });
    if (isDifferentDraft) return publishAnalysis();
    const timer = setTimeout(publishAnalysis, DEBOUNCE_MS);
    return () => clearTimeout(timer);
  });
}
