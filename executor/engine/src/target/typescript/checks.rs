//! The static checks of a goal's module and of an expression. They execute nothing.

use nexa_core::diagnostic::find_closest_match;
use nexa_core::open::CodeError;
use nexa_core::open::program::Goal;
use nexa_core::open::types::join_items;
use nexa_core::open::typescript::{SyntaxChecks, install_syntax_checks};
use oxc::ast::AstKind;
use oxc::ast::ast::{Expression, Statement};
use oxc::semantic::AstNode;
use oxc::span::{GetSpan, Span};
use oxc::syntax::precedence::GetPrecedence;

use super::module::{Module, convert_span, create_unsupported_error, inspect_module};
use super::stripping::{is_erased, strip_types};
use crate::target::expressions::wrap_expression;

/// The global names that an expression can use. The sandbox defines the first.
const EXPRESSION_GLOBALS: &str = "isDeepStrictEqual Array ArrayBuffer BigInt Boolean Buffer DataView \
    Date Error Float64Array Infinity Int32Array Intl Iterator JSON Map Math NaN Number Object \
    RangeError Reflect RegExp Set String Symbol SyntaxError Temporal TextDecoder TextEncoder \
    TypeError URL URLSearchParams Uint8Array Uint32Array atob btoa decodeURI decodeURIComponent \
    encodeURI encodeURIComponent isFinite isNaN parseFloat parseInt structuredClone undefined";

/// Makes the checker of this process parse TypeScript.
pub fn enable_typescript_checks() {
    install_syntax_checks(SyntaxChecks {
        check_code,
        check_expression,
    });
}

pub fn check_code(code: &str, goal: &Goal) -> Result<(), CodeError> {
    inspect_module(code, |module| {
        check_supported_syntax(module)?;
        check_dependency_names(module, goal)?;
        check_entry_point(module, goal)
    })?
}

pub fn check_expression(expression: &str, scope: &[&str]) -> Result<(), CodeError> {
    let result = inspect_module(&wrap_expression(expression), |module| {
        if !matches!(
            module.list_statements(),
            [Statement::ExpressionStatement(only)] if matches!(only.expression, Expression::ParenthesizedExpression(_))
        ) {
            let message = "the text is not one expression".to_owned();
            return Err(create_unsupported_error(
                message,
                "balance its parentheses",
                Span::default(),
            ));
        }
        check_supported_syntax(module)?;
        let list_known = || scope.iter().copied().chain(EXPRESSION_GLOBALS.split(' '));
        let mut names = module.list_free_names();
        match names.find(|free| !free.is_type && list_known().all(|known| known != free.name)) {
            Some(unknown) => Err(CodeError::UnknownName {
                name: unknown.name.to_owned(),
                suggestion: find_closest_match(unknown.name, list_known()).map(str::to_owned),
                span: convert_span(unknown.span),
            }),
            None => Ok(()),
        }
    });
    result.flatten().map_err(|mut error| {
        if let Some(span) = error.get_span_mut() {
            let unwrap_offset = |offset: u32| offset.saturating_sub(1).min(expression.len() as u32);
            (span.start, span.end) = (unwrap_offset(span.start), unwrap_offset(span.end));
        }
        if let CodeError::Syntax { line, .. } = &mut error {
            *line = (*line).min(expression.split('\n').count() as u32);
        }
        error
    })
}

fn check_supported_syntax(module: &Module) -> Result<(), CodeError> {
    for node in module.list_nodes() {
        if let Some((construct, hint)) = find_unsupported_construct(module, node)
            && !module
                .semantic
                .nodes()
                .ancestor_kinds(node.id())
                .chain([node.kind()])
                .any(is_erased)
        {
            let message = format!("a goal's TypeScript cannot have {construct}");
            return Err(create_unsupported_error(message, hint, node.kind().span()));
        }
    }
    Ok(())
}

/// Returns a description and a hint, if `node` needs more than the removal of types, or a module
/// that is not loaded before the first call.
fn find_unsupported_construct(
    module: &Module,
    node: &AstNode,
) -> Option<(&'static str, &'static str)> {
    const STATIC_IMPORT: &str = "write `import { name } from \"package\"` at the top";
    const NAMED_EXPORT: &str = "write `export` before the declaration";
    let is_top_level = || {
        let mut ancestors = module.semantic.nodes().ancestor_kinds(node.id());
        !ancestors.any(AstKind::is_function_like)
    };
    Some(match node.kind() {
        AstKind::TSEnumDeclaration(_) => (
            "an `enum`",
            "use a union of strings, or an object `as const`",
        ),
        AstKind::TSNamespaceDeclaration(_) => {
            ("a `namespace`", "declare its members at the top level")
        }
        AstKind::TSTypeAssertion(_) => ("a `<Type>` assertion", "write `value as Type`"),
        AstKind::FormalParameter(parameter) if parameter.has_modifier() => (
            "a parameter property",
            "declare the field, and assign it in the constructor",
        ),
        AstKind::Decorator(_) | AstKind::AccessorProperty(_) => (
            "a decorator or an `accessor`",
            "call the wrapping function directly",
        ),
        AstKind::TSImportEqualsDeclaration(_)
        | AstKind::ImportExpression(_)
        | AstKind::ImportMeta(_) => ("this form of `import`", STATIC_IMPORT),
        AstKind::ImportDeclaration(import)
            if import.with_clause.is_some() || import.phase.is_some() =>
        {
            ("this form of `import`", STATIC_IMPORT)
        }
        AstKind::ImportDeclaration(import)
            if !import
                .source
                .value
                .as_str()
                .is_some_and(is_package_specifier) =>
        {
            (
                "an import of a path or a URL",
                "import only `node:` modules and packages; the goals in `depends` are already defined",
            )
        }
        AstKind::ExportDefaultDeclaration(_)
        | AstKind::ExportAllDeclaration(_)
        | AstKind::ExportFromDeclaration(_)
        | AstKind::TSExportAssignment(_) => ("this form of `export`", NAMED_EXPORT),
        AstKind::AwaitExpression(_) if is_top_level() => {
            ("a top-level `await`", "use synchronous code")
        }
        AstKind::ForOfStatement(statement) if statement.r#await && is_top_level() => {
            ("a top-level `await`", "use synchronous code")
        }
        AstKind::Hashbang(_) => ("a `#!` line", "remove it"),
        // Without its assertion, `a + b as T * c` would mean `a + (b * c)`.
        AstKind::BinaryExpression(outer)
            if let Expression::BinaryExpression(inner) = skip_assertions(&outer.left)
                && inner.operator.precedence() < outer.operator.precedence() =>
        {
            (
                "an unparenthesised assertion inside an operation",
                "write `(value as Type)`",
            )
        }
        _ => return None,
    })
}

fn skip_assertions<'a>(expression: &'a Expression<'a>) -> &'a Expression<'a> {
    match expression {
        Expression::TSAsExpression(assertion) => skip_assertions(&assertion.expression),
        Expression::TSSatisfiesExpression(assertion) => skip_assertions(&assertion.expression),
        _ => expression,
    }
}

fn is_package_specifier(specifier: &str) -> bool {
    let name = specifier.strip_prefix("node:").unwrap_or(specifier);
    !name.starts_with(['.', '/', '#'])
        && !name.contains(':')
        && name.split('/').all(|part| part != "..")
}

/// A module that an export or a bundle assembles imports each dependency under its own name.
fn check_dependency_names(module: &Module, goal: &Goal) -> Result<(), CodeError> {
    for name in &goal.depends_on {
        if let Some(symbol) = module.find_top_level_symbol(name) {
            return Err(create_unsupported_error(
                format!("the code declares `{name}`, which is already defined"),
                format!("remove the declaration, and call `{name}` directly"),
                module.semantic.scoping().symbol_span(symbol),
            ));
        }
    }
    Ok(())
}

fn check_entry_point(module: &Module, goal: &Goal) -> Result<(), CodeError> {
    let name = &goal.name;
    let create_error = |message, span| {
        let names = join_items(goal.list_arguments().map(|parameter| &parameter.name), ", ");
        create_unsupported_error(
            message,
            format!("write `export function {name}({names})`"),
            span,
        )
    };
    let function = module.find_function(name);
    let Some(function) = function.filter(|_| module.is_exported(name)) else {
        let message = format!("the TypeScript code exports no function `{name}`");
        return Err(create_error(message, Span::default()));
    };
    if function.is_deferred {
        let span = module.semantic.scoping().symbol_span(function.symbol);
        return Err(create_error(
            format!("`{name}` must not be `async` or a generator"),
            span,
        ));
    }
    let (parameters, expected_count) = (function.parameters, goal.list_arguments().count());
    let mut extra_parameters = parameters.items.iter().skip(expected_count);
    if (parameters.items.len() < expected_count && parameters.rest.is_none())
        || extra_parameters.any(|extra| !extra.optional && extra.initializer.is_none())
    {
        let message = format!(
            "the number of parameters of `{name}` is {}, but the goal's is {expected_count}",
            parameters.items.len()
        );
        return Err(create_error(message, parameters.span));
    }
    Ok(())
}

/// Returns `code` without its types, unless it has a syntax error or an unsupported construct.
pub fn strip_supported_code(code: &str) -> Option<String> {
    inspect_module(code, check_supported_syntax)
        .flatten()
        .ok()?;
    Some(strip_types(code).source)
}
