//! Reports the code, evidence and staleness of each build goal, without executing anything.

use std::borrow::Cow;

use nexa_core::error::Failure;
use nexa_core::open::CheckedProgram;
use nexa_core::open::lock::{
    EvidenceKind, GoalLockStatus, Lock, LockedGoal, Staleness, VerificationLevel,
};
use nexa_core::open::program::Implementation;
use schemars::JsonSchema;
use serde::Serialize;

use crate::build::dependencies::ResolvedGoals;
use crate::error::EngineError;
use crate::evidence::key::EvidenceKey;
use crate::evidence::record::{CaseReport, EvidenceRecord};
use crate::evidence::store::{find_evidence_details, find_latest_evidence};
use crate::harden::report::Strength;
use crate::harden::strength_cache::find_strength;
use crate::result::UnboundCandidate;
use crate::session::Session;
use crate::synthesis::candidate_cache::LastVerification;
use crate::task::{Task, append_answers};
use crate::verify::cases::assess_cases;
use crate::verify::plan::VerificationPlan;

#[derive(Serialize, JsonSchema)]
pub struct GoalStatusReport {
    pub name: String,
    pub signature: String,
    pub state: GoalState,
    /// The reasons that the goal is stale.
    pub reasons: Vec<String>,
    /// Null if the goal is stale or not built.
    pub basis: Option<VerificationLevel>,
    /// The number of frozen cases whose inputs feedback disclosed to the model.
    pub disclosed_cases: usize,
    /// Null unless this machine has measured it for the current code and cases.
    pub strength: Option<Strength>,
    /// Whether the code is from the lockfile. Otherwise it is the last verified candidate.
    pub is_locked: bool,
    pub implementation: Option<Implementation>,
    pub origin: Option<String>,
    pub output_json: Option<String>,
    pub evidence: Vec<EvidenceStatusReport>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum GoalState {
    Current,
    /// Nothing has changed, but this machine has not run the code.
    Unchecked,
    Stale,
    NotBuilt,
}

#[derive(Serialize, JsonSchema)]
pub struct EvidenceStatusReport {
    pub requirement: String,
    pub kind: EvidenceKind,
    pub state: EvidenceState,
    pub detail: String,
    pub cases: Vec<CaseReport>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EvidenceState {
    Passed,
    Failed,
    Attested,
    Stale,
    Unchecked,
}

/// Returns the status of every build goal in source order, or only of `goal_name`.
pub fn compute_goal_statuses(
    session: &Session,
    program: &CheckedProgram,
    lock: Option<&Lock>,
    goal_name: Option<&str>,
) -> Result<Vec<GoalStatusReport>, Failure> {
    let lock = &*lock.map_or_else(|| Cow::Owned(Lock::new(Vec::new())), Cow::Borrowed);
    let mut statuses = lock.compute_lock_statuses(program);
    if let Some(name) = goal_name {
        statuses.retain(|status| status.goal.name == name);
        statuses
            .first()
            .ok_or_else(|| EngineError::unknown_goal(name, program))?;
    }
    let resolved_goals = ResolvedGoals::from_lock(program, lock);
    let describe = |status: GoalLockStatus| {
        let answers = status
            .locked
            .filter(|_| status.stale.is_none())
            .map(|entry| &entry.answers[..]);
        let goal = append_answers(status.goal, answers.unwrap_or_default());
        let task = Task {
            // The callees of an entry that is not stale are not stale either.
            locked_callees_are_current: true,
            ..Task::new(
                String::new(),
                program,
                &goal,
                resolved_goals.get_dependencies(&goal),
            )
        };
        describe_goal(session, &task, &status)
    };
    statuses.into_iter().map(describe).collect()
}

fn describe_goal(
    session: &Session,
    task: &Task,
    status: &GoalLockStatus,
) -> Result<GoalStatusReport, Failure> {
    let goal = status.goal;
    let mut report = GoalStatusReport {
        name: goal.name.clone(),
        signature: goal.format_signature(),
        state: GoalState::Stale,
        reasons: Vec::new(),
        basis: None,
        disclosed_cases: 0,
        strength: None,
        is_locked: status.locked.is_some(),
        implementation: status.locked.map(LockedGoal::to_implementation),
        origin: status.locked.map(|entry| entry.origin.clone()),
        output_json: status.locked.and_then(|entry| entry.output_json.clone()),
        evidence: Vec::new(),
    };
    let last_verification = LastVerification::load_for_contract(
        session.store(),
        task.program.get_goal_digest(task.goal),
    )?;
    match (&status.stale, status.locked) {
        (None, Some(locked)) => {
            let previous_records = last_verification
                .map(|last_verification| last_verification.records)
                .unwrap_or_default();
            match collect_evidence(
                session,
                task,
                locked,
                &previous_records,
                &mut report.reasons,
            ) {
                Ok(evidence) => report.evidence = evidence,
                Err(failure) => report.reasons.push(failure.message),
            }
            let unchecked = report
                .evidence
                .iter()
                .any(|evidence| evidence.state == EvidenceState::Unchecked);
            if report.reasons.is_empty() {
                report
                    .reasons
                    .extend(locked.describe_environment_change(goal, session.loaded_environment()));
            }
            if report.reasons.is_empty() {
                let (basis, disclosed_cases) =
                    assess_cases(task, session.loaded_environment(), &locked.disclosed);
                (report.basis, report.disclosed_cases) = (Some(basis), disclosed_cases);
                report.strength = find_strength(session.store(), locked)?;
                report.state = if unchecked {
                    GoalState::Unchecked
                } else {
                    GoalState::Current
                };
            }
        }
        (Some(Staleness::NotBuilt), _) | (None, None) => {
            report.state = GoalState::NotBuilt;
            add_last_attempt(session, last_verification, &mut report)?;
        }
        (Some(reason), _) => {
            report.reasons.push(reason.to_string());
            if *reason == Staleness::ContractChanged {
                add_last_attempt(session, last_verification, &mut report)?;
            }
        }
    }
    Ok(report)
}

fn add_last_attempt(
    session: &Session,
    verification: Option<LastVerification>,
    report: &mut GoalStatusReport,
) -> Result<(), Failure> {
    let Some(LastVerification { candidate, records }) = verification else {
        return Ok(());
    };
    report.is_locked = false;
    report.output_json = None;
    report.implementation = Some(candidate.implementation);
    report.origin = Some(candidate.origin);
    for record in records.into_iter().filter(|record| !record.attested) {
        let cases =
            find_evidence_details(session.store(), &record.compute_digest().to_string())?.cases;
        report.evidence.push(report_record(record, cases));
    }
    Ok(())
}

fn collect_evidence(
    session: &Session,
    task: &Task,
    locked: &LockedGoal,
    previous_records: &[EvidenceRecord],
    reasons: &mut Vec<String>,
) -> Result<Vec<EvidenceStatusReport>, Failure> {
    let plan = VerificationPlan::new(session, task)?;
    let keys = plan.create_evidence_keys(
        &plan.bind_candidate(UnboundCandidate::from_locked(locked)),
        &locked.parse_output(),
    )?;
    let mut evidence = Vec::new();
    for (key, requirement) in keys.iter().zip(&plan.policy.requirements) {
        let name = &requirement.name;
        if let Some(found) = find_latest_evidence(session.store(), key)? {
            if !found.record.passed {
                reasons.push(format!("`{name}` has failed since it was locked"));
            }
            evidence.push(report_record(found.record, found.cases));
            continue;
        }
        let attested = plan.find_attested_review(key, locked);
        let mut changes = describe_changes(key, previous_records);
        if !locked
            .evidence
            .iter()
            .any(|evidence| evidence.checker_digest == requirement.checker_digest)
        {
            changes = vec![describe_checker_change(key.kind()).to_owned()];
        } else if changes.is_empty() && key.kind() == EvidenceKind::ModelReview {
            changes.push("an input of the review changed".to_owned());
        }
        let (state, detail) = match attested {
            Some(review) => (EvidenceState::Attested, review.detail.clone()),
            None if changes.is_empty() => (EvidenceState::Unchecked, String::new()),
            None => (EvidenceState::Stale, changes.join(", ")),
        };
        if state == EvidenceState::Stale {
            reasons.push(format!("for `{name}`, {detail}"));
        }
        let (requirement, kind) = (name.clone(), key.kind());
        evidence.push(EvidenceStatusReport {
            requirement,
            kind,
            state,
            detail,
            cases: Vec::new(),
        });
    }
    Ok(evidence)
}

pub(crate) fn report_record(
    record: EvidenceRecord,
    cases: Vec<CaseReport>,
) -> EvidenceStatusReport {
    let state = if record.passed {
        EvidenceState::Passed
    } else {
        EvidenceState::Failed
    };
    EvidenceStatusReport {
        requirement: record.requirement,
        kind: record.kind,
        state,
        detail: record.detail,
        cases,
    }
}

fn describe_changes(key: &EvidenceKey, previous_records: &[EvidenceRecord]) -> Vec<String> {
    let same = |record: &&EvidenceRecord| {
        record.requirement == key.requirement() && record.kind == key.kind()
    };
    previous_records
        .iter()
        .find(same)
        .map(|record| key.describe_changes_since(record))
        .unwrap_or_default()
}

fn describe_checker_change(kind: EvidenceKind) -> &'static str {
    match kind {
        EvidenceKind::Deterministic => "its cases or their settings changed",
        EvidenceKind::ModelReview => "the model changed",
    }
}
