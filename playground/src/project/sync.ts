// Opens the project after a sign-in, and closes a file that has left it.

import { effect } from "@preact/signals";
import { closeProgram, currentId, projectPath, selectProgram } from "../drafts/current";
import { showToast } from "../ui/toasts";
import { project } from "./disk";
import { startEditSync } from "./edits";
import { projectPrograms } from "./programs";

/** Opens the project's main program, unless one of its files is open or it has none. */
export function openProject(): void {
  const programs = projectPrograms.value;
  if (programs.some(({ id }) => id === currentId.value)) return;
  const candidates = programs.filter(({ name }) => name.endsWith(".nx"));
  const main =
    candidates.find(({ name }) => name === "main.nx") ??
    candidates.find(({ name }) => !name.includes("/")) ??
    candidates[0];
  if (main) selectProgram(main.id);
}

/** Must be called after the first attempt to load the project. */
export function startProjectSync(): void {
  startEditSync();
  effect(() => {
    const path = projectPath.value;
    if (!path || projectPrograms.value.some(({ name }) => name === path)) return;
    const failure = project.value?.files.find((file) => file.path === path)?.failure;
    if (project.value) showToast(failure?.message ?? `${path} is no longer in the project.`);
    closeProgram();
  });
}
