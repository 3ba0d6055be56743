//! Finds the literals of Python code, and its sources of nondeterminism.

use nexa_core::json::Json;
use nexa_core::open::python::{parse_code, visit_nodes};
use ruff_python_ast::{AnyNodeRef, Expr, Number, UnaryOp};

use crate::exploration::values::create_float;
use crate::target::Impurity;
use crate::target::edits::get_text;

const CLOCK_FUNCTIONS: [&str; 8] = [
    "now",
    "utcnow",
    "today",
    "time_ns",
    "monotonic",
    "perf_counter",
    "localtime",
    "gmtime",
];
const RANDOM_MODULES: [&str; 3] = ["random", "secrets", "uuid"];

/// Calls `visit` with each node of `code` that computes its result. That omits annotations,
/// docstrings, decorators, formatted strings and the messages of exceptions.
pub fn visit_computing_nodes(code: &str, visit: &mut dyn FnMut(AnyNodeRef)) {
    let Ok(module) = parse_code(code) else {
        return;
    };
    let mut annotations = Vec::new();
    visit_nodes(module.syntax().into(), &mut |node| {
        match node {
            AnyNodeRef::StmtFunctionDef(function) => {
                annotations.extend(function.returns.as_deref().map(AnyNodeRef::from))
            }
            AnyNodeRef::StmtAnnAssign(assignment) => {
                annotations.push((&*assignment.annotation).into())
            }
            AnyNodeRef::StmtExpr(statement) if statement.value.is_string_literal_expr() => {
                return false;
            }
            AnyNodeRef::StmtRaise(_)
            | AnyNodeRef::StmtTypeAlias(_)
            | AnyNodeRef::Parameters(_)
            | AnyNodeRef::Decorator(_)
            | AnyNodeRef::ExprFString(_) => return false,
            _ if node.is_pattern()
                || annotations.iter().any(|annotation| annotation.ptr_eq(node)) =>
            {
                return false;
            }
            _ => {}
        }
        visit(node);
        true
    });
}

/// Returns the number and string literals of `code`.
pub fn list_literals(code: &str) -> Vec<Json> {
    let mut literals = Vec::new();
    visit_computing_nodes(code, &mut |node| match node {
        AnyNodeRef::ExprNumberLiteral(literal) => literals.extend(convert_number(&literal.value)),
        AnyNodeRef::ExprStringLiteral(literal) => literals.push(literal.value.to_str().into()),
        AnyNodeRef::ExprUnaryOp(unary)
            if unary.op == UnaryOp::USub && unary.operand.is_number_literal_expr() =>
        {
            literals.extend(Json::parse(get_text(code, unary.range)));
        }
        _ => {}
    });
    literals
}

fn convert_number(number: &Number) -> Option<Json> {
    match number {
        Number::Int(integer) => Json::parse(&integer.to_string()).ok(),
        Number::Float(float) => Some(create_float(*float)),
        Number::Complex { .. } => None,
    }
}

/// Returns each call in `code` that reads the clock or a random generator, with its callee.
pub fn list_impure_calls(code: &str) -> Vec<(Impurity, String)> {
    let mut calls = Vec::new();
    visit_computing_nodes(code, &mut |node| {
        if let AnyNodeRef::ExprCall(call) = node
            && let Expr::Attribute(function) = &*call.func
        {
            let name = get_text(code, function.range);
            let module = name.split('.').next().unwrap_or_default();
            if name == "time.time"
                || (CLOCK_FUNCTIONS.contains(&function.attr.as_str())
                    && call.arguments.args.len() <= usize::from(module != "time"))
            {
                calls.push((Impurity::Clock, name.to_owned()));
            } else if RANDOM_MODULES.contains(&module)
                && !matches!(
                    function.attr.as_str(),
                    "Random" | "UUID" | "uuid3" | "uuid5" | "compare_digest"
                )
            {
                calls.push((Impurity::Randomness, name.to_owned()));
            }
        }
    });
    calls
}
