//! A patch to a snapshot, represented by the complete new content of each file.

use std::collections::{BTreeMap, BTreeSet};

use nexa_core::digest::Digest;
use nexa_core::json::Json;
use nexa_core::open::program::Implementation;
use nexa_core::open::types::MAX_PATCH_CHANGES;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::repository::diff::format_file_diff;
use crate::repository::error::RepositoryError;
use crate::repository::path::{RepoPath, fold_name};
use crate::repository::root::Fingerprint;
use crate::repository::snapshot::Snapshot;

const MAX_CONTENT_MIB: usize = 16;
const NEW_FILE_MODE: u32 = 0o644;

/// The value of a goal that returns `Patch`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Patch {
    /// The `repository_digest` of the snapshot that is changed.
    pub base_digest: Digest,
    #[schemars(length(min = 1, max = MAX_PATCH_CHANGES))]
    pub changes: Vec<Change>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Change {
    pub path: RepoPath,
    /// The file's entry in `file_digests`, or null for a new file.
    pub before_digest: Option<Digest>,
    /// The complete new content, or null to delete the file.
    pub content: Option<String>,
}

impl Change {
    /// Returns the file's fingerprint after the change, or `None` for a deletion. The mode of
    /// `before` is preserved.
    pub(crate) fn compute_fingerprint(&self, before: Option<Fingerprint>) -> Option<Fingerprint> {
        let content = self.content.as_ref()?;
        Some(Fingerprint::from_content(
            content.as_bytes(),
            Self::get_mode(before),
        ))
    }

    pub(crate) fn get_mode(before: Option<Fingerprint>) -> u32 {
        before.map_or(NEW_FILE_MODE, |file| file.mode)
    }
}

/// New contents by path, with `None` for a file that is deleted.
pub(crate) type Contents = BTreeMap<RepoPath, Option<String>>;

impl Patch {
    /// Creates a patch from `contents`, omitting the entries that equal the file in `snapshot`.
    pub(crate) fn new(snapshot: &Snapshot, contents: Contents) -> Result<Self, RepositoryError> {
        let patch = Self {
            base_digest: snapshot.digest(),
            changes: list_changes(snapshot, contents)?,
        };
        patch.validate_changes(snapshot)?;
        Ok(patch)
    }

    /// Parses a candidate's `output`, whose digests must match `snapshot`.
    pub(crate) fn from_output(snapshot: &Snapshot, output: &Json) -> Result<Self, RepositoryError> {
        let get_string = |value: &Json, key| value.get(key)?.as_str().map(str::to_owned);
        if get_string(output, "base_digest") != Some(snapshot.digest().to_string()) {
            return Err(RepositoryError::SnapshotMismatch);
        }
        for change in get_changes(output)? {
            let path = parse_path(change)?;
            snapshot.get_changeable_text(&path)?;
            let expected = get_before_digest(snapshot, &path).map(|digest| digest.to_string());
            if get_string(change, "before_digest") != expected {
                let reason = "has a `before_digest` that is not its entry in `file_digests`";
                return Err(RepositoryError::OutOfScope {
                    path: path.to_string(),
                    reason,
                });
            }
        }
        Self::from_contents(snapshot, output)
    }

    /// Parses a patch that a model wrote as a literal `value`. Its digests are ignored.
    pub(crate) fn from_contents(
        snapshot: &Snapshot,
        value: &Json,
    ) -> Result<Self, RepositoryError> {
        let mut contents = Contents::new();
        for change in get_changes(value)? {
            let path = parse_path(change)?;
            let content = match change.get("content") {
                Some(Json::String(text)) => Some(text.clone()),
                Some(Json::Null) => None,
                _ => {
                    return Err(create_invalid_error(format!(
                        "needs a `content` for `{path}`"
                    )));
                }
            };
            if contents.insert(path.clone(), content).is_some() {
                return Err(create_invalid_error(format!("changes `{path}` twice")));
            }
        }
        Self::new(snapshot, contents)
    }

    /// Returns the literal candidate whose value is this patch.
    pub(crate) fn to_implementation(&self) -> Implementation {
        Implementation::from_value(&Json::from_value(self))
    }

    /// Formats the patch as a git diff.
    pub(crate) fn format_diff(&self, snapshot: &Snapshot) -> String {
        let format_change = |change: &Change| {
            let before = snapshot.files().get(&change.path);
            let mode = Change::get_mode(before.map(|file| file.fingerprint));
            let before = before.and_then(|file| file.as_text());
            format_file_diff(&change.path, before, change.content.as_deref(), mode)
        };
        self.changes.iter().map(format_change).collect()
    }

    fn validate_changes(&self, snapshot: &Snapshot) -> Result<(), RepositoryError> {
        let limit_error = |limit| Err(RepositoryError::PatchLimit { limit });
        if self.changes.is_empty() {
            return Err(create_invalid_error("changes nothing"));
        }
        if self.changes.len() > MAX_PATCH_CHANGES {
            return limit_error(format!("it may change at most {MAX_PATCH_CHANGES} files"));
        }
        let contents = || {
            self.changes
                .iter()
                .filter_map(|change| change.content.as_deref())
        };
        if contents().map(str::len).sum::<usize>() > MAX_CONTENT_MIB << 20 {
            return limit_error(format!("its files may hold {MAX_CONTENT_MIB} MiB in all"));
        }
        if contents().any(|content| content.contains('\0')) {
            return Err(create_invalid_error(
                "writes a NUL character, which no diff can show",
            ));
        }
        self.ensure_distinct_new_paths(snapshot)
    }

    /// Fails if a new path collides with another path when case is ignored. On a case-insensitive
    /// file system, `App.py` would overwrite `app.py`.
    fn ensure_distinct_new_paths(&self, snapshot: &Snapshot) -> Result<(), RepositoryError> {
        let is_new = |change: &&Change| change.before_digest.is_none();
        let created: Vec<&Change> = self.changes.iter().filter(is_new).collect();
        if created.is_empty() {
            return Ok(());
        }
        let fold = |path: &RepoPath| fold_name(path.as_str());
        let mut files: BTreeSet<String> = snapshot.files().keys().map(fold).collect();
        for Change { path, .. } in &created {
            if !files.insert(fold(path)) {
                let reason =
                    format!("creates `{path}`, a name that another has in some letter case");
                return Err(create_invalid_error(reason));
            }
        }
        let mut directories = created
            .iter()
            .flat_map(|change| change.path.list_ancestors());
        match directories.find(|directory| files.contains(&fold(directory))) {
            Some(directory) => Err(create_invalid_error(format!(
                "uses `{directory}` as a file and as a folder"
            ))),
            None => Ok(()),
        }
    }
}

/// Returns a change for each entry of `contents` that differs from the file in `snapshot`.
pub(crate) fn list_changes(
    snapshot: &Snapshot,
    contents: Contents,
) -> Result<Vec<Change>, RepositoryError> {
    let mut changes = Vec::new();
    for (path, content) in contents {
        if snapshot.get_changeable_text(&path)? != content.as_deref() {
            changes.push(Change {
                before_digest: get_before_digest(snapshot, &path),
                path,
                content,
            });
        }
    }
    Ok(changes)
}

fn get_before_digest(snapshot: &Snapshot, path: &RepoPath) -> Option<Digest> {
    let file = snapshot.files().get(path);
    file.map(|file| file.fingerprint.digest)
}

fn get_changes(value: &Json) -> Result<&[Json], RepositoryError> {
    let changes = value.get("changes").and_then(Json::as_array);
    changes.ok_or_else(|| create_invalid_error("needs a list of `changes`"))
}

fn parse_path(change: &Json) -> Result<RepoPath, RepositoryError> {
    let path = change.get("path").and_then(Json::as_str);
    RepoPath::new(path.ok_or_else(|| create_invalid_error("has a change without a `path`"))?)
}

fn create_invalid_error(reason: impl Into<String>) -> RepositoryError {
    RepositoryError::PatchInvalid {
        reason: reason.into(),
    }
}
