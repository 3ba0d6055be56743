//! Errors of a goal or a build.

use std::path::PathBuf;
use std::time::Duration;

use nexa_core::diagnostic::find_closest_match;
use nexa_core::error::{Coded, ErrorCode};
use nexa_core::open::CheckedProgram;
use nexa_core::open::environment::{Environment, FILE_NAME};
use nexa_core::open::program::{Capability, Goal, Program, list_case_files};
use nexa_core::open::types::Mismatch;

#[derive(Clone, Debug, thiserror::Error)]
pub enum EngineError {
    #[error("model call budget exhausted: used all of max_model_calls={limit}")]
    CallBudget { limit: u32 },
    #[error(
        "token budget exhausted: used {used} of max_tokens={limit}, which leaves too few for the next prompt"
    )]
    TokenBudget { used: u64, limit: u64 },
    #[error("timed out after {timeout:?} while {step}")]
    Timeout {
        step: &'static str,
        timeout: Duration,
    },

    #[error("a dry run sends no request")]
    DryRun,
    #[error("the program has no goal `{name}`")]
    UnknownGoal {
        name: String,
        nearest: Option<String>,
    },
    #[error("the environment has no check `{name}`")]
    CheckerMissing {
        name: String,
        nearest: Option<String>,
    },
    #[error("the check `{0}` has no case")]
    CheckEmpty(String),
    #[error("the environment does not allow `{0}`")]
    CapabilityDenied(Capability),
    #[error("running code needs the capability `sandbox.exec`")]
    CodeDenied,
    #[error("`{0}` runs commands in a repository, and this goal patches none")]
    RepositoryCheck(String),
    #[error("the added check `{name}` may not {what}")]
    CheckRefused { name: String, what: &'static str },
    #[error("the capsule's code differs from the goal's `implementation`")]
    CandidateMismatch,
    #[error(transparent)]
    InputType(Mismatch),
    #[error("case {number} of `{check}` does not match the goal's signature: {mismatch}")]
    CaseType {
        check: String,
        number: usize,
        mismatch: Mismatch,
    },
    #[error("a model is needed, and the environment names no `provider`")]
    NoProvider,
    #[error("a model is needed, and the environment does not allow one")]
    ModelNotAllowed,
    #[error("a model is needed, and --locked allows no model call")]
    ModelLockedOut,
    #[error("the model's reply cannot be used: {0}")]
    InvalidProposal(String),
    #[error("the model's review cannot be used: {0}")]
    InvalidReview(String),
    #[error("the model asks: {0}")]
    Clarification(String),
    #[error("{0}")]
    Rejected(String),
    #[error("no candidate was accepted before {exhausted}; the last one: {last_failure}")]
    Unsolved {
        exhausted: ErrorCode,
        last_failure: String,
    },
    #[error("it depends on `{0}`, which was not accepted")]
    DependencyBlocked(String),
    #[error("`{0}` has no code that passes its checks")]
    NotSubmitted(String),
    #[error("there is no lockfile at {}", .0.display())]
    LockMissing(PathBuf),
    #[error("the lockfile is out of date: {0}")]
    LockMismatch(String),
    #[error("the review of `{0}` was made at another endpoint, and the model is pinned")]
    EndpointChanged(String),
    #[error("`{goal}` cannot be exported: {detail}")]
    Inconsistent { goal: String, detail: String },
    #[error("the code returns {observed}, but the lockfile has {locked}")]
    OutputMismatch { observed: String, locked: String },
    #[error("the locked code no longer passes verification: {0}")]
    EvidenceStale(String),
}

/// Returns the goal `name` of `program`, or an error that suggests the closest name.
pub(crate) fn require_goal<'a>(
    program: &'a CheckedProgram,
    name: &str,
) -> Result<&'a Goal, EngineError> {
    program
        .find_goal(name)
        .ok_or_else(|| EngineError::unknown_goal(name, program))
}

impl EngineError {
    pub fn unknown_goal(name: &str, program: &Program) -> Self {
        let names = program.goals.iter().map(|goal| goal.name.as_str());
        Self::UnknownGoal {
            name: name.to_owned(),
            nearest: find_closest_match(name, names).map(str::to_owned),
        }
    }

    pub(crate) fn checker_missing(name: &str, environment: &Environment) -> Self {
        let names = environment.checks.iter().map(|check| check.name.as_str());
        Self::CheckerMissing {
            name: name.to_owned(),
            nearest: find_closest_match(name, names).map(str::to_owned),
        }
    }
}

impl Coded for EngineError {
    fn code(&self) -> ErrorCode {
        match self {
            Self::CallBudget { .. } => ErrorCode::ModelCallBudget,
            Self::TokenBudget { .. } => ErrorCode::ModelTokenBudget,
            Self::Timeout { .. } => ErrorCode::ResolutionTimeout,

            Self::DryRun => ErrorCode::DryRun,
            Self::UnknownGoal { .. } => ErrorCode::UnknownGoal,
            Self::CheckerMissing { .. } | Self::CheckEmpty(_) => ErrorCode::CheckerMissing,
            Self::EndpointChanged(_) => ErrorCode::EndpointChanged,
            Self::Inconsistent { .. } => ErrorCode::InconsistentCode,
            Self::CapabilityDenied(_) | Self::CodeDenied | Self::RepositoryCheck(_) => {
                ErrorCode::CapabilityDenied
            }
            Self::CheckRefused { .. } => ErrorCode::CheckRefused,
            Self::CandidateMismatch => ErrorCode::CandidateMismatch,
            Self::InputType(_) | Self::CaseType { .. } => ErrorCode::InputType,
            Self::NoProvider | Self::ModelNotAllowed | Self::ModelLockedOut => {
                ErrorCode::ModelUnavailable
            }
            Self::InvalidProposal(_) => ErrorCode::InvalidProposal,
            Self::InvalidReview(_) => ErrorCode::InvalidReview,
            Self::Clarification(_) => ErrorCode::ClarificationRequired,
            Self::Rejected(_) | Self::Unsolved { .. } => ErrorCode::BuildBlocked,
            Self::DependencyBlocked(_) => ErrorCode::DependencyBlocked,
            Self::NotSubmitted(_) => ErrorCode::NotBuilt,
            Self::LockMissing(_) => ErrorCode::LockInvalid,
            Self::LockMismatch(_) | Self::OutputMismatch { .. } => ErrorCode::LockMismatch,
            Self::EvidenceStale(_) => ErrorCode::EvidenceStale,
        }
    }

    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::UnknownGoal {
                nearest: Some(name),
                ..
            }
            | Self::CheckerMissing {
                nearest: Some(name),
                ..
            } => &format!("did you mean `{name}`?"),
            Self::CheckerMissing { name, .. } | Self::CheckEmpty(name) => {
                match list_case_files(name) {
                    Some([jsonl, csv]) => &format!(
                        "write its cases in {jsonl} or {csv}, add it to `checks` in {FILE_NAME}, or name another file with --environment"
                    ),
                    None => &format!(
                        "add it to `checks` in {FILE_NAME}, or name its file with --environment"
                    ),
                }
            }
            Self::EndpointChanged(_) => {
                "unset the URL's variable, or run `nexa build` without --locked to review it again"
            }
            Self::Inconsistent { goal, .. } => &format!(
                "an exported module is imported once; correct its code, or run `nexa build --fresh {goal}` if a model wrote it"
            ),
            Self::NotSubmitted(goal) => &format!("submit code for `{goal}` first"),
            Self::CallBudget { .. } => "raise --max-model-calls",
            Self::TokenBudget { .. } => "raise --max-tokens",
            Self::Timeout { .. } => "raise --timeout",
            Self::CapabilityDenied(_) => "add it to the environment's `capabilities`",
            Self::CodeDenied => "add `capabilities [sandbox.exec]` to the goal",
            Self::RepositoryCheck(_) => {
                "use it on a handler's goal with `repo.read` and `sandbox.write`, and run with --repository"
            }
            Self::NoProvider => &format!(
                r#"in {FILE_NAME}, set "model", "allow_model": true and a "provider" such as {{"preset": "ollama"}}"#
            ),
            Self::ModelNotAllowed => r#"set "allow_model": true in the environment"#,
            Self::ModelLockedOut => "run it without --locked",
            Self::InvalidProposal(_) | Self::InvalidReview(_) => {
                "try a stronger model, or another `json_mode` for its provider"
            }
            Self::Clarification(_) => "put the answer in the goal's `intent`, and build again",
            Self::Unsolved { .. } => {
                "add an `example` or make the `intent` more specific; --max-model-calls allows more attempts"
            }
            Self::LockMissing(_) | Self::LockMismatch(_) | Self::EvidenceStale(_) => {
                "run `nexa build` without --locked, and commit the lockfile; `nexa show` lists what is stale"
            }
            Self::OutputMismatch { .. } => {
                "the code may depend on the time, on randomness or on the interpreter's version"
            }
            Self::DryRun
            | Self::UnknownGoal { .. }
            | Self::CheckRefused { .. }
            | Self::CandidateMismatch
            | Self::InputType(_)
            | Self::CaseType { .. }
            | Self::Rejected(_)
            | Self::DependencyBlocked(_) => return None,
        };
        Some(hint.to_owned())
    }
}
