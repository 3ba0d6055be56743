//! `nexa cache`: manages the reply cache of agents.

use std::path::Path;
use std::process::ExitCode;

use clap::Subcommand;
use nexa_agent::{CACHE_DIRECTORY, clear_cache};
use nexa_core::error::{ErrorCode, Failure};

use crate::CommandResult;
use crate::output::{self, format_count};

#[derive(Subcommand)]
pub enum Cache {
    /// Remove the replies cached in the working directory
    Clear {
        /// Also remove the conversations of agents with persistent memory
        #[arg(long)]
        all: bool,
    },
}

impl Cache {
    pub fn run_command(self) -> CommandResult {
        let Self::Clear { all } = self;
        let cleared = clear_cache(Path::new(""), all).map_err(|error| {
            Failure::new(
                ErrorCode::FileUnwritable,
                format!("cannot clear {CACHE_DIRECTORY}: {error}"),
            )
        })?;
        output::print_line(format_args!(
            "Removed {} from {CACHE_DIRECTORY}",
            format_count(cleared.removed, "file")
        ))?;
        if cleared.memories_kept > 0 {
            output::print_line(format_args!(
                "Kept the memory of {}; --all removes that too",
                format_count(cleared.memories_kept, "agent")
            ))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
