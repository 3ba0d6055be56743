//! The package's test module: a suite for each goal, and a test for each of its cases.

use nexa_core::error::Failure;
use nexa_core::json::Json;
use nexa_core::open::program::{Expected, Goal};
use nexa_core::open::types::{Type, Types, join_items};
use nexa_core::open::typescript::{format_string, format_value, format_wrapped_value};

use crate::target::export::VerifiedProgram;
use crate::verify::cases::{Case, collect_case_groups};

pub(super) fn render_test_module(verified: &VerifiedProgram) -> Result<String, Failure> {
    let mut text = include_str!("assertions.js").to_owned();
    for (goal, _) in verified.list_goals() {
        let task = verified.create_task(goal);
        let groups = collect_case_groups(&task, verified.session.loaded_environment())?;
        if groups.is_empty() {
            continue;
        }
        text += &format!("\ndescribe({}, () => {{\n", format_string(&goal.name));
        for group in &groups {
            for (case, number) in group.cases.iter().zip(1..) {
                let title = format_string(&format!("{}, case {number}", group.name));
                let assertion = render_assertion(goal, case, task.types);
                text += &format!("  test({title}, () => {assertion});\n");
            }
        }
        text += "});\n";
    }
    Ok(text)
}

fn render_assertion(goal: &Goal, case: &Case, types: &Types) -> String {
    let arguments = goal.list_arguments().map(|parameter| {
        let value = case.inputs.get(&parameter.name).unwrap_or(&Json::Null);
        format_value(value, &parameter.ty, types)
    });
    let call = format!("goals.{}({})", goal.name, join_items(arguments, ", "));
    match &case.expected {
        Expected::Returns(value) => {
            let add_matcher = |value: &Json, ty: &Type, literal| match (ty, value, case.tolerance) {
                (Type::Decimal, ..) => format!("matchDecimal({literal})"),
                (Type::Float, _, Some(tolerance))
                | (Type::Json, Json::Float(_), Some(tolerance)) => {
                    format!("matchFloat({literal}, {tolerance:?})")
                }
                _ => literal,
            };
            let expected = format_wrapped_value(value, &goal.return_type, types, &add_matcher);
            format!("assertReturns({call}, {expected})")
        }
        Expected::Raises(class) => {
            let name = class.rsplit('.').next().unwrap_or(class);
            format!("assertThrows(() => {call}, {})", format_string(name))
        }
    }
}
