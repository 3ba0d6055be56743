//! Writes a goal's types as Python annotations, and onto the entry point of its code.

use std::collections::HashMap;

use nexa_core::json::Quoted;
use nexa_core::open::program::Goal;
use nexa_core::open::python::{
    Convention, ENTRY_POINT, check_candidate, find_function, list_positional, parse_code,
};
use nexa_core::open::types::{Parameter, Type, Types, join_items};
use ruff_python_ast::StmtFunctionDef;
use ruff_python_ast::token::TokenKind;
use ruff_text_size::{Ranged, TextRange};

use crate::target::edits::Edits;
use crate::target::python::imports::Imports;

/// The module of an export that defines the records and aliases.
pub const TYPES_MODULE: &str = "._types";

/// Renders types and values in one module, and imports what they need.
pub struct ModuleScope<'a> {
    pub types: &'a Types,
    pub imports: &'a mut Imports,
    /// The name of each record and alias in [`TYPES_MODULE`]. If `None`, the module has them under
    /// their own names.
    pub exported_types: Option<&'a HashMap<&'a str, String>>,
    /// Whether this is [`TYPES_MODULE`] itself.
    pub is_type_module: bool,
}

impl<'a> ModuleScope<'a> {
    pub fn new(types: &'a Types, imports: &'a mut Imports) -> Self {
        Self {
            types,
            imports,
            exported_types: None,
            is_type_module: false,
        }
    }

    pub fn render_type(&mut self, ty: &Type) -> String {
        let (module, name, arguments) = match ty {
            Type::Unit => return "None".to_owned(),
            Type::Optional(inner) => return format!("{} | None", self.render_type(inner)),
            Type::Named(name) if self.types.get(name).is_some() => {
                return match self
                    .exported_types
                    .and_then(|names| names.get(name.as_str()))
                {
                    Some(exported) if self.is_type_module => exported.clone(),
                    Some(exported) => self.imports.qualify_name(TYPES_MODULE, exported),
                    None => name.clone(),
                };
            }
            Type::Named(name) => {
                let built_in = Type::list_built_in().find(|(known, _)| known == name);
                return self.render_type(built_in.map_or(&Type::Json, |(_, ty)| ty));
            }
            Type::Int => ("builtins", "int", Vec::new()),
            Type::Float => ("builtins", "float", Vec::new()),
            Type::String => ("builtins", "str", Vec::new()),
            Type::Bool => ("builtins", "bool", Vec::new()),
            Type::Bytes => ("builtins", "bytes", Vec::new()),
            Type::Decimal => ("decimal", "Decimal", Vec::new()),
            Type::Date => ("datetime", "date", Vec::new()),
            Type::DateTime => ("datetime", "datetime", Vec::new()),
            Type::Json => ("typing", "Any", Vec::new()),
            Type::Repository | Type::ChangeRequest | Type::Patch => (
                "builtins",
                "dict",
                vec![
                    self.render_type(&Type::String),
                    self.render_type(&Type::Json),
                ],
            ),
            Type::List(item) => ("builtins", "list", vec![self.render_type(item)]),
            Type::Map(key, value) => (
                "builtins",
                "dict",
                vec![self.render_type(key), self.render_type(value)],
            ),
            Type::Tuple(items) => (
                "builtins",
                "tuple",
                items.iter().map(|item| self.render_type(item)).collect(),
            ),
            Type::Enum(variants) => (
                "typing",
                "Literal",
                variants
                    .iter()
                    .map(|text| Quoted(text).to_string())
                    .collect(),
            ),
        };
        let name = self.imports.qualify_name(module, name);
        if arguments.is_empty() {
            name
        } else {
            format!("{name}[{}]", arguments.join(", "))
        }
    }

    /// Returns `name: annotation = default` for `parameter`.
    pub fn render_parameter(&mut self, name: &str, parameter: &Parameter) -> String {
        let annotation = self.render_type(&parameter.ty);
        match &parameter.default {
            Some(default) => format!(
                "{name}: {annotation} = {}",
                self.render_value(default, &parameter.ty)
            ),
            None => format!("{name}: {annotation}"),
        }
    }

    /// Returns `name(parameters) -> result` for `goal`.
    pub fn render_signature(&mut self, goal: &Goal) -> String {
        let parameters = goal
            .list_arguments()
            .map(|parameter| self.render_parameter(&parameter.name, parameter));
        let parameters = join_items(parameters, ", ");
        format!(
            "{}({parameters}) -> {}",
            goal.name,
            self.render_type(&goal.return_type)
        )
    }

    /// Returns `code` with the contract's annotations and defaults on its entry point. `solve`
    /// keeps any annotation that it has.
    pub fn annotate_entry_point(&mut self, code: &str, goal: &Goal) -> String {
        let (Ok(convention), Ok(module)) = (check_candidate(code, goal), parse_code(code)) else {
            return code.to_owned();
        };
        let mut edits = Edits::default();
        // The colon is the last token before the body, apart from line breaks and comments.
        let set_return_type =
            |edits: &mut Edits, function: &StmtFunctionDef, annotation: String| {
                let before_body = module
                    .tokens()
                    .before(function.body.first().map_or(function.end(), Ranged::start));
                if let Some(colon) = before_body
                    .iter()
                    .rfind(|token| token.kind() == TokenKind::Colon)
                {
                    edits.replace_range(
                        TextRange::new(function.parameters.end(), colon.start()),
                        format!(" -> {annotation}"),
                    );
                }
            };
        let own_function = find_function(module.suite(), &goal.name);
        if let Some(function) = own_function.filter(|_| convention == Convention::Native) {
            let declared = list_positional(function).zip(goal.list_arguments());
            for (declared, parameter) in declared {
                // A default that only the code has stays, because later ones may depend on it.
                let keeps_default = parameter.default.is_none();
                let range = if keeps_default {
                    declared.parameter.range()
                } else {
                    declared.range()
                };
                edits.replace_range(range, self.render_parameter(&parameter.name, parameter));
            }
            set_return_type(&mut edits, function, self.render_type(&goal.return_type));
        } else if let Some(function) = find_function(module.suite(), ENTRY_POINT) {
            for declared in
                list_positional(function).filter(|declared| declared.annotation().is_none())
            {
                edits.insert_text(
                    declared.parameter.end(),
                    format!(": {}", self.render_type(&Type::Json)),
                );
            }
            if function.returns.is_none() {
                set_return_type(&mut edits, function, self.render_type(&Type::Json));
            }
        }
        edits.apply_to(code)
    }
}
