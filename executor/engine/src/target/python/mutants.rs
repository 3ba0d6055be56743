//! The mutation operators of Python.

use nexa_core::open::python::parse_code;
use nexa_sandbox::SourceEdit;
use ruff_python_ast::{
    AnyNodeRef, BoolOp, CmpOp, Expr, ExprCall, ExprCompare, Number, Operator, UnaryOp,
};
use ruff_text_size::Ranged;

use crate::target::edits::get_text;
use crate::target::mutants::Mutants;
use crate::target::python::inspection::visit_computing_nodes;

const OPPOSITE_NAMES: [(&str, &str); 10] = [
    ("min", "max"),
    ("any", "all"),
    ("floor", "ceil"),
    ("lower", "upper"),
    ("lstrip", "rstrip"),
    ("find", "rfind"),
    ("startswith", "endswith"),
    ("isalpha", "isalnum"),
    ("match", "search"),
    ("ROUND_HALF_UP", "ROUND_HALF_EVEN"),
];
/// Calls that a mutant replaces with their only argument or their receiver.
const REMOVED_CALLS: [&str; 10] = [
    "abs", "sorted", "reversed", "set", "round", "int", "strip", "lower", "upper", "casefold",
];

/// Returns the edit of each mutant of `code` that is valid Python.
pub fn list_mutants(code: &str) -> Vec<SourceEdit> {
    let mut mutator = Mutator(Mutants::new(code));
    visit_computing_nodes(code, &mut |node| mutator.mutate_node(node));
    mutator.0.into_valid(|mutant| parse_code(mutant).is_ok())
}

struct Mutator<'a>(Mutants<'a>);

impl Mutator<'_> {
    fn mutate_node(&mut self, node: AnyNodeRef) {
        let range = node.range();
        match node {
            AnyNodeRef::ExprCompare(comparison) => self.mutate_comparison(comparison),
            AnyNodeRef::ExprBinOp(operation) => {
                for operator in list_other_operators(operation.op) {
                    let (left, right) = (
                        self.format_operand(&operation.left),
                        self.format_operand(&operation.right),
                    );
                    self.0
                        .add_mutant(range, format!("({left} {operator} {right})"));
                }
            }
            AnyNodeRef::StmtAugAssign(assignment) => {
                let (target, value) = (
                    get_text(self.0.code, assignment.target.range()),
                    self.format_operand(&assignment.value),
                );
                for operator in list_other_operators(assignment.op).iter().chain(&[""]) {
                    self.0
                        .add_mutant(range, format!("{target} {operator}= {value}"));
                }
            }
            AnyNodeRef::ExprBoolOp(operation) => {
                let operands: Vec<String> = operation
                    .values
                    .iter()
                    .map(|value| self.format_operand(value))
                    .collect();
                let opposite = if operation.op == BoolOp::And {
                    " or "
                } else {
                    " and "
                };
                self.0
                    .add_mutant(range, format!("({})", operands.join(opposite)));
                for removed in 0..operands.len() {
                    let mut remaining = operands.clone();
                    remaining.remove(removed);
                    self.0.add_mutant(
                        range,
                        format!("({})", remaining.join(&format!(" {} ", operation.op))),
                    );
                }
            }
            AnyNodeRef::ExprUnaryOp(unary) if unary.op != UnaryOp::UAdd => self
                .0
                .add_mutant(range, self.format_operand(&unary.operand)),
            AnyNodeRef::ExprNumberLiteral(literal)
                if !matches!(literal.value, Number::Complex { .. }) =>
            {
                self.0.add_number_mutants(range);
            }
            AnyNodeRef::ExprBooleanLiteral(literal) => self
                .0
                .add_mutant(range, if literal.value { "False" } else { "True" }),
            AnyNodeRef::ExprStringLiteral(literal) => {
                self.0.add_string_mutant(range, literal.value.is_empty())
            }
            AnyNodeRef::StmtIf(statement) => self.0.add_mutant(statement.test.range(), "(False)"),
            AnyNodeRef::StmtBreak(_) => self.0.add_mutant(range, "continue"),
            AnyNodeRef::StmtContinue(_) => self.0.add_mutant(range, "break"),
            AnyNodeRef::StmtExpr(_) => self.0.add_mutant(range, "pass"),
            AnyNodeRef::ExprCall(call) => self.mutate_call(call),
            AnyNodeRef::ExprAttribute(attribute) => self
                .0
                .add_opposites(attribute.attr.range(), &OPPOSITE_NAMES),
            _ => {}
        }
    }

    fn mutate_comparison(&mut self, comparison: &ExprCompare) {
        for (changed, operator) in comparison.ops.iter().enumerate() {
            let boundary = match operator {
                CmpOp::Lt => Some(CmpOp::LtE),
                CmpOp::LtE => Some(CmpOp::Lt),
                CmpOp::Gt => Some(CmpOp::GtE),
                CmpOp::GtE => Some(CmpOp::Gt),
                _ => None,
            };
            for replacement in boundary.into_iter().chain([operator.negate()]) {
                let mut text = String::new();
                for (index, operand) in comparison.operands.iter().enumerate() {
                    text += &self.format_operand(operand);
                    if let Some(original) = comparison.ops.get(index) {
                        text += &format!(
                            " {} ",
                            if index == changed {
                                &replacement
                            } else {
                                original
                            }
                        );
                    }
                }
                self.0.add_mutant(comparison.range(), format!("({text})"));
            }
        }
    }

    fn mutate_call(&mut self, call: &ExprCall) {
        let (name, operand) = match (&*call.func, &*call.arguments.args) {
            (Expr::Name(function), arguments) => {
                self.0.add_opposites(function.range(), &OPPOSITE_NAMES);
                (function.id.as_str(), arguments.first())
            }
            (Expr::Attribute(method), []) => (method.attr.as_str(), Some(&*method.value)),
            _ => return,
        };
        if let Some(operand) = operand.filter(|_| REMOVED_CALLS.contains(&name)) {
            self.0
                .add_mutant(call.range(), self.format_operand(operand));
        }
    }

    fn format_operand(&self, expression: &Expr) -> String {
        let text = get_text(self.0.code, expression.range());
        let is_atom = matches!(
            expression,
            Expr::Name(_)
                | Expr::NumberLiteral(_)
                | Expr::Call(_)
                | Expr::Subscript(_)
                | Expr::Attribute(_)
        );
        if is_atom && !text.contains('\n') {
            text.to_owned()
        } else {
            format!("({text})")
        }
    }
}

fn list_other_operators(operator: Operator) -> &'static [&'static str] {
    match operator {
        Operator::Add => &["-"],
        Operator::Sub | Operator::Mult => &["+"],
        Operator::Div => &["//", "*"],
        Operator::FloorDiv => &["%", "*"],
        Operator::Mod => &["//"],
        Operator::Pow => &["*"],
        Operator::LShift => &[">>"],
        Operator::RShift => &["<<"],
        Operator::BitAnd | Operator::BitXor => &["|"],
        Operator::BitOr => &["&", "^"],
        Operator::MatMult => &[],
    }
}
