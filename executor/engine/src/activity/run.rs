//! Runs one goal as an activity.

use nexa_core::error::Failure;
use nexa_core::json::{Json, Object};
use nexa_core::open::program::{Goal, Stage};

use crate::activity::execute::{ActivityResults, GoalRequest};
use crate::activity::record::{ActivityHandle, RunReport};
use crate::build::Build;
use crate::error::EngineError;
use crate::ops::call::{CallOutput, call_goal};
use crate::result::GoalResult;
use crate::revision::loaded::LoadedRevision;
use crate::session::Session;

/// Runs `request`: calls a build goal's accepted code, or resolves a runtime goal for its inputs.
pub async fn run_activity(
    session: &Session,
    loaded_revision: &LoadedRevision,
    build: &Build,
    request: &GoalRequest,
) -> Result<RunReport, Failure> {
    let goal = loaded_revision.get_goal(&request.goal)?;
    let activity = ActivityHandle::start_activity(session, loaded_revision, request, None)?;
    if goal.stage == Stage::Runtime {
        return activity
            .run_to_completion(session, loaded_revision, request)
            .await;
    }
    let call = call_built_goal(
        session,
        loaded_revision,
        build,
        goal,
        request.inputs.clone(),
    );
    let (result, log) = activity.run_cancellable(session, call).await?;
    let report = activity.record_result(
        session,
        loaded_revision,
        ActivityResults::from_result(result),
    )?;
    Ok(RunReport { log, ..report })
}

/// Returns the build result of `goal`, with the output for `inputs` if given, and the text that the
/// code printed.
async fn call_built_goal(
    session: &Session,
    loaded_revision: &LoadedRevision,
    build: &Build,
    goal: &Goal,
    inputs: Option<Json>,
) -> Result<(GoalResult, String), Failure> {
    let lock = build.lock.as_ref().map_err(Failure::clone)?;
    let build_result = build.artifact.find_result(&goal.name).cloned();
    let build_result = build_result
        .ok_or_else(|| EngineError::unknown_goal(&goal.name, &loaded_revision.program))?;
    let inputs = match inputs {
        Some(inputs) => inputs,
        None if goal.is_function() => Object::new().into(),
        None => return Ok((build_result, String::new())),
    };
    Ok(
        match call_goal(session, &loaded_revision.program, lock, &goal.name, inputs).await {
            Ok(CallOutput { output, log }) => (
                GoalResult {
                    output_json: output.to_canonical(),
                    ..build_result
                },
                log,
            ),
            Err(failure) => {
                let result = GoalResult {
                    candidate: build_result.candidate,
                    ..GoalResult::from_failure(goal, failure)
                };
                (result, String::new())
            }
        },
    )
}
