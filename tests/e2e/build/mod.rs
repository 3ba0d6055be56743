//! `nexa build` and the commands that use its results, with a scripted model.

mod bad_candidates;
mod bad_input;
mod budgets;
mod cache_keys;
mod commands;
mod concurrent_builds;
mod end_to_end;
mod feedback;
mod graph;
mod locks;
mod model_replies;
mod reuse;
mod watch;

use nexa_tests::Project;
use nexa_tests::model::{MockResponse, ScriptedModel};
use serde_json::{Value, json};

const CORRECT_CODE: &str = "def solve(inputs):\n    return sum(inputs.get(\"values\", []))\n";
const INCORRECT_CODE: &str =
    "def solve(inputs):\n    return sum(map(abs, inputs.get(\"values\", [])))\n";
const SOURCE: &str = "sum.nx";
const LOCK: &str = "sum.nx.lock";

pub fn create_code_reply(body: &str) -> MockResponse {
    MockResponse::json(
        json!({"implementation": {"kind": "python", "body": body}, "clarification": ""}),
    )
}

pub fn create_review_reply(passed: bool) -> MockResponse {
    MockResponse::json(json!({"passed": passed, "detail": "as judged"}))
}

pub fn create_program(goals: &str) -> String {
    format!("language \"3.0\"\nprogram P {{\n{goals}\n}}\n")
}

/// Returns a goal with an `implementation` whose `solve` consists of `line`.
pub fn create_python_goal(signature: &str, clauses: &str, line: &str) -> String {
    let code = json!(format!("def solve(inputs):\n    {line}\n"));
    format!(
        "goal {signature} {{ intent \"Run.\" capabilities [sandbox.exec] {clauses} implementation python {code} }}\n"
    )
}

/// Returns a project whose `nexa.json` has the fields of `environment` and uses `model`.
pub fn create_project_with_model(model: &ScriptedModel, mut environment: Value) -> Project {
    let mut project = Project::new();
    for (name, value) in model.get_variables() {
        project.set_variable(name, value);
    }
    environment["model"] = json!("scripted");
    environment["allow_model"] = json!(true);
    environment["provider"] = json!({"protocol": "chat"});
    project.write_json("nexa.json", &environment);
    project
}

/// Returns the Sum example on the embedded sandbox, with a model that returns `replies`.
fn create_sum_project(replies: impl IntoIterator<Item = MockResponse>) -> (Project, ScriptedModel) {
    let model = ScriptedModel::with_replies(replies);
    let cases = [
        (json!([]), 0),
        (json!([-8, 3, 7]), 2),
        (json!([10, 20, 30, 41]), 101),
    ];
    let cases = cases.map(|(values, sum)| json!({"input": {"values": values}, "expected": sum}));
    let project = create_project_with_model(
        &model,
        json!({"checks": [{"name": "checks.sum", "cases": cases}]}),
    );
    project.copy_from_repository("examples/open_programs/sum.nx", SOURCE);
    (project, model)
}

/// Returns the Sum example after a build with one implementation request and one review.
fn create_built_sum_project() -> (Project, ScriptedModel) {
    let (project, model) =
        create_sum_project([create_code_reply(CORRECT_CODE), create_review_reply(true)]);
    project.run_nexa(&["build"]).assert_success();
    (project, model)
}

pub fn change_environment(project: &Project, change: impl FnOnce(&mut Value)) {
    let mut environment = serde_json::from_str(&project.read_file("nexa.json")).unwrap();
    change(&mut environment);
    project.write_json("nexa.json", &environment);
}

/// Returns another user's clone of `project`, with no store, key or variables.
fn create_clone(project: &Project) -> Project {
    let clone = Project::new();
    for name in [SOURCE, LOCK, "nexa.json"] {
        clone.write_file(name, project.read_file(name));
    }
    clone
}

/// Makes any later attempt to start the embedded sandbox fail.
fn forbid_sandboxes(project: &mut Project) {
    project.set_variable("PATH", "/nowhere");
}

/// Returns the goals that the text output of a build reports as newly accepted.
pub fn list_newly_accepted(output: &nexa_tests::Output) -> Vec<&str> {
    let lines = output.stderr.lines();
    let mut goals: Vec<_> = lines
        .filter_map(|line| Some(line.split_once(": accepted")?.0))
        .collect();
    goals.sort_unstable();
    goals
}

/// Declares a test for each sandbox. Each function takes the environment fields that select it.
macro_rules! on_both_sandboxes {
    ($($test:ident),+ $(,)?) => {
        mod embedded {
            $(#[test] fn $test() { super::$test(serde_json::json!({})) })+
        }
        #[cfg(feature = "docker")]
        mod docker {
            $(#[test] fn $test() { super::$test(serde_json::json!({"image": nexa_tests::get_test_image()})) })+
        }
    };
}
pub(crate) use on_both_sandboxes;
