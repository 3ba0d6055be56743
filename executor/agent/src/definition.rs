//! An agent as its program declares it.

use std::path::PathBuf;

use nexa_core::provider::Protocol;
use nexa_model::ToolChoice;
use serde::Serialize;
use serde_json::Value;

use crate::RunLimits;

#[derive(Clone, Debug, Default)]
pub struct AgentDefinition {
    pub name: String,
    /// The root source file of the program. With `name`, it identifies the persistent memory.
    pub program_path: PathBuf,
    pub role: String,
    pub prompt: String,
    /// `[prefix/]id`; the configured `strong` model by default.
    pub model: Option<String>,
    /// `chat` by default, or `anthropic` for a model with that prefix.
    pub protocol: Option<Protocol>,
    pub limits: RunLimits,
    pub tool_choice: ToolChoice,
    /// The output cap of each request.
    pub max_output_tokens: Option<u64>,
    /// The maximum number of user turns in a request.
    pub max_history_turns: Option<usize>,
    pub stream: bool,
    pub cache: bool,
    pub persistent_memory: bool,
    /// A file whose text is appended to the system prompt, if it exists.
    pub experience: Option<PathBuf>,
    pub output: OutputFormat,
    pub tools: Vec<ToolUse>,
}

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum OutputFormat {
    #[default]
    Text,
    /// Any JSON.
    Json,
    /// JSON that satisfies this JSON Schema without conversion.
    Schema(Value),
    /// JSON that satisfies this schema after extra fields are dropped and quoted scalars are
    /// converted.
    Protocol(Value),
}

/// One entry of an agent's `uses`.
#[derive(Clone, Debug)]
pub enum ToolUse {
    /// A `@tool` function, which [`crate::Program::call_tool`] runs.
    Function(FunctionTool),
    /// A name without a `@tool` function. It selects the built-in tool of that name, with the
    /// `declared` description and parameters if present. If there is no such tool, setup fails.
    Named {
        name: String,
        declared: Option<(String, Value)>,
    },
    /// `std.NAMESPACE`
    Namespace(String),
    /// `mcp:"TARGET"`: a URL, or a JSON file relative to `directory`.
    Mcp { target: String, directory: PathBuf },
    /// A Markdown file of `## Tool:` declarations.
    Markdown(PathBuf),
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct FunctionTool {
    pub name: String,
    pub description: String,
    /// The JSON Schema of the arguments.
    pub parameters: Value,
    pub requires_approval: bool,
    /// True if `risk_level` is `high` or `critical`.
    pub high_risk: bool,
    pub sandbox: bool,
}
