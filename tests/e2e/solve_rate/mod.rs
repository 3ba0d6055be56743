//! Tests of prompts for small models, the solve-rate script and the recorded examples.

mod examples;
mod measurement;
mod prompts;

use nexa_tests::{Output, Project, get_nexa_binary, get_repository_root};

/// Runs `scripts/{name}` with `arguments` in the project directory.
fn run_script(project: &Project, name: &str, arguments: &[&str]) -> Output {
    let mut command = project.create_command(get_repository_root().join("scripts").join(name));
    command.env("NEXA_BIN", get_nexa_binary()).args(arguments);
    command.output().unwrap().into()
}
