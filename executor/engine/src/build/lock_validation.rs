//! Checks that a lockfile matches the program and the environment, before a locked build.

use nexa_core::error::{ErrorCode, Failure};
use nexa_core::open::CheckedProgram;
use nexa_core::open::lock::{Lock, LockedGoal};

use crate::error::EngineError;
use crate::session::Session;

/// Fails unless `lock` is intact and was built for `program` in the environment of `session`.
pub(crate) fn require_current_lock(
    session: &Session,
    program: &CheckedProgram,
    lock: Option<&Lock>,
) -> Result<(), Failure> {
    let lock = lock.ok_or_else(|| {
        Failure::new(ErrorCode::LockInvalid, "a locked build requires a lockfile")
    })?;
    lock.verify_digests()?;
    if let Some(changes) = lock.describe_changes(program, session.loaded_environment()) {
        return Err(EngineError::LockMismatch(changes).into());
    }
    let mut entries = lock.goals.iter();
    match entries.find(|entry| {
        has_endpoint_changed(session, entry) && program.find_goal(&entry.name).is_some()
    }) {
        Some(entry) => Err(EngineError::EndpointChanged(entry.name.clone()).into()),
        None => Ok(()),
    }
}

fn has_endpoint_changed(session: &Session, entry: &LockedGoal) -> bool {
    session.environment().model_pinned
        && entry.endpoint_digest.is_some()
        && session.has_other_endpoint(entry.endpoint_digest)
}
