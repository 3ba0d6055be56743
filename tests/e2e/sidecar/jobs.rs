//! Tests of the index of tagged jobs.

use nexa_tests::model::{MockResponse, ScriptedModel};
use serde_json::{Value, json};

use super::{
    BUILDS_PATH, DOUBLE_CODE, create_build_request, create_environment, start_sidecar,
    start_sidecar_with_model, with_field,
};

fn create_tagged_request(code: Option<&str>, context: &str) -> Value {
    let tag = json!({"key": "double", "context": context});
    with_field(create_build_request(code), "tag", tag)
}

#[test]
fn tagged_job_replaces_finished_jobs_with_its_key_but_not_running_ones() {
    let model = ScriptedModel::with_replies([MockResponse::no_response()]);
    let (sidecar, _project) = start_sidecar_with_model(&model, &[]);
    sidecar.start_job(BUILDS_PATH, &create_tagged_request(None, "first"));
    sidecar.start_job(BUILDS_PATH, &create_build_request(Some(DOUBLE_CODE)));
    for context in ["second", "third"] {
        let request = create_tagged_request(Some(DOUBLE_CODE), context);
        sidecar.wait_for_job(&sidecar.start_job(BUILDS_PATH, &request));
    }
    let describe_job = |job: &Value| {
        let tag = sidecar.get(&format!("/v1/jobs/{}", job["id"].as_str().unwrap()));
        json!([job["collection"], job["state"], tag.assert_ok()["context"]])
    };
    let jobs = sidecar.get("/v1/jobs").assert_ok();
    let jobs: Value = jobs.as_array().unwrap().iter().map(describe_job).collect();
    let expected = json!([
        [BUILDS_PATH, "running", "first"],
        [BUILDS_PATH, "accepted", "third"]
    ]);
    assert_eq!(jobs, expected);
}

#[test]
fn tag_over_size_limit_is_rejected_and_starts_no_job() {
    let (sidecar, _project) = start_sidecar(&create_environment(), &[]);
    let request = create_tagged_request(Some(DOUBLE_CODE), &"x".repeat((2 << 20) + 1));
    let response = sidecar
        .post(BUILDS_PATH, &request)
        .assert_error(422, "request_invalid");
    assert!(response.text.contains("tag.context: got 2097153 bytes"));
    assert_eq!(sidecar.get("/v1/jobs").assert_ok(), json!([]));
}
