//! Formats strengths, questions and differences as text, with control characters escaped.

use nexa_engine::ops::{
    GoalAssessment, GoalChange, GoalDifference, GoalHardening, HardenQuestion, ObservedOutcome,
};
use nexa_fs::truncate_end;

use crate::output::{BOLD, DIM, ERROR, WARNING, escape_control_chars, format_count, indent_lines};

const MAX_OUTCOME_CHARS: usize = 400;

pub fn format_assessment(assessment: &GoalAssessment) -> String {
    let GoalAssessment {
        goal,
        strength,
        question_count,
        difference,
    } = assessment;
    let mut text = format!(
        "{BOLD}{goal}{BOLD:#}: {strength}; {}",
        format_count(*question_count, "open question")
    );
    if *question_count > 0 {
        text += " (run `nexa harden`)";
    }
    text.extend(
        difference
            .iter()
            .map(|difference| format!("\n{}", format_difference(difference))),
    );
    text
}

/// Formats the strength and the notes of `hardening`, or its failure.
pub fn format_summary(hardening: &GoalHardening) -> String {
    let mut text = format!("{BOLD}{}{BOLD:#}:", hardening.goal);
    text.extend(hardening.strength.map(|strength| format!(" {strength}")));
    if let Some(failure) = &hardening.failure {
        text += &format!(
            " {ERROR}{}{ERROR:#}: {}",
            failure.code,
            escape_control_chars(&failure.message)
        );
        text.extend(
            failure
                .hint
                .iter()
                .map(|hint| format!("\n  hint: {}", escape_control_chars(hint))),
        );
    }
    for note in &hardening.notes {
        text += &format!(
            "\n  {WARNING}note{WARNING:#}: {}",
            escape_control_chars(note)
        );
    }
    if let Some(requires) = &hardening.suggested_requires {
        text += &format!(
            "\n  a model suggests: requires {}",
            escape_control_chars(&format!("{requires:?}"))
        );
    }
    text
}

/// Formats `question`. Each outcome that can be an answer has a number.
pub fn format_question(question: &HardenQuestion) -> String {
    let mut text = format!(
        "\n  {BOLD}{}{BOLD:#}\n  {DIM}{}{DIM:#}",
        escape_control_chars(&question.call),
        escape_control_chars(&question.reason)
    );
    let mut numbers = 1..;
    for outcome in &question.outcomes {
        let number = if outcome.error.is_none() {
            numbers.next()
        } else {
            None
        };
        let label = number.map_or_else(|| " - ".to_owned(), |number| format!("[{number}]"));
        let sources = outcome.sources.join(", ");
        text += &format!(
            "\n    {label} {}  {DIM}({}){DIM:#}",
            format_outcome(outcome),
            escape_control_chars(&sources)
        );
    }
    text
}

pub fn format_difference(difference: &GoalDifference) -> String {
    let inputs = format_count(difference.input_count, "input");
    let summary = match difference.change {
        GoalChange::Added => "added".to_owned(),
        GoalChange::Removed => "removed".to_owned(),
        GoalChange::Signature => "its types changed, so the code was not compared".to_owned(),
        GoalChange::Code if difference.differences.is_empty() => {
            format!("other code, with the same outcomes on {inputs}")
        }
        GoalChange::Code => "the outcomes differ".to_owned(),
    };
    let mut text = format!(
        "{BOLD}{}{BOLD:#}: {summary}",
        escape_control_chars(&difference.goal)
    );
    for found in &difference.differences {
        let (old, new) = (format_outcome(&found.old), format_outcome(&found.new));
        text += &format!("\n{}: was {old}, now {new}", indent_lines(&found.call, 2));
    }
    text
}

fn format_outcome(outcome: &ObservedOutcome) -> String {
    escape_control_chars(&truncate_end(&outcome.to_string(), MAX_OUTCOME_CHARS)).into_owned()
}
