//! Tests the MCP client against the reference server from npm.

use std::io::{BufRead, BufReader};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use nexa_tests::wait_until;

use super::*;

const PACKAGE: &str = "@modelcontextprotocol/server-everything";
const VERSION: &str = "2026.8.31";

static SERVER: LazyLock<PathBuf> = LazyLock::new(|| {
    let install_directory =
        PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("mcp-{VERSION}"));
    let mut npm = Command::new("npm");
    npm.args([
        "install",
        "--silent",
        "--prefer-offline",
        "--ignore-scripts",
        "--prefix",
    ])
    .arg(&install_directory);
    assert!(
        npm.arg(format!("{PACKAGE}@{VERSION}"))
            .status()
            .unwrap()
            .success()
    );
    install_directory
        .join("node_modules")
        .join(PACKAGE)
        .join("dist/index.js")
});

fn create_stdio_fixture(replies: impl IntoIterator<Item = MockResponse>) -> Fixture {
    let fixture = Fixture::new(r#"agent A uses mcp:"server.json" { }"#, replies);
    let server =
        json!({"command": "node", "args": [*SERVER, "stdio"], "env": {"GREETING": "hello"}});
    fixture.project.write_json(
        "server.json",
        &json!({"mcpServers": {"everything": server}}),
    );
    fixture
}

fn run_and_approve(fixture: &Fixture) -> Output {
    let waiting = fixture.run_agent(&["go"]).assert_exit_code(2).parse_json();
    fixture.resume_run(&waiting, &["--approve", "call_1_1"])
}

#[test]
fn read_only_mcp_tool_needs_approval() {
    let fixture = create_stdio_fixture([
        MockResponse::tool_call("get-sum", json!({"a": 2, "b": 3})),
        create_final_reply(),
    ]);
    run_and_approve(&fixture).assert_success();
    assert_eq!(fixture.get_last_sent_message(), "The sum of 2 and 3 is 5.");
}

#[test]
fn server_receives_its_variables_and_no_api_key() {
    let fixture = create_stdio_fixture([
        MockResponse::tool_call("get-env", json!({})),
        create_final_reply(),
    ]);
    run_and_approve(&fixture).assert_success();
    assert!(
        fixture.get_last_sent_message().contains("GREETING")
            && !fixture.get_last_sent_message().contains("API_KEY")
    );
}

#[test]
fn error_result_is_returned_to_the_model() {
    let fixture = create_stdio_fixture([
        MockResponse::tool_call("get-resource-reference", json!({"resourceId": -1})),
        create_final_reply(),
    ]);
    run_and_approve(&fixture).assert_success();
    assert!(
        fixture.get_last_sent_message().starts_with(r#"{"error":"#),
        "{}",
        fixture.get_last_sent_message()
    );
}

#[test]
fn invalid_server_entry_fails_agent_setup() {
    let fixture = create_stdio_fixture([]);
    fixture
        .project
        .replace_text("server.json", "\"node\"", "\"no-such-program\"");
    fixture
        .run_agent(&["go"])
        .assert_error_code("agent_invalid")
        .assert_stderr_contains("no-such-program");
    fixture
        .project
        .write_json("server.json", &json!({"mcpServers": {"a": {}, "b": {}}}));
    fixture
        .run_agent(&["go"])
        .assert_error_code("agent_invalid")
        .assert_stderr_contains("exactly one");
}

#[test]
fn server_exit_during_a_call_is_an_unknown_outcome() {
    let fixture = create_stdio_fixture([MockResponse::tool_call(
        "trigger-long-running-operation",
        json!({"duration": 25, "steps": 1}),
    )]);
    // The server's input is copied to a file, which shows when the call has been sent.
    let script = "echo $$ > group; tee sent | node \"$0\" stdio";
    fixture.project.write_json(
        "server.json",
        &json!({"mcpServers": {"a": {"command": "sh", "args": ["-c", script, *SERVER]}}}),
    );
    std::thread::scope(|scope| {
        let run = scope.spawn(|| run_and_approve(&fixture));
        let sent = || std::fs::read_to_string(fixture.project.path("sent")).unwrap_or_default();
        wait_until("the call is sent", || sent().contains("tools/call"));
        let group = rustix::process::Pid::from_raw(
            fixture.project.read_file("group").trim().parse().unwrap(),
        );
        rustix::process::kill_process_group(group.unwrap(), rustix::process::Signal::KILL).unwrap();
        assert_stopped(run.join().unwrap(), "failed", "unknown");
    });
}

struct ServerProcess(Child);

impl Drop for ServerProcess {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

#[test]
fn tool_call_over_http_returns_its_result() {
    let address = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let mut node = Command::new("node");
    node.arg(&*SERVER)
        .arg("streamableHttp")
        .env_clear()
        .envs(std::env::vars().filter(|(name, _)| name == "PATH"));
    let _server = ServerProcess(
        node.env("PORT", address.port().to_string())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    );
    wait_until("the server listens", || TcpStream::connect(address).is_ok());

    let source = format!(r#"agent A uses mcp:"http://{address}/mcp" {{ }}"#);
    let fixture = Fixture::new(
        &source,
        [
            MockResponse::tool_call("echo", json!({"message": "né"})),
            create_final_reply(),
        ],
    );
    run_and_approve(&fixture).assert_success();
    assert_eq!(fixture.get_last_sent_message(), "Echo: né");
}

#[test]
fn client_sends_headers_maps_tool_names_and_renews_an_expired_session() {
    let script = nexa_tests::get_repository_root().join("tests/e2e/agent_runs/mcp_server.mjs");
    let mut server = ServerProcess(
        Command::new("node")
            .arg(script)
            .arg(&*SERVER)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap(),
    );
    let url = BufReader::new(server.0.stdout.take().unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap();
    let mut fixture = create_stdio_fixture([
        MockResponse::tool_call("notes_read", json!({})),
        create_final_reply(),
    ]);
    let entry = json!({"url": url, "headers": {"Authorization": "Bearer ${NOTES_KEY}"}});
    fixture
        .project
        .write_json("server.json", &json!({"mcpServers": {"notes": entry}}));
    fixture
        .run_agent(&["go"])
        .assert_error_code("agent_invalid")
        .assert_stderr_contains("NOTES_KEY");

    fixture.project.set_variable("NOTES_KEY", "test-token");
    run_and_approve(&fixture).assert_success();
    assert_eq!(fixture.get_last_sent_message(), "read by nexa");
}
