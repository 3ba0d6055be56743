//! A recovering parser: after a syntax error it skips the rest of the statement or
//! declaration and continues.

mod declaration;
mod expression;
mod pattern;
mod setting;
mod statement;
mod string;

use std::ops::{Deref, DerefMut};

use super::diagnostics::{DiagnosticKind, MAX_NESTING};
use super::lexer::{Token, TokenKind, lex_source};
use super::tree::{Expr, Label, Module, Name};
use crate::source::{Span, normalize_text};
use crate::token::{TokenCursor, split_comments};

/// The maximum number of syntax errors reported for one file.
const MAX_SYNTAX_ERRORS: usize = 200;

/// Words that cannot name a variable or a declaration.
#[rustfmt::skip]
pub const RESERVED: &[&str] = &[
    "print", "autoloop", "with_context", "try_agent", "catch_correction", "snapshot", "restore",
    "fork", "verify", "reflect", "unharnessed", "pass", "await", "receive", "before_step",
    "after_step", "on_error", "before_tool", "after_tool", "context_policy",
];

#[derive(Clone, Debug)]
pub struct Parsed {
    pub module: Module,
    /// All tokens except comments.
    pub tokens: Vec<Token>,
    pub comments: Vec<Token>,
    /// The spans of the names that were parsed as keywords, in source order.
    pub keywords: Vec<Span>,
    pub problems: Vec<(DiagnosticKind, Span)>,
}

/// Parses one file. Invalid `text` yields a partial tree.
pub fn parse_module(text: &str) -> Parsed {
    let (tokens, comments) = split_comments(lex_source(text), text.len(), TokenKind::is_comment);
    let mut parser = Parser::new(text, &tokens);
    let module = parser.parse_module();
    let Parser {
        keywords, problems, ..
    } = parser;
    Parsed {
        module,
        tokens,
        comments,
        keywords,
        problems,
    }
}

/// Parses the expression that `text` starts with, and returns it with the tokens after it.
pub(super) fn parse_leading_expression(text: &str) -> Option<(Expr, Vec<Token>)> {
    let (mut tokens, _) = split_comments(lex_source(text), text.len(), TokenKind::is_comment);
    let mut parser = Parser::new(text, &tokens);
    let expr = parser.parse_expression().ok()?;
    let position = parser.position();
    Some((expr, tokens.split_off(position)))
}

/// Appends `item` to `list` with exact capacity for the first two items. Most lists in a tree are
/// that short, and the minimum capacity of four in `Vec::push` would double its memory use.
fn push_compact<T>(list: &mut Vec<T>, item: T) {
    if list.len() < 2 {
        list.reserve_exact(1);
    }
    list.push(item);
}

/// A syntax error that has already been reported.
struct ParseError;

type ParseResult<T> = Result<T, ParseError>;

struct Parser<'a> {
    cursor: TokenCursor<'a, TokenKind>,
    depth: usize,
    /// Whether an unrecoverable error occurred, after which no error is reported.
    is_aborted: bool,
    keywords: Vec<Span>,
    problems: Vec<(DiagnosticKind, Span)>,
}

impl<'a> Deref for Parser<'a> {
    type Target = TokenCursor<'a, TokenKind>;

    fn deref(&self) -> &Self::Target {
        &self.cursor
    }
}

impl DerefMut for Parser<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.cursor
    }
}

impl<'a> Parser<'a> {
    fn new(text: &'a str, tokens: &'a [Token]) -> Self {
        Self {
            cursor: TokenCursor::new(text, tokens),
            depth: 0,
            is_aborted: false,
            keywords: Vec::new(),
            problems: Vec::new(),
        }
    }

    /// Returns the kind of the token at `offset`, or [`TokenKind::End`] past the last token.
    fn peek_kind(&self, offset: usize) -> TokenKind {
        self.peek_ahead(offset)
            .map_or(TokenKind::End, |token| token.kind)
    }

    /// Returns whether there is a token at `offset` on the same line as the token before it.
    fn continues_line(&self, offset: usize) -> bool {
        self.peek_ahead(offset)
            .is_some_and(|token| !token.starts_line)
    }

    /// Returns the text of the token at `offset` if it is a name, and otherwise `""`.
    fn peek_word(&self, offset: usize) -> &'a str {
        match self.peek_ahead(offset) {
            Some(token) if token.kind == TokenKind::Name => self.get_text(token.span),
            _ => "",
        }
    }

    /// Consumes the next token and returns its span.
    fn consume_span(&mut self) -> Span {
        self.consume_token();
        self.previous_span()
    }

    fn consume_keyword(&mut self) -> Span {
        let span = self.consume_span();
        self.keywords.push(span);
        span
    }

    fn consume_word(&mut self, word: &str) -> bool {
        let found = self.peek_word(0) == word && self.peek_kind(1) != TokenKind::Assign;
        if found {
            self.consume_keyword();
        }
        found
    }

    fn expect_token(&mut self, kind: TokenKind, expected: &'static str) -> ParseResult<Span> {
        if self.is_at(kind) {
            Ok(self.consume_span())
        } else {
            self.fail_unexpected(expected)
        }
    }

    /// `quoted` is the word between backticks, as the message shows it.
    fn expect_word(&mut self, quoted: &'static str) -> ParseResult<()> {
        if self.consume_word(quoted.trim_matches('`')) {
            Ok(())
        } else {
            self.fail_unexpected(quoted)
        }
    }

    fn parse_name(&mut self) -> ParseResult<Name> {
        let span = self.expect_token(TokenKind::Name, "a name")?;
        let text = self.get_text(span).to_owned();
        Ok(Name { text, span })
    }

    /// Parses a name that is being declared, which must not be reserved.
    fn parse_declared_name(&mut self) -> ParseResult<Name> {
        let name = self.parse_name()?;
        if RESERVED.contains(&name.text.as_str()) {
            self.report_error(DiagnosticKind::ReservedWord(name.text.clone()), name.span);
        }
        Ok(name)
    }

    fn parse_label(&mut self) -> ParseResult<Label> {
        let (opening, closing) = match self.peek_kind(0) {
            TokenKind::Str => (1, 1),
            TokenKind::Text => (3, 3),
            TokenKind::Raw => (2, 1),
            _ => return self.fail_unexpected("a string"),
        };
        let span = self.consume_span();
        let quoted = self.get_text(span);
        let text = quoted.get(opening..quoted.len() - closing);
        let text = normalize_text(text.unwrap_or_default()).into_owned();
        Ok(Label { text, span })
    }

    /// Parses comma-separated items up to and including `close`. A trailing comma is allowed.
    fn parse_separated<T>(
        &mut self,
        close: TokenKind,
        item: fn(&mut Self) -> ParseResult<T>,
    ) -> ParseResult<Vec<T>> {
        let mut items = Vec::new();
        while self.has_next_item(close, items.is_empty())? {
            push_compact(&mut items, item(self)?);
        }
        Ok(items)
    }

    /// Consumes the comma or `close` after a list item, and returns whether another item follows.
    fn has_next_item(&mut self, close: TokenKind, is_first: bool) -> ParseResult<bool> {
        if is_first || self.consume_if(TokenKind::Comma) {
            return Ok(!self.consume_if(close));
        }
        let expected = match close {
            TokenKind::CloseParen => "`,` or `)`",
            TokenKind::CloseBracket => "`,` or `]`",
            _ => "`,` or `}`",
        };
        self.expect_token(close, expected).map(|_| false)
    }

    fn increase_depth(&mut self) -> ParseResult<()> {
        if self.depth == MAX_NESTING {
            self.report_error(DiagnosticKind::TooDeep, self.next_span());
            self.is_aborted = true;
            self.seek_to(usize::MAX);
            return Err(ParseError);
        }
        self.depth += 1;
        Ok(())
    }

    fn parse_nested<T>(
        &mut self,
        parse: impl FnOnce(&mut Self) -> ParseResult<T>,
    ) -> ParseResult<T> {
        self.increase_depth()?;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    /// Moves back to `position` and discards the keywords recorded after it.
    fn rewind_to(&mut self, position: usize) {
        self.seek_to(position);
        let start = self.next_span().start;
        let retained_count = self.keywords.partition_point(|span| span.start < start);
        self.keywords.truncate(retained_count);
    }

    /// Skips the remainder of the invalid construct that began at token `start`: past the braces
    /// that it opened, to a `;`, a new line or the `}` of its parent.
    fn skip_invalid_construct(&mut self, start: usize) {
        let error_position = self.position().max(start + 1);
        self.cursor.seek_to(if self.is_aborted {
            error_position
        } else {
            start
        });
        let mut brace_depth = 0_usize;
        while let Some(token) = self.peek_ahead(0) {
            let can_resume = self.position() >= error_position;
            let ends_construct = token.starts_line || token.kind == TokenKind::CloseBrace;
            if can_resume && (self.is_at_declaration() || (brace_depth == 0 && ends_construct)) {
                return;
            }
            self.consume_token();
            match token.kind {
                TokenKind::OpenBrace => brace_depth += 1,
                TokenKind::CloseBrace => brace_depth = brace_depth.saturating_sub(1),
                TokenKind::Semicolon if can_resume && brace_depth == 0 => return,
                _ => {}
            }
        }
    }

    fn report_error(&mut self, problem: DiagnosticKind, span: Span) {
        let is_duplicate = self.problems.last().is_some_and(|last| last.1 >= span);
        if !self.is_aborted && !is_duplicate && self.problems.len() < MAX_SYNTAX_ERRORS {
            self.problems.push((problem, span));
        }
    }

    fn fail_with<T>(&mut self, problem: DiagnosticKind, span: Span) -> ParseResult<T> {
        self.report_error(problem, span);
        Err(ParseError)
    }

    fn fail_unsupported<T>(&mut self, feature: &'static str) -> ParseResult<T> {
        self.fail_with(
            DiagnosticKind::Unsupported(feature.into()),
            self.next_span(),
        )
    }

    fn fail_unexpected<T>(&mut self, expected: &'static str) -> ParseResult<T> {
        self.report_unexpected(expected);
        Err(ParseError)
    }

    fn report_unexpected(&mut self, expected: &'static str) {
        let (kind, span) = (self.peek_kind(0), self.next_span());
        let found = match kind {
            TokenKind::UnclosedString | TokenKind::UnclosedComment => {
                let opening = Span::from(span.range().start..span.range().start + 1);
                let comment = kind == TokenKind::UnclosedComment;
                self.report_error(DiagnosticKind::Unclosed { comment }, opening);
                // The token extends to the end of the file, so later errors would be spurious.
                self.is_aborted = true;
                return;
            }
            TokenKind::End => "the end of the file".to_owned(),
            TokenKind::Str | TokenKind::Text | TokenKind::Raw => "a string".to_owned(),
            _ => format!("`{:.40}`", self.get_text(span)),
        };
        self.report_error(DiagnosticKind::Expected { expected, found }, span);
    }
}
