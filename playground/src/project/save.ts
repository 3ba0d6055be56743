import { isComplete } from "../cases/checks";
import { currentDraft, selectProgram } from "../drafts/current";
import { showTab } from "../shell/navigation";
import { requireSidecar } from "../sidecar/connection";
import { reloadQueries } from "../sidecar/query";
import { toFailure } from "../ui/failure";
import { showToast } from "../ui/toasts";
import { serializeCaseLines } from "./caseLines";
import { diskFiles, projectClient } from "./disk";
import { edits, saveFile } from "./edits";
import { getCaseFilePath, toProgramId } from "./programs";

let lastSave = Promise.resolve(true);

/** Saves every edited file. Returns `false`, after showing why, if one was not saved. */
export function saveProject(): Promise<boolean> {
  // A concurrent save would use a base that the first one has replaced.
  lastSave = lastSave.then(saveEditedFiles);
  return lastSave;
}

async function saveEditedFiles(): Promise<boolean> {
  if (!requireSidecar()) return false;
  for (const [path, { cases }] of edits.value) {
    if (!cases || isComplete({ name: "checks.file", cases })) continue;
    showTab("cases");
    showToast(`Fix the invalid cases of ${path} first.`);
    return false;
  }
  try {
    for (const path of edits.value.keys()) await saveFile(path);
  } catch (error) {
    showToast(`Not saved: ${toFailure(error).message}`, { tone: "error" });
    return false;
  }
  await reloadQueries("status");
  return true;
}

/** Writes the open draft and its cases to new files, and opens the source at `path`. */
export async function copyDraftToProject(path: string): Promise<void> {
  const { source, checks } = currentDraft.value;
  if (!/\.nx(lib)?$/.test(path)) throw new Error(`Path must end in .nx or .nxlib, got "${path}".`);
  const files = new Map([[path, source]]);
  for (const check of checks) {
    const casePath = getCaseFilePath(path, check.name);
    if (!casePath) throw new Error(`Rename ${check.name} to checks.NAME, which has a case file.`);
    if (!isComplete(check)) throw new Error(`Fix the invalid cases of ${check.name} first.`);
    files.set(casePath, serializeCaseLines(check.cases));
  }
  const existingPath = files.keys().find((filePath) => diskFiles.value.has(filePath));
  if (existingPath) {
    throw new Error(`${existingPath} already exists. Choose another directory or name.`);
  }
  for (const [filePath, text] of files)
    await projectClient.value?.writeFile(filePath, text, undefined);
  await reloadQueries("project");
  if (diskFiles.value.has(path)) selectProgram(toProgramId(path));
  else showToast(`Saved ${path}. It is not listed, because git ignores it.`);
}
