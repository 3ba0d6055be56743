//! Converts the outcome of a search to a [`GoalResult`].

use std::collections::BTreeSet;

use nexa_core::digest::Digest;
use nexa_core::error::Failure;
use nexa_core::json::Json;
use nexa_core::open::lock::VerificationLevel;

use crate::error::EngineError;
use crate::result::{BuildUsage, GoalResult, GoalStatus};
use crate::synthesis::search::SearchOutcome;
use crate::verify::cases::assess_cases;
use crate::verify::plan::VerificationPlan;
use crate::verify::verifier::Verification;

pub fn create_goal_result(
    plan: &VerificationPlan,
    verification: Option<Verification>,
    disclosed: BTreeSet<Digest>,
    usage: BuildUsage,
    outcome: Result<SearchOutcome, Failure>,
) -> GoalResult {
    let goal = plan.task.goal;
    let summary = || {
        verification
            .as_ref()
            .map(Verification::format_failures)
            .unwrap_or_default()
    };
    let mut result = match outcome {
        Ok(SearchOutcome::Accepted) => {
            let (basis, disclosed_cases) =
                assess_cases(plan.task, plan.session.loaded_environment(), &disclosed);
            GoalResult {
                basis: Some(basis),
                disclosed_cases,
                disclosed,
                ..GoalResult::with_status(goal, GoalStatus::Accepted)
            }
        }
        Ok(SearchOutcome::AcceptedUntested) => GoalResult {
            basis: Some(VerificationLevel::NoRegressions),
            ..GoalResult::with_status(goal, GoalStatus::Accepted)
        },
        Ok(SearchOutcome::Rejected) => {
            let error = match plan.get_replayed_entry() {
                Some(_) => EngineError::EvidenceStale(summary()),
                None => EngineError::Rejected(summary()),
            };
            GoalResult {
                status: GoalStatus::Rejected,
                reason: verification
                    .as_ref()
                    .map(format_rejection)
                    .unwrap_or_default(),
                ..GoalResult::from_failure(goal, error.into())
            }
        }
        Ok(SearchOutcome::SubmissionRejected(feedback)) => GoalResult {
            status: GoalStatus::Rejected,
            ..GoalResult::from_failure(goal, EngineError::Rejected(feedback).into())
        },
        Ok(SearchOutcome::Question(question)) => GoalResult {
            clarification: question.clone(),
            ..GoalResult::from_failure(goal, EngineError::Clarification(question).into())
        },
        Ok(SearchOutcome::Unsolved(exhausted)) => GoalResult {
            reason: exhausted.to_string(),
            ..GoalResult::from_failure(
                goal,
                EngineError::Unsolved {
                    exhausted,
                    last_failure: summary(),
                }
                .into(),
            )
        },
        Err(failure) => GoalResult::from_failure(goal, failure),
    };
    result.set_usage(usage);
    result.policy = Some(plan.policy.clone());
    if let Some(verification) = verification {
        result.context = Some(plan.create_context(verification.subject));
        // A value that failed a requirement must not be mistaken for the goal's.
        if let Some(output) = verification.output.filter(|_| result.is_accepted()) {
            result.output_json = output.to_canonical();
        }
        result.evidence = verification
            .evidence
            .into_iter()
            .chain(verification.inconsistency)
            .map(|evidence| evidence.record)
            .collect();
        result.candidate = Some(verification.candidate);
    }
    result
}

/// Returns the `reason` of a rejected result, as JSON.
fn format_rejection(verification: &Verification) -> String {
    let failed = || {
        verification
            .list_failures()
            .map(|evidence| &evidence.record)
    };
    let reasons = failed().map(|record| format!("{}:failed", record.requirement).into());
    let requirements = failed().map(|record| {
        Json::object([
            ("name", record.requirement.as_str().into()),
            ("detail", record.detail.as_str().into()),
        ])
    });
    Json::object([
        (
            "previous_implementation",
            Json::from_value(&verification.candidate.implementation),
        ),
        ("admission_reasons", Json::Array(reasons.collect())),
        ("failed_requirements", Json::Array(requirements.collect())),
    ])
    .to_canonical()
}
