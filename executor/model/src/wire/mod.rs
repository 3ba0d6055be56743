//! Request encoding and response decoding for the three wire protocols.
//!
//! Compatible servers differ in which fields they omit or set to null, so decoding is lenient. A
//! stream that ends without a finish reason or an end marker is an error.

mod anthropic;
mod chat;
mod responses;
mod strict;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use nexa_core::provider::{JsonMode, Preset, Protocol, Provider, TokenField};
use serde_json::{Map, Value, json};

use crate::reply::Completion;
use crate::{ModelError, Request, Retry};

/// A callback that receives each chunk of a reply's text.
pub(crate) type OnText<'a> = dyn FnMut(&str) + Send + 'a;

/// Builds a completion from one body or from a stream of events. The transport has already rejected
/// any that contains an error.
pub(crate) trait Decoder: Send {
    fn decode_body(&mut self, body: Value);
    fn decode_event(&mut self, event: Value, on_text: &mut OnText<'_>);
    /// Receives the `[DONE]` marker of a stream.
    fn end_stream(&mut self) {}
    fn into_completion(self: Box<Self>) -> Result<Completion, ModelError>;
}

/// A wire protocol with the options of one provider.
#[derive(Clone, Debug)]
pub(crate) struct Dialect {
    pub protocol: Protocol,
    wire: WireProtocol,
    token_field: TokenField,
    json_mode: JsonMode,
    extra_body: Map<String, Value>,
    /// Shared by clones, and set once the endpoint is known to reject a required tool choice.
    rejects_required_tool_choice: Arc<AtomicBool>,
}

#[derive(Clone, Copy, Debug)]
enum WireProtocol {
    Chat,
    Anthropic,
    Responses,
}

impl Dialect {
    /// Returns `None` for the `fixture` protocol, which sends no requests.
    pub fn from_provider(provider: &Provider) -> Option<Self> {
        let wire = match provider.protocol() {
            Protocol::Chat => WireProtocol::Chat,
            Protocol::Anthropic => WireProtocol::Anthropic,
            Protocol::Responses => WireProtocol::Responses,
            Protocol::Fixture => return None,
        };
        let mut extra_body = Map::new();
        if let (WireProtocol::Chat, Some(thinking)) = (wire, provider.enable_thinking) {
            extra_body.insert("enable_thinking".into(), thinking.into());
        }
        if provider.preset == Some(Preset::OpenRouter) {
            // Without this option, OpenRouter may route to a host that ignores the schema.
            extra_body.insert("provider".into(), json!({"require_parameters": true}));
        }
        merge_objects(&mut extra_body, &provider.extra_body);
        Some(Self {
            protocol: provider.protocol(),
            wire,
            token_field: provider.token_field(),
            json_mode: provider.json_mode(),
            extra_body,
            rejects_required_tool_choice: Arc::new(
                (!provider.get_defaults().accepts_required_tool_choice).into(),
            ),
        })
    }

    fn sends_required_tool_choice(&self, request: &Request) -> bool {
        request.requires_tool() && !self.rejects_required_tool_choice.load(Ordering::Relaxed)
    }

    /// Returns whether `error` rejects the required tool choice of `request`. If so, later requests
    /// omit it.
    pub fn record_tool_choice_rejection(&self, request: &Request, error: &ModelError) -> bool {
        let is_rejection = request.requires_tool()
            && matches!(error, ModelError::Provider { status: Some(400 | 404 | 422), message, .. } if message.contains("tool_choice"));
        self.rejects_required_tool_choice
            .fetch_or(is_rejection, Ordering::Relaxed);
        is_rejection
    }

    pub fn build_request(
        &self,
        http_client: &reqwest::Client,
        base_url: &str,
        request: &Request,
        is_stream: bool,
    ) -> reqwest::RequestBuilder {
        let (http_request, mut body) = match self.wire {
            WireProtocol::Chat => (
                http_client.post(format!("{base_url}/chat/completions")),
                chat::create_body(self, request, is_stream),
            ),
            WireProtocol::Responses => (
                http_client.post(format!("{base_url}/responses")),
                responses::create_body(self, request),
            ),
            WireProtocol::Anthropic => {
                let url = format!(
                    "{}/v1/messages",
                    base_url.strip_suffix("/v1").unwrap_or(base_url)
                );
                (
                    http_client
                        .post(url)
                        .header("anthropic-version", anthropic::API_VERSION),
                    anthropic::create_body(self, request),
                )
            }
        };
        body.insert("model".into(), request.model.as_str().into());
        if is_stream {
            body.insert("stream".into(), true.into());
        }
        merge_objects(&mut body, &self.extra_body);
        http_request.json(&body)
    }

    pub fn create_decoder(&self) -> Box<dyn Decoder> {
        match self.wire {
            WireProtocol::Chat => Box::<chat::ChatDecoder>::default(),
            WireProtocol::Anthropic => Box::<anthropic::MessageDecoder>::default(),
            WireProtocol::Responses => Box::<responses::ResponseDecoder>::default(),
        }
    }

    /// Selects the strictest response format that the endpoint supports for `request.schema`.
    fn select_format<'a>(&self, request: &'a Request) -> ResponseFormat<'a> {
        let Some(schema) = &request.schema else {
            return ResponseFormat::Text;
        };
        let name = request.schema_name.as_deref().unwrap_or("nexa_response");
        let strict = strict::can_enforce(schema);
        match (self.json_mode, self.wire) {
            // Every JSON mode makes the model write an object.
            _ if schema.get("type").is_some_and(|root| root != "object") => ResponseFormat::Text,
            (JsonMode::Schema, _) if strict => ResponseFormat::Schema {
                name,
                schema,
                strict,
            },
            (JsonMode::Prompt, _) | (_, WireProtocol::Anthropic) => ResponseFormat::Text,
            (JsonMode::Schema, _) if schema.is_object() => ResponseFormat::Schema {
                name,
                schema,
                strict,
            },
            (JsonMode::Schema | JsonMode::Object, _) => ResponseFormat::Object,
        }
    }

    /// Returns the system prompt, with instructions for any constraint that the endpoint does not
    /// enforce. Some endpoints reject their JSON mode unless a message contains the word "JSON".
    fn create_system_text(&self, request: &Request) -> String {
        let texts = request.messages.iter().map(|message| &message.content);
        let mentions_json = || {
            texts
                .chain([&request.system])
                .any(|text| text.contains("JSON"))
        };
        let is_enforced = matches!(
            self.select_format(request),
            ResponseFormat::Schema { strict: true, .. }
        );
        let instruction = match &request.schema {
            _ if request.requires_tool() && !self.sends_required_tool_choice(request) => {
                "Call one of the tools now.".to_owned()
            }
            Some(schema) if schema.is_object() && !is_enforced => {
                format!("Reply with only JSON that matches this schema: {schema}")
            }
            Some(_) if !mentions_json() => "Reply with only JSON.".to_owned(),
            Some(_) | None => return request.system.clone(),
        };
        format!("{}\n\n{instruction}", request.system)
            .trim_start()
            .to_owned()
    }
}

enum ResponseFormat<'a> {
    Text,
    Object,
    Schema {
        name: &'a str,
        schema: &'a Value,
        strict: bool,
    },
}

/// Merges `extra` into `target` recursively, so that a nested option does not remove its siblings.
fn merge_objects(target: &mut Map<String, Value>, extra: &Map<String, Value>) {
    for (name, value) in extra {
        match (target.get_mut(name), value) {
            (Some(Value::Object(target)), Value::Object(extra)) => merge_objects(target, extra),
            _ => drop(target.insert(name.clone(), value.clone())),
        }
    }
}

/// Parses a provider's error object. `transient_retry` is the retry policy if the error is
/// transient.
pub(crate) fn parse_provider_error(
    status: Option<u16>,
    error: &Value,
    transient_retry: Retry,
) -> ModelError {
    let error_names = [get_text(error, "/code"), get_text(error, "/type")];
    let has_any_name =
        |expected_names: &[&str]| error_names.iter().any(|name| expected_names.contains(name));
    let status = status.or_else(|| u16::try_from(get_field(error, "/code").as_u64()?).ok());
    let is_transient = matches!(status, Some(408 | 409 | 429 | 500..))
        || has_any_name(&[
            "server_error",
            "api_error",
            "overloaded_error",
            "timeout_error",
            "rate_limit_error",
            "rate_limit_exceeded",
        ]);
    let message = error.as_str().or(get_field(error, "/message").as_str());
    let mut message = message.map_or_else(|| error.to_string(), str::to_owned);
    // OpenRouter's message is generic, and the upstream provider's message is in the metadata.
    match get_field(error, "/metadata/raw") {
        Value::Null => {}
        Value::String(raw) => message += &format!(": {raw}"),
        raw => message += &format!(": {raw}"),
    }
    ModelError::Provider {
        status,
        message,
        retry: if is_transient && !has_any_name(&["insufficient_quota"]) {
            transient_retry
        } else {
            Retry::Never
        },
    }
}

/// Creates a JSON object from `fields`, omitting those that are `None`.
fn create_object<const N: usize>(fields: [(&str, Option<Value>); N]) -> Map<String, Value> {
    let present_fields = fields
        .into_iter()
        .filter_map(|(name, value)| Some((name.to_owned(), value?)));
    present_fields.collect()
}

fn collect_non_empty(items: impl Iterator<Item = Value>) -> Option<Value> {
    let items: Vec<_> = items.collect();
    (!items.is_empty()).then(|| items.into())
}

fn get_field<'a>(value: &'a Value, pointer: &str) -> &'a Value {
    value.pointer(pointer).unwrap_or(&Value::Null)
}

fn get_text<'a>(value: &'a Value, pointer: &str) -> &'a str {
    get_field(value, pointer).as_str().unwrap_or_default()
}

fn get_list<'a>(value: &'a Value, pointer: &str) -> &'a [Value] {
    get_field(value, pointer)
        .as_array()
        .map_or(&[], Vec::as_slice)
}

fn get_count(value: &Value, pointer: &str) -> u64 {
    get_field(value, pointer).as_u64().unwrap_or_default()
}

/// Creates the error for a response without a finish reason.
fn create_unfinished_error(is_stream: bool, missing_field: &str) -> ModelError {
    if is_stream {
        ModelError::Unfinished
    } else {
        ModelError::Unreadable {
            cause: format!("missing field `{missing_field}`"),
        }
    }
}
