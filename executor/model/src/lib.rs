//! One client for the Chat Completions, Anthropic Messages and Responses protocols, and for
//! recorded replies. This crate does not depend on goals or agents.

mod address;
mod client;
mod endpoint;
mod error;
mod reasoning;
mod recording;
mod reply;
mod request;
mod secret;
mod transport;
mod usage;
mod wire;

pub use client::Client;
pub use endpoint::{DefaultLimits, Endpoint, ProcessVariables, Variables};
pub use error::{ModelError, Retry};
pub use reply::{Reply, extract_json};
pub use request::{
    FunctionCall, Message, ProviderItems, Request, Role, Tool, ToolCall, ToolChoice,
};
pub use secret::Secret;
#[doc(hidden)]
pub use transport::decode_response_text;
pub use transport::{create_http_client_builder, format_error_chain};
pub use usage::Usage;
