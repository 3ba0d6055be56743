//! The names that a program's target reserves.

use super::{FieldPart, GoalPart, NodePath, Rules};
use crate::open::Target;
use crate::open::diagnostics::DiagnosticKind;
use crate::open::typescript::{is_reserved_type_name, is_reserved_word};

impl Rules<'_> {
    pub(super) fn check_names(&mut self) {
        let program = self.program;
        match program.target {
            // `solve(inputs)` serves a goal with any names.
            Target::Python => return,
            Target::TypeScript => {}
        }
        let mut report_name = |node_path, name: &String| {
            let name = name.clone();
            self.report_problem(node_path, DiagnosticKind::ReservedName { name });
        };
        for (index, definition) in program.types.iter().enumerate() {
            if is_reserved_type_name(&definition.name) {
                report_name(NodePath::Record(index, None), &definition.name);
            }
        }
        for (index, goal) in program.goals.iter().enumerate() {
            if is_reserved_word(&goal.name) {
                report_name(NodePath::Goal(index, GoalPart::Name), &goal.name);
            }
            for (position, parameter) in goal.parameters.iter().enumerate() {
                if is_reserved_word(&parameter.name) {
                    let part = GoalPart::Parameter(position, FieldPart::Name);
                    report_name(NodePath::Goal(index, part), &parameter.name);
                }
            }
        }
    }
}
