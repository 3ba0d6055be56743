//! The style of language 3.0: a line for each clause, and lists broken where they do not fit.

use super::printer::{Gap, Piece, Shape};
use crate::diagnostic::Diagnostic;
use crate::error::ErrorCode;
use crate::open::syntax::{self, FileKind, Kind, Role, TRIPLE_QUOTE, Token, strings};
use crate::source::{LineIndex, Span};

/// After an error with one of these codes, the token roles are unreliable.
const PARSE_ERROR_CODES: [ErrorCode; 3] = [
    ErrorCode::SyntaxError,
    ErrorCode::InvalidLiteral,
    ErrorCode::UnsupportedLanguage,
];

pub fn collect_pieces(source: &str) -> Result<(Vec<Piece>, Vec<Span>), Vec<Diagnostic>> {
    let kind = FileKind::detect_from_source(source);
    let (syntax, mut errors) = syntax::parse_source(source, "", kind, &LineIndex::new(""));
    errors.retain(|error| PARSE_ERROR_CODES.contains(&error.code));
    if !errors.is_empty() {
        return Err(errors);
    }
    let mut pieces = Vec::with_capacity(syntax.tokens.len());
    let mut previous = (Kind::Unknown, Role::Plain);
    for (index, (token, role)) in syntax.tokens.iter().zip(&syntax.roles).enumerate() {
        let following = syntax.tokens.get(index + 1..).unwrap_or_default();
        if token.kind == Kind::Comma && following.first().is_some_and(|next| next.kind.is_closing())
        {
            continue;
        }
        let text = token.span.get_text(source);
        let shape = match token.kind {
            Kind::OpenBrace if *role == Role::Block => Shape::Open,
            _ if *role == Role::TypeBracket => Shape::Open,
            Kind::OpenParen if previous.1 != Role::GoalName && previous.1 != Role::ProgramName => {
                Shape::Open
            }
            Kind::OpenBracket if contains_only_numbers(following) => Shape::OpenNumbers,
            kind if kind.is_opening() => Shape::OpenList,
            kind if kind.is_closing() => Shape::Close,
            Kind::Comma => Shape::Comma,
            Kind::String if is_block(text) => {
                strings::decode_string(text).map_or(Shape::Word, Shape::Lines)
            }
            _ => Shape::Word,
        };
        pieces.push(Piece {
            span: token.span,
            gap: choose_gap(previous, (token.kind, *role), text),
            shape,
        });
        previous = (token.kind, *role);
    }
    Ok((pieces, syntax.comments))
}

fn choose_gap(previous: (Kind, Role), current: (Kind, Role), text: &str) -> Gap {
    match (previous, current) {
        ((Kind::CloseBrace, Role::Block), (_, Role::Head)) => Gap::EmptyLine,
        (_, (_, Role::Head)) if matches!(text, "goal" | "on") => Gap::EmptyLine,
        ((Kind::OpenBrace, Role::Block), (Kind::CloseBrace, _)) => Gap::None,
        (_, (_, Role::Head) | (Kind::CloseBrace, Role::Block)) => Gap::Line,
        ((before, _), (_, Role::TypeBracket)) if !before.is_opening() => Gap::Space,
        ((_, Role::Head), (Kind::OpenParen, _)) => Gap::Space,
        ((Kind::Dot, _), _)
        | (_, (Kind::Comma | Kind::Colon | Kind::Dot | Kind::Question | Kind::OpenParen, _)) => {
            Gap::None
        }
        ((before, _), (after, _)) if before.is_opening() || after.is_closing() => Gap::None,
        _ => Gap::Space,
    }
}

fn contains_only_numbers(inside: &[Token]) -> bool {
    let other = inside
        .iter()
        .find(|token| !matches!(token.kind, Kind::Number | Kind::Comma));
    other.is_some_and(|token| token.kind == Kind::CloseBracket)
}

/// Whether a string's text begins on the line after its quotes.
fn is_block(string: &str) -> bool {
    string.strip_prefix(TRIPLE_QUOTE).is_some_and(|rest| {
        rest.trim_start_matches([' ', '\t'])
            .starts_with(['\n', '\r'])
    })
}
