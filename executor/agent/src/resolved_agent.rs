//! An agent definition with its model, tools and system prompt resolved for a host.

use std::sync::Arc;

use nexa_core::digest::Digest;
use nexa_core::provider::Protocol;
use serde_json::json;

use crate::runtime::Model;
use crate::tools::ToolSet;
use crate::{AgentDefinition, AgentError, Host, OutputFormat, RunState, Runtime, ToolError};

const DEFAULT_TIER: &str = "strong";

pub(crate) struct ResolvedAgent {
    pub runtime: Runtime,
    pub definition: Arc<AgentDefinition>,
    pub model: Model,
    /// The model's `[prefix/]id`. The prefix can select a request dialect.
    pub model_name: String,
    pub system: String,
    pub tools: ToolSet,
    pub definition_hash: Digest,
}

impl ResolvedAgent {
    pub async fn new(
        runtime: &Runtime,
        definition: &Arc<AgentDefinition>,
    ) -> Result<Arc<Self>, AgentError> {
        let to_setup_error = |cause: String| AgentError::Setup {
            agent: definition.name.clone(),
            cause,
        };
        let tools = ToolSet::from_uses(runtime, &definition.tools)
            .await
            .map_err(to_setup_error)?;
        let model_name =
            runtime.resolve_model_name(definition.model.as_deref().unwrap_or(DEFAULT_TIER));
        let needs_responses_api =
            !tools.is_empty() && runtime.config().requires_responses_api(&model_name);
        let protocol = definition
            .protocol
            .or(needs_responses_api.then_some(Protocol::Responses));
        let model = runtime.resolve_model(&model_name, protocol)?;
        let mut system = create_system_prompt(runtime.host(), definition)
            .map_err(|error| to_setup_error(error.to_string()))?;
        runtime.redact_secrets(&mut system);
        let definition_hash = Digest::from_value(&json!([
            system,
            model.client.endpoint().compute_digest(),
            definition.output,
            definition.max_output_tokens,
            definition.tool_choice,
            tools.compute_identity(),
        ]));
        Ok(Arc::new(Self {
            runtime: runtime.clone(),
            definition: Arc::clone(definition),
            model,
            model_name,
            system,
            tools,
            definition_hash,
        }))
    }

    /// Returns the definition with the model and protocol of `state`, if the run was started under
    /// earlier defaults. An explicit setting is never replaced, so a change to one is still a mismatch.
    pub fn pin_previous_defaults(&self, state: &RunState) -> Option<AgentDefinition> {
        let declared_model = self.definition.model.as_deref().unwrap_or(DEFAULT_TIER);
        let has_previous_model = state.model != self.model.id
            && self
                .runtime
                .config()
                .is_previous_default(declared_model, &state.model);
        let has_previous_protocol = self.definition.protocol.is_none()
            && state.provider == Protocol::Chat
            && self.model.client.endpoint().protocol() == Protocol::Responses;
        if !has_previous_model && !has_previous_protocol {
            return None;
        }
        let mut definition = AgentDefinition::clone(&self.definition);
        if has_previous_model {
            definition.model = Some(state.model.clone());
        }
        if has_previous_protocol {
            definition.protocol = Some(Protocol::Chat);
        }
        Some(definition)
    }
}

fn create_system_prompt(host: &Host, definition: &AgentDefinition) -> Result<String, ToolError> {
    let AgentDefinition {
        role,
        prompt,
        experience,
        output,
        ..
    } = definition;
    let mut text = if role.is_empty() {
        prompt.clone()
    } else {
        format!("Role: {role}. {prompt}")
    };
    if let Some(path) = experience
        && host.resolve_readable(path)?.is_file()
    {
        text += "\n\n[Experience / Long-term Memory]:\n";
        text += &host.read_text(path)?;
    }
    if let OutputFormat::Protocol(schema) = output
        && let Some(fields) = schema
            .get("properties")
            .and_then(|fields| fields.as_object())
    {
        let names: Vec<_> = fields.keys().map(String::as_str).collect();
        text += &format!(
            "\n\nAnswer with a JSON object that has these fields: {}.",
            names.join(", ")
        );
    }
    Ok(text)
}
