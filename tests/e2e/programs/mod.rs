//! Realistic programs: records, exceptions, goals that call other goals, and their export.

#[cfg(feature = "registries")]
mod billing;
mod case_files;
mod composition;
mod export;
mod includes;
mod native;
mod readme;
mod teams;
#[cfg(feature = "registries")]
mod tutorial;
mod types;
mod typescript_export;

use nexa_tests::{Output, Project};

fn run_python(project: &Project, arguments: &[&str]) -> Output {
    project
        .create_command("python3")
        .arg("-B")
        .args(arguments)
        .output()
        .unwrap()
        .into()
}

fn run_git(project: &Project, arguments: &[&str]) -> Output {
    let identity = [
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.invalid",
        "-c",
        "commit.gpgsign=false",
    ];
    Output::from(
        project
            .create_command("git")
            .args(identity)
            .args(arguments)
            .output()
            .unwrap(),
    )
    .assert_success()
}

/// Calls `goal` with the JSON `inputs`, and returns its output as JSON text.
#[track_caller]
fn call_goal(project: &Project, goal: &str, inputs: &str) -> String {
    let report = project
        .run_nexa(&["run", "--goal", goal, "--input-json", inputs])
        .assert_success()
        .parse_json();
    report["result"]["output_json"].as_str().unwrap().to_owned()
}
