//! Stores a model's clarification questions and the author's answers.

use nexa_core::digest::Digest;
use nexa_core::error::Failure;
use nexa_core::open::program::{Goal, Program};
use nexa_store::{Store, StoreError, Transaction};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::build::Build;
use crate::result::GoalResult;
use crate::revision::answer::Answer;
use crate::revision::error::RevisionError;
use crate::revision::history::HistoryKind;
use crate::revision::{
    ExpectedRevision, commit_revision, read_current_revision, save_child_revision,
};
use crate::table::Table;
use nexa_fs::get_unix_seconds;

pub(crate) const MAX_ANSWER_BYTES: usize = 16 << 10;
pub(crate) const QUESTIONS: Table<Question> = Table::new("question");

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Question {
    pub question_id: Digest,
    pub program_id: String,
    pub goal: String,
    /// The goal's intent as written in the source, without answers.
    pub intent: String,
    /// The change request that the question is about, if any.
    pub request: Option<String>,
    pub question: String,
    pub answer: Option<String>,
    pub asked_at: f64,
}

/// Stores the questions in the results of `build`, and adds a hint on answering to its failure.
pub(crate) fn record_questions(
    store: &Store,
    program_id: &str,
    program: &Program,
    build: &mut Build,
) -> Result<(), Failure> {
    let results = build.artifact.results.iter_mut().rev();
    for result in results.filter(|result| !result.clarification.is_empty()) {
        store.write(|db| {
            // An answer creates a child revision, so the source must be committed as its parent.
            let environment_digest = read_current_revision(db, program_id)?
                .map(|(_, revision)| revision.environment_digest);
            commit_revision(
                db,
                program_id,
                program,
                environment_digest.unwrap_or_default(),
                &ExpectedRevision::Any,
            )?;
            save_question(db, program_id, program, None, result).map_err(Failure::from)
        })?;
        if let (Err(build_failure), Some(goal_failure)) = (&mut build.lock, &result.failure)
            && build_failure.code == goal_failure.code
        {
            build_failure.hint.clone_from(&goal_failure.hint);
        }
    }
    Ok(())
}

/// Stores the question in `result` and returns its id, or `None` if `result` has no question.
pub(crate) fn save_question(
    db: &Transaction,
    program_id: &str,
    program: &Program,
    request: Option<&str>,
    result: &mut GoalResult,
) -> Result<Option<Digest>, StoreError> {
    let goal = program
        .goals
        .iter()
        .find(|goal| goal.name == result.goal_name);
    let Some(goal) = goal.filter(|_| !result.clarification.is_empty()) else {
        return Ok(None);
    };
    let text = &result.clarification;
    let question_id = Digest::from_value(&(program_id, &goal.name, &goal.intent, request, text));
    let question = Question {
        question_id,
        program_id: program_id.to_owned(),
        goal: goal.name.clone(),
        intent: goal.intent.clone(),
        request: request.map(str::to_owned),
        question: text.clone(),
        answer: None,
        asked_at: get_unix_seconds(),
    };
    QUESTIONS.set(db, question_id, &question)?;
    if let Some(failure) = &mut result.failure {
        let id = question_id.to_short_string();
        failure.hint = Some(format!(
            "answer with `nexa open answer {id} \"…\"`, then run this again"
        ));
    }
    Ok(Some(question_id))
}

/// Returns all questions, newest first.
pub fn list_questions(store: &Store) -> Result<Vec<Question>, Failure> {
    let mut questions = store.read(|db| QUESTIONS.list_all(db))?;
    questions.sort_by(|left, right| right.asked_at.total_cmp(&left.asked_at));
    Ok(questions)
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct AnswerResponse {
    /// The new revision, which is not active until it is built.
    pub revision: Digest,
}

/// Stores the answer `text` in a child of the current revision. A second answer to a question
/// replaces the first. If `program_id` is set, the question must belong to that program.
pub fn answer_question(
    store: &Store,
    program_id: Option<&str>,
    question_id: &str,
    text: &str,
    expected: &ExpectedRevision,
) -> Result<AnswerResponse, Failure> {
    if text.trim().is_empty() || text.len() > MAX_ANSWER_BYTES {
        return Err(RevisionError::AnswerInvalid {
            byte_count: text.len(),
        }
        .into());
    }
    store.write(|db| {
        let create_missing_error = || RevisionError::QuestionMissing(question_id.to_owned());
        let question = QUESTIONS.find_by_prefix(db, question_id)?;
        let question =
            question.filter(|question| program_id.is_none_or(|id| id == question.program_id));
        let mut question = question.ok_or_else(create_missing_error)?;
        let (parent, mut child) =
            read_current_revision(db, &question.program_id)?.ok_or_else(create_missing_error)?;
        expected.ensure_matches(&question.program_id, Some(parent))?;
        let is_question_goal =
            |goal: &Goal| goal.name == question.goal && goal.intent == question.intent;
        if !child.program.goals.iter().any(is_question_goal) {
            return Err(RevisionError::QuestionOutdated(question.goal).into());
        }
        tracing::info!(question_id = %question.question_id, "answering question");
        question.answer = Some(text.to_owned());
        QUESTIONS.set(db, question.question_id, &question)?;
        child.parent = Some(parent);
        child
            .answers
            .retain(|answer| answer.question_id != question.question_id);
        child.answers.push(Answer {
            question_id: question.question_id,
            goal: question.goal,
            intent: question.intent,
            request: question.request,
            answer: text.to_owned(),
        });
        let revision = save_child_revision(db, &child, HistoryKind::AuthorAnswered)?;
        Ok(AnswerResponse { revision })
    })
}
