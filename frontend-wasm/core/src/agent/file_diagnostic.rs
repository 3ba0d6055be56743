//! A diagnostic together with the file that it belongs to.

use crate::diagnostic::{Diagnostic, DiagnosticLimiter};

#[derive(Clone, Debug)]
pub struct FileDiagnostic {
    /// An index into the program's files.
    pub file: usize,
    pub category: Category,
    pub diagnostic: Diagnostic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    Language,
    Harness,
    Lint,
}

impl FileDiagnostic {
    pub fn is_error(&self) -> bool {
        self.diagnostic.is_error()
    }
}

/// Collects findings, up to a limit for each code.
#[derive(Default)]
pub(super) struct FileDiagnostics {
    pub items: Vec<FileDiagnostic>,
    limiter: DiagnosticLimiter,
}

impl FileDiagnostics {
    pub fn add_diagnostic(&mut self, file: usize, category: Category, diagnostic: Diagnostic) {
        if self.limiter.try_add(diagnostic.code, diagnostic.severity) {
            self.items.push(FileDiagnostic {
                file,
                category,
                diagnostic,
            });
        }
    }
}
