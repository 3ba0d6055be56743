//! A coding agent writes the code, through MCP or a shell, and never sees a frozen expected value.

mod disclosure;
mod hardening;
mod init;
#[cfg(feature = "registries")]
mod official_clients;
mod patches;
mod protocol;
mod shell;
mod submissions;

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use nexa_tests::{Output, Project};
use serde_json::{Value, json};

const SOURCE: &str = r#"language "3.0"
program Text {
    goal greet(name: String) -> String {
        intent "Shout the name after HELLO and a space."
        capabilities [sandbox.exec]
        depends [shout]
        example {"name": "you"} -> "HELLO YOU"
    }

    goal shout(text: String) -> String {
        intent "Upper-case the text."
        capabilities [sandbox.exec]
        example {"text": "a"} -> "A"
        ensure checks.shout
    }
}
"#;
const SHOUT: &str = "def shout(text):\n    return text.upper()\n";
const GREET: &str = "def greet(name):\n    return 'HELLO ' + shout(name)\n";
/// This passes the example, and fails every frozen case.
const WRONG_SHOUT: &str = "def shout(text):\n    return 'A'\n";
const FROZEN_CASE_COUNT: usize = 6;

/// Returns a project with no model. Frozen case N maps `hiddenN` to `HIDDENN`.
fn create_project() -> Project {
    let format_case = |index| {
        let case = json!({"input": {"text": format!("hidden{index}")}, "expected": format!("HIDDEN{index}")});
        format!("{case}\n")
    };
    let cases: String = (0..FROZEN_CASE_COUNT).map(format_case).collect();
    let project = Project::new();
    project
        .write_file("main.nx", SOURCE)
        .write_file("checks/shout.jsonl", cases);
    project
}

fn read_lock_entry(project: &Project, goal: &str) -> Value {
    let lock: Value = serde_json::from_str(&project.read_file("main.nx.lock")).unwrap();
    let mut entries = lock["goals"].as_array().unwrap().iter();
    entries
        .find(|entry| entry["name"] == goal)
        .cloned()
        .unwrap_or_default()
}

fn submit_file(project: &Project, goal: &str, code: &str) -> Output {
    project
        .write_file("candidate.py", code)
        .run_nexa(&["submit", goal, "candidate.py"])
}

/// A running `nexa mcp` that has completed the handshake.
struct McpServer {
    process: Child,
    stdout: BufReader<ChildStdout>,
}

impl McpServer {
    fn start_in(project: &Project) -> Self {
        let mut command = project.create_nexa_command(&["mcp"]);
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let stdout = BufReader::new(process.stdout.take().unwrap());
        let mut server = Self { process, stdout };
        let client = json!({"name": "test-agent", "version": "1"});
        let params =
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
        let response = server.send_request("initialize", params);
        assert_eq!(response["result"]["serverInfo"]["name"], "nexa");
        server.write_line(r#"{"jsonrpc": "2.0", "method": "notifications/initialized"}"#);
        server
    }

    fn write_line(&mut self, line: impl AsRef<[u8]>) {
        let stdin = self.process.stdin.as_mut().unwrap();
        stdin.write_all(&[line.as_ref(), b"\n"].concat()).unwrap();
    }

    fn read_response(&mut self) -> Value {
        let mut line = String::new();
        self.stdout.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    fn send_request(&mut self, method: &str, params: Value) -> Value {
        // The TypeScript client also sends `id` last.
        self.write_line(
            json!({"jsonrpc": "2.0", "method": method, "params": params, "id": 1}).to_string(),
        );
        self.read_response()
    }

    /// Returns the tool's result, or its failure, which has an `error` member.
    fn call_tool(&mut self, name: &str, arguments: Value) -> Value {
        let response =
            self.send_request("tools/call", json!({"name": name, "arguments": arguments}));
        let result = &response["result"];
        let content = &result["structuredContent"];
        assert_eq!(
            result["isError"],
            content.get("error").is_some(),
            "{response}"
        );
        content.clone()
    }

    fn submit_code(&mut self, goal: &str, code: &str) -> Value {
        self.call_tool("submit_candidate", json!({"goal": goal, "code": code}))
    }
}

impl Drop for McpServer {
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        let status = self.process.wait().unwrap();
        assert!(status.success() || std::thread::panicking(), "{status}");
    }
}

#[track_caller]
fn assert_field_contains(response: &Value, field: &str, text: &str) {
    let actual = response[field].as_str().unwrap_or_default();
    assert!(
        actual.contains(text),
        "expected {text:?} in `{field}` of {response:#}"
    );
}
