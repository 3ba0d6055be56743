//! Runs the code, its alternatives and its surviving mutants on the same inputs.

use nexa_core::error::Failure;
use nexa_core::json::Json;
use nexa_sandbox::SourceEdit;

use super::function::FunctionUnderTest;
use crate::exploration::explorer::{CallLimits, Explorer};
use crate::verify::execution::{CallOutcome, CandidateRunner};

/// What happened on one input.
#[derive(Clone)]
pub struct Observation {
    pub input: Json,
    pub outcome: CallOutcome,
    /// Sorted.
    pub branches: Vec<usize>,
    /// The index and outcome of each alternative that has another outcome.
    pub alternatives: Vec<(usize, CallOutcome)>,
    /// The same for the mutants that pass the cases.
    pub mutants: Vec<(usize, CallOutcome)>,
    /// Another outcome of the code itself, in another process.
    pub second_outcome: Option<CallOutcome>,
}

pub struct Observer<'a> {
    pub function: &'a FunctionUnderTest<'a>,
    pub explorer: Explorer<'a>,
    pub alternatives: Vec<Explorer<'a>>,
    /// The code with coverage probes, unless they change its behaviour.
    pub instrumented: Option<SourceEdit>,
    pub mutants: Vec<Option<SourceEdit>>,
    pub limits: CallLimits,
    /// The remaining inputs of a batch, which are the larger ones, are skipped after this many
    /// calls time out, exit or exhaust their memory.
    pub max_slow_calls: usize,
}

impl Observer<'_> {
    /// Runs the code on `inputs`, and omits those that were skipped.
    pub async fn observe_code(&mut self, inputs: Vec<Json>) -> Result<Vec<Observation>, Failure> {
        let limits = CallLimits::for_exploration(self.limits.seconds, self.max_slow_calls);
        let calls = self
            .explorer
            .call_variants(std::slice::from_ref(&self.instrumented), &inputs, limits)
            .await?;
        let observations = inputs
            .into_iter()
            .zip(calls.into_iter().flatten())
            .filter_map(|(input, mut call)| {
                call.branches.sort_unstable();
                Some(Observation {
                    input,
                    outcome: call.outcome?,
                    branches: call.branches,
                    alternatives: Vec::new(),
                    mutants: Vec::new(),
                    second_outcome: None,
                })
            });
        Ok(observations.collect())
    }

    pub async fn add_alternative_outcomes(
        &mut self,
        observations: &mut [Observation],
    ) -> Result<(), Failure> {
        let inputs = list_inputs(observations);
        let limits = CallLimits::for_exploration(self.limits.seconds, self.max_slow_calls);
        for (index, alternative) in self.alternatives.iter_mut().enumerate() {
            let calls = alternative.call_candidate(&inputs, limits).await?;
            for (observation, call) in observations.iter_mut().zip(calls) {
                // Two exceptions agree that the input is invalid, whatever their classes.
                let are_both_raised = matches!(
                    (&observation.outcome, &call.outcome),
                    (CallOutcome::Raised(_), Some(CallOutcome::Raised(_)))
                );
                let other = call.outcome.filter(|outcome| {
                    !are_both_raised
                        && !outcome.exceeds_limit()
                        && !self
                            .function
                            .are_outcomes_equal(outcome, &observation.outcome)
                });
                observation
                    .alternatives
                    .extend(other.map(|outcome| (index, outcome)));
            }
        }
        Ok(())
    }

    /// Runs the mutants on each of `observations` that the code completed.
    pub async fn add_mutant_outcomes(
        &mut self,
        observations: &mut [Observation],
    ) -> Result<(), Failure> {
        let mut completed: Vec<_> = observations
            .iter_mut()
            .filter(|observation| !observation.outcome.exceeds_limit())
            .collect();
        let inputs: Vec<Json> = completed
            .iter()
            .map(|observation| observation.input.clone())
            .collect();
        let limits = CallLimits::for_exploration(self.limits.seconds, 1);
        let batches = self
            .explorer
            .call_variants(&self.mutants, &inputs, limits)
            .await?;
        for (index, calls) in batches.into_iter().enumerate() {
            for (observation, call) in completed.iter_mut().zip(calls) {
                let other = call.outcome.filter(|outcome| {
                    !self
                        .function
                        .are_outcomes_equal(outcome, &observation.outcome)
                });
                observation
                    .mutants
                    .extend(other.map(|outcome| (index, outcome)));
            }
        }
        Ok(())
    }

    /// Runs the code again, in reverse order and under another hash seed.
    pub async fn add_second_outcomes(
        &mut self,
        observations: &mut [Observation],
    ) -> Result<(), Failure> {
        let FunctionUnderTest {
            session,
            task,
            implementation,
            ..
        } = self.function;
        let mut explorer = Explorer::from_runner(
            CandidateRunner::new(session, task, implementation).with_alternate_seed(),
        );
        let mut inputs = list_inputs(observations);
        inputs.reverse();
        let calls = explorer
            .call_candidate(
                &inputs,
                CallLimits::for_exploration(self.limits.seconds, self.max_slow_calls),
            )
            .await?;
        for (observation, call) in observations.iter_mut().rev().zip(calls) {
            observation.second_outcome = call.outcome.filter(|outcome| {
                !outcome.exceeds_limit()
                    && !observation.outcome.exceeds_limit()
                    && !self
                        .function
                        .are_outcomes_equal(outcome, &observation.outcome)
            });
        }
        Ok(())
    }

    /// Observes `input` again, with the unmodified code and each alternative in a fresh process and with
    /// more time.
    pub async fn confirm_observation(
        &mut self,
        observation: Observation,
    ) -> Result<Option<Observation>, Failure> {
        let limits = self.limits.extend_for_confirmation();
        let call = self
            .explorer
            .call_candidate(std::slice::from_ref(&observation.input), limits)
            .await?
            .pop();
        let Some(outcome) = call.and_then(|call| call.outcome) else {
            return Ok(None);
        };
        let mut confirmed = [Observation {
            outcome,
            alternatives: Vec::new(),
            ..observation
        }];
        self.add_alternative_outcomes(&mut confirmed).await?;
        Ok(confirmed.into_iter().next())
    }
}

pub fn list_inputs(observations: &[Observation]) -> Vec<Json> {
    observations
        .iter()
        .map(|observation| observation.input.clone())
        .collect()
}
