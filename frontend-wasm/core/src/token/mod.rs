//! Tokens, lexer callbacks and the token cursor that the parsers of both languages share.

mod cursor;

use logos::{Lexer, Logos};

pub(crate) use self::cursor::TokenCursor;
use crate::source::Span;

/// A token of the language whose token kinds are `K`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token<K> {
    pub kind: K,
    /// Whether this is the first token, or a line break separates it from the previous one.
    pub starts_line: bool,
    pub span: Span,
}

/// Returns the tokens of `lexer`. `get_error_kind` gives the kind of text that does not lex.
pub(crate) fn read_tokens<'a, K: Logos<'a, Source = str>>(
    lexer: Lexer<'a, K>,
    get_error_kind: impl Fn(K::Error) -> K,
) -> impl Iterator<Item = Token<K>> {
    let source = lexer.source().as_bytes();
    let mut previous_end = None;
    lexer.spanned().map(move |(kind, range)| {
        let gap = previous_end.and_then(|end| source.get(end..range.start));
        previous_end = Some(range.end);
        Token {
            kind: kind.unwrap_or_else(&get_error_kind),
            starts_line: gap.is_none_or(|gap| gap.iter().copied().any(is_line_break)),
            span: range.into(),
        }
    })
}

/// Splits `tokens` into code tokens and comments. A code token that only comments precede on its
/// line counts as starting the line.
pub(crate) fn split_comments<K: Copy>(
    tokens: impl Iterator<Item = Token<K>>,
    source_length: usize,
    is_comment: impl Fn(K) -> bool,
) -> (Vec<Token<K>>, Vec<Token<K>>) {
    let (mut code_tokens, mut comments) = (Vec::with_capacity(source_length / 4), Vec::new());
    let mut is_line_start = false;
    for mut token in tokens {
        is_line_start |= token.starts_line;
        if is_comment(token.kind) {
            comments.push(token);
        } else {
            token.starts_line = std::mem::take(&mut is_line_start);
            code_tokens.push(token);
        }
    }
    (code_tokens, comments)
}

pub(crate) fn is_line_break(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// Extends the current token of `lexer` to the end of its line.
pub(crate) fn consume_line<'a, K: Logos<'a, Source = str>>(lexer: &mut Lexer<'a, K>) {
    let remainder = lexer.remainder();
    let length = remainder.bytes().position(is_line_break);
    lexer.bump(length.unwrap_or(remainder.len()));
}

/// Extends the current token of `lexer` through the next `terminator`. Without one, extends it to
/// the end of the source and returns false.
pub(crate) fn consume_through<'a, K: Logos<'a, Source = str>>(
    lexer: &mut Lexer<'a, K>,
    terminator: &str,
) -> bool {
    let remainder = lexer.remainder();
    let index = remainder.find(terminator);
    lexer.bump(index.map_or(remainder.len(), |index| index + terminator.len()));
    index.is_some()
}

/// Extends the current token of `lexer` through the next unescaped `"`. Stops early and returns
/// false at the end of the source, or before a byte for which `is_forbidden` is true.
pub(crate) fn consume_string_body<'a, K: Logos<'a, Source = str>>(
    lexer: &mut Lexer<'a, K>,
    is_forbidden: impl Fn(u8) -> bool,
) -> bool {
    let remainder = lexer.remainder().as_bytes();
    let mut is_escaped = false;
    let index = remainder.iter().position(|&byte| {
        let ends_string = byte == b'"' && !is_escaped || is_forbidden(byte);
        is_escaped = byte == b'\\' && !is_escaped;
        ends_string
    });
    let index = index.unwrap_or(remainder.len());
    let is_closed = remainder.get(index) == Some(&b'"');
    lexer.bump(index + usize::from(is_closed));
    is_closed
}
