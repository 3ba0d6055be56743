//! Errors of exporting, parsing and using a capsule.

use nexa_core::error::{Coded, ErrorCode};
use nexa_core::open::program::Goal;

use crate::capsule::MAX_CAPSULE_MIB;
use crate::result::GoalResult;

#[derive(Debug, thiserror::Error)]
pub enum CapsuleError {
    #[error("the result of activity `{0}` was not accepted, or has since failed a check")]
    Unaccepted(String),
    #[error("the capsule exceeds the size limit of {MAX_CAPSULE_MIB} MiB")]
    TooLarge,
    #[error("the capsule does not match its digest: it was modified after it was exported")]
    Corrupt,
    #[error("invalid capsule: {0}")]
    Invalid(String),
    #[error("the capsule does not match the goal: {}", .0.join(", "))]
    Rejected(Vec<String>),
}

impl Coded for CapsuleError {
    fn code(&self) -> ErrorCode {
        match self {
            Self::Unaccepted(_) => ErrorCode::CapsuleUnaccepted,
            Self::TooLarge => ErrorCode::CapsuleLimit,
            Self::Corrupt => ErrorCode::CapsuleCorrupt,
            Self::Invalid(_) => ErrorCode::CapsuleInvalid,
            Self::Rejected(_) => ErrorCode::CapsuleRejected,
        }
    }

    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Unaccepted(_) => "run the goal again, and export the new activity",
            Self::Corrupt | Self::Invalid(_) => "export the capsule again from its activity",
            Self::Rejected(_) => "run without --capsule to call the model",
            Self::TooLarge => return None,
        };
        Some(hint.to_owned())
    }
}

impl CapsuleError {
    pub(crate) fn into_result(self, goal: &Goal) -> GoalResult {
        let reason = match &self {
            Self::Rejected(reasons) => format!("{}:{}", self.code(), reasons.join(",")),
            Self::Unaccepted(_) | Self::TooLarge | Self::Corrupt | Self::Invalid(_) => {
                self.code().to_string()
            }
        };
        GoalResult {
            reason,
            ..GoalResult::from_failure(goal, self.into())
        }
    }
}
