//! A snapshot with uncommitted edits, which a model reads and changes.

use std::collections::BTreeSet;
use std::ops::Bound;

use nexa_sandbox::{ProjectFiles, TREE_DIRECTORY};
use unicode_normalization::UnicodeNormalization;

use crate::repository::edits::Edit;
use crate::repository::error::RepositoryError;
use crate::repository::patch::{Change, Contents, Patch, list_changes};
use crate::repository::path::RepoPath;
use crate::repository::snapshot::Snapshot;

#[derive(Clone)]
pub(crate) struct Draft<'a> {
    pub snapshot: &'a Snapshot,
    contents: Contents,
}

impl<'a> Draft<'a> {
    pub fn from_changes<'c>(
        snapshot: &'a Snapshot,
        changes: impl IntoIterator<Item = &'c Change>,
    ) -> Self {
        let to_entry = |change: &Change| (change.path.clone(), change.content.clone());
        Self {
            snapshot,
            contents: changes.into_iter().map(to_entry).collect(),
        }
    }

    /// Returns the paths of the files, sorted.
    pub fn list_paths(&self) -> BTreeSet<&RepoPath> {
        let paths = self.snapshot.files().keys().chain(self.contents.keys());
        paths.filter(|path| self.has_file(path.as_str())).collect()
    }

    pub fn has_file(&self, path: &str) -> bool {
        match self.contents.get(path) {
            Some(content) => content.is_some(),
            None => self.snapshot.files().contains_key(path),
        }
    }

    /// Returns `None` for a file that is absent or is not text.
    pub fn get_text(&self, path: &str) -> Option<&str> {
        match self.contents.get(path) {
            Some(content) => content.as_deref(),
            None => self.snapshot.files().get(path)?.as_text(),
        }
    }

    /// Returns the repository path that a model means by `raw_path`. It may be a path from a
    /// traceback, or differ from a file's name in Unicode normalization.
    pub fn resolve_path(&self, raw_path: &str) -> String {
        let in_sandbox = raw_path
            .strip_prefix(TREE_DIRECTORY)
            .and_then(|rest| rest.strip_prefix('/'));
        let path = in_sandbox.unwrap_or(raw_path).trim_start_matches("./");
        if path.is_ascii() || self.has_file(path) {
            return path.to_owned();
        }
        let mut paths = self.list_paths().into_iter().map(RepoPath::as_str);
        let equivalent = paths.find(|candidate| candidate.nfc().eq(path.nfc()));
        equivalent.unwrap_or(path).to_owned()
    }

    /// Returns the draft after `edits`, each of which applies to the result of the previous ones.
    pub fn apply_edits(&self, edits: &[Edit]) -> Result<Self, RepositoryError> {
        let mut draft = self.clone();
        for (edit, number) in edits.iter().zip(1..) {
            let path = RepoPath::new(draft.resolve_path(&edit.path))?;
            let current = match draft.contents.get(&path) {
                Some(edited) => edited.as_deref(),
                None => self.snapshot.get_changeable_text(&path)?,
            };
            let edited = edit.apply_to(current).map_err(|reason| {
                let reason = format!("in `{path}`, {reason}");
                RepositoryError::EditFailed { number, reason }
            })?;
            draft.contents.insert(path, edited);
        }
        Ok(draft)
    }

    pub fn list_changes(&self) -> Result<Vec<Change>, RepositoryError> {
        list_changes(self.snapshot, self.contents.clone())
    }

    /// Fails if the draft changes nothing, or exceeds a limit.
    pub fn create_patch(&self) -> Result<Patch, RepositoryError> {
        Patch::new(self.snapshot, self.contents.clone())
    }
}

impl ProjectFiles for Draft<'_> {
    fn read_text(&self, path: &str) -> Option<String> {
        self.get_text(path).map(str::to_owned)
    }

    fn list_names(&self, directory: &str) -> Vec<String> {
        let prefix = if directory.is_empty() {
            String::new()
        } else {
            format!("{directory}/")
        };
        let range = (Bound::Included(prefix.as_str()), Bound::Unbounded);
        let existing = self
            .snapshot
            .files()
            .range::<str, _>(range)
            .map(|(path, _)| path);
        let paths = existing
            .take_while(|path| path.as_str().starts_with(&prefix))
            .chain(self.contents.keys());
        let names = paths.filter_map(|path| path.as_str().strip_prefix(&prefix)?.split('/').next());
        BTreeSet::from_iter(names)
            .into_iter()
            .map(str::to_owned)
            .collect()
    }
}
