//! Records the answer to a question as a frozen case.

use std::path::{Path, PathBuf};
use std::slice;

use nexa_core::error::{ErrorCode, Failure};
use nexa_core::json::{Json, Quoted};
use nexa_core::open::CheckedProgram;
use nexa_core::open::case_files::{CaseEntry, quote_decimals, validate_entry};
use nexa_core::open::environment::Case;
use nexa_core::open::program::{Expected, Goal, list_case_files};
use nexa_fs::user_file::{FileError, read_text, replace_file};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::build::dependencies::GoalDependencies;
use crate::build::lockfile::lock_parent_directory;
use crate::environment::LoadedEnvironment;
use crate::ops::harden::require_function;
use crate::task::Task;
use crate::verify::cases::{collect_all_cases, collect_out_of_domain_inputs};
use crate::verify::report::describe_expected;

/// An input and its answer. Exactly one of `expected_json`, `raises` and `out_of_domain` is set.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewCase {
    pub goal: String,
    pub input_json: String,
    pub expected_json: Option<String>,
    pub raises: Option<String>,
    #[serde(default)]
    pub out_of_domain: bool,
    pub note: Option<String>,
}

/// A validated case, and where it belongs.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct PreparedCase {
    /// The name of the check.
    pub check: String,
    /// The check's JSON Lines file, relative to the source.
    pub file: String,
    /// The line for that file.
    pub line: String,
    /// Whether the goal lacks the `ensure` of `check`.
    pub needs_ensure: bool,
    /// Whether the goal already has this case.
    pub is_duplicate: bool,
}

fn create_error(message: impl Into<String>) -> Failure {
    Failure::new(ErrorCode::CaseInvalid, message)
}

/// Fails if `case` does not match the goal's signature, or contradicts one of its cases.
pub(crate) fn prepare_case(
    environment: &LoadedEnvironment,
    program: &CheckedProgram,
    case: &NewCase,
) -> Result<PreparedCase, Failure> {
    let goal = require_function(program, &case.goal)?;
    prepare_goal_case(environment, program, goal, case)
}

fn prepare_goal_case(
    environment: &LoadedEnvironment,
    program: &CheckedProgram,
    goal: &Goal,
    case: &NewCase,
) -> Result<PreparedCase, Failure> {
    let types = program.types();
    let parse = |name, text| {
        Json::parse_unambiguous(text)
            .map_err(|error| create_error(format!("the {name} is not JSON: {error}")))
    };
    let mut frozen = Case {
        input: Some(parse("input", &case.input_json)?),
        expected: case
            .expected_json
            .as_deref()
            .map(|text| parse("expected value", text))
            .transpose()?,
        raises: case.raises.clone(),
        ..Case::default()
    };
    quote_decimals(&mut frozen, goal, types);
    let mut input = frozen.input.clone().unwrap_or_default();
    let (expected, answer) = match (&frozen.expected, &frozen.raises, case.out_of_domain) {
        (Some(value), None, false) => (
            Some(Expected::Returns(value.clone())),
            format!("\"expected\": {value}"),
        ),
        (None, Some(class), false) => (
            Some(Expected::Raises(class.clone())),
            format!("\"raises\": {}", Quoted(class)),
        ),
        (None, None, true) => (None, "\"out_of_domain\": true".to_owned()),
        _ => {
            return Err(create_error(
                "a case needs exactly one of `expected_json`, `raises` and `out_of_domain`",
            ));
        }
    };
    let entry = if case.out_of_domain {
        CaseEntry::OutOfDomain(input.clone())
    } else {
        CaseEntry::Frozen(frozen)
    };
    validate_entry(&entry, goal, types).map_err(create_error)?;
    let note = case
        .note
        .as_ref()
        .map(|note| format!(", \"note\": {}", Quoted(note)));
    let line = format!(
        "{{\"input\": {input}, {answer}{}}}",
        note.unwrap_or_default()
    );
    types.complete_inputs(&mut input, &goal.parameters);
    let (check, file) = select_check(environment, program, goal);
    Ok(PreparedCase {
        needs_ensure: !goal.checks.contains(&check),
        is_duplicate: has_same_answer(environment, program, goal, &input, expected.as_ref())?,
        check,
        file,
        line,
    })
}

/// Returns the goal's first check that can have a case file, or else an unused name, and its file.
fn select_check(
    environment: &LoadedEnvironment,
    program: &CheckedProgram,
    goal: &Goal,
) -> (String, String) {
    let is_unused = |name: &String| {
        environment.find_check(name).is_none()
            && program
                .goals
                .iter()
                .all(|other| !other.checks.contains(name))
    };
    let numbered = (2..).map(|number| format!("checks.{}_{number}", goal.name));
    let new_names = [format!("checks.{}", goal.name)]
        .into_iter()
        .chain(numbered)
        .filter(is_unused);
    let add_file = |name: String| list_case_files(&name).map(|[file, _]| (name, file));
    goal.checks
        .iter()
        .cloned()
        .chain(new_names)
        .find_map(add_file)
        .unwrap_or_default()
}

/// Returns whether `input` already has the answer `expected`, where `None` is out of domain. Fails
/// if it has another.
fn has_same_answer(
    environment: &LoadedEnvironment,
    program: &CheckedProgram,
    goal: &Goal,
    input: &Json,
    expected: Option<&Expected>,
) -> Result<bool, Failure> {
    let task = Task::new(String::new(), program, goal, GoalDependencies::default());
    let cases = collect_all_cases(&task, environment)?
        .into_iter()
        .map(|case| (case.inputs, Some(case.expected)));
    let out_of_domain = collect_out_of_domain_inputs(&task, environment)
        .into_iter()
        .map(|input| (input, None));
    match (
        cases.chain(out_of_domain).find(|(other, _)| other == input),
        expected,
    ) {
        (None, _) => Ok(false),
        (Some((_, Some(Expected::Returns(one)))), Some(Expected::Returns(other)))
            if task
                .types
                .are_values_equal(&one, other, &goal.return_type, None) =>
        {
            Ok(true)
        }
        (Some((_, existing)), _) if existing.as_ref() == expected => Ok(true),
        (Some((_, existing)), _) => {
            let answer = existing
                .as_ref()
                .map_or_else(|| "out of domain".to_owned(), describe_expected);
            let message = format!(
                "`{}` already has the input {} with another answer: {answer}",
                goal.name,
                input.format_excerpt(200)
            );
            Err(create_error(message).with_hint("edit or remove that example or case"))
        }
    }
}

/// Appends `case` to its file beside `source_file`, and adds the goal's `ensure` if it has none.
pub(crate) fn add_case(
    environment: LoadedEnvironment,
    load_program: impl FnOnce() -> Result<CheckedProgram, Failure>,
    source_file: &Path,
    case: &NewCase,
) -> Result<PreparedCase, Failure> {
    let _guard = lock_parent_directory(source_file)?;
    let program = &load_program()?;
    let environment = environment.with_program_cases(program, Some(source_file))?;
    let goal = require_function(program, &case.goal)?;
    let prepared = prepare_goal_case(&environment, program, goal, case)?;
    if prepared.is_duplicate {
        return Ok(prepared);
    }
    let case_file = source_file.with_file_name(&prepared.file);
    if !prepared.needs_ensure {
        append_line(&case_file, &prepared.line)?;
        return Ok(prepared);
    }
    let (goal_file, edited_source) = insert_ensure(goal, &prepared.check)?;
    // The case file exists without its `ensure` if a previous call was interrupted.
    let mut edited_goal = goal.clone();
    edited_goal.checks.push(prepared.check.clone());
    let environment = environment.with_goal_cases(
        slice::from_ref(&edited_goal),
        program.types(),
        Some(source_file),
    )?;
    if !prepare_goal_case(&environment, program, &edited_goal, case)?.is_duplicate {
        append_line(&case_file, &prepared.line)?;
    }
    replace_file(&goal_file, &edited_source)?;
    Ok(prepared)
}

/// Atomically appends `line` to the file at `path`, which may not exist, with that file's line
/// ending.
fn append_line(path: &Path, line: &str) -> Result<(), FileError> {
    let mut text = match read_text(path) {
        Err(error) if error.is_missing() => String::new(),
        text => text?,
    };
    let line_ending = get_line_ending(&text);
    if !text.is_empty() && !text.ends_with(['\n', '\r']) {
        text += line_ending;
    }
    replace_file(path, &format!("{text}{line}{line_ending}"))
}

/// Returns the file that declares `goal`, and its text with `ensure check` as the goal's last clause.
fn insert_ensure(goal: &Goal, check: &str) -> Result<(PathBuf, String), Failure> {
    let path = PathBuf::from(&*goal.span.path);
    let text = read_text(&path)?;
    let create_changed_error = || {
        create_error(format!(
            "cannot find the end of `{}` in {}",
            goal.name,
            path.display()
        ))
        .with_hint(format!("add `ensure {check}` to the goal"))
    };
    let offset = nexa_core::open::find_goal_end(&text, &goal.span.path, &goal.name)
        .ok_or_else(create_changed_error)?;
    let (before, after) = text.split_at(offset);
    let body = before.trim_end_matches([' ', '\t']);
    let edited = if body.ends_with(['\n', '\r']) {
        let indentation = before.get(body.len()..).unwrap_or_default();
        format!(
            "{before}    ensure {check}{}{indentation}{after}",
            get_line_ending(&text)
        )
    } else {
        format!("{body} ensure {check} {after}")
    };
    Ok((path, edited))
}

fn get_line_ending(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}
