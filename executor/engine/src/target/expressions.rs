//! Describes a `property` or `requires` expression for the sandbox.

use nexa_core::open::Target;
use nexa_core::open::python::{PROPERTY_IMPORTS, list_free_names};
use nexa_core::open::types::{Parameter, join_items};
use nexa_sandbox::Expression;

use crate::target::link::describe_type;
use crate::target::typescript::stripping::strip_types;
use crate::task::Task;

pub fn create_expression(task: &Task, source: &str, variables: &[Parameter]) -> Expression {
    let requires = task.goal.requires.iter().map(String::as_str);
    let (convert_expression, imports): (fn(&str) -> String, _) = match task.types.target {
        Target::Python => (
            str::to_owned,
            format_python_imports(requires.clone().chain([source])),
        ),
        Target::TypeScript => (strip_expression, String::new()),
    };
    let describe_variable = |variable: &Parameter| {
        (
            variable.name.clone(),
            describe_type(&variable.ty, task.types),
        )
    };
    Expression {
        source: convert_expression(source),
        variables: variables.iter().map(describe_variable).collect(),
        imports,
        requires: requires.map(convert_expression).collect(),
    }
}

fn strip_expression(expression: &str) -> String {
    strip_types(&wrap_expression(expression)).source
}

/// Returns the statements that import the names that `sources` use.
fn format_python_imports<'a>(sources: impl Iterator<Item = &'a str>) -> String {
    let used_names: Vec<String> = sources
        .flat_map(list_free_names)
        .flatten()
        .map(|(name, _)| name)
        .collect();
    let imports = PROPERTY_IMPORTS
        .iter()
        .filter(|(name, _)| used_names.iter().any(|used| used == name))
        .map(|(name, module)| match module {
            Some(module) => format!("from {module} import {name}"),
            None => format!("import {name}"),
        });
    join_items(imports, "\n")
}

/// Returns `expression` as a module of either target. The expression may end in a comment.
pub fn wrap_expression(expression: &str) -> String {
    format!("({expression}\n)")
}

/// Returns an expression that is true if all `conditions` are.
pub fn join_conditions(target: Target, conditions: &[String]) -> String {
    let operator = match target {
        Target::Python => " and ",
        Target::TypeScript => " && ",
    };
    join_items(
        conditions
            .iter()
            .map(|condition| wrap_expression(condition)),
        operator,
    )
}
