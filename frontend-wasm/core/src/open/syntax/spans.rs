//! Where each part of a program is written. Every list runs parallel to the program's own.

use crate::json::Json;
use crate::source::Span;

#[derive(Debug, Default)]
pub struct ProgramSpans {
    /// The name after `target`.
    pub target: Option<Span>,
    pub whole: Span,
    pub name: Span,
    pub parameters: Vec<FieldSpans>,
    pub records: Vec<RecordSpans>,
    pub goals: Vec<GoalSpans>,
    pub handlers: Vec<HandlerSpans>,
    pub includes: Vec<FileReference>,
    /// Whether a declaration was lost to a syntax error, so that unknown names are not reported.
    pub has_syntax_error: bool,
    pub has_invalid_record: bool,
    pub has_invalid_goal: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct FieldSpans {
    pub name: Span,
    pub ty: Span,
    pub default: Option<Span>,
}

#[derive(Debug, Default)]
pub struct RecordSpans {
    pub whole: Span,
    pub name: Span,
    pub fields: Vec<FieldSpans>,
    pub alias: Option<Span>,
}

#[derive(Debug, Default)]
pub struct GoalSpans {
    pub whole: Span,
    pub name: Span,
    pub parameters: Vec<FieldSpans>,
    pub return_type: Span,
    /// The brace that opens the clauses.
    pub open: Option<Span>,
    pub intent: Option<Span>,
    pub context: Option<Span>,
    /// The list after `capabilities`, brackets included.
    pub capability_list: Option<Span>,
    pub capabilities: Vec<Span>,
    pub checks: Vec<Requirement>,
    pub reviews: Vec<Requirement>,
    pub depends_on: Vec<Span>,
    /// The literal or the Python string.
    pub implementation: Option<Span>,
    /// The literal of `implementation value`, whose numbers have every digit that was written.
    pub literal: Option<Json>,
    /// The path after `implementation file`.
    pub implementation_file: Option<FileReference>,
    pub examples: Vec<ExampleSpans>,
    pub requires: Vec<Span>,
    pub properties: Vec<PropertySpans>,
    /// Whether part of the goal failed to parse, so that a missing clause is not reported.
    pub has_syntax_error: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Requirement {
    pub clause: Span,
    pub value: Span,
}

#[derive(Clone, Copy, Debug)]
pub struct ExampleSpans {
    pub input: Span,
    pub expected: Span,
}

#[derive(Clone, Copy, Debug)]
pub struct HandlerSpans {
    pub whole: Span,
    pub event: Span,
    pub goal: Span,
    pub result: Span,
    pub repository: Span,
}

#[derive(Debug)]
pub struct PropertySpans {
    pub variables: Vec<FieldSpans>,
    pub expression: Span,
}

/// A string that names another file.
#[derive(Clone, Debug)]
pub struct FileReference {
    pub name: String,
    pub span: Span,
}
