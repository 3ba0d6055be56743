//! The official TypeScript and Python MCP clients, with the legacy and the current lifecycle.

use std::path::{Path, PathBuf};
use std::process::Command;

use nexa_tests::get_nexa_binary;

use super::*;

const TYPESCRIPT_PACKAGE: &str = "@modelcontextprotocol/client@2.6.0";
const PYTHON_PACKAGE: &str = "mcp==2.4.1";

fn get_install_directory(package: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(package.replace(['@', '/', '='], "-"))
}

fn run_installer(command: &mut Command) {
    Output::from(command.output().unwrap()).assert_success();
}

/// Runs a client script, which makes the calls in its last argument and prints their results.
fn assert_client_completes_program(program: &Path, script: &Path, mode: &str) {
    let project = create_project();
    let calls = json!([
        ["list_goals", {}],
        ["get_task", {"goal": "shout"}],
        ["submit_candidate", {"goal": "shout", "code": WRONG_SHOUT}],
        ["submit_candidate", {"goal": "shout", "code": SHOUT}],
        ["submit_candidate", {"goal": "greet", "code": GREET}],
        ["call_goal", {"goal": "greet", "input_json": r#"{"name": "me"}"#}],
        ["get_task", {"goal": "missing"}],
    ]);
    let mut command = project.create_command(program);
    command
        .arg(script)
        .arg(get_nexa_binary())
        .args([mode, &calls.to_string()]);
    let report = Output::from(command.output().unwrap())
        .assert_success()
        .parse_json();
    assert_eq!(report["tools"][2], "submit_candidate");
    let results = &report["results"];
    assert_eq!(results[0]["goals"][0]["state"], "not_built");
    assert_eq!(results[1]["intent"], "Upper-case the text.");
    assert_field_contains(&results[2], "feedback", "6 of 6 cases failed");
    assert_eq!(results[5]["output_json"], r#""HELLO ME""#);
    assert_eq!(results[6]["error"], "unknown_goal");
    assert_eq!(
        read_lock_entry(&project, "greet")["origin"],
        "agent:official-client"
    );
    project.run_nexa(&["build", "--locked"]).assert_success();
}

#[test]
fn typescript_client_completes_a_program() {
    let directory = get_install_directory(TYPESCRIPT_PACKAGE);
    let flags = [
        "install",
        "--silent",
        "--prefer-offline",
        "--ignore-scripts",
        "--prefix",
    ];
    run_installer(
        Command::new("npm")
            .args(flags)
            .arg(&directory)
            .arg(TYPESCRIPT_PACKAGE),
    );
    let script = directory.join("client.mjs");
    std::fs::write(&script, include_str!("client.mjs")).unwrap();
    for mode in ["legacy", "auto"] {
        assert_client_completes_program(Path::new("node"), &script, mode);
    }
}

#[test]
fn python_client_completes_a_program() {
    let directory = get_install_directory(PYTHON_PACKAGE);
    let python = directory.join("bin/python");
    run_installer(Command::new("python3").args(["-m", "venv"]).arg(&directory));
    run_installer(Command::new(&python).args(["-m", "pip", "install", "--quiet", PYTHON_PACKAGE]));
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("e2e/coding_agents/client.py");
    for mode in ["legacy", "auto"] {
        assert_client_completes_program(&python, &script, mode);
    }
}
