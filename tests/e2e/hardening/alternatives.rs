//! Tests of the comparison with other models' code.

use nexa_tests::Project;
use nexa_tests::model::{MockResponse, ScriptedModel};
use serde_json::{Value, json};

use super::{CORRECT_MEDIAN, UPPER_MEDIAN, create_median_goal};
use crate::build::{create_code_reply, create_program, create_project_with_model};

/// The model `other` writes the correct code, and `suggestions` is the reply to that request.
pub fn create_alternative_project(suggestions: Value) -> (Project, ScriptedModel) {
    let model =
        ScriptedModel::with_responder(move |request| match request.body["model"].as_str() {
            _ if request.get_prompt().contains("Propose test inputs") => {
                MockResponse::json(suggestions.clone())
            }
            Some("other") => create_code_reply(CORRECT_MEDIAN),
            _ => create_code_reply(UPPER_MEDIAN),
        });
    let project =
        create_project_with_model(&model, json!({"harden": {"models": [{"model": "other"}]}}));
    project.write_file("p.nx", create_program(&create_median_goal()));
    project.run_nexa(&["build"]).assert_success();
    (project, model)
}

#[test]
fn disagreement_is_the_first_question_and_its_answer_locks_the_cached_alternative() {
    let (project, model) = create_alternative_project(
        json!({"requires": "len(xs) > 0", "inputs": [r#"{"xs": [4, 2]}"#, "{", {"xs": "text"}]}),
    );
    let report = project
        .run_nexa(&["harden", "--json"])
        .assert_success()
        .parse_json();
    assert_eq!(report["usage"]["model_calls"], 2);
    assert_eq!(report["goals"][0]["suggested_requires"], "len(xs) > 0");
    let question = &report["goals"][0]["questions"][0];
    assert_eq!(
        question["outcomes"][1]["sources"],
        json!(["other"]),
        "{report}"
    );
    assert_eq!(
        project.run_nexa(&["harden", "--json"]).parse_json()["goals"],
        report["goals"]
    );

    let [input, expected] = [
        &question["input_json"],
        &question["outcomes"][1]["expected_json"],
    ]
    .map(|text| text.as_str().unwrap());
    project
        .run_nexa(&[
            "case",
            "add",
            "--goal",
            "median",
            "--input-json",
            input,
            "--expected-json",
            expected,
        ])
        .assert_success();
    project
        .run_nexa(&["build"])
        .assert_success()
        .assert_stderr_contains("median: the outcomes differ");
    assert!(project.read_file("p.nx.lock").contains("statistics.median"));
    assert_eq!(model.get_requests().len(), 3);
}

#[test]
fn zero_call_budget_sends_no_request_and_settings_enter_no_digest() {
    let (project, model) = create_alternative_project(json!({}));
    project
        .run_nexa(&["harden", "--max-model-calls", "0"])
        .assert_success();
    assert_eq!(model.get_requests().len(), 1);
    project.replace_text("nexa.json", "other", "third");
    project.run_nexa(&["build", "--locked"]).assert_success();
}

#[test]
fn precondition_that_a_case_violates_is_dropped() {
    let (project, _model) =
        create_alternative_project(json!({"requires": "len(xs) > 1", "inputs": []}));
    let report = project
        .run_nexa(&["harden", "--json"])
        .assert_success()
        .parse_json();
    assert_eq!(report["goals"][0]["suggested_requires"], Value::Null);
}

#[test]
fn failed_request_is_a_note() {
    let (mut project, _model) = create_alternative_project(json!({}));
    project.unset_variable("OPENAI_BASE_URL");
    project
        .run_nexa(&["harden"])
        .assert_success()
        .assert_stdout_contains("the request for code from other failed")
        .assert_stdout_contains("[1]");
}
