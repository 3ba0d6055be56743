//! The project in the working directory, whose sources and case files a signed-in page can edit.

mod listing;
mod path;
mod sources;

use std::io::ErrorKind;
use std::path::Path;

use nexa_core::digest::Digest;
use nexa_core::error::{Coded, ErrorCode, Failure};
use nexa_engine::ops::{Engine, LoadedEnvironment, NewCase, PreparedCase};
use nexa_fs::user_file::{FileError, read_text_up_to};
use nexa_fs::{WriteOptions, write_atomic};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;

pub use self::listing::{ProjectListing, list_project};
pub use self::path::{FileKind, ProjectPath};
pub use self::sources::{check_program, read_library_includes};

/// The size limit of a file that a page reads or writes, which is that of the page's editor.
const MAX_FILE_BYTES: usize = 4 << 20;

/// Makes the comparison and the replacement of [`write_file`] one step for concurrent requests.
static WRITE_LOCK: Mutex<()> = Mutex::new(());

#[derive(Debug, thiserror::Error)]
pub enum ProjectError {
    #[error("{path:?} {reason}")]
    UnsafePath { path: String, reason: &'static str },
    #[error("{0} was created, changed or deleted on disk, and was not overwritten")]
    Conflict(String),
}

impl Coded for ProjectError {
    fn code(&self) -> ErrorCode {
        match self {
            Self::UnsafePath { .. } => ErrorCode::UnsafePath,
            Self::Conflict(_) => ErrorCode::WorkspaceConflict,
        }
    }

    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::UnsafePath { .. } => {
                "use a path inside the project such as main.nx, lib/money.nxlib or checks/split.jsonl"
            }
            Self::Conflict(_) => "read the file again, and apply the edit to its new content",
        };
        Some(hint.into())
    }
}

#[derive(Serialize, JsonSchema)]
pub struct ProjectFile {
    text: String,
    /// The `base_digest` of a request that replaces this content.
    digest: Digest,
}

impl ProjectFile {
    fn new(text: String) -> Self {
        Self {
            digest: Digest::from_bytes(&text),
            text,
        }
    }
}

pub fn read_file(path: &ProjectPath) -> Result<ProjectFile, Failure> {
    match path.kind() {
        FileKind::Program | FileKind::Library | FileKind::Cases | FileKind::Lockfile => Ok(
            ProjectFile::new(read_text_up_to(path.as_path(), MAX_FILE_BYTES)?),
        ),
        FileKind::Environment => Err(path.create_error("cannot be read over HTTP").into()),
    }
}

/// Replaces the file at `path` if its content has `base_digest`, or creates it if that is `None`.
pub fn write_file(
    path: &ProjectPath,
    text: String,
    base_digest: Option<Digest>,
) -> Result<ProjectFile, Failure> {
    match path.kind() {
        FileKind::Program | FileKind::Library | FileKind::Cases => {}
        FileKind::Lockfile => return Err(path.create_error("is written only by a build").into()),
        FileKind::Environment => {
            return Err(path.create_error("cannot be written over HTTP").into());
        }
    }
    let file_path: &Path = path.as_path();
    if text.len() > MAX_FILE_BYTES {
        return Err(FileError::TooLarge {
            path: file_path.into(),
            limit: MAX_FILE_BYTES,
        }
        .into());
    }
    let create_conflict = || ProjectError::Conflict(path.as_str().to_owned()).into();
    let _guard = WRITE_LOCK.lock();
    let current_digest = match read_text_up_to(file_path, MAX_FILE_BYTES) {
        Ok(current) => Some(Digest::from_bytes(&current)),
        Err(error) if error.is_missing() => None,
        Err(error) => return Err(error.into()),
    };
    if current_digest != base_digest {
        return Err(create_conflict());
    }
    let options = WriteOptions {
        overwrite: base_digest.is_some(),
        ..WriteOptions::USER_FILE
    };
    match write_atomic(file_path, &text, options) {
        Ok(()) => Ok(ProjectFile::new(text)),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Err(create_conflict()),
        Err(error) => Err(FileError::from_write(file_path)(error).into()),
    }
}

/// Adds `case` to the program at `source`, unless its case file is not one that a page may write.
pub fn add_case(
    source: &ProjectPath,
    case: &NewCase,
    environment: LoadedEnvironment,
) -> Result<PreparedCase, Failure> {
    let _guard = WRITE_LOCK.lock();
    let program = check_program(source)?.program?;
    let file = Engine::prepare_case(&program, case, environment.clone())?.file;
    ProjectPath::parse(&source.as_path().with_file_name(file).to_string_lossy())?;
    Engine::add_case(|| Ok(program), source.as_path(), case, environment)
}
