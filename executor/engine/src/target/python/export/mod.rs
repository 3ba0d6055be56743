//! Exports accepted code as a package of ordinary Python modules that does not depend on Nexa.

mod defaults;
mod exceptions;
mod goal_modules;
mod names;
mod package_interface;
mod type_module;
mod unit_tests;

use std::collections::HashMap;

use nexa_core::error::Failure;
use nexa_core::open::CheckedProgram;
use nexa_core::open::lock::LockedGoal;
use nexa_core::open::program::{Goal, ImplementationKind};
use nexa_core::open::python::{Convention, check_candidate};
use nexa_core::open::types::join_items;

use self::exceptions::ExceptionClasses;
use self::names::NameAllocator;
use crate::target::export::VerifiedProgram;
use crate::target::export::writer::Package;
use crate::target::python::annotations::ModuleScope;
use crate::target::python::formatting::format_code;
use crate::target::python::imports::Imports;
use crate::task::Task;

pub(crate) const TEST_MODULE_NAME: &str = "test_goals.py";

/// A build goal with its lockfile entry and its names in the package.
struct ExportedGoal<'a> {
    task: Task<'a>,
    locked: &'a LockedGoal,
    /// `None` for a literal.
    convention: Option<Convention>,
    /// The end of the names of the goal's modules.
    module_suffix: String,
    /// The name that the package exports.
    public_name: String,
}

struct Export<'a> {
    program: &'a CheckedProgram,
    goals: Vec<ExportedGoal<'a>>,
    goal_indexes: HashMap<&'a str, usize>,
    /// The exported name of each record and alias.
    type_names: HashMap<&'a str, String>,
    exceptions: ExceptionClasses,
}

pub(in crate::target) async fn render_package(
    verified: &VerifiedProgram<'_>,
) -> Result<Package, Failure> {
    let VerifiedProgram {
        session, request, ..
    } = verified;
    let export = Export::new(verified);
    // `--check` passes on a machine with another Python, since the replay has verified the code there.
    let python_version = if export.goals.iter().all(|goal| goal.convention.is_none()) {
        None
    } else if request.check_only {
        package_interface::read_python_version(request.output_directory)
    } else {
        let [major, minor, _] = session
            .sandboxes()
            .get_python_version(nexa_core::open::Target::Python)
            .await?;
        Some(join_items([major, minor], "."))
    };
    let packages = session.loaded_environment().packages();
    let summary = package_interface::render_summary(request, python_version.as_deref(), packages);

    let mut package = Package::default();
    let modules = export
        .goals
        .iter()
        .flat_map(|goal| export.render_goal_modules(goal));
    let modules = modules
        .chain(export.render_type_module())
        .chain(export.exceptions.render_shared_module());
    for (module, code) in
        modules.chain([("__init__".to_owned(), export.render_interface(&summary))])
    {
        package.add_file(
            &format!("{}.py", module.trim_start_matches('.')),
            &format_code(&code),
        );
    }
    package.add_file("_values.py", nexa_sandbox::VALUE_CONVERSION_SOURCE);
    package.add_file(
        TEST_MODULE_NAME,
        &export.render_test_module(session.loaded_environment())?,
    );
    package.add_file("py.typed", "");
    if !packages.is_empty() {
        package.add_file("requirements.txt", &(packages.join("\n") + "\n"));
    }
    Ok(package)
}

impl<'a> Export<'a> {
    fn new(verified: &'a VerifiedProgram) -> Self {
        let program = verified.program;
        let mut module_suffixes = NameAllocator::default();
        let mut goals: Vec<ExportedGoal> = verified
            .list_goals()
            .map(|(goal, locked)| ExportedGoal {
                task: verified.create_task(goal),
                locked,
                convention: match locked.kind {
                    ImplementationKind::Python | ImplementationKind::TypeScript => {
                        check_candidate(&locked.to_implementation().body, goal).ok()
                    }
                    ImplementationKind::Value => None,
                },
                // Some file systems ignore the case of names.
                module_suffix: module_suffixes
                    .allocate_name(&format!("_{}", goal.name.to_lowercase())),
                public_name: String::new(),
            })
            .collect();
        // Importing a module binds its name in the package.
        let modules = goals
            .iter()
            .flat_map(|goal| [goal.get_code_module(), goal.get_call_module()]);
        let modules = modules.map(|module| module.trim_start_matches('.').to_owned());
        let mut public_names = NameAllocator::with_reserved(
            modules.chain(["_errors", "_types", "_values", "test_goals"].map(String::from)),
        );
        for goal in &mut goals {
            goal.public_name = public_names.allocate_name(&goal.task.goal.name);
        }
        let type_names = program.types.iter();
        let type_names = type_names.map(|definition| {
            (
                definition.name.as_str(),
                public_names.allocate_name(&definition.name),
            )
        });
        Self {
            program,
            type_names: type_names.collect(),
            exceptions: ExceptionClasses::new(&goals, &mut public_names),
            goal_indexes: goals
                .iter()
                .map(|goal| goal.task.goal.name.as_str())
                .zip(0..)
                .collect(),
            goals,
        }
    }

    fn find_goal(&self, name: &str) -> Option<&ExportedGoal<'a>> {
        self.goals.get(*self.goal_indexes.get(name)?)
    }

    fn create_scope<'s>(&'s self, imports: &'s mut Imports) -> ModuleScope<'s> {
        ModuleScope {
            types: self.program.types(),
            imports,
            exported_types: Some(&self.type_names),
            is_type_module: false,
        }
    }
}

impl ExportedGoal<'_> {
    fn goal(&self) -> &Goal {
        self.task.goal
    }

    /// Returns the module with the accepted code, or with the function of a literal.
    fn get_code_module(&self) -> String {
        format!("._goal{}", self.module_suffix)
    }

    /// Returns the module with the wrappers of the code.
    fn get_call_module(&self) -> String {
        format!("._call{}", self.module_suffix)
    }

    /// Whether callers call the accepted code itself.
    fn is_called_directly(&self) -> bool {
        self.convention == Some(Convention::Native) && self.goal().is_function()
    }

    /// Returns the module and the name of the function that callers call.
    fn locate_function(&self) -> (String, &str) {
        match self.convention {
            _ if self.is_called_directly() => (self.get_code_module(), &self.goal().name),
            Some(_) => (self.get_call_module(), &self.public_name),
            None => (self.get_code_module(), &self.public_name),
        }
    }
}
