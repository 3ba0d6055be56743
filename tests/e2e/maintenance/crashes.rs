//! Uses `strace` to kill or stop the binary, or to inject an error, at each system call that
//! writes.

use std::cell::RefCell;
use std::os::unix::fs::symlink;
use std::process::{Command, Stdio};

use nexa_tests::{get_nexa_binary, wait_until};
use rustix::process::{Pid, Signal, kill_process};

use super::*;

/// `strace` counts each system call separately. Only some architectures have `renameat`.
const RENAME_AND_MKDIR_SYSCALLS: [&str; 3] = ["mkdirat", "?renameat", "renameat2"];
const OTHER_WRITE_SYSCALLS: [&str; 4] = ["write", "fchmod", "fsync", "unlinkat"];

#[derive(Clone, Copy)]
enum Operation {
    Apply,
    Undo,
}

/// An approved patch that replaces, creates and deletes a file.
struct CrashFixture {
    repository: Repository,
    proposal: String,
    /// An undo revokes the grant, so `undo_and_reapprove` replaces it.
    grant: RefCell<String>,
    old: Files,
    new: Files,
}

impl CrashFixture {
    fn new() -> Self {
        let repository = Repository::new();
        repository.project.write_file("pkg/unused.py", "pass\n");
        let changes = [
            create_fix_edit(),
            create_write_edit("pkg/new/a.py", Some("a = 1\n")),
            create_write_edit("pkg/unused.py", None),
        ];
        let (proposal, grant) = repository.create_approved_proposal(&changes);
        let old = repository.read_files();
        repository
            .apply_proposal(&proposal, &grant)
            .assert_success();
        let fixture = Self {
            new: repository.read_files(),
            repository,
            proposal,
            grant: grant.into(),
            old,
        };
        fixture.undo_and_reapprove();
        fixture
    }

    /// Returns a command that runs `operation` and injects `action` at call `number` of `syscall`.
    fn create_strace_command(
        &self,
        syscall: &str,
        action: &str,
        number: u32,
        operation: Operation,
    ) -> Command {
        let project = &self.repository.project;
        project.write_file("../trace", "");
        let mut strace = project.create_command("strace");
        strace.args(["-f", "-o", "../trace", "-e", &format!("trace={syscall}")]);
        strace.args(["-e", &format!("inject={syscall}:{action}:when={number}")]);
        strace.arg(get_nexa_binary()).arg("open");
        match operation {
            Operation::Undo => strace.args(["undo", &self.proposal]),
            Operation::Apply => {
                strace.args(["apply", &self.proposal, "--grant", &self.get_grant_id()])
            }
        };
        strace.stdout(Stdio::piped()).stderr(Stdio::piped());
        strace
    }

    fn read_trace(&self) -> String {
        self.repository.project.read_file("../trace")
    }

    /// Runs an apply, and calls `on_pause` while it is stopped after call `number` of `syscall`.
    /// Returns `None` if the apply makes fewer calls.
    fn run_paused_apply(
        &self,
        syscall: &str,
        number: u32,
        on_pause: impl FnOnce(),
    ) -> Option<Output> {
        self.run_paused(
            self.create_strace_command(syscall, "signal=STOP", number, Operation::Apply),
            on_pause,
        )
    }

    /// Runs the strace `command`, and calls `on_pause` while the traced process is stopped.
    fn run_paused(&self, mut command: Command, on_pause: impl FnOnce()) -> Option<Output> {
        let mut apply = command.spawn().unwrap();
        let mut stopped = None;
        wait_until("the traced process stops or exits", || {
            let trace = self.read_trace();
            let line = trace
                .lines()
                .find(|line| line.contains("stopped by SIGSTOP"));
            stopped = line.and_then(|line| Pid::from_raw(line.split(' ').next()?.parse().ok()?));
            stopped.is_some() || apply.try_wait().unwrap().is_some()
        });
        if let Some(pid) = stopped {
            on_pause();
            kill_process(pid, Signal::CONT).unwrap();
        }
        let output = Output::from(apply.wait_with_output().unwrap());
        stopped.map(|_| output)
    }

    /// Returns whether the patch is partially applied.
    #[track_caller]
    fn assert_each_file_is_old_or_new(&self) -> bool {
        let current = self.repository.read_files();
        for path in self.old.keys().chain(self.new.keys()).chain(current.keys()) {
            let file = current.get(path);
            assert!(
                file == self.old.get(path) || file == self.new.get(path),
                "{path}\n{}",
                self.read_trace()
            );
        }
        current != self.old && current != self.new
    }

    fn run_recover(&self) {
        self.repository
            .run_open(&["recover", &self.proposal])
            .assert_success();
    }

    fn resume_apply(&self) {
        let grant = self.get_grant_id();
        let resume = ["apply", &self.proposal, "--grant", &grant, "--resume"];
        assert_eq!(
            self.repository
                .run_open(&resume)
                .assert_success()
                .parse_json()["state"],
            "applied"
        );
        assert_eq!(self.repository.read_files(), self.new);
    }

    fn undo_and_reapprove(&self) {
        self.repository
            .run_open(&["undo", &self.proposal])
            .assert_success();
        assert_eq!(self.repository.read_files(), self.old);
        self.grant
            .replace(self.repository.approve_proposal(&self.proposal));
    }

    fn get_grant_id(&self) -> String {
        self.grant.borrow().clone()
    }
}

#[test]
fn apply_killed_at_any_syscall_leaves_complete_files_and_resumes() {
    let fixture = CrashFixture::new();
    let mut partial_count = 0;
    let mut was_missing = false;
    for syscall in RENAME_AND_MKDIR_SYSCALLS
        .into_iter()
        .chain(OTHER_WRITE_SYSCALLS)
    {
        for number in 1.. {
            let status = fixture
                .create_strace_command(syscall, "signal=KILL", number, Operation::Apply)
                .output()
                .unwrap()
                .status;
            was_missing |= !fixture.repository.project.path("pkg/calc.py").exists();
            fixture.run_recover();
            if fixture.assert_each_file_is_old_or_new() {
                partial_count += 1;
                fixture.repository.assert_apply_fails(
                    &fixture.proposal,
                    &fixture.get_grant_id(),
                    "apply_interrupted",
                );
            }
            fixture.resume_apply();
            fixture.undo_and_reapprove();
            if status.success() {
                break;
            }
            assert_eq!(status.code(), None, "strace did not kill the process");
        }
    }
    assert!(
        partial_count >= 2 && was_missing,
        "no kill interrupted a file exchange"
    );
}

#[test]
fn undo_killed_at_any_syscall_leaves_complete_files_and_resumes() {
    let fixture = CrashFixture::new();
    for syscall in RENAME_AND_MKDIR_SYSCALLS.into_iter().chain(["unlinkat"]) {
        for number in 1.. {
            fixture.resume_apply();
            let status = fixture
                .create_strace_command(syscall, "signal=KILL", number, Operation::Undo)
                .output()
                .unwrap()
                .status;
            fixture.run_recover();
            fixture.assert_each_file_is_old_or_new();
            fixture.undo_and_reapprove();
            if status.success() {
                break;
            }
            assert_eq!(status.code(), None, "strace did not kill the process");
        }
    }
}

#[test]
fn apply_with_enospc_at_any_rename_leaves_complete_files_without_recovery() {
    let fixture = CrashFixture::new();
    for syscall in RENAME_AND_MKDIR_SYSCALLS {
        for number in 1.. {
            let output = Output::from(
                fixture
                    .create_strace_command(syscall, "error=ENOSPC", number, Operation::Apply)
                    .output()
                    .unwrap(),
            );
            fixture.assert_each_file_is_old_or_new();
            fixture.resume_apply();
            fixture.undo_and_reapprove();
            if !fixture.read_trace().contains("INJECTED") {
                output.assert_success();
                break;
            }
        }
    }
}

#[test]
fn apply_without_rename_noreplace_support_uses_hard_links() {
    let fixture = CrashFixture::new();
    for number in 1..=2 {
        let apply = fixture
            .create_strace_command("renameat2", "error=EINVAL", number, Operation::Apply)
            .output();
        Output::from(apply.unwrap()).assert_success();
        assert!(fixture.read_trace().contains("INJECTED"));
        assert_eq!(fixture.repository.read_files(), fixture.new);
        fixture.undo_and_reapprove();
    }
}

#[test]
fn apply_with_a_concurrent_edit_at_any_rename_preserves_the_edit() {
    let fixture = CrashFixture::new();
    for syscall in RENAME_AND_MKDIR_SYSCALLS {
        for number in 1.. {
            let project = &fixture.repository.project;
            let edit = || fs::write(project.path("pkg/calc.py"), "mine\n").unwrap();
            let Some(output) = fixture.run_paused_apply(syscall, number, edit) else {
                fixture.undo_and_reapprove();
                break;
            };
            output.assert_error_code("workspace_conflict");
            fixture.run_recover();
            assert_eq!(
                project.read_file("pkg/calc.py"),
                "mine\n",
                "{}",
                fixture.read_trace()
            );
            project.write_file("pkg/calc.py", BUGGY);
            fixture.undo_and_reapprove();
        }
    }
}

#[test]
fn apply_with_a_directory_replaced_by_a_symlink_writes_nothing_outside() {
    let fixture = CrashFixture::new();
    let project = &fixture.repository.project;
    project
        .write_file("../outside/calc.py", BUGGY)
        .write_file("../outside/unused.py", "pass\n");
    let (directory, moved, outside) = (
        project.path("pkg"),
        project.path("../moved"),
        project.path("../outside"),
    );
    let before = read_directory_files(&outside);
    let swap = || {
        fs::rename(&directory, &moved).unwrap();
        symlink(&outside, &directory).unwrap();
    };
    for syscall in RENAME_AND_MKDIR_SYSCALLS {
        for number in 1.. {
            let Some(output) = fixture.run_paused_apply(syscall, number, swap) else {
                fixture.undo_and_reapprove();
                break;
            };
            output.assert_exit_code(1);
            assert_eq!(read_directory_files(&outside), before);
            fs::remove_file(&directory).unwrap();
            fs::rename(&moved, &directory).unwrap();
            fixture.run_recover();
            fixture.assert_each_file_is_old_or_new();
            fixture.undo_and_reapprove();
        }
    }
}

#[test]
fn running_apply_excludes_a_second_apply_and_stops_on_revocation() {
    let fixture = CrashFixture::new();
    let (repository, proposal) = (&fixture.repository, &fixture.proposal);
    let output = fixture.run_paused_apply("renameat2", 3, || {
        repository
            .apply_proposal(proposal, &fixture.get_grant_id())
            .assert_error_code("operation_busy");
        repository
            .run_open(&["revoke", &fixture.get_grant_id()])
            .assert_success();
    });
    output.unwrap().assert_error_code("approval_invalid");
    assert!(fixture.assert_each_file_is_old_or_new());
    fixture.undo_and_reapprove();
}

#[test]
fn repository_lock_excludes_a_process_with_another_store() {
    let fixture = CrashFixture::new();
    let (repository, other_store) = (&fixture.repository, "--state=../other.sqlite3");
    let report = repository
        .run_request([create_edits_reply(&[create_fix_edit()])], &[other_store])
        .assert_success()
        .parse_json();
    let proposal = get_string(&report["proposal_id"]);
    let approval = repository.run_open(&["approve", &proposal, "--actor=tester", other_store]);
    let grant = get_string(&approval.assert_success().parse_json()["grant_id"]);
    let apply_from_other_store = || {
        repository
            .run_open(&["apply", &proposal, "--grant", &grant, other_store])
            .assert_error_code("operation_busy");
    };
    fixture
        .run_paused_apply("mkdirat", 1, apply_from_other_store)
        .unwrap()
        .assert_success();
    assert_eq!(repository.read_files(), fixture.new);
}

#[test]
fn clear_retains_a_proposal_that_is_applied_while_it_runs() {
    let fixture = CrashFixture::new();
    let (repository, project) = (&fixture.repository, &fixture.repository.project);
    repository
        .run_open(&["revoke", &fixture.get_grant_id()])
        .assert_success();
    repository
        .run_open(&["clear", "--older-than=0", "--originals"])
        .assert_success();
    let proposal = repository.create_proposal(&[create_fix_edit()]);

    // `clear` opens the repository after it has listed the proposals, and before it locks it.
    project.write_file("../trace", "");
    let mut clear = project.create_command("strace");
    clear.args([
        "-f",
        "-o",
        "../trace",
        "-e",
        "trace=openat",
        "-e",
        "inject=openat:signal=STOP:when=1",
        "-P",
    ]);
    clear
        .arg(project.directory())
        .arg(get_nexa_binary())
        .args(["open", "clear", "--older-than=0"]);
    clear.stdout(Stdio::piped()).stderr(Stdio::piped());
    let apply = || {
        drop(
            repository
                .apply_proposal(&proposal, &repository.approve_proposal(&proposal))
                .assert_success(),
        )
    };
    let report = fixture
        .run_paused(clear, apply)
        .unwrap()
        .assert_success()
        .parse_json();

    assert_eq!(report["kept"][0]["proposal_id"], proposal);
    repository.run_open(&["undo", &proposal]).assert_success();
    assert_eq!(repository.read_files(), fixture.old);
}
