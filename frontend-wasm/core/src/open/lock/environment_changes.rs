//! Decides whether a lockfile is out of date for a program in an environment. Locked builds and the
//! bundler plugins apply this one rule.

use super::{COMPILER_VERSION, EvidenceKind, Lock, LockedGoal, Staleness};
use crate::digest::Digest;
use crate::open::CheckedProgram;
use crate::open::environment::Check;
use crate::open::program::Goal;

/// The number of goals that an error message names.
pub const MAX_NAMED_GOALS: usize = 10;

/// The settings that the acceptance of a goal depends on.
pub trait AcceptanceSettings {
    /// Returns the check `name`, with the cases of its files, and its digest.
    fn find_check_with_digest(&self, name: &str) -> Option<(&Check, Digest)>;

    fn compute_sandbox_setting_digest(&self) -> Digest;

    fn get_packages_digest(&self) -> Option<&str>;
}

impl Lock {
    /// Returns a line for each goal of `program` whose entry is out of date, if there is one.
    pub fn describe_changes(
        &self,
        program: &CheckedProgram,
        settings: &dyn AcceptanceSettings,
    ) -> Option<String> {
        if self.compiler_version != COMPILER_VERSION {
            return Some(format!(
                "its compiler_version is {}, not {COMPILER_VERSION}",
                self.compiler_version
            ));
        }
        let statuses = self.compute_lock_statuses(program).into_iter();
        let mut changes: Vec<String> = statuses
            .filter_map(|status| {
                let reason = match status.stale {
                    Some(Staleness::Upstream(_)) => return None,
                    Some(reason) => reason.to_string(),
                    None => status
                        .locked?
                        .describe_environment_change(status.goal, settings)?,
                };
                Some(format!("`{}` is stale: {reason}", status.goal.name))
            })
            .collect();
        if changes.len() > MAX_NAMED_GOALS {
            let omitted_count = changes.drain(MAX_NAMED_GOALS..).count();
            changes.push(format!("and {omitted_count} more goals"));
        }
        (!changes.is_empty()).then(|| changes.join("\n"))
    }
}

impl LockedGoal {
    /// Returns which of the checks and settings that this entry depends on differs in `settings`.
    pub fn describe_environment_change(
        &self,
        goal: &Goal,
        settings: &dyn AcceptanceSettings,
    ) -> Option<String> {
        let names = goal.checks.iter();
        for (check, digest) in names.filter_map(|name| settings.find_check_with_digest(name)) {
            // The first requirements of a goal are built in, and a check may have the name of one.
            let evidence = self.evidence.iter().rfind(|evidence| {
                evidence.kind == EvidenceKind::Deterministic && evidence.requirement == check.name
            });
            if evidence.is_some_and(|evidence| evidence.checker_digest != digest) {
                let files = if check.files.is_empty() {
                    String::new()
                } else {
                    format!(" ({})", check.files.join(", "))
                };
                return Some(format!("the check `{}` changed{files}", check.name));
            }
        }
        // A version 1 entry records neither setting. Its code is still verified with the current ones.
        if self.sandbox_digest? != settings.compute_sandbox_setting_digest() {
            return Some("the environment's `image` or `limits` changed".to_owned());
        }
        (self.packages_digest.as_deref() != settings.get_packages_digest())
            .then(|| "the pinned packages changed".to_owned())
    }
}
