//! The function that the model is asked to write, and the formatting of its calls in prompts.

use nexa_core::json::Json;
use nexa_core::open::program::{Capability, Goal, Parameter};
use nexa_core::open::python::{ENTRY_POINT, is_keyword, supports_native_convention};
use nexa_core::open::types::{Type, Types, join_items};
use nexa_core::open::{Target, typescript};
use nexa_fs::truncate_end;

use crate::target::python::annotations::ModuleScope;
use crate::target::python::imports::Imports;
use crate::task::Task;

#[derive(Clone, Copy)]
pub enum EntryPointStyle<'a> {
    /// Python's `solve(inputs)`, on JSON values.
    Solve,
    /// A function with the goal's own name and parameters, on native types.
    Native(&'a Goal, &'a Types),
    /// No function: the model answers in JSON, so values are shown as JSON.
    Data,
}

impl<'a> EntryPointStyle<'a> {
    pub fn for_task(task: &Task<'a>) -> Self {
        let goal = task.goal;
        if task.workspace.is_some() || !goal.has_capability(Capability::SandboxExec) {
            return Self::Data;
        }
        // Native code gets a dependency's value by calling its name.
        let is_callable = |name: &String| {
            !is_keyword(name)
                && goal
                    .parameters
                    .iter()
                    .all(|parameter| parameter.name != *name)
        };
        let is_native = match task.types.target {
            Target::TypeScript => true,
            Target::Python => {
                goal.is_function()
                    && supports_native_convention(goal)
                    && !goal.parameters.iter().any(Parameter::is_dependencies)
                    && !task.cases_set_dependencies
                    && task.upstream.values.keys().all(is_callable)
            }
        };
        if is_native {
            Self::Native(goal, task.types)
        } else {
            Self::Solve
        }
    }

    /// Returns the function header, such as `def slug(title: str) -> str:`.
    pub fn format_header(self) -> String {
        match self {
            Self::Solve | Self::Data => format!("def {ENTRY_POINT}(inputs):"),
            Self::Native(goal, types) => {
                let signature = format_native_signature(goal, types);
                match types.target {
                    Target::Python => format!("def {signature}:"),
                    Target::TypeScript => format!("export {signature}"),
                }
            }
        }
    }

    /// Returns the expression that reads the argument `name`.
    pub fn format_argument(self, name: &str) -> String {
        match self {
            Self::Solve | Self::Data => format!("inputs['{name}']"),
            Self::Native(..) => name.to_owned(),
        }
    }

    /// Returns a call such as `slug('Hello')`, with each argument truncated to `max_chars`.
    pub fn format_call(self, inputs: &Json, max_chars: usize) -> String {
        let Self::Native(goal, _) = self else {
            return format!(
                "{ENTRY_POINT}({})",
                self.format_value(inputs, &Type::Json, max_chars)
            );
        };
        let arguments = goal.list_arguments().filter_map(|parameter| {
            let value = inputs.get(&parameter.name).or(parameter.default.as_ref())?;
            Some(self.format_value(value, &parameter.ty, max_chars))
        });
        format!("{}({})", goal.name, join_items(arguments, ", "))
    }

    /// Formats `value` in the reply's language, truncated to `max_chars`. Models copy the prompt's
    /// style, and `null` would be a NameError.
    pub fn format_value(self, value: &Json, ty: &Type, max_chars: usize) -> String {
        let (types, ty) = match self {
            Self::Data => return value.format_excerpt(max_chars),
            Self::Solve => (&Types::default(), &Type::Json),
            Self::Native(_, types) => (types, ty),
        };
        let literal = match types.target {
            Target::Python => {
                ModuleScope::new(types, &mut Imports::default()).render_value(value, ty)
            }
            Target::TypeScript => typescript::format_value(value, ty, types),
        };
        truncate_end(&literal, max_chars).into_owned()
    }
}

/// Returns the signature of `goal`, with the native types of its target.
pub fn format_native_signature(goal: &Goal, types: &Types) -> String {
    match types.target {
        Target::Python => ModuleScope::new(types, &mut Imports::default()).render_signature(goal),
        Target::TypeScript => typescript::format_signature(goal, types),
    }
}
