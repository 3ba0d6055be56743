//! The rules that determine whether a valid program can build in one environment.

use std::cell::OnceCell;
use std::collections::HashMap;

use super::{GoalPart, NodePath, Rules};
use crate::open::diagnostics::DiagnosticKind;
use crate::open::environment::{Cases, Environment, OutputCase};
use crate::open::program::{Capability, Expected, Goal};
use crate::open::types::{Mismatch, MismatchKind, Type};

impl Rules<'_> {
    pub(super) fn check_environment(
        &mut self,
        environment: &Environment,
        has_case_file: &dyn Fn(&str) -> bool,
    ) {
        let checks = environment
            .checks
            .iter()
            .map(|check| (check.name.as_str(), (check, OnceCell::new())));
        let checks: HashMap<_, _> = checks.collect();
        for (index, goal) in self.program.goals.iter().enumerate() {
            for (position, capability) in goal.capabilities.iter().enumerate() {
                if !environment.allows_capability(*capability) {
                    self.report_problem(
                        NodePath::Goal(index, GoalPart::Capability(position)),
                        DiagnosticKind::CapabilityDenied(*capability),
                    );
                }
            }
            for (position, name) in goal.checks.iter().enumerate() {
                let problem = match checks
                    .get(name.as_str())
                    .map(|(check, cases)| cases.get_or_init(|| check.parse_cases()))
                {
                    None if has_case_file(name) => None,
                    None => {
                        let suggestion = self.suggest_name(
                            name,
                            &mut environment.checks.iter().map(|check| check.name.as_str()),
                        );
                        Some(DiagnosticKind::UnknownCheck {
                            name: name.clone(),
                            suggestion,
                        })
                    }
                    Some(Err(error)) => Some(DiagnosticKind::BrokenCase(error.clone())),
                    Some(Ok(Cases::Repository(_))) => (!produces_patch(goal))
                        .then(|| DiagnosticKind::RepositoryCheck { name: name.clone() }),
                    Some(Ok(Cases::Output(cases))) => {
                        cases.iter().enumerate().find_map(|(index, case)| {
                            let mismatch = self
                                .check_case(goal, case)
                                .err()
                                .filter(|mismatch| mismatch.kind != MismatchKind::UnknownType)?;
                            Some(DiagnosticKind::MistypedCase {
                                name: name.clone(),
                                index,
                                mismatch,
                            })
                        })
                    }
                };
                if let Some(problem) = problem {
                    self.report_problem(NodePath::Goal(index, GoalPart::Check(position)), problem);
                }
            }
        }
    }

    fn check_case(&self, goal: &Goal, case: &OutputCase) -> Result<(), Mismatch> {
        if goal.is_function() {
            self.types
                .check_inputs(&case.input, goal.list_arguments())?;
        }
        match &case.expected {
            Expected::Returns(result) => {
                self.types
                    .validate_value("result", result, &goal.return_type)
            }
            Expected::Raises(_) => Ok(()),
        }
    }
}

fn produces_patch(goal: &Goal) -> bool {
    goal.return_type == Type::Patch
        && goal.has_capability(Capability::RepoRead)
        && goal.has_capability(Capability::SandboxWrite)
}
