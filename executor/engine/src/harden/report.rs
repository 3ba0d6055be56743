//! The results of hardening, as every interface reports them.

use std::fmt;

use nexa_core::error::Failure;
use nexa_core::json::Json;
use nexa_core::open::program::Goal;
use nexa_core::open::types::Types;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::marks::CodeMark;
use crate::result::BuildUsage;
use crate::target::entry_point::EntryPointStyle;
use crate::verify::execution::CallOutcome;

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct HardenReport {
    /// One for each function with code, in source order.
    pub goals: Vec<GoalHardening>,
    pub usage: BuildUsage,
}

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct GoalHardening {
    pub goal: String,
    /// Null if `failure` is set.
    pub strength: Option<Strength>,
    /// The code that was examined. Null if `strength` is.
    pub code: Option<String>,
    /// The uncovered branches and surviving mutants in `code`, sorted by line.
    pub marks: Vec<CodeMark>,
    /// Best first.
    pub questions: Vec<HardenQuestion>,
    /// Findings that no answer resolves, such as a dependence on the clock.
    pub notes: Vec<String>,
    /// A precondition that a model proposed, and that every case satisfies.
    pub suggested_requires: Option<String>,
    /// Why the goal could not be hardened.
    pub failure: Option<Failure>,
}

/// How well the cases and properties of a goal constrain its code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Strength {
    /// The number of distinct inputs that the code ran on.
    pub input_count: usize,
    /// Mutants that fail a case or a property.
    pub mutants_killed: usize,
    /// Mutants that pass, although they differ from the code on a generated input.
    pub mutants_survived: usize,
    /// Mutants that differ from the code on no input that was tried.
    pub mutants_indistinguishable: usize,
    pub branches_covered: usize,
    pub branch_count: usize,
    /// The share of the distinguishable mutants that are killed, from 0 to 1.
    pub score: f64,
}

impl fmt::Display for Strength {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mutant_count = self.mutants_killed + self.mutants_survived;
        write!(f, "strength {:.2}: ", self.score)?;
        match mutant_count {
            0 => write!(f, "no mutant to kill")?,
            _ => write!(
                f,
                "{} of {mutant_count} mutants killed",
                self.mutants_killed
            )?,
        }
        if self.branch_count > 0 {
            write!(
                f,
                ", {} of {} branches covered",
                self.branches_covered, self.branch_count
            )?;
        }
        write!(f, ", {} inputs explored", self.input_count)
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct HardenQuestion {
    pub input_json: String,
    /// The input as a call in the target language.
    pub call: String,
    /// Why the answer matters.
    pub reason: String,
    /// The distinct outcomes that were observed. The locked code's is first.
    pub outcomes: Vec<ObservedOutcome>,
}

/// The outcome of a call. Exactly one of `expected_json`, `raises` and `error` is set.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ObservedOutcome {
    /// The returned value.
    pub expected_json: Option<String>,
    /// The class of the exception.
    pub raises: Option<String>,
    /// A limit or a type error, which cannot be an answer.
    pub error: Option<String>,
    /// `locked`, `mutant`, `previous`, or the name of a model.
    pub sources: Vec<String>,
}

impl ObservedOutcome {
    pub(crate) fn new(outcome: &CallOutcome, source: &str) -> Self {
        let mut observed = Self {
            sources: vec![source.to_owned()],
            ..Self::default()
        };
        match outcome {
            CallOutcome::Returned(value) => observed.expected_json = Some(value.to_canonical()),
            CallOutcome::Raised(raised) => observed.raises = Some(raised.class.clone()),
            CallOutcome::Mistyped(_, mismatch) => observed.error = Some(mismatch.clone()),
            CallOutcome::Failed(failure) => observed.error = Some(failure.code.to_string()),
        }
        observed
    }
}

impl fmt::Display for ObservedOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.expected_json, &self.raises) {
            (Some(json), _) => f.write_str(json),
            (None, Some(class)) => write!(f, "raises {class}"),
            (None, None) => write!(f, "fails: {}", self.error.as_deref().unwrap_or_default()),
        }
    }
}

/// The comparison of two versions of a goal's code.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GoalDifference {
    pub goal: String,
    pub change: GoalChange,
    /// The number of inputs that both versions ran on.
    pub input_count: usize,
    /// The smallest inputs on which they differ.
    pub differences: Vec<InputDifference>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GoalChange {
    Added,
    Removed,
    /// The versions take or return other types, so they were not compared.
    Signature,
    /// The code changed, or a function that it calls, or a value that it depends on.
    #[default]
    Code,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct InputDifference {
    pub input_json: String,
    pub call: String,
    pub old: ObservedOutcome,
    pub new: ObservedOutcome,
}

/// What a build found about a function that it generated.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GoalAssessment {
    pub goal: String,
    pub strength: Strength,
    pub question_count: usize,
    /// The comparison with the code that it replaces in the lockfile.
    pub difference: Option<GoalDifference>,
}

pub(crate) fn format_call(goal: &Goal, types: &Types, input: &Json) -> String {
    EntryPointStyle::Native(goal, types).format_call(input, 400)
}
