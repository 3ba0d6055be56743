//! The agent loop: process the pending tool calls, request a reply, and repeat until a reply is
//! valid and has no calls. Each step depends only on the `RunState`, so a run can resume at any
//! step.

mod calls;
mod context;
mod model_request;

use std::time::Duration;

use nexa_core::digest::Digest;
use nexa_core::error::{ErrorCode, Failure};
use nexa_core::provider::Protocol;
use nexa_model::{Message, Role};
use serde_json::json;
use tokio::time::Instant;

pub(crate) use self::context::select_newest_turns;
use crate::checkpoint::{CheckpointWriter, Durability};
use crate::resolved_agent::ResolvedAgent;
use crate::{AgentError, EventKind, HookPoint, RunState, RunStatus, Scope, cache, error};
use nexa_fs::get_unix_seconds;

/// The name of a message that requests valid output. It belongs to the preceding turn.
const CORRECTION_MESSAGE_NAME: &str = "nexa_output_correction";

/// Timeouts are clamped to this, so that adding one to an `Instant` cannot overflow.
const MAX_TIMEOUT_SECONDS: f64 = 3.2e8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum StartMode {
    /// A turn of the agent's conversation. Only this mode prints streamed text.
    Turn,
    Fresh,
    Continued,
    Resumed,
}

pub(crate) struct Run<'a> {
    resolved: &'a ResolvedAgent,
    scope: &'a Scope<'a>,
    state: RunState,
    start: StartMode,
    checkpoint_writer: Option<CheckpointWriter>,
    deadline: Instant,
    /// The validation error of the latest tool call, unless a valid call has followed it.
    last_call_error: Option<String>,
}

/// The reason that the loop ended without an output.
enum StopReason {
    Waiting,
    Ended(RunStatus, Failure),
    /// The checkpoint could not be saved, so the run must have no further effect.
    SaveFailed(AgentError),
}

impl StopReason {
    fn from_message(code: ErrorCode, message: impl Into<String>) -> Self {
        Self::Ended(RunStatus::Failed, Failure::new(code, message))
    }

    fn from_error(cause: impl Into<Failure>) -> Self {
        let cause = cause.into();
        Self::Ended(
            RunStatus::Failed,
            Failure {
                message: format!("Run failed: {}", cause.message),
                ..cause
            },
        )
    }

    fn from_exhausted_budget(budget: &str) -> Self {
        Self::Ended(
            RunStatus::BudgetExhausted,
            error::create_exhausted_error(budget),
        )
    }

    fn from_cancellation() -> Self {
        Self::Ended(RunStatus::Cancelled, error::create_cancelled_error())
    }

    fn from_timeout() -> Self {
        let failure = Failure::new(ErrorCode::RunTimedOut, "Run deadline exceeded");
        Self::Ended(
            RunStatus::TimedOut,
            failure.with_hint("raise the agent's `timeout`; it includes waits for approval"),
        )
    }
}

impl<'a> Run<'a> {
    pub fn new(
        resolved: &'a ResolvedAgent,
        scope: &'a Scope<'a>,
        state: RunState,
        start: StartMode,
        checkpoint_writer: Option<CheckpointWriter>,
    ) -> Self {
        let remaining_seconds =
            (state.created_at + state.config.timeout - get_unix_seconds()).min(MAX_TIMEOUT_SECONDS);
        let deadline =
            Instant::now() + Duration::try_from_secs_f64(remaining_seconds).unwrap_or_default();
        resolved
            .runtime
            .redactor()
            .add_redacted_settings(&state.metadata.redacted_settings);
        Self {
            resolved,
            scope,
            state,
            start,
            checkpoint_writer,
            deadline,
            last_call_error: None,
        }
    }

    pub async fn run_to_completion(mut self) -> Result<RunState, AgentError> {
        let final_event = match self.run_loop().await {
            Ok(output) => {
                self.state.set_status(RunStatus::Completed, None);
                self.state.output = Some(output.clone());
                EventKind::RunCompleted { output }
            }
            Err(StopReason::Ended(status, mut cause)) => {
                if status == RunStatus::BudgetExhausted
                    && let Some(error) = &self.last_call_error
                {
                    cause.message += &format!(". The last tool call was invalid. {error}");
                }
                self.resolved.runtime.redact_secrets(&mut cause.message);
                let error = cause.message.clone();
                self.state.set_status(status, Some(cause));
                EventKind::RunStopped { status, error }
            }
            Err(StopReason::Waiting) => return Ok(self.state),
            Err(StopReason::SaveFailed(error)) => return Err(error),
        };
        tracing::info!(run_id = %self.state.run_id, agent = %self.state.agent_name, status = ?self.state.status, model_calls = self.state.model_calls, tool_calls = self.state.tool_calls, "agent run ended");
        self.publish_event(final_event)?;
        Ok(self.state)
    }

    async fn run_loop(&mut self) -> Result<String, StopReason> {
        tracing::info!(run_id = %self.state.run_id, agent = %self.state.agent_name, model = %self.state.model, "agent run started");
        self.state.status = RunStatus::Running;
        self.emit_event(if self.start == StartMode::Resumed {
            EventKind::RunResumed
        } else {
            EventKind::RunStarted
        })?;
        let cache_key = self.compute_cache_key()?;
        if let Some(output) = cache_key.and_then(|key| self.load_cached_output(key)) {
            self.check_limits()?;
            self.print_stream_text(&output);
            self.print_stream_text("\n");
            self.state.messages.push(Message::assistant(&output));
            self.emit_event(EventKind::CacheHit)?;
            return Ok(output);
        }
        loop {
            while let Some(call) = self.state.pending_calls.first().cloned() {
                self.process_call(call).await?;
            }
            self.check_limits()?;
            if let Some(output) = self.accept_reply()? {
                if let Some(key) = cache_key {
                    cache::save_reply(&self.resolved.runtime, key, &output);
                }
                return Ok(output);
            }
            self.clear_malformed_arguments();
            self.request_reply().await?;
        }
    }

    /// Returns the last reply if it is a valid output. For an invalid one, appends a correction
    /// request.
    fn accept_reply(&mut self) -> Result<Option<String>, StopReason> {
        let Some(reply) = self
            .state
            .messages
            .last()
            .filter(|last| last.role == Role::Assistant)
        else {
            return Ok(None);
        };
        let error = match self.resolved.definition.output.parse_reply(&reply.content) {
            Ok(output) => return Ok(Some(output.text)),
            Err(error) => error,
        };
        let corrections = self
            .state
            .events
            .iter()
            .filter(|event| matches!(event.kind, EventKind::OutputRetry { .. }));
        if corrections.count() >= self.state.config.retries as usize {
            return Err(StopReason::from_message(
                ErrorCode::OutputInvalid,
                format!("The output is invalid: {error}"),
            ));
        }
        let correction = Message::user(format!(
            "That output is invalid: {error}. Reply again, with only the corrected JSON."
        ));
        self.state.messages.push(Message {
            name: Some(CORRECTION_MESSAGE_NAME.into()),
            ..correction
        });
        self.emit_event(EventKind::OutputRetry { error })?;
        Ok(None)
    }

    /// Returns the reply cache key, or `None` if the reply may depend on more than the request.
    /// Only a new chat run without tools is cached.
    fn compute_cache_key(&self) -> Result<Option<Digest>, StopReason> {
        let definition = &self.resolved.definition;
        let is_new = matches!(self.start, StartMode::Turn | StartMode::Fresh);
        if !(definition.cache
            && is_new
            && self.state.provider == Protocol::Chat
            && self.resolved.tools.is_empty())
        {
            return Ok(None);
        }
        let request = self.create_request()?;
        // The provider fetches a remote image, whose content can change while its URL does not.
        let mut images = request.messages.iter().flat_map(|message| &message.images);
        if images.any(|url| !url.starts_with("data:")) {
            return Ok(None);
        }
        // The model reads the schema's name and field order, and a digest sorts object keys.
        let schema = request
            .schema
            .map(|schema| (request.schema_name, schema.to_string()));
        // `definition_hash` covers the system text, endpoint URL, output format and output cap.
        Ok(Some(Digest::from_value(&json!([
            self.resolved.definition_hash,
            self.resolved.model_name,
            schema,
            request.messages
        ]))))
    }

    fn load_cached_output(&self, key: Digest) -> Option<String> {
        cache::load_reply(&self.resolved.runtime, key)
            .filter(|output| self.resolved.definition.output.parse_reply(output).is_ok())
    }

    /// Checks cancellation, the deadline and the token budget, in that order.
    fn check_limits(&self) -> Result<(), StopReason> {
        if self.scope.cancel.is_cancelled() {
            Err(StopReason::from_cancellation())
        } else if Instant::now() >= self.deadline {
            Err(StopReason::from_timeout())
        } else if self
            .state
            .config
            .max_tokens
            .is_some_and(|max_tokens| self.total_tokens() > max_tokens)
        {
            Err(StopReason::from_exhausted_budget("Token"))
        } else {
            Ok(())
        }
    }

    fn total_tokens(&self) -> u64 {
        self.state
            .input_tokens
            .saturating_add(self.state.output_tokens)
    }

    /// Awaits `future`, which must be cancel-safe, until cancellation or the deadline.
    async fn run_until_stopped<T>(&self, future: impl Future<Output = T>) -> Result<T, StopReason> {
        tokio::select! {
            biased;
            () = self.scope.cancel.cancelled() => Err(StopReason::from_cancellation()),
            () = tokio::time::sleep_until(self.deadline) => Err(StopReason::from_timeout()),
            value = future => Ok(value),
        }
    }

    async fn run_hook(&self, point: HookPoint<'_>) -> Result<(), StopReason> {
        let outcome = self.scope.program.run_hook(point).await;
        outcome.map_err(|failure| {
            self.check_limits()
                .err()
                .unwrap_or_else(|| StopReason::from_error(failure))
        })
    }

    fn print_stream_text(&self, text: &str) {
        if self.start == StartMode::Turn && self.resolved.definition.stream {
            self.resolved
                .runtime
                .host()
                .operator
                .print_stream_piece(&self.state.agent_name, text);
        }
    }

    fn emit_event(&mut self, kind: EventKind) -> Result<(), StopReason> {
        self.publish_event(kind).map_err(StopReason::SaveFailed)
    }

    fn publish_event(&mut self, kind: EventKind) -> Result<(), AgentError> {
        // If this record were lost, the tool would run a second time.
        let durability = if matches!(kind, EventKind::ToolStarted { .. }) {
            Durability::PowerLoss
        } else {
            Durability::ProcessCrash
        };
        self.state.metadata.redacted_settings =
            self.resolved.runtime.redactor().get_redacted_settings();
        let event_name: &str = (&kind).into();
        tracing::debug!(
            agent = self.state.agent_name,
            run_id = self.state.run_id,
            event = event_name,
            "run event"
        );
        self.state.record_event(kind);
        if let Some(checkpoint_writer) = &mut self.checkpoint_writer {
            checkpoint_writer.save_state(&mut self.state, durability)?;
        }
        if let Some(event) = self.state.events.last() {
            self.resolved
                .runtime
                .host()
                .operator
                .handle_event(&self.state.agent_name, event);
        }
        Ok(())
    }
}
