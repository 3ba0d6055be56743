//! The server's tools, and its responses to invalid messages.

use super::*;

#[test]
fn tool_list_has_no_tool_that_approves_or_changes_cases() {
    let project = Project::new();
    let response = McpServer::start_in(&project).send_request("tools/list", json!({}));
    let tools = response["result"]["tools"].as_array().unwrap().iter();
    let names: Vec<&str> = tools.map(|tool| tool["name"].as_str().unwrap()).collect();
    assert_eq!(
        names,
        [
            "list_goals",
            "get_task",
            "submit_candidate",
            "check_source",
            "call_goal",
            "get_hardening_questions",
            "propose_patch"
        ]
    );
}

#[test]
fn malformed_message_gets_an_error_and_the_server_continues() {
    let project = create_project();
    let mut server = McpServer::start_in(&project);
    let nested = "[".repeat(100_000);
    for (line, code, id) in [
        (&b"{not json"[..], -32700, Value::Null),
        (b"\xff\xfe", -32700, Value::Null),
        (nested.as_bytes(), -32700, Value::Null),
        (b"[7]", -32600, Value::Null),
        (br#"{"jsonrpc": "1.0", "id": 7, "method": "ping"}"#, -32600, json!(7)),
        (br#"{"jsonrpc": "2.0", "id": "a", "method": "nexa/approve"}"#, -32601, json!("a")),
        (br#"{"jsonrpc": "2.0", "id": 8, "method": "tools/call", "params": {"name": "approve"}}"#, -32602, json!(8)),
    ] {
        server.write_line(line);
        let response = server.read_response();
        assert_eq!((&response["error"]["code"], &response["id"]), (&json!(code), &id), "{response}");
    }
    server.write_line("\r");
    assert_eq!(server.submit_code("shout", SHOUT)["accepted"], true);
}

#[test]
fn oversized_message_gets_an_error_and_the_server_continues() {
    let project = create_project();
    let mut server = McpServer::start_in(&project);
    let arguments = json!({"goal": "shout", "code": "#".repeat(8 << 20)});
    let response = server.send_request(
        "tools/call",
        json!({"name": "submit_candidate", "arguments": arguments}),
    );
    assert_eq!(response["id"], 1);
    assert_field_contains(&response["error"], "message", "limit of 8388608 bytes");

    server.write_line(vec![b'x'; 65 << 20]);
    assert_eq!(server.read_response()["error"]["code"], -32600);
    assert_eq!(server.submit_code("shout", SHOUT)["accepted"], true);
}

#[test]
fn invalid_arguments_get_a_tool_error_that_names_the_field() {
    let project = create_project();
    let mut server = McpServer::start_in(&project);
    for (tool, arguments, expected) in [
        ("get_task", json!({}), "missing field `goal`"),
        ("get_task", json!({"goal": 1}), "goal: invalid type"),
        (
            "list_goals",
            json!({"environment": "other.json"}),
            "unknown field `environment`",
        ),
        (
            "call_goal",
            json!({"goal": "shout", "input_json": "{"}),
            "input_json is not JSON",
        ),
        (
            "propose_patch",
            json!({"description": "x", "edits": [{"path": "a"}]}),
            "missing field `replace`",
        ),
    ] {
        assert_field_contains(&server.call_tool(tool, arguments), "message", expected);
    }
}

#[test]
fn server_started_before_the_project_exists_finds_it_later() {
    let project = Project::new();
    let mut server = McpServer::start_in(&project);
    assert_eq!(
        server.call_tool("list_goals", json!({}))["error"],
        "source_required"
    );
    project.run_nexa(&["init", "--agent"]).assert_success();
    assert_eq!(
        server.call_tool("list_goals", json!({}))["goals"][0]["name"],
        "slug"
    );
}

#[test]
fn cancelled_submission_does_not_block_the_next_one() {
    let project = create_project();
    project.write_json("nexa.json", &json!({"limits": {"case_seconds": 600}}));
    let mut server = McpServer::start_in(&project);
    let arguments =
        json!({"goal": "shout", "code": "import time\ndef shout(text):\n    time.sleep(600)\n"});
    let params = json!({"name": "submit_candidate", "arguments": arguments});
    server.write_line(
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": params}).to_string(),
    );
    assert_eq!(
        server.call_tool("list_goals", json!({}))["goals"][0]["name"],
        "shout"
    );
    server.write_line(
        r#"{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 2}}"#,
    );
    assert_eq!(server.submit_code("shout", SHOUT)["accepted"], true);
}
