//! The outcome of one case.

use std::time::Duration;

use nexa_core::error::{Coded, ErrorCode};
use serde::Deserialize;

#[derive(Clone, Debug)]
pub struct CaseRun {
    pub outcome: Outcome,
    /// The last 16 KiB of the case's merged stdout and stderr.
    pub log: String,
    pub elapsed: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The result, as JSON text.
    Returned(String),
    Raised(RaisedException),
    Failed(ExecutionError),
}

/// An exception that propagated out of the entry point. The candidate controls every field.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct RaisedException {
    pub class: String,
    /// The base classes, in method resolution order.
    pub bases: Vec<String>,
    pub message: String,
    /// The line of the innermost traceback frame in the candidate's source.
    pub line: Option<u32>,
    pub traceback: String,
}

impl RaisedException {
    /// Returns whether `except class:` would catch this exception. A module prefix is ignored.
    pub fn is_instance_of(&self, class: &str) -> bool {
        let class = class.rsplit_once('.').map_or(class, |(_, name)| name);
        self.class == class || self.bases.iter().any(|base| base == class)
    }
}

/// An abnormal termination of a case. These messages are also sent to the model as feedback.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ExecutionError {
    #[error("still running after {seconds} s")]
    Timeout { seconds: u32 },
    #[error("printed or returned more than {kib} KiB")]
    OutputLimit { kib: u32 },
    #[error("used more than {mib} MiB of memory")]
    MemoryLimit { mib: u32 },
    #[error("started more than {processes} processes or threads")]
    ProcessLimit { processes: u32 },
    #[error("the code or the input is larger than {mib} MiB")]
    InputLimit { mib: usize },
    #[error("exited with status {status}")]
    Exited { status: i32 },
    #[error("was killed by signal {signal}")]
    Killed { signal: i32 },
    #[error("exited without returning a result")]
    MissingResult,
    #[error("the result is not JSON: {cause}")]
    InvalidResult { cause: String },
    #[error("{cause}")]
    Mistyped { cause: String },
    #[error("interfered with the sandbox: {cause}")]
    Tampering { cause: String },
}

impl ExecutionError {
    /// Returns whether to skip the candidate's remaining cases, because they would fail slowly or
    /// cannot run.
    pub fn aborts_remaining_cases(&self) -> bool {
        match self {
            Self::Timeout { .. } | Self::MemoryLimit { .. } | Self::Tampering { .. } => true,
            Self::OutputLimit { .. }
            | Self::ProcessLimit { .. }
            | Self::InputLimit { .. }
            | Self::Exited { .. }
            | Self::Killed { .. }
            | Self::MissingResult
            | Self::Mistyped { .. }
            | Self::InvalidResult { .. } => false,
        }
    }
}

impl Coded for ExecutionError {
    fn code(&self) -> ErrorCode {
        match self {
            Self::Timeout { .. } => ErrorCode::ExecutionTimeout,
            Self::OutputLimit { .. } => ErrorCode::OutputLimit,
            Self::MemoryLimit { .. } => ErrorCode::MemoryLimit,
            Self::ProcessLimit { .. } => ErrorCode::ProcessLimit,
            Self::InputLimit { .. } => ErrorCode::InputLimit,
            Self::Exited { .. } | Self::Killed { .. } => ErrorCode::CandidateFailed,
            Self::MissingResult => ErrorCode::MissingResult,
            Self::InvalidResult { .. } => ErrorCode::InvalidResult,
            Self::Mistyped { .. } => ErrorCode::TypeMismatch,
            Self::Tampering { .. } => ErrorCode::SandboxDamaged,
        }
    }

    fn hint(&self) -> Option<String> {
        let limit = match self {
            Self::Timeout { .. } => "case_seconds",
            Self::OutputLimit { .. } => "output_kib",
            Self::MemoryLimit { .. } => "memory_mib",
            Self::ProcessLimit { .. } => "processes",
            Self::InputLimit { .. }
            | Self::Exited { .. }
            | Self::Killed { .. }
            | Self::MissingResult
            | Self::InvalidResult { .. }
            | Self::Mistyped { .. }
            | Self::Tampering { .. } => return None,
        };
        Some(format!(
            "if the work needs more, raise `limits.{limit}` in the environment file"
        ))
    }
}
