import {
  acceptCompletion,
  autocompletion,
  clearSnippet,
  closeBrackets,
  closeBracketsKeymap,
  nextSnippetField,
  prevSnippetField,
  snippetKeymap,
} from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { bracketMatching, indentOnInput, indentService, indentUnit } from "@codemirror/language";
import { nextDiagnostic, previousDiagnostic } from "@codemirror/lint";
import { search, searchKeymap } from "@codemirror/search";
import { EditorState } from "@codemirror/state";
import {
  activateHover,
  drawSelection,
  EditorView,
  highlightActiveLine,
  highlightActiveLineGutter,
  highlightSpecialChars,
  keymap,
  lineNumbers,
} from "@codemirror/view";
import { MAX_DRAFT_BYTES, MAX_DRAFT_MIB } from "../drafts/draft";
import { INVISIBLE_CHARACTER } from "../ui/invisible";
import { showToast } from "../ui/toasts";
import { formatSource, goToDefinition, renameSymbol, selectReferences } from "./commands";
import { getCompletions } from "./completion";
import { fixAtCursor } from "./diagnostics";
import { highlighting } from "./highlighting";
import { hover } from "./hover";
import { wrapping } from "./wrapping";

const languageData = EditorState.languageData.of(() => [
  {
    commentTokens: { line: "//" },
    closeBrackets: { brackets: ["(", "[", "{", '"', '"""'] },
    indentOnInput: /^\s*\}$/,
  },
]);

/** Estimates indentation from the previous non-blank line. The formatter is authoritative. */
const indentation = indentService.of((context, position) => {
  let previousLine = context.lineAt(position, -1);
  // Without a simulated break at `position`, `lineAt` returns the line being indented.
  let skip = context.simulatedBreak !== position;
  while ((skip || !previousLine.text.trim()) && previousLine.from > 0) {
    previousLine = context.lineAt(previousLine.from - 1, -1);
    skip = false;
  }
  const opensBlock = /([{[(:]|\S\s*""")\s*$/.test(previousLine.text);
  const closesBlock = /^\s*[}\])]/.test(context.textAfterPos(position));
  const indentDelta = Number(opensBlock) - Number(closesBlock);
  return Math.max(0, context.lineIndent(previousLine.from, -1) + indentDelta * context.unit);
});

const shortcuts = keymap.of([
  { key: "Tab", run: acceptCompletion },
  { key: "Mod-.", run: fixAtCursor },
  { key: "F8", run: nextDiagnostic, shift: previousDiagnostic },
  { key: "F12", run: goToDefinition, shift: selectReferences },
  { key: "F2", run: renameSymbol },
  { key: "Shift-Alt-f", run: formatSource },
  {
    key: "Mod-i",
    run(view) {
      activateHover(view, view.state.selection.main.head, 1);
      return true;
    },
  },
  ...closeBracketsKeymap,
  ...defaultKeymap,
  ...historyKeymap,
  ...searchKeymap,
  indentWithTab,
]);

const snippetShortcuts = snippetKeymap.of([
  {
    key: "Tab",
    run: (view) => acceptCompletion(view) || nextSnippetField(view),
    shift: prevSnippetField,
  },
  { key: "Escape", run: clearSnippet },
]);

const TAB_FOCUS_DURATION_MS = 2000;

/** Lets Tab move the focus after Escape. By default it does so only if no command used Escape. */
const tabFocusAfterEscape = EditorView.domEventObservers({
  keydown({ key }, view) {
    if (key === "Escape") view.setTabFocusMode(TAB_FOCUS_DURATION_MS);
  },
});

const definitionOnClick = EditorView.domEventHandlers({
  mousedown(event, view) {
    const anchor = event.ctrlKey || event.metaKey ? view.posAtCoords(event) : null;
    if (anchor === null) return false;
    view.dispatch({ selection: { anchor } });
    return goToDefinition(view);
  },
});

const sizeLimit = EditorState.changeFilter.of(({ changes }) => {
  const isWithinLimit = changes.newLength <= MAX_DRAFT_BYTES;
  if (!isWithinLimit)
    showToast(`Edit rejected: the source must be at most ${MAX_DRAFT_MIB} MiB.`, { tone: "error" });
  return isWithinLimit;
});

export const extensions = [
  sizeLimit,
  EditorView.contentAttributes.of({ "aria-label": "Source" }),
  EditorState.allowMultipleSelections.of(true),
  wrapping,
  lineNumbers(),
  highlightActiveLine(),
  highlightActiveLineGutter(),
  highlightSpecialChars({ addSpecialChars: INVISIBLE_CHARACTER }),
  drawSelection(),
  history(),
  search({ top: true }),
  indentUnit.of("    "),
  indentOnInput(),
  indentation,
  languageData,
  closeBrackets(),
  bracketMatching(),
  autocompletion({ override: [getCompletions], icons: false }),
  highlighting,
  hover,
  shortcuts,
  snippetShortcuts,
  tabFocusAfterEscape,
  definitionOnClick,
];
