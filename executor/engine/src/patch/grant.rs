//! Grants: a user's time-limited permission to apply one specific proposal.

use nexa_core::digest::Digest;
use nexa_core::error::Failure;
use nexa_store::{Store, StoreError, Transaction};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::evidence::record::EvidenceRecord;
use crate::evidence::store::is_still_passing;
use crate::patch::closure::ensure_proposal_open;
use crate::patch::error::PatchError;
use crate::patch::proposal::{PROPOSALS, StoredProposal};
use crate::repository::patch::Change;
use crate::repository::path::RepoPath;
use crate::repository::snapshot::Baseline;
use crate::revision::history::{HistoryKind, append_history_event};
use crate::session::Session;
use crate::table::Table;
use nexa_fs::get_unix_seconds;

pub const DEFAULT_GRANT_SECONDS: f64 = 3600.0;
pub(crate) const MAX_GRANT_SECONDS: f64 = 30.0 * 24.0 * 3600.0;
pub(crate) const MAX_ACTOR_BYTES: usize = 200;
pub(crate) const GRANTS: Table<Approval> = Table::new("grant");

/// A permission to apply one proposal. The grant's id is its digest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Grant {
    pub actor: String,
    pub proposal_digest: Digest,
    pub baseline_digest: Digest,
    pub policy_digest: Digest,
    pub evidence_digests: Vec<Digest>,
    /// The files that may be written.
    pub scope: Vec<RepoPath>,
    pub task_id: String,
    pub issued_at: f64,
    pub expires_at: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Approval {
    pub grant_id: Digest,
    pub grant: Grant,
    pub revoked: bool,
}

impl Approval {
    pub(crate) fn is_valid(&self) -> bool {
        self.ensure_valid().is_ok()
    }

    fn ensure_valid(&self) -> Result<(), PatchError> {
        if self.revoked {
            return Err(PatchError::GrantRevoked(self.grant_id));
        }
        if !(self.grant.issued_at..self.grant.expires_at).contains(&get_unix_seconds()) {
            return Err(PatchError::GrantExpired(self.grant_id));
        }
        Ok(())
    }
}

/// Creates a grant for `stored` in the name of `actor`. The grant expires after `seconds`.
pub fn approve_proposal(
    store: &Store,
    stored: &StoredProposal,
    actor: &str,
    seconds: f64,
) -> Result<Approval, Failure> {
    if actor.trim().is_empty() || actor.len() > MAX_ACTOR_BYTES {
        return Err(PatchError::InvalidActor {
            byte_count: actor.len(),
        }
        .into());
    }
    if !(seconds > 0.0 && seconds <= MAX_GRANT_SECONDS) {
        return Err(PatchError::InvalidGrantDuration { seconds }.into());
    }
    let proposal = &stored.proposal;
    let mut evidence_digests: Vec<Digest> = proposal
        .evidence
        .iter()
        .map(EvidenceRecord::compute_digest)
        .collect();
    evidence_digests.sort();
    let issued_at = get_unix_seconds();
    let grant = Grant {
        actor: actor.to_owned(),
        proposal_digest: stored.id(),
        baseline_digest: proposal.baseline_digest,
        policy_digest: proposal.policy_digest,
        evidence_digests,
        scope: stored.metadata.paths.clone(),
        task_id: proposal.task_id.clone(),
        issued_at,
        expires_at: issued_at + seconds,
    };
    let grant_id = Digest::from_value(&grant);
    let approval = Approval {
        grant_id,
        grant,
        revoked: false,
    };
    tracing::info!(proposal_id = %stored.id(), seconds, "approving proposal");
    store.write(|db| {
        ensure_proposal_current(db, stored)?;
        GRANTS.set(db, grant_id, &approval)?;
        append_history_event(
            db,
            &proposal.program_id,
            HistoryKind::PatchApproved,
            grant_id,
            actor,
        )?;
        Ok(approval)
    })
}

/// Revokes the grant whose id starts with `grant_id`. A running apply stops before its next file.
pub fn revoke_grant(store: &Store, grant_id: &str) -> Result<Approval, Failure> {
    tracing::info!("revoking grant");
    store.write_durably(|db| {
        let mut approval = find_grant(db, grant_id)?;
        let metadata = PROPOSALS.get(db, approval.grant.proposal_digest)?;
        if let Some(metadata) = metadata.filter(|_| !approval.revoked) {
            append_history_event(
                db,
                &metadata.program_id,
                HistoryKind::GrantRevoked,
                approval.grant_id,
                "",
            )?;
        }
        approval.revoked = true;
        GRANTS.set(db, approval.grant_id, &approval)?;
        Ok(approval)
    })
}

pub(crate) fn revoke_all_grants(db: &Transaction, proposal_id: Digest) -> Result<(), StoreError> {
    for mut approval in list_grants(db, proposal_id)? {
        approval.revoked = true;
        GRANTS.set(db, approval.grant_id, &approval)?;
    }
    Ok(())
}

/// Returns the grants for `proposal_id`, oldest first.
pub(crate) fn list_grants(
    db: &Transaction,
    proposal_id: Digest,
) -> Result<Vec<Approval>, StoreError> {
    let mut grants = GRANTS.list_all(db)?;
    grants.retain(|approval| approval.grant.proposal_digest == proposal_id);
    grants.sort_by(|left, right| left.grant.issued_at.total_cmp(&right.grant.issued_at));
    Ok(grants)
}

fn find_grant(db: &Transaction, grant_id: &str) -> Result<Approval, Failure> {
    let approval = GRANTS.find_by_prefix(db, grant_id)?;
    Ok(approval.ok_or_else(|| PatchError::GrantMissing(grant_id.to_owned()))?)
}

/// Fails if the proposal is closed, its revision is inactive, or a newer check result overrides its evidence.
fn ensure_proposal_current(db: &Transaction, stored: &StoredProposal) -> Result<(), Failure> {
    ensure_proposal_open(db, stored.id())?;
    stored.ensure_revision_active(db)?;
    for record in &stored.proposal.evidence {
        if !is_still_passing(db, record)? {
            let reason = format!("{}:failed", record.requirement);
            return Err(PatchError::EvidenceStale(reason).into());
        }
    }
    Ok(())
}

/// A patch with a valid grant and valid evidence. [`ApprovedPatch::from_grant`] is the only
/// constructor.
pub(crate) struct ApprovedPatch<'a> {
    store: &'a Store,
    stored: &'a StoredProposal,
    grant_id: Digest,
    baseline: Baseline,
}

impl<'a> ApprovedPatch<'a> {
    pub(crate) fn from_grant(
        session: &'a Session,
        stored: &'a StoredProposal,
        grant_id: &str,
    ) -> Result<Self, Failure> {
        let store = session.store();
        let approval = store.read(|db| find_grant(db, grant_id))?;
        // The proposal's digest covers its baseline, changes, policy and evidence.
        if approval.grant.proposal_digest != stored.id() {
            return Err(PatchError::GrantMismatch {
                granted: approval.grant.proposal_digest,
                requested: stored.id(),
            }
            .into());
        }
        let approved = Self {
            store,
            stored,
            grant_id: approval.grant_id,
            baseline: stored.load_baseline(store)?,
        };
        approved.revalidate_grant()?;
        let admission = stored.assess_evidence(session)?.admission;
        if !admission.accepted {
            return Err(PatchError::EvidenceStale(admission.reasons.join(", ")).into());
        }
        Ok(approved)
    }

    /// Validates the state that can change during an apply: the grant, revision and evidence.
    pub fn revalidate_grant(&self) -> Result<(), Failure> {
        self.store.read(|db| {
            ensure_proposal_open(db, self.stored.id())?;
            find_grant(db, &self.grant_id.to_string())?.ensure_valid()?;
            ensure_proposal_current(db, self.stored)
        })
    }

    pub fn proposal_digest(&self) -> Digest {
        self.stored.id()
    }

    pub fn grant_digest(&self) -> Digest {
        self.grant_id
    }

    pub fn baseline(&self) -> &Baseline {
        &self.baseline
    }

    pub fn changes(&self) -> &[Change] {
        &self.stored.proposal.changes
    }
}
