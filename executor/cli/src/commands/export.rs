//! `nexa export`: writes the locked code as a Python or TypeScript package.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use nexa_engine::ops::{ExportRequest, ExportResponse, ProjectFiles};

use crate::args::ProjectFlags;
use crate::output::{self, WARNING, escape_control_chars, format_count};
use crate::source::Source;
use crate::{CommandResult, progress, runtime};

#[derive(Args)]
pub struct Export {
    /// The program [default: the only .nx file in this directory]
    file: Option<PathBuf>,
    /// The output directory. In Python, its name is the package's import name
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Write nothing, and fail if the exported files differ from the lockfile
    #[arg(long)]
    check: bool,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    project: ProjectFlags,
}

impl Export {
    pub fn run_command(self) -> CommandResult {
        let source = Source::read_file(self.file.as_deref())?;
        let program = source.require_program()?;
        let request = ExportRequest {
            project: ProjectFiles {
                program: &program,
                source_file: &source.path,
                lockfile: &self.project.get_lockfile_path(&source),
            },
            output_directory: &self.out,
            check_only: self.check,
        };
        let ExportResponse {
            goal_count,
            changes,
        } = runtime::block_on(async |cancel| {
            let context = self.project.create_context(
                &source,
                progress::create_listener(self.json),
                cancel,
            )?;
            self.project
                .state
                .open_allowing_read_only()?
                .export_package(request, context)
                .await
        })?;
        let output_directory = self.out.display().to_string();
        if self.json {
            output::print_json(&changes)?;
        } else if self.check {
            output::print_line(format_args!(
                "{} matches the lock",
                escape_control_chars(&output_directory)
            ))?;
        } else {
            output::print_line(format_args!(
                "Exported {} to {}: {} written, {} removed\n\
                 {WARNING}note{WARNING:#}: exported code runs outside the sandbox, with your program's privileges; review it first",
                format_count(goal_count, "goal"),
                escape_control_chars(&output_directory),
                format_count(changes.written.len(), "file"),
                changes.removed.len(),
            ))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
