//! Expands file and directory arguments into source paths.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use nexa_core::error::{ErrorCode, Failure};

/// Returns the files in `paths`, whatever their extension, and the sources under its directories,
/// without duplicates. An empty `paths` searches the working directory.
pub fn find_sources(paths: &[PathBuf]) -> Result<Vec<PathBuf>, Failure> {
    let default_paths = [PathBuf::from(".")];
    let mut sources = Vec::new();
    for path in if paths.is_empty() {
        &default_paths
    } else {
        paths
    } {
        if path.is_dir() {
            sources.extend(
                walk_sources(path)
                    .collect::<Result<Vec<_>, _>>()
                    .map_err(|error| {
                        Failure::new(
                            ErrorCode::FileUnreadable,
                            format!("cannot search {}: {error}", path.display()),
                        )
                    })?,
            );
        } else {
            sources.push(path.clone());
        }
    }
    let mut seen = HashSet::new();
    sources.retain(|path| seen.insert(path.clone()));
    if sources.is_empty() {
        return Err(Failure::new(ErrorCode::SourceRequired, "found no .nx file")
            .with_hint("pass the path of a source file, or create a project with `nexa init`"));
    }
    Ok(sources)
}

/// Returns the sources under `directory` in name order, except hidden and git-ignored files.
pub fn walk_sources(directory: &Path) -> impl Iterator<Item = Result<PathBuf, ignore::Error>> {
    let entries = WalkBuilder::new(directory)
        .require_git(false)
        .sort_by_file_name(Ord::cmp)
        .build();
    let paths = entries.map(|entry| {
        entry.map(|entry| {
            entry
                .path()
                .strip_prefix(".")
                .unwrap_or(entry.path())
                .to_owned()
        })
    });
    let is_source = |path: &PathBuf| {
        path.extension()
            .is_some_and(|extension| extension == "nx" || extension == "nxlib")
            && path.is_file()
    };
    paths.filter(move |path| path.as_ref().map_or(true, is_source))
}
