//! Store errors, with their codes and hints.

use std::io;
use std::path::{Path, PathBuf};

use nexa_core::error::{Coded, ErrorCode};

use crate::database::FORMAT_VERSION;
use crate::lock_wait::{LOCK_TIMEOUT, is_interrupted};
use crate::read_only::is_read_only;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("{} is not a Nexa store; the file was not modified", .path.display())]
    NotAStore { path: PathBuf },
    #[error("{} has store format {version}, but this Nexa supports at most format {FORMAT_VERSION}; the file was not modified", .path.display())]
    NewerFormat { path: PathBuf, version: i32 },
    #[error("the store contains no {kind} `{id}`")]
    Missing { kind: String, id: String },
    #[error("more than one {kind} starts with `{prefix}`")]
    Ambiguous { kind: String, prefix: String },
    #[error("the stored {record} in {} is corrupted", .path.display())]
    Corrupted { path: PathBuf, record: String },
    #[error("the stored {record} in {} does not match the expected JSON schema: {source}", .path.display())]
    Malformed {
        path: PathBuf,
        record: String,
        source: serde_json::Error,
    },
    #[error("`{name}` was modified by a concurrent operation")]
    Conflict { name: String },
    #[error("another Nexa process is working on {name}")]
    Busy { name: String },
    #[error("cannot use the HMAC key that authenticates evidence: {cause}")]
    KeyUnavailable { cause: String },
    #[error("cannot use {}: {source}", .path.display())]
    Io { path: PathBuf, source: io::Error },
    #[error("cannot use the store {}: {source}", .path.display())]
    Sqlite {
        path: PathBuf,
        source: rusqlite::Error,
    },
    #[error("another process held a lock on {} for more than {} s", .path.display(), LOCK_TIMEOUT.as_secs())]
    LockTimeout { path: PathBuf },
    #[error("interrupted while waiting for another process's lock on {}", .path.display())]
    Interrupted { path: PathBuf },
}

impl StoreError {
    pub(crate) fn from_io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io {
            path: path.to_owned(),
            source,
        }
    }

    pub(crate) fn from_sqlite(path: &Path) -> impl Fn(rusqlite::Error) -> Self {
        move |source| match source.sqlite_error_code() {
            Some(rusqlite::ErrorCode::DatabaseBusy) => Self::from_failed_lock_wait(path),
            _ => Self::Sqlite {
                path: path.to_owned(),
                source,
            },
        }
    }

    pub(crate) fn from_failed_lock_wait(path: &Path) -> Self {
        let path = path.to_owned();
        if is_interrupted() {
            Self::Interrupted { path }
        } else {
            Self::LockTimeout { path }
        }
    }
}

impl Coded for StoreError {
    fn code(&self) -> ErrorCode {
        match self {
            Self::NotAStore { .. } | Self::NewerFormat { .. } => ErrorCode::UnsupportedSchema,
            Self::Missing { .. } => ErrorCode::ObjectMissing,
            Self::Ambiguous { .. } => ErrorCode::IdAmbiguous,
            Self::Corrupted { .. } | Self::Malformed { .. } => ErrorCode::ObjectCorrupt,
            Self::Conflict { .. } => ErrorCode::RevisionConflict,
            Self::Busy { .. } => ErrorCode::OperationBusy,
            Self::KeyUnavailable { .. } => ErrorCode::SealKeyUnavailable,
            Self::Io { .. } | Self::Sqlite { .. } | Self::LockTimeout { .. } => {
                ErrorCode::StoreUnavailable
            }
            Self::Interrupted { .. } => ErrorCode::Cancelled,
        }
    }

    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::NotAStore { .. } => "pass --state with a different file",
            Self::NewerFormat { .. } => "upgrade Nexa, or pass --state with a different file",
            Self::Ambiguous { .. } => "pass a longer prefix of the id",
            Self::Corrupted { .. } | Self::Malformed { .. } => {
                "rename the store file; `nexa build` then creates a new store and tests the locked code again"
            }
            Self::Busy { .. } | Self::LockTimeout { .. } => {
                "wait for the other process to finish, then retry"
            }
            Self::KeyUnavailable { .. } => {
                "set XDG_STATE_HOME to a directory that only you can write to"
            }
            Self::Io { path, .. } | Self::Sqlite { path, .. } if is_read_only(path) => {
                "the path is read-only; pass --state with a file in a writable directory"
            }
            // SQLite reports some failures to grow a file as plain I/O errors.
            Self::Sqlite { source, .. }
                if source.sqlite_error_code() == Some(rusqlite::ErrorCode::SystemIoFailure) =>
            {
                "check whether the disk is full"
            }
            Self::Missing { .. }
            | Self::Conflict { .. }
            | Self::Io { .. }
            | Self::Sqlite { .. }
            | Self::Interrupted { .. } => {
                return None;
            }
        };
        Some(hint.to_owned())
    }
}
