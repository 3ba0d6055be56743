//! The style of language 2.4. A line break can end a statement there, so the author's are kept,
//! and only indentation and spacing are set.

use super::printer::{Gap, Piece, Shape};
use crate::agent::lexer::TokenKind::{self, *};
use crate::agent::parser::parse_module;
use crate::diagnostic::Diagnostic;
use crate::source::Span;

/// Keywords that are written like the name of a function.
#[rustfmt::skip]
const CALL_LIKE: [&str; 10] = [
    "print", "intent", "restore", "snapshot", "tool", "before_tool", "after_tool", "on_error", "unharnessed",
    "catch_correction",
];

/// Keywords after which a brace opens a map or a pattern.
const BEFORE_VALUE: [&str; 6] = ["let", "for", "in", "return", "print", "assert"];

#[derive(Clone, Copy)]
struct Word<'a> {
    kind: TokenKind,
    text: &'a str,
    keyword: bool,
    /// Whether what follows is written with no space.
    omits_space_after: bool,
}

#[derive(Default)]
struct BracketLevel {
    /// Whether the bracket contains statements or properties, and so is padded with spaces.
    block: bool,
    /// Whether it is a parenthesis, in which `=` names an argument.
    arguments: bool,
    /// Whether a `??` may still get its `:`.
    is_in_route: bool,
}

pub fn collect_pieces(source: &str) -> Result<(Vec<Piece>, Vec<Span>), Vec<Diagnostic>> {
    let parsed = parse_module(source);
    if !parsed.problems.is_empty() {
        return Err(parsed
            .problems
            .iter()
            .map(|(problem, span)| problem.with_span(*span))
            .collect());
    }
    let mut pieces = Vec::with_capacity(parsed.tokens.len());
    let (mut level, mut outer) = (BracketLevel::default(), Vec::new());
    let mut previous = Word {
        kind: End,
        text: "",
        keyword: false,
        omits_space_after: true,
    };
    let mut declares_function = false;
    for token in &parsed.tokens {
        let keyword = parsed.keywords.binary_search(&token.span).is_ok();
        let mut word = Word {
            kind: token.kind,
            text: token.span.get_text(source),
            keyword,
            omits_space_after: false,
        };
        let in_header = outer.is_empty();
        declares_function =
            word.keyword && word.text == "fn" || declares_function && word.kind != OpenBrace;
        let gap = if token.starts_line {
            let continues = is_operator(previous.kind)
                || previous.kind == Comma && in_header
                || continues_previous_line(word, &level);
            if continues {
                Gap::Continuation
            } else {
                Gap::Line
            }
        } else if is_spaced(previous, word, &level, in_header) {
            Gap::Space
        } else {
            Gap::None
        };
        let shape = match word.kind {
            OpenBrace | OpenBracket | OpenParen => {
                let block = word.kind == OpenBrace && opens_block(previous, in_header);
                outer.push(std::mem::replace(
                    &mut level,
                    BracketLevel {
                        block,
                        arguments: word.kind == OpenParen
                            && previous.kind == Name
                            && !declares_function,
                        is_in_route: false,
                    },
                ));
                word.omits_space_after = !block;
                Shape::Open
            }
            CloseBrace | CloseBracket | CloseParen => {
                level = outer.pop().unwrap_or_default();
                Shape::Close
            }
            kind => {
                let ends_route = matches!(kind, Colon | Comma | Semicolon) || gap == Gap::Line;
                level.is_in_route = kind == Coalesce || level.is_in_route && !ends_route;
                word.omits_space_after = matches!(kind, Dot | DotDot | ColonColon | At)
                    || kind == Assign && level.arguments
                    || kind == Minus && !ends_operand(previous)
                    || in_header && (kind == Less || kind == Colon && previous.text == "mcp");
                Shape::Word
            }
        };
        // The `>` of `List<Verdict>` ends a header, and continues nothing.
        if in_header && word.kind == Greater {
            word.kind = CloseBracket;
        }
        pieces.push(Piece {
            span: token.span,
            gap,
            shape,
        });
        previous = word;
    }
    Ok((
        pieces,
        parsed.comments.iter().map(|comment| comment.span).collect(),
    ))
}

fn is_spaced(previous: Word, word: Word, level: &BracketLevel, in_header: bool) -> bool {
    match word.kind {
        CloseBrace => level.block && previous.kind != OpenBrace,
        Str if previous.kind == At => true,
        _ if previous.omits_space_after => false,
        Assign => !level.arguments,
        Comma | Semicolon | CloseParen | CloseBracket | Dot | ColonColon | Bang | Question => false,
        Colon => level.is_in_route,
        Less | Greater => !in_header,
        OpenParen if previous.keyword => !CALL_LIKE.contains(&previous.text),
        OpenParen | OpenBracket => !ends_operand(previous),
        _ => true,
    }
}

fn opens_block(previous: Word, in_header: bool) -> bool {
    let before_value = matches!(
        previous.kind,
        Colon | Comma | OpenParen | OpenBracket | OpenBrace
    ) || is_operator(previous.kind) && previous.kind != FatArrow
        || previous.keyword && BEFORE_VALUE.contains(&previous.text);
    in_header || !before_value
}

/// Returns whether a line that starts with `word` continues the previous line.
fn continues_previous_line(word: Word, level: &BracketLevel) -> bool {
    is_operator(word.kind) && word.kind != Minus
        || word.kind == Dot
        || word.kind == Colon && level.is_in_route
        || word.keyword
            && matches!(
                word.text,
                "uses"
                    | "implements"
                    | "fallback"
                    | "otherwise"
                    | "and"
                    | "or"
                    | "against"
                    | "fast_match"
            )
}

fn ends_operand(word: Word) -> bool {
    !word.keyword
        && matches!(
            word.kind,
            Name | Int | Float | Str | Text | Raw | CloseParen | CloseBracket | Question
        )
}

fn is_operator(kind: TokenKind) -> bool {
    matches!(
        kind,
        Assign | Arrow | FatArrow | Coalesce | Bar | Then | Pipe | FanOut | Merge
    ) || matches!(kind, Plus | Minus | Star | Slash | Percent)
        || matches!(
            kind,
            Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual
        )
}
