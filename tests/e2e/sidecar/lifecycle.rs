//! Tests of sidecar startup and shutdown.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;

use nexa_tests::Project;
use nexa_tests::model::{MockResponse, ScriptedModel};
use nexa_tests::sidecar::Sidecar;
use reqwest::Method;
use serde_json::json;

use super::{
    BUILDS_PATH, create_build_request, create_environment, start_sidecar, start_sidecar_with_model,
};

#[test]
fn playground_page_needs_no_token_and_cannot_be_framed() {
    let (sidecar, _project) = start_sidecar(&create_environment(), &[]);
    let page = sidecar
        .send_request(sidecar.create_request(Method::GET, "/"))
        .assert_status(200);
    assert!(page.text.starts_with("<!doctype html>") && !page.text.contains(&sidecar.token));
    let policy = page.headers["content-security-policy"].to_str().unwrap();
    assert!(policy.contains("frame-ancestors 'none'"));
}

#[test]
fn post_without_version_prefix_returns_not_found() {
    let (sidecar, _project) = start_sidecar(&create_environment(), &[]);
    sidecar
        .post("/builds", &json!({}))
        .assert_error(404, "not_found");
}

#[test]
fn openapi_document_matches_cli_and_has_no_dangling_references() {
    let (sidecar, project) = start_sidecar(&create_environment(), &[]);
    let document = sidecar.get("/v1/openapi.json").assert_status(200);
    let cli_document = project
        .run_nexa(&["serve", "--openapi"])
        .assert_success()
        .parse_json();
    assert_eq!(document.parse_json(), cli_document);
    let references = document.text.split(r##""$ref":"#"##).skip(1);
    let pointers: Vec<_> = references
        .filter_map(|reference| reference.split('"').next())
        .collect();
    assert!(pointers.contains(&"/components/schemas/Plan"));
    assert!(
        pointers
            .iter()
            .all(|pointer| cli_document.pointer(pointer).is_some())
    );
}

#[test]
fn shutdown_notifies_waiting_clients_and_removes_the_token_file() {
    let model = ScriptedModel::with_replies([MockResponse::no_response()]);
    let (mut sidecar, _project) = start_sidecar_with_model(&model, &[]);
    let path = sidecar.start_job(BUILDS_PATH, &create_build_request(None));
    let host = sidecar.url.trim_start_matches("http://");
    let mut stream = BufReader::new(TcpStream::connect(host).unwrap());
    let headers = format!("Host: {host}\r\nAuthorization: Bearer {}", sidecar.token);
    write!(
        stream.get_mut(),
        "GET {path}/events HTTP/1.1\r\n{headers}\r\n\r\n"
    )
    .unwrap();
    let mut received = String::new();
    stream.read_line(&mut received).unwrap();

    assert!(sidecar.terminate_process().success());
    stream.read_to_string(&mut received).unwrap();
    assert!(received.contains(r#""state":"cancelled""#), "{received}");
    assert!(!sidecar.token_file.exists());
}

#[test]
fn socket_option_replaces_only_a_stale_socket() {
    let project = Project::new();
    project.write_file("notes", "mine");
    let assert_address_unavailable = |path| {
        project
            .run_nexa(&["serve", "--socket", path])
            .assert_error_code("address_unavailable")
    };
    assert_address_unavailable("notes");
    assert_eq!(project.read_file("notes"), "mine");

    let socket = project.path("socket");
    drop(UnixListener::bind(&socket).unwrap());
    let mut sidecar = Sidecar::start(&project, &["--socket", "socket"]);
    assert_address_unavailable("socket");
    assert_eq!(
        socket.metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
    assert_eq!(
        sidecar.get("/v1/environments").assert_ok()["environments"][0]["name"],
        "default"
    );
    let unauthorized_request = sidecar.create_request(Method::GET, "/v1/environments");
    sidecar
        .send_request(unauthorized_request)
        .assert_error(401, "unauthorized");
    sidecar.terminate_process();
    assert!(!socket.exists());
}

#[test]
fn invalid_options_return_error_codes() {
    let (sidecar, project) = start_sidecar(&create_environment(), &[]);
    project.write_json("other/nexa.json", &json!({}));
    let port = sidecar.url.rsplit(':').next().unwrap();
    project
        .run_nexa(&["serve", "--port", port])
        .assert_error_code("address_unavailable");
    assert!(sidecar.token_file.exists());
    for options in [
        "--allow-origin *",
        "--allow-origin null",
        "--allow-origin https://*.example.org",
        "--allow-origin https://example.org/page",
        "--repository nexa.json",
        "--environment nexa.json --environment other/nexa.json",
    ] {
        let arguments = ["serve", "--port", "0"]
            .into_iter()
            .chain(options.split(' '));
        project
            .run_nexa(&arguments.collect::<Vec<_>>())
            .assert_error_code("options_invalid");
    }
}
