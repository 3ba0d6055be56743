//! Parses an environment file. Errors name the invalid field.

use std::collections::HashSet;
use std::fmt;

use serde_path_to_error::Segment;

use super::{Budget, BudgetError, Case, Check, Environment};
use crate::diagnostic::{Diagnostic, find_closest_match};
use crate::error::{Coded, ErrorCode};
use crate::json::{self, Json, Path, Step};
use crate::open::program::list_case_files;
use crate::open::types::is_dotted_name;
use crate::provider::{Provider, ProviderError};
use crate::source::{BOM, LineIndex, MAX_SOURCE_BYTES, Span};

const MAX_ARGUMENTS: usize = 32;
/// Evidence uses these dependency names, so users cannot.
const RESERVED_DEPENDENCIES: [&str; 3] = ["goal", "environment", "input"];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct EnvironmentError {
    code: ErrorCode,
    pub field: Path,
    problem: String,
    hint: Option<String>,
    /// The span and line of the error, if the environment was parsed from text.
    place: Option<(Span, u32)>,
}

impl fmt::Display for EnvironmentError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.problem)?;
        self.place
            .map_or(Ok(()), |(_, line)| write!(f, " (line {line})"))
    }
}

impl Coded for EnvironmentError {
    fn code(&self) -> ErrorCode {
        self.code
    }

    fn hint(&self) -> Option<String> {
        self.hint.clone()
    }
}

impl EnvironmentError {
    /// Converts the error to a diagnostic on the environment's text.
    pub fn to_diagnostic(&self) -> Diagnostic {
        let (span, _) = self.place.unwrap_or_default();
        Diagnostic {
            hint: self.hint.clone(),
            ..Diagnostic::error(self.code, span, &self.problem)
        }
    }

    fn new(field: Path, message: impl fmt::Display) -> Self {
        let problem = if field.0.is_empty() {
            format!("the environment {message}")
        } else {
            format!("`{field}` {message}")
        };
        Self {
            code: ErrorCode::EnvironmentInvalid,
            field,
            problem,
            hint: None,
            place: None,
        }
    }

    fn with_hint(self, hint: impl Into<String>) -> Self {
        Self {
            hint: Some(hint.into()),
            ..self
        }
    }

    fn with_span(self, text: &str, span: Span) -> Self {
        let line = LineIndex::new(text).get_position(span.range().start).line;
        Self {
            place: Some((span, line)),
            ..self
        }
    }

    fn locate_in(self, text: &str) -> Self {
        let member = json::locate_path(&json::blank_comments(text), &self.field);
        self.with_span(text, member.key.unwrap_or(member.value))
    }
}

impl From<ProviderError> for EnvironmentError {
    fn from(error: ProviderError) -> Self {
        Self {
            code: error.code(),
            field: create_field_path("provider").join(error.field()),
            problem: error.to_string(),
            hint: error.hint(),
            place: None,
        }
    }
}

impl Environment {
    /// Reads a file that the user named.
    pub fn parse(text: &str) -> Result<Self, EnvironmentError> {
        if text.len() > MAX_SOURCE_BYTES {
            let message = format!("is larger than {} MiB", MAX_SOURCE_BYTES >> 20);
            return Err(EnvironmentError::new(Path::default(), message));
        }
        let body = text.strip_prefix(BOM).unwrap_or(text);
        // Most files are strict JSON, which needs no second pass.
        let parsed = Json::parse_unambiguous(body)
            .or_else(|_| Json::parse_unambiguous(&json::blank_comments(body)));
        let value = parsed.map_err(|error| {
            let offset = error.offset + text.len() - body.len();
            let problem = if error.fault == json::JsonErrorKind::ConflictingKey {
                "is ambiguous"
            } else {
                "is not JSON"
            };
            EnvironmentError::new(Path::default(), format_args!("{problem}: {}", error.fault))
                .with_span(text, Span::new(offset, text.ceil_char_boundary(offset + 1)))
        })?;
        Self::from_json(&value).map_err(|error| error.locate_in(text))
    }

    /// Parses a discovered file, which may come from an untrusted repository.
    pub fn parse_discovered(text: &str) -> Result<Self, EnvironmentError> {
        let environment = Self::parse(text)?;
        let trusted = environment
            .list_providers()
            .try_for_each(Provider::validate_discovered);
        trusted.map_err(|error| EnvironmentError::from(error).locate_in(text))?;
        if let Some((name, ceiling)) = environment.budget.find_excess(&Budget::DISCOVERED_CEILING) {
            let problem =
                format_args!("is above {ceiling}, the limit for a discovered environment file");
            let error = EnvironmentError {
                code: ErrorCode::EnvironmentUntrusted,
                ..EnvironmentError::new(create_field_path("budget").join(name), problem)
            };
            return Err(error
                .with_hint("if you trust the file, name it with `--environment`")
                .locate_in(text));
        }
        Ok(environment)
    }

    fn from_json(value: &Json) -> Result<Self, EnvironmentError> {
        ensure_field(
            value.as_object().is_some(),
            Path::default,
            "must be a JSON object",
        )?;
        // The canonical text has no repeated keys, which serde would reject even if their values
        // are equal.
        let canonical = value.to_canonical();
        let mut deserializer = serde_json::Deserializer::from_str(&canonical);
        let mut environment: Self =
            serde_path_to_error::deserialize(&mut deserializer).map_err(convert_serde_error)?;
        // The canonical text rounds numbers, which a `Decimal` must not be.
        for (check, written) in environment
            .checks
            .iter_mut()
            .zip(list_items(value, "checks"))
        {
            for (case, written) in check.cases.iter_mut().zip(list_items(written, "cases")) {
                case.input = written.get("input").cloned();
                case.expected = written.get("expected").cloned();
            }
        }
        environment.validate_rules()?;
        Ok(environment)
    }

    /// Applies the rules that go beyond the fields' types. [`Self::parse`] has done so already.
    pub fn validate_rules(&self) -> Result<(), EnvironmentError> {
        if self.image.as_deref().is_some_and(|image| !is_pinned(image)) {
            return Err(EnvironmentError::new(create_field_path("image"), "must be pinned by its digest").with_hint(
                "write `NAME@sha256:…` as `docker images --digests` shows it, or leave `image` out to use the embedded sandbox",
            ));
        }
        self.list_providers()
            .try_for_each(Provider::validate_fields)?;
        if let Err(BudgetError::OutOfRange {
            field: name,
            value,
            range,
        }) = self.budget.validate_ranges()
        {
            return Err(EnvironmentError::new(
                create_field_path("budget").join(name),
                format_args!("is {value}, but must be {range}"),
            ));
        }
        ensure_field(
            self.requirements.as_deref() != Some(""),
            || create_field_path("requirements"),
            "must name a file",
        )?;
        let mut names = HashSet::new();
        for (index, check) in self.checks.iter().enumerate() {
            let path = create_field_path("checks").join(index);
            ensure_field(
                names.insert(&check.name),
                || path.join("name"),
                "is the name of an earlier check",
            )?;
            validate_check(check, &path)?;
        }
        let mut names = HashSet::from(RESERVED_DEPENDENCIES);
        for (index, dependency) in self.dependencies.iter().enumerate() {
            let path = |key| move || create_field_path("dependencies").join(index).join(key);
            ensure_field(!dependency.name.is_empty(), path("name"), "is empty")?;
            ensure_field(!dependency.digest.is_empty(), path("digest"), "is empty")?;
            let message =
                "must differ from the other names, and from `goal`, `environment` and `input`";
            ensure_field(names.insert(&dependency.name), path("name"), message)?;
        }
        Ok(())
    }
}

fn list_items<'a>(object: &'a Json, key: &str) -> &'a [Json] {
    object.get(key).and_then(Json::as_array).unwrap_or_default()
}

impl Case {
    /// Applies the rules for a case of an environment file.
    pub fn validate_fields(&self) -> Result<(), EnvironmentError> {
        validate_case(self, &create_field_path("case"))
    }
}

/// Each check's name, and where that name is written in the environment's text.
pub fn find_check_name_spans(text: &str) -> Vec<(String, Span)> {
    let text = &*json::blank_comments(text);
    let checks = json::locate_path(text, &create_field_path("checks")).value;
    let name_of = |(_, check): (Step, json::Member)| {
        let (_, name) = json::list_children(text, check.value)
            .filter(|(key, _)| *key == "name".into())
            .last()?;
        Some((
            Json::parse(name.value.get_text(text))
                .ok()?
                .as_str()?
                .to_owned(),
            name.value,
        ))
    };
    json::list_children(text, checks)
        .filter_map(name_of)
        .collect()
}

fn validate_check(check: &Check, path: &Path) -> Result<(), EnvironmentError> {
    ensure_field(!check.name.is_empty(), || path.join("name"), "is empty")?;
    ensure_field(
        !check.cases.is_empty() || list_case_files(&check.name).is_some(),
        || path.join("cases"),
        "needs at least one case",
    )?;
    let tolerance = check.tolerance.is_none_or(|tolerance| tolerance >= 0.0);
    ensure_field(tolerance, || path.join("tolerance"), "must not be negative")?;
    let (misplaced, kind) = if check.is_repository() {
        (
            check.tolerance.map(|_| "tolerance"),
            "applies only to output cases",
        )
    } else {
        (
            check.protect.as_ref().map(|_| "protect"),
            "applies only to repository cases",
        )
    };
    ensure_field(
        misplaced.is_none(),
        || path.join(misplaced.unwrap_or_default()),
        kind,
    )?;
    for (index, case) in check.cases.iter().enumerate() {
        let path = path.join("cases").join(index);
        let message = "is of another kind than the first case: all have `argv`, or none";
        ensure_field(
            case.argv.is_some() == check.is_repository(),
            || path.clone(),
            message,
        )?;
        validate_case(case, &path)?;
    }
    Ok(())
}

fn validate_case(case: &Case, path: &Path) -> Result<(), EnvironmentError> {
    let inputs = [
        ("input", case.input.is_some()),
        ("input_json", case.input_json.is_some()),
    ];
    let results = [
        ("expected", case.expected.is_some()),
        ("expected_json", case.expected_json.is_some()),
        ("raises", case.raises.is_some()),
    ];
    let command = [
        ("env", case.env.is_some()),
        ("input_text", case.input_text.is_some()),
        ("expected_output", case.expected_output.is_some()),
        ("expected_exit", case.expected_exit.is_some()),
    ];
    let at_most = |count, fields: &[(&str, bool)], message| match fields
        .iter()
        .filter(|(_, set)| *set)
        .nth(count)
    {
        Some((key, _)) => Err(EnvironmentError::new(path.join(*key), message)),
        None => Ok(()),
    };
    if let Some(argv) = &case.argv {
        at_most(
            0,
            &[&inputs[..], &results].concat(),
            "does not belong in a case with `argv`",
        )?;
        let sized = (1..=MAX_ARGUMENTS).contains(&argv.len());
        return ensure_field(
            sized,
            || path.join("argv"),
            format_args!("must have 1 to {MAX_ARGUMENTS} items"),
        );
    }
    at_most(0, &command, "belongs only in a case with `argv`")?;
    at_most(1, &inputs, "repeats `input`")?;
    at_most(
        1,
        &results,
        "is a second outcome: a case has one of `expected`, `expected_json` and `raises`",
    )?;
    let decided = results.iter().any(|(_, set)| *set);
    ensure_field(
        decided,
        || path.clone(),
        "needs `expected`, `expected_json` or `raises`",
    )?;
    let object = case
        .input
        .as_ref()
        .is_none_or(|input| input.as_object().is_some());
    ensure_field(
        object,
        || path.join("input"),
        "must be an object of the goal's inputs",
    )?;
    let class = case.raises.as_deref().is_none_or(is_dotted_name);
    ensure_field(
        class,
        || path.join("raises"),
        "must name an exception, such as `ValueError`",
    )
}

fn ensure_field(
    holds: bool,
    field: impl FnOnce() -> Path,
    message: impl fmt::Display,
) -> Result<(), EnvironmentError> {
    if holds {
        Ok(())
    } else {
        Err(EnvironmentError::new(field(), message))
    }
}

fn create_field_path(key: &str) -> Path {
    Path(vec![key.into()])
}

fn is_pinned(image: &str) -> bool {
    let (name, id) = image
        .split_once('@')
        .map_or((None, image), |(name, id)| (Some(name), id));
    let in_name = |byte: u8| byte.is_ascii_alphanumeric() || b"./:_-".contains(&byte);
    let in_digest = |byte: u8| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
    name.is_none_or(|name| !name.is_empty() && name.bytes().all(in_name))
        && id
            .strip_prefix("sha256:")
            .is_some_and(|hex| hex.len() == 64 && hex.bytes().all(in_digest))
}

/// Rewords serde's error, whose text is the only source of the valid field names.
fn convert_serde_error(error: serde_path_to_error::Error<serde_json::Error>) -> EnvironmentError {
    let steps = error.path().iter().filter_map(|segment| match segment {
        Segment::Seq { index } => Some(Step::Index(*index)),
        Segment::Map { key } => Some(Step::Key(key.clone())),
        Segment::Enum { .. } | Segment::Unknown => None,
    });
    let path = Path(steps.collect());
    let message = error.inner().to_string();
    let message = message
        .rsplit_once(" at line ")
        .map_or(message.as_str(), |(message, _)| message);
    let (found, expected) = message
        .rsplit_once("expected ")
        .filter(|(found, _)| !found.ends_with('`'))
        .unwrap_or((message, ""));
    let name = found.split('`').nth(1).unwrap_or_default();
    let valid = || expected.split('`').skip(1).step_by(2);
    let hint = || match find_closest_match(name, valid()) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => format!(
            "write one of `{}`",
            valid().collect::<Vec<_>>().join("`, `")
        ),
    };
    if found.starts_with("unknown field") {
        EnvironmentError::new(path, "is not a known field").with_hint(hint())
    } else if found.starts_with("unknown variant") {
        EnvironmentError::new(path, "is not a known value").with_hint(hint())
    } else if found.starts_with("missing field") {
        EnvironmentError::new(path, format_args!("needs the field `{name}`"))
    } else if expected.is_empty() {
        EnvironmentError::new(path, format_args!("is not valid: {message}"))
    } else {
        // The value is left out of the message, since a misplaced one may be a key.
        let expected = match expected {
            "a sequence" => "a list",
            "f64" => "a number",
            "i64" => "a whole number",
            "u32" | "u64" => "a whole number that is not negative",
            "value" => "a string",
            other if other == "a map" || other.starts_with("struct ") => "an object",
            other => other,
        };
        EnvironmentError::new(path, format_args!("must be {expected}"))
    }
}
