//! Gives the code in a reply the entry point that its goal needs.

use nexa_core::open::CodeError;
use nexa_core::open::program::Goal;
use nexa_core::open::python::{
    Convention, ENTRY_POINT, check_candidate, detect_convention, find_function, list_positional,
    parse_code,
};
use nexa_core::open::types::{Type, Types, join_items};

use crate::target::GoalRename;
use crate::target::python::annotations::ModuleScope;
use crate::target::python::formatting::format_code;
use crate::target::python::imports::SplitModule;
use crate::target::python::normalization::{prepare_for_adapter, remove_demo_statements};
use crate::target::python::renaming::rename_in_code;
use crate::target::repair::repair_formatting;

/// Converts a reply's `body` to the code that is verified and locked.
pub fn create_candidate(body: &str, goal: &Goal, types: &Types) -> String {
    let body = repair_formatting(body, |code| parse_code(code).is_ok());
    let code = remove_demo_statements(&body, ENTRY_POINT);
    let code = match_parameter_names(&remove_demo_statements(&code, &goal.name), goal);
    // A function with a signature such as `(*args)` can still be called by position.
    let needs_adapter = matches!(
        check_candidate(&code, goal),
        Err(CodeError::Parameters { .. })
    );
    let adapted = needs_adapter
        .then(|| append_adapter(&code, goal, types))
        .flatten();
    adapted.unwrap_or_else(|| conform_to_contract(&code, goal, types))
}

/// Returns `code` with the contract's annotations, without unused imports, and formatted.
pub fn conform_to_contract(code: &str, goal: &Goal, types: &Types) -> String {
    let Some(mut module) = SplitModule::parse(code) else {
        return code.to_owned();
    };
    if check_candidate(code, goal) == Ok(Convention::Native) {
        module.body =
            ModuleScope::new(types, &mut module.imports).annotate_entry_point(&module.body, goal);
    }
    module.remove_unused_imports();
    format_code(&module.render_module())
}

/// Gives the goal's own function the contract's parameter names.
fn match_parameter_names(code: &str, goal: &Goal) -> String {
    let Ok(module) = parse_code(code) else {
        return code.to_owned();
    };
    // A goal named `solve` can still get `solve(inputs)`.
    let takes_inputs = find_function(module.suite(), ENTRY_POINT).is_some_and(|solve| {
        goal.name == ENTRY_POINT
            && list_positional(solve).any(|parameter| parameter.name() == "inputs")
    });
    let is_native = !takes_inputs && detect_convention(module.suite(), goal) == Convention::Native;
    let function = find_function(module.suite(), &goal.name).filter(|_| is_native);
    let declared = function
        .into_iter()
        .flat_map(list_positional)
        .map(|parameter| parameter.name().as_str());
    let rename = GoalRename {
        old_name: &goal.name,
        new_name: &goal.name,
        parameters: declared
            .zip(
                goal.list_arguments()
                    .map(|parameter| parameter.name.as_str()),
            )
            .filter(|(old_name, new_name)| old_name != new_name)
            .collect(),
    };
    rename_in_code(code, &rename, &[])
}

/// Returns `code` with a `solve` that calls the goal's own function, so that its arguments and its
/// result are converted through JSON. Returns `None` if a type has another native form than JSON's.
pub fn append_adapter(code: &str, goal: &Goal, types: &Types) -> Option<String> {
    let is_converted = |ty: &Type| {
        matches!(
            ty,
            Type::Decimal
                | Type::Date
                | Type::DateTime
                | Type::Bytes
                | Type::Tuple(_)
                | Type::Map(..)
        )
    };
    if types.contains_type(goal.list_signature_types(), is_converted) {
        return None;
    }
    let code = prepare_for_adapter(code, &goal.name)?;
    let arguments = goal
        .list_arguments()
        .map(|parameter| format!("inputs[\"{}\"]", parameter.name));
    let adapter = format!(
        "def {ENTRY_POINT}(inputs):\n    return {}({})\n",
        goal.name,
        join_items(arguments, ", ")
    );
    Some(format_code(&format!("{code}\n\n{adapter}")))
}
