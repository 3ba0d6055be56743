//! Assembles the accepted code of a program into ES modules, for the export and the bundler plugins.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::declarations::{
    format_ambient_signature, format_definition, format_doc_comment, format_signature,
};
use super::literals::format_value;
use crate::open::CheckedProgram;
use crate::open::lock::{Lock, LockedGoal};
use crate::open::program::Goal;
use crate::open::types::{Type, join_items};

/// The file name of the module that exports every goal, type and error class.
pub const INDEX_MODULE: &str = "index.ts";
const TYPES_MODULE: &str = "_types.ts";
const ERRORS_MODULE: &str = "_errors.ts";

/// The accepted code of a function, ready for its imports.
pub struct LinkableCode {
    pub code: String,
    /// The names that `code` uses and does not declare. Each goal and type among them is imported.
    pub free_names: Vec<String>,
}

/// The modules of a program whose lockfile is current.
pub struct ModuleGraph<'a> {
    program: &'a CheckedProgram,
    goals: BTreeMap<&'a str, GoalModules<'a>>,
    /// By the name that the code declares.
    error_classes: BTreeMap<&'a str, ErrorExport>,
}

struct GoalModules<'a> {
    goal: &'a Goal,
    locked: &'a LockedGoal,
    /// The module with the accepted code, or with the function that returns a value.
    code_module: String,
    /// The module whose function applies the contract's defaults, if it has any.
    call_module: Option<String>,
}

struct ErrorExport {
    /// The class's name, with trailing underscores if a goal or a type has that name.
    public_name: String,
    modules: Vec<String>,
}

impl<'a> ModuleGraph<'a> {
    pub fn new(program: &'a CheckedProgram, lock: &'a Lock) -> Self {
        let entries: HashMap<_, _> = lock.index_goals_by_name();
        let entries: BTreeMap<_, _> = (program.goals.iter())
            .filter_map(|goal| {
                Some((
                    goal.name.as_str(),
                    (goal, *entries.get(goal.name.as_str())?),
                ))
            })
            .collect();
        let type_names = program
            .types
            .iter()
            .map(|definition| definition.name.as_str());
        let names = entries.keys().copied().chain(type_names);
        let mut public_names = names.map(str::to_owned).collect();
        let (mut file_stems, mut goals) = (HashSet::new(), BTreeMap::new());
        let mut error_classes = BTreeMap::new();
        for (name, (goal, locked)) in entries {
            // Some file systems ignore the case of names.
            let stem = allocate_name(&name.to_lowercase(), &mut file_stems);
            let code_module = format!("_goal_{stem}.ts");
            for class in &locked.error_classes {
                let export = error_classes.entry(class.name.as_str());
                let export = export.or_insert_with(|| ErrorExport {
                    public_name: allocate_name(&class.name, &mut public_names),
                    modules: Vec::new(),
                });
                export.modules.push(code_module.clone());
            }
            let mut parameters = goal.list_arguments();
            let has_defaults = parameters.any(|parameter| parameter.default.is_some());
            let modules = GoalModules {
                goal,
                locked,
                code_module,
                call_module: has_defaults.then(|| format!("_call_{stem}.ts")),
            };
            goals.insert(name, modules);
        }
        Self {
            program,
            goals,
            error_classes,
        }
    }

    /// Returns the text of each module by its file name. `prepare_code` receives each function's goal
    /// and lockfile entry.
    pub fn render_modules(
        &self,
        prepare_code: &dyn Fn(&Goal, &LockedGoal) -> LinkableCode,
    ) -> BTreeMap<String, String> {
        let mut files = BTreeMap::from([(INDEX_MODULE.to_owned(), self.render_index())]);
        let mut add_module = |name: &str, text: String| {
            if !text.is_empty() {
                files.insert(name.to_owned(), add_library_reference(text));
            }
        };
        add_module(TYPES_MODULE, self.render_types().join("\n"));
        add_module(ERRORS_MODULE, self.render_shared_errors());
        for modules in self.goals.values() {
            let GoalModules { goal, locked, .. } = modules;
            let text = if goal.is_function() {
                self.render_code(modules, prepare_code(goal, locked))
            } else {
                let value = locked.parse_output();
                let literal = format_value(&value, &goal.return_type, self.program.types());
                self.render_function(modules, "", &literal)
            };
            add_module(&modules.code_module, text);
            if let Some(call_module) = &modules.call_module {
                add_module(call_module, self.render_call_wrapper(modules));
            }
        }
        files
    }

    /// Returns a declaration file for the exports of [`INDEX_MODULE`].
    pub fn render_declarations(&self) -> String {
        let mut declarations = self.render_types();
        for modules in self.goals.values() {
            let signature = format_ambient_signature(modules.goal, self.program.types());
            let comment = format_intent(modules.goal, modules.locked);
            declarations.push(format!("{comment}export declare {signature};\n"));
        }
        for ErrorExport { public_name, .. } in self.error_classes.values() {
            declarations.push(format!(
                "export declare class {public_name} extends globalThis.Error {{}}\n"
            ));
        }
        add_library_reference(format_module_body(declarations.join("\n")))
    }

    fn render_index(&self) -> String {
        let mut text = String::new();
        if !self.program.types.is_empty() {
            text += &format!("export type * from \"./{TYPES_MODULE}\";\n");
        }
        for (name, modules) in &self.goals {
            text += &format!(
                "export {{ {name} }} from \"./{}\";\n",
                modules.get_public_module()
            );
        }
        for (name, export) in &self.error_classes {
            let (module, name) = match export.modules.as_slice() {
                [only] => (only.as_str(), *name),
                _ => (ERRORS_MODULE, export.public_name.as_str()),
            };
            let binding = format_binding(name, &export.public_name);
            text += &format!("export {{ {binding} }} from \"./{module}\";\n");
        }
        format_module_body(text)
    }

    fn render_types(&self) -> Vec<String> {
        let (definitions, types) = (self.program.types.iter(), self.program.types());
        definitions
            .map(|definition| format!("export {}\n", format_definition(definition, types)))
            .collect()
    }

    /// Returns a class for each name that several goals declare, so that one `instanceof` test
    /// matches the errors of all of them.
    fn render_shared_errors(&self) -> String {
        let (mut imports, mut classes) = (String::new(), String::new());
        for (
            name,
            ErrorExport {
                public_name,
                modules,
            },
        ) in &self.error_classes
        {
            if modules.len() < 2 {
                continue;
            }
            let mut conditions = vec![format!(
                "{public_name}.prototype.isPrototypeOf(value as object)"
            )];
            for (module, number) in modules.iter().zip(1..) {
                let alias = format!("{public_name}${number}");
                imports += &format!("import {{ {name} as {alias} }} from \"./{module}\";\n");
                conditions.push(format!("value instanceof {alias}"));
            }
            classes += &format!(
                "\n/** `instanceof` matches each goal's class of this name. */\n\
                 export class {public_name} extends globalThis.Error {{\n  \
                 static override [Symbol.hasInstance](value: unknown): boolean {{\n    \
                 return (\n      {}\n    );\n  }}\n}}\n",
                conditions.join(" ||\n      ")
            );
        }
        imports + &classes
    }

    fn render_code(&self, modules: &GoalModules, linkable: LinkableCode) -> String {
        let LinkableCode { code, free_names } = linkable;
        let (dependencies, other_names): (Vec<&str>, Vec<&str>) = (free_names.iter())
            .map(String::as_str)
            .partition(|name| modules.goal.depends_on.iter().any(|known| known == name));
        let mut text = self.render_type_import(other_names);
        for (name, dependency) in dependencies
            .iter()
            .filter_map(|name| self.goals.get_key_value(name))
        {
            let module = dependency.get_public_module();
            text += &format!("import {{ {name} }} from \"./{module}\";\n");
        }
        if !text.is_empty() {
            text.push('\n');
        }
        // A hashbang is valid only on the first line.
        if code.starts_with("#!") {
            text += "// ";
        }
        text += code.trim_end();
        text.push('\n');
        for class in modules
            .locked
            .error_classes
            .iter()
            .filter(|class| !class.is_exported)
        {
            text += &format!("\nexport {{ {} }};\n", class.name);
        }
        text
    }

    fn render_call_wrapper(&self, modules: &GoalModules) -> String {
        let name = &modules.goal.name;
        // No name in a contract has a `$`.
        let import = format!(
            "import {{ {name} as ${name} }} from \"./{}\";\n",
            modules.code_module
        );
        let arguments = modules
            .goal
            .list_arguments()
            .map(|parameter| &parameter.name);
        let call = format!("${name}({})", join_items(arguments, ", "));
        self.render_function(modules, &import, &call)
    }

    /// Returns a module with `imports`, and a function with the goal's signature that returns `result`.
    fn render_function(&self, modules: &GoalModules, imports: &str, result: &str) -> String {
        let goal = modules.goal;
        let argument_types = goal.list_arguments().map(|parameter| &parameter.ty);
        let type_names = argument_types
            .chain([&goal.return_type])
            .flat_map(Type::list_names);
        let imports = self.render_type_import(type_names.collect()) + imports;
        format!(
            "{imports}{}{}export {} {{\n  return {result};\n}}\n",
            if imports.is_empty() { "" } else { "\n" },
            format_intent(goal, modules.locked),
            format_signature(goal, self.program.types()),
        )
    }

    /// Returns the import of those `names` that are types of the program.
    fn render_type_import(&self, mut names: Vec<&str>) -> String {
        names.retain(|name| self.program.types().get(name).is_some());
        names.sort_unstable();
        names.dedup();
        if names.is_empty() {
            return String::new();
        }
        format!(
            "import type {{ {} }} from \"./{TYPES_MODULE}\";\n",
            names.join(", ")
        )
    }
}

impl GoalModules<'_> {
    fn get_public_module(&self) -> &str {
        self.call_module.as_ref().unwrap_or(&self.code_module)
    }
}

/// Returns the documentation comment of `goal`: its intent, and the answers that extend it.
pub fn format_intent(goal: &Goal, locked: &LockedGoal) -> String {
    let paragraphs = [&goal.intent].into_iter().chain(&locked.answers);
    format_doc_comment(&join_items(paragraphs.map(|text| text.trim()), "\n\n"))
}

/// Returns `preferred_name`, with trailing underscores if it is in `taken_names`, and adds it there.
fn allocate_name(preferred_name: &str, taken_names: &mut HashSet<String>) -> String {
    let mut name = preferred_name.to_owned();
    while !taken_names.insert(name.clone()) {
        name.push('_');
    }
    name
}

fn format_binding(name: &str, alias: &str) -> String {
    if name == alias {
        name.to_owned()
    } else {
        format!("{name} as {alias}")
    }
}

/// Returns `text`, or an empty export, without which an empty file is not a module.
fn format_module_body(text: String) -> String {
    if text.is_empty() {
        "export {};\n".to_owned()
    } else {
        text
    }
}

/// Adds the types of `Temporal`, which are not in TypeScript's default library, if `text` needs them.
fn add_library_reference(text: String) -> String {
    if text.contains("Temporal.") {
        format!("/// <reference lib=\"esnext.temporal\" />\n{text}")
    } else {
        text
    }
}
