//! Renders diagnostics as text, with a source excerpt or on a single line.

use annotate_snippets::{Annotation, AnnotationKind, Element, Level, Origin, Renderer, Snippet};
use nexa_core::diagnostic::{Diagnostic, ReportedDiagnostic, Severity};
use nexa_core::source::{BOM, LineIndex, normalize_text};

use crate::output::escape_control_chars;

/// The maximum column that an excerpt shows. A generated source can have all its errors on one
/// line, and each excerpt would then take time proportional to the file size.
const MAX_LINE_WIDTH: usize = 1000;

/// Renders `diagnostic` with ANSI styles and an excerpt of `text`. `index` must be built from
/// `text`.
pub fn render_diagnostic(
    text: &str,
    index: &LineIndex,
    path: &str,
    diagnostic: &Diagnostic,
) -> String {
    render_reported_diagnostic(text, index, &diagnostic.to_reported(&path.into(), index))
}

/// Like [`render_diagnostic`], for a diagnostic whose location is already resolved.
pub fn render_reported_diagnostic(
    text: &str,
    index: &LineIndex,
    diagnostic: &ReportedDiagnostic,
) -> String {
    let span = &diagnostic.span;
    let location: Element = match span.column as usize {
        ..MAX_LINE_WIDTH => create_snippet(text, index, diagnostic).into(),
        column => Origin::path(escape_control_chars(&span.path))
            .line(span.line as usize)
            .char_column(column)
            .into(),
    };
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
    };
    let hint = diagnostic
        .hint
        .as_deref()
        .map(|hint| Level::HELP.message(escape_control_chars(hint)));
    let report = level
        .primary_title(escape_control_chars(&diagnostic.message))
        .id(diagnostic.code.as_str())
        .element(location)
        .elements(hint);
    Renderer::styled().render(&[report])
}

fn create_snippet<'a>(
    text: &str,
    index: &LineIndex,
    diagnostic: &'a ReportedDiagnostic,
) -> Snippet<'a, Annotation<'a>> {
    const LINE_ENDS: [char; 2] = ['\n', '\r'];
    let [start, end] =
        [diagnostic.range.start, diagnostic.range.end].map(|offset| index.offset_of_utf16(offset));
    // The renderer scans its entire input, so it receives only the lines that it displays.
    let before = text
        .get(..start)
        .and_then(|before| before.rsplit(LINE_ENDS).next())
        .unwrap_or_default();
    let after = text
        .get(end..text.floor_char_boundary(end + MAX_LINE_WIDTH))
        .and_then(|after| after.split(LINE_ENDS).next())
        .unwrap_or_default();
    let (before, marked) = (
        before.trim_start_matches(BOM),
        normalize_text(text.get(start..end).unwrap_or_default()),
    );
    Snippet::source(format!("{before}{marked}{after}"))
        .line_start(diagnostic.span.line as usize)
        .path(escape_control_chars(&diagnostic.span.path))
        .annotation(AnnotationKind::Primary.span(before.len()..before.len() + marked.len()))
}

/// Formats `diagnostic` as `PATH:LINE:COLUMN: CODE: MESSAGE`, for editors and `grep`.
pub fn format_single_line(diagnostic: &ReportedDiagnostic) -> String {
    let ReportedDiagnostic {
        span,
        code,
        message,
        ..
    } = diagnostic;
    let warning = if diagnostic.is_error() {
        ""
    } else {
        "warning: "
    };
    escape_control_chars(&format!(
        "{}:{}:{}: {warning}{code}: {message}",
        span.path, span.line, span.column
    ))
    .replace('\n', " ")
}
