//! The view of a proposal that a user reviews before approving it.

use nexa_core::digest::Digest;
use nexa_core::error::Failure;
use nexa_core::open::lock::VerificationLevel;
use nexa_store::Transaction;
use schemars::JsonSchema;
use serde::Serialize;

use crate::evidence::record::CaseReport;
use crate::evidence::validate::Assessment;
use crate::patch::apply::journal::{JOURNALS, Journal};
use crate::patch::grant::{Approval, list_grants};
use crate::patch::proposal::{Proposal, StoredProposal};
use crate::patch::status::ProposalSummary;
use crate::patch::testing::checks::{CheckRun, has_failed_case};
use crate::patch::testing::evidence::{TestEvidence, TestOutcome};
use crate::repository::exclusions::ExcludedFile;

const MAX_NAMED_PATHS: usize = 5;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ProposalReview {
    #[serde(flatten)]
    pub summary: ProposalSummary,
    /// The exact diff. A client must escape its control characters before displaying it.
    pub diff: String,
    pub basis: VerificationLevel,
    pub checks: Vec<CheckComparison>,
    /// The effect of the patch on each test. It is null for a proposal of Nexa 3.1.0.
    pub tests: Option<TestEvidence>,
    /// Each selected file or directory that the snapshot excludes.
    pub excluded_files: Vec<ExcludedFile>,
    /// The id of the proposal that this one revises.
    pub revises: Option<Digest>,
    /// The limitations of the evidence.
    pub warnings: Vec<String>,
    #[serde(flatten)]
    pub assessment: Assessment,
    pub grants: Vec<Approval>,
    pub journal: Option<Journal>,
    /// Why the repository no longer matches the snapshot. Null once an apply has started.
    pub baseline_conflict: Option<String>,
}

/// The results of one repository check, without and with the patch.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct CheckComparison {
    pub name: String,
    pub before: Vec<CaseReport>,
    pub after: Vec<CaseReport>,
}

impl ProposalReview {
    /// Combines `stored` and the `assessment` of its evidence with its grants and journal.
    pub(crate) fn from_stored(
        db: &Transaction,
        stored: &StoredProposal,
        mut assessment: Assessment,
    ) -> Result<Self, Failure> {
        let proposal = &stored.proposal;
        let compare = |run: &CheckRun| {
            let after = assessment
                .evidence
                .iter()
                .find(|evidence| evidence.record.requirement == run.name);
            CheckComparison {
                name: run.name.clone(),
                before: run.cases.clone(),
                after: after
                    .map(|evidence| evidence.cases.clone())
                    .unwrap_or_default(),
            }
        };
        let checks = proposal.before.iter().map(compare).collect();
        if !stored.metadata.has_active_revision(db)? {
            assessment.admission.accepted = false;
            assessment.admission.reasons.push("revision_changed".into());
        }
        let grants = list_grants(db, stored.id())?;
        let is_granted = grants.iter().any(Approval::is_valid);
        Ok(Self {
            summary: stored.metadata.clone().into_summary(db, is_granted)?,
            diff: proposal.diff.clone(),
            basis: proposal.basis,
            checks,
            tests: proposal.tests.clone(),
            excluded_files: proposal.excluded_files.clone(),
            revises: proposal.revises,
            warnings: collect_warnings(proposal),
            assessment,
            grants,
            journal: JOURNALS.get(db, stored.id())?,
            baseline_conflict: None,
        })
    }
}

pub(crate) fn collect_warnings(proposal: &Proposal) -> Vec<String> {
    let mut warnings = Vec::new();
    let has_baseline_failure = has_failed_case(&proposal.before);
    let has_fixed_test =
        (proposal.tests.as_ref()).map_or(has_baseline_failure, |tests| !tests.fixed.is_empty());
    if proposal.before.is_empty() {
        warnings.push("No check ran on the patched repository.".to_owned());
    } else if !has_fixed_test {
        let cause = if has_baseline_failure {
            "No test went from failing to passing"
        } else {
            "Nothing failed before the patch"
        };
        warnings.push(format!(
            "{cause}, so the checks do not test the requested change."
        ));
    }
    warnings.extend(proposal.tests.iter().flat_map(collect_test_warnings));
    if !proposal.protected.is_empty() {
        let paths =
            format_truncated_list(proposal.protected.iter().map(|path| format!("`{path}`")));
        let problem = if proposal.ran_protected_changes {
            "The patch changes tests or other protected files"
        } else {
            "The checks ran without the changes to protected files, which apply will write"
        };
        warnings.push(format!("{problem}: {paths}."));
    }
    warnings.extend(format_notable_exclusions(&proposal.excluded_files));
    warnings
}

fn collect_test_warnings(tests: &TestEvidence) -> impl Iterator<Item = String> {
    let broken = tests.changed.iter().filter(|test| {
        test.before == TestOutcome::Passed && test.with_patch != Some(TestOutcome::Passed)
    });
    let lists = [
        (
            "The old versions of these modified or removed tests do not pass with the patch",
            broken.map(|test| test.id.clone()).collect(),
        ),
        (
            "These tests are flaky, and count for nothing",
            tests.flaky.clone(),
        ),
    ];
    let lists = lists.into_iter().filter(|(_, ids)| !ids.is_empty());
    lists.map(|(problem, ids)| {
        let ids = format_truncated_list(ids.iter().map(|id| format!("`{id}`")));
        format!("{problem}: {ids}.")
    })
}

/// Returns the warning about the `excluded_files` whose exclusion a user may not expect.
pub(crate) fn format_notable_exclusions(excluded_files: &[ExcludedFile]) -> Option<String> {
    let notable = excluded_files
        .iter()
        .filter(|file| file.reason.is_notable());
    let descriptions: Vec<String> = notable.map(ToString::to_string).collect();
    let list = format_truncated_list(descriptions.into_iter());
    (!list.is_empty()).then(|| format!("Excluded from the snapshot: {list}."))
}

pub(crate) fn format_truncated_list(items: impl ExactSizeIterator<Item = String>) -> String {
    let omitted_count = items.len().saturating_sub(MAX_NAMED_PATHS);
    let mut entries: Vec<String> = items.take(MAX_NAMED_PATHS).collect();
    if omitted_count > 0 {
        entries.push(format!("and {omitted_count} more"));
    }
    entries.join("; ")
}
