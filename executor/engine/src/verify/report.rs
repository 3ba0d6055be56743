//! Truncates the outcomes of cases to the reports that evidence stores and events carry.

use std::collections::{BTreeMap, BTreeSet};

use nexa_core::error::{ErrorCode, Failure};
use nexa_core::json::{Json, Quoted, to_canonical};
use nexa_core::open::program::{DEPENDENCIES, Expected};
use nexa_fs::{truncate_end, truncate_start};

use crate::evidence::record::CaseReport;
use crate::evidence::store::CheckResult;
use crate::task::Task;
use crate::verify::cases::Case;
use crate::verify::execution::{CallOutcome, CallResult};

/// The maximum length of each value and log in a report.
const MAX_REPORT_CHARS: usize = 2000;

/// Returns as much of the JSON of the dependency values as a case's report can contain.
pub fn format_dependencies_excerpt(task: &Task) -> String {
    truncate_end(&to_canonical(&task.upstream.values), MAX_REPORT_CHARS).into_owned()
}

/// Returns the report of `case`. `dependencies_excerpt` comes from [`format_dependencies_excerpt`].
pub fn create_case_report(
    case: &Case,
    call: CallResult,
    passed: bool,
    dependencies_excerpt: &str,
) -> CaseReport {
    let (observed, fault, line, detail) = match call.outcome {
        CallOutcome::Returned(value) => (
            value.format_excerpt(MAX_REPORT_CHARS),
            None,
            None,
            String::new(),
        ),
        CallOutcome::Mistyped(value, mismatch) => (
            value.format_excerpt(MAX_REPORT_CHARS),
            Some(ErrorCode::TypeMismatch.to_string()),
            None,
            mismatch,
        ),
        CallOutcome::Raised(raised) => {
            let class = truncate_end(&raised.class, 60).into_owned();
            (
                format!("raises {class}"),
                Some(class),
                raised.line,
                raised.message,
            )
        }
        CallOutcome::Failed(Failure { code, message, .. }) => {
            (code.to_string(), Some(code.to_string()), None, message)
        }
    };
    CaseReport {
        passed,
        input: format_inputs(case, dependencies_excerpt),
        expected: describe_expected(&case.expected),
        observed,
        fault: fault.filter(|_| !passed),
        line,
        detail: truncate_end(&detail, MAX_REPORT_CHARS).into_owned(),
        log: truncate_start(&call.log, MAX_REPORT_CHARS).into_owned(),
    }
}

/// Returns the truncated canonical JSON of the complete inputs of `case`.
fn format_inputs(case: &Case, dependencies_excerpt: &str) -> String {
    let Some(arguments) = case.inputs.as_object().filter(|_| case.adds_dependencies) else {
        return format_reported_inputs(&case.inputs);
    };
    let mut members = BTreeMap::from([(DEPENDENCIES, dependencies_excerpt.to_owned())]);
    members.extend(
        arguments
            .iter()
            .map(|(key, value)| (key.as_str(), value.to_canonical())),
    );
    let members: Vec<String> = members
        .iter()
        .map(|(key, json)| format!("{}:{json}", Quoted(key)))
        .collect();
    truncate_end(&format!("{{{}}}", members.join(",")), MAX_REPORT_CHARS).into_owned()
}

pub fn format_reported_inputs(inputs: &Json) -> String {
    inputs.format_excerpt(MAX_REPORT_CHARS)
}

pub fn describe_expected(expected: &Expected) -> String {
    match expected {
        Expected::Returns(value) => value.format_excerpt(MAX_REPORT_CHARS),
        Expected::Raises(class) => format!("raises {class}"),
    }
}

/// Summarises the `cases` that ran, out of `total`. The detail contains no case's data.
pub fn summarize_reports(cases: Vec<CaseReport>, total: usize) -> CheckResult {
    let failed: Vec<&CaseReport> = cases.iter().filter(|case| !case.passed).collect();
    let passed = failed.is_empty() && cases.len() == total;
    let noun = if total == 1 { "case" } else { "cases" };
    let mut detail = if passed {
        format!("{total} {noun}")
    } else {
        format!("{} of {total} {noun} failed", failed.len())
    };
    let faults: BTreeSet<String> = failed
        .iter()
        .filter_map(|case| describe_error_location(case))
        .collect();
    if !faults.is_empty() {
        detail += &format!(
            " ({})",
            faults.into_iter().take(3).collect::<Vec<_>>().join(", ")
        );
    }
    if cases.len() < total {
        detail += &format!("; {} not run", total - cases.len());
    }
    let timed_out = |case: &&CaseReport| {
        case.fault
            .as_ref()
            .and_then(|fault| fault.parse().ok())
            .is_some_and(is_inconclusive)
    };
    let inconclusive = !failed.is_empty() && failed.iter().all(timed_out);
    CheckResult {
        passed,
        detail,
        inconclusive,
        cases,
        output: None,
    }
}

/// Returns whether machine load could cause the error `code`.
pub fn is_inconclusive(code: ErrorCode) -> bool {
    code == ErrorCode::ExecutionTimeout
}

fn describe_error_location(case: &CaseReport) -> Option<String> {
    let fault = case.fault.as_ref()?;
    Some(
        case.line
            .map_or_else(|| fault.clone(), |line| format!("{fault} on line {line}")),
    )
}
