//! Commands on read-only bind mounts, which bubblewrap creates without root.

use std::fs;
use std::path::PathBuf;

use nexa_store::DEFAULT_PATH;
use nexa_tests::{Output, Project, get_nexa_binary};
use rusqlite::Connection;

use super::create_project;

const UP_TO_DATE: &str = "up to date";
const UNCHECKED: &str = "`nexa build --locked` checks it here";

fn run_with_mounts(project: &Project, read_only_paths: &[PathBuf], arguments: &[&str]) -> Output {
    let mut command = project.create_command("bwrap");
    command.args(["--dev-bind", "/", "/"]);
    for path in read_only_paths {
        command.arg("--ro-bind").args([path, path]);
    }
    command.arg(get_nexa_binary()).args(arguments);
    command.output().unwrap().into()
}

fn assert_commands_succeed(project: &Project, read_only_paths: &[PathBuf], expected_status: &str) {
    let run = |arguments| run_with_mounts(project, read_only_paths, arguments).assert_success();
    run(&["show"]).assert_stdout_contains(expected_status);
    let artifact = run(&["build", "--locked", "--json"]).parse_json();
    assert_eq!(artifact["results"][0]["output_json"], "42");
}

fn create_built_project() -> Project {
    let project = create_project();
    project.run_nexa(&["build"]).assert_success();
    project
}

#[test]
fn read_only_store_provides_its_evidence() {
    let project = create_built_project();
    assert!(!project.path(&format!("{DEFAULT_PATH}-wal")).exists());
    assert_commands_succeed(&project, &[project.directory()], UP_TO_DATE);
    assert_commands_succeed(
        &project,
        &[project.directory(), project.home_directory()],
        UP_TO_DATE,
    );
}

#[test]
fn read_only_store_provides_evidence_from_its_write_ahead_log() {
    let project = create_project();
    project.run_nexa(&["show"]).assert_success();
    // An open connection prevents the checkpoint at the end of the build.
    let connection = Connection::open(project.path(DEFAULT_PATH)).unwrap();
    connection
        .execute_batch("BEGIN; SELECT * FROM entries")
        .unwrap();
    project.run_nexa(&["build"]).assert_success();
    assert_commands_succeed(&project, &[project.directory()], UP_TO_DATE);

    // These copies match a backup, and the files that a killed process leaves.
    for suffixes in [&["", "-wal"][..], &["", "-wal", "-shm"]] {
        let mut copy = create_project();
        let state_directory = project.home_directory().join("state");
        copy.set_variable("XDG_STATE_HOME", state_directory.to_str().unwrap());
        copy.write_file("p.nx.lock", project.read_file("p.nx.lock"));
        for suffix in suffixes {
            let name = format!("{DEFAULT_PATH}{suffix}");
            copy.write_file(&name, fs::read(project.path(&name)).unwrap());
        }
        assert_commands_succeed(&copy, &[copy.directory()], UP_TO_DATE);
    }
}

#[test]
fn read_only_project_without_a_store_is_verified() {
    let project = create_built_project();
    fs::remove_dir_all(project.path(".nexa")).unwrap();
    assert_commands_succeed(&project, &[project.directory()], UNCHECKED);
}

#[test]
fn read_only_home_without_a_key_trusts_no_stored_evidence() {
    let project = create_built_project();
    fs::remove_dir_all(project.home_directory()).unwrap();
    fs::create_dir(project.home_directory()).unwrap();
    assert_commands_succeed(&project, &[project.home_directory()], UNCHECKED);
    assert_commands_succeed(
        &project,
        &[project.directory(), project.home_directory()],
        UNCHECKED,
    );
}

#[test]
fn read_only_store_fails_an_unlocked_build_with_its_path_and_a_working_hint() {
    let project = create_built_project();
    let run = |arguments| run_with_mounts(&project, &[project.directory()], arguments);
    run(&["build"])
        .assert_error_code("store_unavailable")
        .assert_stderr_contains(project.path(DEFAULT_PATH).to_str().unwrap())
        .assert_stderr_contains("pass --state");
    let writable_path = project.home_directory().join("store.sqlite3");
    run(&["build", "--state", writable_path.to_str().unwrap()]).assert_success();
}

#[test]
fn read_only_non_store_file_is_rejected() {
    let project = create_built_project();
    project.write_file(DEFAULT_PATH, "not a database\n".repeat(50));
    run_with_mounts(&project, &[project.directory()], &["show"])
        .assert_error_code("unsupported_schema");
}
