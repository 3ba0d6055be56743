import { init } from "@nexa-lang/web";
import { render } from "preact";
import { watchDraft } from "./analysis";
import { closeDeletedDraft, openDraft, projectPath } from "./drafts/current";
import { decodeDraft, SHARE_PARAMETER } from "./drafts/share";
import { startDraftSync, unstoredIds } from "./drafts/store";
import { startJobSync } from "./jobs/store";
import { edits } from "./project/edits";
import { saveProject } from "./project/save";
import { openProject, startProjectSync } from "./project/sync";
import { App } from "./shell/App";
import { startPrimaryJob } from "./shell/primaryJob";
import { resumeConnection, SIGN_IN_PARAMETER } from "./sidecar/connection";
import { reloadQueries } from "./sidecar/query";
import "./styles/index.css";
import { toFailure } from "./ui/failure";
import { FailureAlert } from "./ui/Section";
import { applyTheme } from "./ui/theme";
import { showToast } from "./ui/toasts";

applyTheme();
const root = document.body.appendChild(document.createElement("div"));
try {
  await Promise.all([init(), handleUrlFragment()]);
  startProjectSync();
  startDraftSync(closeDeletedDraft);
  startJobSync();
  watchDraft();
  render(<App />, root);
  addEventListener("hashchange", handleUrlFragment);
  addEventListener("keydown", saveOnShortcut, { capture: true });
  addEventListener("beforeunload", confirmUnsavedEdits);
  addEventListener("keydown", buildOnShortcut, { capture: true });
} catch (error) {
  root.className = "splash";
  render(<FailureAlert failure={toFailure(error)} />, root);
}

/**
 * Handles the sign-in code and shared draft in the URL fragment, and removes it from the history.
 */
async function handleUrlFragment(): Promise<void> {
  const fragment = new URLSearchParams(location.hash.slice(1));
  history.replaceState(null, "", location.pathname + location.search);
  const code = fragment.get(SIGN_IN_PARAMETER);
  const connected = resumeConnection(code).then(() => reloadQueries("project"));
  // A draft is shown at once, because a request to another origin can wait for a permission prompt.
  if (code || projectPath.value) await connected;
  if (code) openProject();
  const encodedDraft = fragment.get(SHARE_PARAMETER);
  if (encodedDraft === null) return;
  try {
    openDraft(await decodeDraft(encodedDraft));
  } catch (error) {
    showToast(`The link cannot be opened: ${toFailure(error).message}.`, { tone: "error" });
  }
}

function buildOnShortcut(event: KeyboardEvent): void {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  // In a form, the shortcut submits that form.
  if (event.target instanceof Element && event.target.closest("form, dialog")) return;
  event.preventDefault();
  event.stopPropagation();
  startPrimaryJob();
}

function saveOnShortcut(event: KeyboardEvent): void {
  if (event.key !== "s" || !(event.ctrlKey || event.metaKey) || !projectPath.value) return;
  event.preventDefault();
  saveProject();
}

function confirmUnsavedEdits(event: BeforeUnloadEvent): void {
  if (unstoredIds.value.size + edits.value.size > 0) event.preventDefault();
}
