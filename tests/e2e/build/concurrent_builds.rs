//! Two builds of one source that overlap in time.

use std::process::Stdio;

use nexa_tests::Output;
use rustix::process::{Pid, Signal, kill_process};

use super::{
    CORRECT_CODE, LOCK, SOURCE, create_code_reply, create_review_reply, create_sum_project,
};

#[test]
fn slow_build_does_not_overwrite_a_newer_lockfile() {
    let delayed_reply =
        create_code_reply(CORRECT_CODE).with_delay(std::time::Duration::from_millis(500));
    let (project, model) = create_sum_project([
        delayed_reply,
        create_code_reply(CORRECT_CODE),
        create_review_reply(true),
        create_review_reply(true),
    ]);
    let mut command = project.create_nexa_command(&["build"]);
    let slow_build = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    model.wait_for_requests(1);
    kill_process(Pid::from_child(&slow_build), Signal::STOP).unwrap();

    project.replace_text(SOURCE, "Sum every integer", "Add up every integer");
    project
        .run_nexa(&["build", "--state=other.sqlite3"])
        .assert_success();
    let newer_lockfile = project.read_file(LOCK);

    kill_process(Pid::from_child(&slow_build), Signal::CONT).unwrap();
    Output::from(slow_build.wait_with_output().unwrap()).assert_error_code("lock_changed");
    assert_eq!(project.read_file(LOCK), newer_lockfile);
    project.run_nexa(&["build", "--locked"]).assert_success();
}
