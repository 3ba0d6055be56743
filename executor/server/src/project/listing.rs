//! Lists the project's files. A page polls the list to notice changes on disk.

use std::collections::BTreeSet;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use nexa_core::digest::Digest;
use nexa_core::open::lock::LOCK_EXTENSION;
use nexa_core::open::program::CASE_DIRECTORY;
use nexa_engine::ops::EnvironmentFile;
use schemars::JsonSchema;
use serde::Serialize;
use tracing::debug;

use super::path::classify_path;
use super::{FileKind, ProjectPath};

/// These limits keep a poll fast when the sidecar is started in a large directory.
const MAX_VISITED_ENTRIES: usize = 20_000;
const MAX_SOURCES: usize = 500;
const SKIPPED_DIRECTORIES: [&str; 2] = ["node_modules", "__pycache__"];

#[derive(Serialize, JsonSchema)]
pub struct ProjectListing {
    /// The name of the project's directory.
    name: String,
    /// Distinguishes projects with the same name.
    id: Digest,
    /// Sorted by path.
    files: Vec<ProjectEntry>,
    /// Whether the search stopped at 500 sources or 20,000 directory entries.
    truncated: bool,
}

#[derive(Serialize, JsonSchema)]
struct ProjectEntry {
    path: String,
    kind: FileKind,
    /// Changes whenever the file does.
    version: String,
}

/// Lists the sources that git does not ignore, and the files that belong to each program.
pub fn list_project() -> io::Result<ProjectListing> {
    let root = fs_err::canonicalize(".")?;
    let (sources, truncated) = find_sources();
    let mut paths = BTreeSet::new();
    let mut case_directories = BTreeSet::new();
    for source in sources {
        if classify_path(&source) == Some(FileKind::Program) {
            paths.insert(source.with_extension(LOCK_EXTENSION));
            paths.insert(EnvironmentFile::get_default_path(&source));
            case_directories.insert(source.with_file_name(CASE_DIRECTORY));
        }
        paths.insert(source);
    }
    for directory in case_directories
        .iter()
        .filter(|directory| directory.is_dir())
    {
        let entries = fs_err::read_dir(directory)
            .inspect_err(|error| debug!(%error, "cannot list case files"));
        paths.extend(
            entries
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| entry.path()),
        );
    }
    Ok(ProjectListing {
        name: root
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into(),
        id: Digest::from_bytes(root.as_os_str().as_encoded_bytes()),
        files: paths
            .iter()
            .filter_map(|path| describe_file(path))
            .collect(),
        truncated,
    })
}

/// Returns the paths of programs and libraries, and whether a limit stopped the search.
fn find_sources() -> (Vec<PathBuf>, bool) {
    // A directory's files come first, so that a limit cannot omit those at the root.
    let entries = WalkBuilder::new(".")
        .require_git(false)
        .parents(false)
        .filter_entry(|entry| {
            !SKIPPED_DIRECTORIES
                .iter()
                .any(|name| entry.file_name() == *name)
        })
        .sort_by_file_path(|left, right| (left.is_dir(), left).cmp(&(right.is_dir(), right)))
        .build();
    let mut sources = Vec::new();
    for (index, entry) in entries.enumerate() {
        if index == MAX_VISITED_ENTRIES || sources.len() == MAX_SOURCES {
            return (sources, true);
        }
        let Ok(entry) = entry.inspect_err(|error| debug!(%error, "cannot list a project entry"))
        else {
            continue;
        };
        let path = entry.path().strip_prefix(".").unwrap_or(entry.path());
        if matches!(
            classify_path(path),
            Some(FileKind::Program | FileKind::Library)
        ) {
            sources.push(path.to_owned());
        }
    }
    (sources, false)
}

fn describe_file(path: &Path) -> Option<ProjectEntry> {
    let project_path = ProjectPath::parse(path.to_str()?).ok()?;
    let metadata = path.metadata().ok()?;
    Some(ProjectEntry {
        path: project_path.as_str().to_owned(),
        kind: project_path.kind(),
        version: format!(
            "{}-{}-{}.{}",
            metadata.ino(),
            metadata.size(),
            metadata.ctime(),
            metadata.ctime_nsec()
        ),
    })
}
