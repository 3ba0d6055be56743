//! `nexa case add`: records an input and its answer as a frozen case.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgGroup, Args, Subcommand};
use nexa_engine::ops::{Engine, NewCase};

use crate::args::EnvironmentFlags;
use crate::source::Source;
use crate::{CommandResult, output};

#[derive(Subcommand)]
pub enum Case {
    /// Append a case to the goal's file in checks/, and add the `ensure` if there is none
    Add(AddCase),
}

#[derive(Args)]
#[command(group(ArgGroup::new("answer").required(true)))]
pub struct AddCase {
    /// The program [default: the only .nx file in this directory]
    file: Option<PathBuf>,
    /// The goal that the case belongs to
    #[arg(long, value_name = "NAME")]
    goal: String,
    /// The arguments, as a JSON object
    #[arg(long, value_name = "TEXT")]
    input_json: String,
    /// The correct result, as JSON
    #[arg(
        long,
        value_name = "TEXT",
        group = "answer",
        allow_hyphen_values = true
    )]
    expected_json: Option<String>,
    /// The class of the exception that the call must raise
    #[arg(long, value_name = "NAME", group = "answer")]
    raises: Option<String>,
    /// The goal need not handle this input, and `harden` does not ask about similar ones
    #[arg(long, group = "answer")]
    out_of_domain: bool,
    /// A comment that is stored with the case
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    note: Option<String>,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    environment: EnvironmentFlags,
}

impl Case {
    pub fn run_command(self) -> CommandResult {
        let Self::Add(flags) = self;
        let source = Source::read_file(flags.file.as_deref())?;
        let case = NewCase {
            goal: flags.goal,
            input_json: flags.input_json,
            expected_json: flags.expected_json,
            raises: flags.raises,
            out_of_domain: flags.out_of_domain,
            note: flags.note,
        };
        let environment = flags.environment.load_environment(&source.path)?;
        let added = Engine::add_case(
            || Source::read_file(Some(&source.path))?.require_program(),
            &source.path,
            &case,
            environment,
        )?;
        if flags.json {
            output::print_json(&added)?;
        } else if added.is_duplicate {
            output::print_line(format_args!("`{}` already has this case.", case.goal))?;
        } else {
            let ensure = added
                .needs_ensure
                .then(|| format!(", and `ensure {}` to `{}`", added.check, case.goal));
            output::print_line(format_args!(
                "Added the case to {}{}. Run `nexa build`.",
                added.file,
                ensure.unwrap_or_default()
            ))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
