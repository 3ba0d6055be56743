//! The resource limits of one run.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::AgentError;

const MIN_TOOL_OUTPUT_CHARS: usize = 256;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RunLimits {
    /// Seconds from the creation of the run, including waits for approval and time before a resume.
    pub timeout: f64,
    pub max_model_calls: u32,
    pub max_tool_calls: u32,
    pub max_tokens: Option<u64>,
    /// The retry count for each request and, separately, for the run's invalid outputs.
    pub retries: u32,
    pub max_tool_output_chars: usize,
    pub artifact_directory: PathBuf,
}

impl Default for RunLimits {
    fn default() -> Self {
        Self {
            timeout: 600.0,
            max_model_calls: 20,
            max_tool_calls: 10,
            max_tokens: None,
            retries: 2,
            max_tool_output_chars: 16_000,
            artifact_directory: ".nexa/artifacts".into(),
        }
    }
}

impl RunLimits {
    pub(crate) fn validate_ranges(&self) -> Result<(), AgentError> {
        let message = if !self.timeout.is_finite() || self.timeout <= 0.0 {
            format!(
                "`timeout` must be a positive number of seconds, got {}",
                self.timeout
            )
        } else if self.max_model_calls == 0 {
            "`max_model_calls` must be at least 1, got 0".to_owned()
        } else if self.max_tokens == Some(0) {
            "`max_tokens` must be at least 1, got 0".to_owned()
        } else if self.max_tool_output_chars < MIN_TOOL_OUTPUT_CHARS {
            format!(
                "`max_tool_output_chars` must be at least {MIN_TOOL_OUTPUT_CHARS}, got {}",
                self.max_tool_output_chars
            )
        } else {
            return Ok(());
        };
        Err(AgentError::Limits(message))
    }
}
