//! Errors of change requests, proposals and grants.

use nexa_core::digest::Digest;
use nexa_core::error::{Coded, ErrorCode};
use nexa_fs::truncate_start;

use crate::evidence::record::CaseReport;
use crate::patch::closure::Closure;
use crate::patch::grant::{MAX_ACTOR_BYTES, MAX_GRANT_SECONDS};
use crate::patch::propose::{MAX_PATTERNS, MAX_REQUEST_BYTES};

const MAX_LOG_CHARS: usize = 1500;
const NO_TESTS_HINT: &str = "run `nexa prepare` with the missing package in the environment's \
    `requirements`, and check that --include or --read covers the tests and what they import; \
    if the patch itself must make them load, run the command through `sh -c`, which is judged \
    by its exit status";

#[derive(Debug, thiserror::Error)]
pub enum PatchError {
    #[error(
        "the request must be non-blank and at most {MAX_REQUEST_BYTES} bytes, got {byte_count}"
    )]
    InvalidRequest { byte_count: usize },
    #[error(
        "a change request needs at least 1 `include` pattern and at most {MAX_PATTERNS} patterns in total, got {include_count} `include` and {read_count} `read`"
    )]
    InvalidPatternCount {
        include_count: usize,
        read_count: usize,
    },
    #[error("the program has no handler `on {0}`")]
    HandlerMissing(String),
    #[error("the goal `{0}` does not have the capability `repo.read`")]
    ReadDenied(String),
    #[error("the proposal's evidence is no longer valid: {0}")]
    EvidenceStale(String),
    #[error("the proposal was created by a revision of `{0}` that is no longer active")]
    RevisionInactive(String),
    #[error("the actor must be non-blank and at most {MAX_ACTOR_BYTES} bytes, got {byte_count}")]
    InvalidActor { byte_count: usize },
    #[error(
        "the grant's duration must be greater than 0 and at most {MAX_GRANT_SECONDS} seconds (30 days), got {seconds}"
    )]
    InvalidGrantDuration { seconds: f64 },
    #[error("the store has no grant `{0}` from the current user")]
    GrantMissing(String),
    #[error("the grant {} was revoked", .0.to_short_string())]
    GrantRevoked(Digest),
    #[error("the grant is for proposal {}, not {}", .granted.to_short_string(), .requested.to_short_string())]
    GrantMismatch { granted: Digest, requested: Digest },
    #[error("the grant {} has expired", .0.to_short_string())]
    GrantExpired(Digest),
    #[error("the proposal {} was never applied", .0.to_short_string())]
    NeverApplied(Digest),
    #[error("the proposal {} has written files, so it cannot be rejected", .0.to_short_string())]
    AlreadyApplied(Digest),
    #[error("the proposal {} was {}", .proposal_id.to_short_string(), describe_closure(*.closure))]
    Closed {
        proposal_id: Digest,
        closure: Closure,
    },
    #[error(
        "`{check}` collects no test without a patch: `{}` ended with {}\n{}",
        .report.input,
        .report.observed,
        truncate_start(format!("{}\n{}", .report.log.trim_end(), .report.detail).trim(), MAX_LOG_CHARS)
    )]
    TestsUnavailable {
        check: String,
        report: Box<CaseReport>,
        /// The warning about the files that the snapshot excludes, if there are any.
        exclusions: Option<String>,
    },
}

fn describe_closure(closure: Closure) -> String {
    match closure {
        Closure::Rejected => "rejected".to_owned(),
        Closure::Superseded(id) => format!("replaced by its revision {}", id.to_short_string()),
    }
}

impl Coded for PatchError {
    fn code(&self) -> ErrorCode {
        match self {
            Self::InvalidRequest { .. } | Self::InvalidPatternCount { .. } => {
                ErrorCode::MaintenanceInput
            }
            Self::HandlerMissing(_) => ErrorCode::EventAmbiguous,
            Self::ReadDenied(_) => ErrorCode::CapabilityDenied,
            Self::EvidenceStale(_) | Self::RevisionInactive(_) => ErrorCode::EvidenceStale,
            Self::InvalidActor { .. }
            | Self::InvalidGrantDuration { .. }
            | Self::GrantMissing(_)
            | Self::GrantRevoked(_) => ErrorCode::ApprovalInvalid,
            Self::GrantMismatch { .. } => ErrorCode::ApprovalMismatch,
            Self::GrantExpired(_) => ErrorCode::ApprovalExpired,
            Self::NeverApplied(_) => ErrorCode::ApplyMissing,
            Self::AlreadyApplied(_) | Self::Closed { .. } => ErrorCode::ProposalClosed,
            Self::TestsUnavailable { .. } => ErrorCode::TestsUnavailable,
        }
    }

    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::InvalidRequest { .. } | Self::InvalidPatternCount { .. } => {
                r#"for example: --request "Fix the rounding" --include src --read ."#
            }
            Self::HandlerMissing(_) => {
                "run `nexa init --repository` to create a program with a handler"
            }
            Self::ReadDenied(_) => "add `repo.read` to the goal's `capabilities`",
            Self::EvidenceStale(_) | Self::RevisionInactive(_) => {
                "run the request again to create a new proposal"
            }
            Self::InvalidActor { .. } => "set --actor to the name of the approver",
            Self::InvalidGrantDuration { .. } => {
                "set --expires-in to a number of seconds in that range"
            }
            Self::GrantMissing(_)
            | Self::GrantRevoked(_)
            | Self::GrantMismatch { .. }
            | Self::GrantExpired(_) => {
                "run `nexa open approve` to create a grant for this proposal"
            }
            Self::NeverApplied(_) | Self::Closed { .. } => {
                "run `nexa open proposals` to see the status of each proposal"
            }
            Self::AlreadyApplied(_) => "run `nexa open undo` first",
            Self::TestsUnavailable {
                exclusions: None, ..
            } => NO_TESTS_HINT,
            Self::TestsUnavailable {
                exclusions: Some(exclusions),
                ..
            } => {
                return Some(format!("{NO_TESTS_HINT}\n{exclusions}"));
            }
        };
        Some(hint.to_owned())
    }
}
