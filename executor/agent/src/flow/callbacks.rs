//! Callbacks through which the agent loop runs the program's tools and hooks.

use std::sync::{Arc, OnceLock};

use futures_util::future::BoxFuture;
use nexa_core::agent::tree::{Block, Hook};
use nexa_core::error::Failure;

use super::arguments::Arguments;
use super::error::{FlowError, FlowResult, Outcome, class_matches};
use super::frame::{CapturedScope, ExecutionContext, Frame};
use super::value::Value;
use super::{threads, types};
use crate::{AgentError, HookPoint, Program, Scope, ToolError, ToolReply};

/// A hook whose statement has been executed.
pub(super) struct ActiveHook {
    hook: Hook,
    body: Block,
}

impl ActiveHook {
    fn applies_to(&self, point: HookPoint<'_>) -> bool {
        match (&self.hook, point) {
            (Hook::BeforeStep, HookPoint::BeforeStep) | (Hook::AfterStep, HookPoint::AfterStep) => {
                true
            }
            (Hook::BeforeTool(hooked_tool), HookPoint::BeforeTool(tool))
            | (Hook::AfterTool(hooked_tool), HookPoint::AfterTool(tool)) => {
                hooked_tool.text == tool
            }
            // Programs use arbitrary type names here, so only `RunStopped` and its subclasses act
            // as filters.
            (Hook::OnError { error_type, .. }, HookPoint::OnError { class, .. }) => {
                class_matches(class, &error_type.text)
                    || !class_matches(&error_type.text, "RunStopped")
            }
            _ => false,
        }
    }
}

pub(super) struct Callbacks {
    pub context: ExecutionContext,
    /// The captured scope of the calling flow, if it has hooks.
    caller: Option<Arc<CapturedScope>>,
    /// The program error that stopped the run. The calling flow receives it unchanged.
    program_error: OnceLock<FlowError>,
}

impl Frame {
    pub fn register_hook(&mut self, hook: &Hook, body: &Block) -> Outcome<()> {
        if !self
            .hooks
            .iter()
            .any(|active_hook| active_hook.body.span == body.span)
        {
            let (hook, body) = (hook.clone(), body.clone());
            self.hooks.push(Arc::new(ActiveHook { hook, body }));
        }
        Ok(())
    }

    /// Counts one model turn, and returns the callbacks for it.
    pub fn create_callbacks(&self) -> Callbacks {
        self.context.count_turn();
        Callbacks {
            caller: (!self.hooks.is_empty()).then(|| Arc::new(self.capture_scope())),
            ..Callbacks::without_hooks(self.context.clone())
        }
    }
}

impl Callbacks {
    pub fn without_hooks(context: ExecutionContext) -> Self {
        Self {
            context,
            caller: None,
            program_error: OnceLock::new(),
        }
    }

    pub fn create_scope(&self) -> Scope<'_> {
        Scope {
            context_limit: self.context.context_limit,
            ..Scope::new(self, self.context.cancel.clone())
        }
    }

    /// Converts the `result` of an agent run. A program error or a cancellation takes precedence.
    pub fn convert_run_result<T>(&self, result: Result<T, AgentError>) -> FlowResult<T> {
        match self.program_error.get() {
            Some(error) => Err(error.clone()),
            None if self.context.cancel.is_cancelled() => Err(FlowError::cancelled_error()),
            None => Ok(result?),
        }
    }

    fn store_error(&self, error: FlowError) -> Failure {
        self.program_error.get_or_init(|| error.clone());
        error.into()
    }
}

impl Program for Callbacks {
    fn call_tool<'a>(
        &'a self,
        name: &'a str,
        arguments_json: &'a str,
        approved: bool,
    ) -> BoxFuture<'a, Result<ToolReply, ToolError>> {
        let context = ExecutionContext {
            unapproved_call: (!approved).then(|| Arc::new(true.into())),
            ..self.context.clone()
        };
        let (name, json) = (name.to_owned(), arguments_json.to_owned());
        let call = threads::spawn_detached(move || {
            let mut arguments = Arguments::from_json("[]", &json)?;
            types::convert_arguments(context.program(), &name, &mut arguments);
            let value = Frame::new(context, 0).call_path(&name, arguments)?;
            match value {
                Value::Text(_) => value.to_text(),
                _ => value.to_json(),
            }
        });
        Box::pin(async move {
            let error = match call.await {
                Ok(text) => return Ok(ToolReply::Text(text)),
                Err(error) => error,
            };
            let message = error.format_for_handler();
            if error.awaits_approval() {
                Ok(ToolReply::NeedsApproval(message))
            } else if error.is_outcome_unknown() {
                Err(ToolError::OutcomeUnknown(message))
            } else if !error.is_catchable() {
                // The tool was interrupted, so it may have had partial side effects.
                Err(ToolError::OutcomeUnknown(self.store_error(error).message))
            } else if error.is_host_error() {
                Err(ToolError::Fatal(error.into()))
            } else {
                Err(ToolError::Failed(message))
            }
        })
    }

    fn run_hook<'a>(&'a self, point: HookPoint<'a>) -> BoxFuture<'a, Result<(), Failure>> {
        Box::pin(async move {
            let Some(caller) = &self.caller else {
                return Ok(());
            };
            let run_error = match point {
                HookPoint::OnError { message, .. } => Some(message),
                _ => None,
            };
            for active_hook in caller.hooks.iter().filter(|hook| hook.applies_to(point)) {
                let mut frame = caller.create_frame(self.context.clone());
                // A hook that runs an agent would otherwise trigger itself.
                frame.hooks.clear();
                if let (Hook::OnError { binding, .. }, Some(message)) =
                    (&active_hook.hook, run_error)
                {
                    frame.set_variable(&binding.text, message.into());
                }
                let active_hook = Arc::clone(active_hook);
                let execution = threads::spawn_detached(move || {
                    let outcome = frame.execute_block(&active_hook.body);
                    frame.finish_call(outcome)
                });
                match execution.await {
                    Ok(_) => {}
                    // The run's original error takes precedence over this one.
                    Err(error) if run_error.is_some() && error.is_catchable() => {
                        return Err(error.into());
                    }
                    Err(error) => return Err(self.store_error(error)),
                }
            }
            Ok(())
        })
    }
}
