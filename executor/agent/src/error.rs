//! The errors of agent setup, runs and checkpoints.

use std::path::PathBuf;

use nexa_core::diagnostic::find_closest_match;
use nexa_core::error::{Coded, ErrorCode, Failure};
use nexa_model::ModelError;
use nexa_store::StoreError;

use crate::RunStatus;

pub(crate) fn create_cancelled_error() -> Failure {
    Failure::new(ErrorCode::Cancelled, "Run cancelled")
}

pub(crate) fn create_exhausted_error(budget: &str) -> Failure {
    Failure::new(
        ErrorCode::BudgetExhausted,
        format!("{budget} budget exhausted"),
    )
}

#[derive(Debug, thiserror::Error)]
pub enum AgentError {
    /// A run ended with a status other than `completed`.
    #[error("agent {agent} stopped: {}", cause.message)]
    Stopped {
        agent: String,
        status: RunStatus,
        cause: Box<Failure>,
    },
    #[error("agent {agent} cannot start: {cause}")]
    Setup { agent: String, cause: String },
    #[error("agent {agent} timed out while waiting for its previous turn to finish")]
    Busy { agent: String },
    #[error("agent {agent} cannot save its memory in {}: {cause}", path.display())]
    MemoryUnwritable {
        agent: String,
        path: PathBuf,
        cause: std::io::Error,
    },
    // The source line is not quoted, because it may contain a key.
    #[error("{}:{line}: {message}", path.display())]
    Config {
        path: PathBuf,
        line: usize,
        message: String,
    },
    #[error("`use config {name}` names an undefined block; the .nxs files define: {}", defined_names.join(", "))]
    UnknownConfig {
        name: String,
        defined_names: Vec<String>,
    },
    #[error("no endpoint is configured for the model {model}")]
    NoEndpoint { model: String },
    #[error("{key} is not sent to {url}")]
    SplitCredentials { key: String, url: String },
    #[error("{}", .0.message)]
    NoModel(Box<Failure>),
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error("{0}")]
    Limits(String),
    /// The operation does not apply to a run in this state.
    #[error("{0}")]
    State(String),
    #[error("the run cannot resume, because its {0} changed")]
    Mismatch(&'static str),
    #[error("there is no saved run {0}")]
    RunMissing(String),
    #[error("run {0} is in use or was saved by another process")]
    Conflict(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl AgentError {
    pub(crate) fn create_cancelled_error(agent: String) -> Self {
        Self::Stopped {
            agent,
            status: RunStatus::Cancelled,
            cause: create_cancelled_error().into(),
        }
    }

    /// Returns the class name that a `catch` clause matches.
    pub fn get_class(&self) -> &'static str {
        match self {
            Self::Stopped {
                status: RunStatus::TimedOut,
                ..
            } => "NexaTimeoutError",
            Self::Stopped {
                status: RunStatus::BudgetExhausted,
                ..
            } => "NexaQuotaExceededError",
            Self::Stopped { cause, .. } if cause.code == ErrorCode::ToolOutcomeUnknown => {
                "ToolOutcomeUnknown"
            }
            Self::Conflict(_) => "CheckpointConflict",
            _ => "RunStopped",
        }
    }
}

impl Coded for AgentError {
    fn code(&self) -> ErrorCode {
        match self {
            Self::Stopped { cause, .. } if cause.code == ErrorCode::ToolOutcomeUnknown => {
                ErrorCode::ToolOutcomeUnknown
            }
            Self::Stopped { status, .. } => match status {
                RunStatus::WaitingApproval => ErrorCode::ApprovalRequired,
                RunStatus::Cancelled => ErrorCode::Cancelled,
                RunStatus::TimedOut => ErrorCode::RunTimedOut,
                RunStatus::BudgetExhausted => ErrorCode::BudgetExhausted,
                RunStatus::Running | RunStatus::Completed | RunStatus::Failed => {
                    ErrorCode::RunFailed
                }
            },
            Self::Setup { .. } => ErrorCode::AgentInvalid,
            Self::Busy { .. } => ErrorCode::AgentBusy,
            Self::MemoryUnwritable { .. } => ErrorCode::FileUnwritable,
            Self::Config { .. } | Self::UnknownConfig { .. } => ErrorCode::ConfigInvalid,
            Self::NoEndpoint { .. } => ErrorCode::EndpointUnavailable,
            Self::SplitCredentials { .. } => ErrorCode::CredentialUnavailable,
            Self::NoModel(_) => ErrorCode::ModelUnavailable,
            Self::Model(error) => error.code(),
            Self::Limits(_) => ErrorCode::LimitsInvalid,
            Self::State(_) => ErrorCode::RunStateInvalid,
            Self::Mismatch(_) => ErrorCode::CheckpointMismatch,
            Self::RunMissing(_) => ErrorCode::RunMissing,
            Self::Conflict(_) => ErrorCode::CheckpointConflict,
            Self::Store(error) => error.code(),
        }
    }

    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Stopped { cause, .. } | Self::NoModel(cause) => return cause.hint.clone(),
            Self::Model(error) => return error.hint(),
            Self::Store(error) => return error.hint(),
            Self::Busy { .. } => {
                "from its own tools and hooks, use `execute` or a clone, which have their own conversations"
            }
            Self::MemoryUnwritable { .. } => {
                "the saved turns are intact; make the file writable, or set `memory: local`"
            }
            Self::UnknownConfig {
                name,
                defined_names,
            } => match find_closest_match(name, defined_names.iter().map(String::as_str)) {
                Some(similar) => return Some(format!("did you mean `{similar}`?")),
                None => {
                    "correct the name, define that block in secrets.nxs, or write `use config default;`"
                }
            },
            Self::NoEndpoint { .. } => {
                "set BASE_URL and API_KEY in secrets.nxs or the environment, or prefix the model with a provider, as in \"ollama/llama3.2\""
            }
            Self::SplitCredentials { .. } => {
                "put the URL and its key in the same file, or export them as a pair, such as OPENAI_BASE_URL and OPENAI_API_KEY"
            }
            Self::Mismatch(_) => {
                "the saved run is unchanged: revert the change to resume it, or start a new run"
            }
            Self::RunMissing(_) => {
                "`nexa agent --list` shows the saved runs; check `--checkpoint`; a run can be resumed only by the user who started it"
            }
            Self::Setup { .. }
            | Self::Config { .. }
            | Self::Limits(_)
            | Self::State(_)
            | Self::Conflict(_) => return None,
        };
        Some(hint.to_owned())
    }
}
