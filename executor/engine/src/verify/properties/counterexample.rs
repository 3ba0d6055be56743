//! Searches for a counterexample of a property, then shrinks, confirms and reports it.

use std::collections::HashSet;

use nexa_core::error::Failure;
use nexa_core::json::Json;
use nexa_core::open::program::Expected;
use nexa_fs::truncate_end;

use super::{MIN_VALID_INPUTS, PropertyTester, Verdict};
use crate::evidence::record::CaseReport;
use crate::evidence::store::CheckResult;
use crate::exploration::explorer::CallLimits;
use crate::exploration::shrinker::{ShrinkPredicate, Shrinker, compute_complexity};
use crate::verify::cases::Case;
use crate::verify::execution::{CallOutcome, CallResult};
use crate::verify::report::{create_case_report, summarize_reports};

const GENERATED_INPUT_COUNT: usize = 1000;
const EXTREME_LIMITS: CallLimits = CallLimits::for_exploration(0.01, 2);
const SHRINK_LIMITS: CallLimits = CallLimits::for_exploration(0.05, 1);
const MAX_SHRINK_ROUNDS: usize = 40;

impl PropertyTester<'_, '_> {
    pub(super) async fn find_counterexample(
        &mut self,
        limits: CallLimits,
    ) -> Result<CheckResult, Failure> {
        let [mut inputs, extreme_inputs] = self.generate_inputs(GENERATED_INPUT_COUNT).await?;
        let mut verdicts = self.test_inputs(&inputs, limits).await?;
        if !verdicts.iter().any(Verdict::is_violation) {
            let extreme_verdicts = self
                .test_inputs(&extreme_inputs, EXTREME_LIMITS)
                .await?
                .into_iter();
            verdicts.extend(extreme_verdicts.map(|verdict| {
                if verdict.exceeds_limit() {
                    Verdict::Undecided
                } else {
                    verdict
                }
            }));
            inputs.extend(extreme_inputs);
        }
        let frozen_cases = self
            .cases
            .iter()
            .skip(self.explorer.task.goal.examples.len());
        let frozen: HashSet<&Json> = frozen_cases.map(|case| &case.inputs).collect();
        let violations = inputs
            .iter()
            .zip(&verdicts)
            .filter(|(_, verdict)| verdict.is_violation());
        let Some((input, verdict)) =
            violations.min_by_key(|(input, _)| (frozen.contains(input), compute_complexity(input)))
        else {
            let tested_count = verdicts
                .iter()
                .filter(|verdict| matches!(verdict, Verdict::Holds))
                .count();
            let passed = tested_count >= MIN_VALID_INPUTS.min(inputs.len()).max(1);
            let detail = if passed {
                format!("{tested_count} inputs")
            } else {
                format!(
                    "only {tested_count} of {} inputs test the property; for the others the goal raises, or `requires` is false",
                    inputs.len()
                )
            };
            return Ok(CheckResult {
                passed,
                detail,
                ..CheckResult::default()
            });
        };
        let (variables, types) = (self.list_variables(), self.explorer.task.types);
        let max_rounds = match verdict {
            // Feedback counts a frozen input as disclosed only if it is unchanged.
            _ if frozen.contains(input) => 0,
            // Each round costs a timeout.
            _ if verdict.exceeds_limit() => 8,
            _ => MAX_SHRINK_ROUNDS,
        };
        let mut predicate = SameViolation {
            tester: self,
            accepts_limit: verdict.exceeds_limit(),
        };
        let shrunk = Shrinker::new(types, &variables, input.clone())
            .shrink_input(max_rounds, &mut predicate)
            .await?;
        for input in [&shrunk, input] {
            // A batch of one input runs in a process of its own.
            let confirmed = self
                .test_inputs(std::slice::from_ref(input), limits)
                .await?
                .pop();
            if let Some(confirmed) = confirmed.filter(Verdict::is_violation) {
                let result = summarize_reports(vec![self.create_report(input, confirmed)], 1);
                return Ok(CheckResult {
                    detail: format!(
                        "`{}` has a counterexample",
                        truncate_end(&self.property.expression, 200)
                    ),
                    ..result
                });
            }
        }
        Ok(CheckResult {
            detail:
                "the property fails only after other calls, so the code keeps state between calls"
                    .to_owned(),
            inconclusive: verdict.exceeds_limit(),
            ..CheckResult::default()
        })
    }

    fn create_report(&self, input: &Json, verdict: Verdict) -> CaseReport {
        let case = Case {
            inputs: input.clone(),
            adds_dependencies: false,
            expected: Expected::Returns(Json::Null),
            tolerance: None,
        };
        let create_report = |outcome| {
            create_case_report(
                &case,
                CallResult {
                    outcome,
                    log: String::new(),
                },
                false,
                "",
            )
        };
        let mut report = match verdict {
            Verdict::False(Some(result)) => create_report(CallOutcome::Returned(result)),
            Verdict::CallFailed(outcome) => create_report(outcome),
            Verdict::ExpressionFailed(outcome) => {
                let report = create_report(outcome);
                CaseReport {
                    detail: format!("in the property's expression: {}", report.detail),
                    line: None,
                    ..report
                }
            }
            Verdict::False(None) | Verdict::Holds | Verdict::Undecided => {
                create_report(CallOutcome::Returned(false.into()))
            }
        };
        report.expected.clone_from(&self.property.expression);
        report
    }
}

/// Accepts the valid inputs that violate the property.
struct SameViolation<'t, 'a, 'e> {
    tester: &'t mut PropertyTester<'a, 'e>,
    /// Whether exceeding the short limits of shrinking counts as a violation.
    accepts_limit: bool,
}

impl ShrinkPredicate for SameViolation<'_, '_, '_> {
    async fn find_first_match(&mut self, inputs: &[Json]) -> Result<Option<usize>, Failure> {
        let tester = &mut *self.tester;
        let valid = if tester.property.variables.is_empty() {
            tester.explorer.retain_valid(inputs.to_vec()).await?
        } else {
            inputs.to_vec()
        };
        let verdicts = tester.test_inputs(&valid, SHRINK_LIMITS).await?;
        let is_match = |verdict: &Verdict| {
            verdict.is_violation() && (self.accepts_limit || !verdict.exceeds_limit())
        };
        let found = valid
            .iter()
            .zip(&verdicts)
            .find(|(_, verdict)| is_match(verdict));
        Ok(found.and_then(|(found, _)| inputs.iter().position(|input| input == found)))
    }
}
