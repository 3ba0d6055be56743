//! Verifies one candidate against each requirement, and reuses or records the evidence.

use nexa_core::digest::Digest;
use nexa_core::error::Failure;
use nexa_core::json::Json;
use nexa_core::limits::Limits;
use nexa_core::open::environment::Check;
use nexa_core::open::program::{Capability, Implementation};

use crate::error::EngineError;
use crate::event::Event;
use crate::evidence::key::EvidenceKey;
use crate::evidence::store::{CheckResult, StoredEvidence, find_latest_evidence, save_evidence};
use crate::exploration::explorer::Explorer;
use crate::result::Candidate;
use crate::task::Task;
use crate::verify::cases::{Case, collect_check_cases, collect_example_cases};
use crate::verify::consistency::verify_consistency;
use crate::verify::execution::{CallResult, CandidateRunner};
use crate::verify::plan::{RequirementKind, VerificationPlan, create_requirement};
use crate::verify::properties::verify_property;
use crate::verify::report::{
    create_case_report, format_dependencies_excerpt, is_inconclusive, summarize_reports,
};
use nexa_fs::truncate_end;
use tracing::debug;

/// Decides a review rule. It is a trait so that verification does not depend on the model client.
pub(crate) trait Reviewer {
    /// Returns whether `implementation`, which produced `output`, satisfies `rule`.
    async fn review_candidate(
        &mut self,
        task: &Task<'_>,
        rule: &str,
        implementation: &Implementation,
        output: Option<&Json>,
    ) -> Result<CheckResult, Failure>;
}

/// A candidate, and the evidence collected for it so far.
pub struct Verification {
    pub candidate: Candidate,
    pub subject: Digest,
    /// In the order of the goal's requirements. It is incomplete if a failure ended verification
    /// early.
    pub evidence: Vec<StoredEvidence>,
    /// The evidence that the code is inconsistent, if it is.
    pub inconsistency: Option<StoredEvidence>,
    pub output: Option<Json>,
}

impl Verification {
    pub fn new(candidate: Candidate) -> Self {
        Self {
            subject: Digest::from_value(&candidate),
            candidate,
            evidence: Vec::new(),
            inconsistency: None,
            output: None,
        }
    }

    pub fn list_failures(&self) -> impl Iterator<Item = &StoredEvidence> {
        self.evidence
            .iter()
            .chain(&self.inconsistency)
            .filter(|evidence| !evidence.record.passed)
    }

    /// Returns a line for each failed requirement.
    pub fn format_failures(&self) -> String {
        let format_line = |evidence: &StoredEvidence| {
            format!(
                "{}: {}",
                evidence.record.requirement, evidence.record.detail
            )
        };
        self.list_failures()
            .map(format_line)
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// Returns whether every requirement passed. An `Err` is not a failure of the candidate.
    pub async fn verify_requirements(
        &mut self,
        plan: &VerificationPlan<'_>,
        reviewer: &mut impl Reviewer,
        requires_consistency: bool,
    ) -> Result<bool, Failure> {
        let VerificationPlan { session, task, .. } = plan;
        let implementation = self.candidate.implementation.clone();
        if implementation.kind.is_executable() && !task.goal.has_capability(Capability::SandboxExec)
        {
            return Err(EngineError::CodeDenied.into());
        }

        let mut runner = CandidateRunner::new(session, task, &implementation);
        let mut output_digest = None;
        let mut is_consistency_pending = requires_consistency;
        for (kind, requirement) in plan.list_requirements() {
            let is_review = matches!(kind, RequirementKind::Review(_));
            // A review costs a request, so it comes last.
            if is_review && std::mem::take(&mut is_consistency_pending) {
                runner.release_sandbox();
                self.verify_consistency(plan).await?;
            }
            if runner.is_aborted || (is_review && self.list_failures().next().is_some()) {
                break;
            }
            let key = plan.create_evidence_key(
                kind,
                requirement,
                &self.candidate,
                self.subject,
                output_digest,
            )?;
            let cached = find_reusable_evidence(plan, &key)?;
            let reused = cached.is_some();
            let evidence = match cached {
                Some(evidence) => evidence,
                None => {
                    let check_result = self
                        .verify_requirement(kind, plan, &mut runner, reviewer)
                        .await?;
                    save_evidence(session.store(), key, check_result)?
                }
            };
            report_evidence(plan, &evidence, reused);
            let passed = evidence.record.passed;
            self.evidence.push(evidence);
            if let RequirementKind::Type = kind {
                if !passed {
                    break;
                }
                self.output = self
                    .evidence
                    .last_mut()
                    .and_then(|evidence| evidence.output.take());
                output_digest = self.output.as_ref().map(Digest::from_value);
                self.compare_with_lock(plan)?;
            }
        }
        drop(runner);
        if is_consistency_pending {
            self.verify_consistency(plan).await?;
        }
        let is_complete = self.evidence.len() == plan.policy.requirements.len();
        Ok(is_complete && self.list_failures().next().is_none())
    }

    /// Sets `inconsistency` if the code of a function, which has failed nothing else, is inconsistent.
    pub async fn verify_consistency(&mut self, plan: &VerificationPlan<'_>) -> Result<(), Failure> {
        let implementation = &self.candidate.implementation;
        if !plan.task.goal.is_function()
            || !implementation.kind.is_executable()
            || self.list_failures().next().is_some()
        {
            return Ok(());
        }
        let kind = RequirementKind::Consistency;
        let requirement = create_requirement(kind, plan.session, plan.task);
        let key =
            plan.create_evidence_key(kind, &requirement, &self.candidate, self.subject, None)?;
        let cached = find_reusable_evidence(plan, &key)?;
        let reused = cached.is_some();
        let evidence = match cached {
            Some(evidence) => evidence,
            None => save_evidence(
                plan.session.store(),
                key,
                verify_consistency(plan, implementation).await?,
            )?,
        };
        if !evidence.record.passed {
            report_evidence(plan, &evidence, reused);
            self.inconsistency = Some(evidence);
        }
        Ok(())
    }

    async fn verify_requirement(
        &self,
        kind: RequirementKind<'_>,
        plan: &VerificationPlan<'_>,
        runner: &mut CandidateRunner<'_>,
        reviewer: &mut impl Reviewer,
    ) -> Result<CheckResult, Failure> {
        let (task, limits) = (plan.task, plan.session.environment().limits);
        match kind {
            RequirementKind::Type => verify_type(plan, runner).await,
            RequirementKind::Examples => {
                verify_cases(plan, runner, collect_example_cases(task), limits).await
            }
            RequirementKind::Check(check) if check.is_repository() => {
                self.verify_patch(plan, check).await
            }
            RequirementKind::Check(check) => {
                let cases = collect_check_cases(task, check)?;
                verify_cases(plan, runner, cases, limits.with(&check.limits)).await
            }
            RequirementKind::Property(index) => {
                runner.release_sandbox();
                let mut explorer =
                    Explorer::new(plan.session, task, &self.candidate.implementation);
                verify_property(&mut explorer, plan.session, index).await
            }
            RequirementKind::Consistency => {
                verify_consistency(plan, &self.candidate.implementation).await
            }
            RequirementKind::Review(rule) => {
                runner.release_sandbox();
                reviewer
                    .review_candidate(
                        task,
                        rule,
                        &self.candidate.implementation,
                        self.output.as_ref(),
                    )
                    .await
            }
        }
    }

    async fn verify_patch(
        &self,
        plan: &VerificationPlan<'_>,
        check: &Check,
    ) -> Result<CheckResult, Failure> {
        let (Some(workspace), Some(patch)) = (plan.task.workspace, &self.output) else {
            return Err(EngineError::RepositoryCheck(check.name.clone()).into());
        };
        Ok(summarize_reports(
            workspace.run_check(check, patch).await?,
            check.cases.len(),
        ))
    }

    /// Fails if a locked replay returned a value other than the locked one.
    fn compare_with_lock(&self, plan: &VerificationPlan) -> Result<(), EngineError> {
        let Some(locked) = plan.get_replayed_entry() else {
            return Ok(());
        };
        let observed = self.output.as_ref().map(Json::to_canonical);
        if observed == locked.output_json {
            return Ok(());
        }
        let format_output =
            |text: &Option<String>| truncate_end(text.as_deref().unwrap_or("nothing"), 200).into();
        Err(EngineError::OutputMismatch {
            observed: format_output(&observed),
            locked: format_output(&locked.output_json),
        })
    }
}

fn report_evidence(plan: &VerificationPlan, evidence: &StoredEvidence, reused: bool) {
    let record = &evidence.record;
    debug!(
        requirement = record.requirement,
        passed = record.passed,
        reused,
        "verified a requirement"
    );
    plan.session.emit_event(|| Event::Judged {
        goal: plan.task.goal.name.clone(),
        record: Box::new(record.clone()),
        cases: evidence.cases.clone(),
        reused,
    });
}

/// Returns the evidence for `key`. Local evidence takes precedence over the lockfile's attestation,
/// so a review that failed locally stays failed.
fn find_reusable_evidence(
    plan: &VerificationPlan,
    key: &EvidenceKey,
) -> Result<Option<StoredEvidence>, Failure> {
    let VerificationPlan { session, task, .. } = plan;
    if let Some(evidence) = find_latest_evidence(session.store(), key)? {
        let is_recent = evidence.sequence > session.started_at();
        let is_reusable = is_recent || !(task.fresh || evidence.inconclusive);
        return Ok(is_reusable.then_some(evidence));
    }
    let attested = task
        .locked
        .filter(|_| !task.fresh)
        .and_then(|entry| plan.find_attested_review(key, entry));
    Ok(attested
        .map(|review| StoredEvidence::from_attested_review(key.clone(), review.detail.clone())))
}

/// Verifies the result's type. For a function this checks only syntax: each case checks its own
/// result.
async fn verify_type(
    plan: &VerificationPlan<'_>,
    runner: &mut CandidateRunner<'_>,
) -> Result<CheckResult, Failure> {
    let task = plan.task;
    let outcome = match (runner.check_syntax(), task.workspace) {
        (Err(failure), _) => Err(failure),
        (Ok(()), _) if task.goal.is_function() => Ok(None),
        (Ok(()), None) => runner.call_once(&task.inputs).await?.into_value().map(Some),
        (Ok(()), Some(workspace)) => {
            let inputs = runner
                .is_executable()
                .then(|| workspace.create_program_inputs(&task.inputs));
            let patch = runner
                .call_once(inputs.as_ref().unwrap_or(&task.inputs))
                .await?
                .into_value();
            patch.and_then(|patch| workspace.validate_output(&patch).map(|()| Some(patch)))
        }
    };
    Ok(match outcome {
        Ok(output) => CheckResult {
            passed: true,
            output,
            ..CheckResult::default()
        },
        Err(failure) => CheckResult {
            detail: failure.to_string(),
            inconclusive: is_inconclusive(failure.code),
            ..CheckResult::default()
        },
    })
}

async fn verify_cases(
    plan: &VerificationPlan<'_>,
    runner: &mut CandidateRunner<'_>,
    cases: Vec<Case>,
    limits: Limits,
) -> Result<CheckResult, Failure> {
    let mut reports = Vec::with_capacity(cases.len());
    let mut unreported = cases.iter();
    let inputs = cases.iter().map(Case::encode_inputs).collect();
    let dependencies_excerpt = format_dependencies_excerpt(plan.task);
    let task = plan.task;
    let report = |call: CallResult| {
        if let Some(case) = unreported.next() {
            let passed = case.matches_outcome(task, &call.outcome);
            reports.push(create_case_report(
                case,
                call,
                passed,
                &dependencies_excerpt,
            ));
        }
    };
    runner.call_each(limits, inputs, report).await?;
    Ok(summarize_reports(reports, cases.len()))
}
