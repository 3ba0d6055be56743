//! SIGKILL at a random time during a command.

use std::process::Child;
use std::thread;
use std::time::{Duration, Instant};

use super::agent::AgentRun;
use super::apply::Apply;
use super::build::{Build, Embedded};
use super::case_add::CaseAdd;
use super::harden::Harden;
use super::migration::{LockfileMigration, MemoryMigration};
use super::save::Save;
use super::{
    Job, Progress, assert_recovery, create_rng, get_round_count, run_rounds, start_job,
    wait_for_exit,
};

/// On a loaded machine, the command can finish while the test's thread is descheduled.
const MAX_ATTEMPTS_PER_ROUND: u64 = 40;
const POLL_INTERVAL: Duration = Duration::from_micros(100);

fn run_with_random_kills<J: Job>() {
    let job = J::set_up();
    let mut child = start_job(&job);
    let start_time = Instant::now();
    wait_for_first_effect(&job, &mut child);
    let first_effect_time = Instant::now();
    let process = wait_for_exit(child);
    let (total_duration, operation_duration) = (start_time.elapsed(), first_effect_time.elapsed());
    assert_eq!(assert_recovery(&job, &process), Progress::Complete);

    run_rounds(|random| {
        let job = J::set_up();
        kill_and_recover(&job, start_job(&job), total_duration.mul_f64(random.f64()))
    });
    kill_during_operation::<J>(operation_duration);
}

/// Kills the command within `max_delay` of its first effect, and asserts that one kill per round
/// leaves the operation partly done. Each kill that is too late halves the next delay.
fn kill_during_operation<J: Job>(max_delay: Duration) {
    let mut random = create_rng();
    for _ in 0..get_round_count() {
        let mut delay = max_delay.mul_f64(random.f64());
        let was_interrupted = (0..MAX_ATTEMPTS_PER_ROUND).any(|_| {
            let job = J::set_up();
            let mut child = start_job(&job);
            wait_for_first_effect(&job, &mut child);
            let progress = kill_and_recover(&job, child, delay);
            println!("kill {delay:?} after the first effect: {progress:?}");
            delay /= 2;
            progress == Progress::Partial
        });
        assert!(
            was_interrupted,
            "none of {MAX_ATTEMPTS_PER_ROUND} kills interrupted the operation"
        );
    }
}

fn wait_for_first_effect(job: &impl Job, child: &mut Child) {
    while !job.has_first_effect() && child.try_wait().unwrap().is_none() {
        thread::sleep(POLL_INTERVAL);
    }
}

fn kill_and_recover(job: &impl Job, mut child: Child, delay: Duration) -> Progress {
    thread::sleep(delay);
    child.kill().unwrap();
    assert_recovery(job, &wait_for_exit(child))
}

#[test]
fn build_after_sigkill_recovers() {
    run_with_random_kills::<Build<Embedded>>();
}

#[cfg(feature = "docker")]
#[test]
fn docker_build_after_sigkill_recovers() {
    run_with_random_kills::<Build<super::build::Docker>>();
}

#[test]
fn apply_after_sigkill_recovers() {
    run_with_random_kills::<Apply>();
}

#[test]
fn agent_run_after_sigkill_recovers() {
    run_with_random_kills::<AgentRun>();
}

#[test]
fn harden_after_sigkill_recovers() {
    run_with_random_kills::<Harden>();
}

#[test]
fn case_add_after_sigkill_recovers() {
    run_with_random_kills::<CaseAdd<4096>>();
}

#[test]
fn lockfile_migration_after_sigkill_recovers() {
    run_with_random_kills::<LockfileMigration>();
}

#[test]
fn memory_migration_after_sigkill_recovers() {
    run_with_random_kills::<MemoryMigration>();
}

#[test]
fn save_after_sigkill_recovers() {
    run_rounds(|random| {
        let mut save = Save::set_up();
        save.kill_during_write(random);
        save.assert_recovers()
    });
}
