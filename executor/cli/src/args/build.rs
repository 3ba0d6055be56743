//! The flags of the commands that build a program, and their translation into engine requests.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::Args;
use nexa_core::error::Failure;
use nexa_core::open::CheckedProgram;
use nexa_core::open::lock::LOCK_EXTENSION;
use nexa_engine::ops::{
    BuildRequest, Listener, Lockfile, Mode, OperationContext, OperationOptions, RefreshPolicy,
};
use tokio_util::sync::CancellationToken;

use super::{BudgetFlags, EnvironmentFlags, StateFlag};
use crate::source::Source;

// The paths of a program's environment file, store and lockfile.
#[derive(Args, Clone)]
pub struct ProjectFlags {
    #[command(flatten)]
    pub environment: EnvironmentFlags,
    #[command(flatten)]
    pub state: StateFlag,
    /// The lockfile [default: the source's path with the extension .nx.lock]
    #[arg(long, value_name = "FILE")]
    pub lock: Option<PathBuf>,
}

impl ProjectFlags {
    /// Returns the context of a command that has no budget flags.
    pub fn create_context(
        &self,
        source: &Source,
        listener: Option<Listener>,
        cancel: CancellationToken,
    ) -> Result<OperationContext, Failure> {
        Ok(OperationContext {
            environment: self.environment.load_environment(&source.path)?,
            options: OperationOptions {
                listener,
                cancel,
                ..OperationOptions::default()
            },
        })
    }

    pub fn get_lockfile_path(&self, source: &Source) -> PathBuf {
        self.lock
            .clone()
            .unwrap_or_else(|| source.path.with_extension(LOCK_EXTENSION))
    }
}

// The flags that `build`, `run` and `open revise` share. See also `agent::reject_goal_flags`.
#[derive(Args, Clone)]
pub struct BuildFlags {
    #[command(flatten)]
    pub project: ProjectFlags,
    /// Replay the lockfile without calling a model, and fail if it is out of date
    #[arg(long)]
    pub locked: bool,
    /// Ignore cached code and check results, for GOAL or for all goals
    #[arg(long, value_name = "GOAL", num_args = 0..=1, default_missing_value = "", conflicts_with = "locked")]
    pub fresh: Vec<String>,
    /// Maximum number of goals to resolve concurrently
    #[arg(long, short, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Write the model's replies to a file that the `fixture` protocol replays
    #[arg(long, value_name = "FILE", conflicts_with = "locked")]
    pub record: Option<PathBuf>,
    /// The id under which revisions and answers are stored [default: the source's name without .nx]
    #[arg(long, value_name = "ID")]
    pub program_id: Option<String>,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub budget: BudgetFlags,
}

impl BuildFlags {
    pub fn get_mode(&self) -> Mode {
        if self.locked {
            Mode::Locked
        } else {
            Mode::Resolve
        }
    }

    /// Reads the source `file`. In `--fresh main.nx` the parser takes the path for a goal name, so
    /// without a `file`, a value of `--fresh` that cannot be a goal name is the source.
    pub fn read_source(&mut self, file: Option<PathBuf>) -> Result<Source, Failure> {
        let file = file.or_else(|| {
            let path = self
                .fresh
                .iter_mut()
                .find(|value| value.contains(['.', '/']))?;
            Some(std::mem::take(path).into())
        });
        Source::read_file(file.as_deref())
    }

    pub fn create_context(
        &self,
        source: &Source,
        mode: Mode,
        listener: Option<Listener>,
        cancel: CancellationToken,
    ) -> Result<OperationContext, Failure> {
        self.create_context_at(&source.path, mode, listener, cancel)
    }

    /// Like [`Self::create_context`], for a source that is not read.
    pub fn create_context_at(
        &self,
        source_path: &Path,
        mode: Mode,
        listener: Option<Listener>,
        cancel: CancellationToken,
    ) -> Result<OperationContext, Failure> {
        let budget = self.budget.to_budget();
        budget.validate_ranges()?;
        let mut environment = self.project.environment.load_environment(source_path)?;
        if let Some(path) = self.record.clone().filter(|_| mode == Mode::Resolve) {
            environment = environment.with_recording(path)?;
        }
        let options = OperationOptions {
            budget,
            mode,
            jobs: self.jobs.map(usize::from),
            listener,
            cancel,
        };
        Ok(OperationContext {
            environment,
            options,
        })
    }

    pub fn create_request(&self, source: &Source, program: CheckedProgram) -> BuildRequest {
        BuildRequest {
            source_file: Some(source.path.clone()),
            program_id: self.program_id.clone(),
            lockfile: Lockfile::Path(self.project.get_lockfile_path(source)),
            refresh: self.get_refresh_policy(),
            ..BuildRequest::new(program)
        }
    }

    pub fn get_refresh_policy(&self) -> RefreshPolicy {
        match self.fresh.as_slice() {
            [] => RefreshPolicy::None,
            goals if goals.iter().any(String::is_empty) => RefreshPolicy::All,
            goals => RefreshPolicy::Goals(goals.to_vec()),
        }
    }
}

// The flags of a build that becomes its program's active revision.
#[derive(Args, Clone)]
pub struct RevisionFlags {
    /// Fail unless this is the program's current revision
    #[arg(long, value_name = "ID")]
    pub expected_revision: Option<String>,
    #[command(flatten)]
    pub build: BuildFlags,
}

impl RevisionFlags {
    pub fn create_request(&self, source: &Source, program: CheckedProgram) -> BuildRequest {
        BuildRequest {
            expected_revision: self.expected_revision.clone().into(),
            ..self.build.create_request(source, program)
        }
    }
}
