//! The commands that apply only to agent programs.

mod bridge;
mod inspect;
mod reports;

use std::ffi::OsString;

use clap::{Args, Subcommand};
use nexa_core::error::{ErrorCode, Failure};

use crate::CommandResult;
use crate::output::Format;

#[derive(Subcommand)]
pub enum Command {
    /// Report whether an agent program is valid
    Validate(reports::Validate),
    /// Check an agent program against the harness rules
    HarnessCheck(reports::HarnessCheck),
    /// Check an agent program and its type annotations
    Lint(reports::Lint),
    /// List the declarations of an agent program
    Inspect(inspect::Inspect),
    /// Serve the Python module that `nexa build` writes
    #[command(hide = true)]
    PythonBridge,
    #[command(hide = true)]
    Routes(UnsupportedArgs),
    #[command(hide = true)]
    Jobs(UnsupportedArgs),
    #[command(hide = true)]
    Workers(UnsupportedArgs),
}

/// The arguments of a web server or job queue command, which fails with `unsupported_feature`.
#[derive(Args)]
pub struct UnsupportedArgs {
    #[arg(allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

impl Command {
    pub fn run_command(self) -> CommandResult {
        match self {
            Self::Validate(command) => command.run_command(),
            Self::HarnessCheck(command) => command.run_command(),
            Self::Lint(command) => command.run_command(),
            Self::Inspect(command) => command.run_command(),
            Self::PythonBridge => bridge::serve_bridge(),
            Self::Routes(_) => Err(create_unsupported_error("nexa routes", "the web server")),
            Self::Jobs(_) => Err(create_unsupported_error("nexa jobs", "background jobs")),
            Self::Workers(_) => Err(create_unsupported_error("nexa workers", "background jobs")),
        }
    }

    pub fn get_error_format(&self) -> Format {
        Format::from_json_flag(match self {
            Self::Validate(command) => command.json,
            Self::HarnessCheck(command) => command.json,
            Self::Lint(_)
            | Self::Inspect(_)
            | Self::PythonBridge
            | Self::Routes(_)
            | Self::Jobs(_)
            | Self::Workers(_) => false,
        })
    }
}

pub fn create_unsupported_error(command: &str, feature: &str) -> Failure {
    let message = format!("`{command}`, for {feature} of language 2.4, is not supported");
    Failure::new(ErrorCode::UnsupportedFeature, message)
}
