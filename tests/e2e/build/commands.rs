//! `init`, `doctor`, `show` and the help.

use nexa_tests::Project;
use nexa_tests::model::ScriptedModel;
use serde_json::json;

use super::{
    INCORRECT_CODE, create_built_sum_project, create_code_reply, create_sum_project,
    forbid_sandboxes,
};

#[test]
fn new_project_builds_and_git_ignores_its_store() {
    let project = Project::new();
    project.write_file(".gitignore", "target");
    project.run_nexa(&["init"]).assert_success();
    project
        .run_nexa(&["fmt", "--check", "main.nx"])
        .assert_success();
    project
        .run_nexa(&["build"])
        .assert_success()
        .assert_stderr_contains("verified");
    let called = project.run_nexa(&[
        "run",
        "--goal",
        "slug",
        "--input-json",
        r#"{"title": "Hello, Nexa"}"#,
    ]);
    assert_eq!(
        called.assert_success().parse_json()["result"]["output_json"],
        r#""hello-nexa""#
    );
    assert_eq!(project.read_file(".gitignore"), "target\n.nexa/\n");

    project.write_file("main.nx", "mine");
    project.run_nexa(&["init"]).assert_error_code("file_exists");
    assert_eq!(project.read_file("main.nx"), "mine");
}

#[test]
fn new_project_with_a_provider_calls_it() {
    let body = "import re\ndef solve(inputs): return '-'.join(re.findall('[a-z0-9]+', inputs['title'].lower()))";
    let model = ScriptedModel::with_replies([create_code_reply(body)]);
    let mut project = Project::new();
    project.set_variable("OLLAMA_BASE_URL", model.url());
    project
        .run_nexa(&["init", "app", "--provider", "ollama", "--model", "sm\"all"])
        .assert_success();
    project.run_nexa(&["build", "app/main.nx"]).assert_success();
    assert_eq!(model.get_requests()[0].body["model"], "sm\"all");
    project
        .run_nexa(&["init", "other", "--image", "python:3"])
        .assert_error_code("environment_invalid");
    assert!(!project.path("other").exists());
}

#[test]
fn doctor_names_each_missing_prerequisite_with_a_hint() {
    let (mut project, model) = create_sum_project([]);
    project
        .run_nexa(&["doctor"])
        .assert_success()
        .assert_stdout_contains("bubblewrap");
    project.unset_variable("OPENAI_BASE_URL").replace_text(
        "nexa.json",
        "checks.sum",
        "checks.other",
    );
    forbid_sandboxes(&mut project);
    let found = project.run_nexa(&["doctor"]).assert_exit_code(1);
    found
        .assert_stdout_contains("checker_missing")
        .assert_stdout_contains("OPENAI_BASE_URL")
        .assert_stdout_contains("install bubblewrap");
    assert!(model.get_requests().is_empty() && !project.path(".nexa").exists());
}

#[test]
fn show_prints_the_code_and_its_evidence() {
    let (project, _model) = create_built_sum_project();
    insta::assert_snapshot!(
        project
            .run_nexa(&["show", "--goal", "total"])
            .assert_success()
            .stdout
    );
    project
        .run_nexa(&["show", "totl"])
        .assert_error_code("unknown_goal");
}

#[test]
fn show_prints_the_last_failure_with_every_value() {
    let (project, _model) = create_sum_project([create_code_reply(INCORRECT_CODE)]);
    project
        .run_nexa(&["build", "--max-model-calls", "1"])
        .assert_error_code("build_blocked");
    insta::assert_snapshot!(project.run_nexa(&["show"]).assert_success().stdout);
}

#[test]
fn a_command_that_only_the_reference_has_is_refused_by_name() {
    let project = Project::new();
    for arguments in [
        ["migrate", "old.db", "--target", "new.db"],
        ["compiler", "check", "a.nx", "--json"],
    ] {
        project
            .run_nexa(&[&["open"], &arguments[..]].concat())
            .assert_error_code("unsupported_feature")
            .assert_stderr_contains(arguments[0]);
    }
}

#[test]
fn goal_that_was_not_accepted_has_no_basis() {
    let (project, _model) = create_sum_project([create_code_reply(INCORRECT_CODE)]);
    let build = project.run_nexa(&["build", "--json", "--max-model-calls", "1"]);
    let report = build.assert_error_code("build_blocked").parse_json();
    assert_eq!(report["results"][0].get("basis"), Some(&json!(null)));
    let statuses = project
        .run_nexa(&["show", "--json"])
        .assert_success()
        .stdout;
    assert!(!statuses.contains("verified"), "{statuses}");
}
