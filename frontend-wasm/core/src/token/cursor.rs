//! A position in a list of tokens.

use std::fmt;
use std::iter::{Copied, Enumerate};
use std::slice;

use winnow::error::Needed;
use winnow::stream::{Offset, Stream};

use super::Token;
use crate::source::Span;

/// Reads the `tokens` of `source` in order. It is also a winnow [`Stream`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct TokenCursor<'a, K> {
    source: &'a str,
    tokens: &'a [Token<K>],
    /// The index of the next token. It is at most `tokens.len()`.
    position: usize,
}

impl<'a, K: Copy + PartialEq> TokenCursor<'a, K> {
    pub fn new(source: &'a str, tokens: &'a [Token<K>]) -> Self {
        Self {
            source,
            tokens,
            position: 0,
        }
    }

    pub fn source(&self) -> &'a str {
        self.source
    }

    pub fn position(&self) -> usize {
        self.position
    }

    /// Moves to the token at `position`, or to the end if there is none.
    pub fn seek_to(&mut self, position: usize) {
        self.position = position.min(self.tokens.len());
    }

    /// Returns the token `offset` tokens after the next one.
    pub fn peek_ahead(&self, offset: usize) -> Option<Token<K>> {
        self.tokens.get(self.position + offset).copied()
    }

    /// Returns the text of the token at `offset`, or `""` past the last token.
    pub fn peek_text(&self, offset: usize) -> &'a str {
        self.peek_ahead(offset)
            .map_or("", |token| self.get_text(token.span))
    }

    pub fn get_text(&self, span: Span) -> &'a str {
        span.get_text(self.source)
    }

    /// Returns whether the next token has `kind`.
    pub fn is_at(&self, kind: K) -> bool {
        self.peek_ahead(0).is_some_and(|token| token.kind == kind)
    }

    pub fn is_at_end(&self) -> bool {
        self.position == self.tokens.len()
    }

    pub fn is_at_line_start(&self) -> bool {
        self.peek_ahead(0).is_some_and(|token| token.starts_line)
    }

    /// Consumes the next token, if there is one.
    pub fn consume_token(&mut self) -> Option<Token<K>> {
        let token = self.peek_ahead(0)?;
        self.position += 1;
        Some(token)
    }

    /// Consumes the next token if it has `kind`, and returns whether it did.
    pub fn consume_if(&mut self, kind: K) -> bool {
        let is_match = self.is_at(kind);
        self.position += usize::from(is_match);
        is_match
    }

    pub fn consumed_tokens(&self) -> &'a [Token<K>] {
        self.tokens.get(..self.position).unwrap_or_default()
    }

    fn remaining_tokens(&self) -> &'a [Token<K>] {
        self.tokens.get(self.position..).unwrap_or_default()
    }

    /// Returns the span of the next token. At the end, returns that of the last token.
    pub fn next_span(&self) -> Span {
        self.peek_ahead(0)
            .map_or_else(|| self.previous_span(), |token| token.span)
    }

    /// Returns the span of the last consumed token, or an empty span if there is none.
    pub fn previous_span(&self) -> Span {
        let previous = self.consumed_tokens().last();
        previous.map(|token| token.span).unwrap_or_default()
    }

    /// Returns the span from `start` to the end of the last consumed token.
    pub fn span_from(&self, start: Span) -> Span {
        let previous = self.consumed_tokens().last();
        previous.map_or(start, |token| start.extend_to(token.span))
    }
}

impl<K> Offset for TokenCursor<'_, K> {
    fn offset_from(&self, start: &Self) -> usize {
        self.position - start.position
    }
}

impl<'a, K: Copy + PartialEq + fmt::Debug> Stream for TokenCursor<'a, K> {
    type Token = Token<K>;
    type Slice = &'a [Token<K>];
    type IterOffsets = Enumerate<Copied<slice::Iter<'a, Token<K>>>>;
    type Checkpoint = Self;

    fn iter_offsets(&self) -> Self::IterOffsets {
        self.remaining_tokens().iter().copied().enumerate()
    }

    fn eof_offset(&self) -> usize {
        self.remaining_tokens().len()
    }

    fn next_token(&mut self) -> Option<Token<K>> {
        self.consume_token()
    }

    fn peek_token(&self) -> Option<Token<K>> {
        self.peek_ahead(0)
    }

    fn offset_for<P: Fn(Token<K>) -> bool>(&self, predicate: P) -> Option<usize> {
        self.remaining_tokens().offset_for(predicate)
    }

    fn offset_at(&self, token_count: usize) -> Result<usize, Needed> {
        self.remaining_tokens().offset_at(token_count)
    }

    fn next_slice(&mut self, offset: usize) -> Self::Slice {
        let tokens = self.peek_slice(offset);
        self.position += offset;
        tokens
    }

    fn peek_slice(&self, offset: usize) -> Self::Slice {
        self.remaining_tokens().peek_slice(offset)
    }

    fn checkpoint(&self) -> Self {
        *self
    }

    fn reset(&mut self, checkpoint: &Self) {
        *self = *checkpoint;
    }

    fn trace(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:?}", self.remaining_tokens())
    }
}
