//! Reports that CI services read.

use std::path::Path;

use nexa_core::diagnostic::ReportedDiagnostic;
use nexa_core::error::{ErrorCode, Failure};
use nexa_core::open::CheckReport;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use crate::diagnostics::format_single_line;
use crate::output::escape_control_chars;

/// Returns `diagnostic` as a workflow command of GitHub Actions.
pub fn format_annotation(diagnostic: &ReportedDiagnostic) -> String {
    let ReportedDiagnostic {
        span,
        code,
        message,
        hint,
        ..
    } = diagnostic;
    let level = if diagnostic.is_error() {
        "error"
    } else {
        "warning"
    };
    // GitHub takes columns only within one line.
    let columns = if span.line == span.end_line {
        format!(",col={},endColumn={}", span.column, span.end_column)
    } else {
        String::new()
    };
    let hint = hint
        .as_ref()
        .map(|hint| format!("\nhint: {hint}"))
        .unwrap_or_default();
    let location = format!(
        "file={},line={},endLine={}{columns}",
        format_file_property(&span.path),
        span.line,
        span.end_line
    );
    format!(
        "::{level} {location},title={code}::{}",
        escape_command_data(&format!("{message}{hint}"))
    )
}

/// Returns an annotation with `level` on the first line of the goal at `location`.
pub fn format_goal_annotation(
    level: &str,
    location: &nexa_core::source::Location,
    title: &str,
    message: &str,
) -> String {
    let file = format_file_property(&location.path);
    format!(
        "::{level} file={file},line={},title={title}::{}",
        location.line,
        escape_command_data(message)
    )
}

pub fn format_failure_annotation(path: &str, failure: &Failure) -> String {
    format!(
        "::error file={},title={}::{}",
        format_file_property(path),
        failure.code,
        escape_command_data(&failure.message)
    )
}

/// Returns `path` relative to the repository root, which is how GitHub resolves it.
fn format_file_property(path: &str) -> String {
    let find_relative_path = || {
        let root = std::env::var_os("GITHUB_WORKSPACE")?;
        Some(
            std::path::absolute(path)
                .ok()?
                .strip_prefix(Path::new(&root))
                .ok()?
                .display()
                .to_string(),
        )
    };
    escape_command_data(&find_relative_path().unwrap_or_else(|| path.to_owned()))
        .replace(':', "%3A")
        .replace(',', "%2C")
}

/// Escapes `text` so that it cannot start another workflow command.
fn escape_command_data(text: &str) -> String {
    escape_control_chars(text)
        .replace('%', "%25")
        .replace('\n', "%0A")
}

pub fn create_test_case(
    path: &str,
    outcome: Result<&CheckReport, &Failure>,
    passed: bool,
) -> TestCase {
    let lines = |report: &CheckReport| {
        report
            .diagnostics
            .iter()
            .map(format_single_line)
            .collect::<Vec<_>>()
            .join("\n")
    };
    let mut case = TestCase::new(path, TestCaseStatus::success());
    case.set_classname("nexa.check");
    match outcome {
        Ok(report) if passed => {
            case.system_out = Some(lines(report))
                .filter(|text| !text.is_empty())
                .map(Into::into)
        }
        Ok(report) => {
            case.status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            if let Some(most_severe) = report
                .diagnostics
                .iter()
                .min_by_key(|diagnostic| !diagnostic.is_error())
            {
                case.status
                    .set_type(most_severe.code.as_str())
                    .set_message(most_severe.message.as_str());
            }
            case.status.set_description(lines(report));
        }
        Err(failure) => {
            case.status = TestCaseStatus::non_success(NonSuccessKind::Error);
            case.status
                .set_type(failure.code.as_str())
                .set_message(failure.message.as_str());
        }
    }
    case
}

pub fn format_junit_report(cases: Vec<TestCase>) -> Result<String, Failure> {
    let (mut report, mut suite) = (Report::new("nexa"), TestSuite::new("nexa check"));
    suite.add_test_cases(cases);
    report.add_test_suite(suite);
    report
        .to_string()
        .map_err(|error| Failure::new(ErrorCode::OutputFailed, error.to_string()))
}
