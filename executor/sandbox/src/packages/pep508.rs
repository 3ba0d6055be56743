//! PEP 508 requirements, and the sandbox's values for their environment markers. An installer
//! would evaluate the markers for the host.

use pep508_rs::{MarkerEnvironment, MarkerEnvironmentBuilder, MarkerWarningKind, Requirement};

use super::RequirementProblem;
use crate::SandboxError;
use crate::protocol::PythonInfo;

const MAX_REQUIREMENT_BYTES: usize = 8192;
/// The parser recurses once for each level of parentheses.
const MAX_PARENTHESES: usize = 250;
/// A marker's decision diagram can be exponential in its `in` and `extra` comparisons.
const MAX_BOOLEAN_TERMS: usize = 24;

/// Parses `text`. A marker comparison that `pep508_rs` would ignore is an error.
pub fn parse_requirement(text: &str) -> Result<Requirement, RequirementProblem> {
    check_limits(text)?;
    check_parser_preconditions(text)?;
    let mut has_ignored_comparison = false;
    let mut report_warning = |kind, _message| {
        has_ignored_comparison |= kind != MarkerWarningKind::DeprecatedMarkerName;
    };
    let requirement = Requirement::parse_reporter(text, "/", &mut report_warning)
        .map_err(|error| RequirementProblem::create_syntax_error(text, error.message))?;
    if has_ignored_comparison {
        let cause = "its marker has a comparison that cannot be evaluated";
        return Err(RequirementProblem::create_syntax_error(text, cause));
    }
    Ok(requirement)
}

fn check_limits(text: &str) -> Result<(), RequirementProblem> {
    let words = text.split(|character: char| !character.is_ascii_alphabetic());
    let term_count = words.filter(|word| matches!(*word, "in" | "extra")).count();
    for (unit, count, limit) in [
        ("bytes", text.len(), MAX_REQUIREMENT_BYTES),
        ("parentheses", text.matches('(').count(), MAX_PARENTHESES),
        (
            "`in` and `extra` comparisons",
            term_count,
            MAX_BOOLEAN_TERMS,
        ),
    ] {
        if count > limit {
            return Err(RequirementProblem::TooComplex { unit, count, limit });
        }
    }
    Ok(())
}

/// Rejects the invalid requirements on which `pep508_rs` 0.9 panics.
fn check_parser_preconditions(text: &str) -> Result<(), RequirementProblem> {
    let name_and_extras = text.split(['<', '>', '=', '!', '~', ';', '@', '(']).next();
    let is_separator = |character: char| !character.is_alphanumeric() && !"-_.".contains(character);
    let mut names = name_and_extras.unwrap_or_default().split(is_separator);
    let mut left_operands = text.rsplit("~=").skip(1).map(str::trim_end);
    let cause = if !text.is_ascii() {
        "it contains a character that is not ASCII"
    } else if names.any(|name| name.ends_with(['-', '_', '.'])) {
        "a name must end with a letter or a digit"
    } else if left_operands.any(|operand| operand.ends_with(['"', '\''])) {
        "`~=` must follow a marker variable"
    } else {
        return Ok(());
    };
    Err(RequirementProblem::create_syntax_error(text, cause))
}

pub fn create_marker_environment(python: &PythonInfo) -> Result<MarkerEnvironment, SandboxError> {
    let [major, minor, patch] = python.version;
    let full_version = format!("{major}.{minor}.{patch}");
    MarkerEnvironment::try_from(MarkerEnvironmentBuilder {
        implementation_name: "cpython",
        implementation_version: &full_version,
        os_name: "posix",
        platform_machine: &python.machine,
        platform_python_implementation: "CPython",
        platform_release: "",
        platform_system: "Linux",
        platform_version: "",
        python_full_version: &full_version,
        python_version: &format!("{major}.{minor}"),
        sys_platform: "linux",
    })
    .map_err(SandboxError::from_disconnect)
}
