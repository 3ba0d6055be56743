//! Verifies a coding agent's edits to a repository, and stores them as a proposal.

use std::path::Path;

use nexa_core::digest::Digest;
use nexa_core::error::Failure;
use nexa_core::open::lock::VerificationLevel;
use serde::Serialize;

use crate::ops::ProjectFiles;
use crate::ops::build::{BuildRequest, Lockfile};
use crate::ops::patch::{PatchRequest, propose_patch};
use crate::ops::submit::extract_feedback;
use crate::ops::task::reject_explicit_goal;
use crate::patch::error::PatchError;
use crate::patch::proposal::EnvironmentOrigin;
use crate::repository::filter::Selection;
use crate::session::Session;
use crate::synthesis::submission::{CodeSource, Submission};

pub struct PatchSubmission<'a> {
    pub project: ProjectFiles<'a>,
    pub repository: &'a Path,
    /// The name of the handler whose checks verify the patch.
    pub event: &'a str,
    pub description: &'a str,
    /// A JSON list of `{path, find, replace}`.
    pub edits_json: &'a str,
    pub agent_name: Option<&'a str>,
    pub environment_origin: EnvironmentOrigin,
}

#[derive(Serialize)]
pub struct PatchSubmissionResponse {
    pub accepted: bool,
    /// Why the patch was rejected.
    pub feedback: String,
    pub basis: Option<VerificationLevel>,
    pub proposal_id: Option<Digest>,
    pub diff: Option<String>,
    /// The limitations of the evidence.
    pub warnings: Vec<String>,
    /// What the user must do to apply the proposal.
    pub next_step: Option<String>,
}

pub(crate) async fn submit_patch(
    session: Session,
    request: PatchSubmission<'_>,
) -> Result<PatchSubmissionResponse, Failure> {
    let ProjectFiles {
        program,
        source_file,
        lockfile,
    } = request.project;
    let goal = program
        .find_handler(request.event)
        .and_then(|handler| program.find_goal(&handler.goal));
    let goal = goal.ok_or_else(|| PatchError::HandlerMissing(request.event.to_owned()))?;
    reject_explicit_goal(goal)?;
    let submission = Submission::new(&goal.name, request.edits_json, request.agent_name)?;
    let patch_request = PatchRequest {
        build: BuildRequest {
            source_file: Some(source_file.to_owned()),
            lockfile: Lockfile::Path(lockfile.to_owned()),
            ..BuildRequest::new(program.clone())
        },
        event: request.event.to_owned(),
        description: request.description.to_owned(),
        repository: request.repository.to_owned(),
        selection: Selection {
            include: vec![".".to_owned()],
            read: Vec::new(),
        },
        is_selected_by_owner: false,
        excluded_paths: Vec::new(),
        capsule: None,
        environment_origin: request.environment_origin,
    };
    let report = propose_patch(
        &session.with_code_source(CodeSource::Agent(submission)),
        &patch_request,
    )
    .await?;
    Ok(PatchSubmissionResponse {
        accepted: report.result.is_accepted(),
        feedback: extract_feedback(&report.result)?,
        basis: report.result.basis,
        proposal_id: report.proposal_id,
        diff: report.diff,
        warnings: report.warnings,
        next_step: report.proposal_id.map(|id| format!("ask the user to read `nexa open diff {id}`, then to run `nexa open approve` and `nexa open apply`")),
    })
}
