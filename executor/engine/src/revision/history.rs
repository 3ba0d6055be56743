//! The append-only event history of each program.

use nexa_store::{Store, StoreError, Transaction};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct HistoryEvent {
    pub kind: HistoryKind,
    /// The id of the revision, activity, proposal or grant.
    pub object_id: String,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum HistoryKind {
    SourceCompiled,
    RevisionProposed,
    AuthorAnswered,
    RevisionActivated,
    ActivityCreated,
    ActivityCompleted,
    ActivityBlocked,
    ActivityCancelled,
    PatchProposed,
    PatchApproved,
    GrantRevoked,
    PatchApplied,
    PatchUndone,
    PatchRejected,
    PatchSuperseded,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct HistoryEntry {
    pub cursor: u64,
    pub event: HistoryEvent,
}

/// Returns the events of `program_id` whose cursor is greater than `after`, oldest first.
pub fn read_history(
    store: &Store,
    program_id: &str,
    after: u64,
) -> Result<Vec<HistoryEntry>, StoreError> {
    let entries = store.read(|db| db.list_entries(&get_stream_name(program_id), after))?;
    let entries = entries.into_iter().map(|entry| HistoryEntry {
        cursor: entry.sequence,
        event: entry.value,
    });
    Ok(entries.collect())
}

pub(crate) fn append_history_event(
    db: &Transaction,
    program_id: &str,
    kind: HistoryKind,
    object_id: impl ToString,
    detail: &str,
) -> Result<(), StoreError> {
    let event = HistoryEvent {
        kind,
        object_id: object_id.to_string(),
        detail: detail.to_owned(),
    };
    db.append_entry(&get_stream_name(program_id), &event)
        .map(drop)
}

fn get_stream_name(program_id: &str) -> String {
    format!("history/{program_id}")
}
