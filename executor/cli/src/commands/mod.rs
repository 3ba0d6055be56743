//! The subcommands. Each module defines one subcommand's flags and output.

mod agent;
mod agent_language;
mod author;
mod build;
mod cache;
mod case;
mod check;
mod cleanup_containers;
mod coding_agent;
mod completions;
mod diff;
mod doctor;
mod export;
mod fmt;
mod harden;
mod init;
mod intent;
mod lsp;
mod open;
mod prepare;
mod run;
mod schema;
mod serve;
mod show;
mod test;

use clap::Subcommand;

use crate::output::Format;
use crate::{CommandResult, runtime};

// `defer` builds only the selected subcommand's flags, which shortens start-up. With it, a doc
// comment on a flags struct would replace the summary below, so those structs use plain comments. A
// new command also needs a group in `help.rs`.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Create a project
    Init(init::Init),
    /// Report errors in source files, without a model or a sandbox
    Check(check::Check),
    /// Format source files
    Fmt(fmt::Fmt),
    /// Generate code for each goal, test it in a sandbox, and lock it
    Build(build::Build),
    /// Run a goal or an agent program, or propose a patch to a repository
    Run(Box<run::Run>),
    /// Show a goal's code and evidence, and why it is stale
    Show(show::Show),
    /// Run the checks against the locked code, or an agent program's `test` blocks
    Test(test::Test),
    /// Search for inputs on which the locked code is wrong, and ask about the best few
    Harden(harden::Harden),
    /// Add a frozen case
    #[command(subcommand)]
    Case(case::Case),
    /// Show the inputs on which the locked code differs from a Git revision's
    Diff(diff::Diff),
    /// Write the locked code as a Python or TypeScript package
    Export(export::Export),
    /// Review, approve and apply patches; manage revisions, activities and capsules
    #[command(subcommand)]
    Open(open::Open),
    /// Serve the author protocol: JSON-RPC on stdin and stdout
    Author(author::Author),
    /// Serve a coding agent: the Model Context Protocol on stdin and stdout
    Mcp(coding_agent::Mcp),
    /// Print what a goal's code must do, or list the goals
    Task(coding_agent::Task),
    /// Test a file's code for a goal, and lock it if it passes
    Submit(coding_agent::Submit),
    /// Install the environment's pinned Python packages for its sandbox
    Prepare(prepare::Prepare),
    /// Serve the playground and an HTTP API on this machine
    Serve(serve::Serve),
    /// Diagnose the sandbox, model and store configuration
    Doctor(doctor::Doctor),
    /// Run one agent with checkpoints, for approval and resumption
    Agent(Box<agent::RunAgent>),
    /// Check an agent program against its .nxintent scenarios
    #[command(subcommand)]
    Intent(intent::Intent),
    /// Manage the replies that agents have cached
    #[command(subcommand)]
    Cache(cache::Cache),
    #[command(flatten)]
    AgentLanguage(agent_language::Command),
    /// Run the language server
    Lsp(lsp::Lsp),
    /// Print the JSON Schema of environment files
    Schema,
    /// Print a shell's completion script
    Completions(completions::Completions),
    #[command(name = runtime::CLEANUP_SUBCOMMAND, hide = true)]
    CleanupContainers(cleanup_containers::CleanupContainers),
}

impl Command {
    pub fn run_command(self) -> CommandResult {
        match self {
            Self::Init(command) => command.run_command(),
            Self::Check(command) => command.run_command(),
            Self::Fmt(command) => command.run_command(),
            Self::Build(command) => command.run_command(),
            Self::Run(command) => command.run_command(),
            Self::Show(command) => command.run_command(),
            Self::Test(command) => command.run_command(),
            Self::Harden(command) => command.run_command(),
            Self::Case(command) => command.run_command(),
            Self::Diff(command) => command.run_command(),
            Self::Export(command) => command.run_command(),
            Self::Open(command) => command.run_command(),
            Self::Author(command) => command.run_command(),
            Self::Mcp(command) => command.run_command(),
            Self::Task(command) => command.run_command(),
            Self::Submit(command) => command.run_command(),
            Self::Prepare(command) => command.run_command(),
            Self::Serve(command) => command.run_command(),
            Self::Doctor(command) => command.run_command(),
            Self::Agent(command) => command.run_command(),
            Self::Intent(command) => command.run_command(),
            Self::Cache(command) => command.run_command(),
            Self::AgentLanguage(command) => command.run_command(),
            Self::Lsp(command) => command.run_command(),
            Self::Schema => schema::print_schema(),
            Self::Completions(command) => command.run_command(),
            Self::CleanupContainers(command) => command.run_command(),
        }
    }

    /// Returns the format for failures, which is JSON if the command's result is JSON.
    pub fn get_error_format(&self) -> Format {
        match self {
            Self::Init(_) => Format::Text,
            Self::Check(command) => Format::from_json_flag(command.is_json()),
            Self::Fmt(_) | Self::Lsp(_) | Self::Schema | Self::Completions(_) => Format::Text,
            Self::Build(command) => Format::from_json_flag(command.flags.json),
            Self::Run(_) | Self::Open(_) | Self::Author(_) => Format::Json,
            Self::Show(command) => Format::from_json_flag(command.json),
            Self::Test(command) => Format::from_json_flag(command.json),
            Self::Harden(command) => Format::from_json_flag(command.json),
            Self::Case(case::Case::Add(command)) => Format::from_json_flag(command.json),
            Self::Diff(command) => Format::from_json_flag(command.json),
            Self::Export(command) => Format::from_json_flag(command.json),
            Self::Mcp(_) => Format::Text,
            Self::Task(command) => Format::from_json_flag(command.json),
            Self::Submit(command) => Format::from_json_flag(command.json),
            Self::Prepare(command) => Format::from_json_flag(command.json),
            Self::Serve(command) => Format::from_json_flag(command.json),
            Self::Doctor(command) => Format::from_json_flag(command.json),
            Self::Agent(_) => Format::Json,
            Self::Intent(command) => Format::from_json_flag(command.is_json()),
            Self::Cache(_) | Self::CleanupContainers(_) => Format::Text,
            Self::AgentLanguage(command) => command.get_error_format(),
        }
    }
}
