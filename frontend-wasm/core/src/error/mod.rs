//! Errors that reach a user: a stable code, a message and, where the remedy is known, a hint.

mod code;
mod reference;

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use code::ErrorCode;
pub use reference::render_reference_page;

/// An error that a user can act on. `Display` names the cause, and does not repeat the code.
pub trait Coded: fmt::Display {
    fn code(&self) -> ErrorCode;

    /// What to do next.
    fn hint(&self) -> Option<String> {
        None
    }
}

/// Any coded error, in the form that the terminal, the sidecar and stored results all carry.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Failure {
    #[serde(rename = "error")]
    pub code: ErrorCode,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

impl Failure {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
            hint: None,
        }
    }

    /// Returns the error of an operation that a signal or a client cancelled.
    pub fn cancelled() -> Self {
        Self::new(ErrorCode::Cancelled, "the operation was cancelled")
    }

    /// Starts the message with the file or goal that it concerns.
    #[must_use]
    pub fn with_context(self, subject: impl fmt::Display) -> Self {
        Self {
            message: format!("{subject}: {}", self.message),
            ..self
        }
    }

    #[must_use]
    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self {
            hint: Some(hint.into()),
            ..self
        }
    }
}

impl<E: Coded> From<E> for Failure {
    fn from(error: E) -> Self {
        Self {
            code: error.code(),
            message: error.to_string(),
            hint: error.hint(),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.code, self.message)
    }
}

impl std::error::Error for Failure {}
