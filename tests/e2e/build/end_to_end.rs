//! From a contract to locked code that can be called.

use nexa_tests::Project;
use nexa_tests::model::{API_KEY, ScriptedModel};
use serde_json::{Value, json};

use super::{
    CORRECT_CODE, LOCK, SOURCE, create_code_reply, create_review_reply, on_both_sandboxes,
};

on_both_sandboxes!(
    sum_is_checked_built_replayed_and_called,
    explicit_code_needs_only_a_sandbox
);

fn sum_is_checked_built_replayed_and_called(sandbox: Value) {
    let model =
        ScriptedModel::with_replies([create_code_reply(CORRECT_CODE), create_review_reply(true)]);
    let mut project = Project::new();
    project
        .set_variable("ALIYUN_BASE_URL", model.url())
        .set_variable("ALIYUN_API_KEY", API_KEY);
    project.copy_from_repository("examples/open_programs/sum.nx", SOURCE);
    project.copy_from_repository("examples/open_programs/aliyun.json", "aliyun.json");
    let mut environment: Value = serde_json::from_str(&project.read_file("aliyun.json")).unwrap();
    environment["image"] = sandbox["image"].clone();
    project.write_json("aliyun.json", &environment);
    let nexa = |project: &Project, arguments: &[&str]| {
        project
            .run_nexa(
                &[
                    arguments,
                    &[SOURCE, "--environment", "aliyun.json", "--json"],
                ]
                .concat(),
            )
            .assert_success()
            .parse_json()
    };

    assert_eq!(nexa(&project, &["check"])["obligations"], json!(["total"]));
    let built = nexa(&project, &["build"]);
    let result = &built["results"][0];
    assert_eq!(
        (&result["status"], &result["basis"]),
        (&json!("accepted"), &json!("verified"))
    );
    assert_eq!(
        (&result["output_json"], &result["model_calls"]),
        (&json!("0"), &json!(2))
    );
    assert_eq!(result["candidate"]["origin"], "qwen3.8-max-0902");
    assert_eq!(
        built["sandbox"],
        if sandbox["image"].is_null() {
            "embedded"
        } else {
            "docker"
        }
    );
    let [implement, reviewed] = model.get_requests().try_into().unwrap();
    assert_eq!(implement.body["enable_thinking"], false);
    assert!(implement.get_prompt().contains("Sum every integer"));
    assert!(reviewed.get_prompt().contains(CORRECT_CODE.trim_end()));
    assert!(!implement.get_prompt().contains("projét") && !implement.get_prompt().contains(SOURCE));

    project.unset_variable("ALIYUN_API_KEY");
    assert_eq!(
        nexa(&project, &["build", "--locked"])["artifact_digest"],
        built["artifact_digest"]
    );
    let called = nexa(
        &project,
        &[
            "run",
            "--goal",
            "total",
            "--input-json",
            r#"{"values":[-8,3,7]}"#,
        ],
    );
    assert_eq!(called["result"]["output_json"], "2");
    assert_eq!(model.get_requests().len(), 2);

    let store = std::fs::read(project.path(".nexa/state.sqlite3")).unwrap();
    for text in [
        project.read_file(LOCK),
        String::from_utf8_lossy(&store).into_owned(),
        built.to_string(),
    ] {
        assert!(!text.contains(API_KEY) && !text.contains(&model.url()));
    }
}

fn explicit_code_needs_only_a_sandbox(sandbox: Value) {
    let project = Project::new();
    project
        .copy_from_repository("examples/open_programs/graph.nx", "graph.nx")
        .write_json("only.json", &sandbox);
    let ran = project
        .run_nexa(&["run", "--environment", "only.json", "--goal", "report"])
        .assert_success();
    assert_eq!(
        ran.parse_json()["result"]["output_json"],
        r#""mean 20.5, spread 4.5""#
    );
}

#[test]
fn literals_need_no_sandbox_even_where_an_image_is_named() {
    let mut project = Project::new();
    project.copy_from_repository("examples/open_programs/literals.nx", "literals.nx");
    project.write_json(
        "nexa.json",
        &json!({"image": format!("python@sha256:{}", "0".repeat(64))}),
    );
    let no_engine = format!(
        "unix://{}",
        project.home_directory().join("none.sock").display()
    );
    project.set_variable("DOCKER_HOST", no_engine);
    let built = project
        .run_nexa(&["build", "--json"])
        .assert_success()
        .parse_json();
    assert_eq!(
        built["results"][1]["output_json"],
        r#"{"attempts":3,"backoff_seconds":1.5}"#
    );
    assert_eq!(built["results"][1]["basis"], "type only");
}

#[test]
fn json_report_has_the_documented_keys() {
    let (project, _model) = super::create_built_sum_project();
    let built = project
        .run_nexa(&["build", "--json"])
        .assert_success()
        .parse_json();
    let result = &built["results"][0];
    let expected = [
        (
            &built,
            "schema_version language_version compiler_version program_digest environment_digest results runtime_goals",
        ),
        (
            result,
            "status goal_name candidate evidence policy context output_json reason clarification model_calls input_tokens output_tokens",
        ),
        (
            &result["candidate"],
            "schema_version goal_digest implementation capabilities origin dependencies",
        ),
        (
            &result["evidence"][0],
            "schema_version requirement kind subject_digest policy_digest checker_digest dependencies passed issued_at expires_at task_id model_pinned detail artifact_digests",
        ),
        (
            &result["context"],
            "subject_digest policy_digest dependencies now task_id revoked",
        ),
    ];
    for (object, keys) in expected {
        keys.split(' ')
            .for_each(|key| assert!(object.get(key).is_some(), "{key} in {object}"));
    }
}

#[test]
fn recording_replays_without_a_provider() {
    let (project, model) =
        super::create_sum_project([create_code_reply(CORRECT_CODE), create_review_reply(true)]);
    project
        .run_nexa(&["build", "--record", "replies.json"])
        .assert_success();
    drop(model);
    super::change_environment(&project, |environment| {
        environment["provider"] = json!({"protocol": "fixture", "file": "replies.json"})
    });
    project
        .run_nexa(&["build", "--fresh"])
        .assert_success()
        .assert_stderr_contains("2 model calls (replayed from a recording)");
}
