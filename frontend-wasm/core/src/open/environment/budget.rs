//! Limits on model calls, tokens and time.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Coded, ErrorCode};

const MAX_MODEL_CALLS: u32 = 100;
const MAX_TIMEOUT_SECONDS: f64 = 3600.0;

/// Limits on model calls, tokens and time. In an environment file they apply to each goal. In a
/// request they are shared by all of its goals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "an object")]
pub struct Budget {
    pub max_model_calls: Option<u32>,
    /// Input and output tokens together.
    pub max_tokens: Option<u64>,
    /// The tokens of one reply. The default depends on the provider.
    pub max_output_tokens: Option<u64>,
    pub timeout_seconds: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum BudgetError {
    #[error("`{field}` is {value}, but must be {range}")]
    OutOfRange {
        field: &'static str,
        value: f64,
        range: &'static str,
    },
    #[error("`{field}` must not exceed the operator's limit of {limit}")]
    AboveOperatorLimit { field: &'static str, limit: f64 },
}

impl Coded for BudgetError {
    fn code(&self) -> ErrorCode {
        ErrorCode::BudgetInvalid
    }
}

impl Budget {
    /// The largest budget that a file may set if the user did not name that file.
    pub(super) const DISCOVERED_CEILING: Self = Self {
        max_model_calls: Some(20),
        max_tokens: Some(1_000_000),
        max_output_tokens: Some(65_536),
        timeout_seconds: Some(MAX_TIMEOUT_SECONDS),
    };

    pub fn validate_ranges(&self) -> Result<(), BudgetError> {
        let ranges = [
            (0.0..=f64::from(MAX_MODEL_CALLS), "from 0 to 100"),
            (1.0..=f64::MAX, "above 0"),
            (1.0..=f64::MAX, "above 0"),
            (
                f64::MIN_POSITIVE..=MAX_TIMEOUT_SECONDS,
                "above 0 and at most 3600",
            ),
        ];
        for ((field, value), (valid_values, range)) in self.list_fields().into_iter().zip(ranges) {
            if let Some(value) = value.filter(|value| !valid_values.contains(value)) {
                return Err(BudgetError::OutOfRange {
                    field,
                    value,
                    range,
                });
            }
        }
        Ok(())
    }

    /// Returns the name of the first field that exceeds its value in `ceiling`, with that value.
    pub fn find_excess(&self, ceiling: &Self) -> Option<(&'static str, f64)> {
        self.list_fields()
            .into_iter()
            .zip(ceiling.list_fields())
            .find_map(|((field, value), (_, limit))| (value? > limit?).then_some((field, limit?)))
    }

    /// Returns this budget, with each unset field taken from `defaults`.
    #[must_use]
    pub fn with_defaults(self, defaults: Self) -> Self {
        Self {
            max_model_calls: self.max_model_calls.or(defaults.max_model_calls),
            max_tokens: self.max_tokens.or(defaults.max_tokens),
            max_output_tokens: self.max_output_tokens.or(defaults.max_output_tokens),
            timeout_seconds: self.timeout_seconds.or(defaults.timeout_seconds),
        }
    }

    fn list_fields(&self) -> [(&'static str, Option<f64>); 4] {
        [
            ("max_model_calls", self.max_model_calls.map(f64::from)),
            ("max_tokens", self.max_tokens.map(|tokens| tokens as f64)),
            (
                "max_output_tokens",
                self.max_output_tokens.map(|tokens| tokens as f64),
            ),
            ("timeout_seconds", self.timeout_seconds),
        ]
    }
}
