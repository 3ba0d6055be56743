//! Exports the exception classes that the goals' code defines.

use std::collections::{BTreeMap, HashSet};

use nexa_core::open::python::{NEWEST_MINOR_VERSION, parse_code};
use ruff_python_ast::{Expr, Stmt, StmtClassDef};
use ruff_python_stdlib::builtins::is_exception;
use ruff_text_size::Ranged;

use super::ExportedGoal;
use super::names::NameAllocator;
use crate::target::edits::Edits;
use crate::target::python::imports::Imports;

/// If several goals define a class of one name, this module has a base class for all of them, so
/// that one `except` clause catches each.
const SHARED_MODULE: &str = "._errors";

struct ExceptionClass {
    public_name: String,
    modules: Vec<String>,
}

pub(super) struct ExceptionClasses(BTreeMap<String, ExceptionClass>);

impl ExceptionClasses {
    pub fn new(goals: &[ExportedGoal], public_names: &mut NameAllocator) -> Self {
        let mut classes = BTreeMap::new();
        for exported in goals
            .iter()
            .filter(|exported| exported.convention.is_some() && exported.goal().is_function())
        {
            let Ok(module) = parse_code(&exported.locked.to_implementation().body) else {
                continue;
            };
            for class in list_exception_classes(module.suite()) {
                let create_class = || ExceptionClass {
                    public_name: public_names.allocate_name(&class.name),
                    modules: Vec::new(),
                };
                classes
                    .entry(class.name.to_string())
                    .or_insert_with(create_class)
                    .modules
                    .push(exported.get_code_module());
            }
        }
        Self(classes)
    }

    /// Returns the module, the name and the public name of each exported class.
    pub fn list_exports(&self) -> impl Iterator<Item = (&str, &str, &str)> {
        self.0.iter().map(|(name, class)| {
            let module = if let [only] = class.modules.as_slice() {
                only
            } else {
                SHARED_MODULE
            };
            (module, name.as_str(), class.public_name.as_str())
        })
    }

    fn list_shared_names(&self) -> impl Iterator<Item = &str> {
        self.list_exports()
            .filter_map(|(module, name, _)| (module == SHARED_MODULE).then_some(name))
    }

    pub fn render_shared_module(&self) -> Option<(String, String)> {
        let render_class = |name| {
            format!(
                "class {name}(Exception):\n    \"\"\"The base of each goal's class of this name.\"\"\"\n"
            )
        };
        let code: String = self.list_shared_names().map(render_class).collect();
        (!code.is_empty()).then(|| (SHARED_MODULE.to_owned(), code))
    }

    /// Returns `code` with the shared base class added to each class that has one.
    pub fn add_shared_bases(&self, code: &str, imports: &mut Imports) -> String {
        let mut edits = Edits::default();
        if let Ok(module) = parse_code(code) {
            for class in list_exception_classes(module.suite()) {
                if let Some(first_base) = class.bases().first()
                    && self
                        .list_shared_names()
                        .any(|name| class.name.as_str() == name)
                {
                    edits.insert_text(
                        first_base.start(),
                        format!("{}, ", imports.qualify_name(SHARED_MODULE, &class.name)),
                    );
                }
            }
        }
        edits.apply_to(code)
    }
}

/// Returns the public top-level classes that derive from an exception.
fn list_exception_classes(suite: &[Stmt]) -> Vec<&StmtClassDef> {
    let (mut classes, mut names) = (Vec::new(), HashSet::new());
    for class in suite.iter().filter_map(Stmt::as_class_def_stmt) {
        let is_exception_class = |base: &Expr| {
            let name = match base {
                Expr::Name(name) => name.id.as_str(),
                Expr::Attribute(attribute) => attribute.attr.as_str(),
                _ => return false,
            };
            is_exception(name, NEWEST_MINOR_VERSION)
                || name.ends_with("Error")
                || names.contains(name)
        };
        if class.bases().iter().any(is_exception_class)
            && names.insert(class.name.as_str())
            && !class.name.starts_with('_')
        {
            classes.push(class);
        }
    }
    classes
}
