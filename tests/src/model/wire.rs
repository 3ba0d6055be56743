//! Encodes a scripted response in each protocol, as one JSON body and as server-sent events.

use axum::body::Body;
use axum::response::Response;
use serde_json::{Value, json};

use super::RecordedRequest;
use super::script::{FinishKind, MockResponse};

pub(super) fn render_response(
    mut reply: MockResponse,
    request: &RecordedRequest,
    request_number: usize,
) -> Response {
    let mut response = Response::builder();
    for (name, value) in &reply.headers {
        response = response.header(*name, value);
    }
    if let Some((status, body)) = reply.raw {
        return response.status(status).body(Body::from(body)).unwrap();
    }
    for (index, call) in reply.calls.iter_mut().enumerate() {
        call.id
            .get_or_insert(format!("call_{request_number}_{}", index + 1));
    }
    let usage = reply.usage.unwrap_or((
        request.get_prompt().len() as u64 / 4 + 1,
        reply.text.len() as u64 / 4 + 1,
    ));
    let encoded = match request.path.as_str() {
        "/v1/chat/completions" => render_chat(&reply, usage),
        "/v1/messages" => render_anthropic(&reply, usage),
        "/v1/responses" => render_responses(&reply, usage),
        _ => return response.status(404).body(Body::empty()).unwrap(),
    };
    let (content_type, body) = if request.body["stream"] == true {
        let final_events = if reply.finish_kind == FinishKind::Dropped {
            Vec::new()
        } else {
            encoded.final_events
        };
        (
            "text/event-stream",
            encoded
                .content_events
                .iter()
                .chain(&final_events)
                .map(format_event)
                .collect(),
        )
    } else {
        ("application/json", encoded.complete.to_string())
    };
    response
        .header("content-type", content_type)
        .body(Body::from(body))
        .unwrap()
}

struct EncodedResponse {
    /// The body of a non-streaming response.
    complete: Value,
    content_events: Vec<Value>,
    /// The final events, which a dropped stream omits.
    final_events: Vec<Value>,
}

fn format_event(event: &Value) -> String {
    match (event.as_str(), event["type"].as_str()) {
        (Some(marker), _) => format!("data: {marker}\n\n"),
        (None, Some(name)) => format!("event: {name}\ndata: {event}\n\n"),
        (None, None) => format!("data: {event}\n\n"),
    }
}

fn split_text(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive([' ', ':'])
}

fn render_chat(reply: &MockResponse, (input, output): (u64, u64)) -> EncodedResponse {
    let finish = match reply.finish_kind {
        FinishKind::Truncated => "length",
        _ if reply.calls.is_empty() => "stop",
        _ => "tool_calls",
    };
    let field = if reply.finish_kind == FinishKind::Refused {
        "refusal"
    } else {
        "content"
    };
    let chunk =
        |delta: Value| json!({"choices": [{"index": 0, "delta": delta, "finish_reason": null}]});
    let mut content_events = vec![chunk(json!({"role": "assistant", "content": ""}))];
    content_events.extend(split_text(&reply.text).map(|fragment| chunk(json!({field: fragment}))));
    let mut calls = Vec::new();
    for (index, call) in reply.calls.iter().enumerate() {
        let arguments = call.arguments.to_string();
        calls.push(json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}}));
        content_events.push(chunk(json!({"tool_calls": [{"index": index, "id": call.id, "type": "function", "function": {"name": call.name}}]})));
        content_events.extend(split_text(&arguments).map(|fragment| {
            chunk(json!({"tool_calls": [{"index": index, "function": {"arguments": fragment}}]}))
        }));
    }
    let usage = json!({"prompt_tokens": input, "completion_tokens": output});
    let message = json!({"role": "assistant", field: reply.text, "tool_calls": calls});
    EncodedResponse {
        complete: json!({"choices": [{"index": 0, "message": message, "finish_reason": finish}], "usage": usage}),
        content_events,
        final_events: vec![
            json!({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]}),
            json!({"choices": [], "usage": usage}),
            json!("[DONE]"),
        ],
    }
}

fn render_anthropic(reply: &MockResponse, (input, output): (u64, u64)) -> EncodedResponse {
    let stop = match reply.finish_kind {
        FinishKind::Truncated => "max_tokens",
        FinishKind::Refused => "refusal",
        _ if reply.calls.is_empty() => "end_turn",
        _ => "tool_use",
    };
    let usage = json!({"input_tokens": input, "output_tokens": output});
    let mut content_events = vec![
        json!({"type": "message_start", "message": {"role": "assistant", "content": [], "usage": {"input_tokens": input, "output_tokens": 0}}}),
    ];
    let mut content = Vec::new();
    let mut add_block = |complete: Value, start: Value, deltas: Vec<Value>| {
        let index = content.len();
        content_events
            .push(json!({"type": "content_block_start", "index": index, "content_block": start}));
        content_events.extend(
            deltas.iter().map(
                |delta| json!({"type": "content_block_delta", "index": index, "delta": delta}),
            ),
        );
        content_events.push(json!({"type": "content_block_stop", "index": index}));
        content.push(complete);
    };
    add_block(
        json!({"type": "thinking", "thinking": "Hm.", "signature": "signed"}),
        json!({"type": "thinking", "thinking": "", "signature": ""}),
        vec![
            json!({"type": "thinking_delta", "thinking": "Hm."}),
            json!({"type": "signature_delta", "signature": "signed"}),
        ],
    );
    if !reply.text.is_empty() {
        let deltas =
            split_text(&reply.text).map(|fragment| json!({"type": "text_delta", "text": fragment}));
        add_block(
            json!({"type": "text", "text": reply.text}),
            json!({"type": "text", "text": ""}),
            deltas.collect(),
        );
    }
    for call in &reply.calls {
        let block = |input: &Value| json!({"type": "tool_use", "id": call.id, "name": call.name, "input": input});
        let arguments = call.arguments.to_string();
        let deltas = split_text(&arguments)
            .map(|fragment| json!({"type": "input_json_delta", "partial_json": fragment}));
        add_block(block(&call.arguments), block(&json!({})), deltas.collect());
    }
    let details = (reply.finish_kind == FinishKind::Refused)
        .then(|| json!({"type": "refusal", "explanation": reply.text}));
    EncodedResponse {
        complete: json!({"type": "message", "role": "assistant", "content": content, "stop_reason": stop, "stop_details": details, "usage": usage}),
        content_events,
        final_events: vec![
            json!({"type": "message_delta", "delta": {"stop_reason": stop, "stop_details": details}, "usage": {"input_tokens": null, "output_tokens": output}}),
            json!({"type": "message_stop"}),
        ],
    }
}

fn render_responses(reply: &MockResponse, (input, output): (u64, u64)) -> EncodedResponse {
    let mut items = vec![
        json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "signed"}),
    ];
    let message = |part: Value| json!({"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [part]});
    if reply.finish_kind == FinishKind::Refused {
        items.push(message(json!({"type": "refusal", "refusal": reply.text})));
    } else if !reply.text.is_empty() {
        items.push(message(
            json!({"type": "output_text", "text": reply.text, "annotations": []}),
        ));
    }
    items.extend(reply.calls.iter().map(|call| {
        json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments.to_string()})
    }));
    let (status, details) = match reply.finish_kind {
        FinishKind::Truncated => ("incomplete", json!({"reason": "max_output_tokens"})),
        _ => ("completed", Value::Null),
    };
    let usage = json!({"input_tokens": input, "output_tokens": output});
    let complete = json!({"object": "response", "status": status, "error": null, "incomplete_details": details, "output": items, "usage": usage});
    let mut content_events = vec![
        json!({"type": "response.created", "response": {"status": "in_progress", "error": null, "output": []}}),
    ];
    content_events.extend(
        split_text(&reply.text)
            .map(|fragment| json!({"type": "response.output_text.delta", "delta": fragment})),
    );
    EncodedResponse {
        final_events: vec![json!({"type": format!("response.{status}"), "response": complete})],
        content_events,
        complete,
    }
}
