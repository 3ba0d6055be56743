//! `nexa build --watch`.

use std::fs::File;
use std::io::Write;
use std::process::{Child, Stdio};

use nexa_tests::{Project, wait_until};

use super::{
    CORRECT_CODE, LOCK, SOURCE, create_built_sum_project, create_code_reply, create_review_reply,
    create_sum_project,
};

struct Watcher<'a> {
    project: &'a Project,
    child: Child,
    read: usize,
}

impl<'a> Watcher<'a> {
    fn start_watching(project: &'a Project, flags: &[&str]) -> Self {
        // The log is in the watched directory, so this also checks that writing it triggers no
        // build.
        let log = File::create(project.path("log")).unwrap();
        let mut command = project.create_nexa_command(&[&["build", "--watch"], flags].concat());
        let child = command
            .stdin(Stdio::piped())
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .spawn()
            .unwrap();
        Self {
            project,
            child,
            read: 0,
        }
    }

    #[track_caller]
    fn wait_for_output(&mut self, text: &str) -> &mut Self {
        let found = || self.project.read_file("log")[self.read..].find(text);
        wait_until(&format!("it printed {text:?}"), || found().is_some());
        self.read += found().unwrap() + text.len();
        self
    }

    fn send_answer(&mut self, line: &str) -> &mut Self {
        writeln!(self.child.stdin.as_mut().unwrap(), "{line}").unwrap();
        self
    }
}

impl Drop for Watcher<'_> {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

#[test]
fn save_rebuilds_and_calls_the_model_only_after_confirmation() {
    let (project, model) = create_built_sum_project();
    let mut watcher = Watcher::start_watching(&project, &[]);
    watcher.wait_for_output("Built").wait_for_output("Watching");

    project.replace_text(SOURCE, "-> Int", "-> Itn");
    watcher
        .wait_for_output("unknown_type")
        .wait_for_output("Watching");
    project.replace_text(SOURCE, "-> Itn", "-> Int");
    watcher.wait_for_output("Built").wait_for_output("Watching");
    project
        .replace_text("nexa.json", "41", "42")
        .replace_text("nexa.json", "101", "102");
    watcher
        .wait_for_output("total: accepted")
        .wait_for_output("Watching");

    project.replace_text(SOURCE, "zero", "0");
    watcher
        .wait_for_output("needed for: total")
        .send_answer("n")
        .wait_for_output("Watching");
    assert_eq!(model.get_requests().len(), 2);

    let lock = project.read_file(LOCK);
    model.push_reply(create_code_reply(CORRECT_CODE));
    model.push_reply(create_review_reply(true));
    project.replace_text(SOURCE, "return 0", "give 0");
    watcher
        .wait_for_output("[y/N]")
        .send_answer("y")
        .wait_for_output("2 model calls");
    assert_ne!(project.read_file(LOCK), lock);
}

#[test]
fn explicit_budget_needs_no_confirmation() {
    let (project, _model) =
        create_sum_project([create_code_reply(CORRECT_CODE), create_review_reply(true)]);
    Watcher::start_watching(&project, &["--max-model-calls", "2"]).wait_for_output("2 model calls");
}
