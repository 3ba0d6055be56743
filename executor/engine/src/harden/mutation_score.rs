//! Determines which mutants the cases and properties of a goal kill.

use std::collections::BTreeSet;

use nexa_core::error::Failure;
use nexa_sandbox::SourceEdit;

use super::observation::{Observation, Observer};
use crate::exploration::explorer::{CallLimits, ExploredCall};
use crate::verify::properties::PropertyTester;

/// Most mutants fail one of the first cases, so the others run only for those that do not.
const FIRST_STAGE_CASES: usize = 12;
const PROPERTY_INPUT_COUNT: usize = 100;
/// The number of inputs on which a property is tested for each mutant that differs on them.
const MAX_DIFFERING_INPUTS: usize = 50;

/// Returns the `mutants` that pass every case. `original_calls` are the code's calls of the cases.
pub async fn retain_surviving(
    observer: &mut Observer<'_>,
    mutants: Vec<SourceEdit>,
    original_calls: &[ExploredCall],
) -> Result<Vec<Option<SourceEdit>>, Failure> {
    let function = observer.function;
    let task = function.task;
    let passes = |call: &ExploredCall, case: &crate::verify::cases::Case| {
        call.outcome
            .as_ref()
            .is_some_and(|outcome| case.matches_outcome(task, outcome))
    };
    // A case that is too slow for exploration would kill every mutant.
    let cases: Vec<_> = function
        .cases
        .iter()
        .zip(original_calls)
        .filter(|(case, call)| passes(call, case))
        .map(|(case, _)| case)
        .collect();
    let mut survivors: Vec<_> = mutants.into_iter().map(Some).collect();
    let (first, remaining) = cases.split_at(cases.len().min(FIRST_STAGE_CASES));
    for stage in [first, remaining] {
        let inputs: Vec<_> = stage.iter().map(|case| case.inputs.clone()).collect();
        let mut batches = observer
            .explorer
            .call_variants(&survivors, &inputs, observer.limits)
            .await?
            .into_iter();
        survivors.retain(|_| {
            batches
                .next()
                .into_iter()
                .flatten()
                .zip(stage)
                .all(|(call, case)| passes(&call, case))
        });
    }
    Ok(survivors)
}

/// Returns the index of each of the observer's mutants that violates a property.
pub async fn find_property_kills(
    observer: &mut Observer<'_>,
    observations: &[Observation],
) -> Result<BTreeSet<usize>, Failure> {
    let function = observer.function;
    let limits = CallLimits::for_exploration(observer.limits.seconds.max(0.02), 1);
    let mut killed = BTreeSet::new();
    for property in &function.task.goal.properties {
        let mut tester = PropertyTester::new(&mut observer.explorer, property, &function.cases);
        if !property.variables.is_empty() {
            let [inputs, _] = tester.generate_inputs(PROPERTY_INPUT_COUNT).await?;
            let are_violated = tester
                .test_variants(&observer.mutants, &inputs, limits)
                .await?;
            killed.extend(
                (0..)
                    .zip(are_violated)
                    .filter_map(|(index, is_violated)| is_violated.then_some(index)),
            );
            continue;
        }
        let list_calls = |mutant: usize| {
            let calls = observations.iter().filter_map(move |observation| {
                let (_, outcome) = observation
                    .mutants
                    .iter()
                    .find(|(index, _)| *index == mutant)?;
                Some((mutant, (&observation.input, Some(outcome))))
            });
            calls.take(MAX_DIFFERING_INPUTS)
        };
        let remaining = (0..observer.mutants.len()).filter(|index| !killed.contains(index));
        let (indexes, calls): (Vec<usize>, Vec<_>) = remaining.flat_map(list_calls).unzip();
        let verdicts = tester.test_outcomes(calls, limits).await?;
        killed.extend(
            indexes
                .into_iter()
                .zip(verdicts)
                .filter_map(|(index, verdict)| verdict.is_violation().then_some(index)),
        );
    }
    Ok(killed)
}
