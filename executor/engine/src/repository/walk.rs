//! Walks a repository to collect the selected files, and applies the exclusion rules.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Component, Path};

use nexa_core::credentials::{is_credential_content, is_dotenv_name};
use rustix::fs::FileType;

use crate::repository::error::RepositoryError;
use crate::repository::exclusions::{
    ExcludedFile, ExclusionReason, Exclusions, IGNORE_FILE, validate_ignore_file,
};
use crate::repository::file::SnapshotFile;
use crate::repository::filter::PathFilter;
use crate::repository::path::{
    RepoPath, fold_name, is_protected, looks_like_credential, split_path,
};
use crate::repository::root::{DirectoryHandle, PathEntry, Root};

const MAX_FILES: usize = 100_000;
const MAX_TOTAL_MIB: usize = 1024;

pub(crate) struct Walk<'a> {
    root: &'a Root,
    filter: &'a PathFilter,
    exclusions: &'a Exclusions,
    total_bytes: usize,
    pub files: BTreeMap<RepoPath, SnapshotFile>,
    /// The target of each symlink that stays inside the repository.
    pub symlinks: BTreeMap<RepoPath, String>,
    pub excluded_files: Vec<ExcludedFile>,
}

impl<'a> Walk<'a> {
    pub fn collect_files(
        root: &'a Root,
        filter: &'a PathFilter,
        exclusions: &'a Exclusions,
    ) -> Result<Self, RepositoryError> {
        let mut walk = Self {
            root,
            filter,
            exclusions,
            total_bytes: 0,
            files: BTreeMap::new(),
            symlinks: BTreeMap::new(),
            excluded_files: Vec::new(),
        };
        for path in filter.list_owner_named_paths() {
            walk.add_named_file(RepoPath::new(path)?)?;
        }
        let root_handle = root
            .open_directory("")
            .map_err(RepositoryError::from_io("read", "."))?;
        walk.visit_directory(&root_handle, "")?;
        Ok(walk)
    }

    /// Adds a file that the owner selected by its literal path, even if git ignores it. Any other
    /// exclusion is an error.
    fn add_named_file(&mut self, path: RepoPath) -> Result<(), RepositoryError> {
        if self.exclusions.is_excluded(path.as_str()) {
            let reason = "is used by this Nexa run, so a model may not read it";
            return Err(RepositoryError::unsafe_path(path.as_str(), reason));
        }
        match self.add_file(&path, self.root.read_entry(path.as_str())?)? {
            Some(exclusion_reason) => Err(RepositoryError::unsafe_path(
                path.as_str(),
                exclusion_reason.describe_reason(),
            )),
            None => Ok(()),
        }
    }

    fn visit_directory(
        &mut self,
        directory: &DirectoryHandle,
        prefix: &str,
    ) -> Result<(), RepositoryError> {
        validate_ignore_file(&self.root.path().join(prefix).join(IGNORE_FILE))?;
        for name in directory
            .list_names()
            .map_err(RepositoryError::from_io("list", prefix))?
        {
            let (name, is_utf8) = match String::from_utf8(name) {
                Ok(name) => (name, true),
                Err(error) => (String::from_utf8_lossy(error.as_bytes()).into(), false),
            };
            let path = format!("{prefix}{name}");
            if self.files.contains_key(path.as_str()) {
                continue;
            }
            let kind = directory.get_file_type(&name);
            let kind = kind.map_err(RepositoryError::from_io("read", &path))?;
            let is_directory = kind == Some(FileType::Directory);
            let is_selected = if is_directory {
                self.filter.may_select_within(&path)
            } else {
                self.filter.is_selected(&path)
            };
            if !is_selected {
                continue;
            }
            let exclusion_reason = match RepoPath::new(&path) {
                _ if is_dotenv_name(&fold_name(&name)) => Some(ExclusionReason::Credential),
                _ if is_protected(&name) => Some(ExclusionReason::ProtectedName),
                _ if self.exclusions.is_excluded(&path) => Some(ExclusionReason::NexaFile),
                _ if self.exclusions.is_ignored(&path, is_directory) => {
                    Some(ExclusionReason::Ignored)
                }
                Ok(path) if is_utf8 => self.visit_entry(directory, &path, is_directory)?,
                Ok(_) | Err(_) => Some(ExclusionReason::UnsafeName),
            };
            if let Some(reason) = exclusion_reason {
                self.excluded_files.push(ExcludedFile { path, reason });
            }
        }
        Ok(())
    }

    fn visit_entry(
        &mut self,
        directory: &DirectoryHandle,
        path: &RepoPath,
        is_directory: bool,
    ) -> Result<Option<ExclusionReason>, RepositoryError> {
        if looks_like_credential(path, is_directory)
            && !self.filter.is_named_by_owner(path.as_str())
        {
            return Ok(Some(ExclusionReason::Credential));
        }
        let io_error = if is_directory {
            match directory.open_subdirectory(path.file_name()) {
                Ok(subdirectory) => {
                    self.visit_directory(&subdirectory, &format!("{path}/"))?;
                    return Ok(None);
                }
                Err(error) => error,
            }
        } else {
            match directory.read_entry(path.file_name()) {
                Ok(entry) => return self.add_file(path, entry),
                Err(error) => error,
            }
        };
        if io_error.kind() == ErrorKind::PermissionDenied {
            return Ok(Some(ExclusionReason::Unreadable));
        }
        Err(RepositoryError::from_io("read", path.as_str())(io_error))
    }

    /// Adds the symlink at `path`, unless it leaves the repository. Its target is never read.
    fn add_symlink(&mut self, path: &RepoPath) -> Option<ExclusionReason> {
        let target = self.root.read_symlink(path.as_str());
        let Some(target) = target.filter(|target| is_inside_root(self.root.path(), path, target))
        else {
            return Some(ExclusionReason::Symlink);
        };
        self.symlinks.insert(path.clone(), target);
        None
    }

    fn add_file(
        &mut self,
        path: &RepoPath,
        entry: PathEntry,
    ) -> Result<Option<ExclusionReason>, RepositoryError> {
        let (content, mode) = match entry {
            PathEntry::File { content, mode } => (content, mode),
            PathEntry::Absent | PathEntry::Directory => return Ok(None),
            PathEntry::HardLinked { .. } => return Ok(Some(ExclusionReason::HardLink)),
            PathEntry::Oversized => return Ok(Some(ExclusionReason::Oversized)),
            PathEntry::Symlink => return Ok(self.add_symlink(path)),
            PathEntry::Special => return Ok(Some(ExclusionReason::Special)),
        };
        if is_credential_content(&content) && !self.filter.is_named_by_owner(path.as_str()) {
            return Ok(Some(ExclusionReason::Credential));
        }
        self.total_bytes += content.len();
        self.files
            .insert(path.clone(), SnapshotFile::new(content, mode));
        if self.files.len() > MAX_FILES || self.total_bytes > MAX_TOTAL_MIB << 20 {
            return Err(RepositoryError::TooLarge {
                path: path.to_string(),
                max_files: MAX_FILES,
                max_mib: MAX_TOTAL_MIB,
            });
        }
        Ok(None)
    }
}

/// Returns whether the symlink at `path` with `target` stays below `root`, both as it is written
/// and, unless it dangles, as it resolves.
fn is_inside_root(root: &Path, path: &RepoPath, target: &str) -> bool {
    let unresolved = root.join(split_path(path.as_str()).0).join(target);
    let Ok(relative) = unresolved.strip_prefix(root) else {
        return false;
    };
    let depth = relative
        .components()
        .try_fold(0_usize, |depth, component| match component {
            Component::ParentDir => depth.checked_sub(1),
            Component::CurDir => Some(depth),
            Component::Normal(_) | Component::RootDir | Component::Prefix(_) => Some(depth + 1),
        });
    let resolved = unresolved.canonicalize().ok();
    depth.is_some() && resolved.is_none_or(|resolved| resolved.starts_with(root))
}
