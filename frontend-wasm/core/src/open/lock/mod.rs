//! The lockfile: the code that a build accepted, in a format for version control.
//!
//! It contains no timestamp or machine data, so a build writes the same bytes anywhere.

mod conflict;
mod dependency_values;
mod environment_changes;
mod goal;
mod migration;
mod staleness;
mod summary;

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::error::{Coded, ErrorCode};
use crate::source::BOM;
pub use dependency_values::compute_dependency_digest;
pub use environment_changes::{AcceptanceSettings, MAX_NAMED_GOALS};
pub use goal::{ErrorClass, EvidenceKind, LockedEvidence, LockedGoal, VerificationLevel};
pub use staleness::{GoalLockStatus, Staleness};
pub use summary::{BuiltGoal, GoalSummary, LockSummary};

pub const LOCK_VERSION: u32 = 2;
/// The version of the rules by which a build accepts code. It does not change with each release.
pub const COMPILER_VERSION: &str = "3.0.nexa.1";
/// Replaces a source's last extension to give its lock's name.
pub const LOCK_EXTENSION: &str = "nx.lock";
pub const MAX_LOCK_BYTES: usize = 256 << 20;

/// No field depends on more than one goal, so that branches merge.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "migration::StoredLock")]
#[schemars(!try_from)]
pub struct Lock {
    pub lock_version: u32,
    pub compiler_version: String,
    /// The build goals, sorted by name.
    pub goals: Vec<LockedGoal>,
    /// The digest of all entries, which identifies the build.
    #[serde(skip)]
    pub artifact_digest: Digest,
    /// Whether this is a version 1 lockfile that one build wrote, with no later merge or edit.
    #[serde(skip)]
    is_intact_version_1: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LockError {
    #[error("the lock is larger than {} MiB", MAX_LOCK_BYTES >> 20)]
    TooLarge,
    #[error("the lock holds an unresolved merge conflict")]
    Conflicted,
    #[error("the lock holds a merge conflict, and one of its sides is malformed")]
    Unresolvable,
    #[error("the lock was not written by this implementation of Nexa")]
    Foreign,
    #[error("the lock has format {0}, which is newer than this Nexa reads")]
    Newer(u32),
    #[error("the lock is malformed: {0}")]
    Malformed(String),
    #[error("the lock was edited after it was written")]
    Edited,
}

impl Coded for LockError {
    fn code(&self) -> ErrorCode {
        ErrorCode::LockInvalid
    }

    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Newer(_) => "upgrade Nexa",
            Self::Conflicted => "run `nexa build`, which resolves it from both sides",
            Self::Unresolvable => {
                "restore the conflict with `git checkout --merge FILE`, then run `nexa build`"
            }
            Self::TooLarge | Self::Foreign | Self::Malformed(_) | Self::Edited => {
                "restore it from version control, or run `nexa build` to write it again"
            }
        };
        Some(hint.to_owned())
    }
}

impl Lock {
    pub fn new(mut goals: Vec<LockedGoal>) -> Self {
        goals.sort_by(|one, other| one.name.cmp(&other.name));
        let digests: Vec<Digest> = goals.iter().map(|goal| goal.digest).collect();
        Self {
            lock_version: LOCK_VERSION,
            compiler_version: COMPILER_VERSION.to_owned(),
            artifact_digest: Digest::from_value(&digests),
            goals,
            is_intact_version_1: false,
        }
    }

    /// Parses a lockfile of any released version. [`Lock::verify_digests`] detects edits.
    pub fn parse(text: &str) -> Result<Self, LockError> {
        #[derive(Deserialize)]
        #[serde(expecting = "an object")]
        struct Header {
            lock_version: Option<u32>,
        }

        if text.len() > MAX_LOCK_BYTES {
            return Err(LockError::TooLarge);
        }
        let text = text.trim_start_matches(BOM);
        let malformed = |error: serde_json::Error| {
            if conflict::has_markers(text) {
                LockError::Conflicted
            } else {
                LockError::Malformed(error.to_string())
            }
        };
        match serde_json::from_str::<Header>(text)
            .map_err(malformed)?
            .lock_version
        {
            Some(1..=LOCK_VERSION) => serde_json::from_str(text).map_err(malformed),
            Some(version) if version > LOCK_VERSION => Err(LockError::Newer(version)),
            Some(_) | None => Err(LockError::Foreign),
        }
    }

    pub fn verify_digests(&self) -> Result<(), LockError> {
        let intact = self.goals.iter().all(LockedGoal::is_intact);
        intact.then_some(()).ok_or(LockError::Edited)
    }

    /// Returns the text of the lockfile.
    pub fn to_text(&self) -> String {
        // A lock holds only strings, lists and small numbers, which always serialise.
        serde_json::to_string_pretty(self).unwrap_or_default() + "\n"
    }

    pub fn index_goals_by_name(&self) -> HashMap<&str, &LockedGoal> {
        self.goals
            .iter()
            .map(|goal| (goal.name.as_str(), goal))
            .collect()
    }

    pub fn find_entry(&self, name: &str) -> Option<&LockedGoal> {
        self.goals.iter().find(|goal| goal.name == name)
    }
}
