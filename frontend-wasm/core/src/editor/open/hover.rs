//! Hover information for language 3.0.

use super::{OpenSource, keywords};
use crate::editor::references::Namespace;
use crate::editor::{AcceptedCode, Hover};
use crate::open::Target;
use crate::open::environment::Check;
use crate::open::lock::{Lock, LockedGoal, VerificationLevel};
use crate::open::program::{Goal, Parameter, Stage};

impl OpenSource {
    pub(super) fn create_hover(
        &self,
        name: &str,
        namespace: Namespace,
        lock: Option<&Lock>,
    ) -> Option<Hover> {
        let program = &self.syntax.program;
        let parameter = |parameters: &[Parameter]| {
            Some((
                parameters
                    .iter()
                    .find(|parameter| parameter.name == name)?
                    .to_string(),
                None,
            ))
        };
        let (signature, documentation) = match namespace {
            Namespace::Global => {
                return Some(
                    self.describe_goal(program.goals.iter().find(|goal| goal.name == name)?, lock),
                );
            }
            Namespace::Types => match program.types.iter().find(|record| record.name == name) {
                Some(record) => (record.to_string(), None),
                None => (
                    name.to_owned(),
                    Some(keywords::get_keyword_documentation(name)?),
                ),
            },
            Namespace::Checks => {
                let (_, summary) = self.checks.iter().find(|(check, _)| check == name)?;
                (format!("ensure {name}"), Some(summary.as_str()))
            }
            Namespace::Keys | Namespace::Variables(..) => return None,
            Namespace::ProgramParameters => parameter(&program.parameters)?,
            Namespace::Local(index) => parameter(&program.goals.get(index)?.parameters)?,
        };
        Some(Hover {
            signature,
            documentation: documentation.map(str::to_owned),
            ..Hover::default()
        })
    }

    fn describe_goal(&self, goal: &Goal, lock: Option<&Lock>) -> Hover {
        let locked = lock.and_then(|lock| lock.find_entry(&goal.name));
        let evidence = match (goal.stage, lock.zip(locked)) {
            (Stage::Runtime, _) => "Resolved anew for each input.".to_owned(),
            (Stage::Build, None) => {
                format!(
                    "Not built yet. It would count as {}.",
                    VerificationLevel::from_goal(goal, !goal.checks.is_empty())
                )
            }
            (Stage::Build, Some((lock, locked))) => self.describe_lock_status(lock, locked),
        };
        Hover {
            signature: format!("goal {}", goal.format_signature()),
            documentation: Some(goal.intent.clone()).filter(|intent| !intent.is_empty()),
            evidence: Some(evidence),
            code: locked.map(|locked| AcceptedCode {
                language: locked.kind.get_target().map_or("json", Target::get_keyword),
                text: locked.to_implementation().body,
            }),
            ..Hover::default()
        }
    }

    fn describe_lock_status(&self, lock: &Lock, locked: &LockedGoal) -> String {
        let Some(program) = &self.checked.program else {
            return "In the lock. Whether it is stale shows once the source has no errors."
                .to_owned();
        };
        let status = lock
            .compute_lock_statuses(program)
            .into_iter()
            .find(|status| status.goal.name == locked.name);
        if let Some(reason) = status.and_then(|status| status.stale) {
            return format!("Stale: {reason}.");
        }
        let passed: Vec<&str> = locked
            .evidence
            .iter()
            .map(|evidence| evidence.requirement.as_str())
            .collect();
        format!(
            "Locked ({}), from {}. Passed: {}.",
            locked.basis,
            locked.origin,
            passed.join(", ")
        )
    }
}

pub(super) fn summarize_check(check: &Check) -> String {
    let kind = if check.is_repository() {
        "repository"
    } else {
        "frozen"
    };
    let plural = if check.cases.len() == 1 { "" } else { "s" };
    format!("{} {kind} case{plural}", check.cases.len())
}
