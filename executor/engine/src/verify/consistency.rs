//! The consistency requirement: a function behaves the same when its module is imported once, as it
//! is in an export.

use nexa_core::error::Failure;
use nexa_core::limits::Limits;
use nexa_core::open::Target;
use nexa_core::open::program::Implementation;
use nexa_sandbox::{BatchOptions, BatchOutcome};

use crate::evidence::store::CheckResult;
use crate::result::UnboundCandidate;
use crate::session::Session;
use crate::task::Task;
use crate::verify::cases::{CaseGroup, collect_case_groups};
use crate::verify::execution::{CandidateRunner, convert_outcome};
use crate::verify::plan::VerificationPlan;
use crate::verify::verifier::Verification;

/// Returns why the accepted `candidate` is inconsistent, if it is. It reuses current evidence.
pub async fn describe_inconsistency(
    session: &Session,
    task: &Task<'_>,
    candidate: UnboundCandidate,
) -> Result<Option<String>, Failure> {
    let plan = VerificationPlan::new(session, task)?;
    let mut verification = Verification::new(plan.bind_candidate(candidate));
    verification.verify_consistency(&plan).await?;
    Ok(verification
        .inconsistency
        .map(|evidence| evidence.record.detail))
}

/// Runs the goal's cases in one process, in order and then in reverse, under another hash seed. The
/// result's detail contains no case's data.
pub async fn verify_consistency(
    plan: &VerificationPlan<'_>,
    implementation: &Implementation,
) -> Result<CheckResult, Failure> {
    let groups = collect_case_groups(plan.task, plan.session.loaded_environment())?;
    let mut runner =
        CandidateRunner::new(plan.session, plan.task, implementation).with_alternate_seed();
    let mut limit_sets: Vec<Limits> = Vec::new();
    for group in &groups {
        if !limit_sets.contains(&group.limits) {
            limit_sets.push(group.limits);
        }
    }
    for limits in limit_sets {
        let groups = groups.iter().filter(|group| group.limits == limits);
        if let Some(result) = find_inconsistency(&mut runner, groups, limits).await? {
            return Ok(result);
        }
    }
    Ok(CheckResult {
        passed: true,
        ..CheckResult::default()
    })
}

async fn find_inconsistency(
    runner: &mut CandidateRunner<'_>,
    groups: impl Iterator<Item = &CaseGroup>,
    limits: Limits,
) -> Result<Option<CheckResult>, Failure> {
    let task = runner.task;
    let forward: Vec<_> = groups
        .flat_map(|group| {
            group
                .cases
                .iter()
                .zip(1..)
                .map(move |(case, number)| (group, case, number, case.inputs.to_canonical()))
        })
        .collect();
    let sequence: Vec<_> = forward.iter().chain(forward.iter().rev()).collect();
    let inputs: Vec<&str> = sequence.iter().map(|(.., json)| json.as_str()).collect();
    let options = BatchOptions {
        checks_effects: true,
        limits_memory: false,
        ..runner.create_batch_options(limits.case_seconds.into())
    };
    let calls = runner
        .call_variants(limits, &[None], &inputs, &options)
        .await?;
    for ((group, case, number, _), call) in sequence.into_iter().zip(calls.into_iter().flatten()) {
        let inconclusive = crate::verify::batches::is_slow(&call.outcome);
        let detail = match call.outcome {
            BatchOutcome::PrintedOnImport => "importing the code prints output".to_owned(),
            // The candidate's process reports the name, so only a parameter's is repeated.
            BatchOutcome::ModifiedArgument(name) => match task
                .goal
                .list_arguments()
                .find(|parameter| parameter.name == name)
            {
                Some(parameter) => {
                    format!("the function modifies its argument `{}`", parameter.name)
                }
                None => "the function modifies an argument".to_owned(),
            },
            BatchOutcome::Completed(outcome)
                if case.matches_outcome(task, &convert_outcome(task, outcome.clone())) =>
            {
                continue;
            }
            BatchOutcome::Completed(_) | BatchOutcome::CallFailed(_) | BatchOutcome::Skipped => {
                let cause = match task.types.target {
                    Target::Python => {
                        " under another hash seed, so the code keeps state between calls or depends on the order of a set"
                    }
                    Target::TypeScript => ", so the code keeps state between calls",
                };
                format!(
                    "case {number} of {} has another outcome when all cases run in one process{cause}",
                    group.name
                )
            }
        };
        return Ok(Some(CheckResult {
            detail,
            inconclusive,
            ..CheckResult::default()
        }));
    }
    Ok(None)
}
