//! Reads and replaces the lockfile. An invalid file is backed up before it is replaced.

use std::fs;
use std::path::{Path, PathBuf};

use nexa_core::error::{Coded, ErrorCode, Failure};
use nexa_core::open::lock::{Lock, LockError, LockedGoal, MAX_LOCK_BYTES};

use crate::error::EngineError;
use nexa_fs::user_file::{FileError, read_text_up_to, replace_file};

pub struct LoadedLockfile {
    path: PathBuf,
    /// `None` if there is no file.
    content: Option<Result<Lock, LockError>>,
    /// The entries of both sides, if the file has conflict markers.
    merged: Option<Result<Lock, LockError>>,
}

#[derive(Debug, thiserror::Error)]
#[error("{} was changed by another process during this build, and was not overwritten", .0.display())]
struct LockfileChanged(PathBuf);

impl Coded for LockfileChanged {
    fn code(&self) -> ErrorCode {
        ErrorCode::LockChanged
    }

    fn hint(&self) -> Option<String> {
        Some("run the command again; accepted code is cached, so no model call is repeated".into())
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum LockWriteOutcome {
    Unchanged,
    Written,
    /// The previous file was backed up at this path.
    Replaced(PathBuf),
}

impl LoadedLockfile {
    pub fn open(path: &Path) -> Result<Self, Failure> {
        let path = path.to_owned();
        let mut merged = None;
        let content = match read_text_up_to(&path, MAX_LOCK_BYTES) {
            Ok(text) => {
                let parsed = Lock::parse(&text);
                if parsed == Err(LockError::Conflicted) {
                    merged = Some(Lock::parse_conflicted(&text));
                }
                Some(parsed)
            }
            Err(error) if error.is_missing() => None,
            Err(FileError::NotText { .. }) => {
                Some(Err(LockError::Malformed("it is not UTF-8 text".into())))
            }
            Err(FileError::TooLarge { .. }) => Some(Err(LockError::TooLarge)),
            Err(error @ (FileError::Read { .. } | FileError::Write { .. })) => {
                return Err(error.into());
            }
        };
        Ok(Self {
            path,
            content,
            merged,
        })
    }

    /// Returns the lock. Fails if the file is missing or invalid.
    pub fn require_lock(&self) -> Result<&Lock, Failure> {
        match &self.content {
            Some(content) => content
                .as_ref()
                .map_err(|error| self.create_invalid_error(error)),
            None => Err(EngineError::LockMissing(self.path.clone()).into()),
        }
    }

    /// Returns the lock, or `None` if a build may replace the file. Fails for a newer or conflicted
    /// file, because replacing it would discard its code.
    pub fn get_reusable_lock(&self) -> Result<Option<&Lock>, Failure> {
        match &self.content {
            Some(Ok(lock)) => Ok(Some(lock)),
            Some(Err(error @ (LockError::Newer(_) | LockError::Conflicted))) => {
                Err(self.create_invalid_error(error))
            }
            Some(Err(_)) | None => Ok(None),
        }
    }

    /// Like [`Self::get_reusable_lock`], but returns the entries of both sides of a conflict.
    pub fn get_merged_lock(&self) -> Result<Option<&Lock>, Failure> {
        match &self.merged {
            Some(merged) => merged
                .as_ref()
                .map(Some)
                .map_err(|error| self.create_invalid_error(error)),
            None => self.get_reusable_lock(),
        }
    }

    /// Replaces the file with `lock`, provided that it is unchanged since it was read. A file that
    /// already equals `lock` is not written, whatever its line endings.
    pub fn save_if_unchanged(&self, lock: &Lock) -> Result<LockWriteOutcome, Failure> {
        if self.contains_lock(lock) {
            return Ok(LockWriteOutcome::Unchanged);
        }
        let _guard = lock_parent_directory(&self.path)?;
        let on_disk = Self::open(&self.path)?;
        if on_disk.content != self.content && on_disk.contains_equivalent_lock(lock) {
            return Ok(LockWriteOutcome::Unchanged);
        }
        if (&on_disk.content, &on_disk.merged) != (&self.content, &self.merged) {
            return Err(LockfileChanged(self.path.clone()).into());
        }
        let outcome = match &self.content {
            Some(Ok(current)) if current.verify_digests().is_ok() => LockWriteOutcome::Written,
            Some(_) if self.is_merged_without_loss(lock) => LockWriteOutcome::Written,
            None => LockWriteOutcome::Written,
            Some(_) => LockWriteOutcome::Replaced(self.create_backup()?),
        };
        replace_file(&self.path, &lock.to_text())?;
        tracing::info!(path = %self.path.display(), "wrote the lockfile");
        Ok(outcome)
    }

    /// Returns whether the file has a conflict, and `lock` has the code of both of its sides.
    fn is_merged_without_loss(&self, lock: &Lock) -> bool {
        let entries = lock.index_goals_by_name();
        let is_retained = |entry: &LockedGoal| {
            entries
                .get(entry.name.as_str())
                .is_some_and(|new_entry| new_entry.code == entry.code)
        };
        matches!(&self.merged, Some(Ok(merged)) if merged.goals.iter().all(is_retained))
    }

    fn contains_lock(&self, lock: &Lock) -> bool {
        matches!(&self.content, Some(Ok(current)) if current == lock)
    }

    /// Returns whether the file differs from `lock` only in the disclosed cases. Concurrent builds
    /// can reach the same code after different feedback, and either record is then true.
    fn contains_equivalent_lock(&self, lock: &Lock) -> bool {
        let Some(Ok(current)) = &self.content else {
            return false;
        };
        let is_equivalent = |(stored, entry): (&LockedGoal, &LockedGoal)| {
            let with_stored_disclosure = LockedGoal {
                disclosed: stored.disclosed.clone(),
                basis: stored.basis,
                ..entry.clone()
            };
            *stored == with_stored_disclosure.with_digest()
        };
        current.goals.len() == lock.goals.len()
            && current.goals.iter().zip(&lock.goals).all(is_equivalent)
    }

    fn create_backup(&self) -> Result<PathBuf, FileError> {
        let mut backup = self.path.with_added_extension("bak");
        while backup.symlink_metadata().is_ok() {
            backup.add_extension("bak");
        }
        // A symlink may come from a cloned repository, and copying it would bring its target into
        // the project.
        let result = if self.path.is_symlink() {
            fs::rename(&self.path, &backup)
        } else {
            fs::copy(&self.path, &backup).map(drop)
        };
        result.map_err(FileError::from_write(&backup))?;
        Ok(backup)
    }

    fn create_invalid_error(&self, error: &LockError) -> Failure {
        Failure::from(error.clone()).with_context(self.path.display())
    }
}

/// Serialises the comparison and the replacement between processes. The lock is on the directory,
/// because each replacement gives the file a new inode.
pub(crate) fn lock_parent_directory(path: &Path) -> Result<fs::File, Failure> {
    let directory = nexa_fs::get_parent_directory(path);
    let handle = fs::create_dir_all(directory).and_then(|()| fs::File::open(directory));
    let handle = handle.map_err(FileError::from_write(path))?;
    nexa_store::lock_file(&handle, directory)?;
    Ok(handle)
}
