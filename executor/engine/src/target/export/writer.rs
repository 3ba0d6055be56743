//! Writes a package to the output directory.
//!
//! Each file starts with the digest of its remaining content. An export replaces or removes only
//! files whose digest matches, which are those that it wrote and that are unedited.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use nexa_core::digest::Digest;
use nexa_core::error::{Coded, ErrorCode, Failure};
use nexa_core::open::typescript::INDEX_MODULE;
use nexa_core::source::normalize_text;
use serde::Serialize;

use nexa_fs::user_file::{FileError, read_text, replace_file};

use crate::target::{python, typescript};

const GENERATED_MARKER: &str = "Written by `nexa export`; do not edit. ";
/// The text before and after the marker, in the first line of a file of each syntax.
const HASH_COMMENT: [&str; 2] = ["# ", ""];
const SLASH_COMMENT: [&str; 2] = ["// ", ""];
const JSON_MEMBER: [&str; 2] = [r#"{ "//": ""#, r#"","#];
/// The files of either target's package whose names do not start with an underscore.
const FIXED_NAMES: [&str; 6] = [
    python::export::TEST_MODULE_NAME,
    "py.typed",
    "requirements.txt",
    typescript::export::TEST_MODULE_NAME,
    INDEX_MODULE,
    "package.json",
];

#[derive(Default)]
pub struct Package {
    files: BTreeMap<String, String>,
}

/// The files in which the output directory differs from the package.
#[derive(Default, Serialize)]
pub struct ExportChanges {
    pub written: Vec<String>,
    /// Files of a previous export, for goals that no longer exist.
    pub removed: Vec<String>,
    /// The files in `written` that exist, and were edited or not written by an export.
    #[serde(skip)]
    foreign: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    #[error("{} has files that an export did not write, or that were edited since: {}", .directory.display(), .names.join(", "))]
    Conflict {
        directory: PathBuf,
        names: Vec<String>,
    },
    #[error("{} has the export of another program: {program}", .directory.display())]
    OtherProgram { directory: PathBuf, program: String },
    #[error("{} differs from the lockfile in: {}", .directory.display(), .names.join(", "))]
    Stale {
        directory: PathBuf,
        names: Vec<String>,
    },
}

impl Coded for ExportError {
    fn code(&self) -> ErrorCode {
        match self {
            Self::Conflict { .. } | Self::OtherProgram { .. } => ErrorCode::ExportConflict,
            Self::Stale { .. } => ErrorCode::ExportStale,
        }
    }

    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Conflict { .. } => {
                "nothing was written; move those files away, or use another --out directory"
            }
            Self::OtherProgram { .. } => {
                "nothing was written; use another --out directory, or delete this one if you renamed the program or its file"
            }
            Self::Stale { .. } => "run `nexa export` without --check",
        };
        Some(hint.to_owned())
    }
}

impl Package {
    pub(crate) fn add_file(&mut self, name: &str, body: &str) {
        // The marker's line opens a JSON object.
        let body = body
            .strip_prefix("{\n")
            .filter(|_| name.ends_with(".json"))
            .unwrap_or(body);
        self.files.insert(
            name.to_owned(),
            add_marker(Path::new(name), &normalize_text(body)),
        );
    }

    /// Fails unless `directory` contains exactly this package, ignoring line endings.
    pub fn check_directory(&self, directory: &Path) -> Result<(), Failure> {
        let ExportChanges {
            written, removed, ..
        } = self.compare_with_directory(directory)?;
        let names = [written, removed].concat();
        if names.is_empty() {
            Ok(())
        } else {
            Err(ExportError::Stale {
                directory: directory.into(),
                names,
            }
            .into())
        }
    }

    pub fn write_to_directory(&self, directory: &Path) -> Result<ExportChanges, Failure> {
        let changes = self.compare_with_directory(directory)?;
        if !changes.foreign.is_empty() {
            return Err(ExportError::Conflict {
                directory: directory.into(),
                names: changes.foreign,
            }
            .into());
        }
        for (name, content) in changes
            .written
            .iter()
            .filter_map(|name| self.files.get_key_value(name))
        {
            replace_file(&directory.join(name), content)?;
        }
        for path in changes.removed.iter().map(|name| directory.join(name)) {
            fs::remove_file(&path).map_err(FileError::from_write(&path))?;
        }
        Ok(changes)
    }

    fn compare_with_directory(&self, directory: &Path) -> Result<ExportChanges, FileError> {
        let mut changes = ExportChanges::default();
        for (name, content) in &self.files {
            let path = directory.join(name);
            let current = read_if_unmodified(&path);
            if current.as_ref() != Some(content) {
                changes.written.push(name.clone());
                if current.is_none() && path.symlink_metadata().is_ok() {
                    changes.foreign.push(name.clone());
                }
            }
        }
        let entries = match fs::read_dir(directory) {
            Ok(entries) => entries,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(changes),
            Err(source) => {
                return Err(FileError::Read {
                    path: directory.into(),
                    source,
                });
            }
        };
        for name in entries
            .flatten()
            .filter_map(|entry| entry.file_name().into_string().ok())
        {
            let has_generated_name = name.starts_with('_') || FIXED_NAMES.contains(&name.as_str());
            if has_generated_name
                && !self.files.contains_key(&name)
                && read_if_unmodified(&directory.join(&name)).is_some()
            {
                changes.removed.push(name);
            }
        }
        changes.removed.sort();
        Ok(changes)
    }
}

fn add_marker(path: &Path, body: &str) -> String {
    let [prefix, suffix] = match path.extension().and_then(|extension| extension.to_str()) {
        Some("ts" | "js") => SLASH_COMMENT,
        Some("json") => JSON_MEMBER,
        Some(_) | None => HASH_COMMENT,
    };
    format!(
        "{prefix}{GENERATED_MARKER}{:.32}{suffix}\n{body}",
        Digest::from_bytes(body)
    )
}

/// Returns whether `text` starts like a file that an export wrote.
pub(crate) fn has_generated_marker(text: &str) -> bool {
    [HASH_COMMENT, SLASH_COMMENT, JSON_MEMBER]
        .iter()
        .filter_map(|[prefix, _]| text.strip_prefix(prefix))
        .any(|rest| rest.starts_with(GENERATED_MARKER))
}

/// Returns the text at `path` if it is a regular file that is unedited since its export.
fn read_if_unmodified(path: &Path) -> Option<String> {
    path.symlink_metadata().ok().filter(fs::Metadata::is_file)?;
    let text = normalize_text(&read_text(path).ok()?).into_owned();
    let (_, body) = text.split_once('\n')?;
    (add_marker(path, body) == text).then_some(text)
}
