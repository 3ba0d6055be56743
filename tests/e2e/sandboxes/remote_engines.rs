//! The real Docker engine behind an OpenSSH server and behind mutual TLS, both on loopback.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::process::{Command, Stdio};
use std::{env, thread};

use nexa_tests::{Project, get_repository_root, get_test_image};
use serde_json::json;

use super::docker::run_docker;
use super::{BUILD, build_and_get_value, create_project, override_program, run_shell, write_goal};

const CREATE_CERTIFICATES: &str = r#"
mkdir "$1" && cd "$1"
create() { openssl req -x509 -days 2 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 "$@"; }
issue() { create -CA ca.pem -CAkey ca-key.pem -addext basicConstraints=CA:FALSE "$@"; }
create -subj /CN=ca -keyout ca-key.pem -out ca.pem
issue -subj /CN=server -addext subjectAltName=IP:127.0.0.1 -keyout server-key.pem -out server.pem
issue -subj /CN=client -keyout key.pem -out cert.pem
"#;

/// Returns a project with an empty Docker configuration, so that only a test selects an engine.
fn create_docker_project() -> Project {
    let mut project = create_project("6 * 7", &json!({"image": get_test_image()}));
    project.set_variable("DOCKER_CONFIG", "docker");
    project.set_variable("DOCKER_HOST", "");
    project.set_variable("DOCKER_CONTEXT", "");
    project
}

fn get_engine_address() -> String {
    run_docker(&["context", "inspect", "--format={{.Endpoints.docker.Host}}"])
}

/// Serves each connection with `sshd -i`, makes `ssh` use the project's keys, and returns the port.
fn start_ssh_server(project: &mut Project) -> u16 {
    run_shell(
        project,
        "for key in host user; do ssh-keygen -q -t ed25519 -N '' -f $key; done",
    );
    let directory = project.directory().display().to_string();
    let (engine_address, path) = (get_engine_address(), env::var("PATH").unwrap());
    let server_config = format!(
        "HostKey \"{directory}/host\"\nAuthorizedKeysFile \"{directory}/user.pub\"\n\
         AuthenticationMethods publickey\nStrictModes no\nUsePAM yes\nDisableForwarding yes\n\
         SetEnv \"DOCKER_HOST={engine_address}\" \"PATH={path}\"\n\
         ForceCommand docker system dial-stdio\n"
    );
    let client_config = format!(
        "IdentityFile \"{directory}/user\"\nIdentitiesOnly yes\nIdentityAgent none\n\
         UserKnownHostsFile \"{directory}/known_hosts\"\n"
    );
    project
        .write_file("sshd_config", server_config)
        .write_file("ssh_config", client_config);
    // OpenSSH ignores `HOME` when it locates the user's configuration.
    override_program(
        project,
        "ssh",
        &format!(r#"exec /usr/bin/ssh -F "{directory}/ssh_config" "$@""#),
    );

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let config_path = project.path("sshd_config");
    thread::spawn(move || {
        for connection in listener.incoming() {
            let socket = OwnedFd::from(connection.unwrap());
            let mut server = Command::new("/usr/sbin/sshd");
            server.args(["-i", "-f"]).arg(&config_path);
            server.stdin(socket.try_clone().unwrap()).stdout(socket);
            thread::spawn(move || server.status().unwrap());
        }
    });
    port
}

#[test]
fn ssh_context_builds_only_after_the_host_key_is_known() {
    let mut project = create_docker_project();
    let port = start_ssh_server(&mut project);
    run_shell(
        &project,
        &format!("docker context create remote --docker host=ssh://127.0.0.1:{port}"),
    );
    project.set_variable("DOCKER_CONTEXT", "remote");
    let rejected = project
        .run_nexa(&BUILD)
        .assert_error_code("executor_unavailable");
    rejected
        .assert_stderr_contains("Host key verification failed")
        .assert_stderr_contains("accept the host key");

    project.write_file(
        "known_hosts",
        format!("[127.0.0.1]:{port} {}", project.read_file("host.pub")),
    );
    assert_eq!(build_and_get_value(&project), 42);
    write_goal(&project, "def solve(inputs): return 'x' * 300_000");
    assert_eq!(build_and_get_value(&project), "x".repeat(300_000));
}

#[test]
fn tls_engine_builds_only_with_matching_certificates() {
    let mut project = create_docker_project();
    for directory in ["valid", "other"] {
        run_shell(
            &project,
            &format!("set -- {directory}{CREATE_CERTIFICATES}"),
        );
    }
    let mut proxy = Command::new("python3")
        .arg(get_repository_root().join("tests/e2e/sandboxes/tls_proxy.py"))
        .current_dir(project.path("valid"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(proxy.stdout.take().unwrap()).lines();
    let address = format!("tcp://127.0.0.1:{}", lines.next().unwrap().unwrap());

    let certificates = "ca=valid/ca.pem,cert=valid/cert.pem,key=valid/key.pem";
    run_shell(
        &project,
        &format!("docker context create remote --docker host={address},{certificates}"),
    );
    project.set_variable("DOCKER_CONTEXT", "remote");
    assert_eq!(build_and_get_value(&project), 42);

    project
        .set_variable("DOCKER_CONTEXT", "")
        .set_variable("DOCKER_HOST", &address);
    project
        .set_variable("DOCKER_TLS_VERIFY", "1")
        .set_variable("DOCKER_CERT_PATH", "other");
    write_goal(&project, "def solve(inputs): return 43");
    let rejected = project
        .run_nexa(&BUILD)
        .assert_error_code("executor_unavailable");
    rejected
        .assert_stderr_contains("invalid peer certificate")
        .assert_stderr_contains("ca.pem");
    project.write_file("other/ca.pem", project.read_file("valid/ca.pem"));
    project
        .run_nexa(&BUILD)
        .assert_error_code("executor_unavailable")
        .assert_stderr_contains("cert.pem");
    project.set_variable("DOCKER_CERT_PATH", "valid");
    assert_eq!(build_and_get_value(&project), 43);

    drop(proxy.stdin.take());
    proxy.wait().unwrap();
}
