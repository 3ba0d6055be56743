//! A revision loaded from the store.

use std::borrow::Cow;

use nexa_core::digest::Digest;
use nexa_core::error::Failure;
use nexa_core::open::CheckedProgram;
use nexa_core::open::lock::Lock;
use nexa_core::open::program::Goal;
use nexa_store::Store;

use crate::build::dependencies::ResolvedGoals;
use crate::error::{EngineError, require_goal};
use crate::revision::answer::{Answer, find_applicable_answers};
use crate::revision::error::RevisionError;
use crate::revision::{ARTIFACT, CURRENT_REVISIONS, ExpectedRevision, LOCKS, REVISION, Revision};
use crate::task::append_answers;

/// A revision and its build. An activity uses the same one even if another is activated meanwhile.
pub struct LoadedRevision {
    pub program_id: String,
    pub revision: Digest,
    pub program: CheckedProgram,
    /// `None` for an unbuilt revision, whose build goals are resolved on demand.
    pub lock: Option<Lock>,
    pub(crate) answers: Vec<Answer>,
}

impl LoadedRevision {
    /// Loads the current revision of `program_id` without a build.
    pub fn load_draft(
        store: &Store,
        program_id: &str,
        expected: &ExpectedRevision,
    ) -> Result<Self, Failure> {
        let id = store.read(|db| CURRENT_REVISIONS.get(db, program_id))?;
        expected.ensure_matches(program_id, id)?;
        let id = id.ok_or_else(|| RevisionError::ProgramInactive(program_id.to_owned()))?;
        Self::load_revision(store, id, None)
    }

    pub(crate) fn load_revision(
        store: &Store,
        revision: Digest,
        artifact: Option<Digest>,
    ) -> Result<Self, Failure> {
        store.read(|db| {
            let stored: Revision = db.get_object(REVISION, revision)?;
            let lock = artifact.map(|id| LOCKS.get(db, id)).transpose()?.flatten();
            Ok(Self {
                program_id: stored.program_id,
                revision,
                program: stored.program.try_into()?,
                lock: lock.map(|lock| db.get_object(ARTIFACT, lock)).transpose()?,
                answers: stored.answers,
            })
        })
    }

    pub(crate) fn get_artifact_digest(&self) -> Option<Digest> {
        self.lock.as_ref().map(|lock| lock.artifact_digest)
    }

    pub(crate) fn get_goal(&self, name: &str) -> Result<&Goal, EngineError> {
        require_goal(&self.program, name)
    }

    /// Returns `goal` with the answers that apply to it and to the change `request` appended.
    pub(crate) fn apply_answers<'a>(&self, goal: &'a Goal, request: Option<&str>) -> Cow<'a, Goal> {
        append_answers(goal, &find_applicable_answers(&self.answers, goal, request))
    }

    /// Returns the outputs of the build goals, on which runtime goals can depend.
    pub(crate) fn collect_resolved_goals(&self) -> ResolvedGoals {
        let resolve_from_lock = |lock| ResolvedGoals::from_lock(&self.program, lock);
        self.lock
            .as_ref()
            .map(resolve_from_lock)
            .unwrap_or_default()
    }
}
