//! The `nexa` command: parses arguments, calls an operation of another crate, and prints the result.

mod agent;
mod approval;
mod args;
mod commands;
mod diagnostics;
mod discovery;
mod help;
mod logging;
mod output;
mod progress;
mod runtime;
mod source;

use std::process::ExitCode;

use clap::{ArgAction, CommandFactory, FromArgMatches, Parser};
use nexa_core::error::Failure;

/// Checking and digesting make many small allocations, for which mimalloc is faster.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A command's exit code, or a failure that has not been printed yet.
type CommandResult = Result<ExitCode, Failure>;

/// Typed contracts in; tested, locked code out.
#[derive(Parser)]
#[command(name = "nexa", display_name = "Nexa", version = concat!("v", env!("CARGO_PKG_VERSION")))]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
    /// Log to stderr: -v for info, -vv for debug, -vvv for trace. NEXA_LOG filters by module
    #[arg(short, long, global = true, action = ArgAction::Count, help_heading = "Global options")]
    verbose: u8,
}

fn main() -> ExitCode {
    nexa_engine::enable_typescript_checks();
    let matches = help::group_commands(Cli::command()).get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let format = cli.command.get_error_format();
    logging::install_subscriber(cli.verbose)
        .and_then(|()| {
            tracing::info!(
                command = matches.subcommand_name(),
                version = env!("CARGO_PKG_VERSION"),
                "command started"
            );
            cli.command.run_command()
        })
        .unwrap_or_else(|failure| output::print_failure(&failure, format))
}
