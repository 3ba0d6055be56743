//! Verifies and locks the code that a coding agent submits for one goal.

use nexa_core::error::{ErrorCode, Failure};
use nexa_core::open::lock::VerificationLevel;
use serde::Serialize;

use crate::build::lockfile::{LoadedLockfile, LockWriteOutcome};
use crate::build::partial::PartialBuild;
use crate::ops::ProjectFiles;
use crate::ops::task::{create_build_options, require_open_goal};
use crate::result::{GoalResult, GoalStatus};
use crate::sandbox_cache::StandbySandboxes;
use crate::session::Session;

pub struct SubmitRequest<'a> {
    pub project: ProjectFiles<'a>,
    pub goal: &'a str,
    /// A module, or JSON text for a goal without `sandbox.exec`.
    pub code: &'a str,
    /// The name that the agent gives itself, which becomes part of the code's origin.
    pub agent_name: Option<&'a str>,
    pub sandboxes: StandbySandboxes,
}

#[derive(Default, Serialize)]
pub struct SubmitResponse {
    pub goal: String,
    pub accepted: bool,
    /// Why the code was rejected. It contains no frozen expected value.
    pub feedback: String,
    /// The normalised code, to which line numbers in `feedback` refer.
    pub code: Option<String>,
    /// Null unless the code was accepted.
    pub basis: Option<VerificationLevel>,
    /// After acceptance, the goals that are not accepted, including callers that this code broke.
    pub remaining_goals: Vec<String>,
    /// The path to which an invalid lockfile was copied before it was replaced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lockfile_backup: Option<String>,
}

/// Verifies the submission of `session` for the goal `goal_name`, and locks it if it is accepted.
pub(crate) async fn submit_candidate(
    session: &Session,
    project: ProjectFiles<'_>,
    goal_name: &str,
) -> Result<SubmitResponse, Failure> {
    loop {
        // Agents submit different goals in parallel. A repetition reuses the evidence.
        match verify_and_lock(session, project, goal_name).await {
            Err(failure) if failure.code == ErrorCode::LockChanged => {}
            outcome => return outcome,
        }
    }
}

async fn verify_and_lock(
    session: &Session,
    project: ProjectFiles<'_>,
    goal_name: &str,
) -> Result<SubmitResponse, Failure> {
    let goal = require_open_goal(project.program, goal_name)?;
    let lockfile = LoadedLockfile::open(project.lockfile)?;
    let options = create_build_options(session, project, &lockfile)?;
    let mut build = PartialBuild::new(session, project.program, &options)?;

    build.resolve_dependencies(goal).await?;
    if let Some(dependency) = build.list_unaccepted_results().next() {
        return Err(describe_blocking_dependency(goal_name, dependency));
    }

    build.resolve_goals(vec![goal]).await?;
    let mut response = SubmitResponse {
        goal: goal.name.clone(),
        ..SubmitResponse::default()
    };
    if let Some(result) = build.find_result(goal) {
        response.feedback = extract_feedback(result)?;
        response.code = result
            .candidate
            .as_ref()
            .map(|candidate| candidate.implementation.body.clone());
        (response.accepted, response.basis) = (result.is_accepted(), result.basis);
    }
    if !response.accepted {
        return Ok(response);
    }

    build.resolve_remaining_goals().await?;
    response.remaining_goals = build
        .list_unaccepted_results()
        .map(|result| result.goal_name.clone())
        .collect();
    if let LockWriteOutcome::Replaced(backup) =
        lockfile.save_if_unchanged(&build.generate_lock())?
    {
        response.lockfile_backup = Some(backup.display().to_string());
    }
    Ok(response)
}

/// Returns the feedback on a submission, which is empty if it was accepted. Fails if it could not
/// be verified.
pub(crate) fn extract_feedback(result: &GoalResult) -> Result<String, Failure> {
    match (result.status, result.failure.clone()) {
        (GoalStatus::Accepted, _) | (_, None) => Ok(String::new()),
        (GoalStatus::Rejected, Some(failure)) => Ok(failure.message),
        (GoalStatus::Blocked | GoalStatus::Cancelled, Some(failure)) => Err(failure),
    }
}

fn describe_blocking_dependency(goal_name: &str, dependency: &GoalResult) -> Failure {
    let name = &dependency.goal_name;
    let message = format!("`{goal_name}` depends on `{name}`, which is not accepted");
    let failure = Failure::new(ErrorCode::DependencyBlocked, message);
    match dependency
        .failure
        .clone()
        .map(crate::ops::withhold_case_details)
    {
        Some(cause) => Failure {
            message: format!("{}: {}", failure.message, cause.message),
            hint: cause.hint,
            ..failure
        },
        None => failure,
    }
}
