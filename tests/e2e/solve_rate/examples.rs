//! Builds the open-program examples from replies recorded from a real model.

use nexa_tests::Project;
use serde_json::{Value, json};

use super::run_script;
use crate::build::change_environment;

#[test]
fn demo_without_docker_or_api_key_builds_replays_and_calls_sum() {
    let mut project = Project::new();
    project.set_variable("DOCKER_HOST", "unix:///no/engine.sock");
    run_script(&project, "demo", &[])
        .assert_success()
        .assert_stdout_contains("recorded from SmolLM2")
        .assert_stderr_contains("embedded sandbox")
        .assert_stderr_contains("0 model calls")
        .assert_stdout_contains(r#""output_json":"42""#);
    assert_eq!(project.directory().read_dir().unwrap().count(), 0);
}

#[test]
fn recorded_code_on_unseen_inputs_returns_expected_output() {
    let calls = [
        (
            "tags",
            "shared_tags",
            json!({"first": "Two, three,, ONE", "second": "one , two, two"}),
            json!(["one", "two"]),
        ),
        (
            "readings",
            "summarize",
            json!({"readings": [2.5, null, 0.5]}),
            json!({"count": 2, "mean": 1.5, "lowest": 0.5, "highest": 2.5}),
        ),
    ];
    for (name, goal, input, expected) in calls {
        let project = Project::new();
        for (extension, destination) in [
            ("nx", "p.nx"),
            ("json", "nexa.json"),
            ("replies.json", "r.json"),
        ] {
            project.copy_from_repository(
                &format!("examples/open_programs/{name}.{extension}"),
                destination,
            );
        }
        change_environment(&project, |environment| {
            environment["provider"] = json!({"protocol": "fixture", "file": "r.json"});
        });
        project.run_nexa(&["build"]).assert_success();
        let input = input.to_string();
        let run_output = project.run_nexa(&["run", "--goal", goal, "--input-json", &input]);
        let output = run_output.assert_success().parse_json()["result"]["output_json"].take();
        let output: Value = serde_json::from_str(output.as_str().unwrap()).unwrap();
        assert_eq!(output, expected);
    }
}
