//! Response shapes and rejections of servers that are only nearly compatible with OpenAI's API.

use nexa_core::error::Coded;
use nexa_core::error::ErrorCode;
use nexa_model::{Tool, ToolChoice};

use super::*;

fn create_response(message: Value, finish_reason: Value) -> MockResponse {
    MockResponse::raw_body(
        200,
        json!({"choices": [{"message": message, "finish_reason": finish_reason}]}),
    )
}

fn create_stream(deltas: &[Value]) -> MockResponse {
    let events = deltas
        .iter()
        .map(|delta| format!("data: {}\r\n\r\n", json!({"choices": [{"delta": delta}]})));
    let body = format!(
        ": keep-alive\r\n\r\n{}data: [DONE]",
        events.collect::<String>()
    );
    MockResponse::raw_body(200, body).with_header("content-type", "text/event-stream")
}

fn create_structured_request() -> Request {
    Request {
        schema: Some(json!(true)),
        ..create_request("hi")
    }
}

#[tokio::test]
async fn answer_is_separated_from_reasoning_in_parts_and_tags() {
    let parts = json!([
        {"type": "thinking", "thinking": [{"type": "text", "text": "Count."}]},
        {"type": "text", "text": "Sev"},
        {"type": "text", "text": "en."},
    ]);
    for content in [parts, json!("<think>Count.</think>\nSeven.")] {
        let message = json!({"content": content});
        for response in [
            create_response(message.clone(), json!("stop")),
            create_stream(&[message]),
        ] {
            let model = ScriptedModel::with_replies([response]);
            let mut streamed = String::new();
            let client = Client::new(create_endpoint(&model, json!({})));
            let reply = client
                .complete_streaming(&create_request("hi"), &mut |piece| streamed += piece)
                .await
                .unwrap();
            assert_eq!(
                [&reply.text, &streamed, &reply.reasoning],
                ["Seven.", "Seven.", "Count."]
            );
        }
    }
}

#[tokio::test]
async fn unknown_finish_reason_is_accepted_only_for_a_reply_that_is_validated() {
    let create_mock_response = |reason| create_response(json!({"content": "{}"}), reason);
    for reason in [json!("eos"), json!("eos_token"), Value::Null] {
        assert_eq!(
            send_request(create_mock_response(reason))
                .await
                .unwrap()
                .text,
            "{}"
        );
    }
    let (reply, _) = send_with_capture(
        json!({}),
        &create_structured_request(),
        create_mock_response(json!("new")),
    )
    .await;
    assert_eq!(reply.unwrap().text, "{}");
    assert_eq!(
        send_request(create_mock_response(json!("new")))
            .await
            .unwrap_err()
            .code(),
        ErrorCode::ProviderFailed
    );
    let (reply, _) = send_with_capture(
        json!({}),
        &create_structured_request(),
        create_mock_response(json!("error")),
    )
    .await;
    assert!(reply.unwrap_err().get_retry_delay(0).is_some());
}

#[tokio::test]
async fn empty_content_is_an_error_unless_the_structured_answer_is_in_the_reasoning() {
    let create_mock_response = || {
        create_response(
            json!({"content": "", "reasoning_content": "[7]"}),
            json!("stop"),
        )
    };
    let (reply, _) = send_with_capture(
        json!({}),
        &create_structured_request(),
        create_mock_response(),
    )
    .await;
    assert_eq!(reply.unwrap().text, "[7]");
    assert!(
        send_request(create_mock_response())
            .await
            .unwrap_err()
            .hint()
            .unwrap()
            .contains("reasoning_content")
    );
    assert!(
        send_request(MockResponse::text(""))
            .await
            .unwrap_err()
            .get_retry_delay(0)
            .is_some()
    );
}

#[tokio::test]
async fn error_message_includes_the_upstream_providers_message() {
    let error = json!({"error": {"message": "Provider returned error", "metadata": {"raw": "context too long"}}});
    let message = send_request(MockResponse::raw_body(400, error))
        .await
        .unwrap_err()
        .to_string();
    assert!(
        message.ends_with("Provider returned error: context too long"),
        "{message}"
    );
}

#[tokio::test]
async fn reasoning_fields_are_sent_back_with_the_tool_result() {
    let call = json!({
        "type": "function", "id": "call_1", "function": {"name": "count", "arguments": "{}"},
        "extra_content": {"google": {"thought_signature": "c2ln"}},
    });
    let details =
        json!([{"type": "reasoning.text", "index": 0, "text": "Look it up.", "signature": "c2ln"}]);
    let message = json!({"reasoning_content": "Look it up.", "reasoning_details": details, "tool_calls": [call]});
    let stream = create_stream(&[
        json!({"reasoning_content": "Look ", "reasoning_details": [{"type": "reasoning.text", "index": 0, "text": "Look "}]}),
        json!({"reasoning_content": "it up.", "reasoning_details": [{"type": "reasoning.text", "index": 0, "text": "it up.", "signature": "c2ln"}]}),
        json!({"tool_calls": [call]}),
    ]);
    for response in [
        create_response(message.clone(), json!("tool_calls")),
        stream,
    ] {
        let serialized_message =
            serde_json::to_string(&send_request(response).await.unwrap().into_message()).unwrap();
        let mut request = create_request("hi");
        request.messages.extend([
            serde_json::from_str(&serialized_message).unwrap(),
            Message::tool_result("call_1", "7", false),
        ]);
        let (_, recorded) =
            send_with_capture(json!({}), &request, MockResponse::text("Seven.")).await;
        for (name, expected) in message.as_object().unwrap() {
            assert_eq!(&recorded.body["messages"][1][name], expected, "{name}");
        }
    }
}

#[tokio::test]
async fn required_tool_choice_is_omitted_where_it_is_rejected() {
    let request = Request {
        tools: vec![Tool {
            name: "count".into(),
            description: String::new(),
            parameters: json!({"type": "object"}),
        }],
        tool_choice: ToolChoice::Required,
        ..create_request("hi")
    };
    let create_call = || MockResponse::tool_call("count", json!({}));
    for protocol in PROTOCOLS {
        let rejection =
            MockResponse::http_error(400, "thinking mode does not support this tool_choice");
        let model = ScriptedModel::with_replies([rejection, create_call(), create_call()]);
        let client = Client::new(create_endpoint(&model, json!({"protocol": protocol})));
        client.complete_request(&request).await.unwrap();
        client.complete_request(&request).await.unwrap();
        let has_choice: Vec<_> = model
            .get_requests()
            .iter()
            .map(|recorded| recorded.body.get("tool_choice").is_some())
            .collect();
        assert_eq!(has_choice, [true, false, false], "{protocol}");
    }
    let (_, recorded) =
        send_with_capture(json!({"preset": "deepseek"}), &request, create_call()).await;
    assert_eq!(recorded.body.get("tool_choice"), None);
    assert!(recorded.get_prompt().contains("Call one of the tools"));
}

#[test]
fn azure_resource_url_gets_the_api_path() {
    let provider = serde_json::from_value(json!({"preset": "azure-openai"})).unwrap();
    for url in ["https://shop.example/", "https://shop.example/openai/v1/"] {
        let variables = HashMap::from([("AZURE_OPENAI_BASE_URL".to_owned(), url.to_owned())]);
        let endpoint =
            Endpoint::from_provider(&provider, Path::new("."), Arc::new(variables)).unwrap();
        assert_eq!(endpoint.url(), Some("https://shop.example/openai/v1"));
    }
}
