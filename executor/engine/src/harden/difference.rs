//! Finds the smallest inputs on which two versions of a function differ.

use std::collections::HashSet;
use std::mem::discriminant;

use nexa_core::error::Failure;
use nexa_core::json::Json;
use nexa_core::open::program::Implementation;

use super::function::FunctionUnderTest;
use super::report::{GoalDifference, InputDifference, ObservedOutcome, format_call};
use crate::exploration::classes::classify_input;
use crate::exploration::explorer::{CallLimits, Explorer};
use crate::exploration::shrinker::{ShrinkPredicate, Shrinker, compute_complexity};
use crate::task::Task;
use crate::verify::execution::CallOutcome;

const MAX_DIFFERENCES: usize = 3;
const MAX_SHRINK_ROUNDS: usize = 12;
const MAX_SLOW_CALLS: usize = 4;

struct Comparison<'a> {
    function: &'a FunctionUnderTest<'a>,
    old: Explorer<'a>,
    new: Explorer<'a>,
    limits: CallLimits,
}

/// Compares the code of `function` with `old_code`, whose callees and values are those of `old_task`.
pub async fn compare_versions(
    function: &FunctionUnderTest<'_>,
    old_task: &Task<'_>,
    old_code: &Implementation,
    input_count: usize,
) -> Result<GoalDifference, Failure> {
    let FunctionUnderTest {
        session,
        task,
        implementation,
        ..
    } = function;
    let mut new = Explorer::new(session, task, implementation);
    let (limits, _) = function.calibrate_limits(&mut new).await?;
    let mut generator = function.create_generator(&new, [old_code]);
    let mut inputs = new
        .generate_valid_inputs(&mut generator, input_count)
        .await?;
    inputs.retain(|input| !function.answered.contains(input));
    inputs.extend(function.known_inputs.iter().cloned());
    inputs.sort_by_cached_key(compute_complexity);
    let limits = CallLimits::for_exploration(limits.seconds, MAX_SLOW_CALLS);
    let mut comparison = Comparison {
        function,
        old: Explorer::new(session, old_task, old_code),
        new,
        limits,
    };
    let (input_count, mut found) = comparison.find_differences(&inputs).await?;
    // Inputs with the same classes and kinds of outcome probably show the same change.
    let mut kinds = HashSet::new();
    found.retain(|(index, [old, new])| {
        let classes = inputs
            .get(*index)
            .map(|input| classify_input(input, &function.parameters, task.types));
        kinds.insert((classes, discriminant(old), discriminant(new)))
    });
    let mut differences: Vec<InputDifference> = Vec::new();
    for (rank, input) in found
        .iter()
        .filter_map(|(index, _)| inputs.get(*index))
        .take(2 * MAX_DIFFERENCES)
        .enumerate()
    {
        // Shrinking the others would mostly lead to the first again.
        let max_rounds = if rank == 0 { MAX_SHRINK_ROUNDS } else { 0 };
        let input = Shrinker::new(task.types, &function.parameters, input.clone())
            .shrink_input(max_rounds, &mut comparison)
            .await?;
        if differences.len() < MAX_DIFFERENCES
            && differences
                .iter()
                .all(|other| other.input_json != input.to_canonical())
        {
            differences.extend(comparison.confirm_difference(input).await?);
        }
    }
    Ok(GoalDifference {
        goal: task.goal.name.clone(),
        input_count,
        differences,
        ..GoalDifference::default()
    })
}

impl Comparison<'_> {
    /// Returns how many of `inputs` both versions ran on, and the index and outcomes of each that differs.
    async fn find_differences(
        &mut self,
        inputs: &[Json],
    ) -> Result<(usize, Vec<(usize, [CallOutcome; 2])>), Failure> {
        let old_calls = self.old.call_candidate(inputs, self.limits).await?;
        let new_calls = self.new.call_candidate(inputs, self.limits).await?;
        let pairs = old_calls.into_iter().zip(new_calls).enumerate();
        let mut pairs: Vec<_> = pairs
            .filter_map(|(index, (old, new))| Some((index, [old.outcome?, new.outcome?])))
            .collect();
        let compared_count = pairs.len();
        pairs.retain(|(_, [old, new])| !self.function.are_outcomes_equal(old, new));
        Ok((compared_count, pairs))
    }

    /// Runs both versions on `input` in fresh processes, with more time.
    async fn confirm_difference(
        &mut self,
        input: Json,
    ) -> Result<Option<InputDifference>, Failure> {
        let confirmation_limits = self.limits.extend_for_confirmation();
        let limits = std::mem::replace(&mut self.limits, confirmation_limits);
        let (_, found) = self.find_differences(std::slice::from_ref(&input)).await?;
        self.limits = limits;
        let task = self.function.task;
        Ok(found.first().map(|(_, [old, new])| InputDifference {
            input_json: input.to_canonical(),
            call: format_call(task.goal, task.types, &input),
            old: ObservedOutcome::new(old, "previous"),
            new: ObservedOutcome::new(new, "locked"),
        }))
    }
}

impl ShrinkPredicate for Comparison<'_> {
    async fn find_first_match(&mut self, inputs: &[Json]) -> Result<Option<usize>, Failure> {
        let in_domain = inputs
            .iter()
            .filter(|input| !self.function.out_of_domain.contains(input));
        let valid = self.new.retain_valid(in_domain.cloned().collect()).await?;
        let (_, found) = self.find_differences(&valid).await?;
        let first = found.first().and_then(|(index, _)| valid.get(*index));
        Ok(inputs.iter().position(|input| Some(input) == first))
    }
}
