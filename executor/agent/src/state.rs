//! The serializable state of a run, from which it can be resumed.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use indexmap::IndexMap;
use nexa_core::digest::Digest;
use nexa_core::error::{ErrorCode, Failure};
use nexa_core::provider::Protocol;
use nexa_fs::get_unix_seconds;
use nexa_model::{Message, ToolCall};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::resolved_agent::ResolvedAgent;
use crate::{AgentError, EventKind, RunEvent, RunLimits, RunStatus};

const SCHEMA_VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunState {
    pub run_id: String,
    pub schema_version: u32,
    /// How many times the run has been saved.
    pub revision: u64,
    pub config: RunLimits,
    pub definition_hash: Digest,
    pub metadata: RunMetadata,
    pub agent_name: String,
    pub model: String,
    pub provider: Protocol,
    pub status: RunStatus,
    pub messages: Vec<Message>,
    pub model_calls: u32,
    pub tool_calls: u32,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// False if any of the tokens are estimates.
    pub usage_reported: bool,
    pub output: Option<String>,
    pub error: Option<String>,
    pub error_code: Option<ErrorCode>,
    pub error_hint: Option<String>,
    /// The calls of the last reply that have no result in `messages` yet.
    pub pending_calls: Vec<ToolCall>,
    pub tool_journal: IndexMap<String, JournalEntry>,
    pub approvals: IndexMap<String, bool>,
    pub events: Vec<RunEvent>,
    /// Seconds since 1970. The deadline counts from here.
    pub created_at: f64,
    pub elapsed: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunMetadata {
    pub workspace: PathBuf,
    pub source_hash: Option<Digest>,
    pub parent_run_id: Option<String>,
    /// The first run of a chain of continued runs.
    pub session_id: Option<String>,
    /// The settings that a redaction placeholder in the run's messages may stand for.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub redacted_settings: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct JournalEntry {
    pub status: CallStatus,
    pub tool: String,
    pub content: String,
    pub success: bool,
    pub sandboxed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CallStatus {
    /// In a run that is not running, this is an unknown outcome.
    Started,
    Completed,
}

impl RunState {
    pub(crate) fn new(resolved: &ResolvedAgent, config: RunLimits, messages: Vec<Message>) -> Self {
        Self {
            // A run id grants no access, so it need not be cryptographically random.
            run_id: format!("{:032x}", fastrand::u128(..)),
            schema_version: SCHEMA_VERSION,
            revision: 0,
            config,
            definition_hash: resolved.definition_hash,
            metadata: RunMetadata::default(),
            agent_name: resolved.definition.name.clone(),
            model: resolved.model.id.clone(),
            provider: resolved.model.client.endpoint().protocol(),
            status: RunStatus::Running,
            messages,
            model_calls: 0,
            tool_calls: 0,
            input_tokens: 0,
            output_tokens: 0,
            usage_reported: true,
            output: None,
            error: None,
            error_code: None,
            error_hint: None,
            pending_calls: Vec::new(),
            tool_journal: IndexMap::new(),
            approvals: IndexMap::new(),
            events: Vec::new(),
            created_at: get_unix_seconds(),
            elapsed: 0.0,
        }
    }

    /// Approves or denies one pending call of a waiting run.
    pub fn record_decision(&mut self, call_id: &str, approved: bool) -> Result<(), AgentError> {
        if self.status != RunStatus::WaitingApproval {
            return Err(AgentError::State(format!(
                "run {} is {}, not waiting for approval",
                self.run_id,
                json!(self.status)
            )));
        }
        if !self.pending_calls.iter().any(|call| call.id == call_id) {
            let ids: Vec<_> = self.pending_calls.iter().map(|call| &call.id).collect();
            return Err(AgentError::State(format!(
                "{call_id:?} is not one of the pending calls, {ids:?}"
            )));
        }
        self.approvals.insert(call_id.to_owned(), approved);
        Ok(())
    }

    /// Returns the call that started and has no recorded result.
    pub fn find_unfinished_call(&self) -> Option<&ToolCall> {
        let is_started = |call: &&ToolCall| {
            self.tool_journal
                .get(&call.id)
                .is_some_and(|entry| entry.status == CallStatus::Started)
        };
        self.pending_calls.iter().find(is_started)
    }

    /// Records `content` as the result of the call with an unknown outcome, and makes the run
    /// resumable.
    pub(crate) fn resolve_tool(
        &mut self,
        call_id: &str,
        content: String,
        success: bool,
    ) -> Result<(), AgentError> {
        let is_outcome_unknown = self
            .find_unfinished_call()
            .is_some_and(|call| call.id == call_id);
        let Some(entry) = self
            .tool_journal
            .get_mut(call_id)
            .filter(|_| is_outcome_unknown)
        else {
            return Err(AgentError::State(format!(
                "{call_id:?} is not a call whose outcome is unknown"
            )));
        };
        *entry = JournalEntry {
            status: CallStatus::Completed,
            content,
            success,
            ..entry.clone()
        };
        self.set_status(RunStatus::Running, None);
        self.record_event(EventKind::ToolResolved {
            call_id: call_id.to_owned(),
            success,
        });
        Ok(())
    }

    pub(crate) fn check_version(&self) -> Result<(), AgentError> {
        match self.schema_version {
            SCHEMA_VERSION => Ok(()),
            other => Err(AgentError::State(format!(
                "the run has schema version {other}, and this Nexa reads version {SCHEMA_VERSION}"
            ))),
        }
    }

    pub(crate) fn set_status(&mut self, status: RunStatus, cause: Option<Failure>) {
        self.status = status;
        self.error_code = cause.as_ref().map(|cause| cause.code);
        self.error_hint = cause.as_ref().and_then(|cause| cause.hint.clone());
        self.error = cause.map(|cause| cause.message);
    }

    pub(crate) fn record_event(&mut self, kind: EventKind) {
        let timestamp = get_unix_seconds();
        self.elapsed = (timestamp - self.created_at).max(0.0);
        self.events.push(RunEvent {
            sequence: self.events.len() + 1,
            run_id: self.run_id.clone(),
            timestamp,
            kind,
        });
    }

    /// Returns the error that explains why the run has no output.
    pub(crate) fn create_stop_error(&self) -> AgentError {
        let cause = match (&self.error, self.pending_calls.first()) {
            (None, Some(call)) => Failure::new(ErrorCode::ApprovalRequired, format!("its call of `{}` needs approval, and no interactive approver is available", call.function.name))
                .with_hint("run the program at a terminal, or use `nexa agent`, which can wait for `--approve`"),
            (message, _) => Failure {
                code: self.error_code.unwrap_or(ErrorCode::RunFailed),
                message: message.clone().unwrap_or_else(|| "the run has not finished".into()),
                hint: self.error_hint.clone(),
            },
        };
        AgentError::Stopped {
            agent: self.agent_name.clone(),
            status: self.status,
            cause: cause.into(),
        }
    }

    /// Returns the history of a finished run with a result for every call, as providers require.
    pub(crate) fn get_completed_history(&self) -> Result<Vec<Message>, AgentError> {
        self.check_version()?;
        let create_error = |reason: &str| {
            Err(AgentError::State(format!(
                "run {} cannot be continued: {reason}",
                self.run_id
            )))
        };
        if !self.status.is_terminal() {
            return create_error("it has not finished");
        }
        if self.find_unfinished_call().is_some() {
            return create_error("the outcome of a tool call is unknown");
        }
        let cancelled_result =
            json!({"cancelled": true, "error": "The run stopped before this call started"})
                .to_string();
        let results = self
            .pending_calls
            .iter()
            .map(|call| match self.tool_journal.get(&call.id) {
                Some(entry) => Message::tool_result(&call.id, &entry.content, !entry.success),
                None => Message::tool_result(&call.id, &cancelled_result, true),
            });
        let messages: Vec<_> = self.messages.iter().cloned().chain(results).collect();
        if are_calls_paired(&messages) {
            Ok(messages)
        } else {
            create_error("its tool calls and results are not paired")
        }
    }
}

fn are_calls_paired(messages: &[Message]) -> bool {
    let mut pending_ids = HashSet::new();
    let in_order = messages.iter().all(|message| match &message.tool_call_id {
        Some(id) => pending_ids.remove(id),
        None => {
            pending_ids.is_empty()
                && message
                    .tool_calls
                    .iter()
                    .all(|call| pending_ids.insert(&call.id))
        }
    });
    in_order && pending_ids.is_empty()
}
