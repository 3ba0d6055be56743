//! Instruments Python code to report the branches that a call executes.

use ruff_python_ast::{AnyNodeRef, Expr, UnaryOp};
use ruff_text_size::Ranged;

use crate::target::coverage::{InstrumentedCode, Probes};
use crate::target::python::inspection::visit_computing_nodes;

pub fn instrument_code(code: &str) -> InstrumentedCode {
    let mut probes = Probes::new(code);
    visit_computing_nodes(code, &mut |node| {
        let conditions: Vec<&Expr> = match node {
            AnyNodeRef::StmtIf(statement) => vec![&statement.test],
            AnyNodeRef::StmtWhile(statement) => vec![&statement.test],
            AnyNodeRef::ExprIf(expression) => vec![&expression.test],
            AnyNodeRef::ElifElseClause(clause) => clause.test.iter().collect(),
            AnyNodeRef::Comprehension(clause) => clause.ifs.iter().collect(),
            AnyNodeRef::ExprBoolOp(operation) => {
                let values = operation.values.iter();
                values.filter(|value| value.is_compare_expr()).collect()
            }
            AnyNodeRef::StmtFor(statement) if !statement.is_async => {
                return probes.add_loop(statement.iter.range());
            }
            _ => return,
        };
        for condition in conditions {
            add_condition(&mut probes, condition);
        }
    });
    probes.into_instrumented()
}

fn add_condition(probes: &mut Probes, condition: &Expr) {
    match condition {
        Expr::BoolOp(operation) => {
            for value in &operation.values {
                add_condition(probes, value);
            }
        }
        Expr::UnaryOp(unary) if unary.op == UnaryOp::Not => add_condition(probes, &unary.operand),
        _ if condition.is_literal_expr() => {}
        _ => probes.add_condition(condition.range(), |if_true, if_false| {
            [
                format!("(_nexa_hit({if_true}) is None if ("),
                format!(") else _nexa_hit({if_false}) is not None)"),
            ]
        }),
    }
}
