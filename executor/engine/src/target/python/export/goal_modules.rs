//! The modules of one goal: its accepted code, and a wrapper if callers cannot call that directly.

use nexa_core::json::{Json, to_canonical};
use nexa_core::open::python::{Convention, ENTRY_POINT, find_function, list_names, parse_code};
use nexa_core::open::types::{Type, join_items};
use ruff_text_size::Ranged;

use super::defaults::extract_defaults;
use super::names::NameAllocator;
use super::{Export, ExportedGoal};
use crate::target::edits::Edits;
use crate::target::link::describe_signature;
use crate::target::python::annotations::TYPES_MODULE;
use crate::target::python::formatting::format_code;
use crate::target::python::imports::{Imports, SplitModule};
use crate::target::python::literals::{format_docstring, format_string};
use crate::task::append_answers;

/// The function of a call module through which `solve(inputs)` code calls the goal.
const JSON_FUNCTION: &str = "_call_with_json";
const SIGNATURE: &str = "_SIGNATURE";
const VALUES_MODULE: &str = "._values";
/// Python's parser rejects a literal that is nested deeper, or an integer that is longer.
const MAX_LITERAL_DEPTH: usize = 50;
const MAX_LITERAL_DIGITS: usize = 300;

impl Export<'_> {
    /// Returns the name and the code of each module of `exported`.
    pub(super) fn render_goal_modules(&self, exported: &ExportedGoal) -> Vec<(String, String)> {
        let code = match exported.convention {
            Some(_) => self.render_code_module(exported),
            None => self.render_wrappers(exported, true, false),
        };
        let mut modules = vec![(exported.get_code_module(), code)];
        let has_wrapper = exported.convention.is_some() && !exported.is_called_directly();
        let has_json_caller = exported.goal().is_function()
            && self.goals.iter().any(|caller| {
                caller.convention == Some(Convention::Solve)
                    && caller.goal().depends_on.contains(&exported.goal().name)
            });
        if has_wrapper || has_json_caller {
            modules.push((
                exported.get_call_module(),
                self.render_wrappers(exported, has_wrapper, has_json_caller),
            ));
        }
        modules
    }

    /// Returns the accepted code, with imports for the names that the sandbox provided.
    fn render_code_module(&self, exported: &ExportedGoal) -> String {
        let code = format_code(&exported.locked.to_implementation().body);
        let Some(mut module) = SplitModule::parse(&code) else {
            return code;
        };
        let SplitModule { imports, body, .. } = &mut module;
        let is_native = exported.convention == Some(Convention::Native);
        *body = self
            .create_scope(imports)
            .annotate_entry_point(body, exported.goal());
        if is_native {
            let goal = exported.goal();
            *body = extract_defaults(body, &goal.name, goal);
        }
        if let Ok(parsed) = parse_code(body) {
            for name in list_names(parsed.syntax().into())
                .iter()
                .map(|name| name.id.as_str())
            {
                if !imports.is_bound(name) {
                    self.import_provided_name(exported, name, is_native, imports);
                }
            }
        }
        *body = self
            .exceptions
            .add_shared_bases(&add_docstring(body, exported), imports);
        if is_native {
            imports.defer_annotations();
        }
        module.render_module()
    }

    fn import_provided_name(
        &self,
        exported: &ExportedGoal,
        name: &str,
        is_native: bool,
        imports: &mut Imports,
    ) {
        let is_dependency = exported
            .goal()
            .depends_on
            .iter()
            .any(|dependency| dependency == name);
        match self.find_goal(name).filter(|_| is_dependency) {
            Some(dependency) if is_native => {
                let (module, function) = dependency.locate_function();
                imports.import_as(&module, function, name);
            }
            Some(dependency) if dependency.goal().is_function() => {
                imports.import_as(&dependency.get_call_module(), JSON_FUNCTION, name)
            }
            _ if let Some(type_name) = self.type_names.get(name).filter(|_| is_native) => {
                imports.import_as(TYPES_MODULE, type_name, name)
            }
            _ => {}
        }
    }

    /// Returns a module with the goal's public function, the one for JSON callers, or both.
    fn render_wrappers(&self, exported: &ExportedGoal, has_public: bool, has_json: bool) -> String {
        let parameters = exported
            .goal()
            .parameters
            .iter()
            .map(|parameter| parameter.name.as_str());
        let defined = parameters.chain([&exported.public_name, SIGNATURE, JSON_FUNCTION, "inputs"]);
        let mut imports = Imports::with_bound_names(defined);
        imports.defer_annotations();
        let mut functions = String::new();
        if has_public {
            functions += &self.render_public_function(exported, &mut imports);
        }
        if has_json {
            let solve = match exported.convention {
                Some(Convention::Solve) => {
                    imports.qualify_name(&exported.get_code_module(), ENTRY_POINT)
                }
                Some(Convention::Native) | None => {
                    let (module, function) = exported.locate_function();
                    format!(
                        "{SIGNATURE}.adapt_to_solve({})",
                        imports.qualify_name(&module, function)
                    )
                }
            };
            let any = imports.qualify_name("typing", "Any");
            functions += &format!(
                "\ndef {JSON_FUNCTION}(*_positional: {any}, **_named: {any}) -> {any}:\n    \
                 return {SIGNATURE}.call_with_json({solve}, {SIGNATURE}.bind_arguments(_positional, _named))\n"
            );
        }
        if functions.contains(SIGNATURE) {
            let class = imports.qualify_name(VALUES_MODULE, "Signature");
            functions = format!(
                "{SIGNATURE} = {class}({})\n\n{functions}",
                self.render_signature_fields(exported)
            );
        }
        format!("{}\n{functions}", imports.render_block())
    }

    /// Returns the dictionary that describes the goal's types to `Signature`.
    pub(super) fn render_signature_fields(&self, exported: &ExportedGoal) -> String {
        let mut signature = describe_signature(exported.goal(), self.program.types());
        let upstream = &exported.task.upstream;
        if exported.convention == Some(Convention::Solve)
            && upstream.has_bound_values(exported.goal())
        {
            signature.dependencies = Some(to_canonical(&upstream.values));
        }
        self.create_scope(&mut Imports::default())
            .render_value(&Json::from_value(&signature), &Type::Json)
    }

    fn render_public_function(&self, exported: &ExportedGoal, imports: &mut Imports) -> String {
        let goal = exported.goal();
        let mut local_names = NameAllocator::with_reserved([SIGNATURE]);
        let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
        for parameter in goal.list_arguments() {
            let name = local_names.allocate_name(&parameter.name);
            parameters.push(
                self.create_scope(imports)
                    .render_parameter(&name, parameter),
            );
            arguments.push(format!("{}: {name}", format_string(&parameter.name)));
        }
        let result_type = self.create_scope(imports).render_type(&goal.return_type);
        let result = local_names.allocate_name("_result");
        let render_return = |call: String, indent: &str| {
            format!("{indent}{result}: {result_type} = {call}\n{indent}return {result}\n")
        };
        let mut body = String::new();
        match exported.convention {
            Some(Convention::Solve) if goal.is_function() => {
                let solve = imports.qualify_name(&exported.get_code_module(), ENTRY_POINT);
                body += &render_return(
                    format!(
                        "{SIGNATURE}.call_with_native({solve}, {{{}}})",
                        arguments.join(", ")
                    ),
                    "    ",
                );
            }
            convention => {
                // The code of a value is imported only if it is called.
                if convention == Some(Convention::Solve) {
                    parameters.push(format!(
                        "**inputs: {}",
                        imports.qualify_name("typing", "Any")
                    ));
                    body += &format!(
                        "    if inputs:\n        from {} import {ENTRY_POINT}\n\n",
                        exported.get_code_module()
                    );
                    body += &render_return(
                        format!("{SIGNATURE}.call_with_native({ENTRY_POINT}, inputs)"),
                        "        ",
                    );
                }
                let text = exported
                    .locked
                    .output_json
                    .clone()
                    .unwrap_or_else(|| exported.locked.to_implementation().body);
                let value = Json::parse(&text).unwrap_or_default();
                if fits_in_literal(&value, MAX_LITERAL_DEPTH) {
                    if !value.is_null() || goal.return_type != Type::Unit {
                        body += &format!(
                            "    return {}\n",
                            self.create_scope(imports)
                                .render_value(&value, &goal.return_type)
                        );
                    }
                } else {
                    let parse = imports.qualify_name(VALUES_MODULE, "parse_json");
                    let call = format!(
                        "{SIGNATURE}.decode_value({parse}({}), {SIGNATURE}.result)",
                        format_string(&text)
                    );
                    body += &format!("    _value: {result_type} = {call}\n    return _value\n");
                }
            }
        }
        let function = format!(
            "def {}({}) -> {result_type}:\n{}{body}",
            exported.public_name,
            join_items(parameters, ", "),
            render_intent(exported)
        );
        extract_defaults(&function, &exported.public_name, goal)
    }
}

fn fits_in_literal(value: &Json, depth: usize) -> bool {
    match value {
        Json::Int(integer) => integer.digits().len() <= MAX_LITERAL_DIGITS,
        _ => value
            .list_children()
            .all(|child| depth > 0 && fits_in_literal(child, depth - 1)),
    }
}

fn render_intent(exported: &ExportedGoal) -> String {
    format_docstring(
        &append_answers(exported.goal(), &exported.locked.answers).intent,
        "    ",
    )
}

/// Returns the formatted `code` with the intent as the docstring of a native function that has none.
fn add_docstring(code: &str, exported: &ExportedGoal) -> String {
    let mut edits = Edits::default();
    if let Ok(module) = parse_code(code)
        && let Some(function) = find_function(module.suite(), &exported.goal().name)
        && let Some(first) = function
            .body
            .first()
            .filter(|_| exported.is_called_directly())
        && !first
            .as_expr_stmt()
            .is_some_and(|statement| statement.value.is_literal_expr())
    {
        edits.insert_text(
            first.start(),
            format!("{}    ", render_intent(exported).trim_start()),
        );
    }
    edits.apply_to(code)
}
