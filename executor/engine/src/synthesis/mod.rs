//! Resolves one goal: verifies cached candidates, then the model's, until one is accepted.

pub(crate) mod candidate_cache;
pub(crate) mod extraction;
pub(crate) mod feedback;
pub(crate) mod model_client;
pub(crate) mod outcome;
pub(crate) mod prompt;
pub(crate) mod reply;
pub(crate) mod search;
pub(crate) mod submission;
mod type_description;

use nexa_core::error::Failure;
use nexa_core::open::program::Goal;
use nexa_core::open::types::Types;
use tracing::{info, instrument};

use crate::error::EngineError;
use crate::event::Event;
use crate::result::GoalResult;
use crate::session::Session;
use crate::synthesis::extraction::extract_reply;
use crate::synthesis::outcome::create_goal_result;
use crate::synthesis::reply::ModelReply;
use crate::synthesis::search::Search;
use crate::target::create_candidate;
use crate::task::Task;
use crate::verify::plan::VerificationPlan;

/// Resolves `task` within its budget. Any error is reported in the result.
#[instrument(name = "goal", skip_all, fields(name = task.goal.name))]
pub async fn resolve_goal(session: &Session, task: &Task<'_>) -> GoalResult {
    session.emit_event(|| Event::GoalStarted {
        goal: task.goal.name.clone(),
    });
    let result = match create_plan(session, task) {
        Ok(plan) => run_search(&plan).await,
        Err(failure) => GoalResult::from_failure(task.goal, failure),
    };
    let error_code = result.failure.as_ref().map(|failure| failure.code.as_str());
    info!(status = ?result.status, error_code, model_calls = result.model_calls, "goal finished");
    session.emit_event(|| Event::GoalFinished {
        result: Box::new(result.clone()),
    });
    result
}

/// Returns the verification plan of `task`, after validating its inputs and offered candidate.
fn create_plan<'a>(
    session: &'a Session,
    task: &'a Task<'a>,
) -> Result<VerificationPlan<'a>, Failure> {
    let plan = VerificationPlan::new(session, task)?;
    let goal = task.goal;
    if let (Some(offered), Some(declared)) = (&task.offered, &goal.implementation)
        && offered.implementation != *declared
    {
        return Err(EngineError::CandidateMismatch.into());
    }
    // The arguments of a function are validated at each call instead.
    let parameters = goal
        .parameters
        .iter()
        .filter(|parameter| !goal.is_function() || parameter.is_dependencies());
    task.types
        .check_inputs(&task.inputs, parameters)
        .map_err(EngineError::InputType)?;
    Ok(plan)
}

async fn run_search(plan: &VerificationPlan<'_>) -> GoalResult {
    let budget = plan.session.create_goal_budget(plan.task);
    let deadline = budget.deadline;
    let mut search = Search::new(plan, budget);
    // Dropping the search's future aborts its request and stops its sandbox.
    let outcome = tokio::select! {
        biased;
        () = plan.session.cancellation().cancelled() => Some(Err(Failure::cancelled())),
        () = tokio::time::sleep_until(deadline.expires_at) => None,
        outcome = search.run_to_completion() => Some(outcome),
    };
    let outcome = outcome
        .unwrap_or_else(|| Err(deadline.create_error(search.describe_current_step()).into()));
    let (verification, disclosed, usage) = search.into_parts();
    create_goal_result(plan, verification, disclosed, usage, outcome)
}

/// Returns the normalised code in a model's reply `text`. It is public for the fuzz target.
#[doc(hidden)]
pub fn extract_code(text: &str, goal: &Goal, types: &Types) -> Option<String> {
    let Ok(ModelReply::Code { body, .. }) = extract_reply(text, &[types.target.get_keyword()])
    else {
        return None;
    };
    Some(create_candidate(&body, goal, types).body)
}
