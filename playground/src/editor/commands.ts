import { EditorSelection } from "@codemirror/state";
import { EditorView, showDialog } from "@codemirror/view";
import { type FileRange, format } from "@nexa-lang/web";
import { analysis } from "../analysis";
import { draftName, selectProgram, siblingPrograms } from "../drafts/current";
import { toFailure } from "../ui/failure";
import { showToast } from "../ui/toasts";
import { withEditor } from "./view";
import { computeWhitespaceChanges } from "./whitespaceChanges";

/** Selects `range` in the draft named `path`, opening that draft if necessary. */
export function goToLocation({ path, range }: Pick<FileRange, "path" | "range">): void {
  if (path !== draftName.value) {
    const draft = siblingPrograms.value.find(({ name }) => name === path);
    if (!draft) {
      showToast(`The location is in ${path}, which is not open in the playground.`);
      return;
    }
    selectProgram(draft.id);
  }
  withEditor((view) => {
    const clampOffset = (offset: number) => Math.min(offset, view.state.doc.length);
    const selection = EditorSelection.range(clampOffset(range.start), clampOffset(range.end));
    view.dispatch({ selection, effects: EditorView.scrollIntoView(selection, { yMargin: 120 }) });
  });
}

export function goToDefinition({ state }: EditorView): boolean {
  const location = analysis.peek().definition(state.selection.main.head);
  if (location) goToLocation(location);
  else showToast("No definition found for the symbol at the cursor.");
  return true;
}

export function selectReferences(view: EditorView): boolean {
  const locations = analysis
    .peek()
    .references(view.state.selection.main.head)
    .filter(isInCurrentDraft);
  const ranges = locations.map(({ range }) => EditorSelection.range(range.start, range.end));
  if (ranges.length > 0) view.dispatch({ selection: EditorSelection.create(ranges) });
  return true;
}

export function renameSymbol(view: EditorView): boolean {
  runAndReportError("Rename failed", async () => {
    const before = analysis.peek();
    const { range } = before.renamable(view.state.selection.main.head);
    const { close, result } = showDialog(view, {
      label: "Rename to",
      input: { name: "name", value: before.source.slice(range.start, range.end) },
      submitLabel: "Rename",
      focus: true,
      top: true,
    });
    const form = await result;
    view.dispatch({ effects: close });
    view.focus();
    if (!form) return;
    if (analysis.peek().source !== before.source)
      throw new Error("the source changed while the dialog was open");
    const insert = String(new FormData(form).get("name")).trim();
    const locations = before.rename(range.start, insert);
    const externalLocation = locations.find((location) => !isInCurrentDraft(location));
    if (externalLocation) throw new Error(`${externalLocation.path} also references this symbol`);
    const changes = locations.map(({ range }) => ({ from: range.start, to: range.end, insert }));
    view.dispatch({ changes, userEvent: "rename" });
  });
  return true;
}

export function formatSource(view: EditorView): boolean {
  runAndReportError("Formatting failed", () => {
    const source = view.state.doc.toString();
    view.dispatch({
      changes: computeWhitespaceChanges(source, format(source)),
      userEvent: "format",
    });
  });
  return true;
}

function isInCurrentDraft({ path }: FileRange): boolean {
  return path === draftName.value;
}

async function runAndReportError(messagePrefix: string, operation: () => unknown): Promise<void> {
  try {
    await operation();
  } catch (error) {
    showToast(`${messagePrefix}: ${toFailure(error).message}`);
  }
}
