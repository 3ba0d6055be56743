//! Routes that list, read and write the project's files, and report what its lockfile has.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::{Path, State};
use nexa_core::digest::Digest;
use nexa_core::error::Failure;
use nexa_core::open::CheckedProgram;
use nexa_core::open::lock::LOCK_EXTENSION;
use nexa_engine::ops::{GoalStatusReport, LoadedEnvironment, NewCase, PreparedCase, ProjectFiles};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::JsonResult;
use super::environments::{EnvironmentSummary, summarize_environment};
use crate::api::Api;
use crate::body::JsonBody;
use crate::credentials::Role;
use crate::error::RequestError;
use crate::project::{self, ProjectFile, ProjectListing, ProjectPath};
use crate::state::AppState;

const FILE_PATH: &str = "/v1/project/files/{path}";

pub fn register_routes(api: &mut Api) {
    api.add_get("/v1/project", "List the project's files", list_files)
        .response_body::<ProjectListing>()
        .require_role(Role::Approver);
    api.add_get(FILE_PATH, "Read a source, case file or lockfile", read_file)
        .response_body::<ProjectFile>()
        .require_role(Role::Approver);
    api.add_post(FILE_PATH, "Write a source or case file", write_file)
        .request_body::<WriteFileRequest>()
        .response_body::<ProjectFile>()
        .require_role(Role::Approver);
    api.add_post(
        "/v1/project/status",
        "Compare a program with its lockfile",
        get_status,
    )
    .request_body::<ProgramStatusRequest>()
    .response_body::<ProgramStatus>()
    .require_role(Role::Approver);
    api.add_post(
        "/v1/project/cases",
        "Append a case to its goal's case file",
        add_case,
    )
    .request_body::<AddCaseRequest>()
    .response_body::<PreparedCase>()
    .require_role(Role::Approver);
}

/// Runs `operation` outside the job queue, so that running builds do not delay a save.
async fn run_blocking<T: Send + 'static>(
    operation: impl FnOnce() -> Result<T, Failure> + Send + 'static,
) -> JsonResult<T> {
    let result = tokio::task::spawn_blocking(operation).await;
    Ok(Json(result.map_err(RequestError::from_internal_error)??))
}

async fn list_files() -> JsonResult<ProjectListing> {
    run_blocking(|| Ok(project::list_project().map_err(RequestError::from_internal_error)?)).await
}

async fn read_file(Path(path): Path<String>) -> JsonResult<ProjectFile> {
    run_blocking(move || project::read_file(&ProjectPath::parse(&path)?)).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WriteFileRequest {
    text: String,
    /// The digest of the content that `text` replaces. Null if the file must not exist.
    base_digest: Option<Digest>,
}

async fn write_file(
    Path(path): Path<String>,
    JsonBody(body): JsonBody<WriteFileRequest>,
) -> JsonResult<ProjectFile> {
    run_blocking(move || {
        project::write_file(&ProjectPath::parse(&path)?, body.text, body.base_digest)
    })
    .await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct AddCaseRequest {
    /// The path of a program in the project.
    source: String,
    /// The name of a sidecar environment. Defaults to the first.
    environment: Option<String>,
    case: NewCase,
}

async fn add_case(
    State(state): State<AppState>,
    JsonBody(body): JsonBody<AddCaseRequest>,
) -> JsonResult<PreparedCase> {
    run_blocking(move || {
        let source = ProjectPath::parse(&body.source)?;
        let environment = state.load_environment(body.environment.as_deref(), Some(&source))?;
        project::add_case(&source, &body.case, environment)
    })
    .await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ProgramStatusRequest {
    /// The path of a program in the project.
    source: String,
    /// The name of a sidecar environment. Defaults to the first.
    environment: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct ProgramStatus {
    /// The environment that a build of the program uses.
    environment: EnvironmentSummary,
    /// The text of each library and implementation file that the source names, by path.
    included_files: BTreeMap<String, String>,
    /// The id under which answers are stored. Null if the source has errors.
    program_id: Option<String>,
    /// The build goals, as `nexa show` reports them.
    goals: Vec<GoalStatusReport>,
    /// An error in the source, a case file or the lockfile. `goals` is then empty.
    failure: Option<Failure>,
}

async fn get_status(
    State(state): State<AppState>,
    JsonBody(body): JsonBody<ProgramStatusRequest>,
) -> JsonResult<ProgramStatus> {
    run_blocking(move || {
        let source = ProjectPath::parse(&body.source)?;
        let name = body.environment.as_deref();
        if nexa_core::language::is_library_path(source.as_str()) {
            let environment = state.load_environment(name, None)?;
            return Ok(ProgramStatus {
                environment: summarize_environment(state.get_environment_name(name), &environment),
                included_files: project::read_library_includes(&source)?,
                program_id: None,
                goals: Vec::new(),
                failure: None,
            });
        }
        let checked = project::check_program(&source)?;
        let environment = state.load_environment(name, Some(&source))?;
        let mut status = ProgramStatus {
            environment: summarize_environment(state.get_environment_name(name), &environment),
            included_files: checked.included_files,
            program_id: None,
            goals: Vec::new(),
            failure: None,
        };
        let outcome = checked
            .program
            .and_then(|program| add_goals(&mut status, &state, &program, &source, environment));
        status.failure = outcome.err();
        Ok(status)
    })
    .await
}

fn add_goals(
    status: &mut ProgramStatus,
    state: &AppState,
    program: &CheckedProgram,
    source: &ProjectPath,
    environment: LoadedEnvironment,
) -> Result<(), Failure> {
    let source_file = source.as_path();
    status.program_id = Some(state.engine.get_program_id(program, source_file)?);
    let lockfile = &source_file.with_extension(LOCK_EXTENSION);
    let files = ProjectFiles {
        program,
        source_file,
        lockfile,
    };
    status.goals = state
        .engine
        .get_goal_statuses(files, None, environment.into())?;
    Ok(())
}
