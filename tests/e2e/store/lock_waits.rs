//! SIGINT and SIGTERM end a command that is waiting for another process's lock.

use std::fs::{self, File};
use std::path::Path;
use std::process::Stdio;

use nexa_store::DEFAULT_PATH;
use nexa_tests::{Output, Project, wait_until};
use rusqlite::Connection;
use rustix::process::{Pid, Signal, kill_process};

use super::create_project;

/// Signals a build once it has opened `locked_path`. The lock outlives the build.
fn assert_signals_cancel_build(project: &Project, locked_path: &Path) {
    let locked_path = locked_path.canonicalize().unwrap();
    for signal in [Signal::INT, Signal::TERM] {
        let mut command = project.create_nexa_command(&["build"]);
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        wait_until("the build has opened the locked file", || {
            let descriptors = fs::read_dir(format!("/proc/{}/fd", child.id())).unwrap();
            let mut targets = descriptors
                .flatten()
                .flat_map(|entry| entry.path().read_link());
            targets.any(|target| target == locked_path)
        });
        kill_process(Pid::from_child(&child), signal).unwrap();
        wait_until("the build has exited", || {
            child.try_wait().unwrap().is_some()
        });
        Output::from(child.wait_with_output().unwrap()).assert_exit_code(130);
        assert!(!project.path("p.nx.lock").exists());
    }
}

#[test]
fn signal_cancels_a_wait_for_an_sqlite_lock() {
    // The first statement blocks writers, and the second also blocks readers.
    for sql in [
        "BEGIN IMMEDIATE",
        "PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE",
    ] {
        let project = create_project();
        project.run_nexa(&["show"]).assert_success();
        let connection = Connection::open(project.path(DEFAULT_PATH)).unwrap();
        connection.execute_batch(sql).unwrap();
        assert_signals_cancel_build(&project, &project.path(DEFAULT_PATH));
    }
}

#[test]
fn signal_cancels_a_wait_for_the_store_creation_lock() {
    let project = create_project();
    project.run_nexa(&["show"]).assert_success();
    fs::remove_file(project.path(DEFAULT_PATH)).unwrap();
    let mut lock_files = fs::read_dir(project.path(&format!("{DEFAULT_PATH}.locks"))).unwrap();
    let lock_path = lock_files.next().unwrap().unwrap().path();
    let lock_file = File::open(&lock_path).unwrap();
    lock_file.lock().unwrap();
    assert_signals_cancel_build(&project, &lock_path);
}

#[test]
fn signal_cancels_a_wait_for_the_lockfile_directory() {
    let project = create_project();
    let directory = File::open(project.directory()).unwrap();
    directory.lock().unwrap();
    assert_signals_cancel_build(&project, &project.directory());
}
