//! A build in which the model's first candidate for each goal fails only the last case.

use std::collections::HashSet;
use std::marker::PhantomData;
use std::process::Command;
use std::sync::Mutex;

use nexa_tests::Project;
use nexa_tests::model::{RecordedRequest, ScriptedModel};
use serde_json::{Value, json};

use super::{ExitedProcess, Job, Progress};
use crate::build::{
    create_code_reply, create_program, create_project_with_model, create_review_reply,
    list_newly_accepted,
};

const FACTORS: [u32; 3] = [2, 3, 4];
const LAST_CASE: u32 = 5;
const LOCK: &str = "p.nx.lock";

pub struct Build<S> {
    project: Project,
    model: ScriptedModel,
    sandbox: PhantomData<S>,
}

impl<S: Sandbox> Job for Build<S> {
    fn set_up() -> Self {
        let requested_factors = Mutex::new(HashSet::new());
        let model = ScriptedModel::with_responder(move |request| {
            if request.body["response_format"]
                .to_string()
                .contains("passed")
            {
                return create_review_reply(true);
            }
            let factor = get_requested_factor(request);
            let is_first_request = requested_factors.lock().unwrap().insert(factor);
            let defect = if is_first_request {
                format!(" + (inputs['x'] == {LAST_CASE})  # flawed")
            } else {
                String::new()
            };
            create_code_reply(&format!(
                "def solve(inputs):\n    return inputs['x'] * {factor}{defect}\n"
            ))
        });
        let environment = json!({"image": S::get_image(), "model_pinned": true, "checks": FACTORS.map(create_check)});
        let project = create_project_with_model(&model, environment);
        project.write_file("p.nx", create_program(&FACTORS.map(format_goal).concat()));
        Self {
            project,
            model,
            sandbox: PhantomData,
        }
    }

    fn project(&self) -> &Project {
        &self.project
    }

    fn create_command(&self) -> Command {
        self.project.create_nexa_command(&["build"])
    }

    fn has_first_effect(&self) -> bool {
        !self.model.get_requests().is_empty()
    }

    fn assert_recovers(&self, process: &ExitedProcess) -> Progress {
        let Self { project, model, .. } = self;
        S::assert_cleaned_up(process);
        let accepted = list_newly_accepted(&process.output);
        let was_accepted = |factor| accepted.contains(&&*format!("times{factor}"));
        let was_locked = project.path(LOCK).exists();
        assert!(was_locked || process.output.exit_code != Some(0));
        if was_locked {
            project.run_nexa(&["build", "--locked"]).assert_success();
        }

        let request_count_before = model.get_requests().len();
        project.run_nexa(&["build"]).assert_success();
        for request in &model.get_requests()[request_count_before..] {
            assert!(
                !was_locked && !was_accepted(get_requested_factor(request)),
                "an accepted goal was requested again"
            );
        }
        assert!(!project.read_file(LOCK).contains("flawed"));
        let input = json!({"x": LAST_CASE}).to_string();
        let call = project.run_nexa(&["run", "--locked", "--goal=times4", "--input-json", &input]);
        assert_eq!(
            call.assert_success().parse_json()["result"]["output_json"],
            "20"
        );

        match (was_locked, request_count_before) {
            (true, _) => Progress::Complete,
            (false, 0) => Progress::NotStarted,
            (false, _) => Progress::Partial,
        }
    }
}

fn format_intent(factor: u32) -> String {
    format!("Multiply x by {factor}.")
}

fn get_requested_factor(request: &RecordedRequest) -> u32 {
    let prompt = request.get_prompt();
    FACTORS
        .into_iter()
        .find(|factor| prompt.contains(&format_intent(*factor)))
        .unwrap()
}

fn format_goal(factor: u32) -> String {
    let intent = format_intent(factor);
    format!(
        r#"
        goal times{factor}(x: Int) -> Int {{
            intent "{intent}"
            capabilities [sandbox.exec]
            ensure checks.times{factor}
            review model("It multiplies.")
            implementation open
        }}"#
    )
}

fn create_check(factor: u32) -> Value {
    let cases = (0..=LAST_CASE).map(|x| json!({"input": {"x": x}, "expected": x * factor}));
    json!({"name": format!("checks.times{factor}"), "cases": cases.collect::<Value>()})
}

pub trait Sandbox {
    fn get_image() -> Option<String>;
    /// Asserts that no sandbox of `process` remains.
    fn assert_cleaned_up(process: &ExitedProcess);
}

pub struct Embedded;

impl Sandbox for Embedded {
    fn get_image() -> Option<String> {
        None
    }

    /// `assert_recovery` already checks for remaining processes after every job.
    fn assert_cleaned_up(_: &ExitedProcess) {}
}

#[cfg(feature = "docker")]
pub struct Docker;

#[cfg(feature = "docker")]
impl Sandbox for Docker {
    fn get_image() -> Option<String> {
        Some(nexa_tests::get_test_image())
    }

    fn assert_cleaned_up(process: &ExitedProcess) {
        let label = format!("label=nexa.pid={}", process.pid);
        nexa_tests::wait_until("no container is left", || {
            crate::sandboxes::docker::list_containers(&label).is_empty()
        });
    }
}
