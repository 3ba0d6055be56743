//! The methods of an agent that a flow or Python code can call.

use std::sync::Arc;

use nexa_core::agent::find_property_error;
use nexa_core::agent::tree::{Constant, Name, Setting, Settings};
use nexa_core::source::Span;

use super::arguments::Arguments;
use super::error::{FlowError, FlowResult};
use super::expression::create_member_error;
use super::frame::Frame;
use super::turn::LiveAgent;
use super::value::Value;
use super::{definition, threads};
use crate::stdlib::allocation::Reservation;
use crate::{Agent, RunLimits, RunOptions, RunState};

/// The estimated size of an agent, or of one of its tools, without its strings.
const DEFINITION_ENTRY_BYTES: usize = 2048;

impl Frame {
    pub fn call_agent_method(
        &self,
        live_agent: &Arc<LiveAgent>,
        name: &str,
        arguments: Arguments,
    ) -> FlowResult {
        match name {
            "run" => self.run_turn(live_agent, arguments, None),
            "execute" => self.execute_agent(live_agent, arguments),
            "continue_run" => self.continue_run(live_agent, arguments),
            "decide" => decide_tool_call(arguments),
            "clone" => self.clone_agent(live_agent, arguments),
            _ => Err(create_member_error(
                &Value::Agent(Arc::clone(live_agent)),
                name,
            )),
        }
    }

    fn execute_agent(&self, live_agent: &Arc<LiveAgent>, mut arguments: Arguments) -> FlowResult {
        let agent = self.context.get_conversation(live_agent)?;
        let saved_state: Option<RunState> = arguments
            .remove_named("state")
            .as_ref()
            .map(parse_run_state)
            .transpose()?;
        let base_limits = saved_state
            .as_ref()
            .map_or(&agent.definition().limits, |saved_state| {
                &saved_state.config
            });
        let options = self.parse_run_options(base_limits, &mut arguments)?;
        let callbacks = self.create_callbacks();
        let scope = callbacks.create_scope();
        let result = match saved_state {
            Some(saved_state) if arguments.positional.is_empty() => {
                threads::block_on(agent.resume_run(saved_state, options, &scope))
            }
            Some(_) => {
                return Err(FlowError::value_error(
                    "`execute` accepts either `state` or an input, not both",
                )
                .with_hint("use `continue_run` to send an input to a completed run"));
            }
            None => {
                let (input, _reservation) = arguments.into_message()?;
                let input = self.add_reflections(input);
                threads::block_on(agent.run_isolated(input, options, &scope))
            }
        };
        Value::from_serde(&callbacks.convert_run_result(result)?)
    }

    fn continue_run(&self, live_agent: &Arc<LiveAgent>, mut arguments: Arguments) -> FlowResult {
        let agent = self.context.get_conversation(live_agent)?;
        if arguments.positional.is_empty() {
            return Err(super::arguments::create_missing_argument_error(
                "continue_run",
                "state",
            ));
        }
        let parent_state = parse_run_state(&arguments.positional.remove(0))?;
        let options = self.parse_run_options(&parent_state.config, &mut arguments)?;
        let (input, _reservation) = arguments.into_message()?;
        let input = self.add_reflections(input);
        let callbacks = self.create_callbacks();
        let result = threads::block_on(agent.continue_run(
            &parent_state,
            input,
            options,
            &callbacks.create_scope(),
        ));
        Value::from_serde(&callbacks.convert_run_result(result)?)
    }

    /// Removes the named `arguments`, and applies them as overrides to `base_limits`.
    fn parse_run_options(
        &self,
        base_limits: &RunLimits,
        arguments: &mut Arguments,
    ) -> FlowResult<RunOptions> {
        let mut limits = Value::from_serde(base_limits)?;
        for (name, value) in arguments.named.drain(..) {
            if limits.replace_item(&name.as_str().into(), value)?.is_none() {
                return Err(FlowError::type_error(format!(
                    "`{name}` is not a run limit"
                )));
            }
        }
        Ok(RunOptions {
            limits: Some(limits.to_serde()?),
            checkpoints: None,
            source_hash: Some(self.context.interpreter.program_digest()),
        })
    }

    fn clone_agent(&self, live_agent: &Arc<LiveAgent>, mut arguments: Arguments) -> FlowResult {
        self.context.require_host_access("an agent")?;
        let original = live_agent.agent.definition();
        let mut reservation = Reservation::for_buffers(
            original.name.len()
                + original.role.len()
                + original.prompt.len()
                + original.model.as_ref().map_or(0, String::len)
                + (original.tools.len() + 1) * DEFINITION_ENTRY_BYTES,
        )?;
        let mut cloned_definition = original.clone();
        let name = arguments
            .remove_named("new_name")
            .or_else(|| arguments.positional.pop());
        if let Some(name) = name {
            cloned_definition.name = name.to_text()?;
            reservation.reserve_more(cloned_definition.name.len())?;
        }
        // The conversation starts empty, and must not overwrite the original's file.
        cloned_definition.persistent_memory = false;
        let overrides = arguments.named.into_iter().map(|(text, value)| {
            let (span, value) = (Span::default(), value.to_interpolated()?);
            reservation.reserve_more(value.len() * 2)?;
            let setting = Setting {
                name: Name { text, span },
                value: Constant::Text(value),
                span,
            };
            match find_property_error(&setting) {
                Some(error) => Err(FlowError::value_error(error.to_string())),
                None => Ok(setting),
            }
        });
        definition::apply_properties(
            &mut cloned_definition,
            &Settings(overrides.collect::<FlowResult<_>>()?),
        );
        Ok(Value::Agent(Arc::new(LiveAgent {
            agent: Agent::new(self.context.runtime().clone(), cloned_definition),
            handoff_settings: live_agent.handoff_settings.clone(),
            protocol: live_agent.protocol.clone(),
            _reservation: reservation,
        })))
    }
}

/// Returns the run state in `arguments` with one pending tool call approved or denied.
fn decide_tool_call(arguments: Arguments) -> FlowResult {
    let [saved_state, call_id, approved] =
        arguments.take_parameters("decide", ["state", "call_id", "approved"], 3)?;
    let Value::Bool(approved) = approved else {
        return Err(FlowError::type_error(format!(
            "the decision `approved` must be `true` or `false`, got {}",
            approved.format_excerpt()
        )));
    };
    let mut saved_state = parse_run_state(&saved_state)?;
    saved_state.record_decision(&call_id.to_text()?, approved)?;
    Value::from_serde(&saved_state)
}

fn parse_run_state(value: &Value) -> FlowResult<RunState> {
    let state = value.to_serde();
    state.map_err(|error| error.wrap_with_class("TypeError", "invalid run state: "))
}
