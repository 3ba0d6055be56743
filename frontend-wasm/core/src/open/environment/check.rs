//! Checks and their frozen cases.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::error::{Coded, ErrorCode};
use crate::json::{Json, JsonError, Object, lenient};
use crate::limits::LimitOverrides;
use crate::open::program::Expected;

/// Cases that a goal must pass, and whose expected values the model never sees.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object")]
pub struct Check {
    /// The whole text after `ensure`, such as `checks.sum`.
    pub name: String,
    /// All output cases, or all repository cases. The check's case files add to them.
    #[serde(default)]
    pub cases: Vec<Case>,
    /// The allowed difference between a `Float` and the expected one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tolerance: Option<f64>,
    /// Globs of tests and their configuration. A case must pass both with and without the changes
    /// of a patch to these files. By default, the files of common test runners.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub protect: Option<Vec<String>>,
    /// The limits that differ from the environment's while this check runs.
    #[serde(default, skip_serializing_if = "LimitOverrides::is_empty")]
    pub limits: LimitOverrides,
    /// Inputs that the goal need not handle. They are never run, and enter no digest.
    #[serde(default, skip_serializing)]
    pub out_of_domain: Vec<Json>,
    /// The case files that were read.
    #[serde(skip)]
    pub files: Vec<String>,
}

/// One case as it is written. With `argv` it runs a command in a patched repository;
/// without, it calls the goal's code.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "an object")]
pub struct Case {
    /// The inputs. The goal's `dependencies` are added to them.
    #[serde(
        deserialize_with = "lenient::present",
        skip_serializing_if = "Option::is_none"
    )]
    pub input: Option<Json>,
    /// The complete inputs, as JSON in a string.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_json: Option<String>,
    /// The result.
    #[serde(
        deserialize_with = "lenient::present",
        skip_serializing_if = "Option::is_none"
    )]
    pub expected: Option<Json>,
    /// The result, as JSON in a string.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected_json: Option<String>,
    /// The exception that the call must raise, such as `ValueError`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub raises: Option<String>,
    /// The command and its arguments.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub argv: Option<Vec<String>>,
    /// The command's environment variables.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub env: Option<BTreeMap<String, String>>,
    /// The command's standard input.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_text: Option<String>,
    /// Exactly what the command must print. Without it, only the exit status counts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected_output: Option<String>,
    /// The command's exit status; 0 by default.
    #[serde(
        deserialize_with = "lenient::optional_integer",
        skip_serializing_if = "Option::is_none"
    )]
    pub expected_exit: Option<i32>,
}

/// A check's cases, ready to run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cases {
    Output(Vec<OutputCase>),
    Repository(Vec<RepositoryCase>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OutputCase {
    pub input: Json,
    pub expected: Expected,
    /// Whether the goal's `dependencies` are to be added to `input`, which is then an object.
    pub gets_dependencies: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RepositoryCase {
    pub argv: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub input_text: String,
    pub expected_output: Option<String>,
    pub expected_exit: i32,
}

/// A case has a string that is not valid JSON.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`cases[{index}].{field}` of check `{check}` is not JSON: {error}")]
pub struct CaseError {
    pub check: String,
    pub index: usize,
    pub field: &'static str,
    pub error: JsonError,
}

impl Coded for CaseError {
    fn code(&self) -> ErrorCode {
        ErrorCode::EnvironmentInvalid
    }

    fn hint(&self) -> Option<String> {
        let plain = self.field.trim_end_matches("_json");
        Some(format!(
            "correct the text, or write the value itself under `{plain}`"
        ))
    }
}

impl Check {
    pub fn compute_digest(&self) -> Digest {
        Digest::from_value(self)
    }

    pub fn is_repository(&self) -> bool {
        self.cases.first().is_some_and(|case| case.argv.is_some())
    }

    /// JSON inside strings is read only here, so a broken case stops only the goals that use it.
    pub fn parse_cases(&self) -> Result<Cases, CaseError> {
        if self.is_repository() {
            return Ok(Cases::Repository(
                self.cases.iter().map(Case::to_repository).collect(),
            ));
        }
        let cases: Result<_, _> = self.iter_output_cases().collect();
        cases.map(Cases::Output)
    }

    /// Parses the cases one at a time. A repository check has none.
    pub fn iter_output_cases(&self) -> impl Iterator<Item = Result<OutputCase, CaseError>> {
        let cases = self.cases.iter().filter(|case| case.argv.is_none());
        cases.enumerate().map(|(index, case)| {
            case.to_output().map_err(|(field, error)| CaseError {
                check: self.name.clone(),
                index,
                field,
                error,
            })
        })
    }
}

impl Case {
    fn to_output(&self) -> Result<OutputCase, (&'static str, JsonError)> {
        let read = |plain: &Option<Json>, text: &Option<String>, field| match text {
            Some(text) => Json::parse(text).map(Some).map_err(|error| (field, error)),
            None => Ok(plain.clone()),
        };
        let input = read(&self.input, &self.input_json, "input_json")?;
        let expected = read(&self.expected, &self.expected_json, "expected_json")?;
        Ok(OutputCase {
            input: input.unwrap_or(Json::Object(Object::new())),
            expected: match &self.raises {
                Some(class) => Expected::Raises(class.clone()),
                None => Expected::Returns(expected.unwrap_or_default()),
            },
            gets_dependencies: self.input.is_some()
                || (self.input_json.is_none() && self.expected_json.is_none()),
        })
    }

    fn to_repository(&self) -> RepositoryCase {
        RepositoryCase {
            argv: self.argv.clone().unwrap_or_default(),
            env: self.env.clone().unwrap_or_default(),
            input_text: self.input_text.clone().unwrap_or_default(),
            expected_output: self.expected_output.clone(),
            expected_exit: self.expected_exit.unwrap_or_default(),
        }
    }
}
