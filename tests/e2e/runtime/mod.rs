//! Runtime goals, revisions, activities, answers and capsules.

mod activities;
mod author;
mod capsules;
mod interfaces;
mod revisions;

use nexa_tests::model::{MockResponse, ScriptedModel};
use nexa_tests::{Output, Project};
use serde_json::{Value, json};

use crate::build::create_project_with_model;

const SOURCE: &str = r#"language "3.0"
program Orders {
    goal rate() -> Int { intent "The price of one item." implementation value 7 }
    goal count(text: String) -> Int { intent "How many items the text orders." stage runtime }
    goal price(text: String) -> Int {
        intent "What the order costs."
        stage runtime
        capabilities [sandbox.exec]
        depends [rate, count]
        implementation python "def solve(inputs):\n    known = inputs['dependencies']\n    return known['rate'] * known['count']\n"
    }
}
"#;
const ORDER: &str = r#"{"text": "three pens"}"#;

pub fn get_string(value: &Value) -> String {
    value
        .as_str()
        .unwrap_or_else(|| panic!("{value} is not a string"))
        .to_owned()
}

pub fn create_implementation_reply(kind: &str, body: &str) -> MockResponse {
    MockResponse::json(json!({"implementation": {"kind": kind, "body": body}, "clarification": ""}))
}

pub fn create_question_reply(question: &str) -> MockResponse {
    MockResponse::json(json!({"implementation": null, "clarification": question}))
}

fn create_orders_project(
    replies: impl IntoIterator<Item = MockResponse>,
) -> (Project, ScriptedModel) {
    let model = ScriptedModel::with_replies(replies);
    let project = create_project_with_model(&model, json!({}));
    project.write_file("orders.nx", SOURCE);
    (project, model)
}

fn run_goal(project: &Project, goal: &str, extra_arguments: &[&str]) -> Output {
    project.run_nexa(
        &[
            &["run", "--goal", goal, "--input-json", ORDER],
            extra_arguments,
        ]
        .concat(),
    )
}

fn run_open(project: &Project, arguments: &[&str]) -> Value {
    project
        .run_nexa(&[&["open"], arguments].concat())
        .assert_success()
        .parse_json()
}
