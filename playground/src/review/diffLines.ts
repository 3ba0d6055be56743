export interface DiffLine {
  kind: "header" | "hunk" | "added" | "removed" | "context";
  text: string;
  before?: number;
  after?: number;
}

/** Classifies and numbers every line of a unified diff, without omitting or modifying any. */
export function parseDiffLines(diff: string): DiffLine[] {
  // The hunk's line counts distinguish the removed line `-- a/x` from the header `--- a/x`.
  let [before, after, remainingBefore, remainingAfter] = [0, 0, 0, 0];
  return diff
    .replace(/\n$/, "")
    .split("\n")
    .map((text): DiffLine => {
      if (text.startsWith("\\")) return { kind: "hunk", text };
      if (remainingBefore + remainingAfter === 0) {
        const hunk = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/.exec(text);
        if (!hunk) return { kind: "header", text };
        [before, remainingBefore] = [Number(hunk[1]), Number(hunk[2] ?? 1)];
        [after, remainingAfter] = [Number(hunk[3]), Number(hunk[4] ?? 1)];
        return { kind: "hunk", text };
      }
      if (!text.startsWith("+")) remainingBefore -= 1;
      if (!text.startsWith("-")) remainingAfter -= 1;
      if (text.startsWith("+")) return { kind: "added", text, after: after++ };
      if (text.startsWith("-")) return { kind: "removed", text, before: before++ };
      return { kind: "context", text, before: before++, after: after++ };
    });
}

export interface ChangedFile {
  path: string;
  change: "added" | "deleted" | "modified";
  /** The index of the file's first line in the diff. */
  lineIndex: number;
  addedCount: number;
  removedCount: number;
}

/** Returns the files of a diff in git's format, without renames. */
export function listChangedFiles(lines: DiffLine[]): ChangedFile[] {
  const files: ChangedFile[] = [];
  for (const [lineIndex, { kind, text }] of lines.entries()) {
    const header = kind === "header" && /^diff --git ("?)a\/(.*)\1 \1b\/\2\1$/s.exec(text);
    if (header) {
      const path = header[2]?.replaceAll('\\"', '"') ?? "";
      files.push({ path, change: "modified", lineIndex, addedCount: 0, removedCount: 0 });
    }
    const file = files.at(-1);
    if (!file) continue;
    if (kind === "header" && text.startsWith("new file mode")) file.change = "added";
    if (kind === "header" && text.startsWith("deleted file mode")) file.change = "deleted";
    if (kind === "added") file.addedCount += 1;
    if (kind === "removed") file.removedCount += 1;
  }
  return files;
}
