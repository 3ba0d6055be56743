//! Tests the locked code against the current examples, checks and properties.

use nexa_core::error::Failure;
use nexa_core::json::Json;
use nexa_core::open::CheckedProgram;
use nexa_core::open::lock::{Lock, Staleness};
use nexa_core::open::program::{Goal, Implementation, Stage};
use serde::Serialize;

use crate::build::dependencies::ResolvedGoals;
use crate::error::EngineError;
use crate::evidence::store::CheckResult;
use crate::ops::status::{EvidenceStatusReport, report_record};
use crate::result::UnboundCandidate;
use crate::session::Session;
use crate::task::Task;
use crate::verify::plan::VerificationPlan;
use crate::verify::verifier::{Reviewer, Verification};

#[derive(Serialize)]
pub struct GoalTestReport {
    pub name: String,
    pub passed: bool,
    /// The result of each requirement that ran.
    pub evidence: Vec<EvidenceStatusReport>,
    /// Why the goal could not be tested.
    pub failure: Option<Failure>,
}

pub(crate) async fn test_program(
    session: &Session,
    program: &CheckedProgram,
    lock: &Lock,
) -> Result<Vec<GoalTestReport>, Failure> {
    lock.verify_digests()?;
    let resolved_goals = ResolvedGoals::from_lock(program, lock);
    let entries = lock.index_goals_by_name();
    let mut reports = Vec::new();
    for goal in program
        .goals
        .iter()
        .filter(|goal| goal.stage == Stage::Build)
    {
        let without_reviews = Goal {
            reviews: Vec::new(),
            ..goal.clone()
        };
        let task = Task {
            fresh: true,
            ..Task::new(
                String::new(),
                program,
                &without_reviews,
                resolved_goals.get_dependencies(goal),
            )
        };
        let result = match entries.get(goal.name.as_str()) {
            Some(entry) => {
                session
                    .run_with_timeout(
                        "testing the goal",
                        test_goal(session, &task, UnboundCandidate::from_locked(entry)),
                    )
                    .await
            }
            None => Err(Failure::from(Staleness::NotBuilt).with_hint("run `nexa build`")),
        };
        if session.cancellation().is_cancelled() {
            return Err(Failure::cancelled());
        }
        let name = goal.name.clone();
        reports.push(match result {
            Ok((passed, evidence)) => GoalTestReport {
                name,
                passed,
                evidence,
                failure: None,
            },
            Err(failure) => GoalTestReport {
                name,
                passed: false,
                evidence: Vec::new(),
                failure: Some(failure),
            },
        });
    }
    Ok(reports)
}

async fn test_goal(
    session: &Session,
    task: &Task<'_>,
    candidate: UnboundCandidate,
) -> Result<(bool, Vec<EvidenceStatusReport>), Failure> {
    let plan = VerificationPlan::new(session, task)?;
    let mut verification = Verification::new(plan.bind_candidate(candidate));
    let passed = verification
        .verify_requirements(&plan, &mut NoReviewer, false)
        .await?;
    let evidence = verification.evidence.into_iter();
    Ok((
        passed,
        evidence
            .map(|evidence| report_record(evidence.record, evidence.cases))
            .collect(),
    ))
}

/// The reviewer of a goal whose reviews were removed.
pub(crate) struct NoReviewer;

impl Reviewer for NoReviewer {
    async fn review_candidate(
        &mut self,
        _: &Task<'_>,
        _: &str,
        _: &Implementation,
        _: Option<&Json>,
    ) -> Result<CheckResult, Failure> {
        Err(EngineError::ModelLockedOut.into())
    }
}
