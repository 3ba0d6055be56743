//! The report of a build.

use nexa_core::digest::Digest;
use nexa_core::error::{ErrorCode, Failure};
use nexa_core::open::CheckedProgram;
use nexa_core::open::lock::{COMPILER_VERSION, Lock, MAX_NAMED_GOALS};
use nexa_core::open::program::{LANGUAGE_VERSION, SCHEMA_VERSION, Stage};
use nexa_sandbox::LauncherKind;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::harden::report::GoalAssessment;
use crate::result::{BuildUsage, GoalResult};
use crate::session::Session;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Artifact {
    pub schema_version: u32,
    pub language_version: String,
    pub compiler_version: String,
    pub program_digest: Digest,
    pub environment_digest: Digest,
    /// One for each build goal, in source order.
    pub results: Vec<GoalResult>,
    pub runtime_goals: Vec<String>,
    /// The lockfile's digest, if every goal was accepted.
    pub artifact_digest: Option<Digest>,
    pub sandbox: LauncherKind,
    /// Whether the model's replies come from a recording.
    pub replayed: bool,
    pub usage: BuildUsage,
    /// One for each function whose code this build generated or replaced.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub assessments: Vec<GoalAssessment>,
}

impl Artifact {
    pub(crate) fn new(
        session: &Session,
        program: &CheckedProgram,
        results: Vec<GoalResult>,
        lock: Option<&Lock>,
    ) -> Self {
        let mut usage = BuildUsage::default();
        for result in &results {
            usage += result.get_usage();
        }
        let runtime = program
            .goals
            .iter()
            .filter(|goal| goal.stage == Stage::Runtime);
        Self {
            schema_version: SCHEMA_VERSION,
            language_version: LANGUAGE_VERSION.to_owned(),
            compiler_version: COMPILER_VERSION.to_owned(),
            program_digest: program.get_digest(),
            environment_digest: session.compute_environment_digest(),
            results,
            runtime_goals: runtime.map(|goal| goal.name.clone()).collect(),
            artifact_digest: lock.map(|lock| lock.artifact_digest),
            sandbox: session.loaded_environment().sandboxes().launcher_kind(),
            replayed: session.loaded_environment().is_replaying(),
            usage,
            assessments: Vec::new(),
        }
    }

    pub fn find_result(&self, goal: &str) -> Option<&GoalResult> {
        self.results.iter().find(|result| result.goal_name == goal)
    }
}

/// Returns one error for the build, with the most specific code and a line for each failed goal.
pub(crate) fn summarize_failures(results: &[GoalResult]) -> Option<Failure> {
    let failures = results
        .iter()
        .filter_map(|result| Some((&result.goal_name, result.failure.as_ref()?)));
    let causes: Vec<_> = failures
        .filter(|(_, failure)| failure.code != ErrorCode::DependencyBlocked)
        .collect();
    let (_, primary) = causes.iter().min_by_key(|(_, failure)| {
        (
            failure.code != ErrorCode::Cancelled,
            failure.code == ErrorCode::BuildBlocked,
        )
    })?;
    if primary.code == ErrorCode::Cancelled {
        return Some((*primary).clone());
    }
    let named = causes.get(..MAX_NAMED_GOALS).unwrap_or(&causes);
    let format_group = |group: &[(&String, &Failure)]| {
        let goals: Vec<&str> = group.iter().map(|(goal, _)| goal.as_str()).collect();
        let (_, failure) = group.first()?;
        Some(if failure.code == primary.code {
            format!("{}: {}", goals.join(", "), failure.message)
        } else {
            format!("{}: {failure}", goals.join(", "))
        })
    };
    let group = named.chunk_by(|(_, one), (_, other)| one == other);
    let mut lines: Vec<String> = group.filter_map(format_group).collect();
    if causes.len() > MAX_NAMED_GOALS {
        lines.push(format!("and {} more goals", causes.len() - MAX_NAMED_GOALS));
    }
    Some(Failure {
        message: lines.join("\n"),
        ..(*primary).clone()
    })
}
