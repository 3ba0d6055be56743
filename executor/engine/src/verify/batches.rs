//! Runs a candidate on many inputs in one process, in as many requests as the sandbox's limits need.

use nexa_core::error::Failure;
use nexa_core::limits::Limits;
use nexa_sandbox::{BatchCall, BatchOptions, BatchOutcome, ExecutionError, Outcome, SourceEdit};

use crate::verify::execution::CandidateRunner;

const MAX_REQUEST_BYTES: usize = 4 << 20;
/// The remaining calls are skipped after this many requests violate the sandbox.
const MAX_VIOLATIONS: usize = 16;

impl CandidateRunner<'_> {
    /// Returns the options of a batch whose calls each get `seconds` of CPU time.
    pub fn create_batch_options(&self, seconds: f64) -> BatchOptions {
        BatchOptions {
            seconds,
            max_slow_calls: 1,
            max_result_bytes: usize::MAX >> 16,
            limits_memory: true,
            adds_dependencies: self.task.upstream.has_bound_values(self.task.goal),
            checks_effects: false,
            traces_branches: false,
            expression: None,
        }
    }

    /// Returns a call for each of `inputs`, for each of `variants`.
    pub async fn call_variants(
        &mut self,
        limits: Limits,
        variants: &[Option<SourceEdit>],
        inputs: &[&str],
        options: &BatchOptions,
    ) -> Result<Vec<Vec<BatchCall>>, Failure> {
        let call_count = variants.len() * inputs.len();
        let mut calls: Vec<BatchCall> = Vec::with_capacity(call_count);
        let (mut max_calls, mut violation_count) = (usize::MAX, 0);
        let create_call = |outcome| BatchCall {
            outcome,
            branches: Vec::new(),
        };
        while calls.len() < call_count {
            let (variant, done_count) = (calls.len() / inputs.len(), calls.len() % inputs.len());
            let remaining = inputs.get(done_count..).unwrap_or_default();
            let slow_count = calls
                .iter()
                .rev()
                .take(done_count)
                .filter(|call| is_slow(&call.outcome))
                .count();
            if slow_count >= options.max_slow_calls || violation_count >= MAX_VIOLATIONS {
                calls.resize(
                    calls.len() + remaining.len(),
                    create_call(BatchOutcome::Skipped),
                );
                continue;
            }
            let chunk = take_chunk(remaining, max_calls);
            let variant_count = if chunk.len() == inputs.len() {
                (max_calls / chunk.len()).max(1)
            } else {
                1
            };
            let end = variants.len().min(variant.saturating_add(variant_count));
            let selected = variants.get(variant..end).unwrap_or_default();
            let loaded = self.load_candidate(limits).await?;
            match loaded.run_batch(selected, chunk, options).await? {
                Ok(batch) => calls.extend(batch),
                Err(error) => {
                    violation_count += 1;
                    // Smaller requests isolate the call that causes it.
                    max_calls = selected.len() * chunk.len() / 4;
                    if selected.len() * chunk.len() == 1 {
                        calls.push(create_call(BatchOutcome::Completed(Outcome::Failed(error))));
                        max_calls = usize::MAX;
                    }
                }
            }
        }
        let mut calls = calls.into_iter();
        Ok(variants
            .iter()
            .map(|_| calls.by_ref().take(inputs.len()).collect())
            .collect())
    }
}

/// Returns the longest prefix of `inputs` that one request can carry, with at least one input.
fn take_chunk<'a>(inputs: &'a [&'a str], max_count: usize) -> &'a [&'a str] {
    let mut byte_count = 0;
    let fitting = inputs.iter().take(max_count).take_while(|input| {
        byte_count += input.len();
        byte_count <= MAX_REQUEST_BYTES
    });
    inputs.get(..fitting.count().max(1)).unwrap_or_default()
}

/// Returns whether the call used up its time or memory, or ended its process.
pub fn is_slow(outcome: &BatchOutcome) -> bool {
    matches!(
        outcome,
        BatchOutcome::Completed(Outcome::Failed(error)) | BatchOutcome::CallFailed(Outcome::Failed(error))
            if error.aborts_remaining_cases() || *error == ExecutionError::MissingResult
    )
}
