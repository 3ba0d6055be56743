//! Tests of recording and replaying replies.

use std::fs;

use nexa_core::error::Coded;
use nexa_core::error::ErrorCode;

use super::*;

fn load_fixture(directory: &Path) -> Result<Endpoint, ModelError> {
    let provider =
        serde_json::from_value(json!({"protocol": "fixture", "file": "replies.json"})).unwrap();
    Endpoint::from_provider(&provider, directory, Arc::new(HashMap::new()))
}

async fn record_replies(directory: &Path, exchanges: Vec<(&str, MockResponse)>) {
    let model = ScriptedModel::with_replies([]);
    let client = Client::new(create_endpoint(&model, json!({})))
        .with_recording(directory.join("replies.json"))
        .unwrap();
    for (key, reply) in exchanges {
        model.push_reply(reply.with_usage(5, 2));
        let _ = client.complete_request(&create_request(key)).await;
    }
}

#[tokio::test]
async fn replay_order_depends_only_on_the_request_key() {
    let directory = tempfile::tempdir().unwrap();
    let exchanges = vec![
        ("implement b", MockResponse::truncated_text("{")),
        ("implement a", MockResponse::http_status(500)),
        ("implement a", MockResponse::tool_call("add", json!({}))),
        (
            "implement b",
            MockResponse::text(format!("b, with {API_KEY}")),
        ),
    ];
    record_replies(directory.path(), exchanges).await;
    insta::assert_snapshot!(fs::read_to_string(directory.path().join("replies.json")).unwrap());

    let client = Client::new(load_fixture(directory.path()).unwrap());
    let replay = async |key: &str| {
        client
            .complete_request(&Request {
                key: key.into(),
                ..create_request("reworded")
            })
            .await
    };
    assert_eq!(
        replay("implement a").await.unwrap().tool_calls[0]
            .function
            .name,
        "add"
    );
    assert_eq!(
        replay("implement b").await.unwrap_err().code(),
        ErrorCode::ReplyCutOff
    );
    assert_eq!(
        replay("implement b").await.unwrap().text,
        "b, with [redacted]"
    );
    assert_eq!(
        replay("implement b").await.unwrap_err().code(),
        ErrorCode::FixtureExhausted
    );
}

#[tokio::test]
async fn rerecording_replaces_only_the_requested_keys() {
    let directory = tempfile::tempdir().unwrap();
    record_replies(
        directory.path(),
        vec![
            ("a", MockResponse::text("old a")),
            ("b", MockResponse::text("old b")),
        ],
    )
    .await;
    let original_digest = load_fixture(directory.path()).unwrap().compute_digest();
    record_replies(directory.path(), vec![("a", MockResponse::text("new a"))]).await;

    let client = Client::new(load_fixture(directory.path()).unwrap());
    assert_ne!(client.endpoint().compute_digest(), original_digest);
    assert_eq!(
        client
            .complete_request(&create_request("a"))
            .await
            .unwrap()
            .text,
        "new a"
    );
    assert_eq!(
        client
            .complete_request(&create_request("b"))
            .await
            .unwrap()
            .text,
        "old b"
    );
}

#[tokio::test]
async fn bom_and_crlf_do_not_change_the_digest() {
    let directory = tempfile::tempdir().unwrap();
    record_replies(directory.path(), vec![("a", MockResponse::text("é\n"))]).await;
    let (path, original_digest) = (
        directory.path().join("replies.json"),
        load_fixture(directory.path()).unwrap().compute_digest(),
    );
    fs::write(
        &path,
        format!(
            "\u{feff}{}",
            fs::read_to_string(&path).unwrap().replace('\n', "\r\n")
        ),
    )
    .unwrap();
    assert_eq!(
        load_fixture(directory.path()).unwrap().compute_digest(),
        original_digest
    );
}

#[test]
fn invalid_or_newer_recording_is_neither_replayed_nor_overwritten() {
    let (directory, model) = (
        tempfile::tempdir().unwrap(),
        ScriptedModel::with_replies([]),
    );
    let path = directory.path().join("replies.json");
    for (content, cause) in [
        (r#"{"model": "mine"}"#, "nexa_recording"),
        (r#"{"nexa_recording": 2}"#, "version 2"),
    ] {
        fs::write(&path, content).unwrap();
        assert!(
            load_fixture(directory.path())
                .unwrap_err()
                .to_string()
                .contains(cause)
        );
        let result = Client::new(create_endpoint(&model, json!({}))).with_recording(path.clone());
        assert_eq!(result.unwrap_err().code(), ErrorCode::FixtureInvalid);
        assert_eq!(fs::read_to_string(&path).unwrap(), content);
    }
}
