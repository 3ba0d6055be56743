//! The author's answers, which extend a goal's intent.

use std::collections::BTreeMap;

use nexa_core::digest::Digest;
use nexa_core::open::program::{Goal, Program};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// An answer applies while its goal keeps the same name and intent. If `request` is set, it applies
/// only to that change request, so that it does not affect later ones.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Answer {
    pub question_id: Digest,
    pub goal: String,
    pub intent: String,
    pub request: Option<String>,
    pub answer: String,
}

/// Returns the `answers` that apply to `goal` and the change `request`, oldest first.
pub(crate) fn find_applicable_answers(
    answers: &[Answer],
    goal: &Goal,
    request: Option<&str>,
) -> Vec<String> {
    let is_applicable = |answer: &&Answer| {
        let matches_request = answer.request.is_none() || answer.request.as_deref() == request;
        answer.goal == goal.name && answer.intent == goal.intent && matches_request
    };
    let answers = answers.iter().filter(is_applicable);
    answers.map(|answer| answer.answer.clone()).collect()
}

pub(crate) fn group_answers_by_goal(
    answers: &[Answer],
    program: &Program,
) -> BTreeMap<String, Vec<String>> {
    let goals = program.goals.iter();
    let answers_by_goal =
        goals.map(|goal| (&goal.name, find_applicable_answers(answers, goal, None)));
    answers_by_goal
        .filter(|(_, answers)| !answers.is_empty())
        .map(|(name, answers)| (name.clone(), answers))
        .collect()
}
