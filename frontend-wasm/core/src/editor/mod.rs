//! Editor queries on one source, in either language, with or without syntax errors.
//!
//! Offsets count UTF-16 code units from the start of the text, as editors do.

mod agent;
mod open;
mod references;
#[cfg(test)]
mod tests;
mod types;

use std::cell::OnceCell;
use std::sync::Arc;

use crate::compile::Options;
use crate::diagnostic::ReportedDiagnostic;
use crate::language::Language;
use crate::open::environment::find_check_name_spans;
use crate::open::lock::Lock;
use crate::open::{CheckReport, CheckedProgram};
use crate::source::{LineIndex, Span, Utf16Range};
use references::{Namespace, Occurrence};
pub use types::{
    AcceptedCode, Category, Completion, Completions, DocumentSymbol, FileRange, Highlight, Hover,
    RenameError,
};

/// One version of a source, parsed and checked once.
pub struct Document {
    service: Box<dyn LanguageService>,
    language: Language,
    occurrences: OnceCell<Vec<Occurrence>>,
}

/// The environment file, for following an `ensure` into it.
#[derive(Clone, Copy)]
pub struct EnvironmentFile<'a> {
    pub path: &'a str,
    pub text: &'a str,
}

#[derive(Clone, Copy)]
pub struct File<'a> {
    pub path: &'a Arc<str>,
    pub text: &'a str,
    pub index: &'a LineIndex,
}

/// The document's own file.
struct Root {
    path: Arc<str>,
    text: String,
    index: LineIndex,
}

impl Root {
    fn new(path: &str, text: &str) -> Self {
        Self {
            path: path.into(),
            text: text.to_owned(),
            index: LineIndex::new(text),
        }
    }

    fn file(&self) -> File<'_> {
        File {
            path: &self.path,
            text: &self.text,
            index: &self.index,
        }
    }
}

/// The language-specific part of the queries. Offsets and spans count bytes, and refer to the root
/// file unless another is named.
trait LanguageService {
    fn root(&self) -> File<'_>;
    /// File 0 is the root; the others are included.
    fn get_file(&self, index: usize) -> Option<File<'_>>;
    fn get_diagnostics(&self) -> Vec<ReportedDiagnostic>;
    fn create_report(&self) -> CheckReport;
    fn get_program(&self) -> Option<&CheckedProgram> {
        None
    }
    /// Whether all of the source could be parsed.
    fn has_valid_syntax(&self) -> bool;
    /// Returns the highlights that overlap `span`, in any order. None may overlap another.
    fn get_highlights(&self, span: Span) -> Vec<(Span, Category)>;
    /// Returns every name that is declared or used, in all files.
    fn list_occurrences(&self) -> Vec<Occurrence>;
    /// Returns whether `name` cannot be declared in `namespace`.
    fn is_reserved(&self, name: &str, namespace: Namespace) -> bool;
    /// Returns whether embedded code that sees the symbol `old_name` already uses `new_name`.
    fn is_used_in_code(&self, _old_name: &str, _new_name: &str, _: Namespace) -> bool {
        false
    }
    /// Returns the completions for `word`, which is the typed prefix of a name.
    fn get_completions(&self, word: Span) -> Vec<Completion>;
    fn describe_symbol(
        &self,
        name: &str,
        occurrence: &Occurrence,
        lock: Option<&Lock>,
    ) -> Option<Hover>;
    /// Returns the span and documentation of the keyword or capability at `offset`.
    fn describe_keyword(&self, offset: usize) -> Option<(Span, &'static str)>;
    /// Returns the index of the file that the `include` at `offset` names.
    fn find_included_file(&self, offset: usize) -> Option<usize>;
    fn get_symbols(&self) -> Vec<DocumentSymbol>;
}

impl Document {
    pub fn new(text: &str, options: &Options) -> Self {
        let language = Language::detect_for_file(text, options.path);
        let service: Box<dyn LanguageService> = match language {
            Language::Open => Box::new(open::OpenSource::new(text, options)),
            Language::Agent => Box::new(agent::AgentSource::new(text, options)),
        };
        Self {
            service,
            language,
            occurrences: OnceCell::new(),
        }
    }

    pub fn language(&self) -> Language {
        self.language
    }

    pub fn root(&self) -> File<'_> {
        self.service.root()
    }

    /// The document's own file, then those that it includes.
    pub fn files(&self) -> impl Iterator<Item = File<'_>> {
        (0..).map_while(|index| self.service.get_file(index))
    }

    /// Returns the diagnostics of the document and of its included files.
    pub fn get_diagnostics(&self) -> Vec<ReportedDiagnostic> {
        self.service.get_diagnostics()
    }

    /// The report of `nexa check --json`.
    pub fn create_report(&self) -> CheckReport {
        self.service.create_report()
    }

    /// Returns the 3.0 program, unless the source has an error or is a library.
    pub fn get_program(&self) -> Option<&CheckedProgram> {
        self.service.get_program()
    }

    /// The highlights that overlap `range`, or all of them, in order.
    pub fn get_highlights(&self, range: Option<Utf16Range>) -> Vec<Highlight> {
        let File { text, index, .. } = self.root();
        let span = range.map_or(Span::new(0, text.len()), |range| {
            Span::new(
                index.offset_of_utf16(range.start),
                index.offset_of_utf16(range.end),
            )
        });
        let mut highlights = self.service.get_highlights(span);
        highlights.retain(|(span, _)| span.start < span.end);
        highlights.sort_by_key(|(span, _)| span.start);
        highlights
            .into_iter()
            .map(|(span, kind)| Highlight {
                range: index.utf16_range(span),
                kind,
            })
            .collect()
    }

    pub fn get_completions(&self, offset: u32) -> Completions {
        let File { text, index, .. } = self.root();
        let end = index.offset_of_utf16(offset);
        // A check's name in 3.0 contains dots, whereas a dot in 2.4 accesses a member.
        let allows_dots = self.language == Language::Open;
        let in_word = |c: char| c.is_ascii_alphanumeric() || c == '_' || allows_dots && c == '.';
        let word = Span::new(
            text.get(..end)
                .unwrap_or_default()
                .trim_end_matches(in_word)
                .len(),
            end,
        );
        let in_comment = |(span, kind): &(Span, Category)| {
            *kind == Category::Comment && span.start < word.end && word.end <= span.end
        };
        let before = Span {
            start: word.end.saturating_sub(1),
            ..word
        };
        let is_in_comment = self.service.get_highlights(before).iter().any(in_comment);
        let items = if is_in_comment {
            Vec::new()
        } else {
            self.service.get_completions(word)
        };
        Completions {
            range: index.utf16_range(word),
            items,
        }
    }

    /// With the program's lock, a goal also shows its accepted code and whether that is stale.
    pub fn get_hover(&self, offset: u32, lock: Option<&Lock>) -> Option<Hover> {
        let File { text, index, .. } = self.root();
        let (span, hover) = match self.find_occurrence(0, offset) {
            Some(occurrence) => (
                occurrence.span,
                self.service
                    .describe_symbol(self.get_name(occurrence), occurrence, lock)?,
            ),
            None => {
                let (span, documentation) = self
                    .service
                    .describe_keyword(index.offset_of_utf16(offset))?;
                let signature = span.get_text(text).to_owned();
                (
                    span,
                    Hover {
                        signature,
                        documentation: Some(documentation.to_owned()),
                        ..Hover::default()
                    },
                )
            }
        };
        Some(Hover {
            range: index.utf16_range(span),
            ..hover
        })
    }

    pub fn find_definition(
        &self,
        offset: u32,
        environment: Option<EnvironmentFile>,
    ) -> Option<FileRange> {
        if let Some(included) = self
            .service
            .find_included_file(self.root().index.offset_of_utf16(offset))
        {
            let file = self.service.get_file(included)?;
            return Some(FileRange::new(file.path, file.index, Span::default()));
        }
        let occurrence = self.find_occurrence(0, offset)?;
        if occurrence.namespace == Namespace::Checks {
            let EnvironmentFile { path, text } = environment?;
            let (_, span) = find_check_name_spans(text)
                .into_iter()
                .find(|(name, _)| name == self.get_name(occurrence))?;
            return Some(FileRange {
                declares: true,
                ..FileRange::new(&path.into(), &LineIndex::new(text), span)
            });
        }
        self.locate_occurrence(
            self.find_same_symbol(occurrence)
                .find(|other| other.declares)?,
        )
    }

    /// The declarations of the document's own file.
    pub fn get_symbols(&self) -> Vec<DocumentSymbol> {
        self.service.get_symbols()
    }

    /// See [`crate::format::format_source`]. Returns `None` if the source does not parse.
    pub fn format_document(&self) -> Option<String> {
        crate::format::format_source(self.root().text).ok()
    }
}

/// Returns the index range of the sorted `items` whose spans overlap `span`.
fn find_overlapping<T>(
    items: &[T],
    span: Span,
    get_span: fn(&T) -> Span,
) -> std::ops::Range<usize> {
    let first = items.partition_point(|item| get_span(item).end <= span.start);
    first
        ..items
            .partition_point(|item| get_span(item).start < span.end)
            .max(first)
}

/// Highlights a string of code: its quotes as a string, and what is between them as `category`.
fn highlight_code_string(span: Span, source: &str, category: Category) -> [(Span, Category); 3] {
    let text = span.get_text(source);
    let quotes = if text.starts_with("\"\"\"") {
        "\"\"\""
    } else {
        "\""
    };
    let rest = text.strip_prefix(quotes).unwrap_or(text);
    let start = span.range().end - rest.len();
    let code = Span::new(
        start,
        start + rest.strip_suffix(quotes).unwrap_or(rest).len(),
    );
    [
        (
            Span {
                end: code.start,
                ..span
            },
            Category::String,
        ),
        (code, category),
        (
            Span {
                start: code.end,
                ..span
            },
            Category::String,
        ),
    ]
}

/// A keyword, its documentation and its completion snippet.
type Keyword = (&'static str, &'static str, &'static str);

fn create_keyword_completion(&(word, documentation, snippet): &Keyword) -> Completion {
    let snippet = (!snippet.is_empty()).then(|| snippet.to_owned());
    Completion {
        snippet,
        ..Completion::new(word, Category::Keyword, documentation)
    }
}
