//! Decides whether a lockfile entry is stale. Builds, `--locked`, `show` and editors all use it.

use std::collections::HashMap;

use super::dependency_values::collect_dependency_values;
use super::{Lock, LockedGoal, compute_dependency_digest};
use crate::digest::Digest;
use crate::error::{Coded, ErrorCode};
use crate::json::Object;
use crate::open::CheckedProgram;
use crate::open::program::{Goal, Stage};

pub struct GoalLockStatus<'a> {
    pub goal: &'a Goal,
    pub locked: Option<&'a LockedGoal>,
    /// `None` if the entry is current.
    pub stale: Option<Staleness>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Staleness {
    #[error("it is not in the lock")]
    NotBuilt,
    #[error("its entry in the lock was edited")]
    Edited,
    #[error("its contract changed")]
    ContractChanged,
    #[error("it depends on `{0}`, which is stale")]
    Upstream(String),
    #[error("the model's answer was generated for other dependency values")]
    DependencyValuesChanged,
}

impl Coded for Staleness {
    fn code(&self) -> ErrorCode {
        match self {
            Self::NotBuilt => ErrorCode::NotBuilt,
            Self::Edited => ErrorCode::LockEdited,
            Self::ContractChanged => ErrorCode::ContractChanged,
            Self::Upstream(_) | Self::DependencyValuesChanged => ErrorCode::DependencyStale,
        }
    }
}

impl LockedGoal {
    /// Returns why this entry does not describe the contract of `goal`, if it does not.
    pub fn find_contract_staleness(
        &self,
        program: &CheckedProgram,
        goal: &Goal,
    ) -> Option<Staleness> {
        if !self.is_intact() {
            Some(Staleness::Edited)
        } else if self.contract_digest != program.get_goal_digest(goal) {
            Some(Staleness::ContractChanged)
        } else {
            None
        }
    }

    /// Returns whether this entry is valid for the dependency `values` of `goal`. `recorded_digest`
    /// comes from [`Lock::collect_dependency_digests`].
    pub fn is_valid_for_values(
        &self,
        goal: &Goal,
        values: &Object,
        recorded_digest: Option<Digest>,
    ) -> bool {
        compute_dependency_digest(goal, &self.to_implementation(), values) == recorded_digest
    }
}

impl Lock {
    /// Returns the status of each build goal of `program`, in source order. Changes to the
    /// environment are not detected here.
    pub fn compute_lock_statuses<'a>(
        &'a self,
        program: &'a CheckedProgram,
    ) -> Vec<GoalLockStatus<'a>> {
        let entries = self.index_goals_by_name();
        let recorded_digests = self.collect_dependency_digests(&program.goals);
        let has_other_values = |goal: &Goal, entry: &LockedGoal| {
            goal.is_open() && !goal.depends_on.is_empty() && {
                let values = collect_dependency_values(goal, &entries);
                !entry.is_valid_for_values(
                    goal,
                    &values,
                    recorded_digests.get(goal.name.as_str()).copied(),
                )
            }
        };
        let mut stale = HashMap::new();
        for goal in program.iter_in_dependency_order() {
            let stale_dependency = goal.depends_on.iter().find(|name| stale.contains_key(name));
            let reason = match entries.get(goal.name.as_str()) {
                None => Some(Staleness::NotBuilt),
                Some(entry) => entry
                    .find_contract_staleness(program, goal)
                    .or_else(|| stale_dependency.cloned().map(Staleness::Upstream))
                    .or_else(|| {
                        has_other_values(goal, entry).then_some(Staleness::DependencyValuesChanged)
                    }),
            };
            if let Some(reason) = reason {
                stale.insert(&goal.name, reason);
            }
        }
        let goals = program.goals.iter();
        goals
            .filter(|goal| goal.stage == Stage::Build)
            .map(|goal| GoalLockStatus {
                goal,
                locked: entries.get(goal.name.as_str()).copied(),
                stale: stale.remove(&goal.name),
            })
            .collect()
    }
}
