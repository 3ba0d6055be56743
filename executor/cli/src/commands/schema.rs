//! `nexa schema`: prints the JSON Schema of environment files.

use std::process::ExitCode;

use nexa_core::open::environment::Environment;

use crate::{CommandResult, output};

pub fn print_schema() -> CommandResult {
    output::print_line(format_args!("{:#}", Environment::generate_schema()))?;
    Ok(ExitCode::SUCCESS)
}
