//! The workflow from a change request to a proposal, and from a proposal to its revision.

use std::path::PathBuf;

use nexa_core::error::Failure;

use crate::build::RefreshPolicy;
use crate::capsule::Capsule;
use crate::environment::LoadedEnvironment;
use crate::ops::build::{BuildRequest, Lockfile, activate_program};
use crate::patch::closure::{ensure_proposal_open, supersede_proposal};
use crate::patch::proposal::{EnvironmentOrigin, StoredProposal};
use crate::patch::propose::{ChangeReport, ChangeRequest, request_change, validate_description};
use crate::patch::revise::load_request_scope;
use crate::repository::exclusions::ExclusionPolicy;
use crate::repository::filter::Selection;
use crate::revision::get_head;
use crate::revision::loaded::LoadedRevision;
use crate::session::Session;

#[derive(Clone)]
pub struct PatchRequest {
    pub build: BuildRequest,
    /// The name of the handler to run.
    pub event: String,
    /// The requested change, in words.
    pub description: String,
    pub repository: PathBuf,
    pub selection: Selection,
    /// Whether the repository's owner wrote `selection`. Only the owner can include a file that git
    /// ignores, or that looks like a credential, by naming it.
    pub is_selected_by_owner: bool,
    /// Host paths to exclude from the snapshot, in addition to Nexa's own files.
    pub excluded_paths: Vec<PathBuf>,
    /// A candidate to verify instead of calling the model.
    pub capsule: Option<Capsule>,
    pub environment_origin: EnvironmentOrigin,
}

impl PatchRequest {
    /// Checks the request against the program and `environment`. It reads nothing, so an interface
    /// can call it before queueing the request.
    pub fn validate_against(&self, environment: &LoadedEnvironment) -> Result<(), Failure> {
        self.create_change_request()
            .find_handler_goal(environment.environment(), &self.build.program)
            .map(drop)
    }

    fn create_change_request(&self) -> ChangeRequest {
        // A patch must not rewrite the contract that verifies the next patch.
        let mut excluded_paths = self.excluded_paths.clone();
        excluded_paths.extend(self.build.source_file.clone());
        if let Lockfile::Path(path) = &self.build.lockfile {
            excluded_paths.push(path.clone());
        }
        ChangeRequest {
            event: self.event.clone(),
            description: self.description.clone(),
            repository: self.repository.clone(),
            selection: self.selection.clone(),
            exclusion_policy: ExclusionPolicy {
                excluded_paths,
                program_name: self.build.program.name.clone(),
                is_selected_by_owner: self.is_selected_by_owner,
            },
            capsule: self.capsule.clone(),
            fresh: self.build.refresh.clone(),
            environment: self.environment_origin.clone(),
            revised: None,
        }
    }
}

pub(crate) async fn propose_patch(
    session: &Session,
    request: &PatchRequest,
) -> Result<ChangeReport, Failure> {
    request.validate_against(session.loaded_environment())?;
    let activated = activate_program(session, &request.build).await?;
    request_change(
        session,
        &activated.revision,
        &request.create_change_request(),
    )
    .await
}

/// A further instruction for a stored proposal.
#[derive(Clone)]
pub struct ReviseRequest {
    /// What to change about the proposal, in words.
    pub description: String,
    /// Whether the repository's owner sent the request. See [`PatchRequest::is_selected_by_owner`].
    pub is_from_owner: bool,
    /// Host paths to exclude from the snapshot, in addition to Nexa's own files.
    pub excluded_paths: Vec<PathBuf>,
    pub refresh: RefreshPolicy,
}

/// Resolves a new proposal from the patch of `stored`, with the program's active revision, and
/// closes `stored` if that succeeds.
pub(crate) async fn revise_proposal(
    session: &Session,
    stored: &StoredProposal,
    request: &ReviseRequest,
) -> Result<ChangeReport, Failure> {
    let (store, proposal) = (session.store(), &stored.proposal);
    validate_description(&request.description)?;
    store.read(|db| ensure_proposal_open(db, stored.id()))?;
    let head = get_head(store, &proposal.program_id)?;
    let revision = LoadedRevision::load_revision(store, head.revision, Some(head.artifact_digest))?;
    let exclusion_policy = ExclusionPolicy {
        excluded_paths: request.excluded_paths.clone(),
        program_name: revision.program.name.clone(),
        is_selected_by_owner: false,
    };
    let scope = load_request_scope(store, stored, &exclusion_policy)?;
    let change_request = ChangeRequest {
        event: scope.event,
        description: format!("{}\n\nRevision: {}", proposal.request, request.description),
        repository: proposal.repository.clone(),
        selection: scope.selection,
        exclusion_policy: ExclusionPolicy {
            is_selected_by_owner: scope.is_selected_by_owner && request.is_from_owner,
            ..exclusion_policy
        },
        capsule: None,
        fresh: request.refresh.clone(),
        environment: proposal.environment.clone(),
        revised: Some((stored.id(), proposal.changes.clone())),
    };
    let report = request_change(session, &revision, &change_request).await?;
    if let Some(revision_id) = report.proposal_id {
        supersede_proposal(store, stored, revision_id)?;
    }
    Ok(report)
}
