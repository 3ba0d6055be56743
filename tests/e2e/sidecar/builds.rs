//! Tests of the build, lockfile, evidence and call routes.

use nexa_tests::model::{MockResponse, ScriptedModel};
use nexa_tests::sidecar::{Sidecar, compile_plan};
use reqwest::Method;
use serde_json::{Value, json};

use super::{
    BUILDS_PATH, DOUBLE_CODE, create_build_request, create_environment, start_sidecar,
    start_sidecar_with_model, with_field,
};
use crate::build::create_code_reply;

fn run_build(sidecar: &Sidecar, request: &Value) -> Value {
    sidecar.wait_for_job(&sidecar.start_job(BUILDS_PATH, request))
}

fn assert_builds_and_calls(environment: &Value, sandbox: &str) {
    let (sidecar, _project) = start_sidecar(environment, &[]);
    let environment_list = sidecar.get("/v1/environments").assert_ok();
    assert_eq!(environment_list["environments"][0]["sandbox"], sandbox);
    let path = sidecar.start_job(BUILDS_PATH, &create_build_request(Some(DOUBLE_CODE)));
    let build_status = sidecar.wait_for_job(&path);
    assert_eq!(build_status["state"], "accepted", "{build_status}");

    let evidence = sidecar.get(&format!("{path}/evidence")).assert_ok();
    let case = &evidence["goals"][0]["evidence"][1]["cases"][1];
    assert_eq!(
        (&case["expected"], &case["observed"]),
        (&json!("42"), &json!("42"))
    );

    let call = |request| sidecar.post(&format!("{path}/call"), &request);
    let small_response = call(json!({"goal": "double", "input": {"n": 4}}));
    assert_eq!(small_response.assert_ok()["output_json"], "8");
    let huge_input = format!("{{\"n\": {}}}", "1".repeat(30));
    let huge_response = call(json!({"goal": "double", "input_json": huge_input}));
    assert_eq!(huge_response.assert_ok()["output_json"], "2".repeat(30));
    call(json!({"goal": "double", "input": {"n": "4"}})).assert_error(422, "input_type");
    call(json!({"goal": "double", "input_json": "{"})).assert_error(422, "request_invalid");
    call(json!({"goal": "triple"})).assert_error(404, "unknown_goal");
}

#[test]
fn plan_in_embedded_sandbox_is_built_and_callable() {
    assert_builds_and_calls(&create_environment(), "embedded");
}

#[cfg(feature = "docker")]
#[test]
fn plan_in_docker_is_built_and_callable() {
    let image = json!(nexa_tests::get_test_image());
    assert_builds_and_calls(&with_field(create_environment(), "image", image), "docker");
}

#[test]
fn sidecar_lockfile_equals_cli_lockfile() {
    let source =
        r#"language "3.0" program P { goal g() -> Float { intent "x" implementation value 1.0 } }"#;
    let (sidecar, project) = start_sidecar(&create_environment(), &[]);
    let path = sidecar.start_job(BUILDS_PATH, &json!({"plan": compile_plan(source)}));
    let build_status = sidecar.wait_for_job(&path);
    project.write_file("p.nx", source);
    let cli_report = project
        .run_nexa(&["build", "p.nx", "--json"])
        .assert_success()
        .parse_json();
    assert_eq!(
        build_status["results"][0]["evidence"],
        cli_report["results"][0]["evidence"]
    );
    assert_eq!(build_status["results"][0]["output_json"], "1.0");
    let lock = sidecar.get(&format!("{path}/lock")).assert_status(200).text;
    assert_eq!(lock, project.read_file("p.nx.lock"));
}

#[test]
fn event_stream_reports_each_attempt_and_resumes_after_last_event_id() {
    let incorrect_reply = create_code_reply("def solve(inputs):\n    return 2\n");
    let model = ScriptedModel::with_replies([incorrect_reply, create_code_reply(DOUBLE_CODE)]);
    let (sidecar, _project) = start_sidecar_with_model(&model, &[]);
    let events = format!(
        "{}/events",
        sidecar.start_job(BUILDS_PATH, &create_build_request(None))
    );
    let stream = sidecar.get(&events).assert_status(200);
    assert_eq!(stream.headers["content-type"], "text/event-stream");
    let all_events = stream.parse_events();
    let attempts = all_events
        .iter()
        .filter(|event| event["event"] == "candidate_proposed");
    assert_eq!(attempts.count(), 2);
    let final_status = all_events.last().unwrap();
    assert_eq!(final_status["state"], "accepted");
    assert_eq!(final_status["usage"]["model_calls"], 2);

    let resume_after = |id| {
        let request = sidecar.create_authorized_request(Method::GET, &events);
        sidecar.send_request(request.header("last-event-id", id))
    };
    assert_eq!(resume_after("3").parse_events(), all_events[3..]);
    assert_eq!(
        resume_after("999").parse_events(),
        std::slice::from_ref(final_status)
    );
    resume_after("third").assert_error(400, "request_unreadable");
}

#[test]
fn lockfile_in_another_sidecar_replays_without_model_calls() {
    let model = ScriptedModel::with_replies([create_code_reply(DOUBLE_CODE)]);
    let (first, _first_project) = start_sidecar_with_model(&model, &[]);
    let path = first.start_job(BUILDS_PATH, &create_build_request(None));
    first.wait_for_job(&path);
    let lock = first.get(&format!("{path}/lock")).assert_status(200);

    let (second, _second_project) = start_sidecar_with_model(&model, &[]);
    for lock in [json!(lock.text), lock.parse_json()] {
        let replayed = run_build(
            &second,
            &with_field(create_build_request(None), "lock", lock),
        );
        assert_eq!(replayed["state"], "accepted", "{replayed}");
    }
    let tampered = json!(lock.text.replace("2 * inputs", "3 * inputs"));
    let tampered = second.post(
        BUILDS_PATH,
        &with_field(create_build_request(None), "lock", tampered),
    );
    tampered.assert_error(422, "lock_invalid");
    let mismatched = run_build(
        &second,
        &with_field(
            create_build_request(Some(DOUBLE_CODE)),
            "lock",
            lock.parse_json(),
        ),
    );
    assert_eq!(mismatched["state"], "blocked");
    assert_eq!(mismatched["failure"]["error"], "lock_mismatch");
    assert_eq!(model.get_requests().len(), 1);
}

#[test]
fn repeated_build_calls_the_model_only_for_fresh_goals() {
    let model = ScriptedModel::with_responder(|_| create_code_reply(DOUBLE_CODE));
    let (sidecar, _project) = start_sidecar_with_model(&model, &[]);
    let count_model_calls = |request| run_build(&sidecar, &request)["usage"]["model_calls"].clone();
    assert_eq!(
        [
            count_model_calls(create_build_request(None)),
            count_model_calls(create_build_request(None))
        ],
        [1, 0]
    );
    assert_eq!(
        count_model_calls(with_field(
            create_build_request(None),
            "fresh",
            json!(["double"])
        )),
        1
    );
}

#[test]
fn client_checks_extend_but_never_replace_operator_checks() {
    let (sidecar, _project) = start_sidecar(&create_environment(), &[]);
    let start_build_with_case = |code, n: i32, expected: i32| {
        let cases = json!([{"input": {"n": n}, "expected": expected}]);
        let checks = json!([{"name": "checks.double", "cases": cases}]);
        sidecar.start_job(
            BUILDS_PATH,
            &with_field(create_build_request(Some(code)), "checks", checks),
        )
    };
    let wait_for_state = |path: &str| sidecar.wait_for_job(path)["state"].clone();
    let rejected_path = start_build_with_case("def solve(inputs):\n    return 0\n", 0, 0);
    assert_eq!(wait_for_state(&rejected_path), "blocked");
    sidecar
        .get(&format!("{rejected_path}/lock"))
        .assert_error(409, "not_accepted");
    let call = json!({"goal": "double", "input": {"n": 1}});
    sidecar
        .post(&format!("{rejected_path}/call"), &call)
        .assert_error(409, "not_accepted");
    assert_eq!(
        wait_for_state(&start_build_with_case(DOUBLE_CODE, 5, 11)),
        "blocked"
    );

    let accepted_path = start_build_with_case(DOUBLE_CODE, 5, 10);
    assert_eq!(wait_for_state(&accepted_path), "accepted");
    assert_eq!(
        sidecar
            .post(&format!("{accepted_path}/call"), &call)
            .assert_ok()["output_json"],
        "2"
    );

    let excessive = json!([{"name": "more", "cases": [{"expected": 1}], "limits": {"cpus": 8}}]);
    let excessive = sidecar.post(
        BUILDS_PATH,
        &with_field(create_build_request(Some(DOUBLE_CODE)), "checks", excessive),
    );
    excessive.assert_error(422, "check_refused");
}

#[test]
fn client_budget_above_operator_budget_is_rejected() {
    let model = ScriptedModel::with_responder(|_| MockResponse::text("nonsense"));
    let (sidecar, _project) = start_sidecar_with_model(&model, &["--max-model-calls", "2"]);
    let create_request = |budget| with_field(create_build_request(None), "budget", budget);
    for excessive in [
        json!({"max_model_calls": 3}),
        json!({"max_tokens": 1_000_000}),
        json!({"timeout_seconds": 3600}),
        json!({"timeout_seconds": -1}),
    ] {
        sidecar
            .post(BUILDS_PATH, &create_request(excessive))
            .assert_error(422, "budget_invalid");
    }
    let count_model_calls =
        |budget| run_build(&sidecar, &create_request(budget))["usage"]["model_calls"].clone();
    assert_eq!(count_model_calls(json!({"max_model_calls": 1})), 1);
    assert_eq!(count_model_calls(json!({})), 2);
}

#[test]
fn cancelling_a_running_build_is_idempotent() {
    let model = ScriptedModel::with_replies([MockResponse::no_response()]);
    let (sidecar, _project) = start_sidecar_with_model(&model, &[]);
    let path = sidecar.start_job(BUILDS_PATH, &create_build_request(None));
    model.wait_for_requests(1);
    assert_eq!(sidecar.get(&path).assert_ok()["state"], "running");
    sidecar
        .get(&format!("{path}/lock"))
        .assert_error(409, "still_running");
    for _ in 0..2 {
        let cancelled = sidecar.post(&format!("{path}/cancel"), &json!({}));
        assert_eq!(cancelled.assert_ok()["state"], "cancelled");
    }
}

#[test]
fn concurrent_builds_are_all_accepted() {
    let (sidecar, _project) = start_sidecar(&create_environment(), &[]);
    let start_build = |n| {
        sidecar.start_job(
            BUILDS_PATH,
            &create_build_request(Some(&format!("{DOUBLE_CODE}# {}", n % 5))),
        )
    };
    for path in (0..30).map(start_build).collect::<Vec<_>>() {
        assert_eq!(sidecar.wait_for_job(&path)["state"], "accepted");
    }
}
