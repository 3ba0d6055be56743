//! An [`Operator`] that emits job events and receives its answers over HTTP.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use futures_util::future::BoxFuture;
use nexa_agent::{ApprovalRequest, Operator, RunEvent};
use nexa_fs::{get_unix_seconds, truncate_end};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;
use tokio::sync::oneshot;

use crate::jobs::Job;

const MAX_TOOL_RESULT_CHARS: usize = 100_000;

#[derive(Serialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum AgentEvent<'a> {
    /// Text that the program printed.
    Output {
        text: &'a str,
    },
    /// A chunk of a streamed reply.
    Stream {
        agent: &'a str,
        text: &'a str,
    },
    Warning {
        message: &'a str,
    },
    Run {
        agent: &'a str,
        event: &'a RunEvent,
    },
    /// The result or error of a tool call, as the model receives it, up to 100,000 characters.
    ToolResult {
        agent: &'a str,
        call_id: &'a str,
        content: &'a str,
    },
    ApprovalNeeded {
        request_id: u32,
        request: &'a ApprovalRequest,
        /// The Unix time at which the agent or the program times out.
        expires_at: f64,
    },
    InputNeeded {
        request_id: u32,
        prompt: &'a str,
    },
    /// A request was answered or cancelled. `approved` is set only for a decided approval, and
    /// `text` only for a line of input that the program received.
    Settled {
        request_id: u32,
        approved: Option<bool>,
        #[serde(skip_serializing_if = "Option::is_none")]
        text: Option<&'a str>,
    },
}

pub struct RemoteOperator {
    job: Job,
    /// The Unix time at which the program times out.
    deadline: f64,
    last_request_id: AtomicU32,
    pub approvals: PendingRequests<bool>,
    pub inputs: PendingRequests<String>,
}

/// The requests that await an answer of type `T`, by request id.
#[derive(Default)]
pub struct PendingRequests<T>(Mutex<HashMap<u32, oneshot::Sender<T>>>);

impl<T> PendingRequests<T> {
    /// Delivers `answer` and removes the request. Returns `None` if `request_id` is not pending.
    pub fn send_answer(&self, request_id: &str, answer: T) -> Option<()> {
        self.0
            .lock()
            .remove(&request_id.parse().ok()?)?
            .send(answer)
            .ok()
    }
}

impl RemoteOperator {
    pub fn new(job: Job, deadline: f64) -> Self {
        Self {
            job,
            deadline,
            last_request_id: AtomicU32::new(0),
            approvals: PendingRequests::default(),
            inputs: PendingRequests::default(),
        }
    }

    fn register_request<T>(
        &self,
        pending: &PendingRequests<T>,
    ) -> (PendingRequestGuard<'_>, oneshot::Receiver<T>) {
        let request_id = self.last_request_id.fetch_add(1, Ordering::Relaxed) + 1;
        let (sender, receiver) = oneshot::channel();
        pending.0.lock().insert(request_id, sender);
        (
            PendingRequestGuard {
                job: &self.job,
                request_id,
                approved: None,
                text: None,
            },
            receiver,
        )
    }
}

/// Emits [`AgentEvent::Settled`] on drop, so that clients also see a cancelled request end.
struct PendingRequestGuard<'a> {
    job: &'a Job,
    request_id: u32,
    approved: Option<bool>,
    text: Option<String>,
}

impl Drop for PendingRequestGuard<'_> {
    fn drop(&mut self) {
        self.job.emit_event(&AgentEvent::Settled {
            request_id: self.request_id,
            approved: self.approved,
            text: self.text.as_deref(),
        });
    }
}

impl Operator for RemoteOperator {
    fn print_output(&self, text: &str) {
        self.job.emit_event(&AgentEvent::Output { text });
    }

    fn print_warning(&self, message: &str) {
        self.job.emit_event(&AgentEvent::Warning { message });
    }

    fn print_stream_piece(&self, agent: &str, text: &str) {
        self.job.emit_event(&AgentEvent::Stream { agent, text });
    }

    fn handle_event(&self, agent: &str, event: &RunEvent) {
        self.job.emit_event(&AgentEvent::Run { agent, event });
    }

    fn handle_tool_result(&self, agent: &str, call_id: &str, content: &str) {
        let content = &truncate_end(content, MAX_TOOL_RESULT_CHARS);
        self.job.emit_event(&AgentEvent::ToolResult {
            agent,
            call_id,
            content,
        });
    }

    fn read_line<'a>(&'a self, prompt: &'a str) -> BoxFuture<'a, Option<String>> {
        Box::pin(async move {
            let (mut guard, line) = self.register_request(&self.inputs);
            self.job.emit_event(&AgentEvent::InputNeeded {
                request_id: guard.request_id,
                prompt,
            });
            guard.text = line.await.ok();
            guard.text.clone()
        })
    }

    fn request_approval<'a>(
        &'a self,
        request: &'a ApprovalRequest,
        timeout: Duration,
    ) -> BoxFuture<'a, Option<bool>> {
        Box::pin(async move {
            let (mut guard, decision) = self.register_request(&self.approvals);
            self.job.emit_event(&AgentEvent::ApprovalNeeded {
                request_id: guard.request_id,
                request,
                expires_at: self
                    .deadline
                    .min(get_unix_seconds() + timeout.as_secs_f64()),
            });
            guard.approved = decision.await.ok();
            guard.approved
        })
    }
}
