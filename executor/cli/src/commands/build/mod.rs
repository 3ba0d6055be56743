//! `nexa build`: resolves the build goals and writes the lockfile.

mod dry_run;
mod watch;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::Args;
use nexa_agent::DiskSources;
use nexa_core::error::Failure;
use nexa_core::language::Language;
use nexa_core::open::CheckedProgram;
use nexa_core::source::LineIndex;
use nexa_engine::ops::{BuildResponse, BuildUsage, Engine, OperationContext};
use tokio_util::sync::CancellationToken;

use crate::agent::{self, HarnessFlag};
use crate::args::BuildFlags;
use crate::output::{self, WARNING, escape_control_chars};
use crate::progress::{self, hardening, lines};
use crate::source::Source;
use crate::{CommandResult, diagnostics, runtime};

#[derive(Args)]
pub struct Build {
    /// The program [default: the only .nx file in this directory]
    file: Option<PathBuf>,
    /// Print the prompts without sending them
    #[arg(long, conflicts_with = "locked")]
    dry_run: bool,
    /// Rebuild on each save. Prompts before calling the model, unless a budget flag is set
    #[arg(long, conflicts_with_all = ["dry_run", "fresh", "record"])]
    watch: bool,
    #[command(flatten)]
    harness: HarnessFlag,
    #[command(flatten)]
    pub flags: BuildFlags,
}

impl Build {
    pub fn run_command(mut self) -> CommandResult {
        let source = self.flags.read_source(self.file.take())?;
        let flags = &self.flags;
        if source.detect_language() == Language::Agent {
            agent::reject_goal_flags(
                flags,
                &[("--dry-run", self.dry_run), ("--watch", self.watch)],
            )?;
            return agent::build_module(&source, self.harness.get_mode(), flags.json);
        }
        if self.watch {
            let Err(failure) = runtime::block_on(async |cancel| {
                watch::watch_and_build(flags, &source.path, cancel).await
            });
            return Err(failure);
        }
        let Some(program) = check_source(flags, &source)? else {
            return Ok(ExitCode::FAILURE);
        };
        runtime::block_on(async |cancel| {
            if self.dry_run {
                dry_run::print_prompts(flags, &source, &program, cancel).await
            } else {
                build_and_report(flags, &source, &program, cancel).await
            }
        })
    }
}

/// Checks `source` and prints its diagnostics as `nexa check` does. Returns `None` if it has
/// errors.
fn check_source(flags: &BuildFlags, source: &Source) -> Result<Option<CheckedProgram>, Failure> {
    source.reject_library()?;
    let (checked, name) = (source.check_source(), source.display_name());
    if !flags.json {
        let index = LineIndex::new(&source.text);
        let included = checked
            .included
            .iter()
            .map(|file| (&file.text, &file.index, &*file.path, &file.diagnostics));
        for (text, index, path, found) in
            [(&source.text, &index, name.as_str(), &checked.diagnostics)]
                .into_iter()
                .chain(included)
        {
            for diagnostic in found {
                let rendered = diagnostics::render_diagnostic(text, index, path, diagnostic) + "\n";
                if checked.program.is_some() {
                    output::print_stderr(rendered);
                } else {
                    output::print_line(rendered)?;
                }
            }
        }
    } else if checked.program.is_none() {
        output::print_json(&checked.create_report(&source.text, &name))?;
    }
    Ok(checked.program)
}

async fn build_and_report(
    flags: &BuildFlags,
    source: &Source,
    program: &CheckedProgram,
    cancel: CancellationToken,
) -> CommandResult {
    let started = Instant::now();
    let context = flags.create_context(
        source,
        flags.get_mode(),
        progress::create_listener(flags.json),
        cancel,
    )?;
    if !flags.json {
        for (path, warning) in Engine::find_unused_checks(
            program,
            &source.path,
            context.environment.list_declared_checks(),
            &DiskSources,
        ) {
            let message = format!("{}: {}", path.display(), warning.message);
            output::print_stderr(format_args!(
                "{WARNING}warning{WARNING:#}: {}",
                escape_control_chars(&message)
            ));
        }
    }
    let response = run_build(flags, source, program, context).await?;
    print_report(flags, source, response, started)
}

/// Builds `source` for another command, and returns what the build used.
pub async fn run_and_report(
    flags: &BuildFlags,
    source: &Source,
    context: OperationContext,
) -> Result<BuildUsage, Failure> {
    let response = run_build(flags, source, &source.require_program()?, context).await?;
    let differences = response
        .artifact
        .assessments
        .iter()
        .flat_map(|assessment| &assessment.difference);
    for difference in differences {
        output::print_line(hardening::format_difference(difference))?;
    }
    response.lock.map(|_| response.artifact.usage)
}

async fn run_build(
    flags: &BuildFlags,
    source: &Source,
    program: &CheckedProgram,
    context: OperationContext,
) -> Result<BuildResponse, Failure> {
    let request = flags.create_request(source, program.clone());
    let engine = if flags.locked {
        flags.project.state.open_allowing_read_only()?
    } else {
        flags.project.state.open_engine()?
    };
    engine.build_program(&request, context).await
}

fn print_report(
    flags: &BuildFlags,
    source: &Source,
    build: BuildResponse,
    started: Instant,
) -> CommandResult {
    if flags.json {
        output::print_json(&build.artifact)?;
    } else {
        if let Some(backup) = &build.lockfile_backup {
            output::print_stderr(format_args!(
                "{WARNING}note{WARNING:#}: the previous lockfile could not be replayed, and was saved as {}",
                escape_control_chars(&backup.to_string_lossy())
            ));
        }
        if let Ok(lock) = &build.lock {
            output::print_line(format_args!(
                "Built {}: {}; {} runtime goal(s)",
                escape_control_chars(&source.display_name()),
                lock.artifact_digest,
                build.artifact.runtime_goals.len()
            ))?;
        }
        for assessment in &build.artifact.assessments {
            output::print_stderr(hardening::format_assessment(assessment));
        }
        output::print_stderr(lines::format_totals(&build.artifact, started.elapsed()));
    }
    build.lock.map(|_| ExitCode::SUCCESS)
}
