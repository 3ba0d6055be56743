//! The author protocol, over real pipes.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use nexa_core::digest::Digest;
use nexa_tests::wait_until;

use super::*;

struct Client {
    process: Child,
    responses: BufReader<ChildStdout>,
}

impl Client {
    fn start_client(project: &Project, flags: &[&str]) -> Self {
        let mut command = project.create_nexa_command(&[&["author"], flags].concat());
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let responses = BufReader::new(process.stdout.take().unwrap());
        Self { process, responses }
    }

    fn exchange_line(&mut self, line: impl AsRef<[u8]>) -> Value {
        let input = self.process.stdin.as_mut().unwrap();
        input.write_all(&[line.as_ref(), b"\n"].concat()).unwrap();
        let mut response = String::new();
        self.responses.read_line(&mut response).unwrap();
        serde_json::from_str(&response).unwrap()
    }

    fn send_request(&mut self, method: &str, params: Value) -> Value {
        self.exchange_line(
            json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string(),
        )
    }

    #[track_caller]
    fn call_method(&mut self, method: &str, params: Value) -> Value {
        let response = self.send_request(method, params);
        response
            .get("result")
            .unwrap_or_else(|| panic!("{response}"))
            .clone()
    }

    fn get_error_code(&mut self, method: &str, params: Value) -> String {
        get_string(&self.send_request(method, params)["error"]["data"]["code"])
    }

    fn propose_revision(&mut self) -> Value {
        let params = json!({"source": SOURCE, "program_id": "p", "expected_revision": null});
        self.call_method("revision/propose", params)["revision"].clone()
    }

    fn resolve_goal(&mut self, params: Value) -> Value {
        let id = json!({"object_id": self.call_method("goal/resolve", params)["activity_id"]});
        wait_until("the activity finishes", || {
            self.call_method("activity/read", id.clone())["state"] != "running"
        });
        self.call_method("activity/read", id)
    }

    fn close_and_wait(mut self) {
        drop(self.process.stdin.take());
        assert!(self.process.wait().unwrap().success());
    }
}

fn create_resolve_params(name: &str, revision: &Value) -> Value {
    json!({"program_id": "p", "expected_revision": revision, "goal": name, "input_json": ORDER})
}

#[test]
fn unbuilt_revision_resolves_with_dependencies_after_an_answer() {
    let (project, model) = create_orders_project([
        create_question_reply("Do pens count?"),
        create_implementation_reply("value", "3"),
    ]);
    let mut client = Client::start_client(&project, &["--environment", "nexa.json"]);
    assert_eq!(
        client.call_method("initialize", json!({"client": "test"}))["max_inflight"],
        2
    );
    assert_eq!(
        client.call_method("program/check", json!({"source": SOURCE}))["obligations"],
        json!(["count"])
    );
    let first = client.propose_revision();
    let blocked = client.resolve_goal(create_resolve_params("price", &first));
    assert_eq!(blocked["state"], "blocked");

    let answer = json!({"program_id": "p", "expected_revision": first, "request_id": blocked["request_id"], "answer": "Yes."});
    let second = client.call_method("author/answer", answer.clone())["revision"].clone();
    assert_eq!(
        client.get_error_code("author/answer", answer),
        "revision_conflict"
    );
    assert_eq!(
        client.get_error_code("goal/resolve", create_resolve_params("price", &first)),
        "revision_conflict"
    );
    let result = client.resolve_goal(create_resolve_params("price", &second))["result"].clone();
    assert_eq!(result["output_json"], "21");
    assert!(
        model.get_requests()[1]
            .get_prompt()
            .contains("\nAuthor clarification: Yes.")
    );

    let mut explain = json!({"object_id": Digest::from_value(&result["evidence"][0]), "context": result["context"]});
    assert_eq!(
        client.call_method("evidence/explain", explain.clone())["validity"]["validity"],
        "valid"
    );
    explain["context"]["dependencies"][2]["digest"] = json!("another input");
    let reasons = &client.call_method("evidence/explain", explain)["validity"]["reasons"];
    assert_eq!(*reasons, json!(["dependency_changed:input"]));

    let events = client.call_method("events/read", json!({"program_id": "p"}))["events"].clone();
    let kinds: Vec<String> = events
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| get_string(&entry["event"]["kind"]))
        .collect();
    assert_eq!(
        kinds.join(" "),
        "source_compiled revision_proposed activity_created activity_blocked author_answered activity_created activity_completed"
    );
    let rest = client.call_method(
        "events/read",
        json!({"program_id": "p", "after": events[5]["cursor"]}),
    );
    assert_eq!(rest["events"], json!([events[6]]));

    let mut mistyped = create_resolve_params("count", &second);
    mistyped["input_json"] = json!("{}");
    let failed = client.resolve_goal(mistyped);
    assert_eq!(
        (&failed["state"], &failed["error"]),
        (&json!("failed"), &json!("input_type"))
    );
    client.close_and_wait();
    project
        .run_nexa(&["open", "status", "p"])
        .assert_error_code("program_inactive");
}

#[test]
fn two_concurrent_goals_are_cancelled_at_end_of_input() {
    let (project, _model) =
        create_orders_project([MockResponse::no_response(), MockResponse::no_response()]);
    let mut client = Client::start_client(&project, &["--environment", "nexa.json"]);
    let count = create_resolve_params("count", &client.propose_revision());
    let [first, second] =
        [(); 2].map(|()| client.call_method("goal/resolve", count.clone())["activity_id"].clone());
    assert_eq!(client.get_error_code("goal/resolve", count), "author_busy");
    assert_eq!(
        client.call_method("activity/cancel", json!({"object_id": first}))["state"],
        "cancelled"
    );
    client.close_and_wait();
    assert_eq!(
        run_open(&project, &["activities", &get_string(&second)])["state"],
        "cancelled"
    );
}

#[test]
fn invalid_line_gets_an_error_and_the_next_line_is_read() {
    let project = Project::new();
    let mut client = Client::start_client(&project, &[]);
    let (long, longer) = ("x".repeat(2_097_152), "x".repeat(20 << 20));
    let invalid_lines: [(&[u8], i32); 10] = [
        (b"{", -32700),
        (b"\xff", -32700),
        (b"[]", -32600),
        (
            br#"{"jsonrpc":"2.0","id":1.5,"method":"initialize"}"#,
            -32600,
        ),
        (
            br#"{"jsonrpc":"2.0","id":1,"method":"initialize","extra":1}"#,
            -32600,
        ),
        (long.as_bytes(), -32600),
        (longer.as_bytes(), -32600),
        (br#"{"jsonrpc":"2.0","id":1,"method":"nonsense"}"#, -32601),
        (
            br#"{"jsonrpc":"2.0","id":1,"method":"program/check","params":{"source":1}}"#,
            -32602,
        ),
        (
            br#"{"jsonrpc":"2.0","id":1,"method":"activity/read","params":{"object_id":"0"}}"#,
            -32000,
        ),
    ];
    for (line, code) in invalid_lines {
        assert_eq!(client.exchange_line(line)["error"]["code"], code);
    }
    let notification = r#"{"jsonrpc":"2.0","method":"initialize"}"#;
    let request = r#"{"jsonrpc":"2.0","id":"next","method":"initialize"}"#;
    assert_eq!(
        client.exchange_line(format!("{notification}\r\n\r\n{request}\r"))["id"],
        "next"
    );

    let invalid_source =
        json!({"source": "language", "program_id": "p", "expected_revision": null});
    assert!(client.call_method("revision/propose", invalid_source)["diagnostics"][0].is_object());
    let count = create_resolve_params("count", &client.propose_revision());
    assert_eq!(
        client.get_error_code("goal/resolve", count),
        "model_unavailable"
    );
    client.close_and_wait();
}
