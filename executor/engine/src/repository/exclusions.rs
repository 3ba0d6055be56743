//! The rules that exclude a file from a snapshot, and the reasons that are reported.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fmt, fs};

use ignore::gitignore::gitconfig_excludes_path;
use ignore::{IncrementalIgnore, WalkBuilder};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::repository::error::RepositoryError;
use crate::repository::root::Root;

pub(crate) const IGNORE_FILE: &str = ".gitignore";

/// A selected file or directory that is excluded from the snapshot.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ExcludedFile {
    pub path: String,
    pub reason: ExclusionReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ExclusionReason {
    Credential,
    FrozenCases,
    Symlink,
    HardLink,
    Ignored,
    NexaFile,
    ProtectedName,
    Oversized,
    Special,
    UnsafeName,
    Unreadable,
}

impl ExclusionReason {
    /// Returns whether a user may not expect the exclusion, so that it deserves a warning.
    pub(crate) fn is_notable(self) -> bool {
        !matches!(self, Self::Ignored | Self::NexaFile | Self::ProtectedName)
    }

    pub(crate) fn describe_reason(self) -> &'static str {
        match self {
            Self::Credential => "looks like a credential",
            Self::FrozenCases => "contains frozen cases",
            Self::Symlink => "is a symlink that leaves the repository, or is below a symlink",
            Self::Ignored => "is ignored by git, and is not tracked",
            Self::NexaFile => "is a Nexa program, environment, lockfile or store",
            Self::ProtectedName => "has a name that Nexa never reads",
            Self::HardLink => "has other hard links",
            Self::Oversized => "is larger than 64 MiB",
            Self::Special => "is not a regular file",
            Self::UnsafeName => "has an unsafe name",
            Self::Unreadable => "is not readable (permission denied)",
        }
    }
}

impl fmt::Display for ExcludedFile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "`{}` {}",
            self.path,
            self.reason.describe_reason()
        )
    }
}

/// The rules that exclude files from a snapshot regardless of the selection.
#[derive(Clone, Debug, Default)]
pub struct ExclusionPolicy {
    /// Host paths to exclude, such as the file that contains the frozen cases.
    pub excluded_paths: Vec<PathBuf>,
    /// The name of the running program, whose source is excluded at any path.
    pub program_name: String,
    /// Whether the repository's owner made the selection. Only the owner can select a git-ignored
    /// or credential-like file, by its literal path.
    pub is_selected_by_owner: bool,
}

pub(crate) struct Exclusions {
    git_matchers: Mutex<Vec<IncrementalIgnore>>,
    tracked_paths: HashSet<String>,
    excluded_paths: Vec<PathBuf>,
}

impl Exclusions {
    pub fn new(root: &Root, policy: &ExclusionPolicy) -> Result<Self, RepositoryError> {
        // Outside a git repository, ignore files in the root apply, but those above it do not.
        let git_root = root
            .path()
            .ancestors()
            .find(|directory| directory.join(".git").exists());
        let is_in_git = git_root.is_some();
        let is_in_git_root =
            |directory: &&Path| git_root.is_some_and(|git_root| directory.starts_with(git_root));
        let parent_directories = root.path().ancestors().skip(1).take_while(is_in_git_root);
        let mut outer_ignore_files = parent_directories
            .map(|directory| directory.join(IGNORE_FILE))
            .chain(git_root.map(|git_root| git_root.join(".git/info/exclude")))
            .chain(gitconfig_excludes_path());
        outer_ignore_files.try_for_each(|path| validate_ignore_file(&path))?;
        let git_matchers = WalkBuilder::new(root.path())
            .hidden(false)
            .ignore(false)
            .parents(is_in_git)
            .require_git(is_in_git)
            .current_dir(root.path())
            .build_matchers();
        let to_relative_path = |path: &PathBuf| {
            let path = path.canonicalize().ok()?;
            path.strip_prefix(root.path()).ok().map(Path::to_owned)
        };
        Ok(Self {
            git_matchers: Mutex::new(git_matchers),
            tracked_paths: git_root.map_or_default(|_| list_tracked_paths(root.path())),
            excluded_paths: policy
                .excluded_paths
                .iter()
                .filter_map(to_relative_path)
                .collect(),
        })
    }

    /// Returns whether git ignores `path`. As in git, no rule applies to a tracked file.
    pub fn is_ignored(&self, path: &str, is_directory: bool) -> bool {
        if self.tracked_paths.contains(path) {
            return false;
        }
        let mut matchers = self.git_matchers.lock();
        let mut matchers = matchers.iter_mut();
        matchers.any(|matcher| matcher.matched(path, is_directory).is_ignore())
    }

    pub fn is_excluded(&self, path: &str) -> bool {
        self.excluded_paths
            .iter()
            .any(|excluded_path| Path::new(path).starts_with(excluded_path))
    }
}

/// Returns the files below `directory` that git tracks, and their ancestor directories.
fn list_tracked_paths(directory: &Path) -> HashSet<String> {
    // The repository's configuration could name a program as its file system monitor.
    let output = Command::new("git")
        .args([
            "-c",
            "core.fsmonitor=false",
            "ls-files",
            "-z",
            "--recurse-submodules",
        ])
        .current_dir(directory)
        .env_remove("GIT_DIR")
        .env_remove("GIT_INDEX_FILE")
        .env_remove("GIT_WORK_TREE")
        .stdin(Stdio::null())
        .output();
    let listing = match output {
        Ok(output) if output.status.success() => output.stdout,
        failure => {
            let exit_status = failure.map(|output| output.status);
            tracing::warn!(
                ?exit_status,
                "`git ls-files` failed, so the ignore rules apply to every file"
            );
            return HashSet::new();
        }
    };
    let mut paths = HashSet::new();
    for file in String::from_utf8_lossy(&listing).split_terminator('\0') {
        let ancestors = file
            .match_indices('/')
            .filter_map(|(end, _)| file.get(..end));
        paths.extend(ancestors.chain([file]).map(str::to_owned));
    }
    paths
}

/// Fails if the ignore file at `path` is unreadable or is UTF-16. The matcher silently skips what
/// it cannot read, so the snapshot would include the files that the user meant to ignore.
pub(crate) fn validate_ignore_file(path: &Path) -> Result<(), RepositoryError> {
    if !path.is_file() {
        return Ok(());
    }
    let content = fs::read(path).map_err(RepositoryError::from_io(
        "read the ignore file",
        &path.to_string_lossy(),
    ))?;
    if content.contains(&0) {
        return Err(RepositoryError::IgnoreFileNotUtf8 { path: path.into() });
    }
    Ok(())
}
