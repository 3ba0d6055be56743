//! Malformed tool calls, which the model is asked to correct.

use super::*;

/// Returns a chat reply that calls `add` with `arguments` verbatim.
fn call_add_with_text(arguments: &str) -> MockResponse {
    let call = json!({"id": "raw", "type": "function", "function": {"name": "add", "arguments": arguments}});
    let choice = json!({"message": {"role": "assistant", "tool_calls": [call]}, "finish_reason": "tool_calls"});
    MockResponse::raw_body(200, json!({"choices": [choice]}))
}

#[test]
fn malformed_call_is_not_run_and_its_error_goes_to_the_model() {
    for (call, expected_error) in [
        (
            MockResponse::tool_call("launch", json!({})),
            r#"no tool "launch"; the tools are ["pay", "add""#,
        ),
        (
            MockResponse::tool_call("add", json!({"a": "2", "b": 3})),
            r#"/a is not of type "integer""#,
        ),
        (
            MockResponse::tool_call("add", json!({"a": 2})),
            r#""b" is a required property"#,
        ),
        (
            MockResponse::tool_call("add", json!({"a": 2, "b": 3, "c": 4})),
            "'c' was unexpected",
        ),
        (
            MockResponse::tool_call("add", json!([2, 3])),
            "not a JSON object: [2,3]",
        ),
        (call_add_with_text(r#"{"a": 2, "b": "#), "not valid JSON"),
        (
            call_add_with_text(r#"{"a": 2, "b": 3}{"a": 4, "b": 5}"#),
            "not valid JSON",
        ),
        (
            call_add_with_text(r#"{"a": 2, "b": 3, "\u0061": 4}"#),
            r#"key "a" is repeated"#,
        ),
    ] {
        let fixture = Fixture::new(
            PAYMENT_AGENT,
            [call, create_add_call(), create_final_reply()],
        );
        let report = fixture.run_agent(&["go"]).assert_success().parse_json();
        assert_eq!(
            (
                &report["tool_calls"],
                fixture.get_last_sent_message().as_str()
            ),
            (&json!(1), "5")
        );
        let retry = &fixture.model.get_requests()[1];
        let result: Value = serde_json::from_str(&retry.get_last_message()).unwrap();
        assert!(
            result["error"].as_str().unwrap().contains(expected_error),
            "{result}"
        );
        let arguments = &retry.body["messages"][2]["tool_calls"][0]["function"]["arguments"];
        assert!(
            serde_json::from_str::<Value>(arguments.as_str().unwrap())
                .unwrap()
                .is_object()
        );
    }
}

#[test]
fn repeated_malformed_calls_stop_at_the_model_call_limit() {
    let fixture = Fixture::new(
        PAYMENT_AGENT,
        (0..4).map(|_| MockResponse::tool_call("launch", json!({}))),
    );
    let output = fixture.run_agent(&["go", "--max-model-calls", "3"]);
    assert_stopped(output, "budget_exhausted", r#"no tool "launch""#);
    assert_eq!(fixture.model.get_requests().len(), 3);
}

#[test]
fn malformed_call_does_not_satisfy_the_required_strategy() {
    let source = PAYMENT_AGENT.replace("prompt:", "tool_call_strategy: required prompt:");
    let fixture = Fixture::new(
        &source,
        [
            MockResponse::tool_call("add", json!({})),
            create_add_call(),
            create_final_reply(),
        ],
    );
    fixture.run_agent(&["go"]).assert_success();
    assert_eq!(
        fixture.model.get_requests()[1].body["tool_choice"],
        "required"
    );
}

#[test]
fn malformed_call_before_a_risky_one_survives_a_resume() {
    let calls = MockResponse::tool_call("pay", json!({"amount": "5"}))
        .and_tool_call("pay", json!({"amount": 6}));
    let fixture = Fixture::new(PAYMENT_AGENT, [calls, create_final_reply()]);
    let waiting = fixture.run_agent(&["go"]).assert_exit_code(2).parse_json();
    fixture
        .resume_run(&waiting, &["--approve", "call_1_2"])
        .assert_success();
    assert_eq!(fixture.read_ledger(), "paid 6;");
    assert!(
        fixture.model.get_requests()[1]
            .get_prompt()
            .contains("/amount is not of type")
    );
}

#[test]
fn call_with_tools_disabled_is_not_run() {
    let source = PAYMENT_AGENT.replace("prompt:", "tool_call_strategy: none prompt:");
    let fixture = Fixture::new(&source, [create_add_call(), create_final_reply()]);
    assert_eq!(
        fixture.run_agent(&["go"]).assert_success().parse_json()["tool_calls"],
        0
    );
    assert!(
        fixture
            .get_last_sent_message()
            .contains("tools are disabled")
    );
}

#[test]
fn missing_or_repeated_chat_call_id_is_replaced_and_inherits_no_approval() {
    let replies = [
        create_add_call().with_id(""),
        create_pay_call(1).with_id("x"),
        create_pay_call(2).with_id("x"),
    ];
    let fixture = Fixture::new(PAYMENT_AGENT, replies);
    let first = fixture.run_agent(&["go"]).assert_exit_code(2).parse_json();
    let second = fixture
        .resume_run(&first, &["--approve", "x"])
        .assert_exit_code(2)
        .parse_json();
    assert_eq!(fixture.read_ledger(), "paid 1;");
    assert_ne!(second["pending_calls"][0]["id"], "x");
    let messages = &fixture.model.get_requests()[1].body["messages"];
    assert_ne!(messages[3]["tool_call_id"], "");
    assert_eq!(
        messages[3]["tool_call_id"],
        messages[2]["tool_calls"][0]["id"]
    );
}

#[test]
fn repeated_call_id_in_signed_provider_items_fails_the_run() {
    let source = PAYMENT_AGENT.replace("prompt:", "provider_api: anthropic prompt:");
    let fixture = Fixture::new(
        &source,
        [
            create_add_call().with_id("x"),
            create_add_call().with_id("x"),
        ],
    );
    assert_stopped(
        fixture.run_agent(&["go"]),
        "failed",
        "missing or repeated id",
    );
}
