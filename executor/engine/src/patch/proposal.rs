//! Proposals: patches that passed their checks, stored with the data needed to review them.

use std::path::PathBuf;

use nexa_core::digest::Digest;
use nexa_core::error::Failure;
use nexa_core::json::Json;
use nexa_core::open::lock::VerificationLevel;
use nexa_sandbox::Identity;
use nexa_store::{Store, StoreError, Transaction};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::evidence::key::SANDBOX;
use crate::evidence::record::EvidenceRecord;
use crate::evidence::validate::{Assessment, assess_candidate};
use crate::patch::apply::find_baseline_conflict;
use crate::patch::apply::journal::{JOURNALS, JournalState};
use crate::patch::closure::{CLOSURES, Closure};
use crate::patch::error::PatchError;
use crate::patch::grant::{Approval, list_grants};
use crate::patch::review::ProposalReview;
use crate::patch::status::{ProposalStatus, ProposalSummary};
use crate::patch::testing::checks::CheckRun;
use crate::patch::testing::evidence::TestEvidence;
use crate::repository::exclusions::ExcludedFile;
use crate::repository::filter::Selection;
use crate::repository::patch::Change;
use crate::repository::path::RepoPath;
use crate::repository::snapshot::Baseline;
use crate::result::Candidate;
use crate::revision::history::{HistoryKind, append_history_event};
use crate::revision::loaded::LoadedRevision;
use crate::revision::read_head;
use crate::session::Session;
use crate::table::Table;
use crate::task::Task;

pub(crate) const PROPOSAL: &str = "proposal";
pub(crate) const BASELINE: &str = "baseline";
pub(crate) const PROPOSALS: Table<ProposalMetadata> = Table::new(PROPOSAL);
/// The digests of the sandbox supervisors in builds of Nexa 3.1.0, whose proposals record none.
const UNRECORDED_SUPERVISORS: [&str; 3] = [
    "88556347382b9d6c0dcbf1ac8f935c41ab06998a705b1062139d901a3d5349aa",
    "561c42bfa71dba6ac708768f3bc8154b4d07313a4ea72dfbd56e0d38deffa7a9",
    "a3e51080e08a68d454ecfb348c1c0f126e7068359014bd71892217570362f404",
];

/// A verified patch and its evidence. The proposal's id is its digest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Proposal {
    pub schema_version: u32,
    pub program_id: String,
    pub revision: Digest,
    pub artifact_digest: Option<Digest>,
    /// The id of the activity that created the proposal.
    pub task_id: String,
    pub goal: String,
    pub request: String,
    pub input_json: String,
    pub output_json: String,
    pub repository: PathBuf,
    /// The digest of the repository's path and inode, and of every file in the snapshot.
    pub baseline_digest: Digest,
    #[serde(rename = "left_out")]
    pub excluded_files: Vec<ExcludedFile>,
    pub candidate: Candidate,
    pub changes: Vec<Change>,
    pub diff: String,
    pub policy_digest: Digest,
    pub basis: VerificationLevel,
    pub evidence: Vec<EvidenceRecord>,
    /// The results of the repository checks without the patch.
    pub before: Vec<CheckRun>,
    /// The changed paths that at least one check protects.
    pub protected: Vec<RepoPath>,
    /// Whether the checks also ran with the changes to `protected`. False in a proposal of Nexa 3.1.0.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ran_protected_changes: bool,
    /// This and the next two fields are absent in a proposal of Nexa 3.1.0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tests: Option<TestEvidence>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope: Option<RequestScope>,
    /// The digest of the sandbox supervisor that ran the checks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub supervisor: Option<String>,
    /// The id of the proposal that this one revises.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revises: Option<Digest>,
    pub environment: EnvironmentOrigin,
    pub created_at: f64,
}

/// The arguments of a change request that a revision of its proposal repeats.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RequestScope {
    pub event: String,
    pub selection: Selection,
    pub is_selected_by_owner: bool,
}

/// The supervisor that ran a stored proposal's checks. Upgrading Nexa replaces the supervisor, which
/// must not invalidate a proposal; the runtime, limits and packages still have to match.
pub(crate) struct ProposalSupervisor {
    recorded: Option<String>,
    /// The digests of the sandboxes on which the proposal's evidence depends.
    sandbox_digests: Vec<String>,
}

impl ProposalSupervisor {
    fn from_proposal(proposal: &Proposal) -> Self {
        let dependencies = proposal
            .evidence
            .iter()
            .flat_map(|record| &record.dependencies);
        let sandboxes = dependencies.filter(|dependency| dependency.name == SANDBOX);
        Self {
            recorded: proposal.supervisor.clone(),
            sandbox_digests: sandboxes
                .map(|dependency| dependency.digest.clone())
                .collect(),
        }
    }

    /// Replaces the current supervisor in `identity` with the proposal's.
    pub fn apply_to(&self, identity: &mut Identity) {
        if let Some(supervisor) = &self.recorded {
            identity.supervisor.clone_from(supervisor);
            return;
        }
        // Nexa 3.1.0 did not mount Node.js.
        identity.node = None;
        for supervisor in UNRECORDED_SUPERVISORS {
            identity.supervisor = supervisor.to_owned();
            if self
                .sandbox_digests
                .contains(&Digest::from_value(identity).to_string())
            {
                return;
            }
        }
    }
}

/// The arguments that load a proposal's environment, so that later commands can omit them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct EnvironmentOrigin {
    /// The environment file that the user specified, if any.
    pub named: Option<PathBuf>,
    /// The source file, from which the environment file is discovered if `named` is null.
    pub source: PathBuf,
    pub docker_context: Option<String>,
}

/// A proposal's index row. Its HMAC also establishes that the current user created the proposal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct ProposalMetadata {
    pub proposal_id: Digest,
    pub program_id: String,
    pub activity_id: String,
    pub revision: Digest,
    pub request: String,
    pub repository: PathBuf,
    pub paths: Vec<RepoPath>,
    pub created_at: f64,
}

impl ProposalMetadata {
    pub(crate) fn has_active_revision(&self, db: &Transaction) -> Result<bool, StoreError> {
        let head = read_head(db, &self.program_id)?;
        Ok(head.is_some_and(|head| head.revision == self.revision))
    }
    pub(crate) fn into_summary(
        self,
        db: &Transaction,
        is_granted: bool,
    ) -> Result<ProposalSummary, StoreError> {
        let journal = JOURNALS.get(db, self.proposal_id)?;
        let closure = CLOSURES.get(db, self.proposal_id)?;
        let status = match journal.map(|journal| journal.state) {
            Some(JournalState::Applied) => ProposalStatus::Applied,
            Some(JournalState::Applying | JournalState::Undoing | JournalState::Interrupted) => {
                ProposalStatus::Interrupted
            }
            Some(JournalState::Conflict) => ProposalStatus::Conflict,
            _ if matches!(closure, Some(Closure::Rejected)) => ProposalStatus::Rejected,
            _ if closure.is_some() => ProposalStatus::Superseded,
            Some(JournalState::Undone) => ProposalStatus::Undone,
            None if !self.has_active_revision(db)? => ProposalStatus::Stale,
            None if is_granted => ProposalStatus::Approved,
            None => ProposalStatus::AwaitingApproval,
        };
        Ok(ProposalSummary {
            metadata: self,
            status,
        })
    }
}

/// A proposal from the store, with its authenticated metadata.
pub struct StoredProposal {
    pub metadata: ProposalMetadata,
    pub proposal: Proposal,
}

impl StoredProposal {
    /// Stores `proposal` and `baseline` in one transaction, so that a concurrent `clear` cannot
    /// delete the baseline as unreferenced.
    pub(crate) fn save_with_baseline(
        store: &Store,
        proposal: Proposal,
        baseline: &Baseline,
    ) -> Result<Self, StoreError> {
        store.write(|db| {
            db.put_object(BASELINE, baseline)?;
            let id = db.put_object(PROPOSAL, &proposal)?;
            let metadata = ProposalMetadata {
                proposal_id: id,
                program_id: proposal.program_id.clone(),
                activity_id: proposal.task_id.clone(),
                revision: proposal.revision,
                request: proposal.request.clone(),
                repository: proposal.repository.clone(),
                paths: proposal
                    .changes
                    .iter()
                    .map(|change| change.path.clone())
                    .collect(),
                created_at: proposal.created_at,
            };
            PROPOSALS.set(db, id, &metadata)?;
            append_history_event(db, &metadata.program_id, HistoryKind::PatchProposed, id, "")?;
            Ok(Self { metadata, proposal })
        })
    }

    /// Loads the proposal whose id starts with `id`.
    pub(crate) fn find_by_id(store: &Store, id: &str) -> Result<Self, StoreError> {
        store.read(|db| {
            let metadata =
                PROPOSALS
                    .find_by_prefix(db, id)?
                    .ok_or_else(|| StoreError::Missing {
                        kind: PROPOSAL.into(),
                        id: id.into(),
                    })?;
            let proposal = db.get_object(PROPOSAL, metadata.proposal_id)?;
            Ok(Self { metadata, proposal })
        })
    }

    pub fn id(&self) -> Digest {
        self.metadata.proposal_id
    }

    pub(crate) fn load_baseline(&self, store: &Store) -> Result<Baseline, StoreError> {
        store.read(|db| db.get_object(BASELINE, self.proposal.baseline_digest))
    }

    pub(crate) fn ensure_revision_active(&self, db: &Transaction) -> Result<(), Failure> {
        if !self.metadata.has_active_revision(db)? {
            return Err(PatchError::RevisionInactive(self.metadata.program_id.clone()).into());
        }
        Ok(())
    }

    pub(crate) fn read_status(&self, db: &Transaction) -> Result<ProposalStatus, StoreError> {
        let is_granted = list_grants(db, self.id())?.iter().any(Approval::is_valid);
        Ok(self.metadata.clone().into_summary(db, is_granted)?.status)
    }

    pub(crate) fn create_review(&self, session: &Session) -> Result<ProposalReview, Failure> {
        let assessment = self.assess_evidence(session)?;
        let mut review = session
            .store()
            .read(|db| ProposalReview::from_stored(db, self, assessment))?;
        let is_closed = matches!(
            review.summary.status,
            ProposalStatus::Rejected | ProposalStatus::Superseded
        );
        if review.journal.is_none() && !is_closed {
            review.baseline_conflict = find_baseline_conflict(session.store(), self)?;
        }
        Ok(review)
    }

    /// Validates the patch's stored evidence against the environment of `session`.
    pub(crate) fn assess_evidence(&self, session: &Session) -> Result<Assessment, Failure> {
        let proposal = &self.proposal;
        session.use_proposal_supervisor(ProposalSupervisor::from_proposal(proposal));
        let loaded_revision = LoadedRevision::load_revision(
            session.store(),
            proposal.revision,
            proposal.artifact_digest,
        )?;
        let goal = loaded_revision.apply_answers(
            loaded_revision.get_goal(&proposal.goal)?,
            Some(&proposal.request),
        );
        let dependencies = loaded_revision
            .collect_resolved_goals()
            .get_dependencies(&goal);
        // Invalid JSON becomes null, which matches no evidence.
        let task = Task {
            inputs: Json::parse(&proposal.input_json).unwrap_or_default(),
            had_workspace: true,
            ..Task::new(
                proposal.task_id.clone(),
                &loaded_revision.program,
                &goal,
                dependencies,
            )
        };
        let patch = Json::parse(&proposal.output_json).unwrap_or_default();
        assess_candidate(
            session,
            &task,
            proposal.candidate.to_unbound(),
            &patch,
            &proposal.evidence,
        )
    }
}
