//! Routes that review, approve and apply patches to the configured repositories.

use std::path::PathBuf;

use axum::Json;
use axum::extract::{Path, State};
use nexa_core::error::Failure;
use nexa_engine::ops::{
    Approval, DEFAULT_GRANT_SECONDS, Journal, LoadedEnvironment, ProposalReview, ProposalSummary,
    StoredProposal,
};
use nexa_store::StoreError;
use schemars::JsonSchema;
use serde::Deserialize;

use super::JsonResult;
use crate::api::Api;
use crate::body::JsonBody;
use crate::credentials::Role;
use crate::state::AppState;

pub fn register_routes(api: &mut Api) {
    api.add_get("/v1/proposals", "List the proposed patches", list_proposals)
        .response_body::<Vec<ProposalSummary>>();
    api.add_get(
        "/v1/proposals/{id}",
        "Read a patch and its evidence",
        review_proposal,
    )
    .response_body::<ProposalReview>();
    api.add_post(
        "/v1/proposals/{id}/approve",
        "Approve a patch and create a grant",
        approve_proposal,
    )
    .request_body::<ApproveRequest>()
    .response_body::<Approval>()
    .require_role(Role::Approver);
    api.add_post(
        "/v1/proposals/{id}/apply",
        "Apply a patch with a grant",
        apply_proposal,
    )
    .request_body::<ApplyRequest>()
    .response_body::<Journal>();
    api.add_post(
        "/v1/proposals/{id}/recover",
        "Recover from a crash during apply",
        recover_proposal,
    )
    .response_body::<Journal>();
    api.add_post(
        "/v1/proposals/{id}/undo",
        "Undo an applied patch",
        undo_proposal,
    )
    .response_body::<Journal>()
    .require_role(Role::Approver);
    api.add_post(
        "/v1/proposals/{id}/reject",
        "Close a patch without applying it",
        reject_proposal,
    )
    .response_body::<ProposalSummary>();
    api.add_post("/v1/grants/{id}/revoke", "Revoke a grant", revoke_grant)
        .response_body::<Approval>();
}

async fn list_proposals(State(state): State<AppState>) -> JsonResult<Vec<ProposalSummary>> {
    let hide_host_path = |mut summary: ProposalSummary| {
        summary.metadata.repository = get_repository_name(&state, &summary.metadata.repository)?;
        Some(summary)
    };
    let proposals = state.engine.list_proposals()?;
    Ok(Json(
        proposals.into_iter().filter_map(hide_host_path).collect(),
    ))
}

async fn review_proposal(
    State(state): State<AppState>,
    Path(id): Path<String>,
) -> JsonResult<ProposalReview> {
    with_proposal(state, id, |state, stored| {
        state
            .engine
            .review_proposal(stored, find_environment(state, stored)?)
    })
    .await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ApproveRequest {
    /// The name of the approver.
    actor: String,
    /// The lifetime of the grant, in seconds. Defaults to one hour.
    expires_in: Option<f64>,
}

async fn approve_proposal(
    State(state): State<AppState>,
    Path(id): Path<String>,
    JsonBody(body): JsonBody<ApproveRequest>,
) -> JsonResult<Approval> {
    let lifetime_seconds = body.expires_in.unwrap_or(DEFAULT_GRANT_SECONDS);
    with_proposal(state, id, move |state, stored| {
        state
            .engine
            .approve_proposal(stored, &body.actor, lifetime_seconds)
    })
    .await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ApplyRequest {
    grant: String,
    /// Whether to resume an interrupted apply.
    #[serde(default)]
    resume: bool,
}

async fn apply_proposal(
    State(state): State<AppState>,
    Path(id): Path<String>,
    JsonBody(body): JsonBody<ApplyRequest>,
) -> JsonResult<Journal> {
    with_proposal(state, id, move |state, stored| {
        let environment = find_environment(state, stored)?;
        state
            .engine
            .apply_proposal(stored, &body.grant, body.resume, environment)
    })
    .await
}

async fn recover_proposal(
    State(state): State<AppState>,
    Path(id): Path<String>,
) -> JsonResult<Journal> {
    with_proposal(state, id, |state, stored| {
        state.engine.recover_proposal(stored)
    })
    .await
}

async fn undo_proposal(
    State(state): State<AppState>,
    Path(id): Path<String>,
) -> JsonResult<Journal> {
    with_proposal(state, id, |state, stored| {
        state.engine.undo_proposal(stored)
    })
    .await
}

async fn reject_proposal(
    State(state): State<AppState>,
    Path(id): Path<String>,
) -> JsonResult<ProposalSummary> {
    with_proposal(state, id, |state, stored| {
        state.engine.reject_proposal(stored)
    })
    .await
}

async fn revoke_grant(
    State(state): State<AppState>,
    Path(id): Path<String>,
) -> JsonResult<Approval> {
    Ok(Json(state.engine.revoke_grant(&id)?))
}

/// Runs `operation` on proposal `id` in a blocking task.
async fn with_proposal<T: Send + 'static>(
    state: AppState,
    id: String,
    operation: impl FnOnce(&AppState, &StoredProposal) -> Result<T, Failure> + Send + 'static,
) -> JsonResult<T> {
    let jobs = state.jobs.clone();
    let task = move || operation(&state, &find_proposal(&state, id)?);
    Ok(Json(jobs.run_blocking(task).await??))
}

/// Returns proposal `id`. One for a repository that is not configured is reported as missing.
pub(super) fn find_proposal(state: &AppState, id: String) -> Result<StoredProposal, Failure> {
    let mut stored = state.engine.find_proposal(&id)?;
    let kind = "proposal".to_owned();
    let name = get_repository_name(state, &stored.proposal.repository);
    stored.metadata.repository = name.ok_or(StoreError::Missing { kind, id })?;
    Ok(stored)
}

/// Returns the configured name of `repository`. Clients never receive its host path.
fn get_repository_name(state: &AppState, repository: &PathBuf) -> Option<PathBuf> {
    let mut repositories = state.repositories.iter();
    repositories.find_map(|(name, root)| (root == repository).then(|| name.into()))
}

fn find_environment(
    state: &AppState,
    stored: &StoredProposal,
) -> Result<LoadedEnvironment, Failure> {
    Ok(state
        .get_environment(find_environment_name(state, stored))?
        .clone())
}

/// Returns the name of the configured environment that created the proposal, if there is one.
pub(super) fn find_environment_name<'a>(
    state: &'a AppState,
    stored: &StoredProposal,
) -> Option<&'a str> {
    let environment_path = stored.proposal.environment.named.as_ref();
    let environment_path = environment_path.and_then(|path| path.canonicalize().ok());
    let mut environments = state.environments.iter();
    let (name, _) = environments.find(|(_, environment)| {
        let path = environment.files().first();
        path.and_then(|path| path.canonicalize().ok()) == environment_path
    })?;
    Some(name)
}
