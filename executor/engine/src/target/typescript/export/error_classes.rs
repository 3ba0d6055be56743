//! Finds the error classes that a goal's code declares.

use nexa_core::open::lock::ErrorClass;
use oxc::ast::AstKind;
use oxc::ast::ast::Expression;

use crate::target::typescript::module::{Module, inspect_module};

/// Returns the top-level classes of `code` that derive from an error class, in source order.
pub fn list_error_classes(code: &str) -> Vec<ErrorClass> {
    inspect_module(code, collect_error_classes).unwrap_or_default()
}

fn collect_error_classes(module: &Module) -> Vec<ErrorClass> {
    let mut classes: Vec<ErrorClass> = Vec::new();
    for node in module.list_nodes() {
        let AstKind::Class(class) = node.kind() else {
            continue;
        };
        let (Some(id), Some(heritage)) = (&class.id, &class.heritage) else {
            continue;
        };
        let base_name = match heritage.expression.get_inner_expression() {
            Expression::Identifier(identifier) => identifier.name.as_str(),
            Expression::StaticMemberExpression(member) => member.property.name.as_str(),
            _ => continue,
        };
        let is_error = base_name.ends_with("Error")
            || base_name == "DOMException"
            || classes.iter().any(|other| other.name == base_name);
        let name = id.name.as_str();
        if is_error && !class.declare && module.find_top_level_symbol(name) == Some(id.symbol_id())
        {
            classes.push(ErrorClass {
                name: name.to_owned(),
                is_exported: module.is_exported(name),
            });
        }
    }
    classes
}
