//! The result of resolving one goal.

use std::collections::BTreeSet;
use std::ops::AddAssign;

use nexa_core::digest::Digest;
use nexa_core::error::{ErrorCode, Failure};
use nexa_core::json::Json;
use nexa_core::open::environment::Dependency;
use nexa_core::open::lock::{LockedGoal, VerificationLevel};
use nexa_core::open::program::{Capability, Goal, Implementation, SCHEMA_VERSION};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::EngineError;
use crate::evidence::record::{EvidenceContext, EvidenceRecord, Policy};

/// The origin of code that is written in the program.
pub const AUTHOR: &str = "author";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GoalResult {
    pub status: GoalStatus,
    pub goal_name: String,
    /// The accepted candidate, or else the last one tried.
    pub candidate: Option<Candidate>,
    pub evidence: Vec<EvidenceRecord>,
    pub policy: Option<Policy>,
    pub context: Option<EvidenceContext>,
    /// `null` for a function, which has no build value.
    pub output_json: String,
    /// Empty if accepted. For a blocked goal, the error code; for a rejected one, JSON that lists
    /// the failed requirements.
    pub reason: String,
    /// The model's question, if it asked one.
    pub clarification: String,
    pub model_calls: u32,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// Whether the provider left some tokens unreported, so that they were estimated.
    pub tokens_estimated: bool,
    /// Null unless the goal was accepted.
    pub basis: Option<VerificationLevel>,
    /// The number of frozen cases whose inputs feedback disclosed to the model.
    #[serde(default)]
    pub disclosed_cases: usize,
    /// The digests of those inputs.
    #[serde(skip)]
    pub disclosed: BTreeSet<Digest>,
    /// Why accepted TypeScript code is inconsistent, if it is.
    #[serde(skip)]
    pub inconsistency: Option<String>,
    /// Why the goal was not accepted, and what to do about it.
    pub failure: Option<Failure>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "GoalStatus")]
pub enum GoalStatus {
    Accepted,
    /// A fixed candidate (from the program, a capsule or a locked build) failed a requirement.
    Rejected,
    Blocked,
    Cancelled,
}

impl GoalResult {
    /// Returns a result with no candidate, evidence or usage.
    pub fn with_status(goal: &Goal, status: GoalStatus) -> Self {
        Self {
            status,
            goal_name: goal.name.clone(),
            candidate: None,
            evidence: Vec::new(),
            policy: None,
            context: None,
            output_json: Json::Null.to_canonical(),
            reason: String::new(),
            clarification: String::new(),
            model_calls: 0,
            input_tokens: 0,
            output_tokens: 0,
            tokens_estimated: false,
            basis: None,
            disclosed_cases: 0,
            disclosed: BTreeSet::new(),
            inconsistency: None,
            failure: None,
        }
    }

    /// Returns the result of a goal that `failure` blocked or cancelled.
    pub fn from_failure(goal: &Goal, failure: Failure) -> Self {
        let status = if failure.code == ErrorCode::Cancelled {
            GoalStatus::Cancelled
        } else {
            GoalStatus::Blocked
        };
        Self {
            reason: failure.code.to_string(),
            failure: Some(failure),
            ..Self::with_status(goal, status)
        }
    }

    /// Returns the result of a goal that was not started because `dependency` was not accepted.
    pub fn from_blocked_dependency(goal: &Goal, dependency: &str) -> Self {
        Self {
            reason: format!("{}:{dependency}", ErrorCode::DependencyBlocked),
            ..Self::from_failure(
                goal,
                EngineError::DependencyBlocked(dependency.to_owned()).into(),
            )
        }
    }

    /// Returns the code in `reason`, which a blocked or cancelled goal has.
    pub fn get_stop_code(&self) -> Option<ErrorCode> {
        self.reason.split(':').next()?.parse().ok()
    }

    pub fn is_accepted(&self) -> bool {
        self.status == GoalStatus::Accepted
    }

    /// Returns the candidate if it was accepted.
    pub fn get_accepted_candidate(&self) -> Option<&Candidate> {
        self.candidate.as_ref().filter(|_| self.is_accepted())
    }

    pub fn parse_output(&self) -> Json {
        // This crate serialised the text from a value, so it always parses.
        Json::parse(&self.output_json).unwrap_or_default()
    }

    pub fn get_usage(&self) -> BuildUsage {
        BuildUsage {
            model_calls: self.model_calls,
            input_tokens: self.input_tokens,
            output_tokens: self.output_tokens,
            tokens_estimated: self.tokens_estimated,
        }
    }

    pub fn set_usage(&mut self, usage: BuildUsage) {
        self.model_calls = usage.model_calls;
        self.input_tokens = usage.input_tokens;
        self.output_tokens = usage.output_tokens;
        self.tokens_estimated = usage.tokens_estimated;
    }
}

/// An implementation, bound to the goal and environment for which it was proposed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Candidate {
    pub schema_version: u32,
    pub goal_digest: Digest,
    pub implementation: Implementation,
    pub capabilities: Vec<Capability>,
    /// `author`, or the model's name.
    pub origin: String,
    /// The environment's declared dependencies.
    pub dependencies: Vec<Dependency>,
}

/// An implementation and its origin, not yet bound to a goal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnboundCandidate {
    pub implementation: Implementation,
    pub origin: String,
}

impl UnboundCandidate {
    pub fn from_locked(goal: &LockedGoal) -> Self {
        Self {
            implementation: goal.to_implementation(),
            origin: goal.origin.clone(),
        }
    }
}

impl Candidate {
    pub fn new(
        candidate: UnboundCandidate,
        goal: &Goal,
        goal_digest: Digest,
        dependencies: &[Dependency],
    ) -> Self {
        Self {
            schema_version: SCHEMA_VERSION,
            goal_digest,
            implementation: candidate.implementation,
            capabilities: goal.capabilities.clone(),
            origin: candidate.origin,
            dependencies: dependencies.to_vec(),
        }
    }

    pub fn to_unbound(&self) -> UnboundCandidate {
        UnboundCandidate {
            implementation: self.implementation.clone(),
            origin: self.origin.clone(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "BuildUsage")]
pub struct BuildUsage {
    pub model_calls: u32,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub tokens_estimated: bool,
}

impl BuildUsage {
    pub fn total_tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

impl AddAssign for BuildUsage {
    fn add_assign(&mut self, other: Self) {
        self.model_calls += other.model_calls;
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.tokens_estimated |= other.tokens_estimated;
    }
}
