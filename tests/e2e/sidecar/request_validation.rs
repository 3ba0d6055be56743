//! Tests of authentication, host and origin checks, and request limits.

use std::os::unix::fs::PermissionsExt;

use nexa_tests::model::{MockResponse, ScriptedModel};
use reqwest::Method;
use serde_json::{Value, json};

use super::{
    BUILDS_PATH, DOUBLE_CODE, create_build_request, create_environment, start_sidecar,
    start_sidecar_with_model, with_field,
};

const ALLOWED_ORIGIN: &str = "http://localhost:5173";

#[test]
fn every_documented_route_checks_host_origin_and_token() {
    let (sidecar, _project) = start_sidecar(&create_environment(), &[]);
    let document = sidecar.get("/v1/openapi.json").assert_ok();
    let paths = document["paths"].as_object().unwrap();
    assert!(paths.contains_key("/v1/builds/{id}/events"));
    for (path, methods) in paths {
        for (method, operation) in methods.as_object().unwrap() {
            let method: Method = method.to_uppercase().parse().unwrap();
            let request = || sidecar.create_request(method.clone(), &path.replace(['{', '}'], ""));
            let authorized_request = || request().bearer_auth(&sidecar.token);
            let cross_origin_request = authorized_request().header("origin", "https://example.org");
            sidecar
                .send_request(cross_origin_request)
                .assert_error(403, "origin_forbidden");
            let rebinding_request = authorized_request().header("host", "example.org");
            sidecar
                .send_request(rebinding_request)
                .assert_error(403, "host_forbidden");
            if path == "/v1/sign-in" {
                continue;
            }
            for unauthorized_request in [request(), request().bearer_auth(&sidecar.token[1..])] {
                sidecar
                    .send_request(unauthorized_request)
                    .assert_error(401, "unauthorized");
            }
            if operation["security"] == json!([{"approval_token": []}]) {
                sidecar
                    .send_request(authorized_request())
                    .assert_error(403, "approval_forbidden");
            }
        }
    }
}

#[test]
fn hosts_and_origins_must_match_exactly() {
    let (sidecar, _project) =
        start_sidecar(&create_environment(), &["--allow-origin", ALLOWED_ORIGIN]);
    let port = sidecar.url.rsplit(':').next().unwrap();
    let send_with_header = |name, value: &str| {
        sidecar.send_request(sidecar.create_request(Method::GET, "/").header(name, value))
    };
    send_with_header("host", &format!("localhost:{port}")).assert_status(200);
    for host in [
        "127.0.0.1",
        "localhost:1",
        &format!("localhost.example.org:{port}"),
    ] {
        send_with_header("host", host).assert_error(403, "host_forbidden");
    }
    for origin in [&sidecar.url, ALLOWED_ORIGIN] {
        let response = send_with_header("origin", origin).assert_status(200);
        assert_eq!(response.headers["access-control-allow-origin"], origin);
    }
    for origin in [
        "null",
        "*",
        "http://localhost:51730",
        "https://localhost:5173",
    ] {
        let response = send_with_header("origin", origin).assert_error(403, "origin_forbidden");
        assert!(!response.headers.contains_key("access-control-allow-origin"));
    }
    let preflight = sidecar
        .create_request(Method::OPTIONS, BUILDS_PATH)
        .header("origin", ALLOWED_ORIGIN);
    let allowed_headers =
        &sidecar.send_request(preflight).assert_status(204).headers["access-control-allow-headers"];
    assert!(allowed_headers.to_str().unwrap().contains("Authorization"));
}

#[test]
fn token_file_is_private_and_outside_the_workspace() {
    let (sidecar, project) = start_sidecar(&create_environment(), &[]);
    let mode = sidecar.token_file.metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
    assert!(!sidecar.token_file.starts_with(project.directory()));
}

#[test]
fn sign_in_code_is_single_use() {
    let (sidecar, _project) = start_sidecar(&create_environment(), &["--open"]);
    let sign_in = |code: &str| {
        let request = sidecar.create_request(Method::POST, "/v1/sign-in");
        sidecar.send_request(request.json(&json!({"code": code})))
    };
    sign_in(&sidecar.token).assert_error(401, "unauthorized");
    let tokens = sign_in(&sidecar.read_sign_in_code()).assert_ok();
    sign_in(&sidecar.read_sign_in_code()).assert_error(401, "unauthorized");
    assert_eq!(tokens["token"], sidecar.token);
    let approval_token = tokens["approval_token"].as_str().unwrap();
    assert_ne!(approval_token, sidecar.token);
    let request = sidecar.create_request(Method::GET, "/v1/environments");
    sidecar
        .send_request(request.bearer_auth(approval_token))
        .assert_status(200);
}

#[test]
fn invalid_plan_is_rejected() {
    let (sidecar, _project) = start_sidecar(&create_environment(), &[]);
    let mutations = [
        ("/plan/plan_version", json!(99)),
        ("/plan/program/goals/0/depends_on", json!(["double"])),
        ("/plan/program/goals/0/capabilities", json!([])),
        ("/plan/program/goals/0/capabilities", json!(["host.exec"])),
        ("/plan/program/goals/0/name", json!("../x")),
        (
            "/plan/program/goals/0/implementation/body",
            json!("(".repeat(100_000)),
        ),
        (
            "/plan/program/goals/0/return_type",
            json!("[".repeat(100_000)),
        ),
        ("/plan", Value::Null),
    ];
    for (pointer, value) in mutations {
        let mut request = create_build_request(Some(DOUBLE_CODE));
        *request.pointer_mut(pointer).unwrap() = value;
        assert_eq!(sidecar.post(BUILDS_PATH, &request).status, 422, "{pointer}");
    }
}

#[test]
fn client_can_select_only_configured_environments() {
    let (sidecar, project) = start_sidecar(&create_environment(), &[]);
    let post_build = |field, value| {
        sidecar.post(
            BUILDS_PATH,
            &with_field(create_build_request(Some(DOUBLE_CODE)), field, value),
        )
    };
    post_build("environment", json!("nexa")).assert_status(202);
    post_build("environment", json!(project.path("nexa.json"))).assert_error(404, "name_unknown");
    post_build("environment", create_environment()).assert_error(422, "request_invalid");
    for field in ["image", "provider", "state"] {
        post_build(field, json!("mine")).assert_error(422, "request_invalid");
    }
    let environment_list = sidecar.get("/v1/environments").assert_status(200);
    let checks = json!([{"name": "checks.double", "cases": 2, "repository": false}]);
    assert_eq!(
        environment_list.parse_json()["environments"][0]["checks"],
        checks
    );
    assert!(!environment_list.text.contains("expected"));
}

#[test]
fn malformed_request_returns_an_error_code() {
    let (sidecar, _project) = start_sidecar(&create_environment(), &[]);
    let post_build = |body: String| {
        sidecar.send_request(
            sidecar
                .create_authorized_request(Method::POST, BUILDS_PATH)
                .body(body),
        )
    };
    let valid = create_build_request(Some(DOUBLE_CODE));
    post_build(format!("\u{feff}{valid:#}\r\n")).assert_status(202);
    for malformed_body in [String::new(), "{".into(), format!("{valid} x")] {
        post_build(malformed_body).assert_error(400, "request_unreadable");
    }
    let deeply_nested = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    let deeply_nested = format!(r#"{{"checks": [{{"cases": [{{"input": {deeply_nested}}}]}}]}}"#);
    post_build(deeply_nested).assert_error(422, "request_invalid");
    post_build(" ".repeat((16 << 20) + 1)).assert_error(413, "request_limit");
    sidecar
        .get("/v1/builds/%ff")
        .assert_error(400, "request_unreadable");
    sidecar
        .get(BUILDS_PATH)
        .assert_error(405, "method_not_allowed");
    for path in ["/v1/builds/0", "/v1/nothing", "/..%2f..%2fCargo.toml"] {
        sidecar.get(path).assert_error(404, "not_found");
    }
}

#[test]
fn full_queue_rejects_requests_until_a_job_finishes() {
    let model = ScriptedModel::with_responder(|_| MockResponse::no_response());
    let (sidecar, _project) = start_sidecar_with_model(&model, &[]);
    let request = create_build_request(None);
    let queued_paths: Vec<_> = (0..256)
        .map(|_| sidecar.start_job(BUILDS_PATH, &request))
        .collect();
    let rejection = sidecar
        .post(BUILDS_PATH, &request)
        .assert_error(429, "queue_full");
    assert!(rejection.headers.contains_key("retry-after"));
    let cancelled = sidecar.post(&format!("{}/cancel", queued_paths[255]), &json!({}));
    assert_eq!(cancelled.assert_ok()["state"], "cancelled");
    nexa_tests::wait_until("the queue has capacity", || {
        sidecar.post(BUILDS_PATH, &request).status == 202
    });
}
