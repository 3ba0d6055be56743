//! Files and their declarations.

use super::{ParseResult, Parser, push_compact};
use crate::agent::diagnostics::DiagnosticKind;
use crate::agent::lexer::TokenKind::{self, *};
use crate::agent::tree::{
    self, Agent, Declaration, DeclarationKind, Field, Function, Module, Parameter, Settings, Tool,
    Type, Use, Variant,
};

type DeclarationResult = ParseResult<(tree::Name, DeclarationKind)>;

impl Parser<'_> {
    pub(super) fn parse_module(&mut self) -> Module {
        let mut module = Module::default();
        if self.consume_word("language") {
            module.language = self.parse_label().ok();
            self.consume_if(Semicolon);
        }
        while !self.is_at_end() {
            let start = self.position();
            if self.parse_item(&mut module).is_err() {
                self.skip_invalid_construct(start);
            }
            while self.consume_if(Semicolon) {}
        }
        module
    }

    /// Returns whether the next tokens start a line and can only start a declaration.
    pub(super) fn is_at_declaration(&self) -> bool {
        let named = self.peek_kind(1) == Name && self.continues_line(1);
        self.is_at_line_start()
            && match self.peek_word(0) {
                "flow" => named && matches!(self.peek_kind(2), OpenBrace | OpenParen | Arrow),
                "agent" => {
                    let header = matches!(self.peek_word(2), "uses" | "implements");
                    named && (header || matches!(self.peek_kind(2), OpenBrace | Arrow))
                }
                _ => self.is_at(At) && self.peek_word(1) == "tool",
            }
    }

    fn parse_item(&mut self, module: &mut Module) -> ParseResult<()> {
        let start = self.next_span();
        let (name, kind) = match self.peek_word(0) {
            "include" => {
                self.consume_keyword();
                module.includes.push(self.parse_label()?);
                return Ok(());
            }
            "use" => {
                self.consume_keyword();
                self.expect_word("`config`")?;
                module.configs.push(self.parse_name()?);
                return Ok(());
            }
            "agent" => self.parse_agent()?,
            "" if self.is_at(At) && self.peek_word(1) == "tool" => self.parse_tool()?,
            "" if self.is_at(At) => self.parse_agent()?,
            "flow" => self.parse_flow()?,
            "test" => {
                self.consume_keyword();
                (
                    self.parse_label()?,
                    DeclarationKind::Test(self.parse_block()?),
                )
            }
            "tool" | "protocol" | "type" | "struct" | "enum" => self.parse_data_declaration()?,
            "server" => return self.fail_unsupported("the web server (`server`)"),
            "job" => return self.fail_unsupported("background jobs (`job`)"),
            "db" => return self.fail_unsupported("the database (`db`)"),
            "auth" => return self.fail_unsupported("authentication (`auth`)"),
            "kv" => return self.fail_unsupported("the key-value store (`kv`)"),
            "template" => return self.fail_unsupported("templates (`template`)"),
            "trait" => return self.fail_unsupported("traits (`trait`)"),
            "impl" => return self.fail_unsupported("traits (`impl`)"),
            "match" => return self.fail_unsupported("`match` outside a flow"),
            "program" if self.peek_kind(1) == Name => {
                return self.fail_with(DiagnosticKind::OpenProgram, start);
            }
            _ => return self.fail_unexpected("a declaration such as `agent` or `flow`"),
        };
        let span = self.span_from(start);
        module.declarations.push(Declaration { name, kind, span });
        Ok(())
    }

    fn parse_agent(&mut self) -> DeclarationResult {
        let mut agent = Agent::default();
        while self.consume_if(At) {
            if !matches!(
                self.peek_word(0),
                "limit" | "timeout" | "retry" | "temperature"
            ) {
                return self
                    .fail_unexpected("`tool`, `limit`, `timeout`, `retry` or `temperature`");
            }
            let name = self.parse_name()?;
            self.expect_token(OpenParen, "`(`")?;
            let settings = Settings(self.parse_separated(CloseParen, Self::parse_setting)?);
            push_compact(&mut agent.decorators, (name, settings));
        }
        self.expect_word("`agent`")?;
        let name = self.parse_declared_name()?;
        if self.consume_if(Arrow) {
            agent.returns = Some(self.parse_type()?);
        }
        loop {
            if self.consume_word("uses") {
                push_compact(&mut agent.uses, self.parse_use_entry()?);
                while self.consume_if(Comma) {
                    push_compact(&mut agent.uses, self.parse_use_entry()?);
                }
            } else if self.consume_word("implements") {
                agent.implements = Some(self.parse_name()?);
            } else {
                break;
            }
        }
        self.reject_contract()?;
        self.expect_token(OpenBrace, "`{`")?;
        while self.has_next_braced_item() {
            let start = self.position();
            if self.parse_agent_member(&mut agent).is_err() {
                self.skip_invalid_construct(start);
            }
        }
        Ok((name, DeclarationKind::Agent(agent)))
    }

    fn parse_agent_member(&mut self, agent: &mut Agent) -> ParseResult<()> {
        if self.peek_word(0) == "context" && self.peek_kind(1) == OpenBrace {
            self.consume_keyword();
            agent.context = Some(self.parse_braced_settings()?);
        } else {
            push_compact(&mut agent.properties.0, self.parse_setting()?);
        }
        self.consume_separator();
        Ok(())
    }

    fn parse_use_entry(&mut self) -> ParseResult<Use> {
        Ok(match (self.peek_word(0), self.peek_kind(1)) {
            ("", _) if self.is_at(Str) => Use::File(self.parse_label()?),
            ("mcp", Colon) => {
                self.consume_keyword();
                self.consume_span();
                Use::Mcp(self.parse_label()?)
            }
            ("std", Dot) => {
                self.consume_token();
                self.consume_token();
                Use::Standard(self.parse_name()?)
            }
            _ => {
                let mut name = self.parse_name()?;
                if self.consume_if(Dot) {
                    name.text = format!("{}.{}", name.text, self.parse_name()?.text);
                    name.span = self.span_from(name.span);
                }
                Use::Tool(name)
            }
        })
    }

    fn reject_contract(&mut self) -> ParseResult<()> {
        match self.peek_word(0) {
            "requires" => self.fail_unsupported("contracts (`requires`)"),
            "ensures" => self.fail_unsupported("contracts (`ensures`)"),
            _ => Ok(()),
        }
    }

    fn parse_flow(&mut self) -> DeclarationResult {
        self.consume_keyword();
        Ok((
            self.parse_declared_name()?,
            DeclarationKind::Flow(self.parse_function()?),
        ))
    }

    fn parse_tool(&mut self) -> DeclarationResult {
        self.consume_span();
        self.consume_keyword();
        self.expect_token(OpenParen, "`(`")?;
        let description = self.parse_label()?;
        let mut options = Settings::default();
        while self.has_next_item(CloseParen, false)? {
            push_compact(&mut options.0, self.parse_setting()?);
        }
        self.expect_word("`fn`")?;
        let name = self.parse_declared_name()?;
        let tool = Tool {
            description,
            options,
            function: self.parse_function()?,
        };
        Ok((name, DeclarationKind::Tool(tool)))
    }

    fn parse_function(&mut self) -> ParseResult<Function> {
        let mut parameters = Vec::new();
        if self.consume_if(OpenParen) {
            parameters = self.parse_separated(CloseParen, Self::parse_parameter)?;
        }
        let has_return_type = self.consume_if(Arrow) || self.consume_if(Colon);
        let returns = has_return_type.then(|| self.parse_type()).transpose()?;
        self.reject_contract()?;
        Ok(Function {
            parameters,
            returns,
            body: self.parse_block()?,
        })
    }

    fn parse_parameter(&mut self) -> ParseResult<Parameter> {
        Ok(Parameter {
            name: self.parse_declared_name()?,
            annotation: self
                .consume_if(Colon)
                .then(|| self.parse_type())
                .transpose()?,
            default: self
                .consume_if(Assign)
                .then(|| self.parse_expression())
                .transpose()?,
        })
    }

    /// Parses a declaration that contains no code.
    fn parse_data_declaration(&mut self) -> DeclarationResult {
        let keyword = self.peek_word(0);
        self.consume_keyword();
        let name = self.parse_declared_name()?;
        let kind = match keyword {
            "tool" => DeclarationKind::ToolSchema(self.parse_braced_settings()?),
            "protocol" => DeclarationKind::Protocol(self.parse_braced(Self::parse_field)?),
            "struct" => DeclarationKind::Struct(self.parse_braced(Self::parse_field)?),
            "enum" => DeclarationKind::Enum(self.parse_braced(Self::parse_variant)?),
            _ => {
                self.expect_token(Assign, "`=`")?;
                let aliased = self.parse_type()?;
                let has_description =
                    self.is_at(At) && self.peek_kind(1) == Str && self.consume_if(At);
                DeclarationKind::Alias(
                    aliased,
                    has_description.then(|| self.parse_label()).transpose()?,
                )
            }
        };
        Ok((name, kind))
    }

    fn parse_field(&mut self) -> ParseResult<Field> {
        let name = self.parse_name()?;
        let annotation = if !self.consume_if(Colon) {
            None
        } else if self.is_at(Str) {
            Some(Type::Quoted(self.parse_label()?))
        } else {
            Some(self.parse_type()?)
        };
        Ok(Field { name, annotation })
    }

    fn parse_variant(&mut self) -> ParseResult<Variant> {
        let name = self.parse_name()?;
        let fields = self.parse_type_arguments(OpenParen, CloseParen)?;
        Ok(Variant { name, fields })
    }

    pub(super) fn parse_type(&mut self) -> ParseResult<Type> {
        let first = self.parse_nested(Self::parse_union_member)?;
        if !self.is_at(Bar) {
            return Ok(first);
        }
        let mut members = vec![first];
        while self.consume_if(Bar) {
            members.push(self.parse_nested(Self::parse_union_member)?);
        }
        Ok(Type::Union(members))
    }

    fn parse_union_member(&mut self) -> ParseResult<Type> {
        if !self.is_at(Name) {
            return self.fail_unexpected("a type");
        }
        let name = self.parse_name()?;
        let arguments = if self.consume_if(Less) {
            let argument = Type::Named(self.parse_name()?, Vec::new());
            self.expect_token(Greater, "`>`")?;
            vec![argument]
        } else {
            self.parse_type_arguments(OpenBracket, CloseBracket)?
        };
        let named = Type::Named(name, arguments);
        Ok(if self.consume_if(Question) {
            Type::Optional(Box::new(named))
        } else {
            named
        })
    }

    fn parse_type_arguments(
        &mut self,
        open: TokenKind,
        close: TokenKind,
    ) -> ParseResult<Vec<Type>> {
        if self.continues_line(0) && self.consume_if(open) {
            self.parse_separated(close, Self::parse_type)
        } else {
            Ok(Vec::new())
        }
    }
}
