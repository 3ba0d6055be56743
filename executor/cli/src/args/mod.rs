//! Flags that several commands share.

mod build;

use std::path::{Path, PathBuf};

use clap::Args;
use nexa_core::error::Failure;
use nexa_core::open::program::list_case_files;
use nexa_engine::ops::{Budget, Engine, EnvironmentFile, LoadedEnvironment};

use crate::source::Source;
pub use build::{BuildFlags, ProjectFlags, RevisionFlags};

#[derive(Args, Clone)]
pub struct StateFlag {
    /// The SQLite store for evidence and records
    #[arg(long, value_name = "FILE", default_value = nexa_store::DEFAULT_PATH)]
    pub state: PathBuf,
}

impl StateFlag {
    pub fn open_engine(&self) -> Result<Engine, Failure> {
        Engine::open(&self.state)
    }

    pub fn open_allowing_read_only(&self) -> Result<Engine, Failure> {
        Engine::open_allowing_read_only(&self.state)
    }
}

#[derive(Args, Clone)]
pub struct EnvironmentFlags {
    /// The environment file [default: nexa.json beside the source]
    #[arg(long, value_name = "FILE")]
    pub environment: Option<PathBuf>,
    /// The Docker context [default: the current context]
    #[arg(long, value_name = "NAME")]
    pub docker_context: Option<String>,
}

impl EnvironmentFlags {
    pub fn load_file(&self, source: &Path) -> Result<EnvironmentFile, Failure> {
        EnvironmentFile::load_for_source(self.environment.as_deref(), source)
    }

    /// Returns the paths that a build of `source` reads, except the lockfile. They need not exist.
    pub fn list_input_paths(&self, source: &Path) -> Vec<PathBuf> {
        let environment = self
            .environment
            .clone()
            .unwrap_or_else(|| EnvironmentFile::get_default_path(source));
        let requirements = self
            .load_file(source)
            .ok()
            .and_then(|file| file.get_requirements_path());
        let checked = Source::read_file(Some(source))
            .ok()
            .map(|source| source.check_source());
        let included = checked
            .iter()
            .flat_map(|checked| &checked.included)
            .map(|file| PathBuf::from(&*file.path));
        let goals = checked
            .iter()
            .flat_map(|checked| &checked.program)
            .flat_map(|program| &program.goals);
        let case_files = goals
            .flat_map(|goal| &goal.checks)
            .flat_map(|check| list_case_files(check))
            .flatten();
        [source.to_owned(), environment]
            .into_iter()
            .chain(requirements)
            .chain(included)
            .chain(case_files.map(|name| source.with_file_name(name)))
            .collect()
    }

    pub fn load_environment(&self, source: &Path) -> Result<LoadedEnvironment, Failure> {
        LoadedEnvironment::new(self.load_file(source)?, self.docker_context.clone())
    }
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Budget (each flag limits the entire command)")]
pub struct BudgetFlags {
    /// Maximum model requests, including reviews and retries [default: 4 for each goal]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub max_model_calls: Option<i64>,
    /// Maximum input and output tokens [default: 12 times --max-output-tokens, for each goal]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub max_tokens: Option<i64>,
    /// Maximum tokens in one reply [default: 16384 for a hosted model, 4096 for a local one]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub max_output_tokens: Option<i64>,
    /// Time limit [default: 600 for each goal, 1200 with a local model]
    #[arg(long, value_name = "SECONDS", allow_negative_numbers = true)]
    pub timeout: Option<f64>,
}

impl BudgetFlags {
    /// Maps a negative count to an out-of-range value, which `Budget::validate` then rejects.
    pub fn to_budget(&self) -> Budget {
        Budget {
            max_model_calls: self
                .max_model_calls
                .map(|calls| calls.try_into().unwrap_or(u32::MAX)),
            max_tokens: self.max_tokens.map(|tokens| tokens.try_into().unwrap_or(0)),
            max_output_tokens: self
                .max_output_tokens
                .map(|tokens| tokens.try_into().unwrap_or(0)),
            timeout_seconds: self.timeout,
        }
    }
}

impl BudgetFlags {
    /// Reduces the limits that are set, for a command that runs several operations.
    pub fn deduct_usage(&mut self, usage: nexa_engine::ops::BuildUsage) {
        let tokens = i64::try_from(usage.total_tokens()).unwrap_or(i64::MAX);
        self.max_model_calls = self
            .max_model_calls
            .map(|limit| limit.saturating_sub(usage.model_calls.into()).max(0));
        self.max_tokens = self
            .max_tokens
            .map(|limit| limit.saturating_sub(tokens).max(1));
    }
}
