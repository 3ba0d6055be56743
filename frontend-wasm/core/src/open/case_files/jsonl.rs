//! A JSON Lines file has one case on each line.

use crate::diagnostic::find_closest_match;
use crate::json::Json;
use crate::open::environment::Case;
use crate::open::program::Goal;
use crate::open::types::Types;
use crate::source::normalize_text;

use super::{CaseEntry, CaseFileError, validate_entry};

const FIELDS: [&str; 7] = [
    "input",
    "input_json",
    "expected",
    "expected_json",
    "raises",
    "out_of_domain",
    "note",
];
const HINT: &str = r#"write each case on one line, as in {"input": {"n": 2}, "expected": 4}"#;

pub(super) fn parse_lines(
    text: &str,
    goal: &Goal,
    types: &Types,
    add_entry: &mut dyn FnMut(CaseEntry),
) -> Result<(), CaseFileError> {
    for (line, number) in normalize_text(text).lines().zip(1..) {
        // Concatenating files leaves a byte order mark at the start of a line.
        let line = line.trim_start_matches(crate::source::BOM);
        if line.trim().is_empty() {
            continue;
        }
        let value = Json::parse_unambiguous(line).map_err(|error| CaseFileError {
            line: number,
            position: format!("line {number}, column {}", error.column),
            problem: error.fault.to_string(),
            hint: Some(HINT.to_owned()),
        })?;
        let entry = convert_line(value)
            .and_then(|entry| validate_entry(&entry, goal, types).map(|()| entry));
        add_entry(entry.map_err(|problem| CaseFileError {
            line: number,
            position: format!("line {number}"),
            problem,
            hint: None,
        })?);
    }
    Ok(())
}

fn convert_line(value: Json) -> Result<CaseEntry, String> {
    let Json::Object(mut members) = value else {
        return Err(format!("a case must be an object; {HINT}"));
    };
    if let Some(key) = members.keys().find(|key| !FIELDS.contains(&key.as_str())) {
        return Err(match find_closest_match(key, FIELDS) {
            Some(field) => format!("{key:?} is not a field of a case, but `{field}` is"),
            None => format!("{key:?} is not one of the fields `{}`", FIELDS.join("`, `")),
        });
    }
    let mut take_text = |field| match members.remove(field) {
        Some(Json::String(text)) => Ok(Some(text)),
        None => Ok(None),
        Some(_) => Err(format!("`{field}` must be a string")),
    };
    let case = Case {
        input_json: take_text("input_json")?,
        expected_json: take_text("expected_json")?,
        raises: take_text("raises")?,
        input: members.remove("input"),
        expected: members.remove("expected"),
        ..Case::default()
    };
    match members.get("out_of_domain") {
        None | Some(Json::Bool(false)) => Ok(CaseEntry::Frozen(case)),
        Some(Json::Bool(true)) => match case {
            Case {
                input: Some(input),
                expected: None,
                expected_json: None,
                raises: None,
                ..
            } => Ok(CaseEntry::OutOfDomain(input)),
            _ => Err("a case with `out_of_domain` has an `input` and no outcome".to_owned()),
        },
        Some(_) => Err("`out_of_domain` must be `true` or `false`".to_owned()),
    }
}
