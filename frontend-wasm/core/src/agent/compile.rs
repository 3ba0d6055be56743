//! `compile_source` and `compile_file`.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::ast;
use super::check::{Category, Checked, HarnessMode, ValidProgram, check};
use super::problem::Problem;
use super::sources::Sources;
use super::tree::DeclarationKind;
use crate::diagnostic::{ReportedDiagnostic, Severity};
use crate::error::{Code, Coded};
use crate::source::Location;

const MODULE_TEMPLATE: &str = include_str!("module.py");

pub fn compile_source(
    source: &str,
    path: Option<&str>,
    sources: &dyn Sources,
    mode: HarnessMode,
) -> Result<Compiled, CompilationError> {
    let canonical = path.and_then(|path| sources.locate(None, path));
    let checked = check(source, canonical.as_deref().or(path), sources, mode);
    let diagnostics = checked.harness_report();
    let program = checked.into_valid()?;
    let paths = program.files().iter().map(|file| file.path.to_string());
    Ok(Compiled {
        python_code: program.python_code(),
        ast: ast::program(&program),
        sources: paths.collect(),
        diagnostics,
    })
}

pub fn compile_file(
    path: &str,
    sources: &dyn Sources,
    mode: HarnessMode,
) -> Result<Compiled, CompilationError> {
    let located = sources.locate(None, path);
    let source = sources.read(located.as_deref().unwrap_or(path));
    let source = source.map_err(|cause| {
        let path = path.to_owned();
        let problem = Problem::Unreadable { path, cause };
        CompilationError {
            code: problem.code(),
            message: problem.to_string(),
            diagnostics: Vec::new(),
        }
    })?;
    compile_source(&source, Some(path), sources, mode)
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Compiled {
    /// A Python module whose flows and agents the `nexa` binary executes.
    pub python_code: String,
    pub ast: Value,
    /// The root's path, then those of its includes.
    pub sources: Vec<String>,
    pub diagnostics: HarnessReport,
}

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct HarnessReport {
    pub errors: Vec<HarnessFinding>,
    pub warnings: Vec<HarnessFinding>,
    pub info: Vec<HarnessFinding>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct HarnessFinding {
    /// The letter of a harness rule's id, else `language` or `lint`.
    pub dimension: String,
    pub severity: Severity,
    pub rule_id: String,
    pub message: String,
    pub location: Location,
    pub suggestion: Option<String>,
}

/// The first error of a program, and every diagnostic on it.
#[derive(Clone, Debug, Serialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
pub struct CompilationError {
    #[serde(rename = "error")]
    pub code: Code,
    pub message: String,
    pub diagnostics: Vec<ReportedDiagnostic>,
}

impl Coded for CompilationError {
    fn code(&self) -> Code {
        self.code
    }

    fn hint(&self) -> Option<String> {
        let mut all = self.diagnostics.iter();
        all.find(|it| it.severity == Severity::Error)?.hint.clone()
    }
}

impl CompilationError {
    pub(super) fn of(checked: &Checked) -> Option<Self> {
        let first = checked.findings.iter().find(|finding| finding.is_error())?;
        let ReportedDiagnostic { span, message, .. } = checked.place(first)?;
        Some(Self {
            code: first.diagnostic.code,
            message: format!("{}:{}:{}: {message}", span.path, span.line, span.column),
            diagnostics: checked.diagnostics(),
        })
    }
}

impl Checked {
    /// The findings by severity.
    pub fn harness_report(&self) -> HarnessReport {
        let mut report = HarnessReport::default();
        for (finding, placed) in self.findings.iter().zip(self.diagnostics()) {
            let dimension = match finding.category {
                Category::Harness => placed.code.get(..1).unwrap_or_default(),
                Category::Language => "language",
                Category::Lint => "lint",
            };
            let list = match placed.severity {
                Severity::Error => &mut report.errors,
                Severity::Warning => &mut report.warnings,
            };
            list.push(HarnessFinding {
                dimension: dimension.to_owned(),
                severity: placed.severity,
                rule_id: placed.code.into_owned(),
                message: placed.message,
                location: placed.span,
                suggestion: placed.hint,
            });
        }
        report
    }
}

impl Compiled {
    /// Whether `text` begins as every generated module does.
    pub fn is_generated(text: &str) -> bool {
        text.lines().next() == MODULE_TEMPLATE.lines().next()
    }
}

impl ValidProgram {
    fn python_code(&self) -> String {
        let (mut agents, mut functions) = (Vec::new(), Vec::new());
        for declared in self.declarations() {
            match declared.kind() {
                DeclarationKind::Agent(_) => agents.push(declared.name()),
                DeclarationKind::Flow(_) => functions.push(("flow", declared.name())),
                DeclarationKind::Tool(_) => functions.push(("tool", declared.name())),
                _ => {}
            }
        }
        let program = json!({"plan": self.plan(), "agents": agents, "functions": functions});
        // A JSON string is also a Python string literal, so source text cannot become code.
        let literal = Value::from(program.to_string()).to_string();
        MODULE_TEMPLATE.replacen("\"PROGRAM\"", &literal, 1)
    }
}
