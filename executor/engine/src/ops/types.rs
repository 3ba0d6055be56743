//! The types that appear in requests, responses and events.

use std::path::Path;

use nexa_core::open::CheckedProgram;

pub use crate::activity::record::{
    Activity, ActivityDetails, ActivityState, ActivitySummary, RunReport,
};
pub use crate::budget::Budget;
pub use crate::build::RefreshPolicy;
pub use crate::build::artifact::Artifact;
pub use crate::capsule::{Capsule, CapsuleOrigin, CapsuleSummary};
pub use crate::environment::{EnvironmentFile, LoadedEnvironment};
pub use crate::event::{CandidateSource, Event, Listener, Purpose};
pub use crate::evidence::record::{
    CaseReport, EvidenceContext, EvidenceRecord, Policy, Requirement, Validity,
};
pub use crate::evidence::store::EvidenceDetails;
pub use crate::evidence::validate::{Admission, Assessment, ValidatedEvidence};
pub use crate::harden::examination::DEFAULT_MAX_QUESTIONS;
pub use crate::harden::marks::{CodeMark, CodeMarkKind};
pub use crate::harden::report::{
    GoalAssessment, GoalChange, GoalDifference, GoalHardening, HardenQuestion, HardenReport,
    InputDifference, ObservedOutcome, Strength,
};
pub use crate::ops::add_case::{NewCase, PreparedCase};
pub use crate::ops::audience::withhold_case_details;
pub use crate::ops::build::{BuildRequest, BuildResponse, Lockfile};
pub use crate::ops::call::CallOutput;
pub use crate::ops::clear::{ClearReport, RetainedProposal};
pub use crate::ops::diagnostics::{DoctorFinding, DoctorInput};
pub use crate::ops::harden::HardenOptions;
pub use crate::ops::patch::{PatchRequest, ReviseRequest};
pub use crate::ops::run::{DraftRunRequest, RunRequest, StartedActivity};
pub use crate::ops::status::{EvidenceState, EvidenceStatusReport, GoalState, GoalStatusReport};
pub use crate::ops::submit::{SubmitRequest, SubmitResponse};
pub use crate::ops::submit_patch::{PatchSubmission, PatchSubmissionResponse};
pub use crate::ops::task::{DependencyDescription, GoalListing, TaskDescription};
pub use crate::ops::test::GoalTestReport;
pub use crate::patch::apply::journal::{BackupEntry, Journal, JournalState};
pub use crate::patch::grant::{Approval, DEFAULT_GRANT_SECONDS, Grant};
pub use crate::patch::proposal::{EnvironmentOrigin, Proposal, ProposalMetadata, StoredProposal};
pub use crate::patch::propose::{ChangeReport, ChangeStatus, DEFAULT_EVENT};
pub use crate::patch::review::{CheckComparison, ProposalReview};
pub use crate::patch::status::{ProposalStatus, ProposalSummary};
pub use crate::patch::testing::checks::CheckRun;
pub use crate::patch::testing::evidence::{ChangedTest, TestChange, TestEvidence, TestOutcome};
pub use crate::repository::exclusions::{ExcludedFile, ExclusionReason};
pub use crate::repository::filter::Selection;
pub use crate::repository::patch::{Change, Patch};
pub use crate::repository::path::RepoPath;
pub use crate::result::{BuildUsage, Candidate, GoalResult, GoalStatus};
pub use crate::revision::history::{HistoryEntry, HistoryEvent, HistoryKind};
pub use crate::revision::question::{AnswerResponse, Question};
pub use crate::revision::{ExpectedRevision, Head};
pub use crate::sandbox_cache::StandbySandboxes;
pub use crate::session::{Mode, OperationOptions};
pub use crate::target::export::writer::ExportChanges;
pub use nexa_core::open::case_files::InvalidCaseFile;

/// A program, and the files that belong to it.
#[derive(Clone, Copy)]
pub struct ProjectFiles<'a> {
    pub program: &'a CheckedProgram,
    pub source_file: &'a Path,
    pub lockfile: &'a Path,
}

pub struct ExportRequest<'a> {
    pub project: ProjectFiles<'a>,
    pub output_directory: &'a Path,
    /// Whether to write nothing, and fail if `output_directory` differs from the lockfile.
    pub check_only: bool,
}

pub struct ExportResponse {
    pub goal_count: usize,
    pub changes: ExportChanges,
}
