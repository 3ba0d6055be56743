//! Routes that run a runtime goal or request a patch.

use axum::Extension;
use axum::extract::{Path, State};
use nexa_core::error::Failure;
use nexa_core::open::Plan;
use nexa_core::open::environment::Check;
use nexa_engine::ops::{
    self, Budget, ChangeReport, DEFAULT_EVENT, EnvironmentOrigin, Event, OperationContext,
    RefreshPolicy, RunReport, Selection,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::program_input::{ProgramInput, reject_checks_for_source};
use super::proposals::{find_environment_name, find_proposal};
use super::run_job::{JobReport, RunJob, start_run_job};
use crate::api::Api;
use crate::body::JsonBody;
use crate::credentials::Role;
use crate::error::{ApiError, RequestError};
use crate::jobs::{JobTag, Started};
use crate::state::{AppState, find_by_name};

const RUNS_PATH: &str = "/v1/runs";
const CHANGES_PATH: &str = "/v1/changes";

pub fn register_routes(api: &mut Api) {
    api.add_post(RUNS_PATH, "Resolve a goal for some inputs", start_run)
        .request_body::<RunRequest>()
        .job_response();
    api.add_job_routes::<RunJob<RunReport>, Event>(RUNS_PATH);
    api.add_post(
        CHANGES_PATH,
        "Request a patch to a repository",
        start_change,
    )
    .request_body::<ChangeRequest>()
    .job_response();
    api.add_job_routes::<RunJob<ChangeReport>, Event>(CHANGES_PATH);
    api.add_post(
        "/v1/proposals/{id}/revise",
        "Request a revision of a patch, as a job under /v1/changes",
        start_revision,
    )
    .request_body::<ReviseRequest>()
    .job_response();
}

/// Declares a request type with the fields that activate a program. Serde's `flatten` would accept
/// unknown fields.
macro_rules! program_request {
    (struct $name:ident { $($extra_fields:tt)* }) => {
        #[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        struct $name {
            plan: Option<Plan>,
            /// The path of a program in the project, instead of `plan`. It requires the approval
            /// token.
            source: Option<String>,
            /// The name of a sidecar environment. Defaults to the first.
            environment: Option<String>,
            /// The id under which revisions and answers are stored. Defaults to the program's
            /// existing id, or else its name.
            program_id: Option<String>,
            expected_revision: Option<String>,
            /// Cannot exceed the operator's budget.
            #[serde(default)]
            budget: Budget,
            /// The goals for which cached candidates are ignored.
            #[serde(default)]
            fresh: Vec<String>,
            /// Lists the job in `GET /v1/jobs`.
            tag: Option<JobTag>,
            $($extra_fields)*
        }

        impl $name {
            fn prepare_build(&self, state: &AppState, role: Role) -> Result<(ops::BuildRequest, OperationContext), ApiError> {
                let input = ProgramInput {
                    plan: self.plan.clone(),
                    source: self.source.as_deref(),
                    environment: self.environment.as_deref(),
                    budget: self.budget,
                };
                let (request, context) = input.prepare_build(state, role)?;
                let request = ops::BuildRequest {
                    program_id: self.program_id.clone(),
                    expected_revision: self.expected_revision.clone().into(),
                    refresh: RefreshPolicy::Goals(self.fresh.clone()),
                    ..request
                };
                Ok((request, context))
            }
        }
    };
}

program_request! {
    struct RunRequest {
        goal: String,
        /// The inputs, as JSON text.
        input_json: Option<String>,
        /// The id of an imported capsule, whose code is verified instead of calling the model.
        capsule: Option<String>,
        /// Additional checks. If a check already exists, its cases are appended to the operator's.
        #[serde(default)]
        checks: Vec<Check>,
    }
}

program_request! {
    struct ChangeRequest {
        /// The name of a sidecar repository. Defaults to the first.
        repository: Option<String>,
        /// The description of the change.
        request: String,
        /// The files, directories and globs that the patch may change.
        include: Vec<String>,
        /// The files, directories and globs that the model and the checks may only read.
        #[serde(default)]
        read: Vec<String>,
        /// The handler to run. Defaults to `change_request`.
        event: Option<String>,
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ReviseRequest {
    /// What to change about the proposal.
    request: String,
    /// Cannot exceed the operator's budget.
    #[serde(default)]
    budget: Budget,
    /// The goals for which cached candidates are ignored.
    #[serde(default)]
    fresh: Vec<String>,
    /// Lists the job in `GET /v1/jobs`.
    tag: Option<JobTag>,
}

impl JobReport for RunReport {
    fn find_failure(&self) -> Option<Failure> {
        self.result.failure.clone()
    }
}

impl JobReport for ChangeReport {
    fn find_failure(&self) -> Option<Failure> {
        self.result.failure.clone()
    }
}

async fn start_run(
    State(state): State<AppState>,
    Extension(role): Extension<Role>,
    JsonBody(body): JsonBody<RunRequest>,
) -> Result<Started, ApiError> {
    let (build, mut context) = body.prepare_build(&state, role)?;
    reject_checks_for_source(&build, body.checks.len())?;
    context.environment = context.environment.with_checks(body.checks)?;
    let inputs = body
        .input_json
        .map(|text| nexa_core::json::Json::parse(&text));
    let convert_json_error =
        |error| RequestError::Invalid(format!("`input_json` is not JSON: {error}"));
    let capsule = body.capsule.map(|id| state.engine.find_capsule(&id));
    let request = ops::RunRequest {
        build,
        goal: body.goal,
        inputs: inputs.transpose().map_err(convert_json_error)?,
        capsule: capsule.transpose()?,
    };
    request.find_goal()?;
    start_run_job(
        &state,
        RUNS_PATH,
        body.tag,
        context,
        |engine, context| async move { engine.run_goal(&request, context).await },
    )
}

async fn start_change(
    State(state): State<AppState>,
    Extension(role): Extension<Role>,
    JsonBody(body): JsonBody<ChangeRequest>,
) -> Result<Started, ApiError> {
    let (build, mut context) = body.prepare_build(&state, role)?;
    // The proposal routes validate the evidence in a configured environment.
    context.environment = state.get_environment(body.environment.as_deref())?.clone();
    let repository = find_by_name(
        &state.repositories,
        "repository",
        body.repository.as_deref(),
    )?;
    let request = ops::PatchRequest {
        build,
        event: body.event.unwrap_or_else(|| DEFAULT_EVENT.to_owned()),
        description: body.request,
        repository: repository.clone(),
        selection: Selection {
            include: body.include,
            read: body.read,
        },
        is_selected_by_owner: false,
        excluded_paths: state.list_environment_files(),
        capsule: None,
        environment_origin: EnvironmentOrigin {
            named: context
                .environment
                .files()
                .first()
                .and_then(|path| path.canonicalize().ok()),
            ..EnvironmentOrigin::default()
        },
    };
    request.validate_against(&context.environment)?;
    start_run_job(
        &state,
        CHANGES_PATH,
        body.tag,
        context,
        |engine, context| async move { engine.propose_patch(&request, context).await },
    )
}

async fn start_revision(
    State(state): State<AppState>,
    Path(id): Path<String>,
    JsonBody(body): JsonBody<ReviseRequest>,
) -> Result<Started, ApiError> {
    let stored = find_proposal(&state, id)?;
    let context = state.create_context(find_environment_name(&state, &stored), body.budget, 1)?;
    let request = ops::ReviseRequest {
        description: body.request,
        is_from_owner: false,
        excluded_paths: state.list_environment_files(),
        refresh: RefreshPolicy::Goals(body.fresh),
    };
    start_run_job(
        &state,
        CHANGES_PATH,
        body.tag,
        context,
        |engine, context| async move { engine.revise_proposal(&stored, &request, context).await },
    )
}
