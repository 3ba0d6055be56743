//! Results and errors as JavaScript values.

use nexa_core::agent::CompilationError;
use nexa_core::diagnostic::{ReportedDiagnostic, Severity};
use nexa_core::error::{Coded, ErrorCode, Failure};
use serde::Serialize;
use serde_wasm_bindgen::Serializer;
use wasm_bindgen::JsValue;

pub type JsResult = Result<JsValue, ThrownError>;

/// Converts `value` to plain objects with `null` for `None`, equal to the CLI's parsed JSON.
pub fn to_js(value: &impl Serialize) -> JsResult {
    let converted = value.serialize(&Serializer::json_compatible());
    converted.map_err(|error| Failure::new(ErrorCode::InternalError, error.to_string()).into())
}

pub fn invalid_argument(message: String) -> Failure {
    Failure::new(ErrorCode::InvalidArgument, message)
}

#[derive(Serialize)]
pub struct ThrownError {
    failure: Failure,
    diagnostics: Vec<ReportedDiagnostic>,
}

impl ThrownError {
    /// Returns an error that describes the first error in `diagnostics`.
    pub fn from_diagnostics(diagnostics: Vec<ReportedDiagnostic>) -> Self {
        let first = diagnostics
            .iter()
            .find(|diagnostic| diagnostic.severity == Severity::Error);
        let failure = match first {
            Some(error) => Failure {
                code: error.code,
                message: format!("line {}: {}", error.span.line, error.message),
                hint: error.hint.clone(),
            },
            None => Failure::new(
                ErrorCode::InternalError,
                "the source was refused without a reason",
            ),
        };
        Self {
            failure,
            diagnostics,
        }
    }
}

impl From<Failure> for ThrownError {
    fn from(failure: Failure) -> Self {
        Self {
            failure,
            diagnostics: Vec::new(),
        }
    }
}

impl From<CompilationError> for ThrownError {
    fn from(error: CompilationError) -> Self {
        Self {
            failure: Failure {
                hint: error.hint(),
                ..Failure::new(error.code, error.message)
            },
            diagnostics: error.diagnostics,
        }
    }
}

impl From<ThrownError> for JsValue {
    fn from(thrown: ThrownError) -> Self {
        to_js(&thrown).unwrap_or_default()
    }
}
