//! The source revisions of a program, and its active revision (the head).

pub(crate) mod answer;
pub(crate) mod error;
pub(crate) mod history;
pub(crate) mod loaded;
pub(crate) mod program_id;
pub(crate) mod question;
pub(crate) mod transaction;

use nexa_core::digest::Digest;
use nexa_core::error::Failure;
use nexa_core::open::lock::Lock;
use nexa_core::open::program::{Program, SCHEMA_VERSION};
use nexa_store::{Store, StoreError, Transaction};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::revision::answer::Answer;
use crate::revision::error::RevisionError;
use crate::revision::history::{HistoryKind, append_history_event};
use crate::revision::program_id::find_program_id;
use crate::table::Table;

pub(crate) const REVISION: &str = "revision";
pub(crate) const ARTIFACT: &str = "artifact";
pub(crate) const CURRENT_REVISIONS: Table<Digest> = Table::new(REVISION);
const HEADS: Table<Head> = Table::new("head");
/// Maps an artifact's digest to the object id of its lock.
pub(crate) const LOCKS: Table<Digest> = Table::new(ARTIFACT);
const MAX_ID_CHARACTERS: usize = 200;

/// One version of a program's source and answers. The revision's id is its digest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Revision {
    schema_version: u32,
    pub program_id: String,
    pub parent: Option<Digest>,
    /// The program as written, without the answers.
    pub program: Program,
    /// Empty for an unbuilt revision.
    pub environment_digest: String,
    pub answers: Vec<Answer>,
}

/// The revision of a program that new activities use.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Head {
    pub schema_version: u32,
    pub program_id: String,
    pub revision: Digest,
    /// The number of activations, starting at 1.
    pub generation: u64,
    pub artifact_digest: Digest,
    pub state_json: String,
    pub state_schema_json: String,
}

/// An optimistic-concurrency precondition on the current revision.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum ExpectedRevision {
    #[default]
    Any,
    /// The program has no revision.
    Absent,
    /// The current revision's id starts with this prefix.
    Revision(String),
}

/// `None` converts to [`ExpectedRevision::Any`].
impl From<Option<String>> for ExpectedRevision {
    fn from(id: Option<String>) -> Self {
        id.map_or(Self::Any, Self::Revision)
    }
}

impl ExpectedRevision {
    pub(crate) fn ensure_matches(
        &self,
        program_id: &str,
        current: Option<Digest>,
    ) -> Result<(), RevisionError> {
        let expected = match (self, current) {
            (Self::Any, _) | (Self::Absent, None) => return Ok(()),
            (Self::Revision(id), Some(current))
                if !id.is_empty() && current.to_string().starts_with(&id.to_ascii_lowercase()) =>
            {
                return Ok(());
            }
            (Self::Revision(id), _) => format!("`{id}`"),
            (Self::Absent, Some(_)) => "none".to_owned(),
        };
        Err(RevisionError::RevisionConflict {
            program_id: program_id.to_owned(),
            expected,
            current,
        })
    }
}

pub(crate) fn set_head(
    db: &Transaction,
    program_id: &str,
    revision: Digest,
    lock: &Lock,
) -> Result<Head, StoreError> {
    let previous = HEADS.get(db, program_id)?;
    let is_active =
        |head: &&Head| (head.revision, head.artifact_digest) == (revision, lock.artifact_digest);
    if let Some(head) = previous.as_ref().filter(is_active) {
        return Ok(head.clone());
    }
    let head = Head {
        schema_version: SCHEMA_VERSION,
        program_id: program_id.to_owned(),
        revision,
        generation: previous.map_or(1, |head| head.generation + 1),
        artifact_digest: lock.artifact_digest,
        state_json: "{}".to_owned(),
        state_schema_json: r#"{"type":"object"}"#.to_owned(),
    };
    tracing::info!(program_id, %revision, generation = head.generation, "activating revision");
    LOCKS.set(db, lock.artifact_digest, &db.put_object(ARTIFACT, lock)?)?;
    HEADS.set(db, program_id, &head)?;
    append_history_event(db, program_id, HistoryKind::RevisionActivated, revision, "")?;
    Ok(head)
}

pub fn get_head(store: &Store, program_id: &str) -> Result<Head, Failure> {
    let head = store.read(|db| read_head(db, &find_program_id(db, program_id)?))?;
    Ok(head.ok_or_else(|| RevisionError::ProgramInactive(program_id.to_owned()))?)
}

pub(crate) fn read_head(db: &Transaction, program_id: &str) -> Result<Option<Head>, StoreError> {
    HEADS.get(db, program_id)
}

/// Commits `program` as the current revision, without building or activating it.
pub fn propose_revision(
    store: &Store,
    program_id: &str,
    program: &Program,
    expected: &ExpectedRevision,
) -> Result<Digest, Failure> {
    store.write(|db| commit_revision(db, program_id, program, String::new(), expected))
}

pub(crate) fn read_current_revision(
    db: &Transaction,
    program_id: &str,
) -> Result<Option<(Digest, Revision)>, StoreError> {
    let id = CURRENT_REVISIONS.get(db, program_id)?;
    id.map(|id| Ok((id, db.get_object(REVISION, id)?)))
        .transpose()
}

/// Commits `program` as a child of the current revision, inheriting its answers. Returns the
/// current revision's id instead if the program and environment are unchanged.
pub(crate) fn commit_revision(
    db: &Transaction,
    program_id: &str,
    program: &Program,
    environment_digest: String,
    expected: &ExpectedRevision,
) -> Result<Digest, Failure> {
    validate_program_id(program_id)?;
    let (parent, previous) = read_current_revision(db, program_id)?.unzip();
    expected.ensure_matches(program_id, parent)?;
    if let (Some(id), Some(previous)) = (parent, &previous)
        && previous.matches_source(program, &environment_digest)
    {
        return Ok(id);
    }
    let revision = Revision {
        schema_version: SCHEMA_VERSION,
        program_id: program_id.to_owned(),
        parent,
        program: program.clone(),
        environment_digest,
        answers: previous
            .map(|previous| previous.answers)
            .unwrap_or_default(),
    };
    append_history_event(
        db,
        program_id,
        HistoryKind::SourceCompiled,
        program.compute_digest(),
        "",
    )?;
    Ok(save_child_revision(
        db,
        &revision,
        HistoryKind::RevisionProposed,
    )?)
}

/// Stores `revision` as current. The caller must have read its parent as current in `db`.
pub(crate) fn save_child_revision(
    db: &Transaction,
    revision: &Revision,
    kind: HistoryKind,
) -> Result<Digest, StoreError> {
    let id = db.put_object(REVISION, revision)?;
    tracing::debug!(program_id = %revision.program_id, revision = %id, "saving revision");
    CURRENT_REVISIONS.set(db, &revision.program_id, &id)?;
    append_history_event(db, &revision.program_id, kind, id, "")?;
    Ok(id)
}

pub(crate) fn validate_program_id(program_id: &str) -> Result<(), RevisionError> {
    let character_count = program_id.chars().count();
    if !(1..=MAX_ID_CHARACTERS).contains(&character_count) || program_id.contains(char::is_control)
    {
        return Err(RevisionError::ProgramIdInvalid { character_count });
    }
    Ok(())
}

impl Revision {
    /// Returns whether the revision has this source and environment. The digests are computed only
    /// if the cheaper equality test fails, as it does when only the source layout differs.
    pub fn matches_source(&self, program: &Program, environment_digest: &str) -> bool {
        self.environment_digest == environment_digest
            && (self.program == *program
                || self.program.compute_digest() == program.compute_digest())
    }
}
