//! The two languages.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use crate::detection::{is_empty_source, is_library_path};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Language {
    /// Programs of goals.
    #[serde(rename = "3.0")]
    Open,
    /// Programs of agents and flows.
    #[serde(rename = "2.4")]
    Agent,
}
