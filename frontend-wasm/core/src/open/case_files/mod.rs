//! Parses the frozen cases in `checks/NAME.jsonl` and `checks/NAME.csv`.

mod cells;
mod csv;
mod jsonl;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::error::{Coded, ErrorCode, Failure};
use crate::json::Json;
use crate::open::environment::{Case, Check};
use crate::open::program::{Goal, list_case_files};
use crate::open::types::{Type, Types};

/// A case file that exists.
pub struct CaseFile {
    /// The path that messages name.
    pub path: PathBuf,
    pub text: Result<String, Failure>,
}

/// One line or row of a case file.
#[expect(
    clippy::large_enum_variant,
    reason = "entries are consumed one at a time"
)]
pub enum CaseEntry {
    Frozen(Case),
    OutOfDomain(Json),
}

/// An invalid line or cell. Numbers count from 1.
#[derive(Debug, thiserror::Error)]
#[error("{position}: {problem}")]
pub struct CaseFileError {
    line: u32,
    /// For example, `row 3, column 2 (due)`.
    position: String,
    problem: String,
    hint: Option<String>,
}

/// A case file that cannot be read or parsed.
pub struct InvalidCaseFile {
    pub path: PathBuf,
    pub line: u32,
    pub failure: Failure,
}

impl From<InvalidCaseFile> for Failure {
    fn from(invalid: InvalidCaseFile) -> Self {
        invalid.failure.with_context(invalid.path.display())
    }
}

impl Coded for CaseFileError {
    fn code(&self) -> ErrorCode {
        ErrorCode::CaseInvalid
    }

    fn hint(&self) -> Option<String> {
        self.hint.clone()
    }
}

/// Returns each check of `goals` that differs from the one that `find_check` returns, because it has case
/// files, or has decimals to quote. `find_file` receives a path that is relative to the source.
pub fn bind_checks<'a>(
    find_check: impl Fn(&str) -> Option<&'a Check>,
    goals: &[Goal],
    types: &Types,
    find_file: &dyn Fn(&str) -> Option<CaseFile>,
) -> Result<Vec<Check>, InvalidCaseFile> {
    let (mut checks, mut seen) = (Vec::new(), HashSet::new());
    for goal in goals {
        for name in goal.checks.iter().filter(|name| seen.insert(*name)) {
            let existing = find_check(name);
            let names = list_case_files(name).into_iter().flatten();
            let files: Vec<_> = names.filter_map(|name| find_file(&name)).collect();
            let has_decimals =
                || types.contains_type(goal.list_signature_types(), |ty| *ty == Type::Decimal);
            if files.is_empty() && (existing.is_none() || !has_decimals()) {
                continue;
            }
            let mut check = existing.cloned().unwrap_or_else(|| Check {
                name: name.clone(),
                ..Check::default()
            });
            for file in files {
                add_file_cases(&mut check, file, goal, types)?;
            }
            if has_decimals() {
                for case in &mut check.cases {
                    quote_decimals(case, goal, types);
                }
            }
            checks.push(check);
        }
    }
    Ok(checks)
}

fn add_file_cases(
    check: &mut Check,
    CaseFile { path, text }: CaseFile,
    goal: &Goal,
    types: &Types,
) -> Result<(), InvalidCaseFile> {
    let create_error = |line, failure| InvalidCaseFile {
        path: path.clone(),
        line,
        failure,
    };
    if check.is_repository() {
        let message = format!(
            "`{}` runs commands in a repository, so it can have no case file",
            check.name
        );
        return Err(create_error(
            1,
            Failure::new(ErrorCode::CaseInvalid, message),
        ));
    }
    let mut add_entry = |entry| match entry {
        CaseEntry::Frozen(case) => check.cases.push(case),
        CaseEntry::OutOfDomain(input) => check.out_of_domain.push(input),
    };
    let text = text.map_err(|failure| create_error(1, failure))?;
    parse_entries(&path, &text, goal, types, &mut add_entry)
        .map_err(|error| create_error(error.line, error.into()))?;
    check.files.push(path.display().to_string());
    Ok(())
}

/// Parses `text` in the format that the extension of `path` names, and passes each entry to
/// `add_entry`.
fn parse_entries(
    path: &Path,
    text: &str,
    goal: &Goal,
    types: &Types,
    add_entry: &mut dyn FnMut(CaseEntry),
) -> Result<(), CaseFileError> {
    if path.extension().is_some_and(|extension| extension == "csv") {
        csv::parse_rows(text, goal, types, add_entry)
    } else {
        jsonl::parse_lines(text, goal, types, add_entry)
    }
}

/// Returns the number of entries in `text`, the content of the case file `path`. It is public for
/// the fuzz target.
#[doc(hidden)]
pub fn count_case_entries(
    path: &Path,
    text: &str,
    goal: &Goal,
    types: &Types,
) -> Result<usize, CaseFileError> {
    let mut entry_count = 0;
    parse_entries(path, text, goal, types, &mut |_| entry_count += 1)?;
    Ok(entry_count)
}

pub fn quote_decimals(case: &mut Case, goal: &Goal, types: &Types) {
    if let Some(input) = &mut case.input {
        types.quote_member_decimals(input, &goal.parameters);
    }
    if let Some(expected) = &mut case.expected {
        types.quote_decimals(expected, &goal.return_type);
    }
}

/// Fails unless `entry` is well-formed and matches the signature of `goal`.
pub fn validate_entry(entry: &CaseEntry, goal: &Goal, types: &Types) -> Result<(), String> {
    let (input, expected) = match entry {
        CaseEntry::Frozen(case) => {
            case.validate_fields().map_err(|error| error.to_string())?;
            (case.input.as_ref(), case.expected.as_ref())
        }
        CaseEntry::OutOfDomain(input) => (Some(input), None),
    };
    if let Some(input) = input.filter(|_| goal.is_function()) {
        // A misspelt parameter that has a default would otherwise be ignored.
        let is_declared = |key: &&String| {
            *key == crate::open::program::DEPENDENCIES
                || goal
                    .parameters
                    .iter()
                    .any(|parameter| parameter.name == **key)
        };
        let mut keys = input
            .as_object()
            .into_iter()
            .flat_map(|members| members.keys());
        if let Some(key) = keys.find(|key| !is_declared(key)) {
            return Err(format!("{key:?} is not a parameter of `{}`", goal.name));
        }
        types
            .check_inputs(input, goal.list_arguments())
            .map_err(|mismatch| mismatch.to_string())?;
    }
    expected
        .map_or(Ok(()), |value| {
            types.validate_value("expected", value, &goal.return_type)
        })
        .map_err(|mismatch| mismatch.to_string())
}
