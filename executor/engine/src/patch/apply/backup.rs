//! Exchanges repository files with files in a backup directory, one rename at a time.
//!
//! No repository file is overwritten or unlinked. The outgoing file is first moved into the backup
//! directory and then compared with its fingerprint, so a concurrent edit is detected and moved
//! back. The progress of an operation can always be derived from the file system.

use std::io::{self, ErrorKind};

use crate::patch::apply::journal::BackupEntry;
use crate::repository::error::RepositoryError;
use crate::repository::patch::Change;
use crate::repository::path::{RepoPath, split_path};
use crate::repository::root::{DirectoryHandle, FileState, Fingerprint, PathEntry, Root};
use crate::repository::snapshot::Baseline;

/// Backups are stored inside the repository, because a rename cannot cross file systems.
pub(crate) const BACKUP_ROOT: &str = ".nexa/preserved";
const IGNORE_FILE: &str = ".gitignore";
const IGNORE_ALL: &[u8] = b"*\n";

/// One of the file names that each change has in the backup directory.
#[derive(Clone, Copy)]
pub(crate) enum Slot {
    /// New content that is still being written.
    Partial,
    /// New content that is ready to be renamed into the repository.
    Staged,
    /// The file that the apply replaced or deleted.
    Original,
    /// New content that an undo removed from the repository.
    Undone,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Direction {
    Apply,
    Undo,
}

impl Direction {
    fn get_incoming_slot(self) -> Slot {
        match self {
            Self::Apply => Slot::Staged,
            Self::Undo => Slot::Original,
        }
    }

    fn get_outgoing_slot(self) -> Slot {
        match self {
            Self::Apply => Slot::Original,
            Self::Undo => Slot::Undone,
        }
    }
}

/// One change of a patch, with the file's fingerprint before and after it.
pub(crate) struct Step<'a> {
    number: usize,
    change: &'a Change,
    pub before: Option<Fingerprint>,
    pub after: Option<Fingerprint>,
}

impl<'a> Step<'a> {
    pub fn from_changes(baseline: &Baseline, changes: &'a [Change]) -> Vec<Self> {
        let create_step = |(change, number): (&'a Change, usize)| {
            let before = baseline.files.get(&change.path).copied();
            Self {
                number,
                change,
                before,
                after: change.compute_fingerprint(before),
            }
        };
        changes.iter().zip(1..).map(create_step).collect()
    }

    pub fn path(&self) -> &'a RepoPath {
        &self.change.path
    }

    fn get_slot_name(&self, slot: Slot) -> String {
        let suffix = match slot {
            Slot::Partial => "partial",
            Slot::Staged => "new",
            Slot::Original => "original",
            Slot::Undone => "undone",
        };
        format!("{}.{suffix}", self.number)
    }

    fn map_io_error(&self, action: &'static str) -> impl FnOnce(io::Error) -> RepositoryError {
        RepositoryError::from_io(action, self.path().as_str())
    }
}

pub(crate) struct BackupDirectory<'a> {
    root: &'a Root,
    path: String,
}

impl<'a> BackupDirectory<'a> {
    pub fn from_path(root: &'a Root, path: &str) -> Self {
        Self {
            root,
            path: path.to_owned(),
        }
    }

    pub fn get_slot_path(&self, step: &Step, slot: Slot) -> String {
        format!("{}/{}", self.path, step.get_slot_name(slot))
    }

    pub fn read_state(&self, step: &Step, slot: Slot) -> Result<FileState, RepositoryError> {
        self.root.read_state(&self.get_slot_path(step, slot))
    }

    pub fn is_slot_occupied(&self, step: &Step, slot: Slot) -> Result<bool, RepositoryError> {
        Ok(self.read_state(step, slot)? != FileState::Absent)
    }

    pub fn create_backup_entry(&self, step: &Step) -> BackupEntry {
        BackupEntry {
            path: step.path().clone(),
            recovery_path: self.get_slot_path(step, Slot::Original),
        }
    }

    /// Returns the path of a backup of `step` that was modified after it was moved here, if any.
    pub fn find_modified_backup(&self, step: &Step) -> Result<Option<String>, RepositoryError> {
        for (slot, expected) in [(Slot::Original, step.before), (Slot::Undone, step.after)] {
            let state = self.read_state(step, slot)?;
            if state != FileState::Absent && state != expected.into() {
                return Ok(Some(self.get_slot_path(step, slot)));
            }
        }
        Ok(None)
    }

    /// Opens the backup directory, creating it if necessary. It is ignored by git and inaccessible
    /// to other users.
    pub fn open_or_create(&self) -> Result<DirectoryHandle, RepositoryError> {
        let open = || {
            let backup_root = self.root.create_directory(BACKUP_ROOT)?;
            let entry = backup_root.read_entry(IGNORE_FILE)?;
            if !matches!(entry, PathEntry::File { content, .. } if content == IGNORE_ALL) {
                backup_root.remove_file(IGNORE_FILE)?;
                backup_root.write_new_file(IGNORE_FILE, IGNORE_ALL, 0o644, None)?;
            }
            let backup_handle = self.root.create_directory(&self.path)?;
            backup_handle.make_private().map(|()| backup_handle)
        };
        open().map_err(RepositoryError::from_io("create", &self.path))
    }

    /// Writes the new content of `step` into the backup directory. The final rename verifies,
    /// before any repository file is modified, that the file system supports the renames that
    /// follow.
    pub fn stage_content(
        &self,
        backup_handle: &DirectoryHandle,
        step: &Step,
    ) -> Result<(), RepositoryError> {
        let (Some(content), Some(after)) = (&step.change.content, step.after) else {
            return Ok(());
        };
        let (directory, name) = match step.before {
            Some(_) => split_path(step.path().as_str()),
            None => ("", "."),
        };
        tracing::debug!(path = %step.path(), byte_count = content.len(), "staging file");
        let stage = || {
            let owner = self.root.open_directory(directory)?.get_owner(name)?;
            let partial = step.get_slot_name(Slot::Partial);
            backup_handle.write_new_file(&partial, content.as_bytes(), after.mode, Some(owner))?;
            backup_handle.rename_noreplace(
                &partial,
                backup_handle,
                &step.get_slot_name(Slot::Staged),
            )?;
            backup_handle.sync_all()
        };
        stage().map_err(step.map_io_error("stage"))
    }

    /// Moves the file of `step` into its outgoing slot, and the incoming slot into the repository.
    pub fn exchange_files(
        &self,
        backup_handle: &DirectoryHandle,
        step: &Step,
        direction: Direction,
    ) -> Result<(), RepositoryError> {
        tracing::debug!(path = %step.path(), ?direction, "exchanging file");
        let (from, to) = match direction {
            Direction::Apply => (step.before, step.after),
            Direction::Undo => (step.after, step.before),
        };
        if self.root.read_state(step.path().as_str())? != from.into() {
            return Err(RepositoryError::from_changed_path(step.path()));
        }
        let (parent, name) = split_path(step.path().as_str());
        let directory = self.root.create_directory(parent);
        let directory = directory.map_err(step.map_io_error("write"))?;
        if from.is_some() {
            let outgoing = step.get_slot_name(direction.get_outgoing_slot());
            let moved = directory.rename_replacing(name, backup_handle, &outgoing);
            let moved = moved.and_then(|()| backup_handle.sync_all());
            moved.map_err(step.map_io_error("preserve"))?;
            if self.read_state(step, direction.get_outgoing_slot())? != from.into() {
                move_into_repository(backup_handle, &outgoing, &directory, step)?;
                return Err(RepositoryError::from_changed_path(step.path()));
            }
        }
        match to {
            Some(_) => move_into_repository(
                backup_handle,
                &step.get_slot_name(direction.get_incoming_slot()),
                &directory,
                step,
            ),
            None => directory.sync_all().map_err(step.map_io_error("delete")),
        }
    }

    /// Restores a file that was moved out but not yet replaced, and deletes the staged content.
    pub fn roll_back_partial_step(
        &self,
        backup_handle: &DirectoryHandle,
        step: &Step,
        direction: Direction,
    ) -> Result<(), RepositoryError> {
        let is_partial = self.is_slot_occupied(step, direction.get_outgoing_slot())?
            && self.is_slot_occupied(step, direction.get_incoming_slot())?
            && self.root.read_state(step.path().as_str())? == FileState::Absent;
        if is_partial {
            tracing::debug!(path = %step.path(), "restoring partially exchanged file");
            let directory = self
                .root
                .create_directory(split_path(step.path().as_str()).0);
            let directory = directory.map_err(step.map_io_error("restore"))?;
            move_into_repository(
                backup_handle,
                &step.get_slot_name(direction.get_outgoing_slot()),
                &directory,
                step,
            )?;
        }
        discard_slots(backup_handle, step, &[Slot::Partial, Slot::Staged])
    }

    /// Removes the backups of `steps`, and then the backup directory if it is empty.
    pub fn remove_backups(&self, steps: &[Step]) -> Result<(), RepositoryError> {
        if !matches!(self.root.read_entry(&self.path)?, PathEntry::Directory) {
            return Ok(());
        }
        tracing::debug!(path = %self.path, "removing backups");
        let open = |path| {
            self.root
                .open_directory(path)
                .map_err(RepositoryError::from_io("clear", path))
        };
        let backup_handle = open(&self.path)?;
        let slots = [Slot::Partial, Slot::Staged, Slot::Original, Slot::Undone];
        steps
            .iter()
            .try_for_each(|step| discard_slots(&backup_handle, step, &slots))?;
        open(BACKUP_ROOT)?.remove_directory_if_empty(split_path(&self.path).1);
        Ok(())
    }
}

fn move_into_repository(
    backup_handle: &DirectoryHandle,
    slot: &str,
    directory: &DirectoryHandle,
    step: &Step,
) -> Result<(), RepositoryError> {
    match backup_handle.rename_noreplace(slot, directory, step.path().file_name()) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            Err(RepositoryError::from_changed_path(step.path()))
        }
        moved => moved
            .and_then(|()| directory.sync_all())
            .map_err(step.map_io_error("write")),
    }
}

fn discard_slots(
    backup_handle: &DirectoryHandle,
    step: &Step,
    slots: &[Slot],
) -> Result<(), RepositoryError> {
    let removed = slots
        .iter()
        .try_for_each(|slot| backup_handle.remove_file(&step.get_slot_name(*slot)));
    removed.map_err(step.map_io_error("remove the backups of"))
}
