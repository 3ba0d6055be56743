//! Inter-process locks. The operating system releases a lock when its process exits.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use nexa_core::digest::Digest;
use tracing::debug;

use crate::{StoreError, lock_file};

/// An exclusive file lock, which is released on drop.
#[derive(Debug)]
pub struct OperationLock {
    _file: File,
    path: PathBuf,
}

impl OperationLock {
    pub(crate) fn try_acquire(store_path: &Path, name: &str) -> Result<Self, StoreError> {
        let (file, path) = open_lock_file(store_path, name)?;
        match file.try_lock() {
            Ok(()) => Ok(Self { _file: file, path }),
            Err(TryLockError::WouldBlock) => Err(StoreError::Busy { name: name.into() }),
            Err(TryLockError::Error(error)) => Err(StoreError::from_io(&path)(error)),
        }
    }

    /// Releases the lock and deletes its file. Call this only after deleting the resource that it
    /// guards.
    pub fn release_and_delete(self) {
        // A leftover lock file is empty and harmless.
        if let Err(error) = fs::remove_file(&self.path) {
            debug!(path = ?self.path, %error, "cannot delete the lock file");
        }
    }

    pub(crate) fn acquire_blocking(store_path: &Path, name: &str) -> Result<Self, StoreError> {
        let (file, path) = open_lock_file(store_path, name)?;
        lock_file(&file, &path)?;
        Ok(Self { _file: file, path })
    }
}

fn open_lock_file(store_path: &Path, name: &str) -> Result<(File, PathBuf), StoreError> {
    let directory = store_path.with_added_extension("locks");
    fs::create_dir_all(&directory).map_err(StoreError::from_io(&directory))?;
    // `name` can contain user input, so its digest is the file name.
    let path = directory.join(Digest::from_bytes(name.as_bytes()).to_string());
    let file = File::options().append(true).create(true).open(&path);
    Ok((file.map_err(StoreError::from_io(&path))?, path))
}
