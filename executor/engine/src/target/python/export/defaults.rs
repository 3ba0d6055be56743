//! Gives each call its own copy of a list or dictionary default, as the sandbox does.

use nexa_core::open::program::Goal;
use nexa_core::open::python::{
    find_function, list_names, list_positional, parse_code, visit_nodes,
};
use ruff_python_ast::{AnyNodeRef, Expr};
use ruff_text_size::Ranged;

use super::names::NameAllocator;
use crate::target::edits::{Edits, get_text};

/// Returns `code` with a constant for each default of the function `name` that is mutable or calls
/// a method. A call that gets a mutable constant creates the value again. `code` must be indented by
/// four spaces, and have the annotations of `goal`.
pub(super) fn extract_defaults(code: &str, name: &str, goal: &Goal) -> String {
    let Ok(module) = parse_code(code) else {
        return code.to_owned();
    };
    let Some(function) = find_function(module.suite(), name) else {
        return code.to_owned();
    };
    let used_names = list_names(module.syntax().into());
    let mut names = NameAllocator::with_reserved(used_names.iter().map(|name| name.id.as_str()));
    let first_statement = function.body.iter().find(|statement| {
        let expression = statement.as_expr_stmt();
        !expression.is_some_and(|expression| expression.value.is_literal_expr())
    });
    let mut edits = Edits::default();
    for (declared, parameter) in list_positional(function).zip(goal.list_arguments()) {
        let (Some(annotation), Some(default), Some(_)) = (
            declared.annotation(),
            declared.default(),
            &parameter.default,
        ) else {
            continue;
        };
        let is_mutable = contains_node(default, |node| node.is_expr_list() || node.is_expr_dict());
        if !is_mutable && !contains_node(default, |node| node.is_expr_attribute()) {
            continue;
        }
        let (name, value) = (declared.name(), get_text(code, default.range()));
        let constant = names.allocate_name(&format!("_DEFAULT_{}", name.to_uppercase()));
        let annotation = get_text(code, annotation.range());
        edits.insert_text(
            function.start(),
            format!("{constant}: {annotation} = {value}\n"),
        );
        if let Some(statement) = first_statement.filter(|_| is_mutable) {
            let copy = format!("if {name} is {constant}:\n        {name} = {value}\n    ");
            edits.insert_text(statement.start(), copy);
        }
        edits.replace_range(default.range(), constant);
    }
    edits.apply_to(code)
}

fn contains_node(expression: &Expr, matches: impl Fn(AnyNodeRef) -> bool) -> bool {
    let mut is_found = false;
    visit_nodes(expression.into(), &mut |node| {
        is_found |= matches(node);
        !is_found
    });
    is_found
}
