//! Finds the literals of TypeScript code, and its sources of nondeterminism.

use nexa_core::json::Json;
use nexa_core::open::typescript::MAX_SAFE_INTEGER;
use oxc::ast::AstKind;
use oxc::ast::ast::{Expression, UnaryOperator};
use oxc::span::{GetSpan, Span};

use super::module::{Module, inspect_module};
use super::stripping::strip_types;
use crate::exploration::values::create_float;
use crate::target::Impurity;

const CLOCK_FUNCTIONS: [&str; 4] = [
    "Date.now",
    "performance.now",
    "process.hrtime",
    "process.hrtime.bigint",
];
const RANDOM_FUNCTIONS: [&str; 5] = [
    "random",
    "randomUUID",
    "randomBytes",
    "randomInt",
    "getRandomValues",
];

/// Calls `visit` with each node of `code` that computes its result. That omits types, the keys of
/// objects and `throw` statements. The module is stripped of types, and has the same offsets.
pub fn visit_computing_nodes(code: &str, visit: &mut dyn FnMut(&Module, AstKind)) {
    let source = strip_types(code).source;
    let visit_module = |module: &Module| {
        let mut skipped = Span::default();
        for kind in module.list_nodes().skip(1).map(|node| node.kind()) {
            match kind {
                _ if skipped.contains_inclusive(kind.span()) => {}
                AstKind::ThrowStatement(_) | AstKind::Directive(_) => skipped = kind.span(),
                AstKind::ObjectProperty(property) if !property.key.is_computed() => {
                    skipped = property.key.span()
                }
                _ => visit(module, kind),
            }
        }
    };
    inspect_module(&source, visit_module).unwrap_or_default();
}

/// Returns the number and string literals of `code`.
pub fn list_literals(code: &str) -> Vec<Json> {
    let mut literals = Vec::new();
    visit_computing_nodes(code, &mut |_, kind| match kind {
        AstKind::NumericLiteral(literal) => literals.push(convert_number(literal.value)),
        AstKind::StringLiteral(literal) => literals.extend(literal.value.as_str().map(Json::from)),
        AstKind::UnaryExpression(unary)
            if unary.operator == UnaryOperator::UnaryNegation
                && let Expression::NumericLiteral(literal) = &unary.argument =>
        {
            literals.push(convert_number(-literal.value));
        }
        _ => {}
    });
    literals
}

fn convert_number(value: f64) -> Json {
    if value.fract() == 0.0 && value.abs() <= MAX_SAFE_INTEGER as f64 {
        (value as i64).into()
    } else {
        create_float(value)
    }
}

/// Returns each call in `code` that reads the clock or a random generator, with its callee.
pub fn list_impure_calls(code: &str) -> Vec<(Impurity, String)> {
    let mut calls = Vec::new();
    visit_computing_nodes(code, &mut |module, kind| match kind {
        AstKind::NewExpression(call)
            if call.arguments.is_empty() && call.callee.is_specific_id("Date") =>
        {
            calls.push((Impurity::Clock, "new Date()".to_owned()));
        }
        AstKind::CallExpression(call) => {
            let name = module.get_text(&call.callee);
            if CLOCK_FUNCTIONS.contains(&name)
                || name.starts_with("Temporal.Now.") && !name.contains('(')
            {
                calls.push((Impurity::Clock, name.to_owned()));
            } else if call
                .callee_name()
                .is_some_and(|last| RANDOM_FUNCTIONS.contains(&last))
            {
                calls.push((Impurity::Randomness, name.to_owned()));
            }
        }
        _ => {}
    });
    calls
}
