// Persists drafts in local storage. A draft has a permanent id, so it can be renamed, and two drafts
// can have the same content.

import { computed, signal } from "@preact/signals";
import { showToast } from "../ui/toasts";
import { type Draft, parseDraft, serializeDraft } from "./draft";
import { BLANK_DRAFT } from "./examples";
import { localStore } from "./storage";

// Each draft has a separate key, so tabs that edit different drafts do not overwrite each other.
const DRAFT_PREFIX = "nexa.draft.";
const SAVE_DELAY_MS = 300;
/** Every diagnostic contains the draft name, and a share link can supply a name of any length. */
const MAX_NAME_LENGTH = 200;

/** The drafts by id, including those that could not be stored. */
export const drafts = signal(loadStoredDrafts());
/** The ids of the drafts that storage has rejected. */
export const unstoredIds = signal(new Set<string>());

export const sortedDrafts = computed(() =>
  [...drafts.value]
    .map(([id, draft]) => ({ id, ...draft }))
    .sort((a, b) => a.name.localeCompare(b.name)),
);

const pendingIds = new Set<string>();
let saveTimer: number | undefined;

export function generateDraftId(): string {
  return crypto.getRandomValues(new Uint8Array(8)).toHex();
}

/** Stores `draft` under a name that no other draft has, and returns its id. */
export function storeDraft(draft: Draft, id = generateDraftId()): string {
  updateDraft(id, { ...draft, name: createUniqueName(draft.name, id) });
  flushPendingSaves();
  return id;
}

/** Replaces the draft `id`, and stores it after `SAVE_DELAY_MS`. */
export function updateDraft(id: string, draft: Draft): void {
  setDraft(id, draft);
  pendingIds.add(id);
  saveTimer ??= setTimeout(flushPendingSaves, SAVE_DELAY_MS);
}

export function removeDraft(id: string): void {
  pendingIds.delete(id);
  unstoredIds.value = unstoredIds.value.difference(new Set([id]));
  localStore.removeItem(DRAFT_PREFIX + id);
  setDraft(id, undefined);
}

/**
 * Flushes pending saves on `pagehide` and `blur`, and loads the changes of other tabs. A deletion
 * in another tab is reported to `onDeleted`.
 */
export function startDraftSync(onDeleted: (id: string, draft: Draft) => void): void {
  addEventListener("pagehide", flushPendingSaves);
  addEventListener("blur", flushPendingSaves);
  addEventListener("storage", ({ key }) => {
    if (!key?.startsWith(DRAFT_PREFIX)) return;
    const id = key.slice(DRAFT_PREFIX.length);
    // This tab has the only copy of an edit that is not stored.
    if (pendingIds.has(id) || unstoredIds.value.has(id)) return;
    const [previous, stored] = [drafts.value.get(id), loadStoredDraft(key)];
    if (previous && !stored) onDeleted(id, previous);
    setDraft(id, stored);
  });
}

function setDraft(id: string, draft: Draft | undefined): void {
  const updated = new Map(drafts.peek());
  if (draft) updated.set(id, draft);
  else updated.delete(id);
  drafts.value = updated;
}

function flushPendingSaves(): void {
  clearTimeout(saveTimer);
  saveTimer = undefined;
  const rejectedIds = new Set<string>();
  for (const id of pendingIds.union(unstoredIds.value)) {
    const draft = drafts.value.get(id);
    if (!draft || localStore.setItem(DRAFT_PREFIX + id, serializeDraft(draft))) continue;
    rejectedIds.add(id);
    if (unstoredIds.value.has(id)) continue;
    showToast(
      `Cannot save ${draft.name}: browser storage is full or disabled. Download it instead.`,
      { tone: "error" },
    );
  }
  pendingIds.clear();
  unstoredIds.value = rejectedIds;
}

function loadStoredDrafts(): Map<string, Draft> {
  const loaded = new Map<string, Draft>();
  for (const key of localStore.listKeys().filter((key) => key.startsWith(DRAFT_PREFIX))) {
    const draft = loadStoredDraft(key);
    if (draft) loaded.set(key.slice(DRAFT_PREFIX.length), draft);
  }
  return loaded;
}

function loadStoredDraft(key: string): Draft | undefined {
  try {
    return parseDraft(localStore.getItem(key) ?? "");
  } catch {
    // The entry is not deleted, because the playground version that wrote it may still read it.
    return undefined;
  }
}

function createUniqueName(requestedName: string, ownId: string): string {
  const others = sortedDrafts.peek().filter(({ id }) => id !== ownId);
  const takenNames = new Set(others.map(({ name }) => name));
  const base = requestedName.slice(-MAX_NAME_LENGTH).toWellFormed() || BLANK_DRAFT.name;
  let name = base;
  for (let suffix = 2; takenNames.has(name); suffix += 1)
    name = base.replace(/(\.\w+)?$/, `-${suffix}$1`);
  return name;
}
