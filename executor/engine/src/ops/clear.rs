//! Removes old records, and the backups of applied patches.

use std::collections::HashSet;

use nexa_core::digest::Digest;
use nexa_core::error::Failure;
use nexa_store::{Store, StoreError, Transaction};
use schemars::JsonSchema;
use serde::Serialize;

use crate::activity::record::clear_activities;
use crate::patch::apply::JournalGuard;
use crate::patch::apply::journal::JOURNALS;
use crate::patch::closure::CLOSURES;
use crate::patch::grant::GRANTS;
use crate::patch::proposal::{BASELINE, PROPOSAL, PROPOSALS, Proposal, StoredProposal};
use crate::patch::status::{ProposalStatus, list_proposals};
use nexa_fs::get_unix_seconds;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct ClearReport {
    pub activities: usize,
    pub proposals: usize,
    /// The old proposals that are still needed.
    pub kept: Vec<RetainedProposal>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct RetainedProposal {
    pub proposal_id: Digest,
    pub reason: String,
}

/// Removes the activities, questions and proposals that are at least `min_age_seconds` old.
/// Revisions, answers and evidence are retained, so no model call is repeated.
///
/// An applied proposal is needed to undo it, so it is removed only with `remove_backups`.
pub fn clear_records(
    store: &Store,
    min_age_seconds: f64,
    remove_backups: bool,
) -> Result<ClearReport, Failure> {
    let cutoff = get_unix_seconds() - min_age_seconds;
    let mut report = ClearReport {
        activities: clear_activities(store, cutoff)?,
        ..ClearReport::default()
    };
    let mut baselines = HashSet::new();
    let summaries = list_proposals(store)?;
    for summary in summaries
        .iter()
        .filter(|summary| summary.metadata.created_at <= cutoff)
    {
        let proposal_id = summary.metadata.proposal_id;
        let stored = StoredProposal::find_by_id(store, &proposal_id.to_string())?;
        match clear_proposal(store, &stored, remove_backups)? {
            Some(reason) => report.kept.push(RetainedProposal {
                proposal_id,
                reason,
            }),
            None => {
                baselines.insert(stored.proposal.baseline_digest);
                report.proposals += 1;
            }
        }
    }
    store.write(|db| remove_unreferenced_records(db, baselines))?;
    store.compact_file()?;
    Ok(report)
}

/// Removes the grants that have no proposal, and the `baselines` that no proposal references.
/// Another process may have created a proposal since the listing, so all are read again.
fn remove_unreferenced_records(
    db: &Transaction,
    mut baselines: HashSet<Digest>,
) -> Result<(), StoreError> {
    let listings = PROPOSALS.list_all(db)?;
    let remaining: HashSet<Digest> = listings.iter().map(|listing| listing.proposal_id).collect();
    for approval in GRANTS.list_all(db)? {
        if !remaining.contains(&approval.grant.proposal_digest) {
            GRANTS.remove(db, approval.grant_id)?;
        }
    }
    for id in remaining {
        baselines.remove(&db.get_object::<Proposal>(PROPOSAL, id)?.baseline_digest);
    }
    baselines
        .into_iter()
        .try_for_each(|digest| db.remove_object(BASELINE, digest))
}

/// Removes the proposal, or returns the reason that it must be retained.
fn clear_proposal(
    store: &Store,
    stored: &StoredProposal,
    remove_backups: bool,
) -> Result<Option<String>, Failure> {
    let retain = |reason: &str| Ok(Some(reason.to_owned()));
    let journal_guard = JournalGuard::acquire_lock(store, stored)?;
    // Another process may have approved or applied the proposal since it was listed.
    let status = store.read(|db| stored.read_status(db))?;
    match status {
        ProposalStatus::AwaitingApproval | ProposalStatus::Stale => {}
        ProposalStatus::Rejected | ProposalStatus::Superseded
            if journal_guard.read_journal()?.is_none() => {}
        ProposalStatus::Approved => return retain("it has a valid grant"),
        ProposalStatus::Interrupted => {
            return retain("it is partially applied; resume it or undo it");
        }
        ProposalStatus::Applied | ProposalStatus::Conflict if !remove_backups => {
            return retain("its originals are preserved; --originals clears them too");
        }
        ProposalStatus::Applied
        | ProposalStatus::Conflict
        | ProposalStatus::Undone
        | ProposalStatus::Rejected
        | ProposalStatus::Superseded => {
            let is_repository_missing = !stored.proposal.repository.exists();
            match journal_guard
                .with_journal(|target, journal, _| Ok(target.remove_backups(&journal)?))
            {
                Ok(true) => {}
                Ok(false) => {
                    return retain("a preserved file contains an edit that exists nowhere else");
                }
                Err(_) if is_repository_missing => {}
                Err(failure) => return retain(&failure.message),
            }
        }
    }
    let id = stored.id();
    store.write(|db| {
        // Approving takes no repository lock.
        if stored.read_status(db)? == ProposalStatus::Approved {
            return retain("it has a valid grant");
        }
        CLOSURES.remove(db, id)?;
        JOURNALS.remove(db, id)?;
        PROPOSALS.remove(db, id)?;
        db.remove_object(PROPOSAL, id)?;
        Ok(None)
    })
}
