//! Routes that build a program and read its lockfile.

mod call;
mod evidence;

use std::path::PathBuf;
use std::time::Instant;

use axum::Extension;
use axum::extract::{Path, State};
use axum::http::header;
use axum::response::IntoResponse;
use nexa_core::error::{ErrorCode, Failure};
use nexa_core::open::Plan;
use nexa_core::open::environment::Check;
use nexa_core::open::lock::Lock;
use nexa_engine::ops::{
    self, Budget, BuildUsage, Engine, Event, GoalResult, Lockfile, Mode, OperationContext,
    RefreshPolicy,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::attach_job;
use super::program_input::{ProgramInput, reject_checks_for_source};
use crate::api::Api;
use crate::body::JsonBody;
use crate::credentials::Role;
use crate::error::{ApiError, RequestError};
use crate::jobs::{Job, JobQueue, JobResult, JobTag, Started};
use crate::project::ProjectPath;
use crate::state::AppState;

const BUILDS_PATH: &str = "/v1/builds";

pub fn register_routes(api: &mut Api) {
    api.add_post(BUILDS_PATH, "Start a build", start_build)
        .request_body::<BuildRequest>()
        .job_response();
    api.add_job_routes::<Build, Event>(BUILDS_PATH);
    api.add_get("/v1/builds/{id}/lock", "Read the lockfile", get_lockfile)
        .response_body::<Lock>();
    evidence::register_routes(api);
    call::register_routes(api);
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct BuildRequest {
    plan: Option<Plan>,
    /// The path of a program in the project, instead of `plan`. It is built as by `nexa build`,
    /// and requires the approval token.
    source: Option<String>,
    /// The name of a sidecar environment. Defaults to the first.
    environment: Option<String>,
    /// Additional checks. If a check already exists, its cases are appended to the operator's.
    #[serde(default)]
    checks: Vec<Check>,
    /// Cannot exceed the operator's budget.
    #[serde(default)]
    budget: Budget,
    /// A lockfile to replay without a model, as text or as JSON.
    lock: Option<Value>,
    /// The goals for which cached candidates are ignored.
    #[serde(default)]
    fresh: Vec<String>,
    /// The id under which answers are stored. Defaults to the program's existing id, or else its
    /// name.
    program_id: Option<String>,
    /// Lists the job in `GET /v1/jobs`.
    tag: Option<JobTag>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Build {
    id: String,
    state: BuildState,
    /// One result for each build goal. Empty while the build runs.
    results: Vec<GoalResult>,
    usage: BuildUsage,
    /// The strength of each function that the build generated.
    assessments: Vec<ops::GoalAssessment>,
    /// The duration of the build.
    seconds: f64,
    /// The error, if the build was not accepted.
    failure: Option<Failure>,
    /// The path to which an invalid lockfile of a `source` was copied before it was replaced.
    lockfile_backup: Option<PathBuf>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum BuildState {
    Running,
    Accepted,
    Blocked,
    Cancelled,
}

/// The data needed to call the accepted goals of a build.
#[derive(Serialize, Deserialize)]
pub(super) struct AcceptedBuild {
    pub environment: Option<String>,
    pub plan: Plan,
    pub lock: Lock,
    /// The client's checks, each with its out-of-domain inputs, which a `Check` does not serialise.
    pub checks: Vec<(Check, Vec<nexa_core::json::Json>)>,
    pub source: Option<String>,
    /// Whether every goal was accepted.
    is_complete: bool,
}

impl AcceptedBuild {
    /// Returns a context with the environment that the build's program now has.
    pub fn create_context(
        &self,
        state: &AppState,
        budget: Budget,
        goal_count: usize,
    ) -> Result<OperationContext, ApiError> {
        let source = self.source.as_deref().map(ProjectPath::parse).transpose()?;
        let environment = state.load_environment(self.environment.as_deref(), source.as_ref())?;
        state.create_context_for(environment, budget, goal_count)
    }
}

impl Build {
    fn new_running(id: &str) -> Self {
        Self {
            id: id.to_owned(),
            state: BuildState::Running,
            results: Vec::new(),
            usage: BuildUsage::default(),
            assessments: Vec::new(),
            seconds: 0.0,
            failure: None,
            lockfile_backup: None,
        }
    }
}

/// A validated request that waits in the queue.
struct PreparedBuild {
    environment_name: Option<String>,
    checks: Vec<Check>,
    source: Option<String>,
    request: ops::BuildRequest,
    context: OperationContext,
}

async fn start_build(
    State(state): State<AppState>,
    Extension(role): Extension<Role>,
    JsonBody(request): JsonBody<BuildRequest>,
) -> Result<Started, ApiError> {
    let input = ProgramInput {
        plan: request.plan,
        source: request.source.as_deref(),
        environment: request.environment.as_deref(),
        budget: request.budget,
    };
    let (mut build_request, mut context) = input.prepare_build(&state, role)?;
    reject_checks_for_source(&build_request, request.checks.len())?;
    context.environment = context.environment.with_checks(request.checks.clone())?;
    build_request.program_id = request.program_id;
    build_request.refresh = RefreshPolicy::Goals(request.fresh);
    if let Some(lock) = request.lock {
        build_request.lockfile = Lockfile::Content(parse_lock(lock)?);
        context.options.mode = Mode::Locked;
    }
    let prepared = PreparedBuild {
        environment_name: request.environment,
        checks: request.checks,
        source: request.source,
        request: build_request,
        context,
    };
    let started =
        state
            .jobs
            .start_job(JobQueue::Default, BUILDS_PATH, Build::new_running, |job| {
                run_build(state.engine, prepared, job)
            })?;
    state.job_index.add_job(BUILDS_PATH, &started, request.tag);
    Ok(started)
}

pub(super) fn parse_lock(lock: Value) -> Result<Lock, Failure> {
    let lock = match lock {
        Value::String(text) => Lock::parse(&text)?,
        json => Lock::parse(&json.to_string())?,
    };
    lock.verify_digests()?;
    Ok(lock)
}

async fn run_build(engine: Engine, prepared: PreparedBuild, job: Job) -> JobResult {
    let start_time = Instant::now();
    let mut status = Build::new_running(job.id());
    let response = engine
        .build_program(&prepared.request, attach_job(prepared.context, job))
        .await;
    let mut partial_lock = None;
    let lock = response.and_then(|response| {
        partial_lock = response.partial_lock;
        status.results = response.artifact.results;
        status.usage = response.artifact.usage;
        status.assessments = response.artifact.assessments;
        status.lockfile_backup = response.lockfile_backup;
        response.lock
    });
    status.seconds = start_time.elapsed().as_secs_f64();
    status.failure = lock.as_ref().err().cloned();
    status.state = match &status.failure {
        None => BuildState::Accepted,
        Some(failure) if failure.code == ErrorCode::Cancelled => BuildState::Cancelled,
        Some(_) => BuildState::Blocked,
    };
    let lock = lock.ok().or(partial_lock);
    JobResult::new(&status).with_private_data(&lock.map(|lock| {
        AcceptedBuild {
            is_complete: status.failure.is_none(),
            source: prepared.source,
            environment: prepared.environment_name,
            plan: prepared.request.program.to_plan(),
            checks: prepared
                .checks
                .into_iter()
                .map(|mut check| {
                    let inputs = std::mem::take(&mut check.out_of_domain);
                    (check, inputs)
                })
                .collect(),
            lock,
        }
    }))
}

pub(super) fn get_accepted_build(
    state: &AppState,
    id: &str,
) -> Result<AcceptedBuild, RequestError> {
    let build = get_accepted_goals(state, id)?;
    build
        .is_complete
        .then_some(build)
        .ok_or(RequestError::NotAccepted)
}

/// Like [`get_accepted_build`], but also for a build in which only some goals were accepted.
fn get_accepted_goals(state: &AppState, id: &str) -> Result<AcceptedBuild, RequestError> {
    let build: Option<AcceptedBuild> = state
        .jobs
        .watch_status(BUILDS_PATH, id)?
        .borrow()
        .parse_private_data()?;
    build.ok_or(RequestError::NotAccepted)
}

async fn get_lockfile(
    State(state): State<AppState>,
    Path(id): Path<String>,
) -> Result<impl IntoResponse, ApiError> {
    let text = get_accepted_build(&state, &id)?.lock.to_text();
    Ok(([(header::CONTENT_TYPE, "application/json")], text))
}
