//! Everything that depends on the language of a program's code. The functions here select by target.

pub(crate) mod coverage;
pub(crate) mod edits;
pub(crate) mod entry_point;
pub(crate) mod export;
pub(crate) mod expressions;
pub(crate) mod link;
mod mutants;
pub(crate) mod python;
mod repair;
pub(crate) mod typescript;

use std::collections::HashMap;

use nexa_core::json::Json;
use nexa_core::open::Target;
use nexa_core::open::program::{Goal, Implementation};
use nexa_core::open::types::Types;
use nexa_sandbox::SourceEdit;

use self::coverage::InstrumentedCode;

/// The changes to one goal's signature.
#[derive(Clone)]
pub struct GoalRename<'a> {
    pub old_name: &'a str,
    pub new_name: &'a str,
    /// Maps old names to new ones.
    pub parameters: HashMap<&'a str, &'a str>,
}

/// What makes the result of a call nondeterministic.
#[derive(PartialEq)]
pub enum Impurity {
    Clock,
    Randomness,
}

pub fn is_valid_syntax(target: Target, code: &str) -> bool {
    match target {
        Target::Python => nexa_core::open::python::parse_code(code).is_ok(),
        Target::TypeScript => typescript::module::is_valid_syntax(code),
    }
}

/// Converts a reply's `body` to the code that is verified and locked.
pub fn create_candidate(body: &str, goal: &Goal, types: &Types) -> Implementation {
    let code = match types.target {
        Target::Python => python::candidate::create_candidate(body, goal, types),
        Target::TypeScript => typescript::normalization::create_candidate(body, goal, types),
    };
    Implementation::from_code(types.target, code)
}

/// Returns `code` with the current names and types of `goal`. `own` is the goal's rename.
pub fn adapt_to_contract(
    code: &str,
    goal: &Goal,
    types: &Types,
    own: &GoalRename,
    dependencies: &[&GoalRename],
) -> String {
    match types.target {
        Target::Python => {
            let code = python::renaming::rename_in_code(code, own, dependencies);
            python::candidate::conform_to_contract(&code, goal, types)
        }
        Target::TypeScript => {
            let code = typescript::renaming::rename_in_code(code, own, dependencies);
            typescript::normalization::conform_to_contract(&code, goal, types)
        }
    }
}

/// Returns the number and string literals of `code`.
pub fn list_literals(target: Target, code: &str) -> Vec<Json> {
    match target {
        Target::Python => python::inspection::list_literals(code),
        Target::TypeScript => typescript::inspection::list_literals(code),
    }
}

/// Returns a description of each call in `code` that reads the clock or a random generator.
pub fn describe_impure_calls(target: Target, code: &str) -> Vec<String> {
    let mut calls = match target {
        Target::Python => python::inspection::list_impure_calls(code),
        Target::TypeScript => typescript::inspection::list_impure_calls(code),
    };
    calls.dedup();
    let describe_call = |(impurity, name)| match impurity {
        Impurity::Clock => format!("the code reads the clock with `{name}`"),
        Impurity::Randomness => format!("the code reads a random generator with `{name}`"),
    };
    calls.into_iter().map(describe_call).collect()
}

/// Gives each condition a branch for true and one for false, and each loop over a sequence a branch
/// for an iteration and one for an empty sequence.
pub fn instrument_code(target: Target, code: &str) -> InstrumentedCode {
    match target {
        Target::Python => python::coverage::instrument_code(code),
        Target::TypeScript => typescript::coverage::instrument_code(code),
    }
}

/// Returns the edit of each mutant of `code` that has valid syntax.
pub fn list_mutants(target: Target, code: &str) -> Vec<SourceEdit> {
    match target {
        Target::Python => python::mutants::list_mutants(code),
        Target::TypeScript => typescript::mutants::list_mutants(code),
    }
}
