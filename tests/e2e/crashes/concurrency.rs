//! Eight concurrent processes on one store.

use super::agent::AgentRun;
use super::apply::Apply;
use super::build::{Build, Embedded};
use super::case_add::CaseAdd;
use super::migration::LockfileMigration;
use super::{ExitedProcess, Job, Progress, assert_recovery, run_rounds, start_job, wait_for_exit};

/// Asserts that each process succeeds or fails with one of `allowed_codes`, and that the job
/// completes.
fn run_concurrently<J: Job>(allowed_codes: &[&str]) {
    run_rounds(|_| {
        let job = J::set_up();
        let processes = [(); 8].map(|()| start_job(&job)).map(wait_for_exit);
        let (succeeded, failed): (Vec<_>, Vec<_>) = processes
            .iter()
            .partition(|process| process.output.exit_code == Some(0));
        for ExitedProcess { output, .. } in failed {
            assert!(
                allowed_codes
                    .iter()
                    .any(|code| output.stderr.contains(code)),
                "{output}"
            );
        }
        let progress = assert_recovery(&job, succeeded.first().expect("one succeeds"));
        assert_eq!(progress, Progress::Complete);
        progress
    });
}

/// The processes also race to create the user's HMAC key and the store.
#[test]
fn concurrent_builds_all_succeed() {
    run_concurrently::<Build<Embedded>>(&[]);
}

#[test]
fn concurrent_applies_write_once() {
    run_concurrently::<Apply>(&["operation_busy"]);
}

#[test]
fn concurrent_approvals_run_the_tool_once() {
    run_concurrently::<AgentRun>(&["checkpoint_conflict", "run_state_invalid"]);
}

#[test]
fn concurrent_case_additions_write_once() {
    run_concurrently::<CaseAdd<0>>(&[]);
}

#[test]
fn concurrent_lockfile_migrations_all_succeed() {
    run_concurrently::<LockfileMigration>(&[]);
}
