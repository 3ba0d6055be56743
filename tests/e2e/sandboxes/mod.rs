//! Sandboxes through the CLI: Docker engines, killed controllers and packages. The behaviour of a
//! candidate inside a sandbox is tested in `executor/sandbox`.

#[cfg(feature = "docker")]
pub mod docker;
mod embedded;
mod engines;
mod interpreters;
mod node;
mod packages;
#[cfg(feature = "docker")]
mod remote_engines;
mod selection;
mod values;

use std::env;

use nexa_tests::{Output, Project};
use serde_json::{Value, json};

const BUILD: [&str; 2] = ["build", "p.nx"];
const SLEEP_EXPRESSION: &str = "__import__('time').sleep(25)";

/// Returns a project whose only goal returns the Python `expression`.
fn create_project(expression: &str, environment: &Value) -> Project {
    let project = Project::new();
    write_goal(
        &project,
        &format!("def solve(inputs):\n    return {expression}\n"),
    );
    project.write_json("nexa.json", environment);
    project
}

fn write_goal(project: &Project, code: &str) {
    let clauses = format!(
        "capabilities [sandbox.exec] implementation python {}",
        json!(code)
    );
    let goal = format!(r#"goal g() -> Json {{ intent "Run." {clauses} }}"#);
    project.write_file("p.nx", format!(r#"language "3.0" program P {{ {goal} }}"#));
}

#[track_caller]
fn run_shell(project: &Project, script: &str) {
    let output = project.create_command("sh").args(["-ec", script]).output();
    Output::from(output.unwrap()).assert_success();
}

/// Puts a shell script called `name` first on the project's `PATH`.
fn override_program(project: &mut Project, name: &str, script: &str) {
    project.write_file("script", format!("#!/bin/sh\n{script}\n"));
    // A child process creates the executable: a descriptor that a concurrent test's `fork`
    // inherited from this one would cause ETXTBSY. Root's sandbox reaches it as `nobody`.
    run_shell(
        project,
        &format!("mkdir -p bin; install script bin/{name}; chmod o+x .. . bin"),
    );
    let path = format!(
        "{}:{}",
        project.path("bin").display(),
        env::var("PATH").unwrap()
    );
    project.set_variable("PATH", path);
}

#[track_caller]
fn build_and_get_value(project: &Project) -> Value {
    let artifact = project
        .run_nexa(&["build", "p.nx", "--json"])
        .assert_success()
        .parse_json();
    serde_json::from_str(artifact["results"][0]["output_json"].as_str().unwrap()).unwrap()
}
