//! Generates the lockfile from the results of a build.

use nexa_core::digest::Digest;
use nexa_core::open::lock::{
    AcceptanceSettings, EvidenceKind, Lock, LockedEvidence, LockedGoal, compute_dependency_digest,
};
use nexa_core::open::program::{Goal, ImplementationKind};

use crate::build::Builder;
use crate::build::dependencies::ResolvedGoals;
use crate::evidence::record::EvidenceRecord;
use crate::result::GoalResult;
use crate::target::typescript::export::error_classes::list_error_classes;

impl<'a> Builder<'a> {
    /// Returns the lock of the accepted `results`, which must be in the order of `goals`.
    pub(crate) fn generate_lock(
        &self,
        goals: &[&'a Goal],
        results: &[GoalResult],
        resolved_goals: &ResolvedGoals,
    ) -> Lock {
        let entries = goals.iter().zip(results);
        Lock::new(
            entries
                .filter_map(|(goal, result)| self.create_entry(goal, result, resolved_goals))
                .collect(),
        )
    }

    pub(super) fn create_entry(
        &self,
        goal: &'a Goal,
        result: &GoalResult,
        resolved_goals: &ResolvedGoals,
    ) -> Option<LockedGoal> {
        let candidate = result.get_accepted_candidate()?;
        let environment = self.session.loaded_environment();
        let previous_entry = self.locked.find_entry(goal);
        let runs_code =
            candidate.implementation.kind.is_executable() || !goal.properties.is_empty();
        let is_pinned = self.session.environment().model_pinned && !goal.reviews.is_empty();
        let endpoint_digest = match previous_entry {
            Some(entry) if result.evidence.iter().any(|record| record.attested) => {
                entry.endpoint_digest
            }
            Some(_) | None => self.session.get_endpoint_digest(),
        };
        let endpoint_digest = endpoint_digest.filter(|_| is_pinned);
        let lock_evidence =
            |record| create_locked_evidence(record, is_pinned, endpoint_digest, previous_entry);
        let entry = LockedGoal {
            name: goal.name.clone(),
            contract_digest: self.program.get_goal_digest(goal),
            intent: goal.intent.clone(),
            parameters: goal
                .parameters
                .iter()
                .map(|parameter| parameter.name.clone())
                .collect(),
            type_digest: Some(goal.compute_type_digest(self.program.types())),
            answers: self.get_answers(goal).to_vec(),
            origin: candidate.origin.clone(),
            kind: candidate.implementation.kind,
            code: LockedGoal::split_lines(&candidate.implementation),
            error_classes: match candidate.implementation.kind {
                ImplementationKind::TypeScript if goal.is_function() => {
                    list_error_classes(&candidate.implementation.body)
                }
                ImplementationKind::TypeScript
                | ImplementationKind::Python
                | ImplementationKind::Value => Vec::new(),
            },
            inconsistency: result.inconsistency.clone(),
            output_json: (!goal.is_function()).then(|| result.output_json.clone()),
            dependency_digest: compute_dependency_digest(
                goal,
                &candidate.implementation,
                &resolved_goals.get_dependencies(goal).values,
            ),
            sandbox_digest: runs_code.then(|| environment.compute_sandbox_setting_digest()),
            packages_digest: environment
                .get_packages_digest()
                .filter(|_| runs_code)
                .map(str::to_owned),
            endpoint_digest,
            disclosed: result.disclosed.clone(),
            basis: result.basis?,
            evidence: result.evidence.iter().map(lock_evidence).collect(),
            digest: Digest::default(),
        };
        Some(entry.with_digest())
    }
}

/// Converts `record`. A review depends on its model and `endpoint` only if the model `is_pinned`.
fn create_locked_evidence(
    record: &EvidenceRecord,
    is_pinned: bool,
    endpoint: Option<Digest>,
    previous_entry: Option<&LockedGoal>,
) -> LockedEvidence {
    let mut evidence = LockedEvidence {
        requirement: record.requirement.clone(),
        kind: record.kind,
        checker_digest: record.checker_digest,
        claim_digest: None,
        detail: record.detail.clone(),
    };
    if record.kind == EvidenceKind::ModelReview {
        if !is_pinned {
            evidence.checker_digest = Digest::from_value(&("review.2", &record.requirement));
        }
        evidence.claim_digest = Some(
            record
                .with_reviewer(evidence.checker_digest, endpoint)
                .compute_key_digest(),
        );
        // The same review on another machine is worded differently, which must not cause a diff.
        let mut previous = previous_entry.into_iter().flat_map(|entry| &entry.evidence);
        if let Some(previous) =
            previous.find(|previous| previous.claim_digest == evidence.claim_digest)
        {
            evidence.detail.clone_from(&previous.detail);
        }
    }
    evidence
}
