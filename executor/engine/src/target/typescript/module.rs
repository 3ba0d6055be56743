//! Parses a TypeScript module, and resolves its names.

use nexa_core::open::{CodeError, MAX_CODE_DEPTH, Target};
use oxc::allocator::Allocator;
use oxc::ast::AstKind;
use oxc::ast::ast::{
    ArrowFunctionExpression, Expression, FormalParameters, Statement, TSTypeAnnotation,
};
use oxc::diagnostics::Diagnostics;
use oxc::parser::{ParseOptions, Parser};
use oxc::semantic::{AstNode, Semantic, SemanticBuilder, SymbolId};
use oxc::span::{GetSpan, SourceType, Span};
use ruff_text_size::TextRange;

pub const MAX_CODE_KIB: usize = 256;
const MAX_ARROW_FUNCTIONS: usize = 1000;
/// The parser recurses without a limit, and one byte of code can open one level.
const STACK_BYTES_PER_CODE_BYTE: usize = if cfg!(debug_assertions) {
    8 << 10
} else {
    2 << 10
};
const MIN_STACK_BYTES: usize = 256 << 10;

pub struct Module<'a> {
    pub code: &'a str,
    pub semantic: Semantic<'a>,
}

/// A function that a module declares at its top level, with `function` or as a constant.
pub struct TopLevelFunction<'a> {
    pub symbol: SymbolId,
    pub parameters: &'a FormalParameters<'a>,
    pub return_type: Option<&'a TSTypeAnnotation<'a>>,
    /// Whether it is `async` or a generator.
    pub is_deferred: bool,
}

/// A name that a module uses without declaring it.
pub struct FreeName<'a> {
    pub name: &'a str,
    pub span: Span,
    pub is_type: bool,
}

/// Parses `code`, and returns what `inspect` computes from the module.
pub fn inspect_module<T>(code: &str, inspect: impl FnOnce(&Module) -> T) -> Result<T, CodeError> {
    check_size(code)?;
    let stack_bytes = MIN_STACK_BYTES + code.len() * STACK_BYTES_PER_CODE_BYTE;
    stacker::maybe_grow(stack_bytes, stack_bytes, || {
        let allocator = Allocator::default();
        let options = ParseOptions {
            parse_regular_expression: true,
            ..ParseOptions::default()
        };
        let parser = Parser::new(&allocator, code, SourceType::ts().with_module(true));
        let parsed = parser.with_options(options).parse();
        require_no_error(code, &parsed.diagnostics)?;
        let builder = SemanticBuilder::new_compiler().with_build_nodes(true);
        let analysis = builder.build(allocator.alloc(parsed.program));
        require_no_error(code, &analysis.diagnostics)?;
        let module = Module {
            code,
            semantic: analysis.semantic,
        };
        module.check_depth()?;
        Ok(inspect(&module))
    })
}

/// The parser backtracks at each `(` that may start an arrow function, so nesting them takes
/// quadratic time. These bounds need no tokens, and include strings and comments.
fn check_size(code: &str) -> Result<(), CodeError> {
    for (actual, limit, unit) in [
        (code.len().div_ceil(1024), MAX_CODE_KIB, "KiB"),
        (
            code.matches("=>").count(),
            MAX_ARROW_FUNCTIONS,
            "arrow functions",
        ),
    ] {
        if actual > limit {
            let message =
                format!("the TypeScript code has {actual} {unit}, and the limit is {limit}");
            return Err(create_unsupported_error(
                message,
                "split it into several goals",
                Span::default(),
            ));
        }
    }
    let mut depth: usize = 0;
    for byte in code.bytes() {
        depth = (depth + usize::from(byte == b'(')).saturating_sub(usize::from(byte == b')'));
        if depth > MAX_CODE_DEPTH {
            return Err(CodeError::TooDeep(Target::TypeScript));
        }
    }
    Ok(())
}

pub fn is_valid_syntax(code: &str) -> bool {
    inspect_module(code, |_| ()).is_ok()
}

fn require_no_error(code: &str, diagnostics: &Diagnostics) -> Result<(), CodeError> {
    let Some(error) = diagnostics.errors().next() else {
        return Ok(());
    };
    let label = error.labels.iter().max_by_key(|label| label.primary());
    let span = convert_span(label.map(|label| label.span()).unwrap_or_default());
    let message = error.message.to_string();
    Err(CodeError::from_syntax(
        Target::TypeScript,
        code,
        span,
        message,
    ))
}

pub fn create_unsupported_error(message: String, hint: impl Into<String>, span: Span) -> CodeError {
    CodeError::Unsupported {
        message,
        hint: hint.into(),
        span: convert_span(span),
    }
}

pub fn convert_span(span: Span) -> nexa_core::source::Span {
    nexa_core::source::Span {
        start: span.start,
        end: span.end,
    }
}

pub fn get_range(node: &impl GetSpan) -> TextRange {
    let span = node.span();
    TextRange::new(span.start.into(), span.end.into())
}

impl<'a> Module<'a> {
    fn check_depth(&self) -> Result<(), CodeError> {
        let nodes = self.semantic.nodes();
        let mut ancestors = Vec::new();
        for node in nodes.iter() {
            while ancestors
                .pop_if(|id| *id != nodes.parent_id(node.id()))
                .is_some()
            {}
            ancestors.push(node.id());
            if ancestors.len() > MAX_CODE_DEPTH {
                return Err(CodeError::TooDeep(Target::TypeScript));
            }
        }
        Ok(())
    }

    pub fn list_statements(&self) -> &'a [Statement<'a>] {
        &self.semantic.nodes().program().body
    }

    /// Returns every node, each before its children.
    pub fn list_nodes(&self) -> impl Iterator<Item = &AstNode<'a>> {
        self.semantic.nodes().iter()
    }

    pub fn get_parent(&self, node: &AstNode) -> AstKind<'a> {
        self.semantic.nodes().parent_kind(node.id())
    }

    pub fn get_text(&self, node: &impl GetSpan) -> &'a str {
        crate::target::edits::get_text(self.code, get_range(node))
    }

    pub fn find_top_level_symbol(&self, name: &str) -> Option<SymbolId> {
        let scoping = self.semantic.scoping();
        let bindings = scoping.get_bindings(scoping.root_scope_id());
        let mut symbols = bindings.values().copied();
        symbols.find(|symbol| scoping.symbol_name(*symbol) == name)
    }

    pub fn find_function(&self, name: &str) -> Option<TopLevelFunction<'a>> {
        let symbol = self.find_top_level_symbol(name)?;
        let declarations = self.semantic.scoping().symbol_declarations(symbol);
        let mut kinds = declarations.map(|id| self.semantic.nodes().kind(id));
        kinds.find_map(|kind| {
            let function = match kind {
                // An overload has no body.
                AstKind::Function(function) if function.body.is_some() => function,
                AstKind::VariableDeclarator(variable) => {
                    match variable.init.as_ref()?.get_inner_expression() {
                        Expression::FunctionExpression(function) => function,
                        Expression::ArrowFunctionExpression(arrow) => {
                            return Some(TopLevelFunction::from_arrow(symbol, arrow));
                        }
                        _ => return None,
                    }
                }
                _ => return None,
            };
            Some(TopLevelFunction {
                symbol,
                parameters: &function.params,
                return_type: function.return_type.as_deref(),
                is_deferred: function.r#async || function.generator,
            })
        })
    }

    /// Returns each use of a name that the module does not declare, in source order.
    pub fn list_free_names(&self) -> impl Iterator<Item = FreeName<'a>> {
        self.list_nodes().filter_map(|node| {
            let identifier = node.kind().as_identifier_reference()?;
            let reference = self
                .semantic
                .scoping()
                .get_reference(identifier.reference_id());
            reference.symbol_id().is_none().then(|| FreeName {
                name: identifier.name.as_str(),
                span: identifier.span,
                is_type: !reference.is_value(),
            })
        })
    }

    /// Returns whether the module exports its own declaration of `name` under that name.
    pub fn is_exported(&self, name: &str) -> bool {
        let Some(symbol) = self.find_top_level_symbol(name) else {
            return false;
        };
        let declaration = self.semantic.scoping().symbol_span(symbol);
        self.list_statements()
            .iter()
            .any(|statement| match statement {
                Statement::ExportDeclaration(export) => export.span.contains_inclusive(declaration),
                Statement::ExportNamedDeclaration(export) if export.export_kind.is_value() => {
                    export.specifiers.iter().any(|specifier| {
                        let names = [&specifier.local, &specifier.exported];
                        specifier.export_kind.is_value()
                            && names.iter().all(|other| self.get_text(*other) == name)
                    })
                }
                _ => false,
            })
    }
}

impl<'a> TopLevelFunction<'a> {
    fn from_arrow(symbol: SymbolId, arrow: &'a ArrowFunctionExpression<'a>) -> Self {
        Self {
            symbol,
            parameters: &arrow.params,
            return_type: arrow.return_type.as_deref(),
            is_deferred: arrow.r#async,
        }
    }
}
