//! Agent turns, and the context handoff between agents.

use std::sync::Arc;

use nexa_core::agent::tree::{Constant, DeclarationKind, Settings};
use nexa_model::{Message, Role};

use super::arguments::Arguments;
use super::error::{FlowError, FlowResult};
use super::frame::{ExecutionContext, Frame};
use super::value::Value;
use super::{threads, types};
use crate::stdlib::allocation::Reservation;
use crate::{Agent, Output};

/// An agent of a loaded program.
pub(super) struct LiveAgent {
    pub agent: Agent,
    pub handoff_settings: Option<HandoffSettings>,
    pub protocol: Option<String>,
    /// Counts the definition of a clone towards the memory limit.
    pub _reservation: Reservation,
}

impl LiveAgent {
    pub fn name(&self) -> &str {
        &self.agent.definition().name
    }
}

/// The settings of an agent's `context { … }` block.
#[derive(Clone)]
pub(super) struct HandoffSettings {
    source: String,
    sink: String,
    input_schema: Option<String>,
    output_schema: Option<String>,
    inherit: Vec<String>,
}

impl HandoffSettings {
    pub fn new(settings: &Settings) -> Self {
        let text = |name| settings.get_text(name).map(str::to_owned);
        let inherited = match settings.get("inherit").map(|setting| &setting.value) {
            Some(Constant::List(parts)) => parts.as_slice(),
            Some(part) => std::slice::from_ref(part),
            None => &[],
        };
        let inherited = inherited.iter().filter_map(Constant::as_text);
        Self {
            source: text("source").unwrap_or_else(|| "upstream".to_owned()),
            sink: text("sink").unwrap_or_else(|| "downstream".to_owned()),
            input_schema: text("input_schema"),
            output_schema: text("output_schema"),
            inherit: inherited.map(str::to_owned).collect(),
        }
    }

    fn is_inherited(&self, part: &str) -> bool {
        self.inherit.iter().any(|inherited| inherited == part)
    }
}

/// The context that an agent passes to a downstream agent.
#[derive(Clone)]
pub(super) struct Handoff {
    agent: String,
    schema: Option<String>,
    history: Vec<Message>,
    output: String,
}

impl Handoff {
    /// Formats the output as a user message, for a `receiver` that does not inherit the history.
    fn format_summary(&self, receiver: &HandoffSettings) -> String {
        let mut summary = format!("[Upstream {}]: {}", self.agent, self.output);
        if receiver.is_inherited("tool_results") {
            for result in self
                .history
                .iter()
                .filter(|message| message.role == Role::Tool)
            {
                summary += &format!("\n[Tool result]: {}", result.content);
            }
        }
        summary
    }
}

impl Value {
    pub fn as_agent(&self) -> FlowResult<Arc<LiveAgent>> {
        match self {
            Self::Agent(live_agent) => Ok(Arc::clone(live_agent)),
            _ => Err(self.create_type_error("be used as an agent")),
        }
    }
}

impl Frame {
    /// Runs one turn of the agent's conversation. `upstream` is the preceding agent in a pipeline.
    pub fn run_turn(
        &self,
        live_agent: &Arc<LiveAgent>,
        arguments: Arguments,
        upstream: Option<&Arc<LiveAgent>>,
    ) -> FlowResult {
        if self
            .context
            .calling_agents
            .iter()
            .any(|caller| Arc::ptr_eq(caller, live_agent))
        {
            let message = format!(
                "{} was run from one of its own tools or hooks",
                live_agent.name()
            );
            let hint = "use `execute` or a clone, which have conversations of their own";
            return Err(FlowError::new("RecursionError", message).with_hint(hint));
        }
        let agent = self.context.get_conversation(live_agent)?;
        let (mut input, _reservation) = arguments.into_message()?;
        if let Some(settings) = &live_agent.handoff_settings {
            self.receive_context(&agent, settings, upstream, &mut input)?;
        }
        let mut callbacks = self.create_callbacks();
        callbacks
            .context
            .calling_agents
            .push(Arc::clone(live_agent));
        let output = threads::block_on(
            agent.run_turn(self.add_reflections(input), &callbacks.create_scope()),
        );
        let output = callbacks.convert_run_result(output)?;

        if let Some(settings) = &live_agent.handoff_settings
            && let Some(name) = settings.sink.strip_prefix("shared:")
        {
            let handoff = create_handoff(&agent, settings);
            self.shared_state
                .lock()
                .shared_contexts
                .insert(name.to_owned(), handoff);
        }
        self.context.convert_output(live_agent, &output)
    }

    /// Adds the flow's reflections to an agent's input.
    pub fn add_reflections(&self, mut input: Message) -> Message {
        let reflections = &self.shared_state.lock().reflections;
        if !reflections.is_empty() {
            input.content += &format!("\n[Reflection]: {}", reflections.join("\n"));
        }
        input
    }

    fn receive_context(
        &self,
        agent: &Agent,
        settings: &HandoffSettings,
        upstream: Option<&Arc<LiveAgent>>,
        input: &mut Message,
    ) -> FlowResult<()> {
        let name = &agent.definition().name;
        let shared_key = settings.source.strip_prefix("shared:");
        let sender = upstream
            .and_then(|live_agent| Some((live_agent, live_agent.handoff_settings.as_ref()?)));
        let handoff = match (shared_key, sender) {
            _ if settings.source == "fresh" => {
                agent.set_history(Vec::new());
                return Ok(());
            }
            (Some(key), _) => {
                let handoff = self.shared_state.lock().shared_contexts.get(key).cloned();
                handoff.ok_or_else(|| {
                    let message =
                        format!("{name} reads `shared:{key}`, which no agent has written");
                    FlowError::new("ContextError", message).with_hint(format!(
                        "first run an agent that has `sink: \"shared:{key}\"`"
                    ))
                })?
            }
            (None, Some((live_agent, sender_settings))) if sender_settings.sink != "discard" => {
                create_handoff(&self.context.get_conversation(live_agent)?, sender_settings)
            }
            (None, _) => return Ok(()),
        };
        if let (Some(expected), Some(actual)) = (&settings.input_schema, &handoff.schema)
            && expected != actual
        {
            let message = format!(
                "{name} has input_schema {expected}, but {} has output_schema {actual}",
                handoff.agent
            );
            return Err(FlowError::new("ContextError", message));
        }
        if settings.is_inherited("messages") {
            agent.set_history(handoff.history);
        } else if shared_key.is_some() {
            input.content = format!("{}\n\n{}", handoff.format_summary(settings), input.content);
        } else {
            input.content = handoff.format_summary(settings);
        }
        Ok(())
    }
}

fn create_handoff(agent: &Agent, settings: &HandoffSettings) -> Handoff {
    Handoff {
        agent: agent.definition().name.clone(),
        schema: settings.output_schema.clone(),
        history: agent.get_history(),
        output: agent.get_last_output().unwrap_or_default(),
    }
}

impl ExecutionContext {
    /// Returns the agent with its conversation, which is a private copy inside a `fork` branch.
    /// Every use of a conversation calls this, so it also checks host access and counts a step.
    pub fn get_conversation(&self, live_agent: &Arc<LiveAgent>) -> FlowResult<Agent> {
        self.require_host_access("an agent")?;
        self.count_step()?;
        Ok(match &self.branch_agents {
            Some(branch_agents) => branch_agents.get_or_fork_agent(live_agent),
            None => live_agent.agent.clone(),
        })
    }

    /// Converts a run's `output` to a string, a JSON value or a record of the agent's protocol.
    pub fn convert_output(&self, live_agent: &LiveAgent, output: &Output) -> FlowResult {
        let Some(json) = &output.json else {
            return Ok(output.text.as_str().into());
        };
        let value = Value::from_json(json)?;
        let program = self.program();
        let protocol = live_agent
            .protocol
            .as_ref()
            .and_then(|name| program.get(name));
        if let Some(declared) = protocol
            && let DeclarationKind::Protocol(fields) | DeclarationKind::Struct(fields) =
                declared.kind()
        {
            return Ok(types::convert_record(
                program,
                declared.name(),
                fields,
                &value,
            ));
        }
        Ok(value)
    }
}
