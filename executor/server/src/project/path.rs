//! The paths that a client may name.

use std::path::Path;

use nexa_core::open::environment::FILE_NAME;
use nexa_core::open::lock::LOCK_EXTENSION;
use nexa_core::open::program::CASE_DIRECTORY;
use schemars::JsonSchema;
use serde::Serialize;

use super::ProjectError;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "ProjectFileKind")]
pub enum FileKind {
    Program,
    Library,
    Cases,
    Lockfile,
    Environment,
}

/// A path relative to the working directory, of a known kind, that has no hidden component and
/// passes through no symbolic link.
#[derive(Clone)]
pub struct ProjectPath {
    path: String,
    kind: FileKind,
}

impl ProjectPath {
    pub fn parse(path: &str) -> Result<Self, ProjectError> {
        let create_error = |reason| ProjectError::UnsafePath {
            path: path.to_owned(),
            reason,
        };
        if !has_only_visible_components(path) {
            return Err(create_error(
                "must be relative, with no empty, hidden or `..` component",
            ));
        }
        let kind = classify_path(Path::new(path))
            .ok_or_else(|| create_error("is not a source or a case file"))?;
        if Path::new(path).ancestors().any(Path::is_symlink) {
            return Err(create_error("is or passes through a symbolic link"));
        }
        // Reading a named pipe would block.
        if Path::new(path)
            .metadata()
            .is_ok_and(|metadata| !metadata.is_file())
        {
            return Err(create_error("is not a regular file"));
        }
        Ok(Self {
            path: path.to_owned(),
            kind,
        })
    }

    pub fn kind(&self) -> FileKind {
        self.kind
    }

    pub fn as_str(&self) -> &str {
        &self.path
    }

    pub fn as_path(&self) -> &Path {
        Path::new(&self.path)
    }

    pub(super) fn create_error(&self, reason: &'static str) -> ProjectError {
        ProjectError::UnsafePath {
            path: self.path.clone(),
            reason,
        }
    }
}

pub(super) fn has_only_visible_components(path: &str) -> bool {
    let is_visible = |name: &str| !name.is_empty() && !name.starts_with('.');
    path.split('/').all(is_visible) && !path.contains(char::is_control)
}

pub(super) fn classify_path(path: &Path) -> Option<FileKind> {
    let name = path.file_name()?.to_str()?;
    match path.extension()?.to_str()? {
        "nx" => Some(FileKind::Program),
        "nxlib" => Some(FileKind::Library),
        "jsonl" | "csv" if path.parent()?.ends_with(CASE_DIRECTORY) => Some(FileKind::Cases),
        _ if name.ends_with(&format!(".{LOCK_EXTENSION}")) => Some(FileKind::Lockfile),
        _ if name == FILE_NAME => Some(FileKind::Environment),
        _ => None,
    }
}
