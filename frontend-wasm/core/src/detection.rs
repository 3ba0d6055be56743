//! Detects the language of a source.

use crate::agent::lexer::lex_source;
use crate::language::Language;
use crate::open::syntax::{FileKind, tokenize_source};

pub(crate) const EMPTY_SOURCE_MESSAGE: &str = "the file is empty, or has only comments";
pub(crate) const EMPTY_SOURCE_HINT: &str = "start a program of goals with `language \"3.0\"` and \
    `program Name { }`, or an agent program with `flow main { }`";

impl Language {
    /// Returns the language whose checker should read `source`. The 3.0 checker also gets an empty
    /// source, an unknown version and a `program` without a `language` line, and reports them.
    pub fn detect_from_source(source: &str) -> Self {
        let mut words = tokenize_source(source)
            .filter(|token| !token.kind.is_comment())
            .map(|token| token.span.get_text(source));
        match words.next() {
            Some("language") if words.next() != Some("\"2.4\"") => Self::Open,
            Some("program" | "goal") => Self::Open,
            _ if is_empty_source(source) => Self::Open,
            _ => Self::Agent,
        }
    }

    /// Detects the language of the file at `path`. A library may be empty.
    pub(crate) fn detect_for_file(source: &str, path: &str) -> Self {
        if is_library_path(path) && is_empty_source(source) {
            Self::Agent
        } else {
            Self::detect_from_source(source)
        }
    }
}

impl FileKind {
    /// Detects the kind of a 3.0 source without its path: a library declares something, but has no
    /// `program` block.
    pub(crate) fn detect_from_source(source: &str) -> Self {
        let (mut depth, mut kind, mut previous) = (0, Self::Program, "");
        for token in tokenize_source(source).filter(|token| !token.kind.is_comment()) {
            let word = token.span.get_text(source);
            match word {
                "program" if depth == 0 && !matches!(previous, "type" | "goal" | "=" | "->") => {
                    return Self::Program;
                }
                "goal" | "type" | "include" if depth == 0 => kind = Self::Library,
                _ => {}
            }
            depth += i32::from(token.kind.is_opening()) - i32::from(token.kind.is_closing());
            previous = word;
        }
        kind
    }
}

/// Returns whether `source` contains only white space and comments.
pub fn is_empty_source(source: &str) -> bool {
    lex_source(source).all(|token| token.kind.is_comment())
}

pub fn is_library_path(path: &str) -> bool {
    path.ends_with(".nxlib")
}
