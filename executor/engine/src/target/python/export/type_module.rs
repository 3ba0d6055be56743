//! The package's `_types.py`: a `TypedDict` for each record, and each alias.

use std::collections::HashSet;

use nexa_core::open::python::is_keyword;
use nexa_core::open::types::{Type, TypeDefinition, join_items};

use super::Export;
use crate::target::python::annotations::{ModuleScope, TYPES_MODULE};
use crate::target::python::imports::Imports;
use crate::target::python::literals::format_string;

impl Export<'_> {
    pub(super) fn render_type_module(&self) -> Option<(String, String)> {
        let definitions = &self.program.types;
        definitions.first()?;
        // In a class body, a field such as `date` shadows the type of its name.
        let fields = definitions.iter().flat_map(|definition| &definition.fields);
        let bound_names = self
            .type_names
            .values()
            .chain(fields.map(|field| &field.name));
        let mut imports = Imports::with_bound_names(bound_names);
        imports.defer_annotations();
        let mut base = "TypedDict".to_owned();
        while imports.is_bound(&base) {
            base.push('_');
        }
        let mut scope = ModuleScope {
            is_type_module: true,
            ..self.create_scope(&mut imports)
        };
        let records = definitions
            .iter()
            .filter(|definition| definition.alias.is_none());
        let mut body: String = records
            .map(|record| render_record(&mut scope, record, &base))
            .collect();
        if !body.is_empty() {
            body.insert_str(0, &render_base_import(scope.imports, &base));
        }
        let mut rendered = HashSet::new();
        for definition in definitions {
            render_alias(&mut scope, definition, &mut rendered, &mut body);
        }
        Some((
            TYPES_MODULE.to_owned(),
            format!("{}\n{body}", imports.render_block()),
        ))
    }
}

fn render_base_import(imports: &mut Imports, base: &str) -> String {
    let alias = if base == "TypedDict" {
        String::new()
    } else {
        format!(" as {base}")
    };
    format!(
        "# Before Python 3.12, pydantic requires the class from typing_extensions, which it installs.\n\
         if {} or {}(\"typing_extensions\") is None:\n    from typing import TypedDict{alias}\n\
         else:\n    from typing_extensions import TypedDict{alias}\n",
        imports.qualify_name("typing", "TYPE_CHECKING"),
        imports.qualify_name("importlib.util", "find_spec"),
    )
}

fn render_record(scope: &mut ModuleScope, record: &TypeDefinition, base: &str) -> String {
    let name = scope.render_type(&Type::Named(record.name.clone()));
    let fields = record
        .fields
        .iter()
        .map(|field| (&field.name, scope.render_type(&field.ty)));
    let is_attribute = |name: &str| !is_keyword(name) && !name.starts_with("__");
    if record.fields.iter().all(|field| is_attribute(&field.name)) {
        let lines: String = fields
            .map(|(field, hint)| format!("    {field}: {hint}\n"))
            .collect();
        return format!(
            "class {name}({base}):\n{}",
            if lines.is_empty() {
                "    pass\n"
            } else {
                &lines
            }
        );
    }
    let members =
        fields.map(|(field, hint)| format!("{}: {}", format_string(field), format_string(&hint)));
    format!(
        "{name} = {base}(\"{name}\", {{{}}})\n",
        join_items(members, ", ")
    )
}

/// Appends the alias `definition` to `body`, after the aliases that it refers to.
fn render_alias<'a>(
    scope: &mut ModuleScope<'a>,
    definition: &'a TypeDefinition,
    rendered: &mut HashSet<&'a str>,
    body: &mut String,
) {
    let Some(aliased) = definition
        .alias
        .as_ref()
        .filter(|_| rendered.insert(&definition.name))
    else {
        return;
    };
    let types = scope.types;
    for other in aliased.list_names().filter_map(|name| types.get(name)) {
        render_alias(scope, other, rendered, body);
    }
    let name = scope.render_type(&Type::Named(definition.name.clone()));
    *body += &format!("{name} = {}\n", scope.render_type(aliased));
}
