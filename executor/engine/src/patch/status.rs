//! The lifecycle status of proposals.

use std::collections::HashSet;

use nexa_core::digest::Digest;
use nexa_core::error::Failure;
use nexa_store::Store;
use schemars::JsonSchema;
use serde::Serialize;

use crate::patch::grant::GRANTS;
use crate::patch::proposal::{PROPOSALS, ProposalMetadata};

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct ProposalSummary {
    #[serde(flatten)]
    pub metadata: ProposalMetadata,
    pub status: ProposalStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ProposalStatus {
    AwaitingApproval,
    /// The proposal has a grant that is neither revoked nor expired.
    Approved,
    Applied,
    Interrupted,
    Conflict,
    Undone,
    /// Another revision of the program has become active.
    Stale,
    Rejected,
    /// A revision of the proposal replaces it.
    Superseded,
}

/// Returns all proposals, newest first.
pub fn list_proposals(store: &Store) -> Result<Vec<ProposalSummary>, Failure> {
    store.read(|db| {
        let mut proposals = PROPOSALS.list_all(db)?;
        proposals.sort_by(|left, right| right.created_at.total_cmp(&left.created_at));
        let valid_grants = GRANTS
            .list_all(db)?
            .into_iter()
            .filter(|approval| approval.is_valid());
        let granted_ids: HashSet<Digest> = valid_grants
            .map(|approval| approval.grant.proposal_digest)
            .collect();
        let summaries = proposals.into_iter().map(|metadata| {
            let is_granted = granted_ids.contains(&metadata.proposal_id);
            metadata.into_summary(db, is_granted)
        });
        Ok(summaries.collect::<Result<_, _>>()?)
    })
}
