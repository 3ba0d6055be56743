//! The workflows that run one goal as an activity.

use futures_util::future::BoxFuture;
use nexa_core::error::Failure;
use nexa_core::json::Json;
use nexa_core::open::program::Goal;

use crate::activity::execute::GoalRequest;
use crate::activity::record::{ActivityHandle, RunReport};
use crate::activity::run::run_activity;
use crate::build::RefreshPolicy;
use crate::capsule::Capsule;
use crate::error::require_goal;
use crate::ops::build::{BuildRequest, activate_program};
use crate::revision::ExpectedRevision;
use crate::revision::loaded::LoadedRevision;
use crate::session::Session;

#[derive(Clone)]
pub struct RunRequest {
    pub build: BuildRequest,
    pub goal: String,
    /// Without inputs, a build goal returns its built value.
    pub inputs: Option<Json>,
    /// A candidate to verify instead of calling the model.
    pub capsule: Option<Capsule>,
}

pub struct DraftRunRequest {
    pub program_id: String,
    pub expected_revision: ExpectedRevision,
    pub goal: String,
    pub inputs: Json,
}

/// An activity that is stored as running. Dropping `completion` interrupts it.
pub struct StartedActivity {
    pub activity_id: String,
    pub completion: BoxFuture<'static, Result<RunReport, Failure>>,
}

impl RunRequest {
    /// Returns the requested goal. It reads nothing, so an interface can call it before queueing the request.
    pub fn find_goal(&self) -> Result<&Goal, Failure> {
        Ok(require_goal(&self.build.program, &self.goal)?)
    }
}

pub(crate) async fn run_goal(
    session: &Session,
    request: &RunRequest,
) -> Result<RunReport, Failure> {
    request.find_goal()?;
    let activated = activate_program(session, &request.build).await?;
    let goal_request = GoalRequest {
        goal: request.goal.clone(),
        inputs: request.inputs.clone(),
        capsule: request.capsule.clone(),
        fresh: request.build.refresh.clone(),
    };
    run_activity(
        session,
        &activated.revision,
        &activated.build,
        &goal_request,
    )
    .await
}

pub(crate) fn start_draft_run(
    session: Session,
    request: DraftRunRequest,
) -> Result<StartedActivity, Failure> {
    let revision = LoadedRevision::load_draft(
        session.store(),
        &request.program_id,
        &request.expected_revision,
    )?;
    let goal_request = GoalRequest {
        goal: request.goal,
        inputs: Some(request.inputs),
        capsule: None,
        fresh: RefreshPolicy::None,
    };
    let activity = ActivityHandle::start_activity(&session, &revision, &goal_request, None)?;
    Ok(StartedActivity {
        activity_id: activity.id().to_owned(),
        completion: Box::pin(async move {
            activity
                .run_to_completion(&session, &revision, &goal_request)
                .await
        }),
    })
}
