import type { Diagnostic } from "@codemirror/lint";
import type { EditorView } from "@codemirror/view";
import type { Analysis, ReportedDiagnostic, ReportedFix } from "@nexa-lang/web";
import { h, render } from "preact";
import { analysis, getSortedDiagnostics } from "../analysis";
import { showTab } from "../shell/navigation";
import { TextWithCode } from "../ui/Text";

const MAX_DIAGNOSTICS = 1000;

export interface QuickFix {
  title: string;
  apply: (view: EditorView) => void;
}

export function toEditorDiagnostics(sourceAnalysis: Analysis): Diagnostic[] {
  const localDiagnostics = getSortedDiagnostics(sourceAnalysis).filter(
    ({ span }) => span.path === sourceAnalysis.options.path,
  );
  return localDiagnostics.slice(0, MAX_DIAGNOSTICS).map((diagnostic) => {
    const message = diagnostic.hint
      ? `${diagnostic.message}\n${diagnostic.hint}`
      : diagnostic.message;
    return {
      from: diagnostic.range.start,
      to: diagnostic.range.end,
      severity: diagnostic.severity,
      source: diagnostic.code,
      message,
      renderMessage() {
        const dom = document.createElement("span");
        render(h(TextWithCode, { children: message }), dom);
        return dom;
      },
      actions: getQuickFixes(diagnostic, sourceAnalysis).map(({ title, apply }) => ({
        name: title.replaceAll("`", ""),
        apply,
      })),
    };
  });
}

export function getQuickFixes(
  diagnostic: ReportedDiagnostic,
  sourceAnalysis: Analysis,
): QuickFix[] {
  if (diagnostic.span.path !== sourceAnalysis.options.path) return [];
  const fixes = diagnostic.fixes.map((fix) => ({
    title: fix.title,
    apply(view: EditorView) {
      // The offsets of a fix are valid only for the source that it was computed from.
      if (sourceAnalysis.source === analysis.peek().source) applyFix(view, fix);
    },
  }));
  const addCases = { title: "Add cases", apply: () => showTab("cases") };
  return diagnostic.code === "checker_missing" ? [...fixes, addCases] : fixes;
}

/** Applies the first quick fix at the cursor, or else the first on the cursor's line. */
export function fixAtCursor(view: EditorView): boolean {
  const { head } = view.state.selection.main;
  const line = view.state.doc.lineAt(head);
  const sourceAnalysis = analysis.peek();
  const findFixesInRange = (from: number, to: number) =>
    getSortedDiagnostics(sourceAnalysis)
      .filter(({ range }) => range.start <= to && from <= range.end)
      .flatMap((diagnostic) => getQuickFixes(diagnostic, sourceAnalysis));
  (findFixesInRange(head, head)[0] ?? findFixesInRange(line.from, line.to)[0])?.apply(view);
  return true;
}

function applyFix(view: EditorView, { edits }: ReportedFix): void {
  const changes = edits.map(({ range, text }) => ({
    from: range.start,
    to: range.end,
    insert: text,
  }));
  view.dispatch({ changes, userEvent: "fix" });
}
