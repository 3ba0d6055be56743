//! Converts an agent declaration to the definition that the agent loop runs.

use std::path::{Path, PathBuf};

use nexa_core::agent::tree::{self, Constant, DeclarationKind, Settings, Tool, Use};
use nexa_core::agent::{Declared, Program};
use nexa_core::provider::Protocol;
use nexa_model::ToolChoice;

use super::turn::{HandoffSettings, LiveAgent};
use super::{get_base_directory, schema};
use crate::stdlib::allocation::Reservation;
use crate::{Agent, AgentDefinition, FunctionTool, OutputFormat, Runtime, ToolUse};

pub(super) fn create_live_agent(
    program: &Program,
    declared: Declared<'_>,
    agent: &tree::Agent,
    runtime: &Runtime,
) -> LiveAgent {
    let base_directory = get_base_directory(declared.file, runtime.host());
    let mut definition = AgentDefinition {
        name: declared.name().to_owned(),
        program_path: program
            .files()
            .first()
            .map(|root| PathBuf::from(&*root.path))
            .unwrap_or_default(),
        output: get_output_format(program, agent),
        tools: collect_tools(program, agent, &base_directory),
        ..AgentDefinition::default()
    };
    apply_properties(&mut definition, &agent.properties);
    apply_properties(&mut definition, &agent.collect_overrides());
    LiveAgent {
        _reservation: Reservation::default(),
        agent: Agent::new(runtime.clone(), definition),
        handoff_settings: agent.context.as_ref().map(HandoffSettings::new),
        protocol: agent.implements.as_ref().map(|name| name.text.clone()),
    }
}

/// Applies validated `properties` from a declaration or from `clone`.
pub(super) fn apply_properties(definition: &mut AgentDefinition, properties: &Settings) {
    for tree::Setting { name, value, .. } in &properties.0 {
        let text = value.as_text().unwrap_or_default();
        let (number, is_enabled) = (value.as_number().unwrap_or_default(), value.is_true());
        let limits = &mut definition.limits;
        match name.text.as_str() {
            "prompt" => definition.prompt = text.to_owned(),
            "role" => definition.role = text.to_owned(),
            "model" => definition.model = get_first_model(value),
            "provider_api" => {
                definition.protocol = Some(match text {
                    "responses" => Protocol::Responses,
                    "anthropic" => Protocol::Anthropic,
                    _ => Protocol::Chat,
                });
            }
            "timeout" => limits.timeout = number,
            "retry" => limits.retries = (number as u32).saturating_sub(1),
            "max_tool_calls" => limits.max_tool_calls = number as u32,
            "tool_call_strategy" => {
                definition.tool_choice = match text {
                    "required" => ToolChoice::Required,
                    "none" => ToolChoice::None,
                    _ => ToolChoice::Auto,
                };
            }
            "max_tokens" => definition.max_output_tokens = Some(number as u64),
            "max_history_turns" => definition.max_history_turns = Some(number as usize),
            "stream" => definition.stream = is_enabled,
            "cache" => definition.cache = is_enabled,
            "memory" => definition.persistent_memory = text == "persistent",
            "experience" => definition.experience = Some(text.into()),
            _ => {}
        }
    }
}

fn get_first_model(models: &Constant) -> Option<String> {
    let first = match models {
        Constant::List(entries) => entries.iter().find_map(Constant::as_text),
        single => single.as_text(),
    };
    first.map(str::to_owned)
}

fn get_output_format(program: &Program, agent: &tree::Agent) -> OutputFormat {
    let protocol = agent.implements.as_ref();
    if let Some(schema) =
        protocol.and_then(|name| schema::create_protocol_schema(program, &name.text))
    {
        return OutputFormat::Protocol(schema);
    }
    match agent
        .properties
        .get("output_schema")
        .map(|setting| &setting.value)
    {
        Some(Constant::Object(fields)) => OutputFormat::Schema(schema::create_shape_schema(fields)),
        _ if agent.properties.get_text("output_format") == Some("json") => OutputFormat::Json,
        _ => OutputFormat::Text,
    }
}

fn collect_tools(program: &Program, agent: &tree::Agent, base_directory: &Path) -> Vec<ToolUse> {
    if agent.uses.is_empty() {
        let functions = program
            .list_declarations()
            .filter_map(|declared| match declared.kind() {
                DeclarationKind::Tool(tool) => {
                    Some(create_function_tool(program, declared.name(), tool))
                }
                _ => None,
            });
        return functions.collect();
    }
    let tools = agent.uses.iter().filter_map(|entry| {
        Some(match entry {
            Use::Tool(name) => resolve_named_tool(program, &name.text),
            Use::Standard(namespace) => ToolUse::Namespace(namespace.text.clone()),
            Use::File(path) if path.text.ends_with(".nxs") => return None,
            Use::File(path) => ToolUse::Markdown(base_directory.join(&path.text)),
            Use::Mcp(target) => ToolUse::Mcp {
                target: target.text.clone(),
                directory: base_directory.to_owned(),
            },
        })
    });
    tools.collect()
}

fn resolve_named_tool(program: &Program, name: &str) -> ToolUse {
    let declared = match program.get(name).map(Declared::kind) {
        Some(DeclarationKind::Tool(tool)) => return create_function_tool(program, name, tool),
        Some(DeclarationKind::ToolSchema(settings)) => {
            let description = settings.get_text("description").unwrap_or_default();
            match settings.get("parameters").map(|setting| &setting.value) {
                Some(Constant::Object(fields)) => {
                    Some((description.to_owned(), schema::create_shape_schema(fields)))
                }
                _ => None,
            }
        }
        _ => None,
    };
    let name = name.to_owned();
    ToolUse::Named { name, declared }
}

fn create_function_tool(program: &Program, name: &str, tool: &Tool) -> ToolUse {
    ToolUse::Function(FunctionTool {
        name: name.to_owned(),
        description: tool.description.text.clone(),
        parameters: schema::create_parameters_schema(program, &tool.function.parameters),
        requires_approval: tool.options.is_enabled("requires_approval"),
        high_risk: tool.is_high_risk(),
        sandbox: tool.options.is_enabled("sandbox"),
    })
}
