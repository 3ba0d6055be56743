import { useSignal } from "@preact/signals";
import { Keyboard, Plug, Unplug, WandSparkles } from "lucide-preact";
import { diagnostics, language } from "../analysis";
import { currentId } from "../drafts/current";
import { unstoredIds } from "../drafts/store";
import { formatSource } from "../editor/commands";
import { cursor, withEditor } from "../editor/view";
import { environment } from "../project/status";
import { connectionDialogOpen, connectionFailure } from "../sidecar/connection";
import { Dialog } from "../ui/Dialog";
import { formatCount } from "../ui/format";
import { MODIFIER } from "../ui/keys";
import { PropertyList } from "../ui/Section";
import { StatusIcon } from "../ui/Status";

const SHORTCUTS = {
  "Build or run": `${MODIFIER}+Enter`,
  "Save the project's files": `${MODIFIER}+S`,
  Complete: "Ctrl+Space",
  "Apply the fix at the cursor": `${MODIFIER}+.`,
  "Next problem": "F8",
  "Describe what is at the cursor": `${MODIFIER}+I`,
  "Go to definition": `F12 or ${MODIFIER}+click`,
  "Select all references": "Shift+F12",
  Rename: "F2",
  Format: "Shift+Alt+F",
  "Find and replace": `${MODIFIER}+F`,
  "Toggle comment": `${MODIFIER}+/`,
  "Leave the editor": "Escape, then Tab",
};

export function StatusBar() {
  return (
    <footer class="status-bar">
      <ProblemCount />
      <Cursor />
      <span class="wide-only">Language {language.value}</span>
      <button type="button" onClick={() => withEditor(formatSource)}>
        <WandSparkles />
        Format
      </button>
      <Shortcuts />
      {unstoredIds.value.has(currentId.value) && (
        <span>
          <StatusIcon tone="error" />
          Not saved
        </span>
      )}
      <ConnectionStatus />
    </footer>
  );
}

function ConnectionStatus() {
  const sidecarEnvironment = connectionFailure.value ? undefined : environment.value;
  const openConnection = () => {
    connectionDialogOpen.value = true;
  };
  const inactiveLabel = connectionFailure.value ? "Disconnected" : "No sidecar";
  return (
    <button type="button" class="align-end" onClick={openConnection}>
      {sidecarEnvironment ? <Plug class="status-icon" data-tone="success" /> : <Unplug />}
      {sidecarEnvironment ? "Connected" : inactiveLabel}
      {sidecarEnvironment?.allow_model && (
        <span class="wide-only">· {sidecarEnvironment.model}</span>
      )}
    </button>
  );
}

function ProblemCount() {
  const errorCount = diagnostics.value.filter(({ severity }) => severity === "error").length;
  const warningCount = diagnostics.value.length - errorCount;
  const counts = [
    errorCount && formatCount(errorCount, "error"),
    warningCount && formatCount(warningCount, "warning"),
  ];
  return (
    <output aria-label="Problem count">
      <StatusIcon tone={errorCount ? "error" : warningCount ? "warning" : "success"} />
      {counts.filter(Boolean).join(", ") || "No problems"}
    </output>
  );
}

function Cursor() {
  return <span class="wide-only">{cursor}</span>;
}

function Shortcuts() {
  const open = useSignal(false);
  const createOpenSetter = (value: boolean) => () => {
    open.value = value;
  };
  const properties = Object.entries(SHORTCUTS).map(([name, keys]) => [
    name,
    <kbd key={name}>{keys}</kbd>,
  ]);
  return (
    <>
      <button type="button" class="wide-only" onClick={createOpenSetter(true)}>
        <Keyboard />
        Shortcuts
      </button>
      {open.value && (
        <Dialog title="Shortcuts" onClose={createOpenSetter(false)}>
          <PropertyList properties={Object.fromEntries(properties)} />
        </Dialog>
      )}
    </>
  );
}
