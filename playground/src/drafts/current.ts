// The program that is open in this tab: a draft in browser storage, or a file in the project.

import { batch, computed, signal } from "@preact/signals";
import { serializeCaseLines } from "../project/caseLines";
import { editFile, getFileText } from "../project/edits";
import {
  getCaseFilePath,
  listCaseFiles,
  projectPrograms,
  toProjectPath,
} from "../project/programs";
import { showToast } from "../ui/toasts";
import { type Draft, type DraftCase, normalizeText, serializeDraft } from "./draft";
import { FIRST_EXAMPLE } from "./examples";
import { localStore, sessionStore } from "./storage";
import {
  drafts,
  generateDraftId,
  removeDraft,
  sortedDrafts,
  storeDraft,
  updateDraft,
} from "./store";

const CURRENT_KEY = "nexa.current";

/** The id of the open program. An id of no draft and no file denotes the unedited first example. */
export const currentId = signal(
  [sessionStore.getItem(CURRENT_KEY), localStore.getItem(CURRENT_KEY)].find(
    (id) => id !== null && (drafts.value.has(id) || toProjectPath(id)),
  ) ?? getFallbackId(),
);

/** The path of the open program, if it is a file in the project. */
export const projectPath = computed(() =>
  drafts.value.has(currentId.value) ? undefined : toProjectPath(currentId.value),
);

export const caseFiles = computed(() =>
  projectPath.value ? listCaseFiles(projectPath.value) : [],
);

export const currentDraft = computed((): Draft => {
  const path = projectPath.value;
  if (!path) return drafts.value.get(currentId.value) ?? FIRST_EXAMPLE;
  const checks = caseFiles.value.flatMap(({ rows }) => rows ?? []);
  return { name: path, source: getFileText(path) ?? "", checks };
});
// Separate signals notify a subscriber only when the field that it reads changes.
export const draftName = computed(() => currentDraft.value.name);
export const draftSource = computed(() => currentDraft.value.source);
export const draftChecks = computed(() => currentDraft.value.checks);

/** The programs that the open one can include. */
export const siblingPrograms = computed(() => {
  const programs = projectPath.value ? projectPrograms.value : sortedDrafts.value;
  return programs.filter(({ id }) => id !== currentId.value);
});

export function findProgramName(id: string): string | undefined {
  return (drafts.value.get(id) ?? projectPrograms.value.find((program) => program.id === id))?.name;
}

export function selectProgram(id: string): void {
  currentId.value = id;
  sessionStore.setItem(CURRENT_KEY, id);
  localStore.setItem(CURRENT_KEY, id);
}

/** Opens the first draft other than the open program, or else the first example. */
export function closeProgram(): void {
  selectProgram(getFallbackId(currentId.peek()));
}

/** Opens `opened` as a new draft, unless one has the same name and content. */
export function openDraft(opened: Draft): void {
  const draft = { ...opened, source: normalizeText(opened.source) };
  const serialized = serializeDraft(draft);
  const duplicate = sortedDrafts.value.find((other) => serializeDraft(other) === serialized);
  batch(() => selectProgram(duplicate?.id ?? storeDraft(draft)));
}

export function createDraft(draft: Draft): void {
  batch(() => selectProgram(storeDraft(draft)));
}

/** Stores the open program if it is the first example, so that it has its id after a reload. */
export function ensureStored(): void {
  if (projectPath.value || drafts.value.has(currentId.value)) return;
  selectProgram(storeDraft(currentDraft.value, currentId.value));
}

export function editSource(source: string): void {
  if (projectPath.value) editFile(projectPath.value, source);
  else editDraft({ source });
}

/** Replaces the cases of the check `name` in the open program. */
export function editCases(name: string, cases: DraftCase[]): void {
  if (projectPath.value) {
    const path = getCaseFilePath(projectPath.value, name);
    if (path) editFile(path, serializeCaseLines(cases), cases);
    return;
  }
  const checks = new Map(draftChecks.value.map((check) => [check.name, check]));
  if (cases.length > 0) checks.set(name, { name, cases });
  else checks.delete(name);
  editDraft({ checks: [...checks.values()] });
}

export function renameDraft(name: string): void {
  selectProgram(storeDraft({ ...currentDraft.value, name }, currentId.value));
}

export function deleteDraft(): void {
  const [id, draft] = [currentId.value, currentDraft.value];
  batch(() => {
    closeDeletedDraft(id, draft);
    removeDraft(id);
  });
}

/** Opens another program if the draft `id` is open, and offers to restore it. */
export function closeDeletedDraft(id: string, draft: Draft): void {
  if (id !== currentId.value) return;
  closeProgram();
  const restoreDraft = () => batch(() => selectProgram(storeDraft(draft, id)));
  showToast(`Deleted ${draft.name}`, { action: { label: "Undo", run: restoreDraft } });
}

function editDraft(change: Partial<Omit<Draft, "name">>): void {
  ensureStored();
  updateDraft(currentId.value, { ...currentDraft.value, ...change });
}

function getFallbackId(excludedId?: string): string {
  return sortedDrafts.peek().find(({ id }) => id !== excludedId)?.id ?? generateDraftId();
}
