//! The source of a Python candidate, and the modules that its sandbox imports in advance.

use std::collections::BTreeSet;

use nexa_core::json::Quoted;
use nexa_core::open::program::{Goal, Implementation};
use nexa_core::open::python::{parse_code, visit_nodes};
use nexa_core::open::types::{Type, Types};
use ruff_python_ast::AnyNodeRef;

/// Returns the modules that `sources` import, and those that the values of `goal` need.
pub fn list_imports<'a>(
    sources: impl Iterator<Item = &'a str>,
    goal: &Goal,
    types: &Types,
) -> Vec<String> {
    let mut imports = BTreeSet::new();
    for source in sources {
        collect_imports(source, &mut imports);
    }
    let uses_type =
        |is_match: fn(&Type) -> bool| types.contains_type(goal.list_signature_types(), is_match);
    if uses_type(|ty| *ty == Type::Decimal) {
        imports.insert("decimal".to_owned());
    }
    if uses_type(|ty| matches!(ty, Type::Date | Type::DateTime)) {
        imports.insert("datetime".to_owned());
    }
    imports.into_iter().collect()
}

/// Adds the modules that `source` imports anywhere. `from a import b` may name the module `a.b`.
fn collect_imports(source: &str, modules: &mut BTreeSet<String>) {
    let Some(module) = source
        .contains("import")
        .then(|| parse_code(source).ok())
        .flatten()
    else {
        return;
    };
    visit_nodes(module.syntax().into(), &mut |node| {
        match node {
            AnyNodeRef::StmtImport(import) => {
                modules.extend(import.names.iter().map(|alias| alias.name.to_string()));
            }
            AnyNodeRef::StmtImportFrom(import)
                if let (Some(parent), 0) = (&import.module, import.level) =>
            {
                modules.extend(
                    import
                        .names
                        .iter()
                        .map(|alias| format!("{parent}.{}", alias.name)),
                );
            }
            _ => {}
        }
        !node.is_expression()
    });
}

/// Returns Python source for code or a value.
pub fn convert_to_source(implementation: &Implementation) -> String {
    if implementation.kind.is_executable() {
        return implementation.body.clone();
    }
    // A canonical JSON string is also a Python string with the same meaning.
    format!(
        "import json\n\n\ndef solve(inputs):\n    return json.loads({})\n",
        Quoted(&implementation.body)
    )
}
