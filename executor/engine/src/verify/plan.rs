//! Lists the requirements of a goal and the evidence key of each. Only this file decides what
//! invalidates evidence.

use nexa_core::digest::Digest;
use nexa_core::error::Failure;
use nexa_core::json::Json;
use nexa_core::limits::LimitOverrides;
use nexa_core::open::environment::{Check, Dependency};
use nexa_core::open::lock::{EvidenceKind, LockedEvidence, LockedGoal};
use nexa_core::open::program::{Capability, Goal, SCHEMA_VERSION, Stage};

use crate::environment::LoadedEnvironment;
use crate::error::EngineError;
use crate::evidence::key::{
    ACTIVITY, CALLEES, ENDPOINT, ENVIRONMENT, EvidenceKey, FUNCTIONS, GOAL, INPUT, OUTPUT, SANDBOX,
};
use crate::evidence::record::{EvidenceContext, EvidenceRecord, Policy, Requirement};
use crate::result::{Candidate, UnboundCandidate};
use crate::session::{Mode, Session};
use crate::task::Task;
use nexa_fs::get_unix_seconds;

/// A kind of requirement that a candidate must satisfy.
#[derive(Clone, Copy)]
pub enum RequirementKind<'a> {
    /// The candidate runs on the goal's inputs, and returns a value of the goal's type.
    Type,
    Examples,
    Check(&'a Check),
    /// The goal's property with this index.
    Property(usize),
    /// It is part of no policy, because explicit and locked code can be accepted without it.
    Consistency,
    Review(&'a str),
}

/// Returns the requirements of `goal`. Fails if the environment lacks one of its checks or denies
/// one of its capabilities.
pub fn collect_requirements<'a>(
    goal: &'a Goal,
    loaded_environment: &'a LoadedEnvironment,
) -> Result<Vec<RequirementKind<'a>>, EngineError> {
    let environment = loaded_environment.environment();
    let mut kinds = vec![RequirementKind::Type];
    if !goal.examples.is_empty() {
        kinds.push(RequirementKind::Examples);
    }
    for name in &goal.checks {
        let missing = || EngineError::checker_missing(name, environment);
        let check = loaded_environment.find_check(name).ok_or_else(missing)?;
        // An input that is out of domain may be all that a new case file has.
        let has_other_tests =
            !goal.examples.is_empty() || !goal.properties.is_empty() || goal.checks.len() > 1;
        if check.cases.is_empty() && (check.out_of_domain.is_empty() || !has_other_tests) {
            return Err(EngineError::CheckEmpty(name.clone()));
        }
        kinds.push(RequirementKind::Check(check));
    }
    kinds.extend((0..goal.properties.len()).map(RequirementKind::Property));
    kinds.extend(
        goal.reviews
            .iter()
            .map(|rule| RequirementKind::Review(rule)),
    );
    if let Some(&denied) = goal
        .capabilities
        .iter()
        .find(|&&capability| !environment.allows_capability(capability))
    {
        return Err(EngineError::CapabilityDenied(denied));
    }
    Ok(kinds)
}

/// A goal's requirements under one environment and for one input.
pub struct VerificationPlan<'a> {
    pub session: &'a Session,
    pub task: &'a Task<'a>,
    pub goal_digest: Digest,
    pub input_digest: Digest,
    pub policy: Policy,
    policy_digest: Digest,
    kinds: Vec<RequirementKind<'a>>,
    /// The dependencies that all records of this goal share.
    common_dependencies: Vec<Dependency>,
}

impl<'a> VerificationPlan<'a> {
    /// Fails if no candidate could be verified in the environment of `session`.
    pub fn new(session: &'a Session, task: &'a Task<'a>) -> Result<Self, Failure> {
        let (goal, environment) = (task.goal, session.environment());
        let kinds = collect_requirements(goal, session.loaded_environment())?;
        let in_repository = (task.workspace.is_some() || task.had_workspace)
            && goal.has_capability(Capability::RepoRead)
            && goal.has_capability(Capability::SandboxWrite);
        for kind in &kinds {
            if let RequirementKind::Check(check) = kind
                && check.is_repository()
                && !in_repository
            {
                return Err(EngineError::RepositoryCheck(check.name.clone()).into());
            }
        }

        let policy = Policy {
            name: format!("goal:{}", goal.name),
            requirements: kinds
                .iter()
                .map(|&kind| create_requirement(kind, session, task))
                .collect(),
        };
        let goal_digest = task.program.get_goal_digest(goal);
        let input_digest = Digest::from_value(&task.inputs);
        let mut common_dependencies = vec![
            create_dependency(GOAL, goal_digest),
            create_dependency(ENVIRONMENT, session.compute_environment_digest()),
            create_dependency(INPUT, input_digest),
        ];
        common_dependencies.extend_from_slice(&environment.dependencies);
        Ok(Self {
            session,
            task,
            goal_digest,
            input_digest,
            policy_digest: Digest::from_value(&policy),
            policy,
            kinds,
            common_dependencies,
        })
    }

    /// Returns the lockfile entry in a locked session, where no other candidate may be used.
    pub fn get_replayed_entry(&self) -> Option<&'a LockedGoal> {
        self.task
            .locked
            .filter(|_| self.session.mode() == Mode::Locked)
    }

    pub fn bind_candidate(&self, candidate: UnboundCandidate) -> Candidate {
        let dependencies = &self.session.environment().dependencies;
        Candidate::new(candidate, self.task.goal, self.goal_digest, dependencies)
    }

    pub fn list_requirements(&self) -> impl Iterator<Item = (RequirementKind<'a>, &Requirement)> {
        self.kinds.iter().copied().zip(&self.policy.requirements)
    }

    /// Returns the evidence key of `requirement` for `candidate`, whose digest is `subject`.
    /// `output` is the digest of its result for the goal's inputs, which the type requirement
    /// computes.
    pub fn create_evidence_key(
        &self,
        kind: RequirementKind,
        requirement: &Requirement,
        candidate: &Candidate,
        subject: Digest,
        output: Option<Digest>,
    ) -> Result<EvidenceKey, Failure> {
        let mut dependencies = self.common_dependencies.clone();
        let mut add_dependency = |name, digest| dependencies.push(create_dependency(name, digest));
        if let Some(output) = output.filter(|_| !matches!(kind, RequirementKind::Type)) {
            add_dependency(OUTPUT, output);
        }
        let is_executable = candidate.implementation.kind.is_executable();
        let sandbox_limits = match kind {
            RequirementKind::Type | RequirementKind::Examples | RequirementKind::Consistency => {
                is_executable.then(LimitOverrides::default)
            }
            RequirementKind::Check(check) => {
                (is_executable || check.is_repository()).then_some(check.limits)
            }
            RequirementKind::Property(_) => Some(LimitOverrides::default()),
            RequirementKind::Review(_) => None,
        };
        if let Some(limits) = sandbox_limits {
            add_dependency(
                SANDBOX,
                self.session
                    .compute_sandbox_digest(self.task.types.target, &limits)?,
            );
            // A reviewer is not shown the callees' code, so only executed requirements depend on
            // it.
            if let Some(functions) = self.task.upstream.compute_functions_digest() {
                add_dependency(FUNCTIONS, functions);
            }
        }
        let model_pinned = self.session.environment().model_pinned;
        if let RequirementKind::Review(_) = kind {
            if let Some(callees) = self.compute_callees_digest() {
                add_dependency(CALLEES, callees);
            }
            if let Some(endpoint) = self.session.get_endpoint_digest() {
                add_dependency(ENDPOINT, endpoint);
            }
            if !model_pinned && self.task.goal.stage == Stage::Runtime {
                add_dependency(ACTIVITY, Digest::from_value(&self.task.id));
            }
        }
        Ok(EvidenceKey(EvidenceRecord {
            schema_version: SCHEMA_VERSION,
            requirement: requirement.name.clone(),
            kind: requirement.kind,
            subject_digest: subject,
            policy_digest: self.policy_digest,
            checker_digest: requirement.checker_digest,
            dependencies,
            passed: false,
            issued_at: 0.0,
            expires_at: None,
            task_id: self.task.id.clone(),
            model_pinned,
            detail: String::new(),
            artifact_digests: Vec::new(),
            attested: false,
        }))
    }

    /// Returns the review in `entry` that attests `key`. Unless the model is pinned, it may be from
    /// any model and endpoint.
    pub fn find_attested_review(
        &self,
        key: &EvidenceKey,
        entry: &'a LockedGoal,
    ) -> Option<&'a LockedEvidence> {
        let is_pinned = self.session.environment().model_pinned;
        if is_pinned && self.session.has_other_endpoint(entry.endpoint_digest) {
            return None;
        }
        key.find_attested_review(entry, is_pinned, self.task.locked_callees_are_current)
    }

    /// Returns the digest of what a reviewer is shown of the functions that the goal calls.
    fn compute_callees_digest(&self) -> Option<Digest> {
        let callees = self
            .task
            .upstream
            .functions
            .iter()
            .map(|callee| &callee.goal);
        let descriptions: Vec<_> = callees
            .map(|goal| {
                (
                    goal.format_signature(),
                    &goal.intent,
                    goal.collect_records(self.task.types),
                )
            })
            .collect();
        (!descriptions.is_empty()).then(|| Digest::from_value(&descriptions))
    }

    /// Returns the evidence key of every requirement, for `candidate` and its `output`.
    pub fn create_evidence_keys(
        &self,
        candidate: &Candidate,
        output: &Json,
    ) -> Result<Vec<EvidenceKey>, Failure> {
        let subject = Digest::from_value(candidate);
        let output = (!self.task.goal.is_function()).then(|| Digest::from_value(output));
        self.list_requirements()
            .map(|(kind, requirement)| {
                self.create_evidence_key(kind, requirement, candidate, subject, output)
            })
            .collect()
    }

    pub fn create_context(&self, subject_digest: Digest) -> EvidenceContext {
        EvidenceContext {
            subject_digest,
            policy_digest: self.policy_digest,
            dependencies: self.common_dependencies.clone(),
            now: get_unix_seconds(),
            task_id: self.task.id.clone(),
            revoked: Vec::new(),
        }
    }
}

pub fn create_requirement(kind: RequirementKind, session: &Session, task: &Task) -> Requirement {
    let property_name;
    let (name, checker_digest) = match kind {
        RequirementKind::Type => (
            "typecheck",
            Digest::from_value(&("typecheck.1", &task.goal.return_type)),
        ),
        RequirementKind::Examples => (
            "examples",
            Digest::from_value(&("examples.1", &task.goal.examples)),
        ),
        RequirementKind::Check(check) => (
            check.name.as_str(),
            session.loaded_environment().get_check_digest(check),
        ),
        RequirementKind::Property(index) => {
            let contract = (task.goal.properties.get(index), &task.goal.requires);
            property_name = format!("property {}", index + 1);
            (
                property_name.as_str(),
                Digest::from_value(&("property.1", contract, list_check_digests(session, task))),
            )
        }
        RequirementKind::Consistency => (
            "consistency",
            Digest::from_value(&("consistency.1", list_check_digests(session, task))),
        ),
        RequirementKind::Review(rule) => (
            rule,
            Digest::from_value(&("review.1", rule, &session.environment().model)),
        ),
    };
    Requirement {
        name: name.to_owned(),
        kind: match kind {
            RequirementKind::Type
            | RequirementKind::Examples
            | RequirementKind::Check(_)
            | RequirementKind::Property(_)
            | RequirementKind::Consistency => EvidenceKind::Deterministic,
            RequirementKind::Review(_) => EvidenceKind::ModelReview,
        },
        checker_digest,
        dependencies: [GOAL, ENVIRONMENT, INPUT].map(str::to_owned).into(),
    }
}

fn list_check_digests(session: &Session, task: &Task) -> Vec<Digest> {
    let environment = session.loaded_environment();
    let checks = task
        .goal
        .checks
        .iter()
        .filter_map(|name| environment.find_check(name));
    checks
        .map(|check| environment.get_check_digest(check))
        .collect()
}

fn create_dependency(name: &str, digest: Digest) -> Dependency {
    Dependency {
        name: name.to_owned(),
        digest: digest.to_string(),
    }
}
