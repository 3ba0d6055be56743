//! Summarises a lockfile for read-only tools: which goals are built, and which are stale.

use schemars::JsonSchema;
use serde::Serialize;

use super::{GoalLockStatus, Lock, LockedGoal, VerificationLevel};
use crate::error::Failure;
use crate::open::CheckedProgram;
use crate::open::program::Implementation;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct LockSummary {
    /// The build goals, in source order.
    pub goals: Vec<GoalSummary>,
    /// The names of the stale goals.
    pub stale: Vec<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct GoalSummary {
    pub name: String,
    /// Why the goal must be built again. Null if it need not.
    pub stale: Option<Failure>,
    /// Null while the goal is stale.
    pub built: Option<BuiltGoal>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct BuiltGoal {
    pub implementation: Implementation,
    /// `author`, or the model that proposed the code.
    pub origin: String,
    pub basis: VerificationLevel,
    /// Null for a function, which has no build value.
    pub output_json: Option<String>,
}

impl Lock {
    pub fn create_summary(&self, program: &CheckedProgram) -> LockSummary {
        let statuses = self.compute_lock_statuses(program).into_iter();
        let goals: Vec<_> = statuses.map(GoalSummary::from).collect();
        let stale = goals.iter().filter(|goal| goal.stale.is_some());
        LockSummary {
            stale: stale.map(|goal| goal.name.clone()).collect(),
            goals,
        }
    }
}

impl From<GoalLockStatus<'_>> for GoalSummary {
    fn from(status: GoalLockStatus) -> Self {
        let current = status.locked.filter(|_| status.stale.is_none());
        Self {
            name: status.goal.name.clone(),
            stale: status.stale.map(Failure::from),
            built: current.map(BuiltGoal::from),
        }
    }
}

impl From<&LockedGoal> for BuiltGoal {
    fn from(locked: &LockedGoal) -> Self {
        Self {
            implementation: locked.to_implementation(),
            origin: locked.origin.clone(),
            basis: locked.basis,
            output_json: locked.output_json.clone(),
        }
    }
}
