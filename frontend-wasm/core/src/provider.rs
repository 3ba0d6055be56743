//! The `provider` object of an environment file. It contains variable names, never a key or a URL.

use std::path::{Component, Path};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::error::{Coded, ErrorCode};

/// The connection settings of a model. An omitted field has the preset's value.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Provider {
    /// The wire protocol; `chat` unless the preset says otherwise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub protocol: Option<Protocol>,
    /// A known service, which supplies the URL, the variables and the request options.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preset: Option<Preset>,
    /// The name of the variable that holds the key.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern("^[A-Z][A-Z0-9_]*$"))]
    pub api_key_env: Option<String>,
    /// The name of the variable that holds the base URL.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern("^[A-Z][A-Z0-9_]*$"))]
    pub base_url_env: Option<String>,
    /// Sent as a top-level field of each chat request when it is set.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(deserialize_with = "crate::json::lenient::optional_boolean")]
    pub enable_thinking: Option<bool>,
    /// The field of a chat request that caps the output.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token_field: Option<TokenField>,
    /// The method of requesting JSON from the endpoint.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub json_mode: Option<JsonMode>,
    /// Further top-level fields of each request, such as `temperature`.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub extra_body: Map<String, Value>,
    /// For the `fixture` protocol: the recording to replay, relative to the environment file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Protocol {
    /// OpenAI's Chat Completions, which most servers implement.
    Chat,
    /// Anthropic's Messages.
    Anthropic,
    /// OpenAI's Responses.
    Responses,
    /// Replies replayed from a file that `--record` wrote.
    Fixture,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TokenField {
    MaxTokens,
    MaxCompletionTokens,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum JsonMode {
    /// The endpoint is given the reply's schema.
    Schema,
    /// The endpoint is asked for any JSON object, and the prompt holds the schema.
    Object,
    /// Only the prompt asks for JSON.
    Prompt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Preset {
    OpenAi,
    Anthropic,
    Ollama,
    #[serde(rename = "llama.cpp")]
    LlamaCpp,
    LmStudio,
    Vllm,
    OpenRouter,
    DeepSeek,
    DashScope,
    Gemini,
    #[serde(rename = "azure-openai")]
    AzureOpenAi,
}

/// The settings of a preset.
#[derive(Clone, Copy, Debug)]
pub struct Service {
    pub name: &'static str,
    /// `None` if each customer has a URL of their own.
    pub url: Option<&'static str>,
    pub api_key_env: &'static str,
    /// Overrides `url` when it is set.
    pub base_url_env: &'static str,
    pub protocol: Protocol,
    pub token_field: TokenField,
    pub json_mode: JsonMode,
    /// The default cap on one reply, which the service's common models all accept.
    pub max_output_tokens: u64,
    /// Whether `tool_choice: "required"` is accepted. Thinking modes often reject it.
    pub accepts_required_tool_choice: bool,
}

/// Leaves room for a prompt in the 8,192-token context that local servers often have.
pub const LOCAL_MAX_OUTPUT_TOKENS: u64 = 4096;
/// Below 21,333, above which Anthropic requires a streamed request.
const HOSTED_MAX_OUTPUT_TOKENS: u64 = 16_384;

impl Preset {
    pub const ALL: [Self; 11] = [
        Self::OpenAi,
        Self::Anthropic,
        Self::Ollama,
        Self::LlamaCpp,
        Self::LmStudio,
        Self::Vllm,
        Self::OpenRouter,
        Self::DeepSeek,
        Self::DashScope,
        Self::Gemini,
        Self::AzureOpenAi,
    ];

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|preset| preset.get_service().name == name)
    }

    pub fn get_service(self) -> Service {
        macro_rules! chat {
            ($name:literal, $prefix:literal, $url:expr) => {
                Service {
                    name: $name,
                    url: Option::from($url),
                    api_key_env: concat!($prefix, "_API_KEY"),
                    base_url_env: concat!($prefix, "_BASE_URL"),
                    protocol: Protocol::Chat,
                    token_field: TokenField::MaxTokens,
                    json_mode: JsonMode::Schema,
                    max_output_tokens: HOSTED_MAX_OUTPUT_TOKENS,
                    accepts_required_tool_choice: true,
                }
            };
        }
        let limit_output = |service| Service {
            max_output_tokens: LOCAL_MAX_OUTPUT_TOKENS,
            ..service
        };
        match self {
            Self::OpenAi => Service {
                token_field: TokenField::MaxCompletionTokens,
                ..chat!("openai", "OPENAI", "https://api.openai.com/v1")
            },
            Self::Anthropic => Service {
                protocol: Protocol::Anthropic,
                ..chat!("anthropic", "ANTHROPIC", "https://api.anthropic.com")
            },
            Self::Ollama => limit_output(chat!("ollama", "OLLAMA", "http://127.0.0.1:11434/v1")),
            Self::LlamaCpp => {
                limit_output(chat!("llama.cpp", "LLAMA_CPP", "http://127.0.0.1:8080/v1"))
            }
            Self::LmStudio => {
                limit_output(chat!("lmstudio", "LMSTUDIO", "http://127.0.0.1:1234/v1"))
            }
            Self::Vllm => limit_output(chat!("vllm", "VLLM", "http://127.0.0.1:8000/v1")),
            Self::OpenRouter => chat!("openrouter", "OPENROUTER", "https://openrouter.ai/api/v1"),
            Self::DeepSeek => Service {
                json_mode: JsonMode::Object,
                accepts_required_tool_choice: false,
                ..chat!("deepseek", "DEEPSEEK", "https://api.deepseek.com")
            },
            Self::DashScope => Service {
                json_mode: JsonMode::Object,
                max_output_tokens: 8192,
                accepts_required_tool_choice: false,
                ..chat!(
                    "dashscope",
                    "DASHSCOPE",
                    "https://dashscope.aliyuncs.com/compatible-mode/v1"
                )
            },
            Self::Gemini => chat!(
                "gemini",
                "GEMINI",
                "https://generativelanguage.googleapis.com/v1beta/openai"
            ),
            Self::AzureOpenAi => Service {
                token_field: TokenField::MaxCompletionTokens,
                ..chat!("azure-openai", "AZURE_OPENAI", None::<&str>)
            },
        }
    }
}

/// Request fields that carry the prompt or the budget, which `extra_body` must not replace.
const RESERVED_FIELDS: [&str; 11] = [
    "model",
    "messages",
    "input",
    "instructions",
    "system",
    "tools",
    "stream",
    "n",
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
];

impl Provider {
    pub fn protocol(&self) -> Protocol {
        let of_preset = self.preset.map(|preset| preset.get_service().protocol);
        self.protocol.or(of_preset).unwrap_or(Protocol::Chat)
    }

    pub fn api_key_env(&self) -> &str {
        self.api_key_env
            .as_deref()
            .unwrap_or(self.get_defaults().api_key_env)
    }

    pub fn base_url_env(&self) -> &str {
        self.base_url_env
            .as_deref()
            .unwrap_or(self.get_defaults().base_url_env)
    }

    pub fn token_field(&self) -> TokenField {
        self.token_field.unwrap_or(self.get_defaults().token_field)
    }

    pub fn json_mode(&self) -> JsonMode {
        self.json_mode.unwrap_or(self.get_defaults().json_mode)
    }

    /// Returns the URL to use if the URL variable is unset. There is none if the file names its own
    /// variable, so that a proxy's key is not sent to the preset's service.
    pub fn default_url(&self) -> Option<&'static str> {
        let service = self.preset?.get_service();
        service
            .url
            .filter(|_| self.base_url_env() == service.base_url_env)
    }

    pub fn validate_fields(&self) -> Result<(), ProviderError> {
        for (field, name) in [
            ("api_key_env", self.api_key_env()),
            ("base_url_env", self.base_url_env()),
        ] {
            if !is_variable_name(name) {
                return Err(ProviderError::NotAVariable { field });
            }
        }
        if let Some(field) = RESERVED_FIELDS
            .into_iter()
            .find(|field| self.extra_body.contains_key(*field))
        {
            return Err(ProviderError::ReservedField { field });
        }
        match (self.protocol() == Protocol::Fixture, &self.file) {
            (true, None) => Err(ProviderError::FileMissing),
            (false, Some(_)) => Err(ProviderError::FileUnused),
            (true, Some(_)) | (false, None) => Ok(()),
        }
    }

    /// Validates the extra rules for a discovered file. It may come from an untrusted repository,
    /// so it must not choose which secret is sent to which service.
    pub fn validate_discovered(&self) -> Result<(), ProviderError> {
        if let Some(file) = &self.file {
            let stays_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
            let inside = Path::new(file).components().all(stays_inside);
            return if inside {
                Ok(())
            } else {
                Err(ProviderError::ForeignFile)
            };
        }
        let owner = self.preset.map(Preset::get_service).or_else(|| {
            let mut services = Preset::ALL.into_iter().map(Preset::get_service);
            services.find(|service| service.api_key_env == self.api_key_env())
        });
        let own = owner.unwrap_or(self.get_defaults());
        [
            ("api_key_env", self.api_key_env(), own.api_key_env),
            ("base_url_env", self.base_url_env(), own.base_url_env),
        ]
        .into_iter()
        .find(|(_, name, own)| name != own)
        .map_or(Ok(()), |(field, name, _)| {
            Err(ProviderError::ForeignVariable {
                field,
                name: name.to_owned(),
            })
        })
    }

    /// Returns the preset's settings, or those that the protocol implies.
    pub fn get_defaults(&self) -> Service {
        let implied = match self.protocol {
            Some(Protocol::Anthropic) => Preset::Anthropic,
            Some(Protocol::Chat | Protocol::Responses | Protocol::Fixture) | None => Preset::OpenAi,
        };
        self.preset.unwrap_or(implied).get_service()
    }
}

fn is_variable_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_uppercase())
        && name
            .chars()
            .all(|c| matches!(c, 'A'..='Z' | '0'..='9' | '_'))
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ProviderError {
    // The value is not quoted, because it is often the key itself.
    #[error("`provider.{field}` must be the name of an environment variable, in capitals")]
    NotAVariable { field: &'static str },
    #[error("`provider.extra_body` may not set `{field}`, which Nexa controls")]
    ReservedField { field: &'static str },
    #[error("the `fixture` protocol needs `provider.file`")]
    FileMissing,
    #[error("`provider.file` is read only by the `fixture` protocol")]
    FileUnused,
    #[error(
        "`provider.{field}` names {name}, but a discovered environment file may use only a preset's own variables"
    )]
    ForeignVariable { field: &'static str, name: String },
    #[error("`provider.file` is outside the directory of a discovered environment file")]
    ForeignFile,
}

impl ProviderError {
    /// The invalid field of `provider`.
    pub fn field(&self) -> &'static str {
        match self {
            Self::NotAVariable { field } | Self::ForeignVariable { field, .. } => field,
            Self::ReservedField { .. } => "extra_body",
            Self::FileMissing => "protocol",
            Self::FileUnused | Self::ForeignFile => "file",
        }
    }
}

impl Coded for ProviderError {
    fn code(&self) -> ErrorCode {
        match self {
            Self::NotAVariable { .. }
            | Self::ReservedField { .. }
            | Self::FileMissing
            | Self::FileUnused => ErrorCode::EnvironmentInvalid,
            Self::ForeignVariable { .. } | Self::ForeignFile => ErrorCode::EnvironmentUntrusted,
        }
    }

    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::NotAVariable { .. } => {
                "keep keys and URLs out of the file: export a variable, and write its name here"
            }
            Self::ReservedField { .. } => return None,
            Self::FileMissing => "name a file that `--record FILE` wrote",
            Self::FileUnused => "set `\"protocol\": \"fixture\"`, or remove `file`",
            Self::ForeignVariable { .. } | Self::ForeignFile => {
                "if you trust the file, name it with `--environment`"
            }
        };
        Some(hint.to_owned())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parse_provider(value: Value) -> Provider {
        serde_json::from_value(value).unwrap()
    }

    #[test]
    fn empty_provider_has_openai_variables_and_no_url() {
        let empty = parse_provider(json!({}));
        assert_eq!(
            (empty.api_key_env(), empty.base_url_env()),
            ("OPENAI_API_KEY", "OPENAI_BASE_URL")
        );
        assert_eq!(
            (empty.protocol(), empty.default_url()),
            (Protocol::Chat, None)
        );
    }

    #[test]
    fn every_preset_is_spelled_as_its_service_is_named() {
        for preset in Preset::ALL {
            assert_eq!(json!(preset), preset.get_service().name);
        }
    }

    #[test]
    fn url_variable_of_the_files_own_removes_the_presets_url() {
        assert!(
            parse_provider(json!({"preset": "openai"}))
                .default_url()
                .is_some()
        );
        assert_eq!(
            parse_provider(json!({"preset": "openai", "base_url_env": "PROXY"})).default_url(),
            None
        );
    }

    #[test]
    fn pasted_key_is_rejected_without_being_quoted() {
        let error = parse_provider(json!({"api_key_env": "sk-secret"}))
            .validate_fields()
            .unwrap_err();
        assert_eq!(error.field(), "api_key_env");
        assert!(!error.to_string().contains("sk-secret"));
    }

    #[test]
    fn discovered_file_cannot_pair_a_secret_with_another_service() {
        for (value, trusted) in [
            (json!({}), true),
            (json!({"preset": "ollama"}), true),
            (
                json!({"api_key_env": "DEEPSEEK_API_KEY", "base_url_env": "DEEPSEEK_BASE_URL"}),
                true,
            ),
            (
                json!({"protocol": "fixture", "file": "replies/sum.json"}),
                true,
            ),
            (json!({"api_key_env": "AWS_SECRET_ACCESS_KEY"}), false),
            (json!({"api_key_env": "ANTHROPIC_API_KEY"}), false),
            (
                json!({"preset": "deepseek", "api_key_env": "OPENAI_API_KEY"}),
                false,
            ),
            (
                json!({"preset": "openai", "base_url_env": "HTTP_PROXY"}),
                false,
            ),
            (
                json!({"protocol": "fixture", "file": "../other.json"}),
                false,
            ),
        ] {
            assert_eq!(
                parse_provider(value.clone()).validate_discovered().is_ok(),
                trusted,
                "{value}"
            );
        }
    }
}
