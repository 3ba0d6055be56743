//! The rules for one goal.

use std::collections::HashSet;

use super::{FieldPart, GoalPart, NodePath, Rules, find_duplicates};
use crate::json::Json;
use crate::open::diagnostics::DiagnosticKind;
use crate::open::program::{Capability, DEPENDENCIES, Expected, Goal, Stage};
use crate::open::types::{Mismatch, MismatchKind};
use crate::open::{Target, python};

/// The requirement that every goal has without naming it.
const TYPECHECK: &str = "typecheck";

impl Rules<'_> {
    pub(super) fn check_goal(&mut self, index: usize, goal: &Goal) {
        let node_path = &|part| NodePath::Goal(index, part);
        if self.goals.get(goal.name.as_str()) != Some(&index) {
            self.report_problem(
                node_path(GoalPart::Name),
                DiagnosticKind::DuplicateGoal {
                    name: goal.name.clone(),
                },
            );
        }
        let parameter = |index, part| node_path(GoalPart::Parameter(index, part));
        self.check_fields(&goal.parameters, &parameter, |name| {
            DiagnosticKind::DuplicateParameter { name }
        });
        self.check_type(&goal.return_type, node_path(GoalPart::ReturnType));
        if goal.intent.is_empty() {
            self.report_problem(
                node_path(GoalPart::Intent),
                DiagnosticKind::MissingIntent {
                    goal: goal.name.clone(),
                },
            );
        }
        self.check_context(goal, node_path);
        self.check_requirements(goal, node_path);
        self.check_examples(goal, node_path);
        self.check_properties(goal, node_path);
        self.check_dependencies(goal, node_path);
        self.check_implementation(goal, node_path);
    }

    fn check_context(&mut self, goal: &Goal, node_path: &dyn Fn(GoalPart) -> NodePath) {
        for context in &goal.context {
            let (repository, part) = context.split_once('.').unwrap_or((context, ""));
            if part != "snapshot" || !self.repositories.contains(repository) {
                let suggestion = self
                    .suggest_repository(repository)
                    .map(|name| format!("{name}.snapshot"));
                self.report_problem(
                    node_path(GoalPart::Context),
                    DiagnosticKind::UnknownContext {
                        context: context.clone(),
                        suggestion,
                    },
                );
            }
        }
    }

    fn check_requirements(&mut self, goal: &Goal, node_path: &dyn Fn(GoalPart) -> NodePath) {
        for (index, name) in find_duplicates(goal.checks.iter().map(String::as_str)) {
            self.report_problem(
                node_path(GoalPart::Check(index)),
                DiagnosticKind::DuplicateCheck {
                    name: name.to_owned(),
                },
            );
        }
        for (index, _) in find_duplicates(goal.reviews.iter().map(String::as_str)) {
            self.report_problem(
                node_path(GoalPart::Review(index)),
                DiagnosticKind::DuplicateReview,
            );
        }
        if let Some(index) = goal.checks.iter().position(|name| name == TYPECHECK) {
            self.report_problem(
                node_path(GoalPart::Check(index)),
                DiagnosticKind::ReservedCheck,
            );
        }
        if let Some(index) = goal.reviews.iter().position(String::is_empty) {
            self.report_problem(
                node_path(GoalPart::Review(index)),
                DiagnosticKind::EmptyReview,
            );
        }
        if goal.checks.is_empty() && goal.examples.is_empty() && goal.properties.is_empty() {
            if goal.is_function() {
                self.report_problem(
                    node_path(GoalPart::Name),
                    DiagnosticKind::FunctionWithoutCases {
                        goal: goal.name.clone(),
                    },
                );
            } else if goal.is_open() && goal.reviews.is_empty() {
                self.report_problem(
                    node_path(GoalPart::Name),
                    DiagnosticKind::TypeOnly {
                        goal: goal.name.clone(),
                    },
                );
            }
        }
    }

    fn check_examples(&mut self, goal: &Goal, node_path: &dyn Fn(GoalPart) -> NodePath) {
        let mut declared = HashSet::new();
        for (index, example) in goal.examples.iter().enumerate() {
            let inputs = self
                .types
                .check_inputs(&example.input, goal.list_arguments());
            // Only a function is limited to its parameters: other goals are free to read more.
            if inputs.is_ok() && goal.is_function() {
                if declared.is_empty() {
                    declared.extend(
                        goal.parameters
                            .iter()
                            .map(|parameter| parameter.name.as_str())
                            .chain([DEPENDENCIES]),
                    );
                }
                let keys = example
                    .input
                    .as_object()
                    .into_iter()
                    .flat_map(|members| members.keys());
                for name in keys.filter(|key| !declared.contains(key.as_str())).take(1) {
                    let problem = DiagnosticKind::UnusedInput {
                        name: name.clone(),
                        goal: goal.name.clone(),
                    };
                    self.report_problem(node_path(GoalPart::ExampleInput(index)), problem);
                }
            }
            self.report_mismatch(inputs, node_path(GoalPart::ExampleInput(index)));
            if let Expected::Returns(result) = &example.expected {
                self.report_mismatch(
                    self.types
                        .validate_value("result", result, &goal.return_type),
                    node_path(GoalPart::ExampleResult(index)),
                );
            }
        }
    }

    fn check_dependencies(&mut self, goal: &Goal, node_path: &dyn Fn(GoalPart) -> NodePath) {
        let mut receives_values = false;
        for (index, name) in goal.depends_on.iter().enumerate() {
            let problem = match self.find_goal(name) {
                None => DiagnosticKind::UnknownDependency {
                    name: name.clone(),
                    suggestion: self.suggest_goal(name, &goal.name),
                },
                Some(dependency)
                    if goal.stage == Stage::Build && dependency.stage == Stage::Runtime =>
                {
                    DiagnosticKind::BuildNeedsRuntime {
                        goal: goal.name.clone(),
                        dependency: name.clone(),
                    }
                }
                Some(dependency) if !dependency.is_function() => {
                    receives_values = true;
                    continue;
                }
                Some(_) if !self.is_callable_name(name) => {
                    DiagnosticKind::Uncallable { name: name.clone() }
                }
                Some(_) => continue,
            };
            self.report_problem(node_path(GoalPart::Dependency(index)), problem);
        }
        let conflicting_index = goal
            .parameters
            .iter()
            .position(|parameter| parameter.name == DEPENDENCIES && !parameter.is_dependencies());
        if let Some(index) = conflicting_index.filter(|_| receives_values && goal.is_function()) {
            self.report_problem(
                node_path(GoalPart::Parameter(index, FieldPart::Name)),
                DiagnosticKind::DependenciesTaken,
            );
        }
    }

    fn is_callable_name(&self, name: &str) -> bool {
        match self.program.target {
            Target::Python => name != python::ENTRY_POINT && !python::is_keyword(name),
            // A reserved name is reported where the goal declares it.
            Target::TypeScript => true,
        }
    }

    fn check_implementation(&mut self, goal: &Goal, node_path: &dyn Fn(GoalPart) -> NodePath) {
        let may_run = goal.has_capability(Capability::SandboxExec);
        let Some(implementation) = &goal.implementation else {
            if goal.is_function() && !may_run {
                self.report_problem(
                    node_path(GoalPart::Name),
                    DiagnosticKind::FunctionWithoutExec {
                        goal: goal.name.clone(),
                    },
                );
            }
            return;
        };
        let implementation_path = node_path(GoalPart::Implementation);
        match implementation.kind.get_target() {
            None => match Json::parse(&implementation.body) {
                Ok(value) => self.report_mismatch(
                    self.types
                        .validate_value("result", &value, &goal.return_type),
                    implementation_path,
                ),
                Err(error) => self.report_problem(
                    implementation_path,
                    DiagnosticKind::InvalidLiteral { fault: error.fault },
                ),
            },
            Some(found) if found != self.program.target => {
                self.report_problem(
                    implementation_path,
                    DiagnosticKind::OtherTarget {
                        found,
                        expected: self.program.target,
                    },
                );
            }
            Some(target) => match target.check_code(&implementation.body, goal) {
                Err(error) => self.report_problem(implementation_path, DiagnosticKind::Code(error)),
                Ok(()) if !may_run => self.report_problem(
                    node_path(GoalPart::Name),
                    DiagnosticKind::CodeWithoutExec {
                        goal: goal.name.clone(),
                    },
                ),
                Ok(()) => {}
            },
        }
    }

    pub(super) fn report_mismatch(&mut self, result: Result<(), Mismatch>, node_path: NodePath) {
        // An unknown type is reported where it is written.
        if let Some(mismatch) = result
            .err()
            .filter(|mismatch| mismatch.kind != MismatchKind::UnknownType)
        {
            self.report_problem(node_path, DiagnosticKind::Mismatch(mismatch));
        }
    }
}
