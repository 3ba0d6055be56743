//! `nexa validate`, `nexa harness-check` and `nexa lint`: report an agent program's diagnostics.

use std::path::PathBuf;

use clap::Args;
use nexa_core::agent::{Checked, HarnessMode};
use nexa_core::diagnostic::Severity;
use serde_json::{Value, json};

use crate::CommandResult;
use crate::agent::{self, HarnessFlag};
use crate::output::{self, escape_control_chars, format_count};
use crate::source::Source;

#[derive(Args)]
pub struct Validate {
    /// The program [default: the only .nx file in this directory]
    file: Option<PathBuf>,
    /// Print the report as JSON
    #[arg(long)]
    pub json: bool,
    /// Print only errors
    #[arg(long, short)]
    quiet: bool,
}

#[derive(Args)]
pub struct HarnessCheck {
    /// The program [default: the only .nx file in this directory]
    file: Option<PathBuf>,
    #[command(flatten)]
    harness: HarnessFlag,
    /// Print the report as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Lint {
    /// The program [default: the only .nx file in this directory]
    file: Option<PathBuf>,
    /// Report missing type annotations as errors
    #[arg(long)]
    strict: bool,
    /// Report missing type annotations as warnings
    #[arg(long)]
    warn_untyped: bool,
}

impl Validate {
    pub fn run_command(self) -> CommandResult {
        let source = Source::read_file(self.file.as_deref())?;
        let checked = agent::check_source(&source, HarnessMode::Warn);
        if self.json {
            let (errors, warnings) = (
                collect_diagnostics(&checked, Severity::Error),
                collect_diagnostics(&checked, Severity::Warning),
            );
            let valid = checked.is_valid();
            output::print_json(&json!({"valid": valid, "errors": errors, "warnings": warnings}))?;
        } else if self.quiet {
            let errors = agent::render_diagnostics(&checked, |finding| finding.is_error());
            errors.into_iter().try_for_each(output::print_line)?;
        } else {
            return print_diagnostics(&source, &checked);
        }
        Ok(output::to_exit_code(checked.is_valid()))
    }
}

fn collect_diagnostics(checked: &Checked, severity: Severity) -> Value {
    let diagnostics = checked.report_diagnostics().into_iter();
    let findings = diagnostics
        .filter(|diagnostic| diagnostic.severity == severity)
        .map(|diagnostic| {
            json!({
                "file": diagnostic.span.path,
                "line": diagnostic.span.line,
                "column": diagnostic.span.column,
                "error_type": diagnostic.code,
                "message": diagnostic.message,
                "fix_hint": diagnostic.hint,
                "severity": diagnostic.severity,
            })
        });
    findings.collect()
}

impl HarnessCheck {
    pub fn run_command(self) -> CommandResult {
        let source = Source::read_file(self.file.as_deref())?;
        let mode = self.harness.harness.unwrap_or(HarnessMode::Strict);
        let checked = agent::check_source(&source, mode);
        if !self.json {
            return print_diagnostics(&source, &checked);
        }
        output::print_json(&checked.create_harness_report())?;
        Ok(output::to_exit_code(checked.is_valid()))
    }
}

impl Lint {
    pub fn run_command(self) -> CommandResult {
        let source = Source::read_file(self.file.as_deref())?;
        let mut checked = agent::check_source(&source, HarnessMode::Warn);
        if self.strict {
            checked.lint_annotations(Severity::Error);
        } else if self.warn_untyped {
            checked.lint_annotations(Severity::Warning);
        }
        print_diagnostics(&source, &checked)
    }
}

fn print_diagnostics(source: &Source, checked: &Checked) -> CommandResult {
    let rendered = agent::render_diagnostics(checked, |_| true);
    rendered.into_iter().try_for_each(output::print_line)?;
    let errors = checked
        .findings
        .iter()
        .filter(|finding| finding.is_error())
        .count();
    output::print_line(format_args!(
        "{} is {}: {}, {}",
        escape_control_chars(&source.display_name()),
        if errors == 0 { "valid" } else { "invalid" },
        format_count(errors, "error"),
        format_count(checked.findings.len() - errors, "warning"),
    ))?;
    Ok(output::to_exit_code(errors == 0))
}
