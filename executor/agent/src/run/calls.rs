//! Validates, approves and journals a model's tool call, and runs it at most once.

use nexa_core::error::{ErrorCode, Failure};
use nexa_model::{Message, ToolCall, ToolChoice};
use serde_json::json;
use tokio::time::Instant;

use super::{Run, StopReason};
use crate::tools::{CheckedCall, artifacts, canonicalize_arguments};
use crate::{
    ApprovalRequest, CallStatus, EventKind, HookPoint, JournalEntry, RunStatus, ToolError,
    ToolReply,
};

const DENIAL_MESSAGE: &str = "Tool execution denied by approval policy";

impl<'a> Run<'a> {
    /// Appends the result of `call`, the first pending call, and removes it from `pending_calls`.
    pub(super) async fn process_call(&mut self, call: ToolCall) -> Result<(), StopReason> {
        if !self.state.tool_journal.contains_key(&call.id) {
            self.check_limits()?;
            match self.check_call(&call) {
                Ok(checked) => self.execute_call(&call, checked).await?,
                Err(error) => return self.reject_call(call, error),
            }
        }
        let entry = self
            .state
            .tool_journal
            .get(&call.id)
            .filter(|entry| entry.status == CallStatus::Completed);
        let entry = entry.ok_or_else(|| {
            self.create_unknown_outcome_error(&call, "the process ended while it ran")
        })?;
        let result = Message::tool_result(&call.id, &entry.content, !entry.success);
        self.attach_result(call.id, result)
    }

    /// Replaces arguments that are not a JSON object with `{}`, because servers that parse the
    /// history reject the whole request otherwise. The call's result quotes the original text.
    pub(super) fn clear_malformed_arguments(&mut self) {
        let calls = self
            .state
            .messages
            .iter_mut()
            .flat_map(|message| &mut message.tool_calls);
        for call in calls {
            if canonicalize_arguments(&call.function.arguments).is_err() {
                "{}".clone_into(&mut call.function.arguments);
            }
        }
    }

    fn check_call(&self, call: &ToolCall) -> Result<CheckedCall<'a>, String> {
        if self.resolved.definition.tool_choice == ToolChoice::None {
            let name = &call.function.name;
            return Err(format!(
                "{name:?} cannot be called, because the agent's tools are disabled"
            ));
        }
        self.resolved.tools.validate_call(call)
    }

    /// Returns `error` to the model. The call had no effect, so it is neither journalled nor counted
    /// as a tool call: `max_model_calls` bounds the attempts.
    fn reject_call(&mut self, call: ToolCall, mut error: String) -> Result<(), StopReason> {
        self.resolved.runtime.redact_secrets(&mut error);
        let content = json!({"error": format!("{error}. The call was not run")}).to_string();
        let result = Message::tool_result(&call.id, content, true);
        self.last_call_error = Some(error);
        self.attach_result(call.id, result)
    }

    fn attach_result(&mut self, call_id: String, result: Message) -> Result<(), StopReason> {
        self.state.messages.push(result);
        self.state.pending_calls.remove(0);
        self.emit_event(EventKind::ToolResultAttached { call_id })
    }

    async fn execute_call(
        &mut self,
        call: &ToolCall,
        checked: CheckedCall<'_>,
    ) -> Result<(), StopReason> {
        let (name, runtime) = (&call.function.name, &self.resolved.runtime);
        self.last_call_error = None;
        let risk = match checked.assess_risk(runtime.host()) {
            Ok(risk) => risk,
            // A call that cannot run needs no approval.
            Err(error) => return self.record_call_result(call, false, Err(error)),
        };
        let has_decision = self.state.approvals.contains_key(&call.id);
        let mut risk = risk
            .or(has_decision.then_some("was decided earlier"))
            .map(str::to_owned);
        // The risk of a `@tool` body is known only when it reaches an effect. It is rerun after
        // approval.
        for attempt in 0..2 {
            if risk.is_some()
                && let Err(error) = checked.reject_placeholders(runtime)
            {
                return self.record_call_result(call, false, Err(error));
            }
            if let Some(reason) = &risk
                && !self.await_approval(call, &checked, reason).await?
            {
                return self.record_call_result(
                    call,
                    false,
                    Err(ToolError::Failed(DENIAL_MESSAGE.into())),
                );
            }
            if self.state.tool_calls >= self.state.config.max_tool_calls {
                return Err(StopReason::from_exhausted_budget("Tool-call"));
            }
            if attempt == 0 {
                self.run_hook(HookPoint::BeforeTool(name)).await?;
            }
            self.record_call_start(call, &checked)?;
            let execution = checked.run_tool(
                runtime,
                self.scope.program,
                &self.state.config,
                risk.is_some(),
            );
            let reply = if checked.is_interruptible() {
                self.run_until_stopped(execution)
                    .await
                    .unwrap_or_else(|_| Err(ToolError::Failed("The wait was interrupted".into())))
            } else {
                execution.await
            };
            let result = match reply {
                Ok(ToolReply::Text(text)) => Ok(text),
                Err(error) => Err(error),
                Ok(ToolReply::NeedsApproval(reason)) => {
                    self.state.tool_calls -= 1;
                    self.state.tool_journal.shift_remove(&call.id);
                    risk = Some(reason);
                    continue;
                }
            };
            self.record_call_result(call, checked.is_sandboxed(), result)?;
            break;
        }
        self.run_hook(HookPoint::AfterTool(name)).await
    }

    fn record_call_start(
        &mut self,
        call: &ToolCall,
        checked: &CheckedCall<'_>,
    ) -> Result<(), StopReason> {
        self.check_limits()?;
        // A program holds an unsaved run as a value, and can resume the same one twice.
        if self.state.approvals.contains_key(&call.id)
            && !self
                .resolved
                .runtime
                .consume_approval(&self.state.run_id, &call.id)
        {
            let message = format!(
                "Call {:?} has already run, from another copy of this state",
                call.id
            );
            return Err(StopReason::from_message(
                ErrorCode::RunStateInvalid,
                message,
            ));
        }
        let entry = JournalEntry {
            status: CallStatus::Started,
            tool: call.function.name.clone(),
            content: String::new(),
            success: false,
            sandboxed: checked.is_sandboxed(),
        };
        self.state.tool_calls += 1;
        self.state.tool_journal.insert(call.id.clone(), entry);
        self.emit_event(EventKind::ToolStarted {
            call_id: call.id.clone(),
            tool: call.function.name.clone(),
            arguments_json: checked.arguments_json.clone(),
        })
    }

    /// Returns whether `call` is approved. With no stored decision and no approver, the run is
    /// suspended.
    async fn await_approval(
        &mut self,
        call: &ToolCall,
        checked: &CheckedCall<'_>,
        reason: &str,
    ) -> Result<bool, StopReason> {
        if let Some(&approved) = self.state.approvals.get(&call.id) {
            return Ok(approved);
        }
        let request = ApprovalRequest {
            agent: self.state.agent_name.clone(),
            call_id: call.id.clone(),
            tool: call.function.name.clone(),
            arguments_json: checked.arguments_json.clone(),
            reason: reason.to_owned(),
        };
        self.state.status = RunStatus::WaitingApproval;
        self.emit_event(EventKind::ApprovalRequested(request.clone()))?;
        let decision = self.resolved.runtime.host().operator.request_approval(
            &request,
            self.deadline.saturating_duration_since(Instant::now()),
        );
        let approved = self
            .run_until_stopped(decision)
            .await?
            .ok_or(StopReason::Waiting)?;
        self.state.approvals.insert(call.id.clone(), approved);
        self.state.status = RunStatus::Running;
        self.emit_event(EventKind::RunResumed)?;
        Ok(approved)
    }

    /// Journals a result. An unknown outcome leaves the entry at `started`.
    fn record_call_result(
        &mut self,
        call: &ToolCall,
        sandboxed: bool,
        result: Result<String, ToolError>,
    ) -> Result<(), StopReason> {
        let success = result.is_ok();
        tracing::debug!(run_id = %self.state.run_id, tool = %call.function.name, success, "tool call ended");
        let (mut content, fatal) = match result {
            Ok(text) => (text, None),
            Err(ToolError::Failed(message)) => (json!({"error": message}).to_string(), None),
            Err(ToolError::Fatal(failure)) => {
                (json!({"error": failure.message}).to_string(), Some(failure))
            }
            Err(ToolError::OutcomeUnknown(cause)) => {
                return Err(self.create_unknown_outcome_error(call, &cause));
            }
        };
        self.resolved.runtime.redact_secrets(&mut content);
        let content =
            artifacts::offload_large_result(&self.resolved.runtime, &self.state.config, content);
        let operator = &self.resolved.runtime.host().operator;
        operator.handle_tool_result(&self.state.agent_name, &call.id, &content);
        let tool = call.function.name.clone();
        let entry = JournalEntry {
            status: CallStatus::Completed,
            tool: tool.clone(),
            content,
            success,
            sandboxed,
        };
        self.state.tool_journal.insert(call.id.clone(), entry);
        self.emit_event(EventKind::ToolCompleted {
            call_id: call.id.clone(),
            tool,
            success,
        })?;
        fatal.map_or(Ok(()), |failure| {
            Err(self
                .check_limits()
                .err()
                .unwrap_or_else(|| StopReason::from_error(failure)))
        })
    }

    fn create_unknown_outcome_error(&self, call: &ToolCall, cause: &str) -> StopReason {
        let message = format!(
            "The outcome of call {:?} of `{}` is unknown, so it is not repeated: {cause}",
            call.id, call.function.name
        );
        let hint = match self.checkpoint_writer {
            Some(_) => format!(
                "find out what happened, then add `--resume {} --resolve CALL_ID --result TEXT`",
                self.state.run_id
            ),
            None => {
                "find out whether it had its effect before running the program again".to_owned()
            }
        };
        StopReason::Ended(
            RunStatus::Failed,
            Failure::new(ErrorCode::ToolOutcomeUnknown, message).with_hint(hint),
        )
    }
}
