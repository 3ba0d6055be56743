//! Routes that harden an accepted build, validate an answer, and compare its code with a lockfile.
//! The client keeps its cases, and sends them as `checks`.

use std::path::PathBuf;

use axum::Json;
use axum::extract::{Path, State};
use nexa_core::error::Failure;
use nexa_core::open::CheckedProgram;
use nexa_core::open::environment::Check;
use nexa_core::open::lock::Lock;
use nexa_engine::ops::{
    Budget, Engine, Event, GoalDifference, HardenOptions, HardenReport, NewCase, OperationContext,
    PreparedCase,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::JsonResult;
use super::builds::{get_accepted_build, parse_lock};
use super::run_job::{JobReport, RunJob, start_run_job};
use crate::api::Api;
use crate::body::JsonBody;
use crate::error::ApiError;
use crate::jobs::{JobTag, Started};
use crate::state::AppState;

const HARDENINGS_PATH: &str = "/v1/hardenings";

pub fn register_routes(api: &mut Api) {
    api.add_post(
        HARDENINGS_PATH,
        "Select questions about an accepted build",
        start_hardening,
    )
    .request_body::<HardenRequest>()
    .job_response();
    api.add_job_routes::<RunJob<HardenReport>, Event>(HARDENINGS_PATH);
    api.add_post(
        "/v1/builds/{id}/cases",
        "Validate an answer, and convert it to a case",
        prepare_case,
    )
    .request_body::<NewCase>()
    .response_body::<PreparedCase>();
    api.add_post(
        "/v1/builds/{id}/diff",
        "Compare the code with an older lockfile's",
        diff_lockfiles,
    )
    .request_body::<DiffRequest>()
    .response_body::<DiffReport>();
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct HardenRequest {
    build_id: String,
    /// Defaults to every function.
    goal: Option<String>,
    /// For each goal. Defaults to 5.
    max_questions: Option<usize>,
    /// Cannot exceed the operator's budget.
    #[serde(default)]
    budget: Budget,
    /// Lists the job in `GET /v1/jobs`.
    tag: Option<JobTag>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct DiffRequest {
    /// The older lockfile, as text or as JSON.
    lock: serde_json::Value,
}

#[derive(Serialize, JsonSchema)]
struct DiffReport {
    goals: Vec<GoalDifference>,
}

/// An accepted build, and a context with its checks.
struct LoadedBuild {
    program: CheckedProgram,
    /// The file beside which the case files are, if the build had a `source`.
    source_file: Option<PathBuf>,
    lock: Lock,
    context: OperationContext,
}

fn load_build(state: &AppState, id: &str, budget: Budget) -> Result<LoadedBuild, ApiError> {
    let build = get_accepted_build(state, id)?;
    let mut context = build.create_context(state, budget, build.plan.program.goals.len())?;
    let program = CheckedProgram::try_from(build.plan)?;
    let checks = build
        .checks
        .into_iter()
        .map(|(check, out_of_domain)| Check {
            out_of_domain,
            ..check
        });
    context.environment = context.environment.with_checks(checks.collect())?;
    Ok(LoadedBuild {
        program,
        source_file: build.source.map(PathBuf::from),
        lock: build.lock,
        context,
    })
}

impl JobReport for HardenReport {
    fn find_failure(&self) -> Option<Failure> {
        self.goals.iter().find_map(|goal| goal.failure.clone())
    }
}

async fn start_hardening(
    State(state): State<AppState>,
    JsonBody(request): JsonBody<HardenRequest>,
) -> Result<Started, ApiError> {
    let LoadedBuild {
        program,
        source_file,
        lock,
        context,
    } = load_build(&state, &request.build_id, request.budget)?;
    let options = HardenOptions {
        goal: request.goal,
        max_questions: request.max_questions,
    };
    start_run_job(
        &state,
        HARDENINGS_PATH,
        request.tag,
        context,
        |engine, context| async move {
            engine
                .harden_program(&program, source_file.as_deref(), &lock, &options, context)
                .await
        },
    )
}

async fn prepare_case(
    State(state): State<AppState>,
    Path(id): Path<String>,
    JsonBody(case): JsonBody<NewCase>,
) -> JsonResult<PreparedCase> {
    let LoadedBuild {
        program, context, ..
    } = load_build(&state, &id, Budget::default())?;
    Ok(Json(Engine::prepare_case(
        &program,
        &case,
        context.environment,
    )?))
}

async fn diff_lockfiles(
    State(state): State<AppState>,
    Path(id): Path<String>,
    JsonBody(request): JsonBody<DiffRequest>,
) -> JsonResult<DiffReport> {
    let old = parse_lock(request.lock)?;
    let LoadedBuild {
        program,
        source_file,
        lock,
        mut context,
    } = load_build(&state, &id, Budget::default())?;
    let goals = state.jobs.run_queued(|cancel| async {
        context.options.cancel = cancel;
        Ok(state
            .engine
            .diff_lockfiles(&program, source_file.as_deref(), [&old, &lock], context)
            .await?)
    });
    Ok(Json(DiffReport {
        goals: goals.await?,
    }))
}
