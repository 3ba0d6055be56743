//! The disk fills up during a command. Each test re-executes itself on a small tmpfs.

use std::env;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::process::Command;

use fastrand::Rng;
use nexa_tests::{Output, get_nexa_binary};

use super::agent::AgentRun;
use super::apply::Apply;
use super::build::{Build, Embedded};
use super::case_add::CaseAdd;
use super::harden::Harden;
use super::migration::{LockfileMigration, MemoryMigration};
use super::save::Save;
use super::{Job, Progress, assert_recovery, run_rounds, start_job, wait_for_exit};

const DISK_BYTES: u64 = 16 << 20;
const ON_SMALL_DISK: &str = "NEXA_TEST_ON_SMALL_DISK";

fn run_with_full_disk<J: Job>(test_name: &str) {
    run_full_disk_rounds(test_name, |random| {
        let job = J::set_up();
        let filler = fill_disk(random);
        let process = wait_for_exit(start_job(&job));
        drop(filler);
        let has_failed = process.output.exit_code != Some(0);
        if has_failed {
            assert_eq!(process.output.exit_code, Some(1), "{}", process.output);
            assert_reports_full_disk(&process.output.to_string());
        }
        (has_failed, assert_recovery(&job, &process))
    });
}

/// Runs the rounds of `test_name` on a small disk. `round` returns whether its operation failed,
/// which at least one must, and its progress.
fn run_full_disk_rounds(test_name: &str, mut round: impl FnMut(&mut Rng) -> (bool, Progress)) {
    if env::var_os(ON_SMALL_DISK).is_none() {
        return run_on_small_disk(test_name);
    }
    let mut failure_count = 0;
    run_rounds(|random| {
        let (has_failed, progress) = round(random);
        failure_count += u32::from(has_failed);
        progress
    });
    assert!(failure_count > 0, "no round ran out of disk space");
}

/// Returns a temporary file that leaves between 0 bytes and 1 MiB free. Every job fits in 1 MiB.
fn fill_disk(random: &mut Rng) -> File {
    let mut filler = tempfile::tempfile().unwrap();
    let copy_result = io::copy(&mut io::repeat(1).take(DISK_BYTES + 1), &mut filler);
    assert_eq!(copy_result.unwrap_err().kind(), ErrorKind::StorageFull);
    let free_bytes = (random.f64().powi(2) * f64::from(1 << 20)) as u64;
    let size = filler.metadata().unwrap().len();
    filler.set_len(size - free_bytes).unwrap();
    filler
}

#[track_caller]
fn assert_reports_full_disk(text: &str) {
    assert!(
        text.contains("disk is full") || text.contains("No space left"),
        "{text}"
    );
}

/// Runs `test_name` on a tmpfs that bubblewrap mounts in a new namespace, which needs no root.
fn run_on_small_disk(test_name: &str) {
    let disk = tempfile::tempdir().unwrap();
    let output = Command::new("bwrap")
        .args([
            "--dev-bind",
            "/",
            "/",
            "--size",
            &DISK_BYTES.to_string(),
            "--tmpfs",
        ])
        .arg(disk.path())
        .arg(env::current_exe().unwrap())
        .args([
            "--exact",
            "--show-output",
            &format!("crashes::full_disk::{test_name}"),
        ])
        .env("TMPDIR", disk.path())
        .env("NEXA_BIN", get_nexa_binary())
        .env(ON_SMALL_DISK, "1")
        .output();
    let passed = Output::from(output.unwrap())
        .assert_success()
        .assert_stdout_contains("1 passed");
    print!("{}", passed.stdout);
}

#[test]
fn build_on_full_disk_recovers() {
    run_with_full_disk::<Build<Embedded>>("build_on_full_disk_recovers");
}

#[test]
fn apply_on_full_disk_recovers() {
    run_with_full_disk::<Apply>("apply_on_full_disk_recovers");
}

#[test]
fn agent_run_on_full_disk_recovers() {
    run_with_full_disk::<AgentRun>("agent_run_on_full_disk_recovers");
}

#[test]
fn harden_on_full_disk_recovers() {
    run_with_full_disk::<Harden>("harden_on_full_disk_recovers");
}

#[test]
fn case_add_on_full_disk_recovers() {
    run_with_full_disk::<CaseAdd<256>>("case_add_on_full_disk_recovers");
}

#[test]
fn lockfile_migration_on_full_disk_recovers() {
    run_with_full_disk::<LockfileMigration>("lockfile_migration_on_full_disk_recovers");
}

#[test]
fn memory_migration_on_full_disk_recovers() {
    run_with_full_disk::<MemoryMigration>("memory_migration_on_full_disk_recovers");
}

#[test]
fn save_on_full_disk_recovers() {
    run_full_disk_rounds("save_on_full_disk_recovers", |random| {
        let mut save = Save::set_up();
        let filler = fill_disk(random);
        let result = save.save_next_version();
        drop(filler);
        let Err(message) = result else {
            save.assert_recovers();
            return (false, Progress::Complete);
        };
        assert_reports_full_disk(&message);
        (true, save.assert_recovers())
    });
}
