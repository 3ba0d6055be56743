//! The hidden subcommand that removes the containers of a killed `nexa` process.

use std::process::ExitCode;

use clap::Args;

use crate::{CommandResult, runtime};

#[derive(Args)]
pub struct CleanupContainers {
    controller: String,
    docker_context: Option<String>,
}

impl CleanupContainers {
    pub fn run_command(self) -> CommandResult {
        runtime::block_on(async |_| {
            nexa_sandbox::clean_up_containers(&self.controller, self.docker_context.as_deref())
                .await?;
            Ok(ExitCode::SUCCESS)
        })
    }
}
