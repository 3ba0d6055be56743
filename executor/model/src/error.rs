//! Model request errors and their retry policy.

use std::path::PathBuf;
use std::time::Duration;

use nexa_core::error::{Coded, ErrorCode};

use crate::Usage;
use crate::reply::FAILURE_REASONS;

#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error("{variable} is not set, so there is no model endpoint")]
    EndpointUnset { variable: String },
    // The message omits the URL, which may contain a password.
    #[error("the URL in {variable} {reason}")]
    EndpointInvalid {
        variable: String,
        reason: &'static str,
    },
    #[error("{variable} is not set, and {host} requires an API key")]
    KeyUnset { variable: String, host: String },
    #[error("the key in {variable} contains characters other than visible ASCII")]
    KeyInvalid { variable: String },
    #[error("the request to {host} failed: {cause}")]
    Connection { host: String, cause: String },
    #[error("the model request timed out after {limit:.1?}")]
    Timeout { limit: Duration },
    /// An error that the provider reported, with an HTTP status or inside a successful response.
    #[error("the provider returned {}: {message}", status.map_or("an error".to_owned(), |status| format!("status {status}")))]
    Provider {
        status: Option<u16>,
        message: String,
        retry: Retry,
    },
    #[error("cannot parse the provider's response: {cause}")]
    Unreadable { cause: String },
    #[error("the provider's stream ended before the reply was complete")]
    Unfinished,
    #[error("the provider's response exceeds the limit of {} MiB", limit >> 20)]
    TooLarge { limit: usize },
    #[error("the reply was cut off at the output limit{}, after {} tokens", if *during_reasoning { " while the model was reasoning" } else { "" }, usage.output_tokens)]
    CutOff {
        usage: Usage,
        during_reasoning: bool,
    },
    #[error("the model's reply has {}", if *has_reasoning { "reasoning but no answer" } else { "no content" })]
    EmptyReply { usage: Usage, has_reasoning: bool },
    #[error("the model refused: {reason}")]
    Refused { reason: String, usage: Usage },
    #[error("the model stopped without finishing: {reason}")]
    Stopped { reason: String, usage: Usage },
    #[error("the reply is not JSON: {0}")]
    NotJson(#[source] serde_json::Error),
    #[error("the reply has the wrong shape: {0}")]
    SchemaMismatch(#[source] serde_json::Error),
    #[error("{} is not a valid recording: {cause}", path.display())]
    FixtureInvalid { path: PathBuf, cause: String },
    #[error("{} has no reply number {number} for `{key}`", path.display())]
    FixtureExhausted {
        path: PathBuf,
        key: String,
        number: usize,
    },
    #[error("cannot record replies in {}: {source}", path.display())]
    Record {
        path: PathBuf,
        source: std::io::Error,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retry {
    Never,
    WithBackoff,
    /// The provider specified the delay.
    After(Duration),
}

impl ModelError {
    /// Returns the token usage of a request that was billed without producing a valid reply.
    pub fn get_usage(&self) -> Option<Usage> {
        match self {
            Self::CutOff { usage, .. }
            | Self::EmptyReply { usage, .. }
            | Self::Refused { usage, .. }
            | Self::Stopped { usage, .. } => Some(*usage),
            _ => None,
        }
    }

    /// Returns the delay before a retry, or `None` if the error is permanent. `attempt` is the
    /// number of previous retries.
    pub fn get_retry_delay(&self, attempt: u32) -> Option<Duration> {
        let retry = match self {
            Self::Provider { retry, .. } => *retry,
            Self::Connection { .. }
            | Self::Timeout { .. }
            | Self::Unfinished
            | Self::EmptyReply { .. } => Retry::WithBackoff,
            Self::Stopped { reason, .. } if FAILURE_REASONS.contains(&reason.as_str()) => {
                Retry::WithBackoff
            }
            _ => Retry::Never,
        };
        match retry {
            Retry::Never => None,
            Retry::WithBackoff => Some(Duration::from_millis(250 << attempt.min(5))),
            Retry::After(delay) => Some(delay),
        }
    }
}

impl Coded for ModelError {
    fn code(&self) -> ErrorCode {
        match self {
            Self::EndpointUnset { .. } => ErrorCode::EndpointUnavailable,
            Self::EndpointInvalid { .. } => ErrorCode::EndpointInvalid,
            Self::KeyUnset { .. } | Self::KeyInvalid { .. } => ErrorCode::CredentialUnavailable,
            Self::Connection { .. }
            | Self::Provider { .. }
            | Self::Unreadable { .. }
            | Self::Unfinished
            | Self::EmptyReply { .. }
            | Self::TooLarge { .. }
            | Self::Stopped { .. } => ErrorCode::ProviderFailed,
            Self::Timeout { .. } => ErrorCode::ProviderTimeout,
            Self::CutOff { .. } => ErrorCode::ReplyCutOff,
            Self::Refused { .. } => ErrorCode::ModelRefused,
            Self::NotJson(_) | Self::SchemaMismatch(_) => ErrorCode::InvalidProposal,
            Self::FixtureInvalid { .. } => ErrorCode::FixtureInvalid,
            Self::FixtureExhausted { .. } => ErrorCode::FixtureExhausted,
            Self::Record { .. } => ErrorCode::RecordFailed,
        }
    }

    fn hint(&self) -> Option<String> {
        Some(match self {
            Self::EndpointUnset { variable } | Self::EndpointInvalid { variable, .. } => {
                format!(
                    "set {variable} to the endpoint's base URL, such as https://models.example/v1"
                )
            }
            Self::KeyUnset { variable, .. } | Self::KeyInvalid { variable } => {
                format!("set {variable} to your API key")
            }
            Self::Connection { cause, .. } if cause.contains("certificate") => {
                "if the server uses a private certificate authority, set SSL_CERT_FILE to its PEM file".into()
            }
            Self::Connection { .. } => {
                "check that the server is running and that the URL is correct".into()
            }
            Self::Provider {
                status: Some(401 | 403),
                ..
            } => "check that the API key is valid and has access to this model".into(),
            Self::Provider {
                status: Some(404), ..
            }
            | Self::Unreadable { .. } => {
                "check the model's name and the base URL, which usually ends in /v1".into()
            }
            Self::Provider {
                status: Some(300..=399),
                ..
            } => "redirects are not followed, because they could leak the API key; use the final URL"
                .into(),
            Self::Provider {
                status: Some(400),
                message,
                ..
            } if message.contains("max_") => {
                "if the cap is too high, lower --max-output-tokens; if the field is unsupported, set `provider.token_field` to `max_tokens` or `max_completion_tokens`"
                    .into()
            }
            Self::Provider {
                status: Some(400),
                message,
                ..
            } if message.contains("response_format") => {
                "set `provider.json_mode` to `object` or `prompt`".into()
            }
            Self::CutOff { .. } => "raise --max-output-tokens, or `budget.max_output_tokens` in nexa.json; for an agent, raise its `max_tokens`".into(),
            Self::EmptyReply { has_reasoning: true, .. } => "the server may have put the answer in `reasoning_content`; correct its reasoning parser, or disable thinking".into(),
            Self::FixtureExhausted { .. } => {
                "record again with `--record FILE` against a real model".into()
            }
            _ => return None,
        })
    }
}
