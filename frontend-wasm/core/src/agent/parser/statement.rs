//! Blocks and statements.

use super::{ParseResult, Parser, push_compact};
use crate::agent::diagnostics::DiagnosticKind;
use crate::agent::lexer::TokenKind::*;
use crate::agent::tree::{
    self, Block, Catch, ExprKind, For, Hook, Pattern, SemanticIf, Statement, StatementKind, Step,
};

type StatementResult = ParseResult<StatementKind>;

impl Parser<'_> {
    pub(super) fn parse_block(&mut self) -> ParseResult<Block> {
        let start = self.expect_token(OpenBrace, "`{`")?;
        self.increase_depth()?;
        let mut statements = Vec::new();
        while self.has_next_braced_item() {
            let (position, first) = (self.position(), self.next_span());
            match self.parse_statement() {
                Ok(kind) => {
                    let span = self.span_from(first);
                    push_compact(&mut statements, Statement { kind, span });
                }
                Err(_) => self.skip_invalid_construct(position),
            }
            while self.consume_if(Semicolon) {}
        }
        self.depth -= 1;
        let span = self.span_from(start);
        Ok(Block { statements, span })
    }

    fn parse_statement(&mut self) -> StatementResult {
        let next = self.peek_kind(1);
        if self.is_at(Name) && next == Assign {
            return self.parse_assignment();
        }
        let rest: fn(&mut Self) -> StatementResult = match self.peek_word(0) {
            _ if next == Dot => return self.parse_expression_statement(),
            "print" => Self::parse_print,
            "if" => Self::parse_if,
            "return" => Self::parse_return,
            "let" => Self::parse_let,
            "assert" => |parser| Ok(StatementKind::Assert(parser.parse_expression()?)),
            "break" => |_| Ok(StatementKind::Break),
            "continue" => |_| Ok(StatementKind::Continue),
            "while" => |parser| {
                Ok(StatementKind::While(
                    parser.parse_expression()?,
                    parser.parse_block()?,
                ))
            },
            "for" => Self::parse_for,
            "loop" if next == OpenBrace => Self::parse_loop,
            "try" if next == OpenBrace => Self::parse_try,
            "try_agent" => Self::parse_try_agent,
            "semantic_if" if next == OpenParen => {
                return self.fail_unsupported("`semantic_if (value, \"condition\")`");
            }
            "semantic_if" => Self::parse_semantic_if,
            "autoloop" => |parser| {
                Ok(StatementKind::Autoloop(
                    parser.parse_options()?,
                    parser.parse_block()?,
                ))
            },
            "with_context" => |parser| {
                Ok(StatementKind::WithContext(
                    parser.parse_options()?,
                    parser.parse_block()?,
                ))
            },
            "context_policy" => |parser| {
                Ok(StatementKind::ContextPolicy(
                    parser.parse_braced_settings()?,
                ))
            },
            "verify" => Self::parse_verify,
            "reflect" => |parser| Ok(StatementKind::Reflect(parser.parse_label()?)),
            "restore" => Self::parse_restore,
            "pass" => Self::parse_pass,
            "before_step" => |parser| parser.parse_hook(Hook::BeforeStep),
            "after_step" => |parser| parser.parse_hook(Hook::AfterStep),
            "before_tool" => |parser| parser.parse_tool_hook(Hook::BeforeTool),
            "after_tool" => |parser| parser.parse_tool_hook(Hook::AfterTool),
            "on_error" => Self::parse_error_hook,
            "unharnessed" => Self::parse_unharnessed,
            "python" if next == Bang => Self::parse_python,
            "defer" if self.is_operand_next() => return self.fail_unsupported("`defer`"),
            _ => return self.parse_expression_statement(),
        };
        self.consume_keyword();
        rest(self)
    }

    fn parse_assignment(&mut self) -> StatementResult {
        let name = self.parse_declared_name()?;
        self.consume_span();
        Ok(StatementKind::Assign(name, Vec::new(), self.parse_value()?))
    }

    fn parse_expression_statement(&mut self) -> StatementResult {
        let expr = self.parse_value()?;
        if !self.consume_if(Assign) {
            return Ok(StatementKind::Expr(expr));
        }
        if let ExprKind::Access(base, path) = expr.kind
            && let ExprKind::Name(text) = base.kind
            && !path.iter().any(|step| matches!(step, Step::Call(_)))
        {
            let span = base.span;
            let name = tree::Name { text, span };
            return Ok(StatementKind::Assign(name, path, self.parse_value()?));
        }
        self.fail_with(DiagnosticKind::NotAssignable, expr.span)
    }

    fn parse_let(&mut self) -> StatementResult {
        let pattern = self.parse_pattern()?;
        self.expect_token(Assign, "`=`")?;
        Ok(StatementKind::Let(pattern, self.parse_value()?))
    }

    fn parse_print(&mut self) -> StatementResult {
        let start = self.position();
        if self.consume_if(OpenParen) {
            let arguments = self.parse_separated(CloseParen, Self::parse_argument)?;
            if arguments.iter().any(|argument| argument.name.is_some()) {
                // The function of that name takes `sep` and `end`.
                self.rewind_to(start - 1);
                return self.parse_expression_statement();
            }
            if !self.is_expression_continued() {
                let values = arguments.into_iter().map(|argument| argument.value);
                return Ok(StatementKind::Print(values.collect()));
            }
            // The brackets only grouped, as in `print (a + b) * 2`.
            self.rewind_to(start);
        }
        Ok(StatementKind::Print(vec![self.parse_expression()?]))
    }

    fn parse_return(&mut self) -> StatementResult {
        let has_value = !matches!(self.peek_kind(0), Semicolon | CloseBrace);
        let value = has_value.then(|| self.parse_value()).transpose()?;
        Ok(StatementKind::Return(value))
    }

    fn parse_if(&mut self) -> StatementResult {
        let mut branches = Vec::new();
        loop {
            push_compact(
                &mut branches,
                (self.parse_expression()?, self.parse_block()?),
            );
            if !self.consume_word("else") {
                return Ok(StatementKind::If(branches, None));
            }
            if !self.consume_word("if") {
                return Ok(StatementKind::If(branches, Some(self.parse_block()?)));
            }
        }
    }

    fn parse_for(&mut self) -> StatementResult {
        let (item, index) = if self.peek_word(1) != "in" && self.consume_word("each") {
            let item = Pattern::Binding(self.parse_declared_name()?);
            (
                item,
                self.consume_if(Comma)
                    .then(|| self.parse_declared_name())
                    .transpose()?,
            )
        } else {
            (self.parse_pattern()?, None)
        };
        self.expect_word("`in`")?;
        Ok(StatementKind::For(Box::new(For {
            item,
            index,
            items: self.parse_expression()?,
            body: self.parse_block()?,
        })))
    }

    fn parse_loop(&mut self) -> StatementResult {
        let body = self.parse_block()?;
        self.expect_word("`until`")?;
        self.expect_token(OpenParen, "`(`")?;
        let condition = self.parse_expression()?;
        self.expect_token(CloseParen, "`)`")?;
        Ok(StatementKind::LoopUntil(body, condition))
    }

    fn parse_semantic_if(&mut self) -> StatementResult {
        let condition = self.parse_label()?;
        let mut fast_match = None;
        if self.consume_word("fast_match") {
            self.consume_if(Colon);
            fast_match = Some(self.parse_label()?);
        }
        self.expect_word("`against`")?;
        Ok(StatementKind::SemanticIf(Box::new(SemanticIf {
            condition,
            fast_match,
            subject: self.parse_expression()?,
            then: self.parse_block()?,
            otherwise: self
                .consume_word("else")
                .then(|| self.parse_block())
                .transpose()?,
        })))
    }

    fn parse_try(&mut self) -> StatementResult {
        let body = self.parse_block()?;
        self.expect_word("`catch`")?;
        let catch = Catch {
            binding: self.parse_parenthesized_name()?,
            error_type: None,
            body: self.parse_block()?,
        };
        Ok(StatementKind::Try(body, vec![catch]))
    }

    fn parse_try_agent(&mut self) -> StatementResult {
        let body = self.parse_block()?;
        self.expect_word("`catch_correction`")?;
        let mut catches = Vec::new();
        while catches.is_empty() || self.consume_word("catch_correction") {
            let (binding, error_type) = self.parse_typed_binding()?;
            push_compact(
                &mut catches,
                Catch {
                    binding,
                    error_type: Some(error_type),
                    body: self.parse_block()?,
                },
            );
        }
        Ok(StatementKind::Try(body, catches))
    }

    fn parse_verify(&mut self) -> StatementResult {
        if self.peek_word(1) == "against" {
            let predicate = self.parse_label()?;
            self.consume_keyword();
            return Ok(StatementKind::VerifyThat(
                predicate,
                self.parse_expression()?,
            ));
        }
        let value = self.parse_expression()?;
        if self.peek_word(0) != "satisfies" && matches!(value.kind, ExprKind::Access(..)) {
            let feature = "`verify value.method()`".into();
            return self.fail_with(DiagnosticKind::Unsupported(feature), value.span);
        }
        self.expect_word("`satisfies`")?;
        Ok(StatementKind::VerifyType(value, self.parse_type()?))
    }

    fn parse_restore(&mut self) -> StatementResult {
        let snapshot = self.parse_parenthesized_name()?;
        let start = self.position();
        let mut condition = self
            .consume_word("if")
            .then(|| self.parse_expression())
            .transpose()?;
        if condition.is_some() && self.is_at(OpenBrace) {
            // The `if` began the next statement.
            self.rewind_to(start);
            condition = None;
        }
        Ok(StatementKind::Restore(snapshot, condition))
    }

    fn parse_pass(&mut self) -> StatementResult {
        let message = self.parse_expression()?;
        self.expect_word("`to`")?;
        Ok(StatementKind::Pass(message, self.parse_name()?))
    }

    fn parse_hook(&mut self, hook: Hook) -> StatementResult {
        Ok(StatementKind::Hook(hook, self.parse_block()?))
    }

    fn parse_tool_hook(&mut self, hook: fn(tree::Name) -> Hook) -> StatementResult {
        let tool = self.parse_parenthesized_name()?;
        self.parse_hook(hook(tool))
    }

    fn parse_error_hook(&mut self) -> StatementResult {
        let (binding, error_type) = self.parse_typed_binding()?;
        self.parse_hook(Hook::OnError {
            binding,
            error_type,
        })
    }

    fn parse_unharnessed(&mut self) -> StatementResult {
        let mut reason = None;
        if self.consume_if(OpenParen) {
            reason = Some(self.parse_label()?);
            self.expect_token(CloseParen, "`)`")?;
        }
        Ok(StatementKind::Unharnessed(reason, self.parse_block()?))
    }

    fn parse_python(&mut self) -> StatementResult {
        self.consume_span();
        if !self.is_at(Text) {
            return self.fail_unexpected("Python between `\"\"\"`");
        }
        Ok(StatementKind::Python(self.parse_label()?))
    }

    fn parse_parenthesized_name(&mut self) -> ParseResult<tree::Name> {
        self.expect_token(OpenParen, "`(`")?;
        let name = self.parse_name()?;
        self.expect_token(CloseParen, "`)`")?;
        Ok(name)
    }

    fn parse_typed_binding(&mut self) -> ParseResult<(tree::Name, tree::Name)> {
        self.expect_token(OpenParen, "`(`")?;
        let binding = self.parse_declared_name()?;
        self.expect_token(Colon, "`:`")?;
        let error_type = self.parse_name()?;
        self.expect_token(CloseParen, "`)`")?;
        Ok((binding, error_type))
    }
}
