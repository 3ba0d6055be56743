//! An agent's conversation, and the operations that start or resume a run.

use std::sync::Arc;
use std::time::Duration;

use nexa_core::digest::Digest;
use nexa_core::provider::Protocol;
use nexa_model::Message;
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use crate::cache::memory::{MemoryLog, TurnId};
use crate::resolved_agent::ResolvedAgent;
use crate::run::{Run, StartMode, select_newest_turns};
use crate::{
    AgentDefinition, AgentError, Checkpoints, HookPoint, Output, RunLimits, RunState, RunStatus,
    Runtime, Scope,
};

/// Clones share one conversation.
#[derive(Clone)]
pub struct Agent {
    runtime: Runtime,
    definition: Arc<AgentDefinition>,
    resolved: Arc<OnceCell<Arc<ResolvedAgent>>>,
    conversation: Arc<Conversation>,
}

#[derive(Default)]
struct Conversation {
    /// Held for the duration of a turn.
    turn: tokio::sync::Mutex<()>,
    messages: Mutex<Vec<Message>>,
    /// The turns that this process has appended to the memory log, and not undone.
    saved_turn_ids: Mutex<Vec<TurnId>>,
    last_output: Mutex<Option<String>>,
    memory: Memory,
}

#[derive(Default)]
enum Memory {
    #[default]
    Local,
    Persistent(MemoryLog),
    /// The memory file is unreadable. Turns fail, because they would lack the earlier conversation.
    Unreadable(String),
}

/// The state of a conversation, for [`Agent::restore_snapshot`].
pub(crate) struct ConversationSnapshot {
    pub messages: Vec<Message>,
    saved_turn_ids: Vec<TurnId>,
}

#[derive(Clone, Default)]
pub struct RunOptions {
    /// Overrides the limits of the agent's definition.
    pub limits: Option<RunLimits>,
    pub checkpoints: Option<Checkpoints>,
    /// The digest of the program, to which a checkpoint is bound.
    pub source_hash: Option<Digest>,
}

impl Agent {
    pub(crate) fn new(runtime: Runtime, definition: AgentDefinition) -> Self {
        let loaded = (definition.persistent_memory && runtime.is_memory_persistent())
            .then(|| MemoryLog::load_messages(&runtime, &definition));
        let (memory, messages) = match loaded {
            None => (Memory::Local, Vec::new()),
            Some(Ok((log, messages))) => (Memory::Persistent(log), messages),
            Some(Err(cause)) => (Memory::Unreadable(cause), Vec::new()),
        };
        let conversation = Conversation {
            memory,
            messages: messages.into(),
            ..Conversation::default()
        };
        Self {
            runtime,
            definition: definition.into(),
            resolved: Arc::default(),
            conversation: conversation.into(),
        }
    }

    pub fn definition(&self) -> &AgentDefinition {
        &self.definition
    }

    /// Returns a clone with a separate copy of the conversation and no persistent memory.
    pub fn fork_conversation(&self) -> Self {
        let conversation = Conversation {
            messages: self.get_history().into(),
            last_output: self.get_last_output().into(),
            ..Conversation::default()
        };
        Self {
            conversation: conversation.into(),
            ..self.clone()
        }
    }

    /// Returns the conversation, with tool results and provider state but without the system
    /// prompt.
    pub fn get_history(&self) -> Vec<Message> {
        self.conversation.messages.lock().clone()
    }

    /// Replaces the history that later turns send. The turns in a memory log stay there.
    pub fn set_history(&self, messages: Vec<Message>) {
        *self.conversation.messages.lock() = messages;
    }

    pub(crate) fn take_snapshot(&self) -> ConversationSnapshot {
        let saved_turn_ids = self.conversation.saved_turn_ids.lock();
        ConversationSnapshot {
            messages: self.get_history(),
            saved_turn_ids: saved_turn_ids.clone(),
        }
    }

    /// Restores the conversation and its memory log to `snapshot`. Other processes' turns are
    /// retained.
    pub(crate) fn restore_snapshot(
        &self,
        snapshot: &ConversationSnapshot,
    ) -> Result<(), AgentError> {
        let mut saved_turn_ids = self.conversation.saved_turn_ids.lock();
        if let Memory::Persistent(log) = &self.conversation.memory {
            log.append_restore(&saved_turn_ids, &snapshot.saved_turn_ids)?;
            saved_turn_ids.clone_from(&snapshot.saved_turn_ids);
        }
        self.set_history(snapshot.messages.clone());
        Ok(())
    }

    /// Returns the output of the last completed run, including isolated runs.
    pub fn get_last_output(&self) -> Option<String> {
        self.conversation.last_output.lock().clone()
    }

    /// Resolves the endpoint and the tools, which the first run otherwise does.
    pub async fn prepare_agent(&self) -> Result<(), AgentError> {
        self.resolve_definition().await.map(drop)
    }

    /// Runs one turn with `input`, and appends it to the conversation only if it completes.
    pub async fn run_turn(&self, input: Message, scope: &Scope<'_>) -> Result<Output, AgentError> {
        if let Memory::Unreadable(cause) = &self.conversation.memory {
            let (agent, cause) = (self.definition.name.clone(), cause.clone());
            return Err(AgentError::Setup { agent, cause });
        }
        let _turn = self.wait_for_turn(scope).await?;
        let options = RunOptions::default();
        let history = self.get_request_history(scope).await?;
        let history_length = history.len();
        let state = self.create_state(history, input, &options).await?;
        if let Memory::Persistent(log) = &self.conversation.memory {
            log.check_writable()?;
        }
        let mut state = self
            .run_to_completion(state, StartMode::Turn, &options, scope)
            .await?;
        let output = self.get_output(&state)?;
        let new_messages = state.messages.split_off(history_length);
        let mut saved_turn_ids = self.conversation.saved_turn_ids.lock();
        if let Memory::Persistent(log) = &self.conversation.memory {
            saved_turn_ids.push(log.append_turn(&new_messages)?);
        }
        self.conversation.messages.lock().extend(new_messages);
        Ok(output)
    }

    /// Returns the history without the turns that no request would include, to avoid cloning them.
    async fn get_request_history(&self, scope: &Scope<'_>) -> Result<Vec<Message>, AgentError> {
        if self
            .resolve_definition()
            .await?
            .model
            .client
            .endpoint()
            .protocol()
            != Protocol::Chat
        {
            return Ok(self.get_history());
        }
        let max_bytes = scope
            .context_limit
            .filter(|limit| limit.strategy == crate::ContextStrategy::SlidingWindow)
            .map(|limit| limit.max_bytes);
        let messages = self.conversation.messages.lock();
        Ok(select_newest_turns(&messages, self.definition.max_history_turns, max_bytes).to_vec())
    }

    /// Runs `input` with an empty history. A run that does not complete is still `Ok`, with its
    /// status.
    pub async fn run_isolated(
        &self,
        input: Message,
        options: RunOptions,
        scope: &Scope<'_>,
    ) -> Result<RunState, AgentError> {
        let state = self.create_state(Vec::new(), input, &options).await?;
        self.run_to_completion(state, StartMode::Fresh, &options, scope)
            .await
    }

    /// Resumes a waiting or interrupted run. A `state` with a terminal status is returned
    /// unchanged.
    pub async fn resume_run(
        &self,
        state: RunState,
        options: RunOptions,
        scope: &Scope<'_>,
    ) -> Result<RunState, AgentError> {
        if state.status.is_terminal() {
            return Ok(state);
        }
        state.check_version()?;
        let resolved = self.resolve_for_run(&state).await?;
        let bindings = [
            ("agent", state.agent_name == self.definition.name),
            (
                "working directory",
                state.metadata.workspace == self.runtime.host().working_directory,
            ),
            ("source", state.metadata.source_hash == options.source_hash),
            ("model", state.model == resolved.model.id),
            (
                "protocol",
                state.provider == resolved.model.client.endpoint().protocol(),
            ),
            (
                "agent definition or endpoint",
                state.definition_hash == resolved.definition_hash,
            ),
            (
                "limits",
                options
                    .limits
                    .as_ref()
                    .is_none_or(|limits| *limits == state.config),
            ),
            // Only the store can detect that this copy of the run is stale.
            (
                "checkpoint store",
                state.revision == 0 || options.checkpoints.is_some(),
            ),
        ];
        if let Some((property, _)) = bindings.into_iter().find(|(_, is_unchanged)| !is_unchanged) {
            return Err(AgentError::Mismatch(property));
        }
        self.run_to_completion(state, StartMode::Resumed, &options, scope)
            .await
    }

    /// Starts a run on the history of the finished `parent`, with a new deadline and budget and no
    /// approvals.
    pub async fn continue_run(
        &self,
        parent: &RunState,
        input: Message,
        mut options: RunOptions,
        scope: &Scope<'_>,
    ) -> Result<RunState, AgentError> {
        if input.content.trim().is_empty() && input.images.is_empty() {
            return Err(AgentError::State(
                "the input of a new turn is empty; pass text or an image".into(),
            ));
        }
        if options
            .limits
            .get_or_insert(parent.config.clone())
            .artifact_directory
            != parent.config.artifact_directory
        {
            return Err(AgentError::Mismatch("artifact directory"));
        }
        let mut state = self
            .create_state(parent.get_completed_history()?, input, &options)
            .await?;
        state
            .metadata
            .redacted_settings
            .clone_from(&parent.metadata.redacted_settings);
        state.metadata.parent_run_id = Some(parent.run_id.clone());
        state.metadata.session_id = Some(
            parent
                .metadata
                .session_id
                .as_ref()
                .unwrap_or(&parent.run_id)
                .clone(),
        );
        self.run_to_completion(state, StartMode::Continued, &options, scope)
            .await
    }

    /// Sends `input` to a completed run, under the same deadline and budgets.
    pub async fn send_follow_up(
        &self,
        mut state: RunState,
        input: Message,
        scope: &Scope<'_>,
    ) -> Result<RunState, AgentError> {
        if state.status != RunStatus::Completed {
            return Ok(state);
        }
        state.messages.push(self.redact_input(input));
        state.output = None;
        self.run_to_completion(state, StartMode::Resumed, &RunOptions::default(), scope)
            .await
    }

    /// Returns the output of a completed run, or else the error that stopped it.
    pub fn get_output(&self, state: &RunState) -> Result<Output, AgentError> {
        match (state.status, &state.output) {
            (RunStatus::Completed, Some(text)) => self
                .definition
                .output
                .parse_reply(text)
                .map_err(AgentError::State),
            _ => Err(state.create_stop_error()),
        }
    }

    /// Acquires the turn lock. The timeout prevents a deadlock when an agent's tool calls the same
    /// agent.
    async fn wait_for_turn(
        &self,
        scope: &Scope<'_>,
    ) -> Result<tokio::sync::MutexGuard<'_, ()>, AgentError> {
        let (agent, turn) = (self.definition.name.clone(), &self.conversation.turn);
        let timeout =
            Duration::try_from_secs_f64(self.definition.limits.timeout).unwrap_or(Duration::MAX);
        match scope
            .cancel
            .run_until_cancelled(tokio::time::timeout(timeout, turn.lock()))
            .await
        {
            Some(result) => result.map_err(|_| AgentError::Busy { agent }),
            None => Err(AgentError::create_cancelled_error(agent)),
        }
    }

    async fn run_to_completion(
        &self,
        state: RunState,
        start: StartMode,
        options: &RunOptions,
        scope: &Scope<'_>,
    ) -> Result<RunState, AgentError> {
        let checkpoint_writer = options
            .checkpoints
            .as_ref()
            .map(|checkpoints| checkpoints.acquire_writer(&state))
            .transpose()?;
        let resolved = self.resolve_for_run(&state).await?;
        // The future is boxed because it is large and flows nest runs.
        let state = Box::pin(
            Run::new(&resolved, scope, state, start, checkpoint_writer).run_to_completion(),
        )
        .await?;
        if state.status == RunStatus::Completed {
            self.conversation
                .last_output
                .lock()
                .clone_from(&state.output);
        } else if state.status.is_terminal() || start == StartMode::Turn {
            let error = state.create_stop_error();
            let message = state.error.clone().unwrap_or_else(|| error.to_string());
            if let Err(failure) = scope
                .program
                .run_hook(HookPoint::OnError {
                    class: error.get_class(),
                    message: &message,
                })
                .await
            {
                self.runtime
                    .host()
                    .operator
                    .print_warning(&format!("an on_error hook failed: {}", failure.message));
            }
        }
        Ok(state)
    }

    async fn create_state(
        &self,
        mut messages: Vec<Message>,
        input: Message,
        options: &RunOptions,
    ) -> Result<RunState, AgentError> {
        let limits = options
            .limits
            .as_ref()
            .unwrap_or(&self.definition.limits)
            .clone();
        limits.validate_ranges()?;
        messages.push(self.redact_input(input));
        let mut state = RunState::new(self.resolve_definition().await?, limits, messages);
        state
            .metadata
            .workspace
            .clone_from(&self.runtime.host().working_directory);
        state.metadata.source_hash = options.source_hash;
        Ok(state)
    }

    fn redact_input(&self, mut input: Message) -> Message {
        self.runtime.redact_secrets(&mut input.content);
        input
    }

    async fn resolve_definition(&self) -> Result<&Arc<ResolvedAgent>, AgentError> {
        let resolve = || Box::pin(ResolvedAgent::new(&self.runtime, &self.definition));
        self.resolved.get_or_try_init(resolve).await
    }

    /// Resolves the definition for `state`, which keeps the default model and protocol that it started with.
    async fn resolve_for_run(&self, state: &RunState) -> Result<Arc<ResolvedAgent>, AgentError> {
        let resolved = self.resolve_definition().await?;
        match resolved.pin_previous_defaults(state) {
            Some(definition) => {
                Box::pin(ResolvedAgent::new(&self.runtime, &definition.into())).await
            }
            None => Ok(Arc::clone(resolved)),
        }
    }
}
