//! Chooses the inputs to ask about: those that are probably valid, short, and unlike every case.

use std::collections::HashSet;

use nexa_core::error::Failure;
use nexa_core::json::Json;

use super::features::{Feature, extract_features};
use super::function::FunctionUnderTest;
use super::observation::{Observation, Observer};
use super::plausibility::DomainModel;
use crate::exploration::classes::classify_input;
use crate::exploration::shrinker::{ShrinkPredicate, Shrinker, compute_complexity};
use crate::verify::execution::CallOutcome;

const POLICY_WITHOUT_ALTERNATIVES: Policy = Policy {
    min_score: 1.35,
    validity_exponent: 1.4,
};
/// The agreement of alternatives is evidence too, and they often disagree only on invalid inputs.
const POLICY_WITH_ALTERNATIVES: Policy = Policy {
    min_score: 3.7,
    validity_exponent: 2.0,
};
/// An input of at most this complexity is read at a glance.
const SHORT_INPUT_COMPLEXITY: f64 = 2500.0;
const MAX_OUTCOME_BYTES: usize = 300;
const MAX_SHRINK_ROUNDS: usize = 6;

#[derive(Clone, Copy)]
struct Policy {
    /// A question with a lower score is not worth a person's time.
    min_score: f64,
    /// The power of an input's validity in its score.
    validity_exponent: f64,
}

/// An observation, with what the selection needs to score it.
#[derive(Clone)]
pub struct ScoredInput {
    pub observation: Observation,
    features: Vec<Feature>,
    validity: f64,
    readability: f64,
}

pub struct Selector<'a> {
    function: &'a FunctionUnderTest<'a>,
    domain: DomainModel,
    /// The features of the cases, and of the questions so far.
    covered: HashSet<Feature>,
    /// The inputs that violate a precondition that a model proposed.
    pub doubtful_inputs: HashSet<Json>,
    policy: Policy,
}

impl<'a> Selector<'a> {
    pub fn new(
        function: &'a FunctionUnderTest<'a>,
        cases: &[Observation],
        has_alternatives: bool,
    ) -> Self {
        let mut selector = Self {
            function,
            domain: DomainModel::new(function),
            covered: HashSet::new(),
            doubtful_inputs: HashSet::new(),
            policy: if has_alternatives {
                POLICY_WITH_ALTERNATIVES
            } else {
                POLICY_WITHOUT_ALTERNATIVES
            },
        };
        for case in cases {
            selector.mark_covered(&selector.score_observation(case.clone()));
        }
        selector
    }

    /// Returns whether `input` is like one that was answered as out of domain.
    pub fn is_ruled_out(&self, input: &Json) -> bool {
        let function = self.function;
        !function.out_of_domain.is_empty() && {
            let classes = classify_input(input, &function.parameters, function.task.types);
            self.domain.estimate_validity(&classes) == 0.0
        }
    }

    pub fn score_observation(&self, observation: Observation) -> ScoredInput {
        let classes = classify_input(
            &observation.input,
            &self.function.parameters,
            self.function.task.types,
        );
        let mut validity = self.domain.estimate_validity(&classes);
        let has_returning_alternative = observation
            .alternatives
            .iter()
            .any(|(_, outcome)| matches!(outcome, CallOutcome::Returned(_)));
        let has_raising_alternative = observation
            .alternatives
            .iter()
            .any(|(_, outcome)| matches!(outcome, CallOutcome::Raised(_)));
        validity *= match &observation.outcome {
            CallOutcome::Returned(_) if has_raising_alternative && !has_returning_alternative => {
                0.3
            }
            CallOutcome::Returned(_) => 1.0,
            _ if observation.outcome.exceeds_limit() => 0.2,
            _ if has_returning_alternative => 0.7,
            _ => 0.6,
        };
        if self.doubtful_inputs.contains(&observation.input) {
            validity *= 0.1;
        }
        let outcome_bytes = match &observation.outcome {
            CallOutcome::Returned(value) => value.to_canonical().len(),
            _ => 0,
        };
        let length = (compute_complexity(&observation.input) as f64 / SHORT_INPUT_COMPLEXITY)
            .max(outcome_bytes as f64 / MAX_OUTCOME_BYTES as f64);
        ScoredInput {
            features: extract_features(self.function, &observation, classes),
            readability: 1.0 / (1.0 + 0.2 * length * length),
            validity,
            observation,
        }
    }

    /// Returns the features of `input` that no case or question has.
    pub fn list_new_features<'i>(
        &self,
        input: &'i ScoredInput,
    ) -> impl Iterator<Item = &'i Feature> {
        input
            .features
            .iter()
            .filter(|feature| !self.covered.contains(feature))
    }

    /// Returns the expected benefit of an answer for `input`.
    fn compute_benefit(&self, input: &ScoredInput) -> f64 {
        let gain: f64 = self.list_new_features(input).map(Feature::get_weight).sum();
        gain * input.validity.powf(self.policy.validity_exponent)
    }

    pub fn is_worth_asking(&self, input: &ScoredInput) -> bool {
        self.compute_benefit(input) * input.readability >= self.policy.min_score
    }

    /// Removes and returns the best of `pool`, if it is worth a question.
    pub fn take_best(&self, pool: &mut Vec<ScoredInput>) -> Option<ScoredInput> {
        let scores = pool
            .iter()
            .map(|input| self.compute_benefit(input) * input.readability);
        // Of equal scores `max_by` returns the last, and the first input is the simplest.
        let (index, _) = scores
            .enumerate()
            .rev()
            .max_by(|(_, one), (_, other)| one.total_cmp(other))?;
        Some(pool.remove(index)).filter(|best| self.is_worth_asking(best))
    }

    pub fn mark_covered(&mut self, input: &ScoredInput) {
        self.covered.extend(input.features.iter().cloned());
    }

    /// Returns the simplest input that is found to have the benefit of `input`.
    pub async fn shrink_question(
        &self,
        observer: &mut Observer<'_>,
        input: ScoredInput,
    ) -> Result<ScoredInput, Failure> {
        // A short input with several items tests more than the smallest one of its classes.
        let is_short =
            compute_complexity(&input.observation.input) as f64 <= SHORT_INPUT_COMPLEXITY;
        if (is_short && input.observation.alternatives.is_empty())
            || input.observation.second_outcome.is_some()
        {
            return Ok(input);
        }
        let shrinker = Shrinker::new(
            self.function.task.types,
            &self.function.parameters,
            input.observation.input.clone(),
        );
        let mut predicate = SameBenefit {
            selector: self,
            observer,
            min_benefit: self.compute_benefit(&input) * 0.95,
            best: input,
        };
        shrinker
            .shrink_input(MAX_SHRINK_ROUNDS, &mut predicate)
            .await?;
        Ok(predicate.best)
    }
}

struct SameBenefit<'s, 'o> {
    selector: &'s Selector<'s>,
    observer: &'s mut Observer<'o>,
    min_benefit: f64,
    best: ScoredInput,
}

impl ShrinkPredicate for SameBenefit<'_, '_> {
    async fn find_first_match(&mut self, inputs: &[Json]) -> Result<Option<usize>, Failure> {
        let (selector, observer) = (self.selector, &mut *self.observer);
        let is_usable = |input: &&Json| {
            !selector.function.answered.contains(input) && !selector.is_ruled_out(input)
        };
        let valid = observer
            .explorer
            .retain_valid(inputs.iter().filter(is_usable).cloned().collect())
            .await?;
        let mut observations = observer.observe_code(valid).await?;
        observer.add_alternative_outcomes(&mut observations).await?;
        observer.add_mutant_outcomes(&mut observations).await?;
        let mut scored = observations
            .into_iter()
            .map(|observation| selector.score_observation(observation));
        let Some(found) = scored.find(|input| selector.compute_benefit(input) >= self.min_benefit)
        else {
            return Ok(None);
        };
        self.best = found;
        Ok(inputs
            .iter()
            .position(|input| *input == self.best.observation.input))
    }
}
