use super::*;

#[test]
fn tool_call_completes_in_every_protocol_with_and_without_streaming() {
    for protocol in ["chat", "anthropic", "responses"] {
        for stream in [false, true] {
            let source = PAYMENT_AGENT.replace(
                "prompt:",
                &format!("provider_api: {protocol} stream: {stream} prompt:"),
            );
            let fixture = Fixture::new(
                &source,
                [
                    create_add_call().with_usage(10, 1),
                    create_final_reply().with_usage(20, 2),
                ],
            );
            let mut report = fixture.run_agent(&["2 + 3?"]).assert_success().parse_json();

            assert_eq!(report["run_id"].take().as_str().unwrap().len(), 32);
            let expected = json!({
                "run_id": null, "status": "completed", "output": "done", "error": null,
                "model_calls": 2, "tool_calls": 1, "input_tokens": 30, "output_tokens": 3,
                "pending_calls": [], "error_code": null, "unknown_call": null,
            });
            assert_eq!(report, expected);
            assert_eq!(fixture.get_last_sent_message(), "5");
            let includes_reasoning = fixture.model.get_requests()[1]
                .body
                .to_string()
                .contains("signed");
            assert_eq!(includes_reasoning, protocol != "chat");
        }
    }
}

#[test]
fn failed_turn_is_not_appended_to_the_conversation() {
    let source = r#"
        agent A { role: "Poet" prompt: "Rhyme." stream: true }
        flow main { A.run("one"); x = A.run("two") fallback ""; A.run("three"); }"#;
    let fixture = Fixture::new(
        source,
        [
            MockResponse::text("a b"),
            MockResponse::http_error(400, "no"),
            create_final_reply(),
        ],
    );
    assert_eq!(fixture.run_main().assert_success().stdout, "a b\ndone\n");
    assert_eq!(
        fixture.model.get_requests()[2].get_prompt(),
        "Role: Poet. Rhyme.\none\na b\nthree"
    );
}

#[test]
fn truncated_refused_or_rejected_reply_fails_the_run() {
    for (replies, cause) in [
        (vec![MockResponse::truncated_text("do")], "cut off"),
        (vec![MockResponse::refusal("Not that.")], "Not that."),
        (
            vec![MockResponse::http_error(401, "wrong key")],
            "401: wrong key",
        ),
    ] {
        assert_stopped(
            Fixture::new(PAYMENT_AGENT, replies).run_agent(&["go"]),
            "failed",
            cause,
        );
    }
}

#[test]
fn tool_without_an_implementation_fails_before_any_request() {
    let source = r#"tool guess { description: "Guesses.", parameters: {"n": "integer"} } agent A uses guess { }"#;
    let fixture = Fixture::new(source, []);
    fixture
        .run_agent(&["go"])
        .assert_error_code("agent_invalid")
        .assert_stderr_contains("guess");
    assert!(fixture.model.get_requests().is_empty());
}

#[test]
fn required_tool_choice_applies_only_until_the_first_call() {
    let fixture = Fixture::new(
        &PAYMENT_AGENT.replace("prompt:", "tool_call_strategy: required prompt:"),
        [create_add_call(), create_final_reply()],
    );
    fixture.run_agent(&["go"]).assert_success();
    let choices: Vec<_> = fixture
        .model
        .get_requests()
        .iter()
        .map(|request| request.body["tool_choice"].clone())
        .collect();
    assert_eq!(choices, [json!("required"), Value::Null]);
}

const GRADER: &str = r#"
    protocol Grade { score: int, note: str? }
    agent A implements Grade { retry: 2 }
    flow main { grade = A.run("essay"); print(grade.score + 1); }"#;

#[test]
fn invalid_output_is_retried_with_a_correction() {
    let replies = [
        MockResponse::json(json!({"score": "high", "note": null})),
        MockResponse::text("```json\n{\"score\": \"41\", \"note\": null, \"x\": 1}\n```"),
    ];
    let fixture = Fixture::new(GRADER, replies);
    assert_eq!(fixture.run_main().assert_success().stdout, "42\n");
    let body = &fixture.model.get_requests()[1].body;
    assert_eq!(body["response_format"]["json_schema"]["name"], "A_schema");
    assert_eq!(body["messages"][3]["name"], "nexa_output_correction");
    assert!(fixture.get_last_sent_message().contains("/score"));
}

#[test]
fn repeated_invalid_output_fails_the_flow() {
    let fixture = Fixture::new(
        GRADER,
        [
            create_final_reply(),
            create_final_reply(),
            create_final_reply(),
        ],
    );
    assert_eq!(
        fixture
            .run_main()
            .assert_exit_code(1)
            .assert_stderr_contains("not JSON")
            .stdout,
        ""
    );
    assert_eq!(fixture.model.get_requests().len(), 2);
}

#[test]
fn oversized_result_is_stored_and_read_in_chunks() {
    let text = format!("{}the end", "é".repeat(20_000));
    let id = nexa_core::digest::Digest::from_bytes(&text);
    let read = MockResponse::tool_call(
        "__nexa_read_artifact",
        json!({"artifact_id": id, "offset": 19_999}),
    );
    let fixture = Fixture::new(
        "agent A uses std.fs { }",
        [
            MockResponse::tool_call("file_read", json!({"path": "big.txt"})),
            read,
            create_final_reply(),
        ],
    );
    fixture.project.write_file("big.txt", &text);
    fixture.run_agent(&["go"]).assert_success();

    let reference: Value =
        serde_json::from_str(&fixture.model.get_requests()[1].get_last_message()).unwrap();
    assert_eq!(
        reference,
        json!({"artifact_id": id, "characters": 20_007, "preview": "é".repeat(512), "read_tool": "__nexa_read_artifact"})
    );
    assert_eq!(fixture.get_last_sent_message(), "éthe end");
}

#[test]
fn markdown_tool_declaration_runs_the_builtin() {
    let fixture = Fixture::new(
        r#"agent A uses "tools.md" { }"#,
        [
            MockResponse::tool_call("hash_md5", json!({"text": ""})),
            create_final_reply(),
        ],
    );
    let schema = r#"{"type": "object", "properties": {"text": {"type": "string"}}}"#;
    fixture.project.write_file(
        "tools.md",
        format!("\u{feff}## Tool: hash_md5\r\nFingerprints.\r\n```json\r\n{schema}\r\n```\r\n"),
    );
    fixture.run_agent(&["go"]).assert_success();
    assert_eq!(
        fixture.model.get_requests()[0].body["tools"][0]["function"]["description"],
        "Fingerprints."
    );
    assert_eq!(
        fixture.get_last_sent_message(),
        "d41d8cd98f00b204e9800998ecf8427e"
    );
}

#[test]
fn openai_reasoning_model_gets_tools_through_the_responses_api() {
    for (model_name, expected_path) in [
        ("openai/gpt-6.2-sol", "/v1/responses"),
        ("openai/gpt-4.1", "/v1/chat/completions"),
        ("azure-openai/shop", "/v1/responses"),
    ] {
        let source =
            PAYMENT_AGENT.replace("{ prompt:", &format!("{{ model: {model_name:?}, prompt:"));
        let fixture = Fixture::new(&source, [create_add_call(), create_final_reply()]);
        fixture.run_agent(&["go"]).assert_success();
        assert_eq!(fixture.model.get_requests()[1].path, expected_path);
    }
}

#[test]
fn stream_that_ends_early_is_retried() {
    let fixture = Fixture::new(
        "agent A { stream: true }",
        [
            MockResponse::dropped_stream("Sev"),
            MockResponse::text("Seven."),
        ],
    );
    assert_eq!(
        fixture.run_agent(&["go"]).assert_success().parse_json()["output"],
        "Seven."
    );
}

#[test]
fn reply_cut_off_while_reasoning_is_retried_with_a_higher_cap() {
    let fixture = Fixture::new(
        "agent A { }",
        [
            MockResponse::truncated_text("<think>Hmm.").with_usage(10, 5000),
            create_final_reply(),
        ],
    );
    fixture.run_agent(&["go"]).assert_success();
    assert_eq!(fixture.model.get_requests()[1].body["max_tokens"], 10_000);
}

#[test]
fn unreadable_image_fails_with_its_cause_before_any_request() {
    for (path, expected_cause) in [
        ("missing.png", "missing.png: No such file"),
        ("main.nx", "main.nx has no image extension"),
    ] {
        let source =
            format!(r#"agent A {{ }} flow main {{ A.run("Describe it.", img({path:?})); }}"#);
        let fixture = Fixture::new(&source, [create_final_reply()]);
        fixture
            .run_main()
            .assert_exit_code(1)
            .assert_stderr_contains(expected_cause);
        assert!(fixture.model.get_requests().is_empty());
    }
}
