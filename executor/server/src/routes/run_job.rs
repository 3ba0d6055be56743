//! A background job that runs one engine operation, and whose result is that operation's report.

use nexa_core::error::{ErrorCode, Failure};
use nexa_engine::ops::{Engine, OperationContext};
use schemars::JsonSchema;
use serde::Serialize;

use super::attach_job;
use crate::error::ApiError;
use crate::jobs::{JobQueue, JobResult, JobTag, Started};
use crate::state::AppState;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "{R}Job")]
pub(super) struct RunJob<R> {
    id: String,
    state: RunState,
    /// Null while the job runs, and if it failed before its activity started.
    report: Option<R>,
    /// The error, if the run was not accepted.
    failure: Option<Failure>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum RunState {
    Running,
    Accepted,
    Blocked,
    Cancelled,
}

/// An operation's report, which can describe a failure.
pub(super) trait JobReport: Serialize {
    fn find_failure(&self) -> Option<Failure>;
}

/// Queues `operation` as a job under the URL path `collection`, and lists it under `tag`.
pub(super) fn start_run_job<R: JobReport, F: Future<Output = Result<R, Failure>> + Send>(
    state: &AppState,
    collection: &'static str,
    tag: Option<JobTag>,
    context: OperationContext,
    operation: impl FnOnce(Engine, OperationContext) -> F + Send + 'static,
) -> Result<Started, ApiError> {
    let engine = state.engine.clone();
    let create_status = |id: &str| RunJob::<R> {
        id: id.to_owned(),
        state: RunState::Running,
        report: None,
        failure: None,
    };
    let started = state.jobs.start_job(
        JobQueue::Default,
        collection,
        create_status,
        |job| async move {
            let id = job.id().to_owned();
            let outcome = operation(engine, attach_job(context, job)).await;
            create_job_result(id, outcome)
        },
    )?;
    state.job_index.add_job(collection, &started, tag);
    Ok(started)
}

fn create_job_result<R: JobReport>(id: String, outcome: Result<R, Failure>) -> JobResult {
    let failure = outcome
        .as_ref()
        .map_or_else(|failure| Some(failure.clone()), R::find_failure);
    JobResult::new(&RunJob {
        id,
        state: match &failure {
            None => RunState::Accepted,
            Some(failure) if failure.code == ErrorCode::Cancelled => RunState::Cancelled,
            Some(_) => RunState::Blocked,
        },
        report: outcome.ok(),
        failure,
    })
}
