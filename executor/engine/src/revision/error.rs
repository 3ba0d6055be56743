//! Errors of revisions, questions and activities.

use nexa_core::digest::Digest;
use nexa_core::error::{Coded, ErrorCode};

use crate::revision::MAX_ID_CHARACTERS;
use crate::revision::question::MAX_ANSWER_BYTES;

#[derive(Debug, thiserror::Error)]
pub enum RevisionError {
    #[error(
        "a program id must have 1 to {MAX_ID_CHARACTERS} characters and no control character, got {character_count} characters"
    )]
    ProgramIdInvalid { character_count: usize },
    #[error("the current revision of `{program_id}` is {}, but {expected} was expected", format_revision(*.current))]
    RevisionConflict {
        program_id: String,
        expected: String,
        current: Option<Digest>,
    },
    #[error("the program `{0}` has no active revision")]
    ProgramInactive(String),
    #[error("there is no activity `{0}`")]
    ActivityMissing(String),
    #[error("there is no question `{0}`")]
    QuestionMissing(String),
    #[error("the goal `{0}` has changed since the question was asked")]
    QuestionOutdated(String),
    #[error("an answer must be non-blank and at most {MAX_ANSWER_BYTES} bytes, got {byte_count}")]
    AnswerInvalid { byte_count: usize },
    #[error("the activity `{0}` has no result")]
    ResultMissing(String),
}

fn format_revision(revision: Option<Digest>) -> String {
    revision.map_or_else(|| "none".to_owned(), |digest| digest.to_string())
}

impl Coded for RevisionError {
    fn code(&self) -> ErrorCode {
        match self {
            Self::ProgramIdInvalid { .. } => ErrorCode::ProgramIdInvalid,
            Self::RevisionConflict { .. } | Self::QuestionOutdated(_) => {
                ErrorCode::RevisionConflict
            }
            Self::ProgramInactive(_) => ErrorCode::ProgramInactive,
            Self::ActivityMissing(_) | Self::ResultMissing(_) => ErrorCode::ActivityMissing,
            Self::QuestionMissing(_) => ErrorCode::ClarificationMissing,
            Self::AnswerInvalid { .. } => ErrorCode::AnswerInvalid,
        }
    }

    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::ProgramInactive(_) => {
                "a program's default id is its file name without `.nx`; run `nexa open revise FILE` to activate it"
            }
            Self::ActivityMissing(_) => "run `nexa open activities` to list the ids",
            Self::QuestionMissing(_) => "run `nexa open questions` to list the ids",
            Self::QuestionOutdated(_) => "build or run the goal again",
            Self::RevisionConflict { .. } => "review the current revision, then retry",
            Self::ResultMissing(_) => {
                "wait for the activity to finish, or run the goal again if it was interrupted"
            }
            Self::ProgramIdInvalid { .. } | Self::AnswerInvalid { .. } => return None,
        };
        Some(hint.to_owned())
    }
}
