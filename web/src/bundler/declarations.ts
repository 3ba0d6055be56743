// Writes the declaration file through which TypeScript sees the exports of a `.nx` file.

import { existsSync, lstatSync, writeFileSync } from "node:fs";
import { NexaError } from "../error.js";
import { readTextFile } from "../fs-provider.js";

const MARKER = "// Written by the Nexa bundler plugin; do not edit.";

/** Writes `NAME.d.nx.ts` beside `sourcePath` if it differs. Only a generated file is replaced. */
export function writeDeclarations(sourcePath: string, declarations: string): void {
  const path = sourcePath.replace(/\.nx$/, ".d.nx.ts");
  const text = `${MARKER}\n${declarations}`;
  const current = existsSync(path) ? normalizeText(readTextFile(path)) : undefined;
  if (current === text) return;
  const metadata = lstatSync(path, { throwIfNoEntry: false });
  if (metadata && !(metadata.isFile() && current?.startsWith(MARKER))) {
    throw new NexaError("export_conflict", `${path} exists, and the plugin did not write it`, {
      hint: "move that file away, or pass `declarations: false` to the plugin",
    });
  }
  writeFileSync(path, text);
}

function normalizeText(text: string): string {
  return text.replace(/^\ufeff/, "").replaceAll("\r\n", "\n");
}
