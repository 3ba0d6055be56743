use nexa_core::agent::{HarnessMode, MemorySources, check_source};
use nexa_tests::sidecar::{HttpResponse, Sidecar, compile_plan};
use nexa_tests::wait_until;
use reqwest::Method;

use super::*;

const RUNS: &str = "/v1/agent-runs";

fn start_sidecar(
    replies: impl IntoIterator<Item = MockResponse>,
    arguments: &[&str],
) -> (Fixture, Sidecar) {
    let mut fixture = Fixture::new("", replies);
    let provider = json!({"base_url_env": "BASE_URL", "api_key_env": "API_KEY"});
    fixture.project.write_json(
        "local.json",
        &json!({"model": "operators", "allow_model": true, "provider": provider}),
    );
    fixture
        .project
        .write_file("notes.txt", "public")
        .write_file("secrets.nxs", "PLACE = private");
    fixture.project.set_variable("PLACE", "private");
    let sidecar = Sidecar::start(
        &fixture.project,
        &[&["--environment", "local.json"], arguments].concat(),
    );
    (fixture, sidecar)
}

fn create_run_request(source: &str) -> Value {
    let checked = check_source(source, None, &MemorySources::default(), HarnessMode::Off);
    json!({"plan": checked.into_valid().unwrap().to_plan()})
}

/// Runs a `main` flow with `body`, and returns its final status and printed text.
fn run_flow(sidecar: &Sidecar, body: &str) -> (Value, String) {
    let path = sidecar.start_job(
        RUNS,
        &create_run_request(&format!("flow main {{ {body} }}")),
    );
    let status = sidecar.wait_for_job(&path);
    let events = sidecar.get(&format!("{path}/events")).parse_events();
    (
        status,
        events
            .iter()
            .filter_map(|event| event["text"].as_str())
            .collect(),
    )
}

/// Retries `answer` until its request is pending, and asserts that a second response is rejected.
fn respond_when_pending(answer: impl Fn() -> HttpResponse) {
    wait_until("the run asks", || answer().status == 200);
    answer().assert_error(404, "not_found");
}

#[test]
fn flow_uses_the_configured_model_and_requires_the_approval_token() {
    let source = r#"
        @tool("Pays a bill.", requires_approval: true)
        fn pay(amount: int): str { print("paying"); return "receipt"; }
        agent A { model: "elsewhere/huge" stream: true }
        flow settle(task: str) { answer = A.run(task); }"#;
    for approved in [true, false] {
        let (fixture, sidecar) =
            start_sidecar([create_pay_call(5), create_final_reply()], &["--open"]);
        let mut body = create_run_request(source);
        (body["flow"], body["arguments_json"]) = (json!("settle"), json!(r#"{"task": "pay"}"#));
        let path = sidecar.start_job(RUNS, &body);
        let (approval, token) = (
            format!("{path}/approvals/1"),
            sidecar.fetch_approval_token(),
        );
        let decide = |decision: Value| {
            sidecar.send_request(
                sidecar
                    .create_request(Method::POST, &approval)
                    .bearer_auth(&token)
                    .json(&json!({"approved": decision})),
            )
        };

        fixture.model.wait_for_requests(1);
        sidecar
            .post(&approval, &json!({"approved": true}))
            .assert_error(403, "approval_forbidden");
        sidecar
            .post(&format!("{path}/inputs/1"), &json!({"text": "y"}))
            .assert_error(404, "not_found");
        decide(json!("true")).assert_error(422, "request_invalid");
        respond_when_pending(|| decide(json!(approved)));

        assert_eq!(sidecar.wait_for_job(&path)["value_json"], "\"done\"");
        assert_eq!(fixture.model.get_requests()[0].body["model"], "operators");
        let events = sidecar.get(&format!("{path}/events")).parse_events();
        let approval_event = events
            .iter()
            .find(|event| event["kind"] == "approval_needed")
            .unwrap();
        assert_eq!(
            approval_event["request"]["arguments_json"],
            r#"{"amount":5}"#
        );
        assert!(
            events.contains(&json!({"kind": "settled", "request_id": 1, "approved": approved}))
        );
        assert!(events.contains(&json!({"kind": "stream", "agent": "A", "text": "done"})));
        assert_eq!(
            events.contains(&json!({"kind": "output", "text": "paying\n"})),
            approved
        );
    }
}

#[test]
fn program_has_no_host_access_by_default() {
    let (fixture, sidecar) = start_sidecar([], &[]);
    for body in [
        r#"std.fs.read("notes.txt");"#,
        r#"std.fs.write("x", "");"#,
        r#"std.shell.exec("touch x");"#,
        &format!(r#"std.http.get("{}");"#, fixture.model.url()),
        r#"python! """open("x", "w")""""#,
    ] {
        let (status, _) = run_flow(&sidecar, body);
        assert_eq!(status["state"], "failed", "{body}");
    }
    assert_eq!(
        run_flow(&sidecar, r#"print(secret("PLACE") + secret("API_KEY"));"#).1,
        "\n"
    );
    assert!(fixture.model.get_requests().is_empty() && !fixture.project.path("x").exists());
}

#[test]
fn file_permission_covers_the_working_directory_except_credentials() {
    let (fixture, sidecar) = start_sidecar([], &["--agent-allow", "write"]);
    fixture.project.write_file("../outside.txt", "private");
    assert_eq!(
        run_flow(
            &sidecar,
            r#"std.fs.write("copy.txt", std.fs.read("notes.txt"));"#
        )
        .0["state"],
        "completed"
    );
    assert_eq!(fixture.project.read_file("copy.txt"), "public");
    for body in [
        r#"std.fs.read("secrets.nxs");"#,
        r#"std.fs.read("../outside.txt");"#,
        r#"std.fs.write(".git/config", "");"#,
        r#"std.shell.exec("true");"#,
    ] {
        assert_eq!(
            run_flow(&sidecar, body).0["failure"]["error"],
            "not_permitted",
            "{body}"
        );
    }
}

#[test]
fn budget_applies_to_the_whole_program() {
    let (fixture, sidecar) = start_sidecar(
        [
            create_final_reply(),
            create_final_reply(),
            create_final_reply(),
        ],
        &["--max-model-calls", "2"],
    );
    let mut body =
        create_run_request(r#"agent A { } flow main { while (true) { A.run("more"); } }"#);
    let status = sidecar.wait_for_job(&sidecar.start_job(RUNS, &body));
    assert!(
        status["failure"]["message"]
            .as_str()
            .unwrap()
            .contains("Model-call budget exhausted"),
        "{status}"
    );
    assert_eq!(fixture.model.get_requests().len(), 2);

    body["budget"] = json!({"max_model_calls": 3});
    sidecar.post(RUNS, &body).assert_status(422);
    let mut sleeper = create_run_request("flow main { std.time.sleep(3600); }");
    sleeper["budget"] = json!({"timeout_seconds": 0.1});
    assert_eq!(
        sidecar.wait_for_job(&sidecar.start_job(RUNS, &sleeper))["failure"]["error"],
        "run_timed_out"
    );
}

#[test]
fn program_without_a_model_accepts_input_and_cancellation() {
    let project = Project::new();
    let sidecar = Sidecar::start(&project, &[]);
    let path = sidecar.start_job(
        RUNS,
        &create_run_request(r#"flow main { print(input("name? ")); input("more? "); }"#),
    );
    respond_when_pending(|| sidecar.post(&format!("{path}/inputs/1"), &json!({"text": "Ada"})));
    sidecar.post(&format!("{path}/cancel"), &json!({}));
    assert_eq!(sidecar.wait_for_job(&path)["state"], "cancelled");

    let status = sidecar.wait_for_job(&sidecar.start_job(
        RUNS,
        &create_run_request(r#"agent A { } flow main { A.run("hi"); }"#),
    ));
    assert!(
        status["failure"]["message"]
            .as_str()
            .unwrap()
            .contains("provider"),
        "{status}"
    );
}

#[test]
fn programs_waiting_for_input_do_not_block_builds() {
    let project = Project::new();
    let sidecar = Sidecar::start(&project, &[]);
    let chat = create_run_request(r#"flow main { while (true) { input("say? "); } }"#);
    for _ in 0..32 {
        let path = sidecar.start_job(RUNS, &chat);
        respond_when_pending(|| sidecar.post(&format!("{path}/inputs/1"), &json!({"text": "hi"})));
    }
    let source = r#"language "3.0" program P {
        goal one() -> Int { intent "One." example {} -> 1 implementation value 1 } }"#;
    let path = sidecar.start_job("/v1/builds", &json!({"plan": compile_plan(source)}));
    assert_eq!(sidecar.wait_for_job(&path)["state"], "accepted");
}
