//! Tokens of language 2.4. Keywords are contextual, so every word is a [`TokenKind::Name`].

use logos::{Lexer, Logos};

use crate::token::{consume_line, consume_string_body, consume_through, read_tokens};

pub type Token = crate::token::Token<TokenKind>;

/// Splits `text` into tokens, comments included. Text that does not lex becomes an error token.
pub fn lex_source(text: &str) -> impl Iterator<Item = Token> {
    read_tokens(TokenKind::lexer(text), |error| error.0)
}

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(error = LexError)]
#[logos(skip r"[ \t\r\n\f\u{feff}]+")]
pub enum TokenKind {
    #[regex("[A-Za-z_][A-Za-z0-9_]*")]
    Name,
    #[regex("[0-9]+")]
    Int,
    #[regex(r"[0-9]*\.[0-9]+([eE][+-]?[0-9]+)?")]
    #[regex("[0-9]+[eE][+-]?[0-9]+")]
    Float,
    /// `"…"`
    #[token("\"", lex_string)]
    Str,
    /// `"""…"""`
    #[token("\"\"\"", lex_multiline_string)]
    Text,
    /// `r"…"`
    #[token("r\"", lex_string)]
    Raw,
    #[token("//", consume_line)]
    LineComment,
    #[token("/*", lex_block_comment)]
    BlockComment,
    #[token("(")]
    OpenParen,
    #[token(")")]
    CloseParen,
    #[token("[")]
    OpenBracket,
    #[token("]")]
    CloseBracket,
    #[token("{")]
    OpenBrace,
    #[token("}")]
    CloseBrace,
    #[token(",")]
    Comma,
    #[token(";")]
    Semicolon,
    #[token(":")]
    Colon,
    #[token("::")]
    ColonColon,
    #[token(".")]
    Dot,
    #[token("..")]
    DotDot,
    #[token("@")]
    At,
    #[token("!")]
    Bang,
    #[token("?")]
    Question,
    #[token("??")]
    Coalesce,
    #[token("=")]
    Assign,
    #[token("->")]
    Arrow,
    #[token("=>")]
    FatArrow,
    #[token("+")]
    Plus,
    #[token("-")]
    Minus,
    #[token("*")]
    Star,
    #[token("/")]
    Slash,
    #[token("%")]
    Percent,
    #[token("==")]
    Equal,
    #[token("!=")]
    NotEqual,
    #[token("<")]
    Less,
    #[token("<=")]
    LessEqual,
    #[token(">")]
    Greater,
    #[token(">=")]
    GreaterEqual,
    #[token("|")]
    Bar,
    #[token(">>")]
    Then,
    #[token("|>")]
    Pipe,
    #[token("|>>")]
    #[token("||")]
    FanOut,
    #[token("&>>")]
    #[token("&&")]
    Merge,
    UnclosedString,
    UnclosedComment,
    Unknown,
    /// The kind that the parser peeks past the last token.
    End,
}

impl TokenKind {
    pub fn is_comment(self) -> bool {
        matches!(self, Self::LineComment | Self::BlockComment)
    }
}

/// The token kind for text that does not lex.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LexError(TokenKind);

impl Default for LexError {
    fn default() -> Self {
        Self(TokenKind::Unknown)
    }
}

fn lex_string(lexer: &mut Lexer<'_, TokenKind>) -> Result<(), LexError> {
    require_closed(
        consume_string_body(lexer, |_| false),
        TokenKind::UnclosedString,
    )
}

fn lex_multiline_string(lexer: &mut Lexer<'_, TokenKind>) -> Result<(), LexError> {
    require_closed(consume_through(lexer, "\"\"\""), TokenKind::UnclosedString)
}

fn lex_block_comment(lexer: &mut Lexer<'_, TokenKind>) -> Result<(), LexError> {
    require_closed(consume_through(lexer, "*/"), TokenKind::UnclosedComment)
}

fn require_closed(is_closed: bool, error_kind: TokenKind) -> Result<(), LexError> {
    if is_closed {
        Ok(())
    } else {
        Err(LexError(error_kind))
    }
}
