//! The formatter. It changes only white space and trailing commas, so program digests do not change.

mod agent;
mod open;
mod printer;
#[cfg(test)]
mod tests;

use crate::diagnostic::Diagnostic;
use crate::error::ErrorCode;
use crate::language::{Language, is_empty_source};
use crate::source::{BOM, MAX_SOURCE_BYTES, Span, detect_line_ending};

/// Returns `source` in the standard style, or the errors that prevent formatting.
/// A byte order mark and CRLF line ends are preserved.
pub fn format_source(source: &str) -> Result<String, Vec<Diagnostic>> {
    let (pieces, comments) = match Language::detect_from_source(source) {
        Language::Open if !is_empty_source(source) => open::collect_pieces(source)?,
        // Only the 2.4 parser accepts a source that has no code.
        Language::Open | Language::Agent => agent::collect_pieces(source)?,
    };
    let mut text =
        printer::print_pieces(source, &pieces, &comments).replace('\n', detect_line_ending(source));
    if source.starts_with(BOM) {
        text.insert(0, BOM);
    }
    if text.len() > MAX_SOURCE_BYTES {
        let limit = MAX_SOURCE_BYTES >> 20;
        let message = format!("once formatted, the source would be larger than {limit} MiB");
        return Err(vec![Diagnostic::error(
            ErrorCode::SourceTooLarge,
            Span::default(),
            message,
        )]);
    }
    Ok(text)
}
