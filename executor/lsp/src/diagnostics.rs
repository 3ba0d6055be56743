//! Diagnostics, code actions and formatting.

use lsp_types::{
    CodeAction, CodeActionKind, CodeActionParams, Diagnostic, DiagnosticRelatedInformation,
    DiagnosticSeverity, DocumentFormattingParams, Location, NumberOrString, Range, TextEdit,
};
use nexa_core::diagnostic::{ReportedDiagnostic, Severity};
use nexa_core::language::Language;
use nexa_core::source::{BOM, LineIndex, Span};

use crate::workspace::{Analysis, OpenDocument};
use crate::{Server, protocol};

/// No editor shows more, and sending them would slow every keystroke.
const MAX_DIAGNOSTICS: usize = 1000;
/// The maximum number of diagnostics on the requested lines whose fixes are offered.
const MAX_FIXED_DIAGNOSTICS: usize = 20;

impl Server<'_> {
    pub(crate) fn list_diagnostics(&self, open: &OpenDocument) -> Vec<Diagnostic> {
        let Analysis {
            document,
            environment,
        } = self.workspace.get_analysis(open);
        let mut found = document.get_diagnostics();
        found.sort_by_key(|diagnostic| diagnostic.severity != Severity::Error);
        let mut diagnostics = Vec::new();
        for diagnostic in found.iter().take(MAX_DIAGNOSTICS) {
            if *diagnostic.span.path == open.path {
                diagnostics.push(convert_diagnostic(diagnostic, document.root().index));
            } else if let Some(file) = document
                .files()
                .find(|file| *file.path == diagnostic.span.path)
                && diagnostic.severity == Severity::Error
            {
                diagnostics.push(self.convert_external_diagnostic(diagnostic, file.index));
            }
        }
        if let Some(environment) = environment
            .as_ref()
            .filter(|_| document.language() == Language::Open)
            && let Err(error) = &environment.parsed
        {
            let index = LineIndex::new(&environment.text);
            diagnostics.push(
                self.convert_external_diagnostic(
                    &error
                        .to_diagnostic()
                        .to_reported(&environment.path.as_str().into(), &index),
                    &index,
                ),
            );
        }
        diagnostics
    }

    /// Converts an error in an included or environment file to one at the document's start, with
    /// a link to its location.
    fn convert_external_diagnostic(
        &self,
        diagnostic: &ReportedDiagnostic,
        index: &LineIndex,
    ) -> Diagnostic {
        let converted = convert_diagnostic(diagnostic, index);
        let link =
            self.workspace
                .get_uri(&diagnostic.span.path)
                .map(|uri| DiagnosticRelatedInformation {
                    location: Location::new(uri, converted.range),
                    message: diagnostic.message.clone(),
                });
        let name = diagnostic
            .span
            .path
            .rsplit(['/', '\\'])
            .next()
            .unwrap_or_default();
        Diagnostic {
            range: Range::default(),
            message: format!("{name}:{}: {}", diagnostic.span.line, converted.message),
            related_information: link.map(|link| vec![link]),
            ..converted
        }
    }

    pub(crate) fn list_code_actions(&self, params: CodeActionParams) -> Option<Vec<CodeAction>> {
        let open = self.workspace.find_document(&params.text_document.uri)?;
        let document = &self.workspace.get_analysis(open).document;
        let index = document.root().index;
        let lines = params.range.start.line..=params.range.end.line;
        let cursor = protocol::convert_to_offset(index, params.range.start);
        let mut fixable = document.get_diagnostics();
        // A fix is offered anywhere on the lines of its diagnostic. Span lines are 1-based.
        fixable.retain(|ReportedDiagnostic { span, fixes, .. }| {
            *span.path == open.path
                && !fixes.is_empty()
                && span.end_line > *lines.start()
                && span.line <= lines.end().saturating_add(1)
        });
        fixable.sort_by_key(|diagnostic| {
            cursor.abs_diff(cursor.min(diagnostic.range.end).max(diagnostic.range.start))
        });
        let mut actions = Vec::new();
        for diagnostic in fixable.iter().take(MAX_FIXED_DIAGNOSTICS) {
            let lsp_diagnostic = convert_diagnostic(diagnostic, index);
            actions.extend(diagnostic.fixes.iter().map(|fix| {
                let edits = fix.edits.iter().map(|edit| {
                    (
                        open.uri.clone(),
                        TextEdit::new(
                            protocol::convert_range(index, edit.range),
                            edit.text.clone(),
                        ),
                    )
                });
                CodeAction {
                    title: fix.title.clone(),
                    kind: Some(CodeActionKind::QUICKFIX),
                    diagnostics: Some(vec![lsp_diagnostic.clone()]),
                    edit: Some(protocol::create_workspace_edit(edits)),
                    is_preferred: Some(true),
                    ..CodeAction::default()
                }
            }));
        }
        Some(actions)
    }

    pub(crate) fn format_document(
        &self,
        params: DocumentFormattingParams,
    ) -> Option<Vec<TextEdit>> {
        let document = &self
            .workspace
            .get_analysis(self.workspace.find_document(&params.text_document.uri)?)
            .document;
        let (root, formatted) = (document.root(), document.format_document()?);
        let full_range = protocol::convert_range(
            root.index,
            root.index.utf16_range(Span::new(0, root.text.len())),
        );
        // Positions begin after a byte order mark, so the one in the document stays where it is.
        let text = formatted.trim_start_matches(BOM).to_owned();
        Some(Vec::from_iter(
            (formatted != root.text).then(|| TextEdit::new(full_range, text)),
        ))
    }
}

fn convert_diagnostic(diagnostic: &ReportedDiagnostic, index: &LineIndex) -> Diagnostic {
    Diagnostic {
        range: protocol::convert_range(index, diagnostic.range),
        severity: Some(match diagnostic.severity {
            Severity::Error => DiagnosticSeverity::ERROR,
            Severity::Warning => DiagnosticSeverity::WARNING,
        }),
        code: Some(NumberOrString::String(diagnostic.code.to_string())),
        source: Some("nexa".to_owned()),
        message: match &diagnostic.hint {
            Some(hint) => format!("{}\nhint: {hint}", diagnostic.message),
            None => diagnostic.message.clone(),
        },
        ..Diagnostic::default()
    }
}
