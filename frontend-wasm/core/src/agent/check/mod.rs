//! The checker of language 2.4. Every checking command presents its one report.

mod error;
mod floor_division;
mod harness;
mod resolve;
mod settings;

use std::ops::Deref;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::error::CompilationError;
use self::harness::HarnessChecker;
use self::resolve::Resolver;
pub use self::settings::find_property_error;
use super::file_diagnostic::{Category, FileDiagnostic, FileDiagnostics};
use super::parser::Parsed;
use super::program::{Declared, PATHLESS, Program, link_program};
use super::sources::Sources;
use super::tree::{DeclarationKind, Tool};
use super::walk::Node;
use crate::diagnostic::{Diagnostic, ReportedDiagnostic, Severity};
use crate::error::ErrorCode;

/// Checks `text` and the files that it includes.
pub fn check_source(
    text: &str,
    path: Option<&str>,
    sources: &dyn Sources,
    mode: HarnessMode,
) -> Checked {
    check_parsed(text, None, path, sources, mode)
}

/// [`check_source`] for a caller that may have parsed `text` already.
pub fn check_parsed(
    text: &str,
    parsed: Option<Arc<Parsed>>,
    path: Option<&str>,
    sources: &dyn Sources,
    mode: HarnessMode,
) -> Checked {
    let (program, mut findings) =
        link_program(path.unwrap_or(PATHLESS), text.to_owned(), parsed, sources);
    check_declarations(&program, mode, &mut findings);
    let mut findings = findings.items;
    findings.sort_by_key(|finding| (finding.file, finding.diagnostic.span));
    Checked { program, findings }
}

/// Every rule sees one declaration before any sees the next, so a large tree is fetched from
/// memory once.
fn check_declarations(program: &Program, mode: HarnessMode, findings: &mut FileDiagnostics) {
    // A declaration that failed to parse would otherwise be reported again at every use.
    let is_complete = !findings.items.iter().any(FileDiagnostic::is_error);
    let mut resolver = Resolver::new(program, is_complete);
    let mut harness = match mode {
        HarnessMode::Strict => Some(HarnessChecker::new(program, Severity::Error)),
        HarnessMode::Warn => Some(HarnessChecker::new(program, Severity::Warning)),
        HarnessMode::Off => None,
    };
    for declared in program.list_declarations() {
        let mut report = |diagnostic| {
            findings.add_diagnostic(declared.file_index, Category::Language, diagnostic)
        };
        resolver.check_declaration(declared);
        settings::check_declaration(declared.kind(), &mut report);
        harness
            .iter_mut()
            .for_each(|harness| harness.check_declaration(declared));
        if let Some((_, body)) = declared.declaration.get_code() {
            Node::Block(body).visit_descendants(&mut |node| {
                settings::check_node(node, &mut report);
                harness
                    .iter_mut()
                    .for_each(|harness| harness.check_node(node));
            });
        }
    }
    findings.items.extend(resolver.findings.items);
    findings
        .items
        .extend(harness.into_iter().flat_map(HarnessChecker::into_findings));
}

/// What a finding of the harness rules counts as.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum HarnessMode {
    Strict,
    #[default]
    Warn,
    Off,
}

#[derive(Debug)]
pub struct Checked {
    /// The program, without the parts that failed to parse.
    pub program: Program,
    pub findings: Vec<FileDiagnostic>,
}

impl Checked {
    pub fn is_valid(&self) -> bool {
        !self.findings.iter().any(FileDiagnostic::is_error)
    }

    /// Returns every finding with its location in its file.
    pub fn report_diagnostics(&self) -> Vec<ReportedDiagnostic> {
        let findings = self.findings.iter();
        findings
            .filter_map(|finding| self.locate_finding(finding))
            .collect()
    }

    fn locate_finding(&self, finding: &FileDiagnostic) -> Option<ReportedDiagnostic> {
        let file = self.program.files().get(finding.file)?;
        Some(
            finding
                .diagnostic
                .to_reported(&file.path, file.get_line_index()),
        )
    }

    /// Adds a finding for each missing type annotation.
    pub fn lint_annotations(&mut self, severity: Severity) {
        for declared in self.program.list_declarations() {
            let findings = find_missing_annotations(declared).map(|diagnostic| FileDiagnostic {
                file: declared.file_index,
                category: Category::Lint,
                diagnostic: Diagnostic {
                    severity,
                    ..diagnostic
                },
            });
            self.findings.extend(findings);
        }
    }

    pub fn into_valid(self) -> Result<ValidProgram, CompilationError> {
        match CompilationError::from_checked(&self) {
            Some(error) => Err(error),
            None => Ok(ValidProgram(self.program)),
        }
    }
}

/// A program that was checked and has no errors.
#[derive(Debug)]
pub struct ValidProgram(Program);

impl Deref for ValidProgram {
    type Target = Program;

    fn deref(&self) -> &Program {
        &self.0
    }
}

fn find_missing_annotations(declared: Declared<'_>) -> impl Iterator<Item = Diagnostic> {
    let name = &declared.declaration.name;
    let mut missing = Vec::new();
    if let DeclarationKind::Flow(function) | DeclarationKind::Tool(Tool { function, .. }) =
        declared.kind()
    {
        if function.returns.is_none() && name.text != "main" {
            missing.push((name, "return type"));
        }
        let untyped =
            (function.parameters.iter()).filter(|parameter| parameter.annotation.is_none());
        missing.extend(untyped.map(|parameter| (&parameter.name, "type")));
    }
    missing.into_iter().map(|(name, what)| {
        let message = format!("`{}` has no {what}", name.text);
        Diagnostic::warning(ErrorCode::MissingAnnotation, name.span, message)
    })
}
