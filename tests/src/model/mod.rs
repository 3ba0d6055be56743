//! A mock model server that returns scripted responses over HTTP, in all three wire protocols.

mod script;
mod wire;

use std::collections::{BTreeMap, VecDeque};
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, Uri};
use axum::response::Response;
use parking_lot::{Condvar, Mutex};
use serde_json::Value;
use tokio::sync::oneshot;

pub use script::MockResponse;

/// The API key in [`ScriptedModel::get_variables`]. Tests search outputs for it.
pub const API_KEY: &str = "sk-scripted-0123456789abcdef";

/// A server on the loopback interface, which stops on drop.
pub struct ScriptedModel {
    address: SocketAddr,
    shared: Arc<ServerState>,
    _stop: oneshot::Sender<()>,
}

struct ServerState {
    log: Mutex<RequestLog>,
    request_arrived: Condvar,
    responder: Box<dyn Fn(&RecordedRequest) -> MockResponse + Send + Sync>,
}

#[derive(Default)]
struct RequestLog {
    queue: VecDeque<MockResponse>,
    requests: Vec<RecordedRequest>,
    pending_count: usize,
    max_pending_count: usize,
}

/// A request that the server received.
#[derive(Clone, Debug)]
pub struct RecordedRequest {
    pub path: String,
    /// The headers, with lowercase names.
    pub headers: BTreeMap<String, String>,
    pub body: Value,
}

impl RecordedRequest {
    /// Returns all text in the request's messages, joined with newlines.
    pub fn get_prompt(&self) -> String {
        let mut parts = Vec::new();
        for name in ["system", "messages", "input"] {
            collect_text(&self.body[name], &mut parts);
        }
        parts.join("\n")
    }

    /// Returns the text of the last message or tool result.
    pub fn get_last_message(&self) -> String {
        let messages = self.body["messages"]
            .as_array()
            .or(self.body["input"].as_array());
        let mut parts = Vec::new();
        collect_text(
            messages
                .and_then(|messages| messages.last())
                .unwrap_or(&Value::Null),
            &mut parts,
        );
        parts.join("\n")
    }
}

fn collect_text<'a>(value: &'a Value, parts: &mut Vec<&'a str>) {
    match value {
        Value::String(text) => parts.push(text),
        Value::Array(items) => items.iter().for_each(|item| collect_text(item, parts)),
        Value::Object(_) => ["content", "text", "output"]
            .iter()
            .for_each(|name| collect_text(&value[name], parts)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

impl ScriptedModel {
    /// Starts a server that returns `replies` in order, then a non-retryable error.
    pub fn with_replies(replies: impl IntoIterator<Item = MockResponse>) -> Self {
        let model = Self::with_responder(|_| {
            MockResponse::http_error(400, "the script has no more replies")
        });
        replies
            .into_iter()
            .for_each(|reply| model.push_reply(reply));
        model
    }

    /// Starts a server that calls `responder` for each request for which no reply is queued.
    pub fn with_responder(
        responder: impl Fn(&RecordedRequest) -> MockResponse + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let address = listener.local_addr().unwrap();
        let shared = Arc::new(ServerState {
            log: Mutex::default(),
            request_arrived: Condvar::new(),
            responder: Box::new(responder),
        });
        let app = Router::new()
            .fallback(handle_request)
            .layer(DefaultBodyLimit::disable())
            .with_state(shared.clone());
        let (stop, stopped) = oneshot::channel();
        std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()
                .unwrap();
            runtime.block_on(async {
                let listener = tokio::net::TcpListener::from_std(listener).unwrap();
                tokio::spawn(axum::serve(listener, app).into_future());
                let _ = stopped.await;
            });
        });
        Self {
            address,
            shared,
            _stop: stop,
        }
    }

    pub fn push_reply(&self, reply: MockResponse) {
        self.shared.log.lock().queue.push_back(reply);
    }

    pub fn url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    /// Returns the environment variables that point the default provider at this server.
    pub fn get_variables(&self) -> [(&'static str, String); 2] {
        [
            ("OPENAI_BASE_URL", self.url()),
            ("OPENAI_API_KEY", API_KEY.to_owned()),
        ]
    }

    pub fn get_requests(&self) -> Vec<RecordedRequest> {
        self.shared.log.lock().requests.clone()
    }

    /// Blocks until `count` requests have arrived.
    pub fn wait_for_requests(&self, count: usize) {
        let mut log = self.shared.log.lock();
        let timeout = Duration::from_secs(60);
        self.shared.request_arrived.wait_while_for(
            &mut log,
            |log| log.requests.len() < count,
            timeout,
        );
        assert!(
            log.requests.len() >= count,
            "only {} of {count} requests arrived",
            log.requests.len()
        );
    }

    /// Returns the maximum number of requests that were pending at the same time.
    pub fn max_concurrent_requests(&self) -> usize {
        self.shared.log.lock().max_pending_count
    }
}

async fn handle_request(
    State(shared): State<Arc<ServerState>>,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> Response {
    let headers = headers
        .iter()
        .map(|(name, value)| (name.to_string(), value.to_str().unwrap().to_owned()));
    let request = RecordedRequest {
        path: uri.path().to_owned(),
        headers: headers.collect(),
        body: serde_json::from_str(&body).unwrap_or(body.into()),
    };
    let (queued, request_number) = {
        let mut log = shared.log.lock();
        log.requests.push(request.clone());
        log.pending_count += 1;
        log.max_pending_count = log.max_pending_count.max(log.pending_count);
        (log.queue.pop_front(), log.requests.len())
    };
    shared.request_arrived.notify_all();
    let reply = queued.unwrap_or_else(|| (shared.responder)(&request));
    if !reply.delay.is_zero() {
        tokio::time::sleep(reply.delay).await;
    }
    shared.log.lock().pending_count -= 1;
    wire::render_response(reply, &request, request_number)
}
