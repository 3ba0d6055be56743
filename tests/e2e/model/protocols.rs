//! Tests of request encoding and response decoding in each wire protocol.

use std::time::Duration;

use nexa_model::{Tool, ToolCall, ToolChoice};

use super::*;

async fn capture_request(provider: Value, request: &Request) -> RecordedRequest {
    send_with_capture(provider, request, MockResponse::text("{}"))
        .await
        .1
}

fn create_closed_schema() -> Value {
    json!({"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"], "additionalProperties": false})
}

fn create_schema_request(schema: Value) -> Request {
    Request {
        schema: Some(schema),
        ..create_request("count")
    }
}

fn create_tool_request() -> Request {
    let tool = Tool {
        name: "add".into(),
        description: "Adds.".into(),
        parameters: create_closed_schema(),
    };
    Request {
        tools: vec![tool],
        ..create_request("hi")
    }
}

#[tokio::test]
async fn streamed_reply_equals_buffered_reply_in_every_protocol() {
    for protocol in PROTOCOLS {
        let model = ScriptedModel::with_responder(|_| {
            let calls = MockResponse::text("Voilà: two calls")
                .and_tool_call("add", json!({"n": 1}))
                .with_id("a");
            calls
                .and_tool_call("add", json!({"n": 2}))
                .with_id("b")
                .with_usage(7, 3)
        });
        let client = Client::new(create_endpoint(&model, json!({"protocol": protocol})));
        let buffered = client
            .complete_request(&create_tool_request())
            .await
            .unwrap();
        let mut chunks = Vec::new();
        let mut on_text = |chunk: &str| chunks.push(chunk.to_owned());
        let streamed = client
            .complete_streaming(&create_tool_request(), &mut on_text)
            .await
            .unwrap();

        assert_eq!(buffered, streamed, "{protocol}");
        assert_eq!(chunks, ["Voilà:", " ", "two ", "calls"]);
        assert_eq!(
            buffered.tool_calls,
            [
                ToolCall::new("a", "add", r#"{"n":1}"#),
                ToolCall::new("b", "add", r#"{"n":2}"#)
            ]
        );
        assert_eq!(
            (buffered.usage.total_tokens(), buffered.usage.estimated),
            (10, false)
        );
        assert_eq!(
            model.get_requests()[0].headers["authorization"],
            format!("Bearer {API_KEY}")
        );
    }
}

#[tokio::test]
async fn conversation_with_images_tools_and_reasoning_is_encoded_per_protocol() {
    for protocol in PROTOCOLS {
        let calls =
            MockResponse::tool_call("add", json!({"n": 1})).and_tool_call("add", json!({"n": 2}));
        let model = ScriptedModel::with_replies([calls, MockResponse::text("3")]);
        let client = Client::new(create_endpoint(&model, json!({"protocol": protocol})));
        let mut request = Request {
            system: "Be brief.".into(),
            tool_choice: ToolChoice::Required,
            schema: Some(create_closed_schema()),
            ..create_tool_request()
        };
        request.messages[0]
            .images
            .push("data:image/png;base64,AAAA".into());
        let reply = client.complete_request(&request).await.unwrap();
        request.messages.extend([
            reply.into_message(),
            Message::tool_result("call_1_1", "1", false),
            Message::tool_result("call_1_2", "no", true),
        ]);
        client.complete_request(&request).await.unwrap();

        let recorded = &model.get_requests()[1];
        insta::assert_snapshot!(
            protocol,
            format!("POST {}\n{:#}", recorded.path, recorded.body)
        );
    }
}

#[tokio::test]
async fn token_field_depends_on_the_provider() {
    for (provider, field, absent_field) in [
        (json!({}), "max_completion_tokens", "max_tokens"),
        (
            json!({"preset": "ollama"}),
            "max_tokens",
            "max_completion_tokens",
        ),
        (
            json!({"token_field": "max_tokens"}),
            "max_tokens",
            "max_completion_tokens",
        ),
    ] {
        let body = capture_request(provider, &create_request("hi")).await.body;
        assert_eq!((&body[field], body.get(absent_field)), (&json!(100), None));
    }
}

#[tokio::test]
async fn every_json_mode_mentions_json_and_sends_the_schema() {
    for (provider, format, schema_in_prompt) in [
        (json!({}), json!("json_schema"), false),
        (json!({"preset": "deepseek"}), json!("json_object"), true),
        (json!({"json_mode": "prompt"}), Value::Null, true),
    ] {
        let recorded =
            capture_request(provider, &create_schema_request(create_closed_schema())).await;
        assert_eq!(recorded.body["response_format"]["type"], format);
        assert!(recorded.get_prompt().contains("JSON"));
        assert_eq!(
            recorded.get_prompt().contains("additionalProperties"),
            schema_in_prompt
        );
    }
}

#[tokio::test]
async fn unenforceable_schema_is_not_sent_as_strict() {
    let mut open_schema = create_closed_schema();
    open_schema["properties"]["n"] = json!({"type": "object"});
    let chat = capture_request(json!({}), &create_schema_request(open_schema.clone())).await;
    assert_eq!(chat.body["response_format"]["json_schema"]["strict"], false);
    let anthropic = capture_request(
        json!({"protocol": "anthropic"}),
        &create_schema_request(open_schema),
    )
    .await;
    assert_eq!(anthropic.body.get("output_config"), None);
    assert!(anthropic.get_prompt().contains("additionalProperties"));
}

#[tokio::test]
async fn options_are_sent_only_when_configured() {
    assert_eq!(
        capture_request(json!({}), &create_request("hi"))
            .await
            .body
            .get("enable_thinking"),
        None
    );
    let provider = json!({
        "preset": "openrouter",
        "enable_thinking": false,
        "extra_body": {"chat_template_kwargs": {"enable_thinking": false}, "provider": {"sort": "price"}},
    });
    let body = capture_request(provider, &create_request("hi")).await.body;
    assert_eq!(body["enable_thinking"], false);
    assert_eq!(body["chat_template_kwargs"]["enable_thinking"], false);
    assert_eq!(
        body["provider"],
        json!({"require_parameters": true, "sort": "price"})
    );
}

#[tokio::test]
async fn reasoning_is_read_under_both_names() {
    for name in ["reasoning", "reasoning_content"] {
        let body = json!({"choices": [{"message": {"content": "4", name: "2+2"}, "finish_reason": "stop"}]});
        let reply = send_request(MockResponse::raw_body(200, body))
            .await
            .unwrap();
        assert_eq!(
            (reply.text.as_str(), reply.reasoning.as_str()),
            ("4", "2+2")
        );
    }
}

#[tokio::test]
async fn missing_or_zero_usage_is_charged_as_reserved() {
    let body_without_usage =
        json!({"choices": [{"message": {"content": "4"}, "finish_reason": "stop"}]});
    for reply in [
        MockResponse::raw_body(200, body_without_usage),
        MockResponse::text("4").with_usage(0, 0),
    ] {
        let usage = send_request(reply).await.unwrap().usage;
        assert!(usage.estimated);
        assert_eq!(
            usage.total_tokens(),
            create_request("hi").estimate_input_tokens() + 100
        );
    }
}

#[tokio::test]
async fn silently_truncated_prompt_produces_a_warning() {
    let long_request = create_request(&"word ".repeat(8000));
    for (input_tokens, warning_count) in [(2048, 1), (8000, 0)] {
        let (reply, _) = send_with_capture(
            json!({}),
            &long_request,
            MockResponse::text("ok").with_usage(input_tokens, 1),
        )
        .await;
        assert_eq!(reply.unwrap().warnings.len(), warning_count);
    }
}

#[tokio::test]
async fn anthropic_request_has_version_and_max_tokens_and_counts_cached_input() {
    let usage = json!({"input_tokens": 1, "cache_creation_input_tokens": 20, "cache_read_input_tokens": 300, "output_tokens": 4});
    let body = json!({"content": [{"type": "text", "text": "Hi."}], "stop_reason": "end_turn", "usage": usage});
    let request = Request {
        max_output_tokens: None,
        ..create_request("hi")
    };
    let (reply, recorded) = send_with_capture(
        json!({"preset": "anthropic"}),
        &request,
        MockResponse::raw_body(200, body),
    )
    .await;
    assert_eq!(reply.unwrap().usage.input_tokens, 321);
    assert_eq!(recorded.headers["anthropic-version"], "2026-10-21");
    assert_eq!(recorded.body["max_tokens"], 16_384);
}

#[tokio::test]
async fn stream_with_comments_crlf_and_no_final_newline_is_decoded() {
    let event = json!({"choices": [{"delta": {"content": "é"}, "finish_reason": "stop"}]});
    let stream = MockResponse::raw_body(200, format!("\u{feff}: waiting\r\n\r\ndata:{event}"))
        .with_header("content-type", "text/event-stream; charset=utf-8");
    assert_eq!(send_request(stream).await.unwrap().text, "é");
}

#[tokio::test]
async fn loopback_requests_are_serialized_unless_concurrency_is_allowed() {
    for (is_concurrent, expected_concurrency) in [(false, 1), (true, 2)] {
        let model = ScriptedModel::with_responder(|_| {
            MockResponse::text("ok").with_delay(Duration::from_millis(300))
        });
        let endpoint = create_endpoint(&model, json!({}));
        let client = Client::new(if is_concurrent {
            endpoint.allow_concurrent_requests()
        } else {
            endpoint
        });
        let request = create_request("hi");
        tokio::try_join!(
            client.complete_request(&request),
            client.complete_request(&request)
        )
        .unwrap();
        assert_eq!(model.max_concurrent_requests(), expected_concurrency);
    }
}

#[tokio::test]
async fn commentary_is_excluded_from_the_answer() {
    let create_message = |phase, text| json!({"type": "message", "phase": phase, "content": [{"type": "output_text", "text": text}]});
    let output = [
        create_message("commentary", "Adding up."),
        create_message("final_answer", "[3]"),
    ];
    let body = MockResponse::raw_body(200, json!({"status": "completed", "output": output}));
    let (reply, _) = send_with_capture(
        json!({"protocol": "responses"}),
        &create_request("hi"),
        body,
    )
    .await;
    let reply = reply.unwrap();
    assert_eq!((&*reply.text, &*reply.reasoning), ("[3]", "Adding up."));
}

#[tokio::test]
async fn schema_unsupported_in_strict_mode_is_sent_in_the_prompt() {
    let create_object_schema = |field| json!({"type": "object", "properties": {"a": field}, "required": ["a"], "additionalProperties": false});
    let list = json!({"type": "array", "items": {"type": "integer"}});
    let set = json!({"type": "array", "items": {"type": "integer"}, "uniqueItems": true});
    let mut mismatched_required = create_object_schema(list.clone());
    mismatched_required["required"] = json!(["b"]);
    for (schema, strict) in [
        (create_object_schema(list.clone()), json!(true)),
        (create_object_schema(set), json!(false)),
        (
            create_object_schema(json!({"type": "integer", "minimum": 1})),
            json!(false),
        ),
        (create_object_schema(json!({"$ref": "#"})), json!(true)),
        (
            create_object_schema(json!({"$ref": "#/$defs/absent"})),
            json!(false),
        ),
        (
            create_object_schema(json!({"$ref": "#", "enum": [1]})),
            json!(false),
        ),
        (
            create_object_schema(json!({"enum": [[1], [2]]})),
            json!(false),
        ),
        (create_object_schema(mismatched_required), json!(false)),
        (list, json!(null)),
    ] {
        let request = Request {
            schema: Some(schema.clone()),
            ..create_request("hi")
        };
        let capture_for_protocol = async |protocol| {
            send_with_capture(
                json!({"protocol": protocol}),
                &request,
                MockResponse::text("{}"),
            )
            .await
            .1
        };
        let (chat, anthropic) = (
            capture_for_protocol("chat").await,
            capture_for_protocol("anthropic").await,
        );
        assert_eq!(
            chat.body["response_format"]["json_schema"]["strict"],
            strict
        );
        assert_eq!(anthropic.body["output_config"].is_object(), strict == true);
        for recorded in [chat, anthropic] {
            assert_eq!(
                recorded.get_prompt().contains(&schema.to_string()),
                strict != true
            );
        }
    }
}

#[tokio::test]
async fn streamed_signature_replaces_the_previous_signature() {
    let events = [
        json!({"type": "content_block_start", "content_block": {"type": "thinking", "signature": "old"}}),
        json!({"type": "content_block_delta", "delta": {"type": "signature_delta", "signature": "new"}}),
        json!({"type": "content_block_start", "index": 1, "content_block": {"type": "text", "text": "Hi."}}),
        json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}}),
    ];
    let body = events.map(|event| format!("data: {event}\n\n")).concat();
    let stream = MockResponse::raw_body(200, body).with_header("content-type", "text/event-stream");
    let (reply, _) = send_with_capture(
        json!({"protocol": "anthropic"}),
        &create_request("hi"),
        stream,
    )
    .await;
    assert_eq!(reply.unwrap().items.unwrap().items[0]["signature"], "new");
}
