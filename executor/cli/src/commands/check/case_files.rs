//! The diagnostics of a program's case files and unused checks.

use std::path::Path;

use nexa_agent::DiskSources;
use nexa_core::diagnostic::{Diagnostic, ReportedDiagnostic, Severity};
use nexa_core::error::Failure;
use nexa_core::open::CheckedProgram;
use nexa_core::open::environment::Check;
use nexa_core::source::{LineIndex, Span};
use nexa_engine::ops::{Engine, InvalidCaseFile};

/// `declared` has the path of the environment file and its checks.
pub fn check_case_files(
    program: &CheckedProgram,
    source_file: &Path,
    declared: Option<(&Path, &[Check])>,
) -> Vec<ReportedDiagnostic> {
    let mut diagnostics = Vec::new();
    if let Err(InvalidCaseFile {
        path,
        line,
        failure,
    }) = Engine::check_case_files(program, source_file)
    {
        diagnostics.push(locate_failure(&path, line, failure, Severity::Error));
    }
    let unused = Engine::find_unused_checks(program, source_file, declared, &DiskSources);
    diagnostics.extend(
        unused
            .into_iter()
            .map(|(path, warning)| locate_failure(&path, 1, warning, Severity::Warning)),
    );
    diagnostics
}

fn locate_failure(
    path: &Path,
    line: u32,
    failure: Failure,
    severity: Severity,
) -> ReportedDiagnostic {
    let diagnostic = Diagnostic {
        severity,
        hint: failure.hint,
        ..Diagnostic::error(failure.code, Span::default(), failure.message)
    };
    let mut reported = diagnostic.to_reported(&path.to_string_lossy().into(), &LineIndex::new(""));
    (reported.span.line, reported.span.end_line) = (line, line);
    reported
}
