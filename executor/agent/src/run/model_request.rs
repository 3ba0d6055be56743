//! Sends one model request, with retries.

use std::collections::HashSet;
use std::time::Duration;

use nexa_core::error::ErrorCode;
use nexa_core::provider::Protocol;
use nexa_model::{ModelError, Reply, Request, ToolChoice, Usage};
use tokio::time::Instant;

use super::{Run, StopReason};
use crate::{EventKind, HookPoint};

impl Run<'_> {
    /// Requests the model's next reply and appends it to the history.
    pub(super) async fn request_reply(&mut self) -> Result<(), StopReason> {
        let mut request = self.create_request()?;
        let mut attempt = 0;
        loop {
            self.begin_request(&mut request).await?;
            let error = match self.send_request(&request).await? {
                Ok(reply) => {
                    self.record_reply(reply)?;
                    return self.run_hook(HookPoint::AfterStep).await;
                }
                Err(error) => error,
            };
            if let Some(usage) = error.get_usage() {
                self.record_usage(usage);
            }
            self.run_hook(HookPoint::AfterStep).await?;
            // A retry delay that passes the deadline would hide the cause behind a timeout.
            let remaining_time = self.deadline.saturating_duration_since(Instant::now());
            let delay = error
                .get_retry_delay(attempt)
                .or_else(|| self.raise_output_cap(&mut request, &error))
                .filter(|delay| attempt < self.state.config.retries && *delay < remaining_time);
            let Some(delay) = delay else {
                return Err(StopReason::from_error(error));
            };
            self.emit_event(EventKind::ModelRetry {
                error: error.to_string(),
                wait_seconds: delay.as_secs_f64(),
            })?;
            self.run_until_stopped(tokio::time::sleep(delay)).await?;
            attempt += 1;
        }
    }

    /// Doubles the output cap if `error` says that reasoning used it up, and the agent sets none.
    /// Returns the delay before the retry.
    fn raise_output_cap(&self, request: &mut Request, error: &ModelError) -> Option<Duration> {
        let ModelError::CutOff {
            usage,
            during_reasoning: true,
        } = error
        else {
            return None;
        };
        if self.resolved.definition.max_output_tokens.is_some() {
            return None;
        }
        let default_cap = self
            .resolved
            .model
            .client
            .endpoint()
            .get_default_limits()
            .max_output_tokens;
        request.max_output_tokens = Some(usage.output_tokens.max(default_cap).saturating_mul(2));
        Some(Duration::ZERO)
    }

    pub(super) fn create_request(&self) -> Result<Request, StopReason> {
        let definition = &self.resolved.definition;
        let tool_choice = match definition.tool_choice {
            _ if self.state.tool_calls >= self.state.config.max_tool_calls => ToolChoice::None,
            ToolChoice::Required if !self.state.tool_journal.is_empty() => ToolChoice::Auto,
            choice => choice,
        };
        // Providers accept only these characters in a schema's name, and a clone's name may be any text.
        let name: String = definition
            .name
            .chars()
            .filter(|character| character.is_ascii_alphanumeric() || *character == '_')
            .take(50)
            .collect();
        Ok(Request {
            caches_prompt: false,
            key: format!("agent {}", definition.name),
            model: self.state.model.clone(),
            system: self.resolved.system.clone(),
            messages: self.select_context()?.to_vec(),
            tools: self.resolved.tools.list_schemas(),
            tool_choice,
            schema: definition.output.get_schema(),
            schema_name: Some(format!("{name}_schema")),
            max_output_tokens: definition.max_output_tokens,
            timeout: None,
        })
    }

    async fn begin_request(&mut self, request: &mut Request) -> Result<(), StopReason> {
        self.check_limits()?;
        if self
            .state
            .config
            .max_tokens
            .is_some_and(|max_tokens| self.total_tokens() >= max_tokens)
        {
            return Err(StopReason::from_exhausted_budget("Token"));
        }
        if self.state.model_calls >= self.state.config.max_model_calls {
            return Err(StopReason::from_exhausted_budget("Model-call"));
        }
        self.resolved
            .runtime
            .reserve_request(request)
            .map_err(StopReason::from_exhausted_budget)?;
        self.run_hook(HookPoint::BeforeStep).await?;
        self.state.model_calls += 1;
        self.emit_event(EventKind::ModelStarted {
            model: self.state.model.clone(),
        })
    }

    async fn send_request(
        &self,
        request: &Request,
    ) -> Result<Result<Reply, ModelError>, StopReason> {
        let client = &self.resolved.model.client;
        if !self.resolved.definition.stream {
            return self
                .run_until_stopped(client.complete_request(request))
                .await;
        }
        let mut has_printed = false;
        let mut print_chunk = |chunk: &str| {
            has_printed |= !chunk.is_empty();
            self.print_stream_text(chunk);
        };
        let result = self
            .run_until_stopped(client.complete_streaming(request, &mut print_chunk))
            .await;
        if has_printed {
            self.print_stream_text("\n");
        }
        result
    }

    fn record_reply(&mut self, mut reply: Reply) -> Result<(), StopReason> {
        let Usage {
            input_tokens,
            output_tokens,
            ..
        } = reply.usage;
        self.record_usage(reply.usage);
        for warning in &reply.warnings {
            self.resolved.runtime.host().operator.print_warning(warning);
        }
        if self.state.provider == Protocol::Chat {
            self.assign_unique_call_ids(&mut reply);
        }
        // Approvals and journal entries are keyed by call id, so a repeated id would inherit
        // another call's.
        let earlier_calls = self
            .state
            .messages
            .iter()
            .flat_map(|message| &message.tool_calls);
        let mut ids: HashSet<_> = earlier_calls.map(|call| &call.id).collect();
        if let Some(call) = reply
            .tool_calls
            .iter()
            .find(|call| call.id.is_empty() || !ids.insert(&call.id))
        {
            return Err(StopReason::from_message(
                ErrorCode::ToolCallInvalid,
                format!(
                    "The call of {:?} has a missing or repeated id",
                    call.function.name
                ),
            ));
        }
        self.state.pending_calls.clone_from(&reply.tool_calls);
        self.state.messages.push(reply.into_message());
        self.emit_event(EventKind::ModelCompleted {
            input_tokens,
            output_tokens,
        })
    }

    /// Replaces each missing or repeated call id in `reply`. Some chat servers send none, or number
    /// the calls of every reply from zero.
    fn assign_unique_call_ids(&self, reply: &mut Reply) {
        let earlier_calls = self
            .state
            .messages
            .iter()
            .flat_map(|message| &message.tool_calls);
        let mut ids: HashSet<_> = earlier_calls.map(|call| call.id.clone()).collect();
        for (index, call) in reply.tool_calls.iter_mut().enumerate() {
            while call.id.is_empty() || !ids.insert(call.id.clone()) {
                // Mistral accepts only nine alphanumeric characters.
                call.id = std::iter::repeat_with(fastrand::alphanumeric)
                    .take(9)
                    .collect();
            }
            // The provider's copy of the call carries its thought signature, and is sent back.
            let items = reply
                .items
                .iter_mut()
                .flat_map(|provider| &mut provider.items);
            for id in items.filter_map(|item| item.pointer_mut(&format!("/tool_calls/{index}/id")))
            {
                *id = call.id.as_str().into();
            }
        }
    }

    fn record_usage(&mut self, usage: Usage) {
        self.resolved.runtime.record_usage(usage);
        self.state.input_tokens = self.state.input_tokens.saturating_add(usage.input_tokens);
        self.state.output_tokens = self.state.output_tokens.saturating_add(usage.output_tokens);
        self.state.usage_reported &= !usage.estimated;
    }
}
