import type { Extension, Range } from "@codemirror/state";
import { Decoration, type EditorView, ViewPlugin, type ViewUpdate } from "@codemirror/view";

/** Decorates only the viewport, so the cost of a keystroke is independent of the file size. */
export function decorateViewport(decorate: (view: EditorView) => Range<Decoration>[]): Extension {
  return ViewPlugin.define(
    (view) => ({
      decorations: Decoration.set(decorate(view), true),
      update({ docChanged, viewportChanged }: ViewUpdate) {
        if (docChanged || viewportChanged) this.decorations = Decoration.set(decorate(view), true);
      },
    }),
    { decorations: (plugin) => plugin.decorations },
  );
}
