// Presents the project's sources and case files as programs with checks.

import { computed } from "@preact/signals";
import type { DraftCheck } from "../drafts/draft";
import { parseCaseLines } from "./caseLines";
import { type DiskFile, diskFiles } from "./disk";
import { edits, type FileEdit, getDiskText, getFileText } from "./edits";

const ID_PREFIX = "file:";
const CHECK_PREFIX = "checks.";

export const toProgramId = (path: string): string => ID_PREFIX + path;

/** Returns the path of the program `id`, or `undefined` if it is a browser draft. */
export function toProjectPath(id: string): string | undefined {
  return id.startsWith(ID_PREFIX) ? id.slice(ID_PREFIX.length) : undefined;
}

/** The paths on disk, and those of edits whose file is new or was deleted. */
const allPaths = computed(() =>
  [...new Set([...diskFiles.value.keys(), ...edits.value.keys()])].sort(),
);

export const projectPrograms = computed(() =>
  allPaths.value
    .filter((path) => /\.nx(lib)?$/.test(path))
    .flatMap((path) => {
      const source = getFileText(path);
      return source === undefined ? [] : [{ id: toProgramId(path), name: path, source }];
    }),
);

export interface CaseFile {
  path: string;
  check: string;
  /** The file as rows. It is undefined for a CSV file, and for one that rows cannot represent. */
  rows?: DraftCheck;
}

/** Returns the path of the JSON Lines file of `check`, if its name allows one. */
export function getCaseFilePath(sourcePath: string, check: string): string | undefined {
  if (!check.startsWith(CHECK_PREFIX)) return undefined;
  return `${getCaseDirectory(sourcePath)}${check.slice(CHECK_PREFIX.length)}.jsonl`;
}

/** Returns the case files beside `sourcePath`, whether or not its goals use them. */
export function listCaseFiles(sourcePath: string): CaseFile[] {
  const directory = getCaseDirectory(sourcePath);
  return allPaths.value
    .filter(
      (path) =>
        path.startsWith(directory) && /^[^/]+\.(jsonl|csv)$/.test(path.slice(directory.length)),
    )
    .flatMap((path) => {
      const content = edits.value.get(path) ?? diskFiles.value.get(path);
      return content ? [getCaseFile(content, path)] : [];
    });
}

export function getLockfileText(sourcePath: string): string | undefined {
  return getDiskText(`${sourcePath}.lock`);
}

const caseFileCache = new WeakMap<DiskFile | FileEdit, CaseFile>();

function getCaseFile(content: DiskFile | FileEdit, path: string): CaseFile {
  return caseFileCache.getOrInsertComputed(content, () => {
    const check = CHECK_PREFIX + path.slice(path.lastIndexOf("/") + 1, path.lastIndexOf("."));
    const text = getFileText(path);
    if (path.endsWith(".csv") || text === undefined) return { path, check };
    const cases = edits.value.get(path)?.cases ?? parseCaseLines(text);
    return { path, check, rows: cases && { name: check, cases } };
  });
}

function getCaseDirectory(sourcePath: string): string {
  return `${sourcePath.slice(0, sourcePath.lastIndexOf("/") + 1)}checks/`;
}
