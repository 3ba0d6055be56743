import { setDiagnostics } from "@codemirror/lint";
import { EditorState, Transaction } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import type { Analysis } from "@nexa-lang/web";
import { batch, effect, untracked } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";
import { analysis } from "../analysis";
import { currentId, editSource } from "../drafts/current";
import { toEditorDiagnostics } from "./diagnostics";
import { extensions } from "./extensions";
import { computeTextChanges } from "./textChanges";
import { cursor, setActiveView } from "./view";

export function Editor() {
  const parent = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => (parent.current ? startEditor(parent.current) : undefined), []);
  return <div class="editor" ref={parent} />;
}

/** Mounts an editor in `parent` and syncs it with the current draft. Returns a cleanup function. */
function startEditor(parent: HTMLElement): () => void {
  /** The analysis whose source and diagnostics are currently rendered. */
  let renderedAnalysis: Analysis | undefined;
  let renderedId: string | undefined;
  /** The selection and undo history of each program that was open. */
  const savedStates = new Map<string, EditorState>();

  // An edit and its diagnostics are applied in a single view update.
  function dispatchTransactions(transactions: readonly Transaction[]): void {
    const state = transactions.at(-1)?.state ?? view.state;
    batch(() => {
      if (transactions.some(({ docChanged }) => docChanged)) {
        const source = state.doc.toString();
        if (source !== analysis.peek().source) editSource(source);
      }
      const diagnosticUpdates = [];
      if (renderedAnalysis !== analysis.peek()) {
        renderedAnalysis = analysis.peek();
        diagnosticUpdates.push(
          state.update(setDiagnostics(state, toEditorDiagnostics(renderedAnalysis))),
        );
      }
      view.update([...transactions, ...diagnosticUpdates]);
      const { head } = state.selection.main;
      const line = state.doc.lineAt(head);
      cursor.value = `Line ${line.number}, column ${head - line.from + 1}`;
    });
  }

  const view = new EditorView({ parent, dispatchTransactions });
  setActiveView(view);

  // The analysis also changes when a draft is opened, a case is edited or another tab saves.
  const disposeEffect = effect(() => {
    const [latest, id] = [analysis.value, currentId.value];
    if (latest === renderedAnalysis && id === renderedId) return;
    untracked(() => {
      if (id !== renderedId) {
        if (renderedId) savedStates.set(renderedId, view.state);
        [renderedId, renderedAnalysis] = [id, undefined];
        view.setState(
          savedStates.get(id) ?? EditorState.create({ doc: latest.source, extensions }),
        );
      }
      // Undo reverts only the edits that were made in this editor.
      view.dispatch({
        changes: computeTextChanges(view.state.doc.toString(), latest.source),
        annotations: Transaction.addToHistory.of(false),
      });
    });
  });

  return () => {
    disposeEffect();
    setActiveView(undefined);
    view.destroy();
  };
}
