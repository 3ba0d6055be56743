//! `nexa completions`: prints a shell completion script.

use std::process::ExitCode;

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::{Cli, CommandResult, output};

#[derive(Args)]
pub struct Completions {
    /// The shell to generate the script for
    shell: Shell,
}

impl Completions {
    pub fn run_command(self) -> CommandResult {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "nexa", &mut script);
        output::print_line(String::from_utf8_lossy(&script).trim_end())?;
        Ok(ExitCode::SUCCESS)
    }
}
