//! The Anthropic Messages protocol.

use std::collections::BTreeMap;

use nexa_core::provider::{Preset, Protocol};
use serde_json::{Map, Value, json};

use super::{
    Decoder, Dialect, OnText, ResponseFormat, collect_non_empty, create_object,
    create_unfinished_error, get_count, get_field, get_list, get_text,
};
use crate::reply::{Completion, FinishReason};
use crate::{Message, ModelError, ProviderItems, Request, Role, ToolCall, ToolChoice, Usage};

pub(super) const API_VERSION: &str = "2026-10-21";

pub(super) fn create_body(dialect: &Dialect, request: &Request) -> Map<String, Value> {
    let system = dialect.create_system_text(request);
    // Tool calls in the history require their definitions, even if no further call is allowed.
    let has_tool_calls = request
        .messages
        .iter()
        .any(|message| !message.tool_calls.is_empty());
    let tools = if has_tool_calls {
        &request.tools
    } else {
        request.get_offered_tools()
    };
    let tools = collect_non_empty(tools.iter().map(|tool| json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters})));
    let tool_choice = tools.as_ref().and(match request.tool_choice {
        ToolChoice::Required if dialect.sends_required_tool_choice(request) => {
            Some(json!({"type": "any"}))
        }
        ToolChoice::Auto | ToolChoice::Required => None,
        ToolChoice::None => Some(json!({"type": "none"})),
    });
    let output_config = match dialect.select_format(request) {
        ResponseFormat::Schema { schema, .. } => {
            Some(json!({"format": {"type": "json_schema", "schema": schema}}))
        }
        ResponseFormat::Text | ResponseFormat::Object => None,
    };
    create_object([
        (
            "max_tokens",
            Some(
                request
                    .max_output_tokens
                    // The protocol requires `max_tokens`.
                    .unwrap_or(Preset::Anthropic.get_service().max_output_tokens)
                    .into(),
            ),
        ),
        ("system", (!system.is_empty()).then(|| system.into())),
        ("messages", Some(convert_messages(&request.messages))),
        ("tools", tools),
        ("tool_choice", tool_choice),
        ("output_config", output_config),
        (
            "cache_control",
            request.caches_prompt.then(|| json!({"type": "ephemeral"})),
        ),
    ])
}

/// Groups `messages` into turns. Tool results are blocks of a user turn, and the results for one
/// reply must share that turn.
fn convert_messages(messages: &[Message]) -> Value {
    let is_assistant = |message: &Message| message.role == Role::Assistant;
    let turns = messages
        .chunk_by(|a, b| is_assistant(a) == is_assistant(b))
        .filter_map(|turn| {
            let role = if turn.iter().any(is_assistant) {
                "assistant"
            } else {
                "user"
            };
            Some(json!({"role": role, "content": collect_non_empty(turn.iter().flat_map(convert_to_blocks))?}))
        });
    turns.collect()
}

fn convert_to_blocks(message: &Message) -> Vec<Value> {
    if let Some(items) = message.get_provider_items(Protocol::Anthropic) {
        return items.to_vec();
    }
    if let Some(id) = &message.tool_call_id {
        return vec![
            json!({"type": "tool_result", "tool_use_id": id, "content": message.content, "is_error": message.is_error}),
        ];
    }
    let text =
        (!message.content.is_empty()).then(|| json!({"type": "text", "text": message.content}));
    let calls = message.tool_calls.iter().map(|call| {
        let input: Map<String, Value> =
            serde_json::from_str(&call.function.arguments).unwrap_or_default();
        json!({"type": "tool_use", "id": call.id, "name": call.function.name, "input": input})
    });
    text.into_iter()
        .chain(message.images.iter().map(|url| convert_image(url)))
        .chain(calls)
        .collect()
}

fn convert_image(url: &str) -> Value {
    let source = match url
        .strip_prefix("data:")
        .and_then(|rest| rest.split_once(";base64,"))
    {
        Some((media_type, data)) => {
            json!({"type": "base64", "media_type": media_type, "data": data})
        }
        None => json!({"type": "url", "url": url}),
    };
    json!({"type": "image", "source": source})
}

#[derive(Default)]
pub(super) struct MessageDecoder {
    blocks: BTreeMap<u64, Block>,
    usage: Map<String, Value>,
    /// The message or delta that contains `stop_reason`.
    final_message: Value,
    is_stream: bool,
}

#[derive(Default)]
struct Block {
    content: Map<String, Value>,
    /// The accumulated JSON text of a streamed tool input.
    partial_json: String,
}

impl Block {
    fn new(content: &Value) -> Self {
        Self {
            content: content.as_object().cloned().unwrap_or_default(),
            partial_json: String::new(),
        }
    }

    fn apply_delta(&mut self, delta: &Value) {
        self.partial_json += get_text(delta, "/partial_json");
        if let Some(signature) = delta.get("signature") {
            self.content.insert("signature".into(), signature.clone());
        }
        for name in ["text", "thinking"] {
            if let Some(Value::String(chunk)) = delta.get(name)
                && let Value::String(text) = self.content.entry(name).or_insert("".into())
            {
                *text += chunk;
            }
        }
    }

    fn into_value(mut self, completion: &mut Completion) -> Value {
        if let Ok(input) = serde_json::from_str(&self.partial_json) {
            self.content.insert("input".into(), input);
        }
        let block = Value::Object(self.content);
        match get_text(&block, "/type") {
            "text" => completion.text += get_text(&block, "/text"),
            "thinking" => completion.reasoning += get_text(&block, "/thinking"),
            "tool_use" => {
                let arguments = if self.partial_json.is_empty() {
                    get_field(&block, "/input").to_string()
                } else {
                    self.partial_json
                };
                completion.tool_calls.push(ToolCall::new(
                    get_text(&block, "/id"),
                    get_text(&block, "/name"),
                    arguments,
                ));
            }
            _ => {}
        }
        block
    }
}

impl MessageDecoder {
    /// Merges the non-null counts of `usage`. Counts are cumulative, and a later event sets the
    /// ones that it does not repeat to null.
    fn merge_usage(&mut self, usage: &Value) {
        let counts = usage
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, count)| count.is_u64());
        self.usage
            .extend(counts.map(|(name, count)| (name.clone(), count.clone())));
    }
}

impl Decoder for MessageDecoder {
    fn decode_body(&mut self, body: Value) {
        self.blocks = (0..)
            .zip(get_list(&body, "/content").iter().map(Block::new))
            .collect();
        self.merge_usage(get_field(&body, "/usage"));
        self.final_message = body;
    }

    fn decode_event(&mut self, event: Value, on_text: &mut OnText<'_>) {
        self.is_stream = true;
        let index = get_count(&event, "/index");
        match get_text(&event, "/type") {
            "message_start" => self.merge_usage(get_field(&event, "/message/usage")),
            "content_block_start" => drop(
                self.blocks
                    .insert(index, Block::new(get_field(&event, "/content_block"))),
            ),
            "content_block_delta" => {
                self.blocks
                    .entry(index)
                    .or_default()
                    .apply_delta(get_field(&event, "/delta"));
                if let Some(chunk) = get_field(&event, "/delta/text").as_str() {
                    on_text(chunk);
                }
            }
            "message_delta" => {
                self.merge_usage(get_field(&event, "/usage"));
                self.final_message = get_field(&event, "/delta").clone();
            }
            _ => {}
        }
    }

    fn into_completion(self: Box<Self>) -> Result<Completion, ModelError> {
        let finish = match get_text(&self.final_message, "/stop_reason") {
            "" => return Err(create_unfinished_error(self.is_stream, "stop_reason")),
            "end_turn" | "tool_use" | "stop_sequence" => FinishReason::Complete,
            "max_tokens" | "model_context_window_exceeded" => FinishReason::CutOff,
            "refusal" => FinishReason::Refused(
                get_field(&self.final_message, "/stop_details/explanation")
                    .as_str()
                    .unwrap_or("no reason given")
                    .to_owned(),
            ),
            other => FinishReason::Stopped(other.to_owned()),
        };
        let counts = Value::Object(self.usage);
        let input_pointers = [
            "/input_tokens",
            "/cache_creation_input_tokens",
            "/cache_read_input_tokens",
        ];
        let usage = Usage {
            input_tokens: input_pointers
                .into_iter()
                .map(|pointer| get_count(&counts, pointer))
                .fold(0, u64::saturating_add),
            output_tokens: get_count(&counts, "/output_tokens"),
            estimated: false,
        };
        let mut completion = Completion {
            finish,
            usage,
            ..Completion::default()
        };
        let items = self
            .blocks
            .into_values()
            .map(|block| block.into_value(&mut completion))
            .collect();
        Ok(Completion {
            items: Some(ProviderItems {
                protocol: Protocol::Anthropic,
                items,
            }),
            ..completion
        })
    }
}
