//! Tests of properties, `nexa harden`, `nexa case add` and `nexa diff`.

pub mod alternatives;
mod cases;
mod differences;
mod overfitting;
mod properties;
mod questions;
mod sidecar;
mod terminal;

use nexa_tests::Project;
use nexa_tests::model::ScriptedModel;
use serde_json::{Value, json};

use crate::build::{create_code_reply, create_program, create_project_with_model};

const MEDIAN_CLAUSES: &str = r#"
    example {"xs": [1, 2, 3]} -> 2.0
    example {"xs": [5]} -> 5.0
    example {"xs": [9, 1, 4]} -> 4.0"#;
/// It is wrong for a list of even length.
const UPPER_MEDIAN: &str = "def median(xs):\n    return float(sorted(xs)[len(xs) // 2])\n";
const CORRECT_MEDIAN: &str =
    "import statistics\ndef median(xs):\n    return float(statistics.median(xs))\n";

fn create_goal(signature: &str, clauses: &str) -> String {
    format!(
        "goal {signature} {{\n    intent \"As its name says.\"\n    capabilities [sandbox.exec]\n    {clauses}\n}}"
    )
}

fn create_median_goal() -> String {
    create_goal("median(xs: [Int]) -> Float", MEDIAN_CLAUSES)
}

/// Returns a project without a model, whose goal has `code` as its implementation.
pub fn create_explicit_project(signature: &str, clauses: &str, code: &str) -> Project {
    let project = Project::new();
    let clauses = format!("{clauses}\n    implementation python {}", json!(code));
    project.write_file("p.nx", create_program(&create_goal(signature, &clauses)));
    project
}

fn create_generated_project(goal: &str, bodies: &[&str]) -> (Project, ScriptedModel) {
    let model = ScriptedModel::with_replies(bodies.iter().copied().map(create_code_reply));
    let project = create_project_with_model(&model, json!({}));
    project.write_file("p.nx", create_program(goal));
    (project, model)
}

/// Returns the report of the first goal.
fn harden_without_model(project: &Project) -> Value {
    let output = project.run_nexa(&["harden", "--json", "--max-model-calls", "0"]);
    output.assert_success().parse_json()["goals"][0].take()
}

fn list_question_inputs(report: &Value) -> Vec<Value> {
    let questions = report["questions"].as_array().unwrap().iter();
    questions
        .map(|question| serde_json::from_str(question["input_json"].as_str().unwrap()).unwrap())
        .collect()
}
