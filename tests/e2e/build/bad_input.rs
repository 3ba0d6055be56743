//! Each missing or invalid input has a specific error code and a hint.

use nexa_tests::model::MockResponse;
use serde_json::{Value, json};

use super::{
    CORRECT_CODE, SOURCE, change_environment, create_built_sum_project, create_code_reply,
    create_sum_project,
};

#[test]
fn invalid_environment_fails_before_any_model_call() {
    type Change = fn(&mut Value);
    let faults: [(Change, &str, &str); 8] = [
        (
            |environment| environment["checks"][0]["name"] = json!("checks.sun"),
            "checker_missing",
            "did you mean `checks.sun`",
        ),
        (
            |environment| environment["capabilities"] = json!([]),
            "capability_denied",
            "sandbox.exec",
        ),
        (
            |environment| environment["allow_model"] = json!(false),
            "model_unavailable",
            "allow_model",
        ),
        (
            |environment| environment["provider"] = json!(null),
            "model_unavailable",
            "provider",
        ),
        (
            |environment| environment["modle"] = json!("x"),
            "environment_invalid",
            "did you mean `model`",
        ),
        (
            |environment| environment["requirements"] = json!("absent.txt"),
            "file_missing",
            "absent.txt",
        ),
        (
            |environment| environment["checks"][0]["cases"][1]["expected"] = json!("2"),
            "input_type",
            "case 2 of `checks.sum`",
        ),
        (
            |environment| environment["checks"][0]["cases"][1] = json!({"expected_json": "{"}),
            "environment_invalid",
            "cases[1]",
        ),
    ];
    for (change, code, says) in faults {
        let (project, model) = create_sum_project([]);
        change_environment(&project, change);
        project
            .run_nexa(&["build"])
            .assert_error_code(code)
            .assert_stderr_contains(says);
        project
            .run_nexa(&["build", "--json"])
            .assert_error_code(code);
        assert!(model.get_requests().is_empty());
    }
}

#[test]
fn missing_url_or_engine_is_named_in_the_error() {
    let (mut project, model) = create_sum_project([]);
    project.unset_variable("OPENAI_BASE_URL");
    project
        .run_nexa(&["build"])
        .assert_error_code("endpoint_unavailable")
        .assert_stderr_contains("OPENAI_BASE_URL");

    let no_engine = format!(
        "unix://{}",
        project.home_directory().join("none.sock").display()
    );
    project
        .set_variable("OPENAI_BASE_URL", model.url())
        .set_variable("DOCKER_HOST", no_engine);
    change_environment(&project, |environment| {
        environment["image"] = json!(format!("sha256:{}", "0".repeat(64)))
    });
    let built = project
        .run_nexa(&["build", "--json"])
        .assert_error_code("executor_unavailable")
        .assert_stderr_contains("none.sock");
    assert_eq!(built.parse_json()["results"][0]["evidence"], json!([]));
    assert!(model.get_requests().is_empty());
}

#[test]
fn invalid_api_key_is_named_before_any_model_call() {
    let (mut project, model) = create_sum_project([]);
    project.set_variable("OPENAI_API_KEY", "two\nlines");
    project
        .run_nexa(&["build"])
        .assert_error_code("credential_unavailable")
        .assert_stderr_contains("OPENAI_API_KEY")
        .assert_stderr_contains("0 model calls");
    assert!(model.get_requests().is_empty());
}

#[test]
fn exhausted_budget_reports_the_last_reply_error() {
    type Reply = fn() -> MockResponse;
    let failures: [(Reply, &str, usize); 4] = [
        (|| MockResponse::text("nonsense"), "invalid_proposal", 4),
        (|| MockResponse::http_status(500), "provider_failed", 4),
        (
            || MockResponse::http_error(401, "bad key"),
            "provider_failed",
            1,
        ),
        (|| MockResponse::refusal("no"), "model_refused", 1),
    ];
    for (reply, code, requests) in failures {
        let (project, model) = create_sum_project([(); 4].map(|()| reply()));
        project.run_nexa(&["build"]).assert_error_code(code);
        assert_eq!(model.get_requests().len(), requests, "{code}");
    }
    let invalid_reply = || MockResponse::json(json!({"passed": 1}));
    let (project, _model) = create_sum_project([
        create_code_reply(CORRECT_CODE),
        invalid_reply(),
        invalid_reply(),
        invalid_reply(),
    ]);
    project
        .run_nexa(&["build"])
        .assert_error_code("invalid_review");
}

#[test]
fn invalid_source_gets_the_same_diagnostics_as_check() {
    let (project, _model) = create_sum_project([]);
    project.replace_text(SOURCE, "-> Int", "-> Itn");
    project
        .run_nexa(&["build"])
        .assert_exit_code(1)
        .assert_stdout_contains("unknown_type")
        .assert_stdout_contains("^^^");
    let report = project
        .run_nexa(&["build", "--json"])
        .assert_exit_code(1)
        .parse_json();
    assert_eq!(report["diagnostics"][0]["code"], "unknown_type");
    project
        .run_nexa(&["run", "--goal", "total"])
        .assert_error_code("source_invalid");
    project.write_file(SOURCE, b"\xff\xfe");
    project
        .run_nexa(&["build"])
        .assert_error_code("file_unreadable")
        .assert_stderr_contains("UTF-8");
    project
        .run_nexa(&["build", "absent.nx"])
        .assert_error_code("file_missing");
}

#[test]
fn foreign_database_is_rejected_unmodified() {
    let (project, _model) = create_sum_project([]);
    project.write_file("notes.txt", "my notes");
    project
        .run_nexa(&["build", "--state", "notes.txt"])
        .assert_error_code("unsupported_schema");
    assert_eq!(project.read_file("notes.txt"), "my notes");
}

#[test]
fn failed_call_reports_its_cause() {
    let (project, _model) = create_built_sum_project();
    let call = |input| project.run_nexa(&["run", "--goal", "total", "--input-json", input]);
    call("{values}").assert_error_code("input_invalid");
    call("[1]").assert_error_code("input_type");
    call(r#"{"values": ["a"]}"#)
        .assert_error_code("candidate_failed")
        .assert_stderr_contains("TypeError");
    call(r#"{"values": [0.5]}"#).assert_error_code("type_mismatch");
    project
        .run_nexa(&["run", "--goal", "totla"])
        .assert_error_code("unknown_goal")
        .assert_stderr_contains("`total`");
    project
        .run_nexa(&["run"])
        .assert_error_code("goal_required");
}
