//! Recognizes Nexa's files in a repository by name or content, at any path.
//!
//! Frozen expected values must reach neither a model nor a sandbox, and a patch must not rewrite
//! the program that verifies it.

use nexa_core::language::{Language, is_library_path};
use nexa_core::open::environment::FILE_NAME;
use nexa_core::open::find_program_name;
use nexa_core::open::lock::LOCK_EXTENSION;
use nexa_core::open::program::CASE_DIRECTORY;
use nexa_core::source::BOM;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::repository::file::SnapshotFile;
use crate::repository::path::{RepoPath, split_path};
use crate::repository::root::{PathEntry, Root};
use crate::target::export::is_test_module;
use crate::target::export::writer::has_generated_marker;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ReservedFile {
    /// A lockfile, or the source of the running program.
    Program,
    /// An environment file, a case file, a store or an exported test module.
    FrozenCases,
    /// A module that `nexa export` wrote. The repository's tests may need to import it.
    ExportedModule,
}

/// Returns whether Nexa would read a new file called `name` as an environment or a lockfile.
pub(crate) fn is_reserved_name(name: &str) -> bool {
    name == FILE_NAME || is_lockfile_name(name)
}

/// Classifies the file at `path` in `root`. `program_name` is the name of the running program.
pub(crate) fn classify_file(
    root: &Root,
    path: &RepoPath,
    file: &SnapshotFile,
    program_name: &str,
) -> Option<ReservedFile> {
    let name = path.file_name();
    if is_lockfile_name(name) {
        return Some(ReservedFile::Program);
    }
    if name == FILE_NAME
        || may_be_case_file(root, path, file)
        || nexa_store::has_store_header(&file.content)
    {
        return Some(ReservedFile::FrozenCases);
    }
    let text = str::from_utf8(&file.content).ok()?.trim_start_matches(BOM);
    if has_generated_marker(text) {
        return Some(if is_test_module(name) {
            ReservedFile::FrozenCases
        } else {
            ReservedFile::ExportedModule
        });
    }
    if name.ends_with(".nx") {
        return (find_program_name(text) == program_name).then_some(ReservedFile::Program);
    }
    if is_library_path(name) && Language::detect_from_source(text) == Language::Open {
        return Some(ReservedFile::Program);
    }
    classify_json(text)
}

/// Returns whether the file at `path` could have frozen cases: it has a case file's path, and
/// either its content or a program beside its directory suggests that it is one.
fn may_be_case_file(root: &Root, path: &RepoPath, file: &SnapshotFile) -> bool {
    let (directory, name) = split_path(path.as_str());
    let (source_directory, directory_name) = split_path(directory);
    let Some((check_name, "jsonl" | "csv")) = name.rsplit_once('.') else {
        return false;
    };
    directory_name == CASE_DIRECTORY
        && (has_outcome_keyword(&file.content)
            || may_program_use_check(root, source_directory, check_name))
}

/// Returns whether `content` has a heading or a key that every valid frozen case needs.
fn has_outcome_keyword(content: &[u8]) -> bool {
    // CSV quotes and the null bytes of UTF-16 can split a keyword, and a JSON key can escape its
    // letters.
    let text = String::from_utf8_lossy(content).replace(['"', '\0'], "");
    let text = text.to_ascii_lowercase();
    ["expected", "raises", r"\u006", r"\u007"]
        .iter()
        .any(|keyword| text.contains(keyword))
}

/// Returns `false` only if no program in `directory` can have the check `check_name`. This covers
/// a case file with a misspelt heading, which still contains its expected values.
fn may_program_use_check(root: &Root, directory: &str, check_name: &str) -> bool {
    let Ok(handle) = root.open_directory(directory) else {
        return true;
    };
    let may_use_check = |source_name: &Vec<u8>| {
        let entry = str::from_utf8(source_name).map(|name| handle.read_entry(name));
        let Ok(Ok(PathEntry::File { content, .. })) = entry else {
            return true;
        };
        let source = String::from_utf8_lossy(&content);
        source.contains(check_name) || source.contains("include")
    };
    handle.list_names().ok().is_none_or(|names| {
        let mut source_names = names.iter().filter(|name| name.ends_with(b".nx"));
        source_names.any(may_use_check)
    })
}

fn is_lockfile_name(name: &str) -> bool {
    name.trim_end_matches(".bak").ends_with(LOCK_EXTENSION)
}

fn classify_json(text: &str) -> Option<ReservedFile> {
    #[derive(Deserialize)]
    struct Keys {
        lock_version: Option<IgnoredAny>,
        #[serde(default)]
        checks: Vec<CheckKeys>,
    }
    #[derive(Deserialize)]
    struct CheckKeys {
        cases: Option<IgnoredAny>,
    }

    let is_comment = |line: &str| {
        ["//", "/*", "*"]
            .iter()
            .any(|prefix| line.starts_with(prefix))
    };
    let mut lines = text.lines().map(str::trim);
    let first_line = lines.find(|line| !line.is_empty() && !is_comment(line))?;
    let has_case_keys = || text.contains(r#""checks""#) && text.contains(r#""cases""#);
    if !first_line.starts_with('{') || !(has_case_keys() || text.contains(r#""lock_version""#)) {
        return None;
    }
    match serde_json::from_str::<Keys>(text) {
        Ok(keys) if keys.lock_version.is_some() && text.contains(r#""compiler_version""#) => {
            Some(ReservedFile::Program)
        }
        Ok(keys) => keys
            .checks
            .iter()
            .any(|check| check.cases.is_some())
            .then_some(ReservedFile::FrozenCases),
        // An environment file with comments, a typo or a merge conflict still contains its cases.
        Err(error) if error.is_syntax() || error.is_eof() => {
            has_case_keys().then_some(ReservedFile::FrozenCases)
        }
        Err(_) => None,
    }
}
