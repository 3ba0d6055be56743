//! Diagnostics and fixes, for both languages.

use std::collections::HashMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::ErrorCode;
use crate::source::{LineIndex, Location, Span, Utf16Range};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub code: ErrorCode,
    pub message: String,
    pub span: Span,
    pub severity: Severity,
    /// The goal that the diagnostic belongs to, if any.
    pub obligation: String,
    pub hint: Option<String>,
    pub fixes: Vec<Fix>,
}

/// Edits that together fix a diagnostic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    pub title: String,
    pub edits: Vec<Edit>,
}

/// Replaces `span` with `text`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub span: Span,
    pub text: String,
}

impl Diagnostic {
    pub fn error(code: ErrorCode, span: Span, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
            span,
            severity: Severity::Error,
            obligation: String::new(),
            hint: None,
            fixes: Vec::new(),
        }
    }

    pub fn warning(code: ErrorCode, span: Span, message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Warning,
            ..Self::error(code, span, message)
        }
    }

    #[must_use]
    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self {
            hint: Some(hint.into()),
            ..self
        }
    }

    /// Adds a fix of one edit.
    #[must_use]
    pub fn with_fix(
        mut self,
        title: impl Into<String>,
        span: Span,
        text: impl Into<String>,
    ) -> Self {
        let edits = vec![Edit {
            span,
            text: text.into(),
        }];
        self.fixes.push(Fix {
            title: title.into(),
            edits,
        });
        self
    }

    #[must_use]
    pub fn with_fixes(mut self, fixes: impl IntoIterator<Item = Fix>) -> Self {
        self.fixes.extend(fixes);
        self
    }

    /// Adds a fix that replaces the diagnostic's span with `name`, if there is one.
    #[must_use]
    pub fn with_suggestion(self, name: Option<&str>) -> Self {
        let Some(name) = name else { return self };
        let span = self.span;
        self.with_hint(format!("did you mean `{name}`?")).with_fix(
            format!("Change to `{name}`"),
            span,
            name,
        )
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// Converts the diagnostic for a report on the file at `path`. `index` must be built from its
    /// text.
    pub fn to_reported(&self, path: &Arc<str>, index: &LineIndex) -> ReportedDiagnostic {
        let fixes = self.fixes.iter().map(|fix| ReportedFix {
            title: fix.title.clone(),
            edits: fix
                .edits
                .iter()
                .map(|edit| edit.to_reported(index))
                .collect(),
        });
        ReportedDiagnostic {
            code: self.code,
            message: self.message.clone(),
            span: index.get_location(path, self.span),
            severity: self.severity,
            obligation: self.obligation.clone(),
            hint: self.hint.clone(),
            range: index.utf16_range(self.span),
            fixes: fixes.collect(),
        }
    }
}

impl Edit {
    pub fn to_reported(&self, index: &LineIndex) -> ReportedEdit {
        ReportedEdit {
            range: index.utf16_range(self.span),
            text: self.text.clone(),
        }
    }

    /// Applies edits that do not overlap.
    #[cfg(test)]
    pub fn apply_all(edits: &[Edit], source: &str) -> String {
        let mut edits: Vec<&Edit> = edits.iter().collect();
        edits.sort_by_key(|edit| edit.span);
        let mut result = String::with_capacity(source.len());
        let mut copied = 0;
        for edit in edits {
            result.push_str(
                source
                    .get(copied..edit.span.range().start)
                    .unwrap_or_default(),
            );
            result.push_str(&edit.text);
            copied = edit.span.range().end;
        }
        result + source.get(copied..).unwrap_or_default()
    }
}

/// A diagnostic with its file and line positions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ReportedDiagnostic {
    pub code: ErrorCode,
    pub message: String,
    pub span: Location,
    pub severity: Severity,
    /// The goal that the diagnostic belongs to, or `""`.
    pub obligation: String,
    pub hint: Option<String>,
    pub range: Utf16Range,
    pub fixes: Vec<ReportedFix>,
}

impl ReportedDiagnostic {
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ReportedFix {
    pub title: String,
    pub edits: Vec<ReportedEdit>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ReportedEdit {
    pub range: Utf16Range,
    pub text: String,
}

/// Limits the diagnostics of each code, so that their memory is bounded for any input.
#[derive(Debug, Default)]
pub(crate) struct DiagnosticLimiter(HashMap<(ErrorCode, bool), usize>);

impl DiagnosticLimiter {
    const MAX_PER_CODE: usize = 20_000;

    pub fn try_add(&mut self, code: ErrorCode, severity: Severity) -> bool {
        let count = self
            .0
            .entry((code, severity == Severity::Error))
            .or_default();
        *count += 1;
        *count <= Self::MAX_PER_CODE
    }
}

/// Returns the candidate that is most similar to `name`, if any is within the edit distance.
pub fn find_closest_match<'a>(
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    // The comparison is quadratic, so long names are skipped.
    const MAX_NAME_LENGTH: usize = 80;
    let allowed = (name.len() / 3).max(1);
    let name = name.to_ascii_lowercase();
    candidates
        .into_iter()
        .filter(|candidate| {
            name.len() <= MAX_NAME_LENGTH && candidate.len().abs_diff(name.len()) <= allowed
        })
        .map(|candidate| {
            (
                strsim::osa_distance(&name, &candidate.to_ascii_lowercase()),
                candidate,
            )
        })
        .filter(|(distance, _)| *distance <= allowed)
        .min()
        .map(|(_, candidate)| candidate)
}
