//! The error for a program whose report contains errors.

use schemars::JsonSchema;
use serde::Serialize;

use super::Checked;
use crate::diagnostic::{ReportedDiagnostic, Severity};
use crate::error::{Coded, ErrorCode};

/// The first error of a program, and every diagnostic on it.
#[derive(Clone, Debug, Serialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
pub struct CompilationError {
    #[serde(rename = "error")]
    pub code: ErrorCode,
    pub message: String,
    pub diagnostics: Vec<ReportedDiagnostic>,
}

impl Coded for CompilationError {
    fn code(&self) -> ErrorCode {
        self.code
    }

    fn hint(&self) -> Option<String> {
        let mut diagnostics = self.diagnostics.iter();
        diagnostics
            .find(|diagnostic| diagnostic.severity == Severity::Error)?
            .hint
            .clone()
    }
}

impl CompilationError {
    pub(super) fn from_checked(checked: &Checked) -> Option<Self> {
        let first = checked.findings.iter().find(|finding| finding.is_error())?;
        let ReportedDiagnostic { span, message, .. } = checked.locate_finding(first)?;
        Some(Self {
            code: first.diagnostic.code,
            message: format!("{}:{}:{}: {message}", span.path, span.line, span.column),
            diagnostics: checked.report_diagnostics(),
        })
    }
}
