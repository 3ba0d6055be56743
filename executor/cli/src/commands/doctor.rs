//! `nexa doctor`: diagnoses the sandbox, model and store configuration.

use std::path::{Path, PathBuf};

use clap::Args;
use nexa_core::error::Failure;
use nexa_core::language::Language;
use nexa_engine::ops::{DoctorFinding, DoctorInput, Engine};

use crate::args::{EnvironmentFlags, StateFlag};
use crate::output::{self, BOLD, ERROR, SUCCESS, escape_control_chars};
use crate::source::Source;
use crate::{CommandResult, runtime};

#[derive(Args)]
pub struct Doctor {
    /// A program whose requirements to check too [default: the only .nx file in this directory, if any]
    file: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    environment: EnvironmentFlags,
    #[command(flatten)]
    state: StateFlag,
}

impl Doctor {
    pub fn run_command(self) -> CommandResult {
        let source = match &self.file {
            Some(file) => Some(Source::read_file(Some(file))?),
            None => Source::read_file(None).ok(),
        };
        let source_path = source.as_ref().map_or(Path::new(""), |source| &source.path);
        let input = DoctorInput {
            environment: self.environment.load_file(source_path),
            docker_context: self.environment.docker_context.clone(),
            program: source
                .as_ref()
                .filter(|source| source.detect_language() == Language::Open)
                .map(Source::require_program),
            state: &self.state.state,
        };
        let findings = runtime::block_on(async |cancel| {
            let findings = cancel
                .run_until_cancelled(Engine::run_diagnostics(input))
                .await;
            findings.ok_or_else(Failure::cancelled)
        })?;
        let ok = findings.iter().all(|finding| finding.failure.is_none());
        if self.json {
            output::print_json(&serde_json::json!({"ok": ok, "findings": findings}))?;
        } else {
            findings
                .iter()
                .try_for_each(|finding| output::print_line(format_finding(finding)))?;
        }
        Ok(output::to_exit_code(ok))
    }
}

fn format_finding(
    DoctorFinding {
        subject,
        detail,
        failure,
    }: &DoctorFinding,
) -> String {
    let Some(failure) = failure else {
        return format!(
            "{SUCCESS}ok{SUCCESS:#}       {subject:12} {}",
            escape_control_chars(detail)
        );
    };
    let mut text = format!(
        "{ERROR}missing{ERROR:#}  {subject:12} {}",
        escape_control_chars(&failure.to_string())
    );
    if let Some(hint) = &failure.hint {
        let hint = escape_control_chars(hint).replace('\n', &format!("\n{:22}", ""));
        text += &format!("\n{:22}{BOLD}hint{BOLD:#}: {hint}", "");
    }
    text
}
