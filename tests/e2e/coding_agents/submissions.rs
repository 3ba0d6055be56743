//! Tasks, submissions and the lockfile.

use nexa_tests::model::{MockResponse, ScriptedModel};

use super::*;
use crate::build::create_project_with_model;

#[test]
fn list_goals_without_lockfile_orders_dependencies_first() {
    let project = create_project();
    let listed = McpServer::start_in(&project).call_tool("list_goals", json!({}));
    let goals = listed["goals"].as_array().unwrap().iter();
    let states: Vec<_> = goals
        .map(|goal| json!([goal["name"], goal["state"], goal["is_open"]]))
        .collect();
    assert_eq!(
        states,
        [
            json!(["shout", "not_built", true]),
            json!(["greet", "not_built", true])
        ]
    );
}

#[test]
fn get_task_after_acceptance_has_contract_dependencies_and_code() {
    let project = create_project();
    project.replace_text(
        "main.nx",
        "ensure checks.shout",
        "ensure checks.shout property \"result == result.upper()\"",
    );
    let mut server = McpServer::start_in(&project);
    let blocked = server.call_tool("get_task", json!({"goal": "greet"}));
    assert_eq!(blocked["dependencies"][0]["is_accepted"], false);

    assert_eq!(server.submit_code("shout", SHOUT)["accepted"], true);
    let task = server.call_tool("get_task", json!({"goal": "shout"}));
    assert_eq!(task["signature"], "shout(text: String) -> String");
    assert_eq!(task["intent"], "Upper-case the text.");
    assert_eq!(task["examples"][0]["input_json"], r#"{"text":"a"}"#);
    assert_eq!(
        task["properties"][0]["expression"],
        "result == result.upper()"
    );
    assert_field_contains(&task, "instructions", "def shout(text: str) -> str:");
    assert_field_contains(&task, "current_code", "text.upper()");
    assert!(
        !task.to_string().to_lowercase().contains("hidden"),
        "{task}"
    );

    let caller = server.call_tool("get_task", json!({"goal": "greet"}));
    assert_eq!(caller["dependencies"][0]["is_accepted"], true);
    assert_field_contains(&caller, "instructions", "shout(text: str) -> str");
}

#[test]
fn accepted_submission_with_unbuilt_goals_is_normalised_and_locked() {
    let project = create_project();
    let mut server = McpServer::start_in(&project);
    let response = server.submit_code(
        "shout",
        "import os\ndef shout(s):\n  return s.upper()\nprint(shout('x'))\n",
    );
    assert_eq!(
        response["code"],
        "def shout(text: str) -> str:\n    return text.upper()\n"
    );
    assert_eq!(response["basis"], "verified");
    assert_eq!(response["remaining_goals"], json!(["greet"]));
    assert_eq!(
        read_lock_entry(&project, "shout")["origin"],
        "agent:test-agent"
    );
    project
        .run_nexa(&["build", "--locked"])
        .assert_error_code("lock_mismatch")
        .assert_stderr_contains("greet");

    assert_eq!(
        server.submit_code("greet", GREET)["remaining_goals"],
        json!([])
    );
    let called = server.call_tool(
        "call_goal",
        json!({"goal": "greet", "input_json": r#"{"name": "é"}"#}),
    );
    assert_eq!(called["output_json"], r#""HELLO É""#);

    let lock = project.read_file("main.nx.lock");
    project
        .run_nexa(&["build", "--locked", "--state", "empty.sqlite3"])
        .assert_success();
    project.run_nexa(&["build"]).assert_success();
    assert_eq!(project.read_file("main.nx.lock"), lock);
    project
        .run_nexa(&["show", "shout"])
        .assert_stdout_contains("by agent:test-agent");
}

#[test]
fn rejected_submission_leaves_locked_code_unchanged() {
    let project = create_project();
    let mut server = McpServer::start_in(&project);
    server.submit_code("shout", SHOUT);
    let lock = project.read_file("main.nx.lock");
    for (code, feedback) in [
        (
            "def shout(text):\n    return text\n",
            "but the example expects: 'A'",
        ),
        ("def shout(text:\n", "syntax"),
        ("", "It lacks `def shout(text: str) -> str:`"),
        (
            "seen = []\ndef shout(text):\n    seen.append(text)\n    return seen[0].upper()\n",
            "keeps state",
        ),
    ] {
        let response = server.submit_code("shout", code);
        assert_eq!(response["accepted"], false, "{response}");
        assert_field_contains(&response, "feedback", feedback);
    }
    assert_eq!(project.read_file("main.nx.lock"), lock);
}

#[test]
fn submission_that_breaks_a_caller_reports_it_and_retains_its_code() {
    let project = create_project();
    let mut server = McpServer::start_in(&project);
    server.submit_code("shout", SHOUT);
    server.submit_code("greet", GREET);
    let caller_entry = read_lock_entry(&project, "greet");
    let response = server.submit_code(
        "shout",
        "def shout(text):\n    return '' if text == 'you' else text.upper()\n",
    );
    assert_eq!(response["remaining_goals"], json!(["greet"]));
    assert_eq!(read_lock_entry(&project, "greet"), caller_entry);
    assert_eq!(
        server.call_tool("list_goals", json!({}))["goals"][1]["state"],
        "stale"
    );
    project.run_nexa(&["build", "--locked"]).assert_exit_code(1);
}

#[test]
fn running_server_after_contract_edit_uses_the_new_contract() {
    let project = create_project();
    let mut server = McpServer::start_in(&project);
    server.submit_code("shout", SHOUT);
    project.replace_text("main.nx", r#"-> "A""#, r#"-> "B""#);
    assert_eq!(server.submit_code("shout", SHOUT)["accepted"], false);
    let called = server.call_tool(
        "call_goal",
        json!({"goal": "shout", "input_json": r#"{"text": ""}"#}),
    );
    assert_eq!(called["error"], "contract_changed");

    project.replace_text("main.nx", "text: String", "text: Strnig");
    assert_eq!(
        server.submit_code("shout", SHOUT)["error"],
        "source_invalid"
    );
    assert_eq!(
        server.call_tool("check_source", json!({}))["diagnostics"][0]["code"],
        "unknown_type"
    );
}

#[test]
fn running_server_after_limit_change_discards_its_started_sandboxes() {
    let project = create_project();
    let mut server = McpServer::start_in(&project);
    let code = format!("padding = bytearray(150 << 20)\n{SHOUT}");
    project.write_json("nexa.json", &json!({"limits": {"memory_mib": 512}}));
    assert_eq!(server.submit_code("shout", &code)["accepted"], true);
    project.write_json("nexa.json", &json!({"limits": {"memory_mib": 64}}));
    assert_eq!(server.submit_code("shout", &code)["accepted"], false);
}

#[test]
fn submission_for_an_unavailable_goal_names_the_cause() {
    let project = create_project();
    let mut server = McpServer::start_in(&project);
    assert_field_contains(
        &server.submit_code("shuot", SHOUT),
        "hint",
        "did you mean `shout`?",
    );
    let blocked = server.submit_code("greet", GREET);
    assert_eq!(blocked["error"], "dependency_blocked");
    assert_field_contains(&blocked, "hint", "submit code for `shout`");
    assert_field_contains(
        &server.submit_code("shout", &"#".repeat((1 << 20) + 1)),
        "message",
        "limit is 1048576",
    );

    let explicit =
        r#"ensure checks.shout implementation python "def shout(text): return text.upper()""#;
    project.replace_text("main.nx", "ensure checks.shout", explicit);
    assert_eq!(
        server.submit_code("shout", SHOUT)["error"],
        "candidate_mismatch"
    );
    assert_eq!(server.submit_code("greet", GREET)["accepted"], true);
    project.run_nexa(&["build", "--locked"]).assert_success();
}

#[test]
fn value_goal_accepts_json_text_of_its_type() {
    let project = Project::new();
    project.write_file("main.nx", r#"language "3.0" program P { goal primes() -> [Int] { intent "Two primes." ensure checks.primes } }"#);
    project.write_file(
        "checks/primes.jsonl",
        r#"{"input": {}, "expected": [2, 3]}"#,
    );
    let mut server = McpServer::start_in(&project);
    assert_eq!(
        server.call_tool("get_task", json!({"goal": "primes"}))["kind"],
        "value"
    );
    assert_field_contains(&server.submit_code("primes", "[2,"), "feedback", "not JSON");
    assert_eq!(server.submit_code("primes", r#"["2"]"#)["accepted"], false);
    assert_eq!(server.submit_code("primes", "[2, 3]")["accepted"], true);
    assert_eq!(
        server.call_tool("call_goal", json!({"goal": "primes"}))["output_json"],
        "[2,3]"
    );
}

#[test]
fn submission_with_a_configured_model_requests_only_reviews() {
    let model = ScriptedModel::with_replies([MockResponse::text(
        r#"{"detail": "Short.", "passed": true}"#,
    )]);
    let project = create_project_with_model(&model, json!({}));
    project.write_file(
        "main.nx",
        SOURCE.replace("ensure checks.shout", r#"review model("It is short.")"#),
    );
    let response = McpServer::start_in(&project).submit_code("shout", SHOUT);
    assert_eq!(response["remaining_goals"], json!(["greet"]), "{response}");
    assert_eq!(model.get_requests().len(), 1);

    project.write_file("nexa.json", "{}");
    submit_file(&project, "shout", SHOUT).assert_error_code("model_unavailable");
}
