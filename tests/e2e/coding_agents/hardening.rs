//! Hardening questions and properties, as an agent sees them.

use nexa_tests::model::ScriptedModel;

use super::*;
use crate::build::create_project_with_model;

#[test]
fn hardening_questions_use_no_model_and_no_frozen_case() {
    let model = ScriptedModel::with_replies([]);
    let project = create_project_with_model(&model, json!({}));
    let cases = create_project().read_file("checks/shout.jsonl");
    project
        .write_file("main.nx", SOURCE)
        .write_file("checks/shout.jsonl", &cases);
    let mut server = McpServer::start_in(&project);
    assert_eq!(
        server.call_tool("get_hardening_questions", json!({"goal": "shout"}))["error"],
        "not_built"
    );

    // Only a variation of a frozen input can reach this branch.
    let code = "def shout(text):\n    if len(text) != 7 and text[:4] == bytes.fromhex('68696464').decode():\n        raise ValueError(text)\n    return text.upper()\n";
    assert_eq!(server.submit_code("shout", code)["accepted"], true);
    let hardening = server.call_tool("get_hardening_questions", json!({"goal": "shout"}));
    assert!(
        hardening["strength"]["input_count"].as_u64() > Some(100),
        "{hardening}"
    );
    assert!(
        hardening["questions"][0]["input_json"].is_string(),
        "{hardening}"
    );
    assert!(
        !hardening.to_string().to_lowercase().contains("hidd"),
        "{hardening}"
    );
    assert_eq!(hardening["notes"], json!([]));
    assert_eq!(model.get_requests().len(), 0);
    assert_eq!(project.read_file("checks/shout.jsonl"), cases);

    project
        .run_nexa(&[
            "harden",
            "--goal",
            "shout",
            "--json",
            "--max-model-calls",
            "0",
        ])
        .assert_stdout_contains("hidd");
}

#[test]
fn submission_that_violates_a_property_gets_the_counterexample() {
    let project = create_project();
    project.replace_text(
        "main.nx",
        "ensure checks.shout",
        r#"ensure checks.shout property "len(result) >= len(text)""#,
    );
    let response = McpServer::start_in(&project).submit_code(
        "shout",
        "def shout(text):\n    return text.upper().replace(' ', '')\n",
    );
    assert_field_contains(&response, "feedback", "shout(' ') gives ''");
}

#[test]
fn submission_for_a_property_that_a_case_contradicts_blames_the_property() {
    let project = create_project();
    project.replace_text(
        "main.nx",
        "ensure checks.shout",
        r#"ensure checks.shout property "len(result) < 5""#,
    );
    let response = McpServer::start_in(&project).submit_code("shout", SHOUT);
    assert_eq!(response["error"], "property_invalid");
    assert!(
        !response.to_string().to_lowercase().contains("hidden0"),
        "{response}"
    );
}
