//! `nexa author`: serves the author protocol on stdin and stdout.

use std::path::Path;
use std::process::ExitCode;

use clap::Args;
use nexa_core::error::{ErrorCode, Failure};
use tokio::io::{BufReader, stdin, stdout};

use crate::args::{EnvironmentFlags, StateFlag};
use crate::{CommandResult, runtime};

#[derive(Args)]
#[command(mut_arg("environment", |flag| flag.help("The environment file; required to resolve goals")))]
pub struct Author {
    #[command(flatten)]
    environment: EnvironmentFlags,
    #[command(flatten)]
    state: StateFlag,
}

impl Author {
    pub fn run_command(self) -> CommandResult {
        let environment_path = self.environment.environment.as_ref();
        let environment = environment_path
            .map(|_| self.environment.load_environment(Path::new("")))
            .transpose()?;
        let engine = self.state.open_engine()?;
        runtime::block_on(async |cancel| {
            let served = nexa_rpc::author::serve_requests(
                BufReader::new(stdin()),
                stdout(),
                engine,
                environment,
                &cancel,
            );
            let to_failure = |error| {
                Failure::new(
                    ErrorCode::OutputFailed,
                    format!("cannot communicate with the client over stdin and stdout: {error}"),
                )
            };
            served.await.map(|()| ExitCode::SUCCESS).map_err(to_failure)
        })
    }
}
