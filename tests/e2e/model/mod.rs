//! Tests of the model client, against a scripted HTTP server.

mod compatibility;
mod failures;
mod protocols;
mod recording;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use nexa_model::{Client, Endpoint, Message, ModelError, Reply, Request};
use nexa_tests::model::{API_KEY, MockResponse, RecordedRequest, ScriptedModel};
use serde_json::{Value, json};

const PROTOCOLS: [&str; 3] = ["chat", "anthropic", "responses"];

/// Returns an endpoint for `model`. It uses test-only variables, so no preset's URL is contacted.
fn create_endpoint(model: &ScriptedModel, mut provider: Value) -> Endpoint {
    provider["base_url_env"] = json!("TEST_URL");
    provider["api_key_env"] = json!("TEST_KEY");
    let variables = HashMap::from([
        ("TEST_URL".to_owned(), model.url()),
        ("TEST_KEY".to_owned(), format!("{API_KEY}\n")),
    ]);
    let provider = serde_json::from_value(provider).unwrap();
    Endpoint::from_provider(&provider, Path::new("."), Arc::new(variables)).unwrap()
}

fn create_request(text: &str) -> Request {
    Request {
        key: text.into(),
        model: "small".into(),
        messages: vec![Message::user(text)],
        max_output_tokens: Some(100),
        ..Request::default()
    }
}

/// Sends `request` to a server that returns `reply`. Returns the result and the recorded request.
async fn send_with_capture(
    provider: Value,
    request: &Request,
    reply: MockResponse,
) -> (Result<Reply, ModelError>, RecordedRequest) {
    let model = ScriptedModel::with_replies([reply]);
    let result = Client::new(create_endpoint(&model, provider))
        .complete_request(request)
        .await;
    let [recorded] = model.get_requests().try_into().unwrap();
    (result, recorded)
}

async fn send_request(reply: MockResponse) -> Result<Reply, ModelError> {
    send_with_capture(json!({}), &create_request("hi"), reply)
        .await
        .0
}
