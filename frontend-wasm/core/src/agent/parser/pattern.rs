//! Patterns of `match`, `let` and `for`.

use super::{ParseResult, Parser, push_compact};
use crate::agent::lexer::TokenKind::{self, *};
use crate::agent::tree::{self, ExprKind, Pattern};

impl Parser<'_> {
    pub(super) fn parse_pattern(&mut self) -> ParseResult<Pattern> {
        self.parse_nested(|parser| {
            let start = parser.next_span();
            let negative = matches!(parser.peek_kind(1), Int | Float) && parser.consume_if(Minus);
            if let Some(kind) = parser.parse_literal()? {
                let mut literal = parser.make_expr(kind, start);
                if negative {
                    literal = parser.make_expr(ExprKind::Negate(Box::new(literal)), start);
                }
                return Ok(Pattern::Literal(literal));
            }
            match parser.peek_kind(0) {
                Name => parser.parse_named_pattern(),
                OpenParen => parser.parse_list_pattern(CloseParen),
                OpenBracket => parser.parse_list_pattern(CloseBracket),
                OpenBrace => {
                    let (entries, rest) =
                        parser.parse_items_with_rest(CloseBrace, Self::parse_entry_pattern)?;
                    Ok(Pattern::Map(entries, rest))
                }
                _ => parser.fail_unexpected("a pattern"),
            }
        })
    }

    fn parse_named_pattern(&mut self) -> ParseResult<Pattern> {
        let name = self.parse_declared_name()?;
        if !self.consume_if(ColonColon) {
            let wildcard = name.text == "_";
            return Ok(if wildcard {
                Pattern::Wildcard
            } else {
                Pattern::Binding(name)
            });
        }
        let names = Box::new((name, self.parse_name()?));
        let has_fields = self.consume_if(OpenParen);
        let fields = has_fields.then(|| self.parse_separated(CloseParen, Self::parse_pattern));
        Ok(Pattern::Variant(names, fields.transpose()?))
    }

    fn parse_list_pattern(&mut self, close: TokenKind) -> ParseResult<Pattern> {
        let (items, rest) = self.parse_items_with_rest(close, Self::parse_pattern)?;
        Ok(Pattern::List(items, rest))
    }

    fn parse_entry_pattern(&mut self) -> ParseResult<(tree::Name, Pattern)> {
        let key = self.parse_key()?;
        let pattern = if self.consume_if(Colon) {
            self.parse_pattern()?
        } else {
            Pattern::Binding(key.clone())
        };
        Ok((key, pattern))
    }

    /// Parses bracketed items, then an optional `..rest`.
    fn parse_items_with_rest<T>(
        &mut self,
        close: TokenKind,
        item: fn(&mut Self) -> ParseResult<T>,
    ) -> ParseResult<(Vec<T>, Option<tree::Name>)> {
        self.consume_span();
        let mut items = Vec::new();
        while self.is_at(DotDot) || self.has_next_item(close, items.is_empty())? {
            if self.consume_if(DotDot) {
                let rest = self.parse_declared_name()?;
                self.expect_token(close, "a closing bracket")?;
                return Ok((items, Some(rest)));
            }
            push_compact(&mut items, item(self)?);
        }
        Ok((items, None))
    }
}
