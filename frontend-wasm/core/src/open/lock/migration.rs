//! Reads a lock of any released version.

use serde::Deserialize;

use super::{EvidenceKind, LOCK_VERSION, Lock, LockError, LockedGoal};
use crate::digest::Digest;

/// The fields of every version. The optional ones exist only in version 1.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct StoredLock {
    lock_version: u32,
    compiler_version: String,
    goals: Vec<LockedGoal>,
    program_digest: Option<Digest>,
    environment_digest: Option<Digest>,
    endpoint_digest: Option<Digest>,
    artifact_digest: Option<Digest>,
    runtime_goals: Option<Vec<String>>,
}

impl TryFrom<StoredLock> for Lock {
    type Error = LockError;

    fn try_from(stored: StoredLock) -> Result<Self, LockError> {
        let compiler_version = stored.compiler_version.clone();
        let lock = match (stored.lock_version, stored.artifact_digest) {
            (1, Some(artifact_digest)) => migrate_version_1(stored, artifact_digest),
            (LOCK_VERSION, _) => Self::new(stored.goals),
            _ => return Err(LockError::Foreign),
        };
        Ok(Self {
            compiler_version,
            ..lock
        })
    }
}

/// Keeps `artifact_digest`, by which stored revisions refer to the lock.
fn migrate_version_1(stored: StoredLock, artifact_digest: Digest) -> Lock {
    let entry_digests: Vec<Digest> = stored.goals.iter().map(|goal| goal.digest).collect();
    let content_digest = Digest::from_value(&(
        &stored.compiler_version,
        stored.program_digest,
        stored.environment_digest,
        stored.endpoint_digest,
        entry_digests,
        &stored.runtime_goals,
    ));
    let is_intact =
        content_digest == artifact_digest && stored.goals.iter().all(LockedGoal::is_intact);
    // Every version 1 review depended on the endpoint.
    let add_endpoint = |entry: LockedGoal| {
        let mut kinds = entry.evidence.iter().map(|evidence| evidence.kind);
        if !kinds.any(|kind| kind == EvidenceKind::ModelReview) || !entry.is_intact() {
            return entry;
        }
        let entry = LockedGoal {
            endpoint_digest: stored.endpoint_digest,
            ..entry
        };
        entry.with_digest()
    };
    Lock {
        artifact_digest,
        is_intact_version_1: is_intact,
        ..Lock::new(stored.goals.into_iter().map(add_endpoint).collect())
    }
}
