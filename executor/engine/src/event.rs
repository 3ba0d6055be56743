//! Progress events of an operation, which every interface renders.

use std::sync::Arc;

use nexa_core::digest::Digest;
use nexa_core::open::program::Implementation;
use nexa_sandbox::LauncherKind;
use schemars::JsonSchema;
use serde::Serialize;

use crate::evidence::record::{CaseReport, EvidenceRecord};
use crate::repository::exclusions::ExcludedFile;
use crate::result::{BuildUsage, GoalResult};

/// Receives each event as it happens. It must not block for long.
pub type Listener = Arc<dyn Fn(Event) + Send + Sync>;

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(tag = "event", rename_all = "snake_case")]
#[schemars(rename = "BuildEvent")]
pub enum Event {
    BuildStarted {
        /// The build goals, in source order.
        goals: Vec<String>,
        sandbox: LauncherKind,
    },
    /// From this event on, any process can cancel the activity by its id.
    ActivityStarted {
        activity_id: String,
        revision: Digest,
    },
    SnapshotTaken {
        files: usize,
        bytes: usize,
        left_out: Vec<ExcludedFile>,
    },
    /// A repository check has run without any patch.
    BaselineChecked {
        goal: String,
        check: String,
        cases: Vec<CaseReport>,
    },
    GoalStarted {
        goal: String,
    },
    /// A request is about to be sent or, in a dry run, would have been.
    ModelAsked {
        goal: String,
        purpose: Purpose,
        prompt: String,
    },
    ModelAnswered {
        goal: String,
        usage: BuildUsage,
        seconds: f64,
    },
    /// An attempt begins. The `judged` events that follow for this goal belong to it.
    CandidateProposed {
        goal: String,
        /// Counts from 1.
        attempt: u32,
        source: CandidateSource,
        implementation: Implementation,
    },
    /// One requirement was verified.
    Judged {
        goal: String,
        record: Box<EvidenceRecord>,
        cases: Vec<CaseReport>,
        /// Whether stored evidence was reused, so that nothing ran.
        reused: bool,
    },
    /// A warning that does not end the goal.
    Notice {
        goal: String,
        message: String,
    },
    GoalFinished {
        result: Box<GoalResult>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Implement,
    Review,
    /// Another implementation, for hardening to compare.
    Compare,
    /// Difficult inputs and a precondition, for hardening.
    Suggest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CandidateSource {
    /// The program's own `implementation`.
    Author,
    /// A capsule that the user named.
    Offered,
    /// The lockfile or the candidate cache.
    Earlier,
    Model,
}
