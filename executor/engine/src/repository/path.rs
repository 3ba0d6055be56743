//! Repository-relative paths, and the protected names that Nexa never reads or writes.

use std::borrow::Borrow;
use std::fmt;
use std::path::Path;

use nexa_core::credentials::{is_credential_path, is_dotenv_name};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::repository::error::RepositoryError;

const MAX_DEPTH: usize = 64;
const MAX_NAME_BYTES: usize = 255;

/// `git~1` is the 8.3 short name of `.git` on Windows file systems.
const PROTECTED_NAMES: [&str; 9] = [
    ".git",
    "git~1",
    ".nexa",
    ".superpowers",
    ".ssh",
    ".aws",
    "secrets.nxs",
    "node_modules",
    ".venv",
];
const PROTECTED_PREFIXES: [&str; 2] = [".nexa-write-", ".nexa-preserved-"];

/// A normalised relative path that is inside its repository and has no protected component.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(try_from = "String")]
#[schemars(inline)]
pub struct RepoPath(String);

impl RepoPath {
    pub fn new(path: impl Into<String>) -> Result<Self, RepositoryError> {
        let path = path.into();
        match find_path_error(&path) {
            Some(reason) => Err(RepositoryError::UnsafePath { path, reason }),
            None => Ok(Self(path)),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Returns the last component.
    pub fn file_name(&self) -> &str {
        split_path(&self.0).1
    }

    /// Returns the ancestor directories, outermost first.
    pub(crate) fn list_ancestors(&self) -> impl Iterator<Item = Self> {
        let ends = self.0.match_indices('/').map(|(end, _)| end);
        ends.filter_map(|end| self.0.get(..end))
            .map(|directory| Self(directory.to_owned()))
    }
}

/// Returns the reason why `path` is not a valid [`RepoPath`]. The text is sent to the model.
fn find_path_error(path: &str) -> Option<&'static str> {
    if path.starts_with('/') {
        return Some("is not relative to the repository");
    }
    if path.contains(|character: char| character == '\\' || character.is_control()) {
        return Some("holds a backslash or a control character");
    }
    if path.split('/').nth(MAX_DEPTH).is_some() {
        return Some("is more than 64 folders deep");
    }
    path.split('/').find_map(|name| match name {
        ".." => Some("leads out of its folder with `..`"),
        "" | "." => Some("is not a normalised path"),
        _ if name.len() > MAX_NAME_BYTES => Some("has a name longer than 255 bytes"),
        _ if is_protected(name) => Some("has a protected name, which Nexa never reads or writes"),
        _ => None,
    })
}

/// Splits `path` into its parent directory (empty at the root) and its last component.
pub(crate) fn split_path(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

pub(crate) fn is_protected(name: &str) -> bool {
    let name = fold_name(name);
    PROTECTED_NAMES.contains(&name.as_str())
        || is_dotenv_name(&name)
        || PROTECTED_PREFIXES
            .iter()
            .any(|prefix| name.starts_with(prefix))
}

/// Returns whether `path` is a typical credential path. Unlike a protected name, the owner can
/// still select it explicitly, because test suites contain keys and certificates.
pub(crate) fn looks_like_credential(path: &RepoPath, is_directory: bool) -> bool {
    is_credential_path(Path::new(&fold_name(path.as_str())), is_directory)
}

/// Normalizes `name` as the most permissive file systems compare it: ignoring case, zero-width
/// and directional characters, and trailing dots and spaces.
pub(crate) fn fold_name(name: &str) -> String {
    let is_invisible = |character: &char| {
        matches!(
            character,
            '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}'
        )
    };
    // Converting to upper case first also folds letters such as U+017F (long s).
    let visible = name.chars().filter(|character| !is_invisible(character));
    let mut name: String = visible
        .flat_map(char::to_uppercase)
        .flat_map(char::to_lowercase)
        .collect();
    name.truncate(name.trim_end_matches(['.', ' ']).len());
    name
}

impl TryFrom<String> for RepoPath {
    type Error = RepositoryError;

    fn try_from(path: String) -> Result<Self, RepositoryError> {
        Self::new(path)
    }
}

impl Borrow<str> for RepoPath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for RepoPath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}
