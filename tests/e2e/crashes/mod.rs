//! Commands that are killed, run out of disk space or run concurrently. No accepted result may be
//! lost, no unverified result accepted, no side effect repeated and no sandbox leaked.
//!
//! Each assertion holds wherever the failure occurs, so timing cannot fail a round.
//! `scripts/soak` runs many more rounds.

mod agent;
mod apply;
mod build;
mod case_add;
mod concurrency;
mod full_disk;
mod harden;
mod kill;
mod migration;
mod save;

use std::collections::BTreeMap;
use std::process::{Child, Command, Stdio};
use std::{env, fs};

use fastrand::Rng;
use nexa_tests::{Output, Project, wait_until};

/// A command with persistent side effects.
trait Job {
    /// Creates a project that is ready to run the command.
    fn set_up() -> Self;
    fn project(&self) -> &Project;
    fn create_command(&self) -> Command;
    /// Returns whether the running command has produced its first external effect.
    fn has_first_effect(&self) -> bool;
    /// Checks the state that `process` left, completes the job as a user would, and checks the
    /// result. Returns the progress that `process` had made.
    fn assert_recovers(&self, process: &ExitedProcess) -> Progress;
}

struct ExitedProcess {
    #[cfg_attr(not(feature = "docker"), expect(dead_code))]
    pid: u32,
    output: Output,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Progress {
    NotStarted,
    Partial,
    Complete,
}

fn start_job(job: &impl Job) -> Child {
    let mut command = job.create_command();
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command.spawn().unwrap()
}

fn wait_for_exit(child: Child) -> ExitedProcess {
    ExitedProcess {
        pid: child.id(),
        output: child.wait_with_output().unwrap().into(),
    }
}

fn assert_recovery(job: &impl Job, process: &ExitedProcess) -> Progress {
    eprintln!("{}", process.output);
    let directory = job.project().directory();
    wait_until("no process is left in the project", || {
        let mut processes = fs::read_dir("/proc").unwrap().flatten();
        !processes
            .any(|entry| fs::read_link(entry.path().join("cwd")).is_ok_and(|cwd| cwd == directory))
    });
    let progress = job.assert_recovers(process);
    for file in fs::read_dir(directory.join(".nexa")).into_iter().flatten() {
        let path = file.unwrap().path();
        if path
            .extension()
            .is_some_and(|extension| extension == "sqlite3")
        {
            assert_eq!(job.project().read_file(".nexa/.gitignore"), "*\n");
            let store = rusqlite::Connection::open(path).unwrap();
            let integrity = store.pragma_query_value(None, "integrity_check", |row| row.get(0));
            assert_eq!(integrity, Ok("ok".to_owned()));
        }
    }
    progress
}

fn get_setting(variable_name: &str, default: u64) -> u64 {
    env::var(variable_name).map_or(default, |value| value.parse().unwrap())
}

fn get_round_count() -> u64 {
    get_setting("NEXA_SOAK_ROUNDS", 3)
}

fn create_rng() -> Rng {
    Rng::with_seed(get_setting("NEXA_SOAK_SEED", 1))
}

/// Runs `round` `NEXA_SOAK_ROUNDS` times, with a generator seeded from `NEXA_SOAK_SEED`.
fn run_rounds(mut round: impl FnMut(&mut Rng) -> Progress) {
    let mut random = create_rng();
    let mut round_counts = BTreeMap::<Progress, u32>::new();
    for _ in 0..get_round_count() {
        *round_counts.entry(round(&mut random)).or_default() += 1;
    }
    println!("rounds by progress: {round_counts:?}");
}
