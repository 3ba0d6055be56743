//! The journaled apply of a patch, its crash recovery and its rollback.

use std::collections::BTreeSet;

use nexa_core::error::Failure;

use crate::id::generate_id;
use crate::patch::apply::backup::{BACKUP_ROOT, BackupDirectory, Direction, Slot, Step};
use crate::patch::apply::journal::{Journal, JournalState};
use crate::patch::grant::ApprovedPatch;
use crate::repository::error::RepositoryError;
use crate::repository::patch::Change;
use crate::repository::path::{RepoPath, split_path};
use crate::repository::root::{FileState, PathEntry, Root};
use crate::repository::snapshot::Baseline;

const JOURNAL_VERSION: u32 = 1;

/// Persists a journal. It must not return until the journal is durable.
pub(crate) type SaveJournal<'a> = &'a mut dyn FnMut(&Journal) -> Result<(), Failure>;

/// Writes the `approved` patch. With `resume`, continues from `previous_journal`.
pub(crate) fn apply_patch(
    approved: &ApprovedPatch,
    previous_journal: Option<Journal>,
    resume: bool,
    save: SaveJournal,
) -> Result<Journal, Failure> {
    let transaction = ApplyTransaction::open(approved.baseline(), approved.changes())?;
    let mut journal = match previous_journal {
        None => transaction.create_journal(approved)?,
        Some(journal) => match journal.state {
            JournalState::Undone => transaction.create_journal(approved)?,
            JournalState::Applied => {
                transaction.ensure_step_states(|step| step.after.into())?;
                return Ok(journal);
            }
            _ if resume => ensure_no_conflict(transaction.recover_files(journal, save)?)?,
            JournalState::Applying
            | JournalState::Interrupted
            | JournalState::Conflict
            | JournalState::Undoing => {
                ensure_no_conflict(journal)?;
                return Err(RepositoryError::Interrupted.into());
            }
        },
    };
    transaction.ensure_other_files_unchanged()?;
    journal.grant_digest = approved.grant_digest();
    journal.state = JournalState::Applying;
    journal.reason.clear();
    save(&journal)?;
    let outcome = transaction.write_files(approved, &mut journal, save);
    transaction.record_outcome(journal, outcome, JournalState::Applied, save)
}

fn ensure_no_conflict(journal: Journal) -> Result<Journal, RepositoryError> {
    if journal.state == JournalState::Conflict {
        return Err(RepositoryError::Conflict {
            message: journal.reason,
        });
    }
    Ok(journal)
}

/// An open repository and the changes that one proposal makes to it.
pub(crate) struct ApplyTransaction<'a> {
    root: Root,
    baseline: &'a Baseline,
    steps: Vec<Step<'a>>,
}

impl<'a> ApplyTransaction<'a> {
    pub fn open(baseline: &'a Baseline, changes: &'a [Change]) -> Result<Self, RepositoryError> {
        Ok(Self {
            root: baseline.open_root()?,
            baseline,
            steps: Step::from_changes(baseline, changes),
        })
    }

    /// Rolls back partial steps, and records in `journal` which files have their new content.
    pub fn recover_files(
        &self,
        mut journal: Journal,
        save: SaveJournal,
    ) -> Result<Journal, Failure> {
        if journal.state == JournalState::Undone {
            return Ok(journal);
        }
        self.roll_back_partial_steps(&journal)?;
        let conflict = self.reconcile_journal(&mut journal)?;
        let is_complete = journal.written.len() == self.steps.len();
        journal.state = match (&conflict, journal.state) {
            (Some(_), _) => JournalState::Conflict,
            (None, JournalState::Applied) if is_complete => JournalState::Applied,
            (None, _) => JournalState::Interrupted,
        };
        journal.reason = conflict.unwrap_or_default();
        save(&journal)?;
        Ok(journal)
    }

    /// Restores the original files. Fails without restoring any if a written file was edited since.
    pub fn undo_patch(&self, mut journal: Journal, save: SaveJournal) -> Result<Journal, Failure> {
        if journal.state == JournalState::Undone {
            return Ok(journal);
        }
        self.roll_back_partial_steps(&journal)?;
        let steps = self.list_undo_steps(&journal)?;
        journal.state = JournalState::Undoing;
        save(&journal)?;
        let outcome = self.roll_back(&steps, &journal).map_err(Failure::from);
        self.record_outcome(journal, outcome, JournalState::Undone, save)
    }

    /// Removes the backups. Returns `false` and removes nothing if one of them was modified.
    pub fn remove_backups(&self, journal: &Journal) -> Result<bool, RepositoryError> {
        let backups = self.get_backup_directory(journal);
        for step in &self.steps {
            if backups.find_modified_backup(step)?.is_some() {
                return Ok(false);
            }
        }
        backups.remove_backups(&self.steps).map(|()| true)
    }

    /// Fails if a file differs from the baseline, so that a first apply would be refused.
    pub fn ensure_baseline_unchanged(&self) -> Result<(), RepositoryError> {
        self.ensure_step_states(|step| step.before.into())?;
        self.ensure_other_files_unchanged()
    }

    fn create_journal(&self, approved: &ApprovedPatch) -> Result<Journal, Failure> {
        self.ensure_step_states(|step| step.before.into())?;
        let directories = self
            .steps
            .iter()
            .flat_map(|step| step.path().list_ancestors());
        let mut new_directories = Vec::new();
        for directory in directories.collect::<BTreeSet<RepoPath>>() {
            if matches!(self.root.read_entry(directory.as_str())?, PathEntry::Absent) {
                new_directories.push(directory);
            }
        }
        let proposal = approved.proposal_digest();
        Ok(Journal {
            schema_version: JOURNAL_VERSION,
            proposal_digest: proposal,
            grant_digest: approved.grant_digest(),
            state: JournalState::Applying,
            written: Vec::new(),
            pending_path: None,
            pending_temporary: None,
            preserved: Vec::new(),
            reason: String::new(),
            backup_directory: format!(
                "{BACKUP_ROOT}/{}-{:.8}",
                proposal.to_short_string(),
                generate_id()?
            ),
            new_directories,
        })
    }

    fn write_files(
        &self,
        approved: &ApprovedPatch,
        journal: &mut Journal,
        save: SaveJournal,
    ) -> Result<(), Failure> {
        let backups = self.get_backup_directory(journal);
        let backup_handle = backups.open_or_create()?;
        let is_pending = |step: &&Step| !journal.written.contains(step.path());
        let pending_steps: Vec<&Step> = self.steps.iter().filter(is_pending).collect();
        // Every file is staged first, so that a full disk fails before the repository is modified.
        pending_steps
            .iter()
            .try_for_each(|step| backups.stage_content(&backup_handle, step))?;
        for step in pending_steps {
            journal.pending_path = Some(step.path().clone());
            journal.pending_temporary = step
                .after
                .map(|_| backups.get_slot_path(step, Slot::Staged));
            save(journal)?;
            approved.revalidate_grant()?;
            backups.exchange_files(&backup_handle, step, Direction::Apply)?;
            journal.written.push(step.path().clone());
        }
        self.ensure_step_states(|step| step.after.into())?;
        Ok(self.ensure_other_files_unchanged()?)
    }

    fn list_undo_steps(&self, journal: &Journal) -> Result<Vec<&Step<'a>>, RepositoryError> {
        let backups = self.get_backup_directory(journal);
        let mut steps = Vec::new();
        for step in &self.steps {
            let path = step.path();
            let state = self.root.read_state(path.as_str())?;
            let is_preserved = backups.is_slot_occupied(step, Slot::Original)?;
            if state == step.after.into() {
                if step.before.is_some() && !is_preserved {
                    return Err(RepositoryError::BackupMissing {
                        path: path.to_string(),
                    });
                }
                steps.push(step);
            } else if state != step.before.into()
                && (is_preserved || journal.written.contains(path))
            {
                let message = format!("`{path}` has changed since the patch was applied");
                return Err(RepositoryError::Conflict { message });
            }
        }
        Ok(steps)
    }

    fn roll_back(&self, steps: &[&Step], journal: &Journal) -> Result<(), RepositoryError> {
        let backups = self.get_backup_directory(journal);
        let backup_handle = backups.open_or_create()?;
        for step in steps {
            backups.exchange_files(&backup_handle, step, Direction::Undo)?;
        }
        for directory in journal.new_directories.iter().rev() {
            let (parent, name) = split_path(directory.as_str());
            match self.root.open_directory(parent) {
                Ok(parent) => parent.remove_directory_if_empty(name),
                Err(error) => {
                    tracing::debug!(path = parent, %error, "cannot open parent directory")
                }
            }
        }
        Ok(())
    }

    /// Rolls back any partial step, saves the final state for `outcome`, and returns the journal.
    fn record_outcome(
        &self,
        mut journal: Journal,
        outcome: Result<(), Failure>,
        success_state: JournalState,
        save: SaveJournal,
    ) -> Result<Journal, Failure> {
        self.roll_back_partial_steps(&journal)?;
        let conflict = self.reconcile_journal(&mut journal)?;
        // A concurrent edit fails an apply. An undo preserves the edit and still succeeds.
        let outcome = match conflict.clone() {
            Some(message) if success_state == JournalState::Applied && outcome.is_ok() => {
                Err(RepositoryError::Conflict { message }.into())
            }
            Some(_) | None => outcome,
        };
        (journal.state, journal.reason) = match (&outcome, conflict) {
            (Ok(()), _) => (success_state, String::new()),
            (Err(_), Some(conflict)) => (JournalState::Conflict, conflict),
            (Err(failure), None) => (JournalState::Interrupted, failure.to_string()),
        };
        save(&journal)?;
        outcome.map(|()| journal).map_err(|failure| {
            failure.with_hint(
                "some files may already be written; run `nexa open undo` to restore them, \
                 or `nexa open apply --resume` to continue",
            )
        })
    }

    /// Rolls back the partial steps of an unfinished apply or undo. Other states have none.
    fn roll_back_partial_steps(&self, journal: &Journal) -> Result<(), RepositoryError> {
        let direction = match journal.state {
            JournalState::Applying => Direction::Apply,
            JournalState::Undoing => Direction::Undo,
            JournalState::Applied
            | JournalState::Interrupted
            | JournalState::Conflict
            | JournalState::Undone => return Ok(()),
        };
        let backups = self.get_backup_directory(journal);
        let backup_handle = backups.open_or_create()?;
        let mut steps = self.steps.iter();
        steps.try_for_each(|step| backups.roll_back_partial_step(&backup_handle, step, direction))
    }

    /// Updates the file lists of `journal` from the file system. Returns the first conflict, if
    /// any.
    fn reconcile_journal(&self, journal: &mut Journal) -> Result<Option<String>, RepositoryError> {
        let backups = self.get_backup_directory(journal);
        let (mut written, mut preserved, mut conflict) = (Vec::new(), Vec::new(), None);
        for step in &self.steps {
            let path = step.path();
            let state = self.root.read_state(path.as_str())?;
            if let Some(backup_path) = backups.find_modified_backup(step)? {
                conflict.get_or_insert(format!(
                    "`{path}` was edited while it was being replaced; that edit is in `{backup_path}`"
                ));
            }
            if state == step.after.into() {
                written.push(path.clone());
            } else if state != step.before.into() {
                conflict.get_or_insert(RepositoryError::from_changed_path(path).to_string());
            }
            if backups.is_slot_occupied(step, Slot::Original)? {
                preserved.push(backups.create_backup_entry(step));
            }
        }
        (journal.written, journal.preserved) = (written, preserved);
        (journal.pending_path, journal.pending_temporary) = (None, None);
        Ok(conflict)
    }

    fn ensure_step_states(&self, expected: fn(&Step) -> FileState) -> Result<(), RepositoryError> {
        let mut steps = self.steps.iter();
        steps.try_for_each(|step| self.ensure_file_state(step.path(), expected(step)))
    }

    /// Fails if an unpatched file differs from the baseline, because the checks passed only on that
    /// exact snapshot.
    fn ensure_other_files_unchanged(&self) -> Result<(), RepositoryError> {
        for (path, target) in &self.baseline.symlinks {
            if self.root.read_symlink(path.as_str()).as_ref() != Some(target) {
                return Err(RepositoryError::from_changed_path(path));
            }
        }
        let changed: BTreeSet<&RepoPath> = self.steps.iter().map(Step::path).collect();
        let files = self.baseline.files.iter();
        files
            .filter(|(path, _)| !changed.contains(path))
            .try_for_each(|(path, file)| self.ensure_file_state(path, FileState::File(*file)))
    }

    fn ensure_file_state(
        &self,
        path: &RepoPath,
        expected: FileState,
    ) -> Result<(), RepositoryError> {
        if self.root.read_state(path.as_str())? != expected {
            return Err(RepositoryError::from_changed_path(path));
        }
        Ok(())
    }

    fn get_backup_directory(&self, journal: &Journal) -> BackupDirectory<'_> {
        BackupDirectory::from_path(&self.root, &journal.backup_directory)
    }
}
