//! Tokens of language 3.0. Every character other than white space belongs to a token.

use logos::{Lexer, Logos};

use crate::source::BOM;
use crate::token::{
    consume_line, consume_string_body, consume_through, is_line_break, read_tokens,
};

pub const TRIPLE_QUOTE: &str = "\"\"\"";

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\x0C\r\n]+")]
pub enum Kind {
    #[regex("[A-Za-z_][A-Za-z0-9_]*")]
    Name,
    #[regex(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")]
    Number,
    /// Either kind of string, closed or not.
    #[token("\"", lex_string)]
    String,
    #[token("//", consume_line)]
    Comment,
    /// Not part of the language, but lexed as one token so that it causes one error.
    #[token("/*", lex_block_comment)]
    BlockComment,
    #[token("{")]
    OpenBrace,
    #[token("}")]
    CloseBrace,
    #[token("(")]
    OpenParen,
    #[token(")")]
    CloseParen,
    #[token("[")]
    OpenBracket,
    #[token("]")]
    CloseBracket,
    #[token(",")]
    Comma,
    #[token(":")]
    Colon,
    #[token(".")]
    Dot,
    #[token("->")]
    Arrow,
    #[token("=")]
    Equals,
    #[token("?")]
    Question,
    #[token("|")]
    Pipe,
    Unknown,
}

impl Kind {
    pub fn is_comment(self) -> bool {
        matches!(self, Self::Comment | Self::BlockComment)
    }

    pub fn is_opening(self) -> bool {
        matches!(self, Self::OpenBrace | Self::OpenParen | Self::OpenBracket)
    }

    pub fn is_closing(self) -> bool {
        matches!(
            self,
            Self::CloseBrace | Self::CloseParen | Self::CloseBracket
        )
    }
}

pub type Token = crate::token::Token<Kind>;

/// Splits `source` into tokens, comments included.
pub fn tokenize_source(source: &str) -> impl Iterator<Item = Token> {
    let mut lexer = Kind::lexer(source);
    if source.starts_with(BOM) {
        lexer.bump(BOM.len_utf8());
    }
    read_tokens(lexer, |()| Kind::Unknown)
}

fn lex_string(lexer: &mut Lexer<Kind>) {
    if !lexer.remainder().starts_with("\"\"") {
        consume_string_body(lexer, is_line_break);
        return;
    }
    lexer.bump(2);
    consume_through(lexer, TRIPLE_QUOTE);
    // In a run of more than three quotes, the last three close the string.
    let remainder = lexer.remainder();
    lexer.bump(remainder.len() - remainder.trim_start_matches('"').len());
}

fn lex_block_comment(lexer: &mut Lexer<Kind>) {
    consume_through(lexer, "*/");
}
