//! `nexa diff`: compares the behaviour of the locked code with that of a Git revision.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use clap::Args;
use nexa_core::error::{ErrorCode, Failure};
use nexa_core::open::lock::Lock;
use nexa_engine::ops::Engine;

use crate::args::ProjectFlags;
use crate::progress::hardening::format_difference;
use crate::source::Source;
use crate::{CommandResult, output, runtime};

#[derive(Args)]
pub struct Diff {
    /// The program [default: the only .nx file in this directory]
    file: Option<PathBuf>,
    /// The revision whose lockfile has the old code
    #[arg(long, value_name = "GIT_REVISION", default_value = "HEAD")]
    against: String,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    project: ProjectFlags,
}

impl Diff {
    pub fn run_command(self) -> CommandResult {
        let source = Source::read_file(self.file.as_deref())?;
        let program = source.require_program()?;
        let path = self.project.get_lockfile_path(&source);
        let (new, old) = (
            Engine::read_lockfile(&path)?,
            read_committed_lock(&path, &self.against)?,
        );
        let goals = runtime::block_on(async |cancel| {
            let context = self.project.create_context(&source, None, cancel)?;
            let engine = self.project.state.open_allowing_read_only()?;
            engine
                .diff_lockfiles(&program, Some(&source.path), [&old, &new], context)
                .await
        })?;
        if self.json {
            output::print_json(&serde_json::json!({ "goals": goals }))?;
        } else if goals.is_empty() {
            output::print_line(format_args!(
                "The code is the same as in {}.",
                output::escape_control_chars(&self.against)
            ))?;
        } else {
            output::print_line(
                goals
                    .iter()
                    .map(format_difference)
                    .collect::<Vec<_>>()
                    .join("\n"),
            )?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn read_committed_lock(path: &Path, revision: &str) -> Result<Lock, Failure> {
    let create_error = |cause: &str| {
        let message = format!(
            "cannot read {} in the Git revision `{revision}`: {}",
            path.display(),
            cause.trim()
        );
        Failure::new(ErrorCode::GitRevisionInvalid, message)
            .with_hint("pass a revision that has the lockfile with --against")
    };
    let mut object = OsString::from(format!("{revision}:./"));
    object.push(path.file_name().unwrap_or_default());
    let mut git = Command::new("git");
    git.current_dir(nexa_fs::get_parent_directory(path))
        .args(["cat-file", "blob", "--end-of-options"])
        .arg(object);
    let output = git
        .output()
        .map_err(|error| create_error(&format!("cannot run git: {error}")))?;
    if !output.status.success() {
        return Err(create_error(&String::from_utf8_lossy(&output.stderr)));
    }
    Lock::parse(&String::from_utf8_lossy(&output.stdout))
        .map_err(|error| create_error(&error.to_string()))
}
