// Access to the mounted editor view for other components.

import { EditorView } from "@codemirror/view";
import { signal } from "@preact/signals";

export const cursor = signal("Line 1, column 1");

let activeView: EditorView | undefined;

export function setActiveView(view: EditorView | undefined): void {
  activeView = view;
}

/** Focuses the editor and runs `command` on it. */
export function withEditor(command: (view: EditorView) => unknown): void {
  if (!activeView) return;
  activeView.focus();
  command(activeView);
}

/** Scrolls `line` into view without moving the focus. */
export function revealLine(line: number): void {
  if (!activeView || line > activeView.state.doc.lines) return;
  const anchor = activeView.state.doc.line(line).from;
  activeView.dispatch({
    selection: { anchor },
    effects: EditorView.scrollIntoView(anchor, { y: "nearest", yMargin: 160 }),
  });
}
