//! JSON values in source, where comments, trailing commas and `"""` strings are allowed.

use winnow::prelude::*;

use super::input::{
    Input, ParseError, ParseResult, consume_as, expect_punctuation, parse_list, parse_string,
    report_and_abort,
};
use super::{Kind, Role, Syntax, Token, strings};
use crate::json::{Json, JsonErrorKind, MAX_DEPTH, Object, Step};
use crate::open::diagnostics::DiagnosticKind;
use crate::source::Span;

pub fn parse_literal(input: &mut Input) -> ParseResult<(Json, Span)> {
    let start = input.next_span();
    Ok((parse_value(input, MAX_DEPTH)?, input.span_from(start)))
}

fn parse_value(input: &mut Input, depth: usize) -> ParseResult<Json> {
    let token = input
        .peek_ahead(0)
        .ok_or(ParseError::Expected("a JSON value"))?;
    match (token.kind, input.peek_text(0)) {
        (Kind::OpenBracket | Kind::OpenBrace, _) if depth == 0 => report_and_abort(
            input,
            DiagnosticKind::InvalidLiteral {
                fault: JsonErrorKind::TooDeep,
            },
            token.span,
        ),
        (Kind::OpenBracket, _) => {
            let mut items = Vec::new();
            parse_list(input, "[", "]", &mut |input| {
                parse_value(input, depth - 1).map(|item| items.push(item))
            })?;
            Ok(Json::Array(items))
        }
        (Kind::OpenBrace, _) => {
            let mut members = Object::new();
            parse_list(input, "{", "}", &mut |input| {
                members.insert(parse_key(input)?, parse_value(input, depth - 1)?);
                Ok(())
            })?;
            Ok(Json::Object(members))
        }
        _ => parse_scalar(input, token),
    }
}

fn parse_key(input: &mut Input) -> ParseResult<String> {
    let key = if input
        .peek_ahead(0)
        .is_some_and(|token| token.kind == Kind::Name)
        && input.peek_text(1) == ":"
    {
        let bare = input.peek_text(0);
        report_non_json(input, format!("\"{bare}\""))?;
        bare.to_owned()
    } else {
        parse_string(input, "a key in double quotes", Role::Key)?.0
    };
    expect_punctuation(":").parse_next(input)?;
    Ok(key)
}

fn parse_scalar(input: &mut Input, token: Token) -> ParseResult<Json> {
    match (token.kind, input.peek_text(0)) {
        (Kind::String, _) => Ok(parse_string(input, "a string", Role::Plain)?.0.into()),
        (Kind::Number, text) | (_, text @ ("true" | "false" | "null")) => {
            consume_as(
                input,
                if token.kind == Kind::Name {
                    Role::Constant
                } else {
                    Role::Plain
                },
            )?;
            Json::parse(text).or_else(|error| {
                report_and_abort(
                    input,
                    DiagnosticKind::InvalidLiteral { fault: error.fault },
                    token.span,
                )
            })
        }
        (_, text @ ("True" | "False" | "None")) => {
            let suggestion = Json::from((text != "None").then_some(text == "True"));
            report_non_json(input, suggestion.to_canonical())?;
            Ok(suggestion)
        }
        _ => Err(ParseError::Expected("a JSON value")),
    }
}

/// Consumes and reports a token that is not JSON. `suggestion` is its JSON spelling.
fn report_non_json(input: &mut Input, suggestion: String) -> ParseResult<()> {
    let span = consume_as(input, Role::Plain)?;
    input
        .state
        .add_diagnostic(DiagnosticKind::NotJson { suggestion }.with_span(span));
    Ok(())
}

impl Syntax {
    /// Follows `path` into the literal at `span` as far as it is written.
    /// Returns the last key on the path, if any, and the value that was reached.
    pub fn locate_path(&self, source: &str, span: Span, path: &[Step]) -> (Option<Span>, Span) {
        let mut found = (None, span);
        for step in path {
            let mut items = self.list_items(found.1);
            let next = match step {
                Step::Index(index) => items.nth(*index),
                Step::Key(name) => {
                    let is_requested_key = |key: Span| {
                        strings::decode_string(key.get_text(source)).is_ok_and(|key| key == *name)
                    };
                    items
                        .filter(|(key, _)| key.is_some_and(is_requested_key))
                        .last()
                }
            };
            match next {
                Some(item) => found = item,
                None => break,
            }
        }
        found
    }

    /// Returns the key, if any, and the value of each item of the array or object literal at `span`.
    pub fn list_items(&self, span: Span) -> impl Iterator<Item = (Option<Span>, Span)> {
        let inside = if let [_, inside @ .., _] = self.get_tokens_in(span) {
            inside
        } else {
            &[]
        };
        let mut depth = 0;
        let items = inside.split(move |token| {
            depth += i32::from(token.kind.is_opening()) - i32::from(token.kind.is_closing());
            depth == 0 && token.kind == Kind::Comma
        });
        items.filter_map(|item| {
            let (key, value) = match item {
                [key, colon, value @ ..] if colon.kind == Kind::Colon => (Some(key.span), value),
                value => (None, value),
            };
            Some((key, value.first()?.span.extend_to(value.last()?.span)))
        })
    }
}
