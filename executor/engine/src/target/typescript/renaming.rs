//! Renames goals and parameters in TypeScript code. The result is verified like any candidate.

use std::collections::HashMap;

use oxc::ast::AstKind;
use oxc::semantic::{AstNode, SymbolId};

use super::module::{Module, get_range, inspect_module};
use crate::target::GoalRename;
use crate::target::edits::Edits;

/// Applies `own`, the rename of the goal that `code` implements, and those of its `dependencies`.
/// A declaration keeps its name if the code already uses the new one.
pub fn rename_in_code(code: &str, own: &GoalRename, dependencies: &[&GoalRename]) -> String {
    let renamed = inspect_module(code, |module| {
        let mut new_names = collect_new_names(module, own);
        let used_names: Vec<&str> = module
            .list_nodes()
            .filter_map(|node| Some(get_identifier(module, node)?.0))
            .collect();
        new_names.retain(|_, new_name| !used_names.contains(new_name));
        let mut edits = Edits::default();
        for node in module.list_nodes() {
            let Some((name, symbol)) = get_identifier(module, node) else {
                continue;
            };
            let new_name = match symbol {
                Some(symbol) => new_names.get(&symbol).copied(),
                None => dependencies
                    .iter()
                    .find(|goal| goal.old_name == name)
                    .map(|goal| goal.new_name),
            };
            let Some(new_name) = new_name else {
                continue;
            };
            let text = match module.get_parent(node) {
                AstKind::ObjectProperty(property) if property.shorthand => {
                    format!("{name}: {new_name}")
                }
                _ => new_name.to_owned(),
            };
            edits.replace_range(get_range(&node.kind()), text);
        }
        edits.apply_to(code)
    });
    renamed.unwrap_or_else(|_| code.to_owned())
}

fn collect_new_names<'a>(module: &Module, own: &GoalRename<'a>) -> HashMap<SymbolId, &'a str> {
    let Some(function) = module.find_function(own.old_name) else {
        return HashMap::new();
    };
    let parameters = function.parameters.items.iter().filter_map(|parameter| {
        let identifier = parameter.pattern.get_binding_identifier()?;
        Some((
            identifier.symbol_id(),
            *own.parameters.get(identifier.name.as_str())?,
        ))
    });
    parameters
        .chain([(function.symbol, own.new_name)])
        .collect()
}

/// Returns the name that `node` declares or uses, with its symbol unless it is a free name.
fn get_identifier<'a>(
    module: &Module<'a>,
    node: &AstNode<'a>,
) -> Option<(&'a str, Option<SymbolId>)> {
    match node.kind() {
        AstKind::BindingIdentifier(identifier) => {
            Some((identifier.name.as_str(), identifier.symbol_id.get()))
        }
        AstKind::IdentifierReference(identifier) => {
            let reference = module
                .semantic
                .scoping()
                .get_reference(identifier.reference_id());
            Some((identifier.name.as_str(), reference.symbol_id()))
        }
        _ => None,
    }
}
