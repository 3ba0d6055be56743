//! Docker engine behaviours that the real engine cannot reproduce, tested against a mock server.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::{Json, Router};
use nexa_core::digest::Digest;
use nexa_tests::Project;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::net::UnixListener;
use tokio::runtime::Runtime;

use super::{BUILD, create_project};

const IMAGE: &str = "sha256:0000000000000000000000000000000000000000000000000000000000000000";

#[derive(Default)]
struct MockEngine {
    is_podman: bool,
    ignores_memory: bool,
    lacks_swap_limit: bool,
    lacks_image: bool,
    has_pulled: bool,
    /// The `HostConfig` key that the engine drops from every container.
    dropped_setting: &'static str,
    created_container: Value,
    requests: Vec<String>,
}

type SharedEngine = Arc<Mutex<MockEngine>>;

async fn handle_request(
    State(engine): State<SharedEngine>,
    request: Request,
) -> (StatusCode, Json<Value>) {
    let (method, path) = (request.method().clone(), request.uri().path().to_owned());
    let body = axum::body::to_bytes(request.into_body(), usize::MAX).await;
    let mut engine = engine.lock();
    engine.requests.push(format!("{method} {path}"));
    let reply = match path.rsplit('/').next().unwrap() {
        "version" => {
            let name = if engine.is_podman {
                "Podman Engine"
            } else {
                "Engine"
            };
            json!({"ApiVersion": "1.44", "Components": [{"Name": name, "Version": "1"}]})
        }
        "info" => {
            json!({
                "MemoryLimit": !engine.ignores_memory,
                "SwapLimit": !engine.lacks_swap_limit,
                "CpuCfsQuota": true,
                "PidsLimit": true,
            })
        }
        "create" if path.contains("/images/") => {
            engine.has_pulled = true;
            json!({"status": "Downloaded"})
        }
        "json" if path.contains("/images/") && engine.has_pulled => {
            json!({"Id": "sha256:1", "RepoDigests": [format!("python@{IMAGE}")]})
        }
        "create" if !engine.lacks_image => {
            engine.created_container = serde_json::from_slice(&body.unwrap()).unwrap();
            json!({"Id": "1", "Warnings": []})
        }
        "json" if path.contains("nexa-op-") => {
            let mut host = engine.created_container["HostConfig"]
                .as_object()
                .unwrap()
                .clone();
            host.remove(engine.dropped_setting);
            json!({"Config": engine.created_container, "HostConfig": host})
        }
        _ => {
            return (
                StatusCode::NOT_FOUND,
                Json(json!({"message": "no such thing"})),
            );
        }
    };
    (StatusCode::OK, Json(reply))
}

/// Returns a project whose current Docker context, `mine`, points to `engine.sock`.
fn create_context_project() -> Project {
    let mut project = create_project("1", &json!({"image": IMAGE}));
    let host = format!("unix://{}", project.path("engine.sock").display());
    let context = json!({"Name": "mine", "Endpoints": {"docker": {"Host": host}}});
    project.write_json("docker/contexts/meta/1/meta.json", &context);
    project.write_json("docker/config.json", &json!({"currentContext": "mine"}));
    project.set_variable("DOCKER_CONFIG", "docker");
    project
        .set_variable("DOCKER_HOST", "")
        .set_variable("DOCKER_CONTEXT", "");
    project
}

/// Serves `engine` at the project's `engine.sock` until the returned runtime is dropped.
fn serve_engine(project: &Project, engine: &SharedEngine) -> Runtime {
    let runtime = Runtime::new().unwrap();
    let listener = runtime.block_on(async { UnixListener::bind(project.path("engine.sock")) });
    let app = Router::new()
        .fallback(handle_request)
        .with_state(engine.clone());
    runtime.spawn(axum::serve(listener.unwrap(), app).into_future());
    runtime
}

/// Asserts that a build on `engine` fails with `code` and `expected`, without starting a container
/// or pulling an image. Returns the requests that the engine received.
fn assert_build_rejected(engine: MockEngine, code: &str, expected: &str) -> Vec<String> {
    let project = create_context_project();
    let engine = SharedEngine::new(engine.into());
    let _runtime = serve_engine(&project, &engine);
    project
        .run_nexa(&BUILD)
        .assert_error_code(code)
        .assert_stderr_contains(expected);
    let requests = engine.lock().requests.clone();
    let is_forbidden =
        |request: &String| request.ends_with("/start") || request.contains("/images");
    assert!(!requests.iter().any(is_forbidden), "{requests:?}");
    requests
}

#[test]
fn engine_without_a_memory_limit_is_rejected() {
    let engine = MockEngine {
        ignores_memory: true,
        ..MockEngine::default()
    };
    let requests = assert_build_rejected(engine, "isolation_unverified", "no memory limit");
    let removal = "DELETE /v1.44/containers/nexa-op-";
    assert!(
        requests.iter().any(|request| request.starts_with(removal)),
        "{requests:?}"
    );
}

#[test]
fn container_with_a_dropped_setting_is_not_started() {
    for (dropped_setting, expected) in [
        ("PidsLimit", "process limit"),
        ("MemorySwap", "swap limit"),
        ("NetworkMode", "network"),
        ("ReadonlyRootfs", "read-only root"),
        ("ShmSize", "shared memory"),
        ("AutoRemove", "removal on exit"),
        ("CapDrop", "capabilities"),
        ("SecurityOpt", "no-new-privileges"),
    ] {
        let engine = MockEngine {
            dropped_setting,
            ..MockEngine::default()
        };
        assert_build_rejected(engine, "isolation_unverified", expected);
    }
}

#[test]
fn engine_without_swap_accounting_is_rejected_with_the_kernel_option() {
    for expected in ["cannot limit swap", "swapaccount=1"] {
        let engine = MockEngine {
            lacks_swap_limit: true,
            dropped_setting: "MemorySwap",
            ..MockEngine::default()
        };
        assert_build_rejected(engine, "isolation_unverified", expected);
    }
}

#[test]
fn init_pulls_a_missing_image_and_does_not_pin_it_if_no_container_starts() {
    let mut project = create_context_project();
    let engine = SharedEngine::default();
    super::selection::restrict_bubblewrap(&mut project);
    let _runtime = serve_engine(&project, &engine);
    let output = project.run_nexa(&["init", "app"]).assert_success();
    output
        .assert_stderr_contains("Pulling the Docker image python:")
        .assert_stderr_contains("no sandbox starts");
    assert_eq!(
        engine.lock().created_container["Image"],
        format!("python@{IMAGE}")
    );
    assert!(!project.read_file("app/nexa.json").contains("image"));
}

#[test]
fn podman_engine_is_rejected_by_name() {
    let engine = MockEngine {
        is_podman: true,
        dropped_setting: "CapDrop",
        ..MockEngine::default()
    };
    assert_build_rejected(engine, "isolation_unverified", "is Podman");
}

#[test]
fn build_does_not_pull_a_missing_image() {
    let engine = MockEngine {
        lacks_image: true,
        ..MockEngine::default()
    };
    assert_build_rejected(engine, "executor_unavailable", "does not have the image");
}

#[test]
fn missing_engine_or_context_is_named_in_the_error() {
    let mut project = create_context_project();
    project
        .run_nexa(&BUILD)
        .assert_error_code("executor_unavailable")
        .assert_stderr_contains("engine.sock");
    project.set_variable("DOCKER_HOST", "unix://other.sock");
    project
        .run_nexa(&BUILD)
        .assert_stderr_contains("other.sock");
    let build_with_context = |name| project.run_nexa(&["build", "p.nx", "--docker-context", name]);
    build_with_context("mine").assert_stderr_contains("engine.sock");
    build_with_context("default").assert_stderr_contains("other.sock");
    build_with_context("yours")
        .assert_error_code("executor_unavailable")
        .assert_stderr_contains("`yours` does not exist");
}

#[test]
fn invalid_tls_or_ssh_host_is_rejected_without_connecting() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let mut project = create_context_project();
    project.set_variable("DOCKER_TLS_VERIFY", "1");
    project.set_variable("DOCKER_CERT_PATH", "");
    let address = listener.local_addr().unwrap();
    for (host, expected) in [
        (format!("tcp://{address}"), "docker/ca.pem does not exist"),
        (
            format!("ssh://{address}/run/other.sock"),
            "has a socket path",
        ),
    ] {
        project.set_variable("DOCKER_HOST", host);
        let output = project
            .run_nexa(&BUILD)
            .assert_error_code("executor_unavailable");
        output.assert_stderr_contains(expected);
    }
    assert!(listener.accept().is_err());
}

#[test]
fn tls_context_never_falls_back_to_plaintext() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let host = format!("tcp://{}", listener.local_addr().unwrap());
    let id = Digest::from_bytes("far");
    for skips_verification in [true, false] {
        let mut project = create_context_project();
        let endpoint = json!({"Host": host, "SkipTLSVerify": skips_verification});
        let context = json!({"Name": "far", "Endpoints": {"docker": endpoint}});
        project.write_json(&format!("docker/contexts/meta/{id}/meta.json"), &context);
        if !skips_verification {
            project.write_file(&format!("docker/contexts/tls/{id}/docker/ca.pem"), "");
        }
        let output = project.run_nexa(&["build", "p.nx", "--docker-context", "far"]);
        output.assert_stderr_contains("docker/ca.pem");
        project.set_variable("DOCKER_CONTEXT", "far");
        project
            .run_nexa(&BUILD)
            .assert_stderr_contains("docker/ca.pem");
    }
    assert!(listener.accept().is_err());
}
