//! The OpenAI Chat Completions protocol.

use std::collections::BTreeMap;

use nexa_core::provider::{Protocol, TokenField};
use serde_json::{Map, Value, json};

use super::{
    Decoder, Dialect, OnText, ResponseFormat, collect_non_empty, create_object,
    create_unfinished_error, get_count, get_field, get_list, get_text, merge_objects,
};
use crate::reply::{Completion, FinishReason};
use crate::{Message, ModelError, ProviderItems, Request, ToolCall};

pub(super) fn create_body(
    dialect: &Dialect,
    request: &Request,
    is_stream: bool,
) -> Map<String, Value> {
    let system = dialect.create_system_text(request);
    let system = (!system.is_empty()).then(|| json!({"role": "system", "content": system}));
    let tools = collect_non_empty(
        request
            .get_offered_tools()
            .iter()
            .map(|tool| json!({"type": "function", "function": tool})),
    );
    let token_field = match dialect.token_field {
        TokenField::MaxTokens => "max_tokens",
        TokenField::MaxCompletionTokens => "max_completion_tokens",
    };
    let format = match dialect.select_format(request) {
        ResponseFormat::Text => None,
        ResponseFormat::Object => Some(json!({"type": "json_object"})),
        ResponseFormat::Schema {
            name,
            schema,
            strict,
        } => Some(
            json!({"type": "json_schema", "json_schema": {"name": name, "strict": strict, "schema": schema}}),
        ),
    };
    create_object([
        (
            "messages",
            Some(
                system
                    .into_iter()
                    .chain(request.messages.iter().map(convert_message))
                    .collect(),
            ),
        ),
        (token_field, request.max_output_tokens.map(Value::from)),
        ("tools", tools),
        (
            "tool_choice",
            dialect
                .sends_required_tool_choice(request)
                .then(|| "required".into()),
        ),
        ("response_format", format),
        (
            "stream_options",
            is_stream.then(|| json!({"include_usage": true})),
        ),
    ])
}

fn convert_message(message: &Message) -> Value {
    let content = if !message.images.is_empty() {
        let images = message
            .images
            .iter()
            .map(|url| json!({"type": "image_url", "image_url": {"url": url}}));
        let text =
            (!message.content.is_empty()).then(|| json!({"type": "text", "text": message.content}));
        text.into_iter().chain(images).collect()
    } else if message.content.is_empty() && !message.tool_calls.is_empty() {
        Value::Null
    } else {
        message.content.as_str().into()
    };
    let mut fields = create_object([
        ("role", Some(json!(message.role))),
        ("content", Some(content)),
        ("name", message.name.as_deref().map(Value::from)),
        (
            "tool_calls",
            collect_non_empty(message.tool_calls.iter().map(|call| json!(call))),
        ),
        (
            "tool_call_id",
            message.tool_call_id.as_deref().map(Value::from),
        ),
    ]);
    if let Some([Value::Object(provider_fields)]) = message.get_provider_items(Protocol::Chat) {
        merge_objects(&mut fields, provider_fields);
    }
    Value::Object(fields)
}

/// Returns the answer and the reasoning in `content`, which is a string or a list of parts.
fn split_content(content: &Value) -> (String, String) {
    let Value::Array(parts) = content else {
        return (
            content.as_str().unwrap_or_default().to_owned(),
            String::new(),
        );
    };
    let (mut answer, mut reasoning) = (String::new(), String::new());
    for part in parts {
        match get_text(part, "/type") {
            "thinking" => reasoning += &split_content(get_field(part, "/thinking")).0,
            "reasoning" => reasoning += get_text(part, "/text"),
            _ => answer += part.as_str().unwrap_or(get_text(part, "/text")),
        }
    }
    (answer, reasoning)
}

#[derive(Default)]
pub(super) struct ChatDecoder {
    completion: Completion,
    calls: BTreeMap<u64, ToolCall>,
    /// The `extra_content` of each tool call, by index. It contains Gemini's thought signatures.
    call_extra_content: BTreeMap<u64, Value>,
    reasoning_content: String,
    reasoning_details: Vec<Value>,
    extra_content: Option<Value>,
    refusal: String,
    finish_reason: Option<String>,
    /// Whether a complete message, or the end marker of a stream, has arrived.
    has_ended: bool,
    is_stream: bool,
}

impl ChatDecoder {
    /// Applies `delta`, and returns the text that it adds to the answer. A complete message has the
    /// same format as a delta.
    fn apply_delta(&mut self, body: &Value, delta: &Value) -> String {
        let (answer, reasoning) = split_content(get_field(delta, "/content"));
        self.completion.text += &answer;
        self.completion.reasoning += &reasoning;
        self.reasoning_content += get_text(delta, "/reasoning_content");
        for detail in get_list(delta, "/reasoning_details") {
            self.merge_reasoning_detail(detail);
        }
        if let extra_content @ Value::Object(_) = get_field(delta, "/extra_content") {
            self.extra_content = Some(extra_content.clone());
        }
        // vLLM renamed this field, and some versions send both names.
        self.completion.reasoning += get_field(delta, "/reasoning_content")
            .as_str()
            .unwrap_or(get_text(delta, "/reasoning"));
        self.refusal += get_text(delta, "/refusal");
        for part in get_list(delta, "/tool_calls") {
            self.merge_tool_call(part);
        }
        if let Some(reason) = get_field(body, "/choices/0/finish_reason")
            .as_str()
            .filter(|reason| !reason.is_empty())
        {
            self.finish_reason = Some(reason.to_owned());
        }
        if get_field(body, "/usage").is_object() {
            self.completion.usage.input_tokens = get_count(body, "/usage/prompt_tokens");
            self.completion.usage.output_tokens = get_count(body, "/usage/completion_tokens");
        }
        answer
    }

    /// Appends `detail`. A stream splits one reasoning block into fragments with the same type and
    /// index.
    fn merge_reasoning_detail(&mut self, detail: &Value) {
        let has_same_field =
            |last: &Value, pointer| get_field(last, pointer) == get_field(detail, pointer);
        let is_fragment = self.is_stream && get_text(detail, "/type") != "reasoning.encrypted";
        let last = self.reasoning_details.last_mut().filter(|last| {
            is_fragment && has_same_field(last, "/type") && has_same_field(last, "/index")
        });
        let (Some(Value::Object(block)), Value::Object(fragment)) = (last, detail) else {
            return self.reasoning_details.push(detail.clone());
        };
        for (name, value) in fragment {
            match (name.as_str(), block.get_mut(name), value) {
                (_, _, Value::Null) => {}
                ("text" | "summary", Some(Value::String(joined)), Value::String(chunk)) => {
                    *joined += chunk
                }
                _ => drop(block.insert(name.clone(), value.clone())),
            }
        }
    }

    /// Returns the fields that the next request must send back unchanged.
    fn collect_provider_items(&self) -> Option<ProviderItems> {
        let calls = self.calls.iter().map(|(index, call)| {
            let mut call = json!(call);
            if let (Value::Object(fields), Some(extra_content)) =
                (&mut call, self.call_extra_content.get(index))
            {
                fields.insert("extra_content".to_owned(), extra_content.clone());
            }
            call
        });
        // DeepSeek needs `reasoning_content` back only on a message that calls tools.
        let needs_reasoning = !self.reasoning_content.is_empty() && !self.calls.is_empty();
        let fields = create_object([
            (
                "reasoning_content",
                needs_reasoning.then(|| self.reasoning_content.as_str().into()),
            ),
            (
                "reasoning_details",
                collect_non_empty(self.reasoning_details.iter().cloned()),
            ),
            ("extra_content", self.extra_content.clone()),
            (
                "tool_calls",
                (!self.call_extra_content.is_empty()).then(|| calls.collect()),
            ),
        ]);
        (!fields.is_empty()).then(|| ProviderItems {
            protocol: Protocol::Chat,
            items: vec![fields.into()],
        })
    }

    fn merge_tool_call(&mut self, part: &Value) {
        let index = get_field(part, "/index")
            .as_u64()
            .filter(|_| self.is_stream);
        let index = index.unwrap_or(self.calls.len() as u64);
        if let extra_content @ Value::Object(_) = get_field(part, "/extra_content") {
            self.call_extra_content.insert(index, extra_content.clone());
        }
        let call = self.calls.entry(index).or_default();
        for (field, pointer) in [
            (&mut call.id, "/id"),
            (&mut call.function.name, "/function/name"),
        ] {
            if field.is_empty() {
                *field += get_text(part, pointer);
            }
        }
        match get_field(part, "/function/arguments") {
            Value::Null => {}
            Value::String(arguments) => call.function.arguments += arguments,
            parsed => call.function.arguments += &parsed.to_string(),
        }
    }
}

impl Decoder for ChatDecoder {
    fn decode_body(&mut self, body: Value) {
        let message = get_field(&body, "/choices/0/message");
        self.has_ended = message.is_object();
        self.apply_delta(&body, message);
    }

    fn decode_event(&mut self, event: Value, on_text: &mut OnText<'_>) {
        self.is_stream = true;
        let chunk = self.apply_delta(&event, get_field(&event, "/choices/0/delta"));
        if !chunk.is_empty() {
            on_text(&chunk);
        }
    }

    fn end_stream(&mut self) {
        self.has_ended = true;
    }

    fn into_completion(self: Box<Self>) -> Result<Completion, ModelError> {
        let items = self.collect_provider_items();
        let reason = match self.finish_reason {
            Some(reason) => reason,
            None if self.has_ended => "stop".to_owned(),
            None => {
                return Err(create_unfinished_error(
                    self.is_stream,
                    "choices[0].message",
                ));
            }
        };
        let finish = match reason.to_ascii_lowercase().as_str() {
            _ if !self.refusal.is_empty() => FinishReason::Refused(self.refusal),
            "stop" | "tool_calls" | "eos" | "eos_token" | "end_turn" | "stop_sequence" => {
                FinishReason::Complete
            }
            "length" | "max_tokens" | "model_length" => FinishReason::CutOff,
            "content_filter" => FinishReason::Refused(reason),
            _ => FinishReason::Stopped(reason),
        };
        Ok(Completion {
            tool_calls: self.calls.into_values().collect(),
            finish,
            items,
            ..self.completion
        })
    }
}
