//! `nexa inspect`: lists the declarations of an agent program.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use nexa_core::agent::HarnessMode;
use serde_json::Value;

use crate::output::{self, BOLD, DIM, escape_control_chars};
use crate::source::Source;
use crate::{CommandResult, agent};

#[derive(Args)]
pub struct Inspect {
    /// The program [default: the only .nx file in this directory]
    file: Option<PathBuf>,
    /// The output format
    #[arg(long, value_enum, default_value_t = Format::Json)]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Json,
    Text,
}

impl Inspect {
    pub fn run_command(self) -> CommandResult {
        let source = Source::read_file(self.file.as_deref())?;
        let report = agent::require_valid(agent::check_source(&source, HarnessMode::Off))?
            .describe_declarations();
        if self.format == Format::Json {
            return output::print_json(&report).map(|()| ExitCode::SUCCESS);
        }
        for (group, members) in &report {
            let Some(members) = members.as_array().filter(|members| !members.is_empty()) else {
                continue;
            };
            output::print_line(format_args!("{BOLD}{group}{BOLD:#}"))?;
            members
                .iter()
                .map(describe_member)
                .try_for_each(output::print_line)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Formats a declaration's name and location, or an import's path.
fn describe_member(member: &Value) -> String {
    let get_text = |pointer| {
        escape_control_chars(
            member
                .pointer(pointer)
                .and_then(Value::as_str)
                .unwrap_or_default(),
        )
    };
    match member.pointer("/source/line") {
        Some(line) => format!(
            "  {}  {DIM}{}:{line}{DIM:#}",
            get_text("/name"),
            get_text("/source/file")
        ),
        None => format!("  {}", get_text("")),
    }
}
