//! Instruments TypeScript code to report the branches that a call executes.

use oxc::ast::AstKind;
use oxc::ast::ast::Expression;

use super::inspection::visit_computing_nodes;
use super::module::get_range;
use super::stripping::strip_types;
use crate::target::coverage::{InstrumentedCode, Probes};

pub fn instrument_code(code: &str) -> InstrumentedCode {
    let source = strip_types(code).source;
    let mut probes = Probes::new(&source);
    visit_computing_nodes(code, &mut |_, kind| match kind {
        AstKind::IfStatement(statement) => add_condition(&mut probes, &statement.test),
        AstKind::WhileStatement(statement) => add_condition(&mut probes, &statement.test),
        AstKind::DoWhileStatement(statement) => add_condition(&mut probes, &statement.test),
        AstKind::ConditionalExpression(expression) => add_condition(&mut probes, &expression.test),
        AstKind::ForStatement(statement) if let Some(test) = &statement.test => {
            add_condition(&mut probes, test)
        }
        AstKind::LogicalExpression(operation) => {
            for operand in [&operation.left, &operation.right] {
                if is_comparison(operand) {
                    add_condition(&mut probes, operand);
                }
            }
        }
        // The callback of `filter`, `some` or `find` takes the place of an `if`.
        AstKind::ArrowFunctionExpression(arrow)
            if let Some(body) = arrow
                .body
                .as_expression()
                .filter(|body| is_comparison(body)) =>
        {
            add_condition(&mut probes, body);
        }
        AstKind::ForOfStatement(statement) if !statement.r#await => {
            probes.add_loop(get_range(&statement.right))
        }
        AstKind::SwitchCase(case)
            if let (Some(test), Some(first)) = (&case.test, case.consequent.first()) =>
        {
            probes.add_label(get_range(test), get_range(first));
        }
        _ => {}
    });
    probes.into_instrumented()
}

fn is_comparison(expression: &Expression) -> bool {
    matches!(
        expression.without_parentheses(),
        Expression::BinaryExpression(binary) if binary.operator.is_compare() || binary.operator.is_equality()
    )
}

fn add_condition(probes: &mut Probes, condition: &Expression) {
    match condition.without_parentheses() {
        // A probe converts its operand to a boolean, which would change the result of `??`.
        Expression::LogicalExpression(operation) if !operation.operator.is_coalesce() => {
            add_condition(probes, &operation.left);
            add_condition(probes, &operation.right);
        }
        Expression::UnaryExpression(unary) if unary.operator.is_not() => {
            add_condition(probes, &unary.argument)
        }
        literal if literal.is_literal() => {}
        inner => probes.add_condition(get_range(inner), |if_true, if_false| {
            [
                "((".to_owned(),
                format!(") ? !_nexa_hit({if_true}) : !!_nexa_hit({if_false}))"),
            ]
        }),
    }
}
