//! What is sent to a model, in no provider's shape.

use std::time::Duration;

use nexa_core::provider::Protocol;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// Names the request in a recording, such as `implement total`. Replay gives each key its
    /// replies in order, so it depends neither on a prompt's wording nor on other keys' timing.
    pub key: String,
    pub model: String,
    pub system: String,
    pub messages: Vec<Message>,
    pub tools: Vec<Tool>,
    pub tool_choice: ToolChoice,
    /// The JSON Schema of the reply; `true` asks for any JSON. An endpoint may ignore it, so the
    /// caller must validate the reply.
    pub schema: Option<Value>,
    /// The schema's name on the wire; `nexa_response` by default.
    pub schema_name: Option<String>,
    pub max_output_tokens: Option<u64>,
    /// Counted from when the request is sent, after any wait for a loopback endpoint's turn.
    pub timeout: Option<Duration>,
}

impl Request {
    /// A generous guess, for reserving budget before the provider has counted.
    pub fn estimate_input_tokens(&self) -> u64 {
        const TOKENS_PER_IMAGE: usize = 1600;
        let tools = self
            .tools
            .iter()
            .map(|tool| tool.description.len() + tool.parameters.to_string().len());
        let schema = self
            .schema
            .as_ref()
            .map_or(0, |schema| schema.to_string().len());
        let images: usize = self
            .messages
            .iter()
            .map(|message| message.images.len())
            .sum();
        estimate_tokens(self.count_text_bytes() + tools.sum::<usize>() + schema)
            + (images * TOKENS_PER_IMAGE) as u64
    }

    pub(crate) fn count_text_bytes(&self) -> usize {
        self.system.len()
            + self
                .messages
                .iter()
                .map(Message::count_text_bytes)
                .sum::<usize>()
    }

    pub(crate) fn requires_tool(&self) -> bool {
        self.tool_choice == ToolChoice::Required && !self.tools.is_empty()
    }

    /// The tools that the model may call now.
    pub(crate) fn get_offered_tools(&self) -> &[Tool] {
        match self.tool_choice {
            ToolChoice::Auto | ToolChoice::Required => &self.tools,
            ToolChoice::None => &[],
        }
    }
}

/// English takes about four bytes a token; code and other scripts take fewer.
pub(crate) fn estimate_tokens(bytes: usize) -> u64 {
    bytes.div_ceil(3) as u64
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    #[default]
    User,
    Assistant,
    Tool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Message {
    pub role: Role,
    pub content: String,
    /// The images of a user message, as `data:` or `https:` URLs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<String>,
    /// Marks a user message that no person wrote.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    /// The call that a tool message answers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool_call_id: Option<String>,
    /// Whether a tool message reports a failure.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_error: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provider_items: Option<ProviderItems>,
}

impl Message {
    pub fn user(content: impl Into<String>) -> Self {
        Self {
            content: content.into(),
            ..Self::default()
        }
    }

    pub fn assistant(content: impl Into<String>) -> Self {
        Self {
            role: Role::Assistant,
            ..Self::user(content)
        }
    }

    pub fn tool_result(
        call_id: impl Into<String>,
        content: impl Into<String>,
        is_error: bool,
    ) -> Self {
        Self {
            role: Role::Tool,
            tool_call_id: Some(call_id.into()),
            is_error,
            ..Self::user(content)
        }
    }

    /// The provider's own form of this message, if it came through `protocol`.
    pub(crate) fn get_provider_items(&self, protocol: Protocol) -> Option<&[Value]> {
        let own = self
            .provider_items
            .as_ref()
            .filter(|own| own.protocol == protocol)?;
        Some(&own.items)
    }

    fn count_text_bytes(&self) -> usize {
        let arguments = self
            .tool_calls
            .iter()
            .map(|call| call.function.arguments.len());
        self.content.len() + arguments.sum::<usize>()
    }
}

/// A reply as its provider wrote it. Reasoning and its signatures must go back unchanged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProviderItems {
    pub protocol: Protocol,
    pub items: Vec<Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Tool {
    pub name: String,
    pub description: String,
    /// The JSON Schema of the arguments.
    pub parameters: Value,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ToolChoice {
    #[default]
    Auto,
    Required,
    None,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename = "function")]
#[schemars(rename = "ToolCall")]
pub struct ToolCall {
    pub id: String,
    pub function: FunctionCall,
}

impl ToolCall {
    pub fn new(
        id: impl Into<String>,
        name: impl Into<String>,
        arguments: impl Into<String>,
    ) -> Self {
        Self {
            id: id.into(),
            function: FunctionCall {
                name: name.into(),
                arguments: arguments.into(),
            },
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FunctionCall {
    pub name: String,
    /// JSON text as the model wrote it, which may be malformed.
    pub arguments: String,
}
