//! The results of editor queries. Ranges are in UTF-16 code units from the start of the file.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::error::{Coded, ErrorCode};
use crate::source::{LineIndex, Span, Utf16Range};

/// What a piece of source is, for colours and icons.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Category {
    Keyword,
    Comment,
    String,
    Number,
    Constant,
    Operator,
    Program,
    /// A goal, a flow, a tool or a test.
    Function,
    Agent,
    Type,
    Parameter,
    Variable,
    Property,
    Capability,
    Check,
    Event,
    Decorator,
    /// Embedded Python, without its quotes.
    Python,
    /// Embedded TypeScript, without its quotes.
    #[serde(rename = "typescript")]
    TypeScript,
}

/// It may span lines.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Highlight {
    pub range: Utf16Range,
    pub kind: Category,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Completions {
    /// The part of a word that has been typed, which an item replaces.
    pub range: Utf16Range,
    pub items: Vec<Completion>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Completion {
    pub label: String,
    pub kind: Category,
    pub detail: String,
    /// What to insert instead of the label, with fields such as `${1:name}` and tabs for indents.
    pub snippet: Option<String>,
}

impl Completion {
    pub(super) fn new(label: impl Into<String>, kind: Category, detail: impl Into<String>) -> Self {
        Self {
            label: label.into(),
            kind,
            detail: detail.into(),
            snippet: None,
        }
    }
}

/// All of it is plain text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Hover {
    pub range: Utf16Range,
    /// The declaration, in Nexa.
    pub signature: String,
    pub documentation: Option<String>,
    /// How a goal stands in the lock.
    pub evidence: Option<String>,
    /// The code that was accepted for a goal.
    pub code: Option<AcceptedCode>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct AcceptedCode {
    /// `python`, `typescript` or `json`.
    pub language: &'static str,
    pub text: String,
}

/// A range of this file, of one that it includes, or of the environment file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct FileRange {
    pub path: Arc<str>,
    pub range: Utf16Range,
    /// The line and UTF-16 column of each end, counted from 0.
    #[serde(skip)]
    pub ends: [(u32, u32); 2],
    /// Whether the name is declared here.
    pub declares: bool,
}

impl FileRange {
    pub fn new(path: &Arc<str>, index: &LineIndex, span: Span) -> Self {
        Self {
            path: Arc::clone(path),
            range: index.utf16_range(span),
            ends: [span.range().start, span.range().end].map(|offset| index.utf16_position(offset)),
            declares: false,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct DocumentSymbol {
    pub name: String,
    pub kind: Category,
    pub detail: String,
    pub range: Utf16Range,
    pub name_range: Utf16Range,
    pub children: Vec<DocumentSymbol>,
}

impl DocumentSymbol {
    pub(super) fn new(
        index: &LineIndex,
        name: &str,
        kind: Category,
        [whole, named]: [Span; 2],
    ) -> Self {
        Self {
            name: name.to_owned(),
            kind,
            detail: String::new(),
            range: index.utf16_range(whole),
            name_range: index.utf16_range(named),
            children: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RenameError {
    #[error("there is nothing here that can be renamed")]
    Nothing,
    #[error("`{0}` is not declared in a source file of yours")]
    NotOurs(String),
    #[error("`{0}` cannot be a name")]
    Invalid(String),
    #[error("the name `{0}` is taken")]
    Taken(String),
    #[error("`{0}` is also the key of a map pattern, so write that as `{0}: {0}` first")]
    AlsoAKey(String),
    #[error("some uses may be hidden by a syntax error, so mend that first")]
    Unreadable,
}

impl Coded for RenameError {
    fn code(&self) -> ErrorCode {
        ErrorCode::RenameRefused
    }
}
