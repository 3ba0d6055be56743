//! The rules for `requires` and `property`.

use super::{FieldPart, GoalPart, NodePath, Rules};
use crate::open::diagnostics::DiagnosticKind;
use crate::open::program::{Goal, Parameter, RESULT};

impl Rules<'_> {
    pub(super) fn check_properties(
        &mut self,
        goal: &Goal,
        node_path: &dyn Fn(GoalPart) -> NodePath,
    ) {
        let requires = (0..goal.requires.len()).map(GoalPart::Requires);
        let Some(first_part) = requires
            .chain((0..goal.properties.len()).map(GoalPart::Property))
            .next()
        else {
            return;
        };
        if !goal.is_function() {
            let goal = goal.name.clone();
            return self.report_problem(
                node_path(first_part),
                DiagnosticKind::PropertyWithoutFunction { goal },
            );
        }
        let target = self.program.target;
        let arguments: Vec<&str> = list_names(goal.list_arguments()).collect();
        for (index, expression) in goal.requires.iter().enumerate() {
            self.check_expression(
                goal,
                expression,
                &arguments,
                node_path(GoalPart::Requires(index)),
            );
        }
        for (index, property) in goal.properties.iter().enumerate() {
            let variable_path =
                |variable, part| node_path(GoalPart::Variable(index, variable, part));
            self.check_fields(&property.variables, &variable_path, |name| {
                DiagnosticKind::DuplicateParameter { name }
            });
            let mut variables: Vec<&str> = list_names(property.variables.iter()).collect();
            if let Some(position) = variables.iter().position(|name| target.is_keyword(name)) {
                let problem = format!("a property's variable cannot be a {target} keyword");
                self.report_problem(
                    variable_path(position, FieldPart::Name),
                    DiagnosticKind::InvalidVariable(problem),
                );
            }
            let expression_path = node_path(GoalPart::Property(index));
            if variables.is_empty() {
                if arguments.contains(&RESULT) {
                    let problem = format!(
                        "`{RESULT}` is both a parameter and the result; rename the parameter"
                    );
                    self.report_problem(expression_path, DiagnosticKind::InvalidVariable(problem));
                }
                variables = [&arguments[..], &[RESULT]].concat();
            }
            self.check_expression(goal, &property.expression, &variables, expression_path);
        }
    }

    fn check_expression(
        &mut self,
        goal: &Goal,
        expression: &str,
        variables: &[&str],
        node_path: NodePath,
    ) {
        let callable = goal.depends_on.iter().chain([&goal.name]);
        let scope: Vec<&str> = callable
            .map(String::as_str)
            .chain(variables.iter().copied())
            .collect();
        if let Err(error) = self.program.target.check_expression(expression, &scope) {
            self.report_problem(node_path, DiagnosticKind::Expression(error));
        }
    }
}

fn list_names<'a>(
    parameters: impl Iterator<Item = &'a Parameter>,
) -> impl Iterator<Item = &'a str> {
    parameters.map(|parameter| parameter.name.as_str())
}
