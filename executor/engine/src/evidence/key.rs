//! The cache key of evidence, and its comparison with a stored record.

use std::collections::BTreeSet;

use nexa_core::digest::Digest;
use nexa_core::open::environment::Dependency;
use nexa_core::open::lock::{EvidenceKind, LockedEvidence, LockedGoal};

use crate::evidence::record::{EvidenceContext, EvidenceRecord, Validity};
use nexa_fs::get_unix_seconds;

// These are the dependency names in a record.
pub const GOAL: &str = "goal";
pub const ENVIRONMENT: &str = "environment";
pub const INPUT: &str = "input";
pub const OUTPUT: &str = "nexa.output";
pub const FUNCTIONS: &str = "nexa.functions";
pub const CALLEES: &str = "nexa.callees";
pub const SANDBOX: &str = "nexa.sandbox";
pub const ACTIVITY: &str = "nexa.activity";
pub const ENDPOINT: &str = "provider.endpoint";

/// A record without a result. Its digest is the cache key.
#[derive(Clone, Debug)]
pub struct EvidenceKey(pub(crate) EvidenceRecord);

impl EvidenceKey {
    pub fn requirement(&self) -> &str {
        &self.0.requirement
    }

    pub fn kind(&self) -> EvidenceKind {
        self.0.kind
    }

    pub fn compute_digest(&self) -> Digest {
        self.0.compute_key_digest()
    }

    /// Returns the passing review of this key that the lockfile entry `locked` attests, at the
    /// entry's endpoint. Unless the model `is_pinned`, it may be from another model.
    ///
    /// Nexa 3.1.0 wrote key digests without `nexa.callees`. Such a review counts while
    /// `callees_are_current`, that is, while the lockfile has the current contract of each callee.
    pub fn find_attested_review<'a>(
        &self,
        locked: &'a LockedGoal,
        is_pinned: bool,
        callees_are_current: bool,
    ) -> Option<&'a LockedEvidence> {
        let review = locked.evidence.iter().find(|evidence| {
            let is_review = (evidence.kind, self.kind())
                == (EvidenceKind::ModelReview, EvidenceKind::ModelReview);
            is_review && evidence.requirement == self.0.requirement
        })?;
        let checker_digest = if is_pinned {
            self.0.checker_digest
        } else {
            review.checker_digest
        };
        let mut record = self.0.with_reviewer(checker_digest, locked.endpoint_digest);
        if review.claim_digest == Some(record.compute_key_digest()) {
            return Some(review);
        }
        record
            .dependencies
            .retain(|dependency| dependency.name != CALLEES);
        (callees_are_current && review.claim_digest == Some(record.compute_key_digest()))
            .then_some(review)
    }

    pub(crate) fn with_endpoint_of(self, record: &EvidenceRecord) -> Self {
        let endpoint = record
            .dependencies
            .iter()
            .find(|dependency| dependency.name == ENDPOINT);
        match endpoint.and_then(|endpoint| endpoint.digest.parse().ok()) {
            Some(digest) => Self(self.0.with_reviewer(self.0.checker_digest, Some(digest))),
            None => self,
        }
    }

    pub(crate) fn into_record(self, passed: bool, detail: String) -> EvidenceRecord {
        EvidenceRecord {
            passed,
            detail,
            issued_at: get_unix_seconds(),
            ..self.0
        }
    }

    /// Returns whether `record`, which is for the same requirement, has this key.
    pub fn validate_record(&self, record: &EvidenceRecord) -> Validity {
        let mut reasons = Vec::new();
        if record.subject_digest != self.0.subject_digest {
            reasons.push("subject_changed".to_owned());
        }
        if record.checker_digest != self.0.checker_digest {
            reasons.push("checker_changed".to_owned());
        }
        reasons.extend(
            self.find_changed_dependencies(record)
                .into_iter()
                .map(|name| match name {
                    ACTIVITY => "task_changed".to_owned(),
                    name => format!("dependency_changed:{name}"),
                }),
        );
        Validity::from_reasons(reasons)
    }

    /// Describes each dependency of `record` that differs from this key.
    pub fn describe_changes_since(&self, record: &EvidenceRecord) -> Vec<String> {
        let describe = |name| match name {
            INPUT => "a value that it depends on changed".to_owned(),
            OUTPUT => "its value changed".to_owned(),
            FUNCTIONS => "a function that it calls changed".to_owned(),
            CALLEES => "the signature or intent of a function that it calls changed".to_owned(),
            SANDBOX => {
                "the sandbox, its limits, its packages or the version of Nexa changed".to_owned()
            }
            ENDPOINT => "the model's endpoint changed".to_owned(),
            name => format!("`{name}` changed"),
        };
        self.find_changed_dependencies(record)
            .into_iter()
            .map(describe)
            .collect()
    }

    fn find_changed_dependencies<'a>(&'a self, record: &'a EvidenceRecord) -> BTreeSet<&'a str> {
        let only_in = |one: &'a EvidenceRecord, other: &'a EvidenceRecord| {
            one.list_key_dependencies()
                .filter(|dependency| !other.dependencies.contains(dependency))
        };
        let changed = only_in(record, &self.0).chain(only_in(&self.0, record));
        changed.map(|dependency| dependency.name.as_str()).collect()
    }
}

impl EvidenceRecord {
    /// Returns this review as if the model of `checker_digest` had made it at `endpoint`.
    pub(crate) fn with_reviewer(&self, checker_digest: Digest, endpoint: Option<Digest>) -> Self {
        let mut record = Self {
            checker_digest,
            ..self.clone()
        };
        record
            .dependencies
            .retain(|dependency| dependency.name != ENDPOINT);
        // The order of dependencies is part of the key, and the activity is last.
        let activity = record
            .dependencies
            .pop_if(|dependency| dependency.name == ACTIVITY);
        let endpoint = endpoint.map(|digest| Dependency {
            name: ENDPOINT.to_owned(),
            digest: digest.to_string(),
        });
        record
            .dependencies
            .extend(endpoint.into_iter().chain(activity));
        record
    }

    /// Returns the cache key of this record. Only the newest record with a key counts.
    pub fn compute_key_digest(&self) -> Digest {
        let dependencies: Vec<_> = self.list_key_dependencies().collect();
        Digest::from_value(&(
            &self.requirement,
            self.subject_digest,
            self.checker_digest,
            dependencies,
        ))
    }

    /// Validates this record against a client's `context`. Dependencies that only Nexa can compute,
    /// such as the sandbox, are not compared.
    pub fn validate_in_context(&self, context: &EvidenceContext) -> Validity {
        if context.revoked.contains(&self.compute_digest()) {
            return Validity {
                validity: "revoked".to_owned(),
                reasons: vec!["revoked".to_owned()],
            };
        }
        let mut reasons = Vec::new();
        let mut stale_if = |is_stale: bool, reason: &str| {
            if is_stale {
                reasons.push(reason.to_owned());
            }
        };
        stale_if(
            self.subject_digest != context.subject_digest,
            "subject_changed",
        );
        stale_if(
            self.policy_digest != context.policy_digest,
            "policy_changed",
        );
        for dependency in &self.dependencies {
            let is_internal = [OUTPUT, FUNCTIONS, CALLEES, SANDBOX, ACTIVITY, ENDPOINT]
                .contains(&&*dependency.name);
            let is_changed = !is_internal && !context.dependencies.contains(dependency);
            stale_if(
                is_changed,
                &format!("dependency_changed:{}", dependency.name),
            );
        }
        stale_if(self.issued_at > context.now, "future_evidence");
        let is_for_one_activity = self
            .dependencies
            .iter()
            .any(|dependency| dependency.name == ACTIVITY);
        stale_if(
            is_for_one_activity && self.task_id != context.task_id,
            "task_changed",
        );
        Validity::from_reasons(reasons)
    }

    /// Lists the dependencies in the key. The digest of the entire environment is informational,
    /// because the relevant parts are listed separately.
    fn list_key_dependencies(&self) -> impl Iterator<Item = &Dependency> {
        self.dependencies
            .iter()
            .filter(|dependency| dependency.name != ENVIRONMENT)
    }
}
