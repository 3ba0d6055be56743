//! Renames goals and parameters in Python code. The result is verified like any candidate.

use std::collections::HashMap;

use nexa_core::json::Quoted;
use nexa_core::open::python::{find_function, list_names, parse_code, visit_nodes};
use ruff_python_ast::{AnyNodeRef, Expr};
use ruff_text_size::{Ranged, TextRange};

use crate::target::GoalRename;
use crate::target::edits::Edits;

/// Applies `own`, the rename of the goal that `code` implements, and those of its `dependencies`.
pub fn rename_in_code(code: &str, own: &GoalRename, dependencies: &[&GoalRename]) -> String {
    let Ok(module) = parse_code(code) else {
        return code.to_owned();
    };
    let find_goal = |name: &str| {
        dependencies
            .iter()
            .copied()
            .chain([own])
            .find(|goal| goal.old_name == name)
    };
    let function = find_function(module.suite(), own.old_name);
    let mut local_names: HashMap<&str, String> = HashMap::new();
    let mut edits = Edits::default();
    if let Some(function) = function {
        edits.replace_range(function.name.range, own.new_name);
        // A local variable gives way to a parameter that takes its name.
        for name in list_names(function.into())
            .into_iter()
            .filter(|name| name.ctx.is_store())
        {
            if own.parameters.values().any(|new_name| name.id == *new_name) {
                let mut unused_name = format!("{}_", name.id);
                while code.contains(&unused_name) {
                    unused_name.push('_');
                }
                local_names.insert(name.id.as_str(), unused_name);
            }
        }
        local_names.extend(
            own.parameters
                .iter()
                .map(|(old, new)| (*old, (*new).to_owned())),
        );
    }
    let find_local = |name: &str, range: TextRange| {
        let is_inside = function.is_some_and(|function| function.range.contains_range(range));
        local_names
            .get(name)
            .filter(|_| is_inside)
            .map(String::as_str)
    };
    // `solve` reads parameters and dependency values by key.
    let rename_key = |edits: &mut Edits, container: &Expr, key: &Expr| {
        let Some(text) = key.as_string_literal_expr().map(|key| key.value.to_str()) else {
            return;
        };
        let is_inputs = container
            .as_name_expr()
            .is_some_and(|name| name.id == "inputs");
        let new_key = match container {
            _ if is_inputs => own.parameters.get(text).copied(),
            Expr::Subscript(_) => find_goal(text).map(|goal| goal.new_name),
            _ => None,
        };
        if let Some(new_key) = new_key {
            edits.replace_range(key.range(), Quoted(new_key).to_string());
        }
    };
    visit_nodes(module.syntax().into(), &mut |node| {
        match node {
            AnyNodeRef::ExprName(name) => {
                let new_name = find_local(&name.id, name.range)
                    .or_else(|| Some(find_goal(&name.id)?.new_name));
                new_name
                    .into_iter()
                    .for_each(|new_name| edits.replace_range(name.range, new_name));
            }
            AnyNodeRef::Parameter(parameter)
                if let Some(new_name) = find_local(&parameter.name, parameter.range) =>
            {
                edits.replace_range(parameter.name.range, new_name);
            }
            AnyNodeRef::ExprSubscript(subscript) => {
                rename_key(&mut edits, &subscript.value, &subscript.slice)
            }
            AnyNodeRef::ExprCall(call) => match &*call.func {
                Expr::Name(callee) if let Some(goal) = find_goal(&callee.id) => {
                    for name in call
                        .arguments
                        .keywords
                        .iter()
                        .flat_map(|keyword| &keyword.arg)
                    {
                        if let Some(new_name) = goal.parameters.get(name.as_str()) {
                            edits.replace_range(name.range, *new_name);
                        }
                    }
                }
                Expr::Attribute(method)
                    if let ("get", Some(key)) =
                        (method.attr.as_str(), call.arguments.args.first()) =>
                {
                    rename_key(&mut edits, &method.value, key);
                }
                _ => {}
            },
            _ => {}
        }
        true
    });
    edits.apply_to(code)
}
