//! `nexa test`: runs a program's checks against its lockfile, or an agent program's `test` blocks.

use std::path::PathBuf;

use clap::Args;
use nexa_core::error::Coded;
use nexa_core::language::Language;
use nexa_engine::ops::{GoalTestReport, ProjectFiles};

use crate::agent::TerminalOperator;
use crate::agent::{self, HarnessFlag};
use crate::args::ProjectFlags;
use crate::output::{self, ERROR, SUCCESS, escape_control_chars};
use crate::progress::lines;
use crate::source::Source;
use crate::{CommandResult, runtime};

#[derive(Args)]
pub struct Test {
    /// The program [default: the only .nx file in this directory]
    file: Option<PathBuf>,
    #[command(flatten)]
    harness: HarnessFlag,
    /// Print the results of a language 3.0 program as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    project: ProjectFlags,
}

impl Test {
    pub fn run_command(self) -> CommandResult {
        let source = Source::read_file(self.file.as_deref())?;
        match source.detect_language() {
            Language::Open => self.test_goals(&source),
            Language::Agent => self.test_agent_program(&source),
        }
    }

    fn test_goals(&self, source: &Source) -> CommandResult {
        let program = source.require_program()?;
        let project = ProjectFiles {
            program: &program,
            source_file: &source.path,
            lockfile: &self.project.get_lockfile_path(source),
        };
        let reports = runtime::block_on(async |cancel| {
            let context = self.project.create_context(source, None, cancel)?;
            self.project
                .state
                .open_allowing_read_only()?
                .test_program(project, context)
                .await
        })?;
        let failed_count = reports.iter().filter(|report| !report.passed).count();
        if self.json {
            output::print_json(&serde_json::json!({ "goals": reports }))?;
        } else {
            for report in &reports {
                output::print_line(format_goal_report(report))?;
            }
            output::print_line(format_args!(
                "{} passed, {failed_count} failed",
                reports.len() - failed_count
            ))?;
        }
        Ok(output::to_exit_code(failed_count == 0))
    }

    fn test_agent_program(&self, source: &Source) -> CommandResult {
        let program = agent::require_valid(agent::check_source(source, self.harness.get_mode()))?;
        agent::with_interpreter(
            program,
            TerminalOperator::new(),
            async |interpreter, cancel| {
                interpreter.runtime().disable_persistent_memory();
                let (mut passed, mut failed, mut error_count) = (0, 0, 0);
                for name in interpreter.list_tests() {
                    let result = interpreter.run_test(&name, cancel.clone()).await;
                    let (style, label, count) = match &result {
                        Ok(()) => (SUCCESS, "PASS ", &mut passed),
                        Err(error) if cancel.is_cancelled() => return Err(error.clone().into()),
                        Err(error) if error.class() == "AssertionError" => {
                            (ERROR, "FAIL ", &mut failed)
                        }
                        Err(_) => (ERROR, "ERROR", &mut error_count),
                    };
                    *count += 1;
                    output::print_line(format_args!(
                        "{style}{label}{style:#} {}",
                        escape_control_chars(&name)
                    ))?;
                    if let Err(error) = result {
                        let hint = error.hint().map(|hint| format!("\nhint: {hint}"));
                        output::print_line(output::indent_lines(
                            &format!("{error}{}", hint.unwrap_or_default()),
                            6,
                        ))?;
                    }
                }
                let errors = output::format_count(error_count, "error");
                output::print_line(format_args!("{passed} passed, {failed} failed, {errors}"))?;
                Ok(output::to_exit_code(failed + error_count == 0))
            },
        )
    }
}

fn format_goal_report(report: &GoalTestReport) -> String {
    let (style, label) = if report.passed {
        (SUCCESS, "PASS ")
    } else {
        (ERROR, "FAIL ")
    };
    let mut text = format!("{style}{label}{style:#} {}", report.name);
    for evidence in report
        .evidence
        .iter()
        .filter(|evidence| !evidence.detail.is_empty())
    {
        let requirement =
            lines::format_requirement(&evidence.requirement, evidence.kind, &evidence.detail);
        text += &format!(
            "\n{requirement}{}",
            lines::format_failed_cases(&evidence.cases, 3)
        )
        .replace('\n', "\n      ");
    }
    if let Some(failure) = &report.failure {
        let hint = failure.hint.as_ref().map(|hint| format!("\nhint: {hint}"));
        text += &format!(
            "\n{}",
            output::indent_lines(&format!("{failure}{}", hint.unwrap_or_default()), 6)
        );
    }
    text
}
