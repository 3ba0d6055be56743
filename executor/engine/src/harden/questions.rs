//! Words a question, and lists the outcomes that the user can choose from.

use nexa_core::open::types::join_items;

use super::features::Feature;
use super::function::FunctionUnderTest;
use super::observation::Observation;
use super::report::{HardenQuestion, ObservedOutcome, format_call};
use crate::result::UnboundCandidate;
use crate::target::coverage::Branch;
use crate::verify::execution::CallOutcome;

/// A mutant's outcome is offered only while there are fewer outcomes than this.
const MAX_OUTCOMES_WITH_MUTANTS: usize = 3;
const MAX_MUTANT_OUTCOME_BYTES: usize = 200;

pub struct QuestionWriter<'a> {
    pub function: &'a FunctionUnderTest<'a>,
    pub alternatives: &'a [UnboundCandidate],
    /// The description of each branch.
    pub branches: &'a [Branch],
}

impl QuestionWriter<'_> {
    pub fn create_question(&self, observation: &Observation, reason: String) -> HardenQuestion {
        let second = observation
            .second_outcome
            .iter()
            .map(|outcome| (outcome, "locked"));
        let alternatives = observation
            .alternatives
            .iter()
            .map(|(index, outcome)| (outcome, self.get_alternative_name(*index)));
        let agreeing = (0..self.alternatives.len()).filter(|alternative| {
            observation
                .alternatives
                .iter()
                .all(|(index, _)| index != alternative)
        });
        let agreeing = agreeing.filter(|_| matches!(observation.outcome, CallOutcome::Returned(_)));
        let agreeing =
            agreeing.map(|index| (&observation.outcome, self.get_alternative_name(index)));
        let mut outcomes: Vec<(&CallOutcome, ObservedOutcome)> = Vec::new();
        for (outcome, source) in [(&observation.outcome, "locked")]
            .into_iter()
            .chain(second)
            .chain(alternatives)
            .chain(agreeing)
        {
            match outcomes
                .iter_mut()
                .find(|(other, _)| self.function.are_outcomes_equal(outcome, other))
            {
                Some((_, observed)) if observed.sources.iter().any(|other| other == source) => {}
                Some((_, observed)) => observed.sources.push(source.to_owned()),
                None => outcomes.push((outcome, ObservedOutcome::new(outcome, source))),
            }
        }
        for (_, outcome) in &observation.mutants {
            let is_short_value = matches!(outcome, CallOutcome::Returned(value) if value.to_canonical().len() <= MAX_MUTANT_OUTCOME_BYTES);
            let is_new = outcomes
                .iter()
                .all(|(other, _)| !self.function.are_outcomes_equal(outcome, other));
            if is_short_value && is_new && outcomes.len() < MAX_OUTCOMES_WITH_MUTANTS {
                outcomes.push((outcome, ObservedOutcome::new(outcome, "mutant")));
            }
        }
        let task = self.function.task;
        HardenQuestion {
            input_json: observation.input.to_canonical(),
            call: format_call(task.goal, task.types, &observation.input),
            reason,
            outcomes: outcomes.into_iter().map(|(_, observed)| observed).collect(),
        }
    }

    /// Explains a question by the most important of its new `features`.
    pub fn describe_features<'f>(&self, features: impl Iterator<Item = &'f Feature>) -> String {
        let mut features: Vec<&Feature> = features.collect();
        features.sort();
        // A mutant explains a question better than a common class such as "is even" does.
        if features
            .iter()
            .any(|feature| matches!(feature, Feature::Mutant(_)))
        {
            features.retain(|feature| feature.get_weight() > 0.5);
        }
        let mut classes: Vec<_> = features
            .iter()
            .filter_map(|feature| match feature {
                Feature::Input(class) => Some((feature.get_weight(), class)),
                _ => None,
            })
            .collect();
        classes.sort_by(|(one, _), (other, _)| other.total_cmp(one));
        match features.first() {
            Some(Feature::Alternative(index)) => format!(
                "code by {} passes every case too, and has another outcome",
                self.get_alternative_name(*index)
            ),
            Some(Feature::Nondeterminism) => "the outcome differs between two runs".to_owned(),
            Some(Feature::Error(error)) => format!("the code {error}, which no case expects"),
            Some(Feature::Branch(index)) => format!(
                "in no case {}",
                self.branches
                    .get(*index)
                    .map_or("this branch runs", |branch| &branch.description)
            ),
            Some(Feature::Input(_)) => format!(
                "in no case {}",
                join_items(classes.iter().take(2).map(|(_, class)| class), ", or ")
            ),
            Some(Feature::Result(class)) => format!("in no case {class}"),
            Some(Feature::Mutant(_)) => {
                "a small change to the code passes every case, and has another outcome".to_owned()
            }
            Some(Feature::Path(_) | Feature::Combination(_)) | None => {
                "no case combines these conditions".to_owned()
            }
        }
    }

    fn get_alternative_name(&self, index: usize) -> &str {
        self.alternatives
            .get(index)
            .map_or("", |alternative| &alternative.origin)
    }
}
