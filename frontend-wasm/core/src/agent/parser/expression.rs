//! Expressions, by precedence climbing.

use super::{ParseResult, Parser, push_compact};
use crate::agent::diagnostics::DiagnosticKind;
use crate::agent::lexer::TokenKind::*;
use crate::agent::tree::{self, Argument, Arm, Expr, ExprKind, Operator, Stage, Step};
use crate::source::Span;

/// Precedence levels, from lowest to highest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Any,
    Or,
    And,
    Not,
    Fallback,
    Coalesce,
    Pipeline,
    Comparison,
    Sum,
    Product,
}

impl Parser<'_> {
    /// Parses the right side of an assignment or an expression statement, where `match`, `spawn`,
    /// `await`, `snapshot` and `fork` are also allowed.
    pub(super) fn parse_value(&mut self) -> ParseResult<Expr> {
        let start = self.next_span();
        let rest: fn(&mut Self) -> ParseResult<ExprKind> = match self.peek_word(0) {
            "match" if self.is_operand_next() => Self::parse_match,
            "spawn" if self.peek_kind(1) == Name && self.peek_kind(2) == OpenParen => {
                Self::parse_spawn
            }
            "await" => |parser| Ok(ExprKind::Await(parser.parse_name()?)),
            "snapshot" => Self::parse_snapshot,
            "fork" => Self::parse_fork,
            _ => return self.parse_expression_with_handler(),
        };
        self.consume_keyword();
        let kind = rest(self)?;
        Ok(self.make_expr(kind, start))
    }

    fn parse_expression_with_handler(&mut self) -> ParseResult<Expr> {
        let value = self.parse_expression()?;
        let start = value.span;
        let kind = if self.consume_if(Question) {
            ExprKind::Propagate(Box::new(value))
        } else if self.consume_word("otherwise") {
            ExprKind::Otherwise(Box::new(value), Box::new(self.parse_body()?))
        } else {
            return Ok(value);
        };
        Ok(self.make_expr(kind, start))
    }

    pub(super) fn parse_expression(&mut self) -> ParseResult<Expr> {
        self.parse_above_precedence(Level::Any)
    }

    pub(super) fn make_expr(&self, kind: ExprKind, start: Span) -> Expr {
        let span = self.span_from(start);
        Expr { kind, span }
    }

    /// Returns whether the next token is followed on its line by the start of an operand.
    pub(super) fn is_operand_next(&self) -> bool {
        self.continues_line(1)
            && matches!(
                self.peek_kind(1),
                OpenParen | OpenBracket | Name | Int | Float | Str | Text
            )
    }

    pub(super) fn is_expression_continued(&self) -> bool {
        self.peek_operator().is_some() || self.is_at(Dot)
    }

    /// Returns the next token as a binary operator. Pipeline stages have a level but no [`Operator`].
    fn peek_operator(&self) -> Option<(Level, Option<Operator>)> {
        let (level, operator) = match self.peek_kind(0) {
            Star => (Level::Product, Operator::Multiply),
            Slash => (Level::Product, Operator::Divide),
            Percent => (Level::Product, Operator::Remainder),
            Plus => (Level::Sum, Operator::Add),
            Minus => (Level::Sum, Operator::Subtract),
            Equal => (Level::Comparison, Operator::Equal),
            NotEqual => (Level::Comparison, Operator::NotEqual),
            Less => (Level::Comparison, Operator::Less),
            LessEqual => (Level::Comparison, Operator::LessEqual),
            Greater => (Level::Comparison, Operator::Greater),
            GreaterEqual => (Level::Comparison, Operator::GreaterEqual),
            Then | Pipe | FanOut | Merge => return Some((Level::Pipeline, None)),
            Coalesce => (Level::Coalesce, Operator::Coalesce),
            Name if !matches!(self.peek_kind(1), Assign | Dot) => match self.peek_word(0) {
                "fallback" => (Level::Fallback, Operator::Fallback),
                "and" => (Level::And, Operator::And),
                "or" => (Level::Or, Operator::Or),
                _ => return None,
            },
            _ => return None,
        };
        Some((level, Some(operator)))
    }

    fn parse_above_precedence(&mut self, min_level: Level) -> ParseResult<Expr> {
        self.parse_nested(|parser| {
            let mut left = parser.parse_unary()?;
            let mut max_level = None;
            while let Some((level, _)) = parser.peek_operator()
                && level > min_level
                && max_level.is_none_or(|max_level| level < max_level)
            {
                max_level = Some(level);
                left = match level {
                    Level::Pipeline => parser.parse_pipeline(left)?,
                    _ => parser.parse_chain(left, level)?,
                };
            }
            Ok(left)
        })
    }

    fn parse_chain(&mut self, first: Expr, level: Level) -> ParseResult<Expr> {
        let start = first.span;
        let mut rest = Vec::new();
        while let Some((found, Some(operator))) = self.peek_operator()
            && found == level
        {
            if level == Level::Comparison && !rest.is_empty() {
                return self.fail_with(DiagnosticKind::ChainedComparison, self.next_span());
            }
            if level == Level::Coalesce
                && self.peek_kind(1) == OpenBrace
                && self.peek_kind(2) != CloseBrace
            {
                return self.fail_unsupported("branching by intent with `?? { … }`");
            }
            if self.is_at(Name) {
                self.consume_keyword();
            } else {
                self.consume_span();
            }
            let operand = self.parse_above_precedence(level)?;
            if level == Level::Coalesce && rest.is_empty() && self.consume_if(Colon) {
                let route = Box::new([first, operand, self.parse_above_precedence(level)?]);
                return Ok(self.make_expr(ExprKind::Route(route), start));
            }
            push_compact(&mut rest, (operator, operand));
        }
        Ok(self.make_expr(ExprKind::Chain(Box::new(first), rest), start))
    }

    fn parse_pipeline(&mut self, input: Expr) -> ParseResult<Expr> {
        let start = input.span;
        let mut stages = Vec::new();
        while let kind @ (Then | Pipe | FanOut | Merge) = self.peek_kind(0) {
            self.consume_span();
            push_compact(
                &mut stages,
                match kind {
                    Then => Stage::Agent(self.parse_stage_agent()?),
                    Merge => Stage::Merge(self.parse_stage_agent()?),
                    Pipe => Stage::Apply(self.parse_nested(Self::parse_term)?),
                    _ => {
                        self.expect_token(OpenBracket, "a list of agents")?;
                        Stage::FanOut(self.parse_separated(CloseBracket, Self::parse_name)?)
                    }
                },
            );
        }
        Ok(self.make_expr(ExprKind::Pipeline(Box::new(input), stages), start))
    }

    fn parse_stage_agent(&mut self) -> ParseResult<tree::Name> {
        let stage = self.parse_nested(Self::parse_term)?;
        match stage.get_stage_agent() {
            Some(agent) => Ok(agent),
            None => self.fail_with(DiagnosticKind::InvalidStage, stage.span),
        }
    }

    fn parse_unary(&mut self) -> ParseResult<Expr> {
        let start = self.next_span();
        let kind = if self.consume_if(Minus) {
            ExprKind::Negate(Box::new(self.parse_above_precedence(Level::Product)?))
        } else if self.peek_word(0) == "not"
            && (self.is_operand_next() || self.peek_kind(1) == Minus)
        {
            self.consume_keyword();
            ExprKind::Not(Box::new(self.parse_above_precedence(Level::Not)?))
        } else {
            return self.parse_term();
        };
        Ok(self.make_expr(kind, start))
    }

    fn parse_term(&mut self) -> ParseResult<Expr> {
        let start = self.next_span();
        let base = self.parse_atom()?;
        let mut steps = Vec::new();
        while let Some(token) = self.peek_ahead(0) {
            let opens = matches!(token.kind, OpenParen | OpenBracket) && !token.starts_line;
            if !opens && token.kind != Dot {
                break;
            }
            self.consume_span();
            push_compact(
                &mut steps,
                match token.kind {
                    Dot => Step::Field(self.parse_name()?),
                    OpenParen => {
                        Step::Call(self.parse_separated(CloseParen, Self::parse_argument)?)
                    }
                    _ => {
                        let index = self.parse_expression()?;
                        self.expect_token(CloseBracket, "`]`")?;
                        Step::Index(index)
                    }
                },
            );
        }
        if steps.is_empty() {
            return Ok(base);
        }
        Ok(self.make_expr(ExprKind::Access(Box::new(base), steps), start))
    }

    fn parse_atom(&mut self) -> ParseResult<Expr> {
        let start = self.next_span();
        let kind = if let Some(literal) = self.parse_literal()? {
            literal
        } else if self.is_at(Name) {
            self.parse_reference()?
        } else if self.consume_if(OpenBracket) {
            ExprKind::List(self.parse_separated(CloseBracket, Self::parse_expression)?)
        } else if self.consume_if(OpenBrace) {
            ExprKind::Map(self.parse_separated(CloseBrace, Self::parse_map_entry)?)
        } else if self.consume_if(OpenParen) {
            let mut inner = self.parse_expression()?;
            self.expect_token(CloseParen, "`)`")?;
            // A name's span excludes the parentheses, because a rename replaces that span.
            if inner.name().is_none() {
                inner.span = self.span_from(start);
            }
            return Ok(inner);
        } else {
            return self.fail_unexpected("an expression");
        };
        Ok(self.make_expr(kind, start))
    }

    fn parse_reference(&mut self) -> ParseResult<ExprKind> {
        if self.peek_word(0) == "template" && self.peek_kind(1) == Text {
            return self.fail_unsupported("templates (`template`)");
        }
        let name = self.parse_name()?;
        Ok(if self.consume_if(ColonColon) {
            ExprKind::Variant(Box::new((name, self.parse_name()?)))
        } else {
            ExprKind::Name(name.text)
        })
    }

    pub(super) fn parse_literal(&mut self) -> ParseResult<Option<ExprKind>> {
        Ok(Some(match self.peek_kind(0) {
            Int => ExprKind::Int(self.consume_number()),
            Float => {
                let span = self.consume_span();
                match self.get_text(span).parse::<f64>() {
                    Ok(number) if number.is_finite() => ExprKind::Float(number),
                    _ => return self.fail_with(DiagnosticKind::FloatTooLarge, span),
                }
            }
            Str => self.parse_string(),
            Text => ExprKind::Text(self.parse_label()?.text),
            _ => {
                let kind = match self.peek_word(0) {
                    "true" | "True" => ExprKind::Bool(true),
                    "false" | "False" => ExprKind::Bool(false),
                    "null" | "None" => ExprKind::Null,
                    _ => return Ok(None),
                };
                self.consume_keyword();
                kind
            }
        }))
    }

    fn parse_map_entry(&mut self) -> ParseResult<(Expr, Expr)> {
        let span = self.next_span();
        let kind = match self.peek_kind(0) {
            Str => self.parse_string(),
            Name => ExprKind::Text(self.parse_name()?.text),
            _ => return self.fail_unexpected("a key"),
        };
        self.expect_token(Colon, "`:`")?;
        Ok((Expr { kind, span }, self.parse_expression()?))
    }

    pub(super) fn parse_argument(&mut self) -> ParseResult<Argument> {
        let named = self.is_at(Name) && matches!(self.peek_kind(1), Assign | Colon);
        let mut name = None;
        if named {
            name = Some(self.parse_name()?);
            self.consume_token();
        }
        let value = self.parse_expression()?;
        Ok(Argument { name, value })
    }

    /// Parses a block or an expression. Braces are a block unless they start with a key.
    fn parse_body(&mut self) -> ParseResult<Expr> {
        if self.is_at(OpenBrace) && self.peek_kind(2) != Colon {
            let block = self.parse_block()?;
            let span = block.span;
            let kind = ExprKind::Block(block);
            return Ok(Expr { kind, span });
        }
        self.parse_expression()
    }

    fn parse_match(&mut self) -> ParseResult<ExprKind> {
        let subject = Box::new(self.parse_expression()?);
        if self.peek_word(1) == "intent" && self.peek_kind(2) == OpenParen {
            let arms = self.parse_braced(Self::parse_intent_arm)?;
            return Ok(ExprKind::MatchIntent(subject, arms));
        }
        Ok(ExprKind::Match(
            subject,
            self.parse_braced(Self::parse_arm)?,
        ))
    }

    fn parse_intent_arm(&mut self) -> ParseResult<(Option<tree::Label>, Expr)> {
        let mut label = None;
        if !self.consume_word("_") {
            self.expect_word("`intent`")?;
            self.expect_token(OpenParen, "`(`")?;
            label = Some(self.parse_label()?);
            self.expect_token(CloseParen, "`)`")?;
        }
        self.expect_token(FatArrow, "`=>`")?;
        Ok((label, self.parse_body()?))
    }

    fn parse_arm(&mut self) -> ParseResult<Arm> {
        let pattern = self.parse_pattern()?;
        let mut guard = self.parse_guard()?;
        self.expect_token(FatArrow, "`=>`")?;
        let body = self.parse_body()?;
        if guard.is_none() {
            guard = self.parse_guard()?;
        }
        Ok(Arm {
            pattern,
            guard,
            body,
        })
    }

    fn parse_guard(&mut self) -> ParseResult<Option<Expr>> {
        self.consume_word("if")
            .then(|| self.parse_expression())
            .transpose()
    }

    fn parse_spawn(&mut self) -> ParseResult<ExprKind> {
        let agent = Box::new(self.parse_name()?);
        self.consume_span();
        let arguments = self.parse_separated(CloseParen, Self::parse_argument)?;
        Ok(ExprKind::Spawn(agent, arguments))
    }

    fn parse_snapshot(&mut self) -> ParseResult<ExprKind> {
        self.expect_token(OpenParen, "`(`")?;
        self.expect_token(CloseParen, "`)`")?;
        Ok(ExprKind::Snapshot)
    }

    fn parse_fork(&mut self) -> ParseResult<ExprKind> {
        self.expect_token(OpenBracket, "`[`")?;
        let branches = self.parse_separated(CloseBracket, Self::parse_argument)?;
        let branches = branches
            .into_iter()
            .map(|branch| (branch.name, branch.value));
        self.expect_word("`merge`")?;
        Ok(ExprKind::Fork(
            branches.collect(),
            Box::new(self.parse_name()?),
        ))
    }
}
