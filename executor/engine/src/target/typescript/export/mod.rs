//! Exports accepted code as ES modules, which Node.js runs without a build step.

pub(crate) mod error_classes;
mod unit_tests;

use std::collections::{BTreeMap, HashSet};

use nexa_core::error::Failure;
use nexa_core::open::Target;
use nexa_core::open::lock::LockedGoal;
use nexa_core::open::program::Goal;
use nexa_core::open::types::Types;
use nexa_core::open::typescript::{
    INDEX_MODULE, LinkableCode, ModuleGraph, format_doc_comment, format_intent,
};
use oxc::ast::ast::Statement;
use oxc::span::GetSpan;
use serde_json::json;

use super::module::{Module, get_range, inspect_module};
use super::normalization::conform_to_contract;
use crate::target::edits::Edits;
use crate::target::export::writer::Package;
use crate::target::export::{VerifiedProgram, render_summary};

/// Vitest and Jest do not collect a file of this name, and `node --test` does.
pub(crate) const TEST_MODULE_NAME: &str = "test-goals.js";

pub(in crate::target) async fn render_package(
    verified: &VerifiedProgram<'_>,
) -> Result<Package, Failure> {
    let types = verified.program.types();
    let graph = ModuleGraph::new(verified.program, &verified.lock);
    let mut package = Package::default();
    for (name, mut code) in graph.render_modules(&|goal, locked| prepare_code(goal, locked, types))
    {
        if name == INDEX_MODULE {
            code.insert_str(
                0,
                &(format_doc_comment(&render_summary(verified.request)) + "\n"),
            );
        }
        package.add_file(&name, &code);
    }
    package.add_file(TEST_MODULE_NAME, &unit_tests::render_test_module(verified)?);
    package.add_file("package.json", &render_manifest(verified).await?);
    Ok(package)
}

/// Returns the accepted code with the contract's types and intent on the goal's function.
fn prepare_code(goal: &Goal, locked: &LockedGoal, types: &Types) -> LinkableCode {
    let code = conform_to_contract(&locked.to_implementation().body, goal, types);
    let prepared = inspect_module(&code, |module| LinkableCode {
        code: add_doc_comment(module, goal, locked),
        free_names: Vec::from_iter(module.list_free_names().map(|free| free.name.to_owned())),
    });
    // The annotations can take code past the parser's size limit.
    prepared.unwrap_or_else(|_| LinkableCode {
        code: locked.to_implementation().body,
        free_names: goal.depends_on.clone(),
    })
}

fn add_doc_comment(module: &Module, goal: &Goal, locked: &LockedGoal) -> String {
    let mut edits = Edits::default();
    if let Some(function) = module.find_function(&goal.name)
        && let Some(statement) = (module.list_statements().iter()).find(|statement| {
            statement
                .span()
                .contains_inclusive(function.parameters.span)
        })
    {
        let start = get_range(statement).start();
        let preceding = module.code.get(..start.into()).unwrap_or_default();
        if !preceding.trim_end().ends_with("*/") {
            edits.insert_text(start, format_intent(goal, locked));
        }
    }
    edits.apply_to(module.code)
}

/// Returns a `package.json` that makes the files ES modules in any project, and has the verified
/// version of each package that they import.
async fn render_manifest(verified: &VerifiedProgram<'_>) -> Result<String, Failure> {
    let functions = verified.list_goals().filter(|(goal, _)| goal.is_function());
    let imported_names: HashSet<String> = functions
        .filter_map(|(_, locked)| {
            inspect_module(&locked.to_implementation().body, list_imported_packages).ok()
        })
        .flatten()
        .collect();
    let sandboxes = verified.session.loaded_environment().sandboxes();
    let pins = sandboxes
        .with_target(Target::TypeScript)
        .list_packages()
        .await?;
    let dependencies: BTreeMap<&str, &str> = (pins.iter())
        .filter_map(|pin| pin.rsplit_once('@'))
        .filter(|(name, _)| imported_names.contains(*name))
        .collect();
    let manifest = json!({
        "private": true,
        "type": "module",
        "sideEffects": false,
        "exports": format!("./{INDEX_MODULE}"),
        "dependencies": dependencies,
    });
    Ok(format!("{manifest:#}\n"))
}

fn list_imported_packages(module: &Module) -> Vec<String> {
    let get_package_name = |statement: &Statement| {
        let Statement::ImportDeclaration(import) = statement else {
            return None;
        };
        let specifier = module.get_text(&import.source).trim_matches(['"', '\'']);
        let segment_count = if specifier.starts_with('@') { 2 } else { 1 };
        Some(Vec::from_iter(specifier.split('/').take(segment_count)).join("/"))
    };
    let statements = module.list_statements().iter();
    statements.filter_map(get_package_name).collect()
}
