//! Errors of snapshots, patches and repository file access.
//!
//! The messages of errors that a patch can cause are sent to the model as feedback.

use std::fmt::Display;
use std::io;
use std::path::PathBuf;

use nexa_core::error::{Coded, ErrorCode};

#[derive(Debug, thiserror::Error)]
pub enum RepositoryError {
    #[error("cannot open the repository {}: {source}", .path.display())]
    OpenFailed { path: PathBuf, source: io::Error },
    #[error("cannot {action} `{path}`: {source}")]
    Io {
        action: &'static str,
        path: String,
        source: io::Error,
    },
    #[error("`{path}` {reason}")]
    UnsafePath { path: String, reason: &'static str },
    #[error("`{pattern}` is not a valid glob: {cause}")]
    InvalidGlob { pattern: String, cause: String },
    #[error("`{pattern}` selects no file in the repository")]
    NothingSelected { pattern: String },
    #[error(
        "the selection exceeds the snapshot limit of {max_files} files or {max_mib} MiB at `{path}`"
    )]
    TooLarge {
        path: String,
        max_files: usize,
        max_mib: usize,
    },
    #[error("cannot determine which files git ignores: {} is UTF-16, or contains NUL", .path.display())]
    IgnoreFileNotUtf8 { path: PathBuf },
    #[error("`{path}` is not UTF-8 text, so a patch cannot change it")]
    NotText { path: String },
    #[error("`{path}` {reason}")]
    OutOfScope { path: String, reason: &'static str },
    #[error("the patch {reason}")]
    PatchInvalid { reason: String },
    #[error("the patch is too large: {limit}")]
    PatchLimit { limit: String },
    #[error("edit {number} does not apply: {reason}")]
    EditFailed { number: usize, reason: String },
    #[error(
        "the patch was made for another snapshot: its `base_digest` is not `repository_digest`"
    )]
    SnapshotMismatch,
    #[error("{message}")]
    Conflict { message: String },
    #[error("a previous apply or undo of this proposal was interrupted")]
    Interrupted,
    #[error("cannot undo the patch: the backup of `{path}` no longer exists")]
    BackupMissing { path: String },
}

impl RepositoryError {
    pub(crate) fn from_io<E: Into<io::Error>>(
        action: &'static str,
        path: &str,
    ) -> impl FnOnce(E) -> Self {
        move |source| Self::Io {
            action,
            path: path.to_owned(),
            source: source.into(),
        }
    }

    pub(crate) fn unsafe_path(path: &str, reason: &'static str) -> Self {
        Self::UnsafePath {
            path: path.to_owned(),
            reason,
        }
    }

    pub(crate) fn from_changed_path(path: &impl Display) -> Self {
        Self::Conflict {
            message: format!("`{path}` has changed since the proposal was created"),
        }
    }
}

impl Coded for RepositoryError {
    fn code(&self) -> ErrorCode {
        match self {
            Self::OpenFailed { .. } | Self::Io { .. } => ErrorCode::RepositoryUnavailable,
            Self::UnsafePath { .. } => ErrorCode::UnsafePath,
            Self::InvalidGlob { .. } | Self::NothingSelected { .. } => ErrorCode::SnapshotScope,
            Self::TooLarge { .. } => ErrorCode::SnapshotLimit,
            Self::IgnoreFileNotUtf8 { .. } | Self::NotText { .. } => ErrorCode::UnsupportedFile,
            Self::OutOfScope { .. } => ErrorCode::PatchScope,
            Self::PatchInvalid { .. } => ErrorCode::PatchInvalid,
            Self::PatchLimit { .. } => ErrorCode::PatchLimit,
            Self::EditFailed { .. } => ErrorCode::EditFailed,
            Self::SnapshotMismatch | Self::Conflict { .. } => ErrorCode::WorkspaceConflict,
            Self::Interrupted => ErrorCode::ApplyInterrupted,
            Self::BackupMissing { .. } => ErrorCode::UndoUnavailable,
        }
    }

    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::OpenFailed { .. } => {
                "check that the repository is an existing, readable directory"
            }
            Self::InvalidGlob { .. } => {
                "fix the glob; to match `*`, `?`, `[` or `{` literally, enclose it in `[]`"
            }
            Self::NothingSelected { .. } => {
                "paths are relative to --repository; directories and globs exclude files that git ignores"
            }
            Self::TooLarge { .. } => "select fewer files with --include and --read",
            Self::IgnoreFileNotUtf8 { .. } => "save the file as UTF-8",
            Self::Conflict { .. } => {
                "your edit was preserved; revert it, or run the request again to create a new proposal"
            }
            Self::Interrupted => {
                "run `nexa open apply --resume` to finish applying it, or `nexa open undo` to restore the original files"
            }
            Self::BackupMissing { .. } => "restore the file from version control",
            Self::Io { .. }
            | Self::UnsafePath { .. }
            | Self::NotText { .. }
            | Self::OutOfScope { .. }
            | Self::PatchInvalid { .. }
            | Self::PatchLimit { .. }
            | Self::EditFailed { .. }
            | Self::SnapshotMismatch => return None,
        };
        Some(hint.to_owned())
    }
}
