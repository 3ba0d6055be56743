//! The mutation operators of TypeScript.

use nexa_sandbox::SourceEdit;
use oxc::ast::AstKind;
use oxc::ast::ast::{CallExpression, Expression, RegExpLiteral, UnaryOperator};

use super::inspection::visit_computing_nodes;
use super::module::{Module, get_range, is_valid_syntax};
use super::stripping::strip_types;
use crate::target::mutants::Mutants;

const OPPOSITE_NAMES: [(&str, &str); 14] = [
    ("min", "max"),
    ("some", "every"),
    ("floor", "ceil"),
    ("floor", "trunc"),
    ("round", "floor"),
    ("toLowerCase", "toUpperCase"),
    ("trimStart", "trimEnd"),
    ("indexOf", "lastIndexOf"),
    ("find", "findLast"),
    ("startsWith", "endsWith"),
    ("padStart", "padEnd"),
    ("replace", "replaceAll"),
    ("push", "unshift"),
    ("pop", "shift"),
];
/// Calls that a mutant replaces with their receiver.
const REMOVED_METHODS: [&str; 10] = [
    "trim",
    "toLowerCase",
    "toUpperCase",
    "normalize",
    "sort",
    "toSorted",
    "reverse",
    "toReversed",
    "filter",
    "replace",
];
/// Calls that a mutant replaces with their argument.
const REMOVED_FUNCTIONS: [&str; 5] = [
    "Math.abs",
    "Math.round",
    "Math.floor",
    "Math.ceil",
    "Math.trunc",
];

/// Returns the edit of each valid mutant. Edits apply to `code` with or without its types.
pub fn list_mutants(code: &str) -> Vec<SourceEdit> {
    let source = strip_types(code).source;
    let mut mutants = Mutants::new(&source);
    visit_computing_nodes(code, &mut |module, kind| {
        mutate_node(&mut mutants, module, kind)
    });
    mutants.into_valid(is_valid_syntax)
}

fn mutate_node(mutants: &mut Mutants, module: &Module, kind: AstKind) {
    let range = get_range(&kind);
    let format_operation = |left, operator: &str, right| {
        format!(
            "({} {operator} {})",
            format_operand(module, left),
            format_operand(module, right)
        )
    };
    match kind {
        AstKind::BinaryExpression(operation) => {
            for operator in list_other_operators(operation.operator.as_str()) {
                mutants.add_mutant(
                    range,
                    format_operation(&operation.left, operator, &operation.right),
                );
            }
        }
        AstKind::LogicalExpression(operation) => {
            let opposite = if operation.operator.is_or() {
                "&&"
            } else {
                "||"
            };
            mutants.add_mutant(
                range,
                format_operation(&operation.left, opposite, &operation.right),
            );
            for remaining in [&operation.left, &operation.right] {
                mutants.add_mutant(range, format_operand(module, remaining));
            }
        }
        AstKind::AssignmentExpression(assignment)
            if let Some(binary) = assignment.operator.to_binary_operator() =>
        {
            let (target, value) = (
                module.get_text(&assignment.left),
                module.get_text(&assignment.right),
            );
            for operator in list_other_operators(binary.as_str()).iter().chain(&[""]) {
                mutants.add_mutant(range, format!("{target} {operator}= {value}"));
            }
        }
        AstKind::UpdateExpression(update) if !update.prefix => {
            let opposite = if update.operator.as_str() == "++" {
                "--"
            } else {
                "++"
            };
            mutants.add_mutant(
                range,
                format!("{}{opposite}", module.get_text(&update.argument)),
            );
        }
        AstKind::UnaryExpression(unary)
            if matches!(
                unary.operator,
                UnaryOperator::UnaryNegation
                    | UnaryOperator::LogicalNot
                    | UnaryOperator::BitwiseNot
            ) =>
        {
            mutants.add_mutant(range, format_operand(module, &unary.argument));
        }
        AstKind::NumericLiteral(_) => mutants.add_number_mutants(range),
        AstKind::StringLiteral(literal) => {
            mutants.add_string_mutant(range, literal.value.is_empty())
        }
        AstKind::BooleanLiteral(literal) => mutants.add_mutant(range, (!literal.value).to_string()),
        AstKind::RegExpLiteral(literal) => mutate_pattern(mutants, module, literal),
        AstKind::IfStatement(statement) => mutants.add_mutant(get_range(&statement.test), "false"),
        AstKind::BreakStatement(_) => mutants.add_mutant(range, "continue;"),
        AstKind::ContinueStatement(_) => mutants.add_mutant(range, "break;"),
        AstKind::ExpressionStatement(statement) if statement.expression.is_call_expression() => {
            mutants.add_mutant(range, ";");
        }
        AstKind::CallExpression(call) => mutate_call(mutants, module, call),
        _ => {}
    }
}

fn mutate_call(mutants: &mut Mutants, module: &Module, call: &CallExpression) {
    let Expression::StaticMemberExpression(method) = &call.callee else {
        return;
    };
    mutants.add_opposites(get_range(&method.property), &OPPOSITE_NAMES);
    let argument = call
        .arguments
        .first()
        .and_then(|argument| argument.as_expression());
    if REMOVED_METHODS.contains(&method.property.name.as_str()) {
        let suffix = get_range(call).add_start(get_range(&method.object).len());
        mutants.add_mutant(suffix, "");
    } else if let Some(argument) =
        argument.filter(|_| REMOVED_FUNCTIONS.contains(&module.get_text(&call.callee)))
    {
        mutants.add_mutant(get_range(call), format_operand(module, argument));
    }
}

/// Removes an anchor, a `+` or a flag of a regular expression.
fn mutate_pattern(mutants: &mut Mutants, module: &Module, literal: &RegExpLiteral) {
    let text = module.get_text(literal);
    let flags_start = text.rfind('/').unwrap_or_default();
    let mut previous = '/';
    for (offset, character) in text.char_indices() {
        let is_removed = match character {
            'g' | 'i' => offset > flags_start,
            '^' | '$' | '+' => !matches!(previous, '\\' | '['),
            _ => false,
        };
        if is_removed {
            let mut mutant = text.to_owned();
            mutant.remove(offset);
            mutants.add_mutant(get_range(literal), mutant);
        }
        previous = character;
    }
}

fn format_operand(module: &Module, expression: &Expression) -> String {
    let text = module.get_text(expression);
    let is_atom = expression.is_literal()
        || expression.is_member_expression()
        || matches!(
            expression,
            Expression::Identifier(_)
                | Expression::CallExpression(_)
                | Expression::ParenthesizedExpression(_)
        );
    if is_atom {
        text.to_owned()
    } else {
        format!("({text})")
    }
}

fn list_other_operators(operator: &str) -> &'static [&'static str] {
    match operator {
        "<" => &["<=", ">="],
        "<=" => &["<", ">"],
        ">" => &[">=", "<="],
        ">=" => &[">", "<"],
        "===" => &["!=="],
        "!==" => &["==="],
        "==" => &["!="],
        "!=" => &["=="],
        "+" => &["-"],
        "-" | "*" => &["+"],
        "/" => &["%", "*"],
        "%" => &["/"],
        "**" => &["*"],
        "<<" => &[">>"],
        ">>" | ">>>" => &["<<"],
        "&" | "^" => &["|"],
        "|" => &["&", "^"],
        _ => &[],
    }
}
