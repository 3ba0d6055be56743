//! Finds checks that no goal names, whose cases therefore test nothing.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use nexa_core::agent::Sources;
use nexa_core::error::{ErrorCode, Failure};
use nexa_core::open::environment::Check;
use nexa_core::open::program::CASE_DIRECTORY;
use nexa_core::open::{CheckOptions, CheckedProgram, check_source};
use nexa_fs::get_parent_directory;

/// Returns a warning for each `declared` check, and each case file beside `source_file`, that
/// neither `program` nor another source in those directories names.
pub(crate) fn find_unused_checks(
    program: &CheckedProgram,
    source_file: &Path,
    declared: Option<(&Path, &[Check])>,
    sources: &dyn Sources,
) -> Vec<(PathBuf, Failure)> {
    let mut unused: BTreeMap<String, PathBuf> = BTreeMap::new();
    if let Some((path, checks)) = declared {
        unused.extend(
            checks
                .iter()
                .map(|check| (check.name.clone(), path.to_owned())),
        );
    }
    for path in list_files(
        &source_file.with_file_name(CASE_DIRECTORY),
        &["jsonl", "csv"],
    ) {
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        unused.insert(format!("{CASE_DIRECTORY}.{name}"), path.clone());
    }
    let mut remove_used = |program: &CheckedProgram| {
        for name in program.goals.iter().flat_map(|goal| &goal.checks) {
            unused.remove(name);
        }
        unused.is_empty()
    };
    if remove_used(program) {
        return Vec::new();
    }
    let directories: HashSet<&Path> = declared
        .map(|(path, _)| path)
        .into_iter()
        .chain([source_file])
        .map(get_parent_directory)
        .collect();
    for path in directories
        .into_iter()
        .flat_map(|directory| list_files(directory, &["nx"]))
    {
        let path = path.to_string_lossy();
        let options = CheckOptions {
            path: &path,
            environment: None,
            sources,
        };
        let text = sources.read_file(&path).unwrap_or_default();
        if check_source(&text, &options)
            .program
            .is_some_and(|other| remove_used(&other))
        {
            break;
        }
    }
    let create_warning = |(name, path): (String, PathBuf)| {
        let warning = Failure::new(
            ErrorCode::UnusedCheck,
            format!("no goal uses the check `{name}`"),
        );
        (
            path,
            warning.with_hint(format!(
                "add `ensure {name}` to a goal, or remove the check"
            )),
        )
    };
    unused.into_iter().map(create_warning).collect()
}

fn list_files(directory: &Path, extensions: &[&str]) -> Vec<PathBuf> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let has_extension = |path: &PathBuf| {
        let extension = path.extension().and_then(|extension| extension.to_str());
        extension
            .is_some_and(|extension| extensions.contains(&extension.to_ascii_lowercase().as_str()))
    };
    entries
        .map(|entry| entry.path())
        .filter(has_extension)
        .collect()
}
