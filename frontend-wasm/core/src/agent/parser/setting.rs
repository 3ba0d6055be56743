//! Properties, options and the constants that they contain.

use super::{ParseResult, Parser, push_compact};
use crate::agent::lexer::TokenKind::*;
use crate::agent::tree::{Constant, Setting, Settings};

impl Parser<'_> {
    /// Parses items between braces, with optional separators.
    pub(super) fn parse_braced<T>(
        &mut self,
        item: fn(&mut Self) -> ParseResult<T>,
    ) -> ParseResult<Vec<T>> {
        self.expect_token(OpenBrace, "`{`")?;
        let mut items = Vec::new();
        while self.has_next_braced_item() {
            push_compact(&mut items, item(self)?);
            self.consume_separator();
        }
        Ok(items)
    }

    /// Returns whether another item follows. If not, consumes the `}` or reports it as missing.
    pub(super) fn has_next_braced_item(&mut self) -> bool {
        if self.is_at_end() || self.is_at_declaration() {
            self.report_unexpected("`}`");
            return false;
        }
        !self.consume_if(CloseBrace)
    }

    pub(super) fn consume_separator(&mut self) {
        let _ = self.consume_if(Comma) || self.consume_if(Semicolon);
    }

    pub(super) fn parse_braced_settings(&mut self) -> ParseResult<Settings> {
        self.parse_braced(Self::parse_setting).map(Settings)
    }

    /// Parses the options between a statement's keyword and its block.
    pub(super) fn parse_options(&mut self) -> ParseResult<Settings> {
        let mut options = Settings::default();
        while self.is_at(Name) {
            push_compact(&mut options.0, self.parse_setting()?);
            self.consume_if(Comma);
        }
        Ok(options)
    }

    pub(super) fn parse_setting(&mut self) -> ParseResult<Setting> {
        let name = self.parse_key()?;
        if !self.consume_if(Assign) {
            self.expect_token(Colon, "`:`")?;
        }
        let start = self.next_span();
        let value = self.parse_constant()?;
        let span = self.span_from(start);
        Ok(Setting { name, value, span })
    }

    /// Parses a name, bare or quoted.
    pub(super) fn parse_key(&mut self) -> ParseResult<crate::agent::tree::Name> {
        if self.is_at(Str) {
            self.parse_label()
        } else {
            self.parse_name()
        }
    }

    fn parse_constant(&mut self) -> ParseResult<Constant> {
        self.parse_nested(|parser| {
            Ok(match parser.peek_kind(0) {
                Str | Text => Constant::Text(parser.parse_label()?.text),
                Name => Constant::Word(parser.parse_name()?),
                Int | Float => Constant::Number(parser.consume_number()),
                Minus if matches!(parser.peek_kind(1), Int | Float) => {
                    parser.consume_span();
                    Constant::Number(format!("-{}", parser.consume_number()))
                }
                OpenBrace => Constant::Object(parser.parse_braced_settings()?),
                OpenBracket => {
                    parser.consume_span();
                    Constant::List(parser.parse_separated(CloseBracket, Self::parse_list_entry)?)
                }
                _ => return parser.fail_unexpected("a value"),
            })
        })
    }

    pub(super) fn consume_number(&mut self) -> String {
        let span = self.consume_span();
        self.get_text(span).to_owned()
    }

    fn parse_list_entry(&mut self) -> ParseResult<Constant> {
        if self.peek_kind(1) == Colon && self.consume_word("fallback") {
            self.consume_span();
            return Ok(Constant::Fallback(self.parse_label()?.text));
        }
        self.parse_constant()
    }
}
