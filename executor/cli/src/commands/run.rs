//! `nexa run`: runs a goal or an agent program, or proposes a patch.

use std::io::{self, IsTerminal};
use std::path::{self, PathBuf};
use std::process::ExitCode;

use clap::Args;
use nexa_core::error::{ErrorCode, Failure};
use nexa_core::json::Json;
use nexa_core::language::Language;
use nexa_core::open::CheckedProgram;
use nexa_core::open::program::Stage;
use nexa_core::source::BOM;
use nexa_engine::ops::{
    Capsule, DEFAULT_EVENT, Engine, EnvironmentOrigin, PatchRequest, RunRequest, Selection,
};
use nexa_fs::user_file::read_text;
use tokio_util::sync::CancellationToken;

use crate::agent::{self, HarnessFlag};
use crate::args::RevisionFlags;
use crate::source::Source;
use crate::{CommandResult, approval, output, progress, runtime};

#[derive(Args)]
pub struct Run {
    /// The program [default: the only .nx file in this directory]
    file: Option<PathBuf>,
    /// The goal to run
    #[arg(long, value_name = "NAME")]
    goal: Option<String>,
    /// A JSON file with the goal's inputs
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// The goal's inputs, as JSON
    #[arg(long, value_name = "TEXT", conflicts_with = "input")]
    input_json: Option<String>,
    /// A capsule's path or id. Its code is tested instead of calling the model
    #[arg(long, value_name = "CAPSULE")]
    capsule: Option<PathBuf>,
    #[command(flatten)]
    harness: HarnessFlag,
    #[command(flatten)]
    flags: RevisionFlags,
    #[command(flatten)]
    change: ChangeFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Changing a repository")]
struct ChangeFlags {
    /// Propose a patch to this directory
    #[arg(long, value_name = "DIR")]
    repository: Option<PathBuf>,
    /// A description of the change
    #[arg(long, value_name = "TEXT", requires = "repository")]
    request: Option<String>,
    /// A file, directory or glob that the patch may change (repeatable)
    #[arg(long, value_name = "PATH", requires = "repository")]
    include: Vec<String>,
    /// A file, directory or glob that the model and the checks may only read (repeatable)
    #[arg(long, value_name = "PATH", requires = "repository")]
    read: Vec<String>,
    /// The handler to run
    #[arg(long, value_name = "NAME", default_value = DEFAULT_EVENT)]
    event: String,
}

impl Run {
    pub fn run_command(mut self) -> CommandResult {
        let source = self.flags.build.read_source(self.file.take())?;
        if source.detect_language() == Language::Agent {
            let goal_flags = [
                ("--goal", self.goal.is_some()),
                ("--repository", self.change.repository.is_some()),
            ];
            agent::reject_goal_flags(&self.flags.build, &goal_flags)?;
            return Ok(agent::run_program(&source, self.harness.get_mode()));
        }
        let program = source.require_program()?;
        runtime::block_on(async |cancel| match self.change.repository.clone() {
            Some(repository) => {
                self.propose_patch(&source, &program, repository, cancel)
                    .await
            }
            None => self.run_goal(&source, &program, cancel).await,
        })
    }

    async fn run_goal(
        &self,
        source: &Source,
        program: &CheckedProgram,
        cancel: CancellationToken,
    ) -> CommandResult {
        let create_missing_goal_error = || {
            Failure::new(
                ErrorCode::GoalRequired,
                "a language 3.0 program needs --goal or --repository",
            )
            .with_hint("pass --goal NAME to run a goal, or --repository DIR to propose a patch")
        };
        let mut request = RunRequest {
            build: self.flags.create_request(source, program.clone()),
            goal: self.goal.clone().ok_or_else(create_missing_goal_error)?,
            inputs: self.read_inputs()?,
            capsule: None,
        };
        let listener = match request.find_goal()?.stage {
            Stage::Build => progress::create_listener(true),
            Stage::Runtime => Some(progress::create_activity_listener()),
        };
        let flags = &self.flags.build;
        let context = flags.create_context(source, flags.get_mode(), listener, cancel)?;
        let engine = flags.project.state.open_engine()?;
        request.capsule = self.load_capsule(&engine)?;
        let report = engine.run_goal(&request, context).await?;
        if flags.json || !io::stdout().is_terminal() {
            output::print_json(&report)?;
        } else if report.result.is_accepted() {
            if !report.log.is_empty() {
                output::print_stderr(output::escape_control_chars(report.log.trim_end()));
            }
            output::print_line(output::escape_control_chars(&report.result.output_json))?;
        }
        report.result.failure.map_or(Ok(ExitCode::SUCCESS), Err)
    }

    async fn propose_patch(
        &self,
        source: &Source,
        program: &CheckedProgram,
        repository: PathBuf,
        cancel: CancellationToken,
    ) -> CommandResult {
        let flags = &self.flags.build;
        let listener = Some(progress::create_activity_listener());
        let context = flags.create_context(source, flags.get_mode(), listener, cancel)?;
        let engine = flags.project.state.open_engine()?;
        let request = self.create_patch_request(&engine, source, program, repository)?;
        let report = engine.propose_patch(&request, context.clone()).await?;
        approval::present_report(&engine, context, report, flags).await
    }

    fn create_patch_request(
        &self,
        engine: &Engine,
        source: &Source,
        program: &CheckedProgram,
        repository: PathBuf,
    ) -> Result<PatchRequest, Failure> {
        let (change, project) = (&self.change, &self.flags.build.project);
        let to_absolute = |path: &PathBuf| path::absolute(path).unwrap_or_else(|_| path.clone());
        Ok(PatchRequest {
            build: self.flags.create_request(source, program.clone()),
            event: change.event.clone(),
            description: change.request.clone().unwrap_or_default(),
            repository,
            selection: Selection {
                include: change.include.clone(),
                read: change.read.clone(),
            },
            is_selected_by_owner: true,
            excluded_paths: Vec::new(),
            capsule: self.load_capsule(engine)?,
            environment_origin: EnvironmentOrigin {
                named: project.environment.environment.as_ref().map(to_absolute),
                source: to_absolute(&source.path),
                docker_context: project.environment.docker_context.clone(),
            },
        })
    }

    fn load_capsule(&self, engine: &Engine) -> Result<Option<Capsule>, Failure> {
        let load = |reference: &PathBuf| match reference.to_str() {
            Some(id) if !reference.exists() && id.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
                engine.find_capsule(id)
            }
            _ => Capsule::read_file(reference),
        };
        self.capsule.as_ref().map(load).transpose()
    }

    fn read_inputs(&self) -> Result<Option<Json>, Failure> {
        let (text, origin) = match (&self.input, &self.input_json) {
            (Some(path), _) => (read_text(path)?, path.display().to_string()),
            (None, Some(text)) => (text.clone(), "--input-json".to_owned()),
            (None, None) => return Ok(None),
        };
        let to_failure = |error| {
            Failure::new(
                ErrorCode::InputInvalid,
                format!("{origin} is not JSON: {error}"),
            )
        };
        Json::parse(text.trim_start_matches(BOM))
            .map(Some)
            .map_err(to_failure)
    }
}
