//! Closes a proposal, so that it can no longer be approved or applied.

use nexa_core::digest::Digest;
use nexa_core::error::Failure;
use nexa_store::{Store, Transaction};
use serde::{Deserialize, Serialize};

use crate::patch::apply::journal::{JOURNALS, JournalState};
use crate::patch::error::PatchError;
use crate::patch::grant::revoke_all_grants;
use crate::patch::proposal::StoredProposal;
use crate::patch::status::ProposalSummary;
use crate::revision::history::{HistoryKind, append_history_event};
use crate::table::Table;

pub(crate) const CLOSURES: Table<Closure> = Table::new("proposal-closure");

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Closure {
    Rejected,
    /// The id of the revision that replaces the proposal.
    Superseded(Digest),
}

/// Rejects `stored` and revokes its grants. Rejecting a closed proposal changes nothing.
pub fn reject_proposal(store: &Store, stored: &StoredProposal) -> Result<ProposalSummary, Failure> {
    tracing::info!(proposal_id = %stored.id(), "rejecting proposal");
    store.write_durably(|db| {
        if has_written_files(db, stored)? {
            return Err(PatchError::AlreadyApplied(stored.id()).into());
        }
        close_proposal(db, stored, Closure::Rejected)?;
        Ok(stored.metadata.clone().into_summary(db, false)?)
    })
}

/// Closes `stored` in favour of `revision_id`, unless it has been applied.
pub(crate) fn supersede_proposal(
    store: &Store,
    stored: &StoredProposal,
    revision_id: Digest,
) -> Result<(), Failure> {
    store.write_durably(|db| {
        if has_written_files(db, stored)? {
            return Ok(());
        }
        close_proposal(db, stored, Closure::Superseded(revision_id))
    })
}

pub(crate) fn ensure_proposal_open(db: &Transaction, proposal_id: Digest) -> Result<(), Failure> {
    match CLOSURES.get(db, proposal_id)? {
        Some(closure) => Err(PatchError::Closed {
            proposal_id,
            closure,
        }
        .into()),
        None => Ok(()),
    }
}

fn has_written_files(db: &Transaction, stored: &StoredProposal) -> Result<bool, Failure> {
    let journal = JOURNALS.get(db, stored.id())?;
    Ok(journal.is_some_and(|journal| journal.state != JournalState::Undone))
}

fn close_proposal(
    db: &Transaction,
    stored: &StoredProposal,
    closure: Closure,
) -> Result<(), Failure> {
    let id = stored.id();
    if CLOSURES.get(db, id)?.is_some() {
        return Ok(());
    }
    CLOSURES.set(db, id, &closure)?;
    revoke_all_grants(db, id)?;
    let (kind, detail) = match closure {
        Closure::Rejected => (HistoryKind::PatchRejected, String::new()),
        Closure::Superseded(revision_id) => (HistoryKind::PatchSuperseded, revision_id.to_string()),
    };
    Ok(append_history_event(
        db,
        &stored.metadata.program_id,
        kind,
        id,
        &detail,
    )?)
}
