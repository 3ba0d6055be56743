//! Tests a property on known and generated inputs.

mod counterexample;

use std::collections::HashSet;

use nexa_core::digest::Digest;
use nexa_core::error::{ErrorCode, Failure};
use nexa_core::json::Json;
use nexa_core::open::program::{Expected, Implementation, Property};
use nexa_core::open::types::Parameter;
use nexa_sandbox::SourceEdit;

use crate::evidence::store::CheckResult;
use crate::exploration::explorer::{CallLimits, Evaluation, Explorer};
use crate::exploration::generator::InputGenerator;
use crate::session::Session;
use crate::task::Task;
use crate::verify::cases::{Case, collect_all_cases};
use crate::verify::execution::CallOutcome;

/// Additional inputs with very large values. Exceeding a limit on one is not a counterexample.
const EXTREME_INPUT_COUNT: usize = 50;
const MIN_VALID_INPUTS: usize = 3;

/// The result of a property for one input.
#[derive(Clone)]
pub enum Verdict {
    Holds,
    /// The input is invalid, or the goal raised an exception that a case declares.
    Undecided,
    /// The property is false for this result. A property with its own variables has none.
    False(Option<Json>),
    /// The goal returned no value of its type.
    CallFailed(CallOutcome),
    ExpressionFailed(CallOutcome),
}

impl Verdict {
    pub fn is_violation(&self) -> bool {
        !matches!(self, Self::Holds | Self::Undecided)
    }

    fn exceeds_limit(&self) -> bool {
        matches!(self, Self::CallFailed(outcome) | Self::ExpressionFailed(outcome) if outcome.exceeds_limit())
    }
}

pub struct PropertyTester<'a, 'e> {
    explorer: &'e mut Explorer<'a>,
    property: &'a Property,
    cases: &'e [Case],
    /// The classes of exception that an example or a case expects.
    declared_exceptions: HashSet<&'e str>,
}

/// Fails if an example or a case contradicts a property, or if too few inputs satisfy `requires`.
/// It needs no candidate.
pub async fn validate_properties(session: &Session, task: &Task<'_>) -> Result<(), Failure> {
    let no_code = Implementation::from_code(task.program.target, "");
    let mut explorer = Explorer::new(session, task, &no_code);
    let cases = collect_all_cases(task, session.loaded_environment())?;
    for property in task
        .goal
        .properties
        .iter()
        .filter(|property| property.variables.is_empty())
    {
        let mut tester = PropertyTester::new(&mut explorer, property, &cases);
        tester.validate_cases().await?;
        if !task.goal.requires.is_empty() {
            tester.generate_inputs(100).await?;
        }
    }
    Ok(())
}

pub async fn verify_property(
    explorer: &mut Explorer<'_>,
    session: &Session,
    index: usize,
) -> Result<CheckResult, Failure> {
    let task = explorer.task;
    let cases = collect_all_cases(task, session.loaded_environment())?;
    let Some(property) = task.goal.properties.get(index) else {
        return Ok(CheckResult::default());
    };
    // A thousand calls cannot each take as long as a case may.
    let seconds = (f64::from(session.environment().limits.case_seconds) / 10.0).max(1.0);
    let limits = CallLimits {
        seconds,
        max_slow_calls: 1,
        allows_large_results: true,
    };
    PropertyTester::new(explorer, property, &cases)
        .find_counterexample(limits)
        .await
}

impl<'a, 'e> PropertyTester<'a, 'e> {
    pub fn new(explorer: &'e mut Explorer<'a>, property: &'a Property, cases: &'e [Case]) -> Self {
        let declared = cases.iter().filter_map(|case| match &case.expected {
            Expected::Raises(class) => Some(class.as_str()),
            Expected::Returns(_) => None,
        });
        Self {
            explorer,
            property,
            cases,
            declared_exceptions: declared.collect(),
        }
    }

    fn list_variables(&self) -> Vec<Parameter> {
        match self.property.variables.as_slice() {
            [] => self.explorer.parameters.clone(),
            variables => variables.to_vec(),
        }
    }

    async fn validate_cases(&mut self) -> Result<(), Failure> {
        let inputs: Vec<Json> = self.cases.iter().map(|case| case.inputs.clone()).collect();
        let validity = self
            .explorer
            .test_conditions(&self.explorer.task.goal.requires, &inputs)
            .await?;
        let calls = self
            .cases
            .iter()
            .zip(validity)
            .filter_map(|(case, is_valid)| match &case.expected {
                Expected::Returns(value) if is_valid => Some((&case.inputs, value)),
                _ => None,
            });
        let (calls, source): (Vec<_>, _) = (calls.collect(), &self.property.expression);
        let limits = CallLimits::for_exploration(1.0, 1);
        let evaluations = self
            .explorer
            .evaluate_on_results(source, calls.iter().copied(), limits)
            .await?;
        for ((input, _), evaluation) in calls.into_iter().zip(evaluations) {
            let problem = match evaluation {
                Evaluation::Value(false) => "is false".to_owned(),
                Evaluation::Failed(CallOutcome::Raised(raised)) => {
                    format!("raises {}", raised.class)
                }
                _ => continue,
            };
            // An agent may read the message, so it has no data of a frozen case.
            let index = inputs
                .iter()
                .position(|other| other == input)
                .unwrap_or_default();
            let case = match index.checked_sub(self.explorer.task.goal.examples.len()) {
                Some(frozen_index) => format!("frozen case {}", frozen_index + 1),
                None => format!("the example {}", input.format_excerpt(200)),
            };
            let message = format!("the property `{source}` {problem} for {case}");
            return Err(Failure::new(ErrorCode::PropertyInvalid, message).with_hint(
                "correct the property or the case, or exclude the input with `requires`",
            ));
        }
        Ok(())
    }

    /// Returns the valid inputs: the known ones and `count` generated ones, then the extreme ones.
    pub async fn generate_inputs(&mut self, count: usize) -> Result<[Vec<Json>; 2], Failure> {
        let (task, variables) = (self.explorer.task, self.list_variables());
        let seed = Digest::from_value(&(self.property, &variables, &task.goal.requires));
        let mut constants = self.explorer.collect_contract_constants();
        if !self.property.variables.is_empty() {
            task.goal
                .examples
                .iter()
                .for_each(|example| constants.add_scalars(&example.input));
            let mut generator =
                InputGenerator::new(seed, task.types, &variables, constants).with_wide_integers();
            return Ok([
                generator.generate_inputs(count),
                generator.generate_extreme_inputs(EXTREME_INPUT_COUNT),
            ]);
        }
        let mut generator =
            InputGenerator::new(seed, task.types, &variables, constants).with_wide_integers();
        let known: Vec<Json> = self.cases.iter().map(|case| case.inputs.clone()).collect();
        // A counterexample goes to the model, so none may be derived from a frozen input.
        for (index, input) in known.iter().enumerate() {
            if index < task.goal.examples.len() {
                generator.add_known_input(input);
            } else {
                generator.exclude_input(input);
            }
        }
        let mut inputs = self.explorer.retain_valid(known).await?;
        inputs.extend(
            self.explorer
                .generate_valid_inputs(&mut generator, count)
                .await?,
        );
        if inputs.len() < MIN_VALID_INPUTS && !task.goal.requires.is_empty() {
            let message = format!(
                "only {} known or generated inputs satisfy `requires`, and a property needs {MIN_VALID_INPUTS}",
                inputs.len()
            );
            return Err(Failure::new(ErrorCode::PropertyInvalid, message).with_hint("add examples that satisfy it, from which more inputs are derived, or use a narrower type"));
        }
        Ok([
            inputs,
            self.explorer
                .retain_valid(generator.generate_extreme_inputs(EXTREME_INPUT_COUNT))
                .await?,
        ])
    }

    async fn test_inputs(
        &mut self,
        inputs: &[Json],
        limits: CallLimits,
    ) -> Result<Vec<Verdict>, Failure> {
        let Property {
            variables,
            expression,
        } = self.property;
        if variables.is_empty() {
            let calls = self.explorer.call_candidate(inputs, limits).await?;
            let outcomes: Vec<_> = calls.iter().map(|call| call.outcome.as_ref()).collect();
            return self
                .test_outcomes(inputs.iter().zip(outcomes).collect(), limits)
                .await;
        }
        let evaluations = self
            .explorer
            .evaluate_expression((expression, variables), &[None], inputs, limits)
            .await?;
        Ok(evaluations
            .into_iter()
            .flatten()
            .map(|evaluation| self.convert_evaluation(evaluation, None))
            .collect())
    }

    /// Returns the verdict for each input, given the outcome of a call with it.
    pub async fn test_outcomes(
        &mut self,
        calls: Vec<(&Json, Option<&CallOutcome>)>,
        limits: CallLimits,
    ) -> Result<Vec<Verdict>, Failure> {
        let results = calls.iter().filter_map(|(input, outcome)| match outcome {
            Some(CallOutcome::Returned(value)) => Some((*input, value)),
            _ => None,
        });
        let evaluations = self
            .explorer
            .evaluate_on_results(&self.property.expression, results, limits)
            .await?;
        let mut evaluations = evaluations.into_iter();
        let convert_call = |(_, outcome): (&Json, Option<&CallOutcome>)| match outcome {
            Some(CallOutcome::Returned(value)) => self.convert_evaluation(
                evaluations.next().unwrap_or(Evaluation::Undecided),
                Some(value),
            ),
            Some(outcome) => self.convert_evaluation(Evaluation::CallFailed(outcome.clone()), None),
            None => Verdict::Undecided,
        };
        Ok(calls.into_iter().map(convert_call).collect())
    }

    /// Returns whether each of `variants` violates a property that has its own variables.
    pub async fn test_variants(
        &mut self,
        variants: &[Option<SourceEdit>],
        inputs: &[Json],
        limits: CallLimits,
    ) -> Result<Vec<bool>, Failure> {
        let Property {
            variables,
            expression,
        } = self.property;
        let batches = self
            .explorer
            .evaluate_expression((expression, variables), variants, inputs, limits)
            .await?;
        let is_violation = |evaluation| self.convert_evaluation(evaluation, None).is_violation();
        Ok(batches
            .into_iter()
            .map(|batch| batch.into_iter().any(is_violation))
            .collect())
    }

    fn convert_evaluation(&self, evaluation: Evaluation, result: Option<&Json>) -> Verdict {
        match evaluation {
            Evaluation::Value(true) => Verdict::Holds,
            Evaluation::Value(false) => Verdict::False(result.cloned()),
            Evaluation::CallFailed(CallOutcome::Raised(raised))
                if self
                    .declared_exceptions
                    .iter()
                    .any(|class| raised.is_instance_of(class)) =>
            {
                Verdict::Undecided
            }
            Evaluation::CallFailed(outcome) => Verdict::CallFailed(outcome),
            Evaluation::Failed(outcome) => Verdict::ExpressionFailed(outcome),
            Evaluation::Undecided => Verdict::Undecided,
        }
    }
}
