//! The replies that a test can script.

use std::time::Duration;

use serde_json::{Value, json};

/// A scripted response. It is encoded in the request's protocol, and streamed if the request sets
/// `stream`.
#[derive(Clone, Debug, Default)]
pub struct MockResponse {
    pub(super) text: String,
    pub(super) calls: Vec<ToolCall>,
    pub(super) finish_kind: FinishKind,
    pub(super) usage: Option<(u64, u64)>,
    pub(super) delay: Duration,
    pub(super) headers: Vec<(&'static str, String)>,
    /// An HTTP status and body that replace the protocol's response.
    pub(super) raw: Option<(u16, String)>,
}

#[derive(Clone, Debug)]
pub(super) struct ToolCall {
    pub id: Option<String>,
    pub name: String,
    pub arguments: Value,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum FinishKind {
    #[default]
    Finished,
    Truncated,
    Refused,
    /// The stream closes before its final events.
    Dropped,
}

impl MockResponse {
    pub fn text(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }

    pub fn json(value: Value) -> Self {
        Self::text(value.to_string())
    }

    /// Creates a tool call. The Nth call in the reply to request R has the id `call_R_N`, both
    /// counted from 1.
    pub fn tool_call(name: &str, arguments: Value) -> Self {
        Self::default().and_tool_call(name, arguments)
    }

    pub fn truncated_text(text: impl Into<String>) -> Self {
        Self {
            finish_kind: FinishKind::Truncated,
            ..Self::text(text)
        }
    }

    pub fn refusal(reason: impl Into<String>) -> Self {
        Self {
            finish_kind: FinishKind::Refused,
            ..Self::text(reason)
        }
    }

    /// Creates a stream that closes after `text`, without a finish event.
    pub fn dropped_stream(text: impl Into<String>) -> Self {
        Self {
            finish_kind: FinishKind::Dropped,
            ..Self::text(text)
        }
    }

    /// Creates an HTTP error that permits an immediate retry, so that tests do not wait.
    pub fn http_status(status: u16) -> Self {
        Self::http_error(status, "scripted failure").with_header("retry-after-ms", "1")
    }

    pub fn http_error(status: u16, message: &str) -> Self {
        Self::raw_body(status, json!({"error": {"message": message}}))
    }

    pub fn raw_body(status: u16, body: impl ToString) -> Self {
        Self {
            raw: Some((status, body.to_string())),
            ..Self::default()
        }
    }

    /// Creates a response that is never sent.
    pub fn no_response() -> Self {
        Self::default().with_delay(Duration::MAX)
    }

    #[must_use]
    pub fn and_tool_call(mut self, name: &str, arguments: Value) -> Self {
        self.calls.push(ToolCall {
            id: None,
            name: name.to_owned(),
            arguments,
        });
        self
    }

    /// Sets the id of the last tool call.
    #[must_use]
    pub fn with_id(mut self, id: &str) -> Self {
        self.calls.last_mut().unwrap().id = Some(id.to_owned());
        self
    }

    #[must_use]
    pub fn with_delay(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// Sets the reported token counts. The default is one token for every four bytes.
    #[must_use]
    pub fn with_usage(self, input: u64, output: u64) -> Self {
        Self {
            usage: Some((input, output)),
            ..self
        }
    }

    #[must_use]
    pub fn with_header(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }
}
