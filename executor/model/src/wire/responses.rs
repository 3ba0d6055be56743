//! The OpenAI Responses protocol, without server-side state.

use nexa_core::provider::Protocol;
use serde_json::{Map, Value, json};

use super::{
    Decoder, Dialect, OnText, ResponseFormat, collect_non_empty, create_object,
    create_unfinished_error, get_count, get_field, get_list, get_text,
};
use crate::reply::{Completion, FinishReason};
use crate::{Message, ModelError, ProviderItems, Request, ToolCall};

pub(super) fn create_body(dialect: &Dialect, request: &Request) -> Map<String, Value> {
    let system = dialect.create_system_text(request);
    // This is a message instead of `instructions`, because JSON mode requires the word "JSON" in
    // `input`.
    let system = (!system.is_empty()).then(|| json!({"role": "system", "content": system}));
    let tools = collect_non_empty(request.get_offered_tools().iter().map(|tool| {
        json!({"type": "function", "name": tool.name, "description": tool.description, "parameters": tool.parameters, "strict": false})
    }));
    let format = match dialect.select_format(request) {
        ResponseFormat::Text => None,
        ResponseFormat::Object => Some(json!({"type": "json_object"})),
        ResponseFormat::Schema {
            name,
            schema,
            strict,
        } => Some(json!({"type": "json_schema", "name": name, "strict": strict, "schema": schema})),
    };
    create_object([
        (
            "input",
            Some(
                system
                    .into_iter()
                    .chain(request.messages.iter().flat_map(convert_to_items))
                    .collect(),
            ),
        ),
        (
            "max_output_tokens",
            request.max_output_tokens.map(Value::from),
        ),
        ("tools", tools),
        (
            "tool_choice",
            dialect
                .sends_required_tool_choice(request)
                .then(|| "required".into()),
        ),
        ("text", format.map(|format| json!({"format": format}))),
        ("store", Some(false.into())),
        ("include", Some(json!(["reasoning.encrypted_content"]))),
    ])
}

fn convert_to_items(message: &Message) -> Vec<Value> {
    if let Some(items) = message.get_provider_items(Protocol::Responses) {
        return items.to_vec();
    }
    if let Some(id) = &message.tool_call_id {
        return vec![
            json!({"type": "function_call_output", "call_id": id, "output": message.content}),
        ];
    }
    let content = if message.images.is_empty() {
        message.content.as_str().into()
    } else {
        let images = message
            .images
            .iter()
            .map(|url| json!({"type": "input_image", "image_url": url, "detail": "auto"}));
        [json!({"type": "input_text", "text": message.content})]
            .into_iter()
            .chain(images)
            .collect::<Value>()
    };
    let text_item = (content != "" || message.tool_calls.is_empty())
        .then(|| json!({"role": message.role, "content": content}));
    let calls = message.tool_calls.iter().map(|call| {
        json!({"type": "function_call", "call_id": call.id, "name": call.function.name, "arguments": call.function.arguments})
    });
    text_item.into_iter().chain(calls).collect()
}

/// Decodes only the last event of a stream, which contains the complete response.
#[derive(Default)]
pub(super) struct ResponseDecoder {
    response: Value,
    is_stream: bool,
}

impl Decoder for ResponseDecoder {
    fn decode_body(&mut self, body: Value) {
        self.response = body;
    }

    fn decode_event(&mut self, event: Value, on_text: &mut OnText<'_>) {
        self.is_stream = true;
        match get_text(&event, "/type") {
            "response.output_text.delta" => on_text(get_text(&event, "/delta")),
            "response.completed" | "response.incomplete" | "response.failed" => {
                self.response = get_field(&event, "/response").clone()
            }
            _ => {}
        }
    }

    fn into_completion(self: Box<Self>) -> Result<Completion, ModelError> {
        let response = &self.response;
        let finish = match (
            get_text(response, "/status"),
            get_text(response, "/incomplete_details/reason"),
        ) {
            ("", _) => return Err(create_unfinished_error(self.is_stream, "status")),
            ("completed", _) => FinishReason::Complete,
            (_, "max_output_tokens") => FinishReason::CutOff,
            (_, reason @ "content_filter") => FinishReason::Refused(reason.to_owned()),
            (status, _) => FinishReason::Stopped(status.to_owned()),
        };
        let items = get_list(response, "/output");
        let mut completion = Completion {
            finish,
            items: Some(ProviderItems {
                protocol: Protocol::Responses,
                items: items.to_vec(),
            }),
            ..Completion::default()
        };
        completion.usage.input_tokens = get_count(response, "/usage/input_tokens");
        completion.usage.output_tokens = get_count(response, "/usage/output_tokens");
        for item in items {
            if get_text(item, "/type") == "function_call" {
                completion.tool_calls.push(ToolCall::new(
                    get_text(item, "/call_id"),
                    get_text(item, "/name"),
                    get_text(item, "/arguments"),
                ));
            }
            // A model can send commentary messages before its answer.
            let is_answer = get_text(item, "/phase") != "commentary";
            for part in get_list(item, "/summary")
                .iter()
                .chain(get_list(item, "/content"))
            {
                match get_text(part, "/type") {
                    "output_text" if is_answer => completion.text += get_text(part, "/text"),
                    "output_text" | "summary_text" | "reasoning_text" => {
                        completion.reasoning += get_text(part, "/text")
                    }
                    "refusal" => {
                        completion.finish =
                            FinishReason::Refused(get_text(part, "/refusal").to_owned())
                    }
                    _ => {}
                }
            }
        }
        Ok(completion)
    }
}
