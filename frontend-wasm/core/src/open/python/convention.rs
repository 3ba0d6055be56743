//! Decides which function of a candidate is its entry point, and how it is called.

use std::collections::{HashMap, HashSet};

use ruff_python_ast::{ParameterWithDefault, Stmt, StmtFunctionDef};
use serde::Serialize;

use super::{CodeError, ENTRY_POINT, convert_range, is_keyword, list_names, parse_code};
use crate::open::program::Goal;
use crate::open::types::join_items;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Convention {
    /// A function with the goal's name and parameters, on native types.
    Native,
    /// `solve(inputs)`, on JSON values.
    Solve,
}

/// Checks that `code` parses and has an entry point for `goal`, and returns its convention.
pub fn check_candidate(code: &str, goal: &Goal) -> Result<Convention, CodeError> {
    let parsed = parse_code(code)?;
    let suite = parsed.suite();
    let solve = find_function(suite, ENTRY_POINT);
    let header = || {
        if !supports_native_convention(goal) {
            return format!("{ENTRY_POINT}(inputs)");
        }
        let names = goal.list_arguments().map(|parameter| &parameter.name);
        format!("{}({})", goal.name, join_items(names, ", "))
    };
    if detect_convention(suite, goal) == Convention::Native
        && let Some(function) = find_function(suite, &goal.name)
    {
        if has_parameters_of(function, goal) {
            return reject_async(function).map(|()| Convention::Native);
        }
        if solve.is_none() {
            return Err(CodeError::Parameters {
                header: header(),
                span: convert_range(function.parameters.range),
            });
        }
    }
    let solve = solve.ok_or_else(|| CodeError::NoEntryPoint { header: header() })?;
    reject_async(solve)?;
    let mut later_statements = suite
        .iter()
        .rev()
        .take_while(|statement| statement.as_function_def_stmt() != Some(solve));
    // A wrapper can give the function any signature.
    let may_be_wrapped =
        !solve.decorator_list.is_empty() || later_statements.any(Stmt::is_assign_stmt);
    if may_be_wrapped || accepts_arguments(solve, 1) {
        return Ok(Convention::Solve);
    }
    Err(CodeError::Arity {
        span: convert_range(solve.parameters.range),
    })
}

/// Returns whether a Python function can have the name and the parameters of `goal`.
pub fn supports_native_convention(goal: &Goal) -> bool {
    let names = || {
        goal.list_arguments()
            .map(|parameter| parameter.name.as_str())
    };
    let is_solve = goal.name == ENTRY_POINT && (!goal.is_function() || names().eq(["inputs"]));
    !is_solve && !is_keyword(&goal.name) && !names().any(is_keyword)
}

/// Returns `Native` if `suite` defines the goal's own function, and no `solve` that calls it.
pub fn detect_convention(suite: &[Stmt], goal: &Goal) -> Convention {
    let is_native = supports_native_convention(goal)
        && find_function(suite, &goal.name).is_some()
        && (goal.name == ENTRY_POINT || !is_reachable_from_solve(suite, &goal.name));
    if is_native {
        Convention::Native
    } else {
        Convention::Solve
    }
}

/// Returns the last top-level definition of the function `name`.
pub fn find_function<'a>(suite: &'a [Stmt], name: &str) -> Option<&'a StmtFunctionDef> {
    let mut functions = suite.iter().filter_map(Stmt::as_function_def_stmt);
    functions.rfind(|function| function.name.as_str() == name)
}

pub fn list_positional(function: &StmtFunctionDef) -> impl Iterator<Item = &ParameterWithDefault> {
    let parameters = &function.parameters;
    parameters.posonlyargs.iter().chain(&parameters.args)
}

fn is_reachable_from_solve(suite: &[Stmt], target: &str) -> bool {
    let functions = suite.iter().filter_map(Stmt::as_function_def_stmt);
    let by_name: HashMap<&str, _> = functions
        .map(|function| (function.name.as_str(), function))
        .collect();
    let (mut pending, mut reached) = (vec![ENTRY_POINT], HashSet::new());
    while let Some(name) = pending.pop() {
        if let Some(&function) = by_name.get(name)
            && reached.insert(name)
        {
            pending.extend(
                list_names(function.into())
                    .iter()
                    .map(|name| name.id.as_str()),
            );
        }
    }
    reached.contains(target)
}

/// Returns whether a call of `function` accepts the arguments of `goal`, by position and by name.
fn has_parameters_of(function: &StmtFunctionDef, goal: &Goal) -> bool {
    let count = goal.list_arguments().count();
    let declared = function.parameters.args.iter().take(count);
    function.parameters.posonlyargs.is_empty()
        && declared.map(|parameter| parameter.name().as_str()).eq(goal
            .list_arguments()
            .map(|parameter| parameter.name.as_str()))
        && accepts_arguments(function, count)
}

fn accepts_arguments(function: &StmtFunctionDef, count: usize) -> bool {
    let parameters = &function.parameters;
    let mut others = list_positional(function)
        .skip(count)
        .chain(&parameters.kwonlyargs);
    (list_positional(function).count() >= count || parameters.vararg.is_some())
        && others.all(|other| other.default.is_some())
}

fn reject_async(function: &StmtFunctionDef) -> Result<(), CodeError> {
    if !function.is_async {
        return Ok(());
    }
    Err(CodeError::Async {
        name: function.name.to_string(),
        span: convert_range(function.name.range),
    })
}
