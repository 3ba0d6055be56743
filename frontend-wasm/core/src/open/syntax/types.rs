//! Types, and lists of names that have them.

use winnow::combinator::{opt, terminated};
use winnow::prelude::*;

use super::input::{
    Input, ParseError, ParseResult, consume_as, create_input, expect_name, expect_punctuation,
    expect_text, parse_list, parse_string, report_and_abort,
};
use super::literal::parse_literal;
use super::spans::FieldSpans;
use super::{Kind, Role, Token, tokenize_source};
use crate::open::diagnostics::DiagnosticKind;
use crate::open::types::{MAX_TYPE_DEPTH, Parameter, Type};
use crate::source::Span;

/// Parses a list of `name: Type` into `parameters` and `spans`, which retain the fields before an
/// error. Only a goal's parameter can have a default.
pub fn parse_fields(
    input: &mut Input,
    open: &'static str,
    close: &'static str,
    role: Role,
    parameters: &mut Vec<Parameter>,
    spans: &mut Vec<FieldSpans>,
) -> ParseResult<()> {
    let mut field = |input: &mut Input| {
        let name_span =
            terminated(expect_name("a name", role), expect_punctuation(":")).parse_next(input)?;
        let (ty, type_span) = parse_type(input)?;
        let (mut default, mut default_span) = (None, None);
        if role == Role::Parameter && opt(expect_punctuation("=")).parse_next(input)?.is_some() {
            (default, default_span) = Some(parse_literal(input)?).unzip();
        }
        parameters.push(Parameter {
            default,
            ..Parameter::new(input.get_text(name_span), ty)
        });
        spans.push(FieldSpans {
            name: name_span,
            ty: type_span,
            default: default_span,
        });
        Ok(())
    };
    parse_list(input, open, close, &mut field).map(drop)
}

pub fn parse_type(input: &mut Input) -> ParseResult<(Type, Span)> {
    let start = input.next_span();
    let (ty, _) = parse_nested_type(input, 0)?;
    Ok((ty, input.span_from(start)))
}

/// Returns the type that is all of `text`.
pub fn parse_type_text(text: &str) -> Option<Type> {
    let tokens: Vec<Token> = tokenize_source(text).collect();
    let mut input = create_input(text, &tokens);
    let (ty, _) = parse_type(&mut input).ok()?;
    (input.is_at_end() && input.state.diagnostics.is_empty()).then_some(ty)
}

/// Parses a type inside `bracket_count` brackets, and returns it with its own depth.
fn parse_nested_type(input: &mut Input, bracket_count: usize) -> ParseResult<(Type, usize)> {
    let start = input.next_span();
    if bracket_count > MAX_TYPE_DEPTH {
        return report_and_abort(input, DiagnosticKind::TypeTooDeep, start);
    }
    let mut depth = 0;
    let mut parse_inner = |input: &mut Input| {
        let (ty, inner_depth) = parse_nested_type(input, bracket_count + 1)?;
        depth = depth.max(inner_depth + 1);
        Ok(ty)
    };
    let mut ty = match input.peek_text(0) {
        "[" => {
            consume_as(input, Role::TypeBracket)?;
            let item = parse_inner(input)?;
            expect_punctuation("]").parse_next(input)?;
            Type::List(Box::new(item))
        }
        "{" => {
            consume_as(input, Role::TypeBracket)?;
            let key = terminated(&mut parse_inner, expect_punctuation(":")).parse_next(input)?;
            let value = terminated(&mut parse_inner, expect_punctuation("}")).parse_next(input)?;
            Type::Map(Box::new(key), Box::new(value))
        }
        "(" => {
            consume_as(input, Role::TypeBracket)?;
            let mut items = vec![parse_inner(input)?];
            while opt(expect_punctuation(",")).parse_next(input)?.is_some() {
                items.push(parse_inner(input)?);
            }
            expect_punctuation(")").parse_next(input)?;
            <[Type; 1]>::try_from(items).map_or_else(Type::Tuple, |[only]| only)
        }
        _ if input.is_at(Kind::String) => parse_enum(input)?,
        _ => parse_type_name(input)?,
    };
    if input.is_at(Kind::Question) && !matches!(ty, Type::Optional(_)) {
        consume_as(input, Role::Plain)?;
        (ty, depth) = (Type::Optional(Box::new(ty)), depth + 1);
    }
    if depth > MAX_TYPE_DEPTH {
        return report_and_abort(input, DiagnosticKind::TypeTooDeep, start);
    }
    Ok((ty, depth))
}

fn parse_enum(input: &mut Input) -> ParseResult<Type> {
    let mut variants = Vec::new();
    loop {
        variants.push(parse_string(input, "a string", Role::Plain)?.0);
        if opt(expect_text("|", Role::Plain))
            .parse_next(input)?
            .is_none()
        {
            return Ok(Type::Enum(variants));
        }
    }
}

fn parse_type_name(input: &mut Input) -> Result<Type, ParseError> {
    let name_span = expect_name("a type", Role::TypeUse).parse_next(input)?;
    if matches!(input.peek_text(0), "[" | "<") {
        return report_and_abort(input, DiagnosticKind::GenericType, name_span);
    }
    if input.is_at(Kind::Pipe) {
        return report_and_abort(input, DiagnosticKind::UnionType, name_span);
    }
    Ok(Type::from_name(input.get_text(name_span)))
}
