import { Decoration, EditorView } from "@codemirror/view";
import { decorateViewport } from "./viewport";

const MAX_HANGING_INDENT = 16;

/** Wraps long lines with a hanging indent. */
export const wrapping = [
  EditorView.lineWrapping,
  decorateViewport(({ state, viewportLineBlocks }) =>
    viewportLineBlocks.map(({ from }) => {
      const indent = state.doc.lineAt(from).text.search(/[^ ]|$/);
      const style = `--hanging-indent: ${Math.min(indent + 2, MAX_HANGING_INDENT)}ch`;
      return Decoration.line({ attributes: { style } }).range(from);
    }),
  ),
];
