//! Runs one candidate, its variants and expressions over it on batches of inputs.

use nexa_core::error::{ErrorCode, Failure};
use nexa_core::json::Json;
use nexa_core::open::program::{Implementation, RESULT};
use nexa_core::open::types::Parameter;
use nexa_sandbox::{BatchOptions, BatchOutcome, Outcome, SourceEdit};

use super::constants::Constants;
use super::generator::InputGenerator;
use crate::session::Session;
use crate::target::expressions::{create_expression, join_conditions, wrap_expression};
use crate::target::list_literals;
use crate::task::Task;
use crate::verify::execution::{CallOutcome, CandidateRunner, convert_outcome};

/// A larger result is reported as an output limit, unless a property is being verified.
const MAX_EXPLORED_RESULT_BYTES: usize = 16 << 10;
/// Generation stops after this many rounds, however few inputs satisfy `requires`.
const MAX_GENERATION_ROUNDS: usize = 20;

/// The limits of each call in a batch.
#[derive(Clone, Copy)]
pub struct CallLimits {
    pub seconds: f64,
    /// The remaining calls are skipped after this many time out, exit or run out of memory.
    pub max_slow_calls: usize,
    pub allows_large_results: bool,
}

impl CallLimits {
    /// Returns the longer limits of a single call that confirms a finding.
    pub fn extend_for_confirmation(self) -> Self {
        Self::for_exploration((self.seconds * 10.0).max(0.1), 1)
    }

    pub const fn for_exploration(seconds: f64, max_slow_calls: usize) -> Self {
        Self {
            seconds,
            max_slow_calls,
            allows_large_results: false,
        }
    }
}

#[derive(Clone)]
pub struct ExploredCall {
    /// `None` if the call was skipped.
    pub outcome: Option<CallOutcome>,
    pub branches: Vec<usize>,
}

/// The result of evaluating an expression for one input.
#[derive(Clone)]
pub enum Evaluation {
    Value(bool),
    /// The expression itself raised or exceeded a limit.
    Failed(CallOutcome),
    /// A goal that the expression called returned no value.
    CallFailed(CallOutcome),
    /// It was skipped, or it called the goal with an input that violates `requires`.
    Undecided,
}

pub struct Explorer<'a> {
    runner: CandidateRunner<'a>,
    pub task: &'a Task<'a>,
    pub parameters: Vec<Parameter>,
}

impl<'a> Explorer<'a> {
    pub fn new(
        session: &'a Session,
        task: &'a Task<'a>,
        implementation: &'a Implementation,
    ) -> Self {
        Self::from_runner(CandidateRunner::new(session, task, implementation))
    }

    pub fn from_runner(runner: CandidateRunner<'a>) -> Self {
        let task = runner.task;
        Self {
            runner,
            task,
            parameters: task.goal.list_arguments().cloned().collect(),
        }
    }

    /// Returns the constants in the intent, the preconditions and the properties.
    pub fn collect_contract_constants(&self) -> Constants {
        let goal = self.task.goal;
        let mut constants = Constants::from_intent(goal);
        let properties = goal.properties.iter().map(|property| &property.expression);
        for expression in goal.requires.iter().chain(properties) {
            constants.add_scalars(
                &list_literals(self.task.types.target, &wrap_expression(expression)).into(),
            );
        }
        constants
    }

    pub async fn call_candidate(
        &mut self,
        inputs: &[Json],
        limits: CallLimits,
    ) -> Result<Vec<ExploredCall>, Failure> {
        Ok(self
            .call_variants(&[None], inputs, limits)
            .await?
            .pop()
            .unwrap_or_default())
    }

    /// Returns the calls of each of `variants`, where `None` is the candidate.
    pub async fn call_variants(
        &mut self,
        variants: &[Option<SourceEdit>],
        inputs: &[Json],
        limits: CallLimits,
    ) -> Result<Vec<Vec<ExploredCall>>, Failure> {
        let options = BatchOptions {
            traces_branches: true,
            ..self.create_options(limits)
        };
        let task = self.task;
        self.run_batches(variants, inputs, &options, |outcome, branches| {
            let outcome = match outcome {
                BatchOutcome::Completed(outcome) => Some(convert_outcome(task, outcome)),
                _ => None,
            };
            ExploredCall { outcome, branches }
        })
        .await
    }

    /// Evaluates `source` for each of `variants` and `inputs`, which have the `variables`.
    pub async fn evaluate_expression(
        &mut self,
        (source, variables): (&str, &[Parameter]),
        variants: &[Option<SourceEdit>],
        inputs: &[Json],
        limits: CallLimits,
    ) -> Result<Vec<Vec<Evaluation>>, Failure> {
        let task = self.task;
        let expression = Some(create_expression(task, source, variables));
        let options = BatchOptions {
            expression,
            ..self.create_options(limits)
        };
        self.run_batches(variants, inputs, &options, |outcome, _| match outcome {
            BatchOutcome::Completed(Outcome::Returned(text)) => Evaluation::Value(text == "true"),
            BatchOutcome::Completed(outcome) => Evaluation::Failed(convert_outcome(task, outcome)),
            BatchOutcome::CallFailed(outcome) => {
                Evaluation::CallFailed(convert_outcome(task, outcome))
            }
            _ => Evaluation::Undecided,
        })
        .await
    }

    /// Evaluates the property `source` for each input and the result that goes with it.
    pub async fn evaluate_on_results(
        &mut self,
        source: &str,
        calls: impl Iterator<Item = (&Json, &Json)>,
        limits: CallLimits,
    ) -> Result<Vec<Evaluation>, Failure> {
        let mut variables = self.parameters.clone();
        variables.push(Parameter::new(RESULT, self.task.goal.return_type.clone()));
        let add_result = |(input, result): (&Json, &Json)| {
            let mut members = input.as_object().cloned().unwrap_or_default();
            members.insert(RESULT.to_owned(), result.clone());
            Json::Object(members)
        };
        let inputs: Vec<Json> = calls.map(add_result).collect();
        let mut evaluations = self
            .evaluate_expression((source, &variables), &[None], &inputs, limits)
            .await?;
        Ok(evaluations.pop().unwrap_or_default())
    }

    /// Returns whether each of `inputs` satisfies all `conditions`. One that raises is not satisfied.
    pub async fn test_conditions(
        &mut self,
        conditions: &[String],
        inputs: &[Json],
    ) -> Result<Vec<bool>, Failure> {
        if conditions.is_empty() {
            return Ok(vec![true; inputs.len()]);
        }
        let (source, variables) = (
            join_conditions(self.task.types.target, conditions),
            self.parameters.clone(),
        );
        let limits = CallLimits::for_exploration(0.1, 10);
        let evaluations = self
            .evaluate_expression((&source, &variables), &[None], inputs, limits)
            .await?;
        Ok(evaluations
            .iter()
            .flatten()
            .map(|evaluation| matches!(evaluation, Evaluation::Value(true)))
            .collect())
    }

    /// Returns those of `inputs` that satisfy the goal's `requires`.
    pub async fn retain_valid(&mut self, inputs: Vec<Json>) -> Result<Vec<Json>, Failure> {
        let validity = self
            .test_conditions(&self.task.goal.requires, &inputs)
            .await?;
        Ok(inputs
            .into_iter()
            .zip(validity)
            .filter_map(|(input, is_valid)| is_valid.then_some(input))
            .collect())
    }

    /// Returns at most `count` new inputs that satisfy the goal's `requires`.
    pub async fn generate_valid_inputs(
        &mut self,
        generator: &mut InputGenerator<'_>,
        count: usize,
    ) -> Result<Vec<Json>, Failure> {
        let mut inputs = Vec::new();
        for _ in 0..MAX_GENERATION_ROUNDS {
            let generated = generator.generate_inputs(count);
            let is_exhausted = generated.len() < count / 10;
            inputs.extend(self.retain_valid(generated).await?);
            if inputs.len() >= count || is_exhausted || self.task.goal.requires.is_empty() {
                break;
            }
            // The neighbours of a valid input are often valid too.
            inputs
                .iter()
                .rev()
                .take(50)
                .for_each(|input| generator.add_seed(input));
        }
        inputs.truncate(count);
        Ok(inputs)
    }

    fn create_options(&self, limits: CallLimits) -> BatchOptions {
        let mut options = self.runner.create_batch_options(limits.seconds);
        options.max_slow_calls = limits.max_slow_calls;
        if !limits.allows_large_results {
            options.max_result_bytes = MAX_EXPLORED_RESULT_BYTES;
        }
        options
    }

    async fn run_batches<T>(
        &mut self,
        variants: &[Option<SourceEdit>],
        inputs: &[Json],
        options: &BatchOptions,
        convert_call: impl Fn(BatchOutcome, Vec<usize>) -> T,
    ) -> Result<Vec<Vec<T>>, Failure> {
        let texts: Vec<String> = inputs.iter().map(Json::to_canonical).collect();
        let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
        let limits = self.runner.get_default_limits();
        let batches = self
            .runner
            .call_variants(limits, variants, &texts, options)
            .await?;
        let convert_batch = |calls: Vec<nexa_sandbox::BatchCall>| {
            calls
                .into_iter()
                .map(|call| convert_call(call.outcome, call.branches))
                .collect()
        };
        Ok(batches.into_iter().map(convert_batch).collect())
    }
}

impl CallOutcome {
    /// Returns whether the call exceeded its limit on time, memory or output.
    pub fn exceeds_limit(&self) -> bool {
        let codes = [
            ErrorCode::ExecutionTimeout,
            ErrorCode::MemoryLimit,
            ErrorCode::OutputLimit,
        ];
        matches!(self, Self::Failed(failure) if codes.contains(&failure.code))
    }
}
