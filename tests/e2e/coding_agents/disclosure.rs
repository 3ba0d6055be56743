//! What an agent can learn about the frozen cases.

use std::collections::BTreeSet;

use nexa_tests::model::ScriptedModel;

use super::*;
use crate::build::create_project_with_model;
use crate::runtime::create_implementation_reply;

/// Returns the index of each frozen input that `text` contains.
fn find_disclosed_indexes(text: &str) -> BTreeSet<usize> {
    assert!(
        !text.contains("HIDDEN"),
        "an expected value is disclosed: {text}"
    );
    (0..FROZEN_CASE_COUNT)
        .filter(|index| text.contains(&format!("hidden{index}")))
        .collect()
}

/// Returns code that fails only the frozen case `index`.
fn create_code_failing_case(index: usize) -> String {
    format!("def shout(text):\n    return '' if text.endswith('{index}') else text.upper()\n")
}

#[test]
fn feedback_across_restarts_and_contract_edits_discloses_a_third_of_the_inputs() {
    let project = create_project();
    let mut transcript = String::new();
    for index in 0..FROZEN_CASE_COUNT {
        let code = create_code_failing_case(index);
        transcript += &McpServer::start_in(&project)
            .submit_code("shout", &code)
            .to_string();
        project.replace_text("main.nx", "Upper-case", "Please. Upper-case");
        transcript += &submit_file(&project, "shout", &code)
            .assert_exit_code(1)
            .stdout;
    }
    assert_eq!(find_disclosed_indexes(&transcript), BTreeSet::from([0, 1]));

    submit_file(&project, "shout", SHOUT).assert_success();
    let shown = project.run_nexa(&["show", "shout", "--json"]).parse_json();
    assert_eq!(shown["goals"][0]["disclosed_cases"], 2);
}

#[test]
fn concurrent_submissions_share_the_disclosure_limit() {
    let project = create_project();
    let start_submission = |index| {
        let name = format!("candidate{index}.py");
        project.write_file(&name, create_code_failing_case(index));
        project
            .create_nexa_command(&["submit", "shout", &name])
            .stdout(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let processes: Vec<Child> = (0..FROZEN_CASE_COUNT).map(start_submission).collect();
    let outputs = processes
        .into_iter()
        .map(|process| Output::from(process.wait_with_output().unwrap()));
    let transcript: String = outputs
        .map(|output| output.assert_stdout_contains("rejected").stdout)
        .collect();
    assert_eq!(find_disclosed_indexes(&transcript).len(), 2);
}

#[test]
fn feedback_after_the_limit_omits_exception_names_of_hidden_cases() {
    let project = create_project();
    let mut server = McpServer::start_in(&project);
    server.submit_code("shout", WRONG_SHOUT);
    let code = "def shout(text):\n    if text[-1] in '45':\n        raise type(text, (Exception,), {})()\n    return text.upper()\n";
    assert_eq!(
        server.submit_code("shout", code)["feedback"],
        "- Hidden tests: 2 of 6 cases failed."
    );
}

#[test]
fn first_feedback_equals_the_feedback_in_a_models_prompt() {
    let project = create_project();
    let response = McpServer::start_in(&project).submit_code("shout", WRONG_SHOUT);
    let feedback = response["feedback"].as_str().unwrap();
    assert_eq!(find_disclosed_indexes(feedback).len(), 2);

    let replies =
        [WRONG_SHOUT, SHOUT, GREET].map(|code| create_implementation_reply("python", code));
    let model = ScriptedModel::with_replies(replies);
    let with_model = create_project_with_model(&model, json!({}));
    with_model.write_file("main.nx", SOURCE).write_file(
        "checks/shout.jsonl",
        project.read_file("checks/shout.jsonl"),
    );
    with_model.run_nexa(&["build"]).assert_success();
    assert!(model.get_requests()[1].get_prompt().contains(feedback));

    // The lockfile records that the model used the whole limit.
    let output =
        submit_file(&with_model, "shout", &create_code_failing_case(5)).assert_exit_code(1);
    assert_eq!(find_disclosed_indexes(&output.stdout), BTreeSet::new());
}

#[test]
fn invalid_frozen_case_is_reported_without_its_values() {
    let mistyped = r#"{"input": {"text": "hidden0"}, "expected": 987654}"#;
    let environment =
        |case: &str| format!(r#"{{"checks": [{{"name": "checks.shout", "cases": [{case}]}}]}}"#);
    for (name, content) in [
        ("checks/shout.jsonl", mistyped.to_owned()),
        (
            "checks/shout.jsonl",
            r#"{"input": {"text": "hidden0"}, "987654": 1}"#.to_owned(),
        ),
        ("checks/shout.csv", "hidden0,987654\n".to_owned()),
        ("nexa.json", environment(mistyped)),
        ("nexa.json", environment("987654")),
    ] {
        let project = create_project();
        project.write_file(name, content);
        let mut server = McpServer::start_in(&project);
        let submitted = server.submit_code("shout", SHOUT);
        assert_field_contains(&submitted, "message", "withheld");
        let transcript = json!([
            submitted,
            server.submit_code("greet", GREET),
            server.call_tool("list_goals", json!({})),
            server.call_tool("check_source", json!({})),
            server.call_tool("get_task", json!({"goal": "greet"})),
            server.call_tool("call_goal", json!({"goal": "shout"})),
        ])
        .to_string();
        assert!(
            !transcript.contains("987654") && !transcript.contains("hidden0"),
            "{transcript}"
        );
    }
}
