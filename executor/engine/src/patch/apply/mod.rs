//! Applies, recovers and undoes proposals. A repository lock serializes these operations.

pub(crate) mod backup;
pub(crate) mod journal;
pub(crate) mod transaction;

use std::fs::{File, TryLockError};

use nexa_core::error::Failure;
use nexa_store::{Store, StoreError};

use crate::patch::apply::journal::{JOURNALS, Journal, JournalState};
use crate::patch::apply::transaction::{ApplyTransaction, SaveJournal, apply_patch};
use crate::patch::error::PatchError;
use crate::patch::grant::{ApprovedPatch, revoke_all_grants};
use crate::patch::proposal::StoredProposal;
use crate::revision::history::{HistoryKind, append_history_event};
use crate::session::Session;

/// Applies `stored` under the grant `grant_id`. With `resume`, continues an interrupted apply. A
/// proposal that is already applied writes nothing.
pub fn apply_proposal(
    session: &Session,
    stored: &StoredProposal,
    grant_id: &str,
    resume: bool,
) -> Result<Journal, Failure> {
    tracing::info!(proposal_id = %stored.id(), resume, "applying proposal");
    let approved = ApprovedPatch::from_grant(session, stored, grant_id)?;
    let guard = JournalGuard::acquire_lock(session.store(), stored)?;
    apply_patch(&approved, guard.read_journal()?, resume, &mut |journal| {
        guard.save_journal(journal)
    })
}

/// Returns why the repository no longer matches the snapshot of `stored`, if it does not.
pub(crate) fn find_baseline_conflict(
    store: &Store,
    stored: &StoredProposal,
) -> Result<Option<String>, StoreError> {
    let baseline = stored.load_baseline(store)?;
    let outcome = ApplyTransaction::open(&baseline, &stored.proposal.changes)
        .and_then(|transaction| transaction.ensure_baseline_unchanged());
    Ok(outcome.err().map(|error| error.to_string()))
}

/// Recovers from a crash, so that each file has either its old or its new content.
pub fn recover_proposal(store: &Store, stored: &StoredProposal) -> Result<Journal, Failure> {
    tracing::info!(proposal_id = %stored.id(), "recovering proposal");
    JournalGuard::acquire_lock(store, stored)?
        .with_journal(|transaction, journal, save| transaction.recover_files(journal, save))
}

/// Restores the original files, which requires no grant. It revokes the proposal's grants.
pub fn undo_proposal(store: &Store, stored: &StoredProposal) -> Result<Journal, Failure> {
    tracing::info!(proposal_id = %stored.id(), "undoing proposal");
    JournalGuard::acquire_lock(store, stored)?
        .with_journal(|transaction, journal, save| transaction.undo_patch(journal, save))
}

/// Provides access to a proposal's journal while holding the exclusive lock on its repository.
pub(crate) struct JournalGuard<'a> {
    store: &'a Store,
    stored: &'a StoredProposal,
    /// `None` if the repository no longer exists.
    _lock: Option<File>,
}

impl<'a> JournalGuard<'a> {
    /// Locks the repository's directory, which also excludes processes that use another store.
    pub fn acquire_lock(store: &'a Store, stored: &'a StoredProposal) -> Result<Self, StoreError> {
        let repository = &stored.proposal.repository;
        // A missing or unreadable repository is reported later, by the operation that opens it.
        let directory = File::open(repository)
            .inspect_err(|error| {
                tracing::debug!(path = %repository.display(), %error, "cannot lock repository");
            })
            .ok();
        match directory.as_ref().map(File::try_lock) {
            None | Some(Ok(())) => Ok(Self {
                store,
                stored,
                _lock: directory,
            }),
            Some(Err(TryLockError::WouldBlock)) => Err(StoreError::Busy {
                name: format!("the repository {}", repository.display()),
            }),
            Some(Err(TryLockError::Error(source))) => Err(StoreError::Io {
                path: repository.clone(),
                source,
            }),
        }
    }

    pub fn read_journal(&self) -> Result<Option<Journal>, StoreError> {
        self.store.read(|db| JOURNALS.get(db, self.stored.id()))
    }

    /// Calls `operation` with the proposal's journal. Fails if no apply was ever started.
    pub fn with_journal<T>(
        &self,
        operation: impl FnOnce(&ApplyTransaction, Journal, SaveJournal) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let journal = self
            .read_journal()?
            .ok_or(PatchError::NeverApplied(self.stored.id()))?;
        let baseline = self.stored.load_baseline(self.store)?;
        let transaction = ApplyTransaction::open(&baseline, &self.stored.proposal.changes)?;
        operation(&transaction, journal, &mut |journal| {
            self.save_journal(journal)
        })
    }

    fn save_journal(&self, journal: &Journal) -> Result<(), Failure> {
        let id = self.stored.id();
        let program_id = &self.stored.metadata.program_id;
        tracing::debug!(proposal_id = %id, state = ?journal.state, written_count = journal.written.len(), "saving journal");
        self.store.write_durably(|db| {
            let previous_state = JOURNALS.get(db, id)?.map(|previous| previous.state);
            JOURNALS.set(db, id, journal)?;
            if journal.state == JournalState::Undoing {
                revoke_all_grants(db, id)?;
            }
            let kind = match (previous_state, journal.state) {
                (Some(JournalState::Applying), JournalState::Applied) => HistoryKind::PatchApplied,
                (Some(JournalState::Undoing), JournalState::Undone) => HistoryKind::PatchUndone,
                _ => return Ok(()),
            };
            Ok(append_history_event(db, program_id, kind, id, "")?)
        })
    }
}
