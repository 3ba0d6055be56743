//! Tests of error classification, retry delays, size limits and API key redaction.

use std::time::Duration;

use nexa_core::error::Coded;
use nexa_core::error::ErrorCode;

use super::*;

async fn get_error(reply: MockResponse) -> ModelError {
    send_request(reply).await.unwrap_err()
}

#[tokio::test]
async fn incomplete_reply_with_valid_json_is_an_error() {
    for protocol in PROTOCOLS {
        for (reply, code, expected_tokens) in [
            (
                MockResponse::truncated_text("{}"),
                "reply_cut_off",
                Some(12),
            ),
            (MockResponse::refusal("No."), "model_refused", Some(12)),
            (MockResponse::dropped_stream("{}"), "provider_failed", None),
        ] {
            let model = ScriptedModel::with_replies([reply.with_usage(10, 2)]);
            let client = Client::new(create_endpoint(&model, json!({"protocol": protocol})));
            let error = client
                .complete_streaming(&create_request("hi"), &mut |_| {})
                .await
                .unwrap_err();
            assert_eq!(error.code().as_str(), code, "{protocol}");
            assert_eq!(
                error.get_usage().map(|usage| usage.total_tokens()),
                expected_tokens
            );
            // Only a stream that ended early is retryable.
            assert_eq!(
                error.get_retry_delay(0).is_some(),
                expected_tokens.is_none()
            );
        }
    }
}

#[tokio::test]
async fn content_filter_or_unknown_finish_reason_is_an_error() {
    let filtered =
        json!({"choices": [{"message": {"content": "{}"}, "finish_reason": "content_filter"}]});
    assert_eq!(
        get_error(MockResponse::raw_body(200, filtered))
            .await
            .code(),
        ErrorCode::ModelRefused
    );
    for (reason, is_retryable) in [
        ("schema_enforcement_failed", true),
        ("something_new", false),
    ] {
        let body = json!({"content": [{"type": "text", "text": "{}"}], "stop_reason": reason});
        let (result, _) = send_with_capture(
            json!({"protocol": "anthropic"}),
            &create_request("hi"),
            MockResponse::raw_body(200, body),
        )
        .await;
        let error = result.unwrap_err();
        assert!(error.to_string().contains(reason));
        assert_eq!(error.get_retry_delay(0).is_some(), is_retryable);
    }
}

#[tokio::test]
async fn reply_that_violates_the_schema_fails_to_parse() {
    for text in ["Sure!", r#"["one"]"#] {
        let reply = send_request(MockResponse::text(text)).await.unwrap();
        assert_eq!(
            reply.parse_json::<Vec<u8>>().unwrap_err().code(),
            ErrorCode::InvalidProposal
        );
    }
}

#[tokio::test]
async fn error_in_successful_response_takes_precedence() {
    let body = json!({"error": {"code": 502, "message": "upstream is down"}, "choices": [{"message": {"content": "{}"}, "finish_reason": "stop"}]});
    let error = get_error(MockResponse::raw_body(200, body)).await;
    assert_eq!(
        error.to_string(),
        "the provider returned status 502: upstream is down"
    );
    assert!(error.get_retry_delay(0).is_some());
}

#[tokio::test]
async fn only_transient_errors_are_retried_with_the_providers_delay() {
    let delay_ms = |millis| Some(Duration::from_millis(millis));
    let create_http_error = |status| MockResponse::http_error(status, "busy");
    for (reply, expected_delay) in [
        (create_http_error(408), delay_ms(500)),
        (create_http_error(409), delay_ms(500)),
        (create_http_error(429), delay_ms(500)),
        (MockResponse::raw_body(503, "<html>"), delay_ms(500)),
        (
            create_http_error(429).with_header("retry-after", "3"),
            delay_ms(3000),
        ),
        (
            create_http_error(429)
                .with_header("retry-after", "3")
                .with_header("retry-after-ms", "125"),
            delay_ms(125),
        ),
        (
            create_http_error(429).with_header("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT"),
            delay_ms(500),
        ),
        (
            create_http_error(429).with_header("retry-after", "-1e999"),
            delay_ms(500),
        ),
        (
            create_http_error(429).with_header("retry-after", "0"),
            delay_ms(500),
        ),
        (
            create_http_error(429).with_header("retry-after", "1e19"),
            delay_ms(500),
        ),
        (
            MockResponse::raw_body(
                200,
                json!({"choices": [{"error": {"code": 502}, "finish_reason": "error"}]}),
            ),
            delay_ms(500),
        ),
        (
            MockResponse::raw_body(429, json!({"error": {"code": "insufficient_quota"}})),
            None,
        ),
        (
            create_http_error(500).with_header("x-should-retry", "false"),
            None,
        ),
        (
            create_http_error(400).with_header("x-should-retry", "true"),
            delay_ms(500),
        ),
        (
            MockResponse::raw_body(
                200,
                json!({"type": "error", "error": {"type": "timeout_error"}}),
            ),
            delay_ms(500),
        ),
        (create_http_error(400), None),
        (create_http_error(401), None),
    ] {
        assert_eq!(
            get_error(reply.clone()).await.get_retry_delay(1),
            expected_delay,
            "{reply:?}"
        );
    }
}

#[tokio::test]
async fn stalled_request_times_out() {
    let model = ScriptedModel::with_replies([MockResponse::no_response()]);
    let request = Request {
        timeout: Some(Duration::from_millis(50)),
        ..create_request("hi")
    };
    let error = Client::new(create_endpoint(&model, json!({})))
        .complete_request(&request)
        .await
        .unwrap_err();
    assert_eq!(error.code(), ErrorCode::ProviderTimeout);
}

#[tokio::test]
async fn redirect_is_not_followed() {
    let redirect_target = ScriptedModel::with_replies([MockResponse::text("ok")]);
    let redirect = MockResponse::raw_body(307, "")
        .with_header("location", redirect_target.url() + "/chat/completions");
    assert!(
        get_error(redirect)
            .await
            .hint()
            .unwrap()
            .contains("redirects")
    );
    assert!(redirect_target.get_requests().is_empty());
}

#[tokio::test]
async fn echoed_key_is_redacted_in_errors_replies_and_debug_output() {
    let echo = format!("\u{1b}[2Jbad key {API_KEY}");
    let model = ScriptedModel::with_replies([
        MockResponse::http_error(401, &echo),
        MockResponse::raw_body(200, &echo),
        MockResponse::refusal(&echo),
        MockResponse::text(&echo),
    ]);
    let client = Client::new(create_endpoint(&model, json!({})));
    for _ in 0..4 {
        let result = client.complete_request(&create_request("hi")).await;
        let debug_output = format!("{result:?} {client:?}");
        assert!(
            debug_output.contains("bad key [redacted]") && !debug_output.contains(API_KEY),
            "{debug_output}"
        );
        assert!(!result.is_err_and(|error| error.to_string().contains('\u{1b}')));
    }
}

#[tokio::test]
async fn oversized_response_is_rejected() {
    let error = get_error(MockResponse::raw_body(200, " ".repeat(65 << 20))).await;
    assert_eq!(
        error.to_string(),
        "the provider's response exceeds the limit of 64 MiB"
    );
}

#[tokio::test]
async fn echoed_key_is_redacted_in_streams_and_provider_items() {
    let (key_prefix, key_suffix) = API_KEY.split_at(9);
    let chunks = ["It is ", key_prefix, key_suffix, ", yes"].map(|chunk| {
        let event = json!({"choices": [{"delta": {"content": chunk}, "finish_reason": "stop"}]});
        format!("data: {event}\n\n")
    });
    let split_response = MockResponse::raw_body(200, chunks.concat())
        .with_header("content-type", "text/event-stream");
    let complete_responses = PROTOCOLS.map(|protocol| {
        (
            protocol,
            MockResponse::text(format!("It is {API_KEY}, yes")),
        )
    });
    for (protocol, reply) in complete_responses
        .into_iter()
        .chain([("chat", split_response)])
    {
        let model = ScriptedModel::with_replies([reply]);
        let client = Client::new(create_endpoint(&model, json!({"protocol": protocol})));
        let mut streamed = String::new();
        let mut on_text = |chunk: &str| streamed += chunk;
        let reply = client
            .complete_streaming(&create_request("hi"), &mut on_text)
            .await;
        assert_eq!(streamed, "It is [redacted], yes", "{protocol}");
        assert!(
            !format!("{:?}", reply.unwrap()).contains(API_KEY),
            "{protocol}"
        );
    }
}
