//! Reads and writes the user's files, with errors that have a code and name the path.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use nexa_core::error::{Coded, ErrorCode};
use nexa_core::source::MAX_SOURCE_BYTES;

use crate::WriteOptions;

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("cannot read {}: {source}", .path.display())]
    Read { path: PathBuf, source: io::Error },
    #[error("{} is not UTF-8 text", .path.display())]
    NotText { path: PathBuf },
    #[error("{} is larger than {} MiB", .path.display(), .limit >> 20)]
    TooLarge { path: PathBuf, limit: usize },
    #[error("cannot write {}: {source}", .path.display())]
    Write { path: PathBuf, source: io::Error },
}

impl FileError {
    pub fn is_missing(&self) -> bool {
        matches!(self, Self::Read { source, .. } if source.kind() == ErrorKind::NotFound)
    }

    fn from_read(path: &Path, limit: usize) -> impl FnOnce(io::Error) -> Self {
        let path = path.to_owned();
        move |source| match source.kind() {
            ErrorKind::FileTooLarge => Self::TooLarge { path, limit },
            ErrorKind::InvalidData => Self::NotText { path },
            _ => Self::Read { path, source },
        }
    }

    pub fn from_write(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Write {
            path: path.into(),
            source,
        }
    }
}

impl Coded for FileError {
    fn code(&self) -> ErrorCode {
        match self {
            Self::Read { .. } if self.is_missing() => ErrorCode::FileMissing,
            Self::Read { .. } | Self::NotText { .. } => ErrorCode::FileUnreadable,
            Self::TooLarge { .. } => ErrorCode::FileLimit,
            Self::Write { source, .. } if source.kind() == ErrorKind::AlreadyExists => {
                ErrorCode::FileExists
            }
            Self::Write { .. } => ErrorCode::FileUnwritable,
        }
    }

    fn hint(&self) -> Option<String> {
        matches!(self, Self::NotText { .. }).then(|| "save it as UTF-8".to_owned())
    }
}

/// Reads a UTF-8 file of at most 64 MiB.
pub fn read_text(path: &Path) -> Result<String, FileError> {
    read_text_up_to(path, MAX_SOURCE_BYTES)
}

/// Reads a UTF-8 file of at most `max_bytes` bytes.
pub fn read_text_up_to(path: &Path, max_bytes: usize) -> Result<String, FileError> {
    let text = File::open(path).and_then(|file| crate::read_text(file, max_bytes));
    text.map_err(FileError::from_read(path, max_bytes))
}

/// Reads a file of at most 64 MiB without decoding it.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>, FileError> {
    let bytes = File::open(path).and_then(|file| crate::read_bytes(file, MAX_SOURCE_BYTES));
    bytes.map_err(FileError::from_read(path, MAX_SOURCE_BYTES))
}

/// Reads at most 64 MiB of UTF-8 text from standard input.
pub fn read_stdin() -> Result<String, FileError> {
    crate::read_text(io::stdin(), MAX_SOURCE_BYTES)
        .map_err(FileError::from_read(Path::new("<stdin>"), MAX_SOURCE_BYTES))
}

/// Replaces `path` atomically. See [`crate::write_atomic`].
pub fn replace_file(path: &Path, content: &str) -> Result<(), FileError> {
    crate::write_atomic(path, content, WriteOptions::USER_FILE).map_err(FileError::from_write(path))
}

/// Atomically writes a file that must not exist yet.
pub fn create_file(path: &Path, content: &str) -> Result<(), FileError> {
    let options = WriteOptions {
        overwrite: false,
        ..WriteOptions::USER_FILE
    };
    crate::write_atomic(path, content, options).map_err(FileError::from_write(path))
}
