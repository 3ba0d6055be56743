//! The 3.0 parser's input, its primitive parsers and its error recovery.

use winnow::error::ParserError;
use winnow::prelude::*;
use winnow::stream::Stateful;

use super::{Kind, Role, TRIPLE_QUOTE, Token, strings};
use crate::diagnostic::{Diagnostic, DiagnosticLimiter, find_closest_match};
use crate::json::JsonErrorKind;
use crate::open::diagnostics::DiagnosticKind;
use crate::open::types::MAX_NAME_LENGTH;
use crate::source::Span;
use crate::token::TokenCursor;

pub type Input<'a> = Stateful<TokenCursor<'a, Kind>, State>;
pub type ParseResult<T> = Result<T, ParseError>;

#[derive(Debug)]
pub struct State {
    pub roles: Vec<Role>,
    pub diagnostics: Vec<Diagnostic>,
    /// The cursor position of the last syntax error. A token gets at most one error.
    last_error_position: Option<usize>,
    limiter: DiagnosticLimiter,
}

impl State {
    pub fn add_diagnostic(&mut self, diagnostic: Diagnostic) {
        if self.limiter.try_add(diagnostic.code, diagnostic.severity) {
            self.diagnostics.push(diagnostic);
        }
    }
}

/// The reason that a parser failed.
#[derive(Clone, Copy, Debug)]
pub enum ParseError {
    /// A description, such as "a type".
    Expected(&'static str),
    /// A description, for an error that is reported at the next token.
    Unexpected(&'static str),
    /// One exact token.
    Missing(&'static str),
    /// The error has already been reported.
    Reported,
}

impl<'a> ParserError<Input<'a>> for ParseError {
    type Inner = Self;

    fn from_input(_: &Input<'a>) -> Self {
        Self::Expected("something else")
    }

    fn into_inner(self) -> Result<Self, Self> {
        Ok(self)
    }
}

pub fn create_input<'a>(source: &'a str, tokens: &'a [Token]) -> Input<'a> {
    let roles = vec![Role::Plain; tokens.len()];
    Stateful {
        input: TokenCursor::new(source, tokens),
        state: State {
            roles,
            diagnostics: Vec::new(),
            last_error_position: None,
            limiter: DiagnosticLimiter::default(),
        },
    }
}

/// Consumes the next token, of any kind, and records its `role`.
pub fn consume_as(input: &mut Input, role: Role) -> ParseResult<Span> {
    let index = input.position();
    let token = input
        .input
        .consume_token()
        .ok_or_else(|| ParseError::from_input(input))?;
    if let Some(slot) = input.state.roles.get_mut(index) {
        *slot = role;
    }
    Ok(token.span)
}

/// Consumes the token whose text is `word`.
pub fn expect_text<'a>(word: &'static str, role: Role) -> impl Parser<Input<'a>, Span, ParseError> {
    move |input: &mut Input<'a>| {
        if input.peek_text(0) == word {
            consume_as(input, role)
        } else {
            Err(ParseError::Missing(word))
        }
    }
}

pub fn expect_punctuation<'a>(word: &'static str) -> impl Parser<Input<'a>, Span, ParseError> {
    expect_text(word, Role::Plain)
}

pub fn expect_keyword<'a>(word: &'static str) -> impl Parser<Input<'a>, Span, ParseError> {
    expect_text(word, Role::Keyword)
}

/// Parses a name. No word is reserved, but a line that starts a clause or member is not a name.
pub fn expect_name<'a>(
    expected: &'static str,
    role: Role,
) -> impl Parser<Input<'a>, Span, ParseError> {
    move |input: &mut Input<'a>| {
        if !input.is_at(Kind::Name) || is_at_item_line(input) {
            return Err(ParseError::Expected(expected));
        }
        let span = consume_as(input, role)?;
        if span.range().len() > MAX_NAME_LENGTH {
            return report_and_abort(input, DiagnosticKind::NameTooLong, span);
        }
        Ok(span)
    }
}

pub fn parse_dotted_name(
    input: &mut Input,
    expected: &'static str,
    role: Role,
) -> ParseResult<(String, Span)> {
    let first = expect_name(expected, role).parse_next(input)?;
    let mut joined = input.get_text(first).to_owned();
    while input.is_at(Kind::Dot) {
        consume_as(input, role)?;
        let part = expect_name("a name", role).parse_next(input)?;
        joined.extend([".", input.get_text(part)]);
    }
    Ok((joined, input.span_from(first)))
}

pub fn parse_string(
    input: &mut Input,
    expected: &'static str,
    role: Role,
) -> ParseResult<(String, Span)> {
    if !input.is_at(Kind::String) {
        return Err(ParseError::Expected(expected));
    }
    let span = consume_as(input, role)?;
    let token = input.get_text(span);
    if role == Role::Code && skip_docstring(input, span) {
        let quotes = Span {
            start: span.end - 3,
            ..span
        };
        return report_and_abort(input, DiagnosticKind::DocstringEndsString, quotes);
    }
    match strings::decode_string(token) {
        Ok(decoded) => Ok((decoded, span)),
        Err(JsonErrorKind::UnclosedString) => {
            let opening = if token.starts_with(TRIPLE_QUOTE) {
                Span {
                    end: span.start + 3,
                    ..span
                }
            } else {
                span
            };
            report_and_abort(input, DiagnosticKind::UnclosedString, opening)
        }
        Err(fault) => report_and_abort(input, DiagnosticKind::InvalidLiteral { fault }, span),
    }
}

/// Skips a docstring whose opening quotes ended the `"""` string at `code`. Returns whether
/// there was one.
fn skip_docstring(input: &mut Input, code: Span) -> bool {
    let is_block = |input: &Input, span| input.get_text(span).starts_with(TRIPLE_QUOTE);
    let opens_body = input
        .get_text(code)
        .trim_end_matches('"')
        .trim_end()
        .ends_with(':');
    let has_docstring_text = input.peek_ahead(0).is_some_and(|next| {
        next.kind == Kind::Name
            && (opens_body || next.span.start == code.end)
            && !is_at_clause_or_member(input)
    });
    if !has_docstring_text || !is_block(input, code) {
        return false;
    }
    while consume_as(input, Role::Code).is_ok_and(|span| !is_block(input, span)) {}
    true
}

/// Parses comma-separated items between `open` and `close`. A trailing comma is allowed.
pub fn parse_list<'a>(
    input: &mut Input<'a>,
    open: &'static str,
    close: &'static str,
    item: &mut dyn FnMut(&mut Input<'a>) -> ParseResult<()>,
) -> ParseResult<Span> {
    let start = expect_punctuation(open).parse_next(input)?;
    while input.peek_text(0) != close {
        item(input)?;
        let has_next_item = input
            .peek_ahead(0)
            .is_some_and(|next| matches!(next.kind, Kind::Name | Kind::String | Kind::Number));
        if input.is_at(Kind::Comma) {
            consume_as(input, Role::Plain)?;
        } else if has_next_item && !is_at_item_line(input) && input.peek_text(0) != "raises" {
            report_parse_error(input, ParseError::Missing(","));
        } else {
            break;
        }
    }
    Ok(start.extend_to(expect_punctuation(close).parse_next(input)?))
}

pub fn report_problem(input: &mut Input, problem: DiagnosticKind, span: Span) {
    input.state.add_diagnostic(problem.with_span(span));
}

/// Reports `problem` at `span`, and aborts the current clause.
pub fn report_and_abort<T>(
    input: &mut Input,
    problem: DiagnosticKind,
    span: Span,
) -> ParseResult<T> {
    report_problem(input, problem, span);
    input.state.last_error_position = Some(input.position());
    Err(ParseError::Reported)
}

/// Reports `error` at the next token, unless that token already has an error.
pub fn report_parse_error(input: &mut Input, error: ParseError) {
    let position = input.position();
    if input.state.last_error_position.replace(position) == Some(position) {
        return;
    }
    let expected = match error {
        ParseError::Expected(expected) | ParseError::Unexpected(expected) => expected.to_owned(),
        ParseError::Missing(word) => format!("`{word}`"),
        ParseError::Reported => return,
    };
    let next = input.peek_ahead(0);
    let found = input
        .peek_text(0)
        .chars()
        .take_while(|c| !matches!(c, '\n' | '\r'))
        .take(24)
        .collect();
    // If the next line is valid, the error is at the end of this one.
    let is_truncated = next.is_none_or(|token| {
        let is_valid_line =
            token.starts_line && (token.kind == Kind::CloseBrace || is_at_clause_or_member(input));
        is_valid_line && !matches!(error, ParseError::Unexpected(_))
    });
    let span = match next
        .filter(|_| !is_truncated)
        .map_or(input.previous_span(), |token| token.span)
    {
        lines if is_truncated && input.get_text(lines).contains(['\n', '\r']) => lines.at_end(),
        span => span,
    };
    let mut diagnostic = DiagnosticKind::Unexpected { expected, found }.with_span(span);
    if let ParseError::Missing(word) = error
        && (word == "," || is_truncated && matches!(word, "]" | ")" | "}"))
    {
        diagnostic = diagnostic.with_fix(
            format!("Insert `{word}`"),
            input.previous_span().at_end(),
            word,
        );
    } else if input.peek_text(0) == ";" {
        diagnostic = diagnostic.with_fix("Remove `;`", span, "");
    }
    input.state.add_diagnostic(diagnostic);
}

/// Reports and consumes a token that is not one of the `known` keywords.
pub fn reject_unknown_keyword(
    input: &mut Input,
    known: &[&'static str],
    expected: &'static str,
) -> ParseResult<()> {
    match find_closest_match(input.peek_text(0), known.iter().copied())
        .filter(|_| input.is_at(Kind::Name))
    {
        Some(suggestion) => {
            let found = input.peek_text(0).to_owned();
            let span = consume_as(input, Role::Plain)?;
            report_and_abort(
                input,
                DiagnosticKind::UnknownKeyword { found, suggestion },
                span,
            )
        }
        None => {
            report_parse_error(input, ParseError::Unexpected(expected));
            consume_as(input, Role::Plain)?;
            Err(ParseError::Reported)
        }
    }
}

/// Skips tokens until `can_resume` is true, or to the brace that closes the enclosing block.
/// `start` is where the failed item began, so that its own braces are matched.
pub fn skip_until(input: &mut Input, start: Span, can_resume: fn(&Input) -> bool) {
    let nesting = |token: &Token| {
        i32::from(token.kind == Kind::OpenBrace) - i32::from(token.kind == Kind::CloseBrace)
    };
    let consumed = input
        .consumed_tokens()
        .iter()
        .rev()
        .take_while(|token| token.span.start >= start.start);
    let mut depth: i32 = consumed.map(nesting).sum();
    while let Some(token) = input.peek_ahead(0) {
        depth += nesting(&token);
        if depth < 0 || can_resume(input) || consume_as(input, Role::Plain).is_err() {
            break;
        }
    }
}

/// Returns whether the next token starts a line, is one of `keywords` and is not a list item.
pub fn is_at_keyword_line(input: &Input, keywords: &[&str]) -> bool {
    input.is_at_line_start()
        && keywords.contains(&input.peek_text(0))
        && !matches!(input.peek_text(1), "," | "]")
}

fn is_at_item_line(input: &Input) -> bool {
    input.is_at_line_start() && is_at_clause_or_member(input)
}

pub fn is_at_clause_or_member(input: &Input) -> bool {
    let next = input
        .peek_ahead(1)
        .filter(|token| !token.starts_line)
        .map(|token| token.kind);
    match input.peek_text(0) {
        "intent" | "requires" => next == Some(Kind::String),
        "property" => matches!(next, Some(Kind::String | Kind::OpenParen)),
        "stage" | "context" | "ensure" | "implementation" | "review" => next == Some(Kind::Name),
        "capabilities" | "depends" => next == Some(Kind::OpenBracket),
        "example" => next == Some(Kind::OpenBrace),
        _ => is_at_member(input),
    }
}

pub fn is_at_member(input: &Input) -> bool {
    let third_token = match input.peek_text(0) {
        "goal" => "(",
        "type" => "=",
        "on" => "as",
        "include" => {
            let path = input.peek_ahead(1);
            return path.is_some_and(|token| token.kind == Kind::String && !token.starts_line);
        }
        _ => return false,
    };
    input
        .peek_ahead(1)
        .is_some_and(|token| token.kind == Kind::Name)
        && input.peek_text(2) == third_token
}
