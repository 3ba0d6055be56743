//! The parser of language 3.0. Invalid source yields a partial program.

mod goal;
mod input;
mod lexer;
mod literal;
mod members;
mod spans;
pub(crate) mod strings;
mod types;

use std::sync::Arc;

use super::diagnostics::DiagnosticKind;
use super::program::Program;
use crate::diagnostic::Diagnostic;
use crate::source::{LineIndex, Span};
use crate::token::split_comments;
pub(crate) use goal::is_repeatable;
pub(crate) use lexer::{Kind, TRIPLE_QUOTE, Token, tokenize_source};
pub(crate) use members::FileKind;
pub(crate) use spans::{FieldSpans, FileReference, GoalSpans, ProgramSpans};
pub(crate) use types::parse_type_text;

/// The syntactic role that the parser assigned to a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Punctuation, plain strings and numbers, and skipped tokens.
    Plain,
    /// The keyword that begins a declaration, a clause or a statement.
    Head,
    Keyword,
    /// A brace around members, clauses or statements.
    Block,
    Constant,
    ProgramName,
    ProgramParameter,
    ProgramParameterUse,
    GoalName,
    GoalUse,
    Parameter,
    RecordName,
    Field,
    TypeUse,
    /// The bracket that opens a list, map or tuple type.
    TypeBracket,
    /// A variable that a property declares.
    Variable,
    Capability,
    Check,
    Exception,
    Event,
    Binding,
    BindingUse,
    /// A key of an object literal.
    Key,
    /// A string with code or an expression, in the program's target.
    Code,
}

/// The result of parsing a source.
#[derive(Debug)]
pub(crate) struct Syntax {
    pub program: Arc<Program>,
    pub spans: ProgramSpans,
    /// All tokens except comments.
    pub tokens: Vec<Token>,
    /// The role of each of `tokens`.
    pub roles: Vec<Role>,
    pub comments: Vec<Span>,
}

pub(crate) fn parse_source(
    source: &str,
    path: &str,
    kind: FileKind,
    index: &LineIndex,
) -> (Syntax, Vec<Diagnostic>) {
    let (tokens, comments) =
        split_comments(tokenize_source(source), source.len(), Kind::is_comment);
    let comments: Vec<Span> = comments.iter().map(|comment| comment.span).collect();
    let mut input = input::create_input(source, &tokens);
    let (mut program, spans) = members::parse_file(&mut input, kind);
    for comment in comments
        .iter()
        .filter(|comment| comment.get_text(source).starts_with("/*"))
    {
        input::report_problem(&mut input, DiagnosticKind::BlockComment, *comment);
    }
    let input::State {
        roles, diagnostics, ..
    } = input.state;

    let path = Arc::from(path);
    for (goal, spans) in program.goals.iter_mut().zip(&spans.goals) {
        goal.span = index.get_location(&path, spans.whole);
    }
    for (handler, spans) in program.handlers.iter_mut().zip(&spans.handlers) {
        handler.span = index.get_location(&path, spans.whole);
    }
    (
        Syntax {
            program: Arc::new(program),
            spans,
            tokens,
            roles,
            comments,
        },
        diagnostics,
    )
}

impl Syntax {
    /// Returns the tokens that start in `span`.
    pub fn get_tokens_in(&self, span: Span) -> &[Token] {
        let first = self
            .tokens
            .partition_point(|token| token.span.start < span.start);
        let end = self
            .tokens
            .partition_point(|token| token.span.start < span.end);
        self.tokens.get(first..end).unwrap_or_default()
    }
}
