// The unsaved edits of project files. An edit records the content that it started from, so a save
// never replaces a change that was made on disk.

import { batch, computed, effect, signal } from "@preact/signals";
import { type DraftCase, normalizeText } from "../drafts/draft";
import { sessionStore } from "../drafts/storage";
import { memoize } from "../memoize";
import { reloadQueries } from "../sidecar/query";
import { type DiskFile, diskFiles, project, projectClient } from "./disk";

export interface FileEdit {
  text: string;
  /** The rows that `text` was serialized from, which may be incomplete. */
  cases?: DraftCase[];
  /** The exact content on disk when the edit began. Both are undefined for a new file. */
  baseText?: string;
  baseDigest?: string;
}

const STORAGE_KEY = "nexa.edits";

/** The edits by project id and path. Another project can later be served on the same port. */
const allEdits = signal<Record<string, Record<string, FileEdit>>>(
  JSON.parse(sessionStore.getItem(STORAGE_KEY) ?? "{}"),
);
/** The paths that are being written, which differ from their base until the response arrives. */
const savingPaths = signal(new Set<string>());

export const edits = computed(
  () => new Map(Object.entries(allEdits.value[project.value?.id ?? ""] ?? {})),
);

export const conflictedPaths = computed(() =>
  [...edits.value]
    .filter(([path, { baseDigest }]) => baseDigest !== diskFiles.value.get(path)?.digest)
    .map(([path]) => path)
    .filter((path) => !savingPaths.value.has(path)),
);

const getNormalizedText = memoize(({ text }: DiskFile) => text && normalizeText(text));

/** Returns the content of `path` on disk, as the editor shows it. */
export function getDiskText(path: string): string | undefined {
  const file = diskFiles.value.get(path);
  return file && getNormalizedText(file);
}

export function getFileText(path: string): string | undefined {
  return edits.value.get(path)?.text ?? getDiskText(path);
}

export function editFile(path: string, text: string, cases?: DraftCase[]): void {
  setEdit(path, { ...(edits.value.get(path) ?? getDiskBase(path)), text, cases });
}

/** Replaces the edit of `path` with `text`, as an edit of the content that is now on disk. */
export function rebaseEdit(path: string, text: string): void {
  setEdit(path, { ...getDiskBase(path), text });
}

export function discardEdit(path: string): void {
  setEdit(path, undefined);
}

/** Writes the edit of `path`. Throws, and keeps the edit, if the file has changed on disk. */
export async function saveFile(path: string): Promise<void> {
  const [client, edit] = [projectClient.value, edits.value.get(path)];
  if (!client || !edit) return;
  savingPaths.value = savingPaths.value.union(new Set([path]));
  try {
    const text = restoreEncoding(edit.text, edit.baseText ?? "");
    const saved = await client.writeFile(path, text, edit.baseDigest);
    // The user may have continued to type.
    const latestEdit = edits.value.get(path) ?? { text: getDiskText(path) ?? "" };
    setEdit(path, { ...latestEdit, baseText: saved.text, baseDigest: saved.digest });
  } finally {
    await reloadQueries("project");
    savingPaths.value = savingPaths.value.difference(new Set([path]));
  }
}

/** Removes each edit that equals the content on disk, and stores the others for a reload. */
export function startEditSync(): void {
  effect(() => {
    const redundantPaths = [...edits.value]
      .filter(([path]) => !savingPaths.value.has(path))
      .filter(([path, { text }]) => text === (getDiskText(path) ?? ""))
      .map(([path]) => path);
    batch(() => redundantPaths.forEach(discardEdit));
  });
  addEventListener("pagehide", () => {
    // An older copy would restore edits that were saved or discarded since.
    sessionStore.removeItem(STORAGE_KEY);
    sessionStore.setItem(STORAGE_KEY, JSON.stringify(allEdits.value));
  });
}

function getDiskBase(path: string): Pick<FileEdit, "baseText" | "baseDigest"> {
  const file = diskFiles.value.get(path);
  return { baseText: file?.text, baseDigest: file?.digest };
}

function setEdit(path: string, edit: FileEdit | undefined): void {
  const updated = new Map(edits.peek());
  if (edit) updated.set(path, edit);
  else updated.delete(path);
  allEdits.value = { ...allEdits.peek(), [project.peek()?.id ?? ""]: Object.fromEntries(updated) };
}

/** Gives `text` the byte order mark and the line endings of `original`. */
function restoreEncoding(text: string, original: string): string {
  const mark = original.startsWith("\ufeff") ? "\ufeff" : "";
  return mark + (original.includes("\r\n") ? text.replaceAll("\n", "\r\n") : text);
}
