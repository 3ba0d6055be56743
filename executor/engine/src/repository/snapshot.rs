//! An in-memory copy of the selected files of a repository.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use nexa_core::digest::Digest;
use nexa_sandbox::TREE_DIRECTORY;
use serde::{Deserialize, Serialize};

use crate::repository::error::RepositoryError;
use crate::repository::exclusions::{ExcludedFile, ExclusionPolicy, ExclusionReason, Exclusions};
use crate::repository::file::SnapshotFile;
use crate::repository::filter::{PathFilter, Pattern, Selection};
use crate::repository::path::RepoPath;
use crate::repository::reserved::{ReservedFile, classify_file, is_reserved_name};
use crate::repository::root::{Fingerprint, PathEntry, Root};
use crate::repository::walk::Walk;

/// The stored form of a snapshot: the fingerprints that detect a change, without file contents.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Baseline {
    pub root: PathBuf,
    pub inode: u64,
    pub files: BTreeMap<RepoPath, Fingerprint>,
    /// The target of each symlink.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub symlinks: BTreeMap<RepoPath, String>,
}

impl Baseline {
    /// Opens the snapshot's root. Fails if another directory has replaced it.
    pub fn open_root(&self) -> Result<Root, RepositoryError> {
        let root = Root::open(&self.root)?;
        if root.path() != self.root || root.inode() != self.inode {
            let message = format!(
                "the directory {} was replaced after the proposal was created",
                self.root.display()
            );
            return Err(RepositoryError::Conflict { message });
        }
        Ok(root)
    }
}

pub(crate) struct Snapshot {
    root: Root,
    filter: PathFilter,
    exclusions: Exclusions,
    files: BTreeMap<RepoPath, SnapshotFile>,
    symlinks: BTreeMap<RepoPath, String>,
    excluded_files: Vec<ExcludedFile>,
    /// Read-only, because an edit would make them differ from the verified code.
    exported_modules: BTreeSet<RepoPath>,
    creatable_paths: Vec<String>,
    digest: Digest,
}

impl Snapshot {
    pub fn capture_files(
        repository: &Path,
        selection: &Selection,
        policy: &ExclusionPolicy,
    ) -> Result<Self, RepositoryError> {
        let root = Root::open(repository)?;
        if root.path().to_str().is_none() {
            let path = root.path().to_string_lossy();
            return Err(RepositoryError::unsafe_path(&path, "is not UTF-8"));
        }
        let filter = PathFilter::new(selection, &root, policy.is_selected_by_owner)?;
        let exclusions = Exclusions::new(&root, policy)?;
        let Walk {
            mut files,
            symlinks,
            mut excluded_files,
            ..
        } = Walk::collect_files(&root, &filter, &exclusions)?;
        let exported_modules =
            remove_reserved_files(&root, &mut files, &mut excluded_files, &filter, policy)?;
        let matches_no_file = |pattern: &&Pattern| {
            !files
                .keys()
                .chain(symlinks.keys())
                .any(|path| pattern.matches_path(path.as_str()))
        };
        let nothing_selected = |pattern: &Pattern| RepositoryError::NothingSelected {
            pattern: pattern.text.clone(),
        };
        if let Some(pattern) = filter.read.iter().find(matches_no_file) {
            return Err(nothing_selected(pattern));
        }
        let mut creatable_paths = Vec::new();
        for pattern in filter.include.iter().filter(matches_no_file) {
            // A pattern without a match is valid only as a literal path that the patch may create.
            if pattern.is_glob() || !matches!(root.read_entry(&pattern.text)?, PathEntry::Absent) {
                return Err(nothing_selected(pattern));
            }
            creatable_paths.push(pattern.text.clone());
        }
        let mut digest = Digest::from_value(&(filter.to_selection(), collect_fingerprints(&files)));
        if !symlinks.is_empty() {
            digest = Digest::from_value(&(digest, &symlinks));
        }
        tracing::debug!(
            repository = %root.path().display(),
            file_count = files.len(),
            excluded_count = excluded_files.len(),
            "captured snapshot"
        );
        Ok(Self {
            root,
            filter,
            exclusions,
            files,
            symlinks,
            excluded_files,
            exported_modules,
            creatable_paths,
            digest,
        })
    }

    /// Returns the digest of the selection and every file. It does not cover the repository's path.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    pub fn files(&self) -> &BTreeMap<RepoPath, SnapshotFile> {
        &self.files
    }

    pub fn symlinks(&self) -> &BTreeMap<RepoPath, String> {
        &self.symlinks
    }

    pub fn root_path(&self) -> &Path {
        self.root.path()
    }

    /// Maps a symlink's `target` to the sandbox, where an absolute path has another root.
    pub fn to_sandbox_path(&self, target: &str) -> String {
        match Path::new(target).strip_prefix(self.root.path()) {
            Ok(relative) => format!("{TREE_DIRECTORY}/{}", relative.display()),
            Err(_) => target.to_owned(),
        }
    }

    pub fn excluded_files(&self) -> &[ExcludedFile] {
        &self.excluded_files
    }

    /// Returns the `include` paths that do not exist yet.
    pub fn creatable_paths(&self) -> &[String] {
        &self.creatable_paths
    }

    pub fn to_baseline(&self) -> Baseline {
        Baseline {
            root: self.root.path().to_owned(),
            inode: self.root.inode(),
            files: collect_fingerprints(&self.files),
            symlinks: self.symlinks.clone(),
        }
    }

    pub fn may_change(&self, path: &RepoPath) -> bool {
        self.filter.may_change(path.as_str())
            && !self.exported_modules.contains(path)
            && !is_reserved_name(path.file_name())
    }

    /// Returns the text that a patch to `path` would replace, or `None` if it would create the
    /// file. Fails if `path` may not be changed.
    pub fn get_changeable_text(&self, path: &RepoPath) -> Result<Option<&str>, RepositoryError> {
        let reject = |reason| {
            let path = path.to_string();
            Err(RepositoryError::OutOfScope { path, reason })
        };
        let name = path.as_str();
        match self.files.get(path) {
            Some(_) if !self.may_change(path) => reject("is read-only"),
            Some(file) => match file.as_text() {
                Some(text) => Ok(Some(text)),
                None => Err(RepositoryError::NotText {
                    path: path.to_string(),
                }),
            },
            None if !self.may_change(path) => reject("is outside the files that may be changed"),
            None if self.symlinks.contains_key(path) => reject("is a symlink; edit its target"),
            // An ignored file would not appear in `git status`, so the user could overlook it.
            None if self.exclusions.is_ignored(name, false)
                && !self.filter.is_named_by_owner(name) =>
            {
                reject("is ignored by git")
            }
            None => match self.root.read_entry(name)? {
                PathEntry::Absent => Ok(None),
                _ => reject("cannot be created, because something else is in its place"),
            },
        }
    }
}

/// Returns the `paths` that exist in `repository`, and that a snapshot contains even if the owner
/// does not name them.
pub(crate) fn filter_readable_paths(
    repository: &Path,
    paths: Vec<String>,
    policy: &ExclusionPolicy,
) -> Result<Vec<String>, RepositoryError> {
    let root = Root::open(repository)?;
    let selection = Selection {
        include: Vec::new(),
        read: paths,
    };
    let filter = PathFilter::new(&selection, &root, false)?;
    let exclusions = Exclusions::new(&root, policy)?;
    let mut files = Walk::collect_files(&root, &filter, &exclusions)?.files;
    remove_reserved_files(&root, &mut files, &mut Vec::new(), &filter, policy)?;
    Ok(files.keys().map(ToString::to_string).collect())
}

/// Removes Nexa's files from `files`, except for the exported modules, whose paths it returns.
fn remove_reserved_files(
    root: &Root,
    files: &mut BTreeMap<RepoPath, SnapshotFile>,
    excluded_files: &mut Vec<ExcludedFile>,
    filter: &PathFilter,
    policy: &ExclusionPolicy,
) -> Result<BTreeSet<RepoPath>, RepositoryError> {
    let reserved: Vec<_> = files
        .iter()
        .filter_map(|(path, file)| {
            Some((
                path.clone(),
                classify_file(root, path, file, &policy.program_name)?,
            ))
        })
        .collect();
    let mut exported_modules = BTreeSet::new();
    for (path, kind) in reserved {
        match kind {
            ReservedFile::ExportedModule => {
                exported_modules.insert(path);
                continue;
            }
            ReservedFile::Program | ReservedFile::FrozenCases
                if filter.is_named_by_owner(path.as_str()) =>
            {
                let reason = "is a Nexa program, lockfile or file of frozen cases, which a model may not read";
                return Err(RepositoryError::unsafe_path(path.as_str(), reason));
            }
            ReservedFile::Program => excluded_files.push(ExcludedFile {
                path: path.to_string(),
                reason: ExclusionReason::NexaFile,
            }),
            ReservedFile::FrozenCases => excluded_files.push(ExcludedFile {
                path: path.to_string(),
                reason: ExclusionReason::FrozenCases,
            }),
        }
        files.remove(&path);
        // A store's newest rows are in its write-ahead log, which has no identifying header.
        files.remove(format!("{path}-wal").as_str());
    }
    Ok(exported_modules)
}

fn collect_fingerprints(
    files: &BTreeMap<RepoPath, SnapshotFile>,
) -> BTreeMap<RepoPath, Fingerprint> {
    let entry = |(path, file): (&RepoPath, &SnapshotFile)| (path.clone(), file.fingerprint);
    files.iter().map(entry).collect()
}
