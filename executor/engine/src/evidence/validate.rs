//! Checks whether local evidence still accepts a previous result, without executing it.

use nexa_core::digest::Digest;
use nexa_core::error::Failure;
use nexa_core::json::Json;
use nexa_core::open::lock::EvidenceKind;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::evidence::record::{CaseReport, EvidenceRecord, Validity};
use crate::evidence::store::find_latest_evidence;
use crate::result::UnboundCandidate;
use crate::session::Session;
use crate::task::Task;
use crate::verify::plan::VerificationPlan;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Admission {
    pub accepted: bool,
    /// `missing:NAME:KIND`, `NAME:failed`, or `NAME:` and why its record is stale.
    pub reasons: Vec<String>,
    /// The sorted digests of the valid passing records.
    pub evidence_digests: Vec<Digest>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Assessment {
    pub admission: Admission,
    pub evidence: Vec<ValidatedEvidence>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ValidatedEvidence {
    pub record: EvidenceRecord,
    pub validity: Validity,
    pub cases: Vec<CaseReport>,
}

/// Validates `candidate` and its `output` against the store. `previous_records` are untrusted: they
/// only explain why a requirement has no valid record.
pub fn assess_candidate(
    session: &Session,
    task: &Task,
    candidate: UnboundCandidate,
    output: &Json,
    previous_records: &[EvidenceRecord],
) -> Result<Assessment, Failure> {
    let plan = VerificationPlan::new(session, task)?;
    let (mut reasons, mut evidence_digests, mut evidence) = (vec![], vec![], vec![]);
    for key in plan.create_evidence_keys(&plan.bind_candidate(candidate), output)? {
        let previous = previous_records
            .iter()
            .find(|record| record.requirement == key.requirement() && record.kind == key.kind());
        // Applying a patch needs no model, so its URL's variable may be unset.
        let key = match previous.filter(|_| session.get_endpoint_digest().is_none()) {
            Some(record) => key.with_endpoint_of(record),
            None => key,
        };
        let name = key.requirement();
        if let Some(found) = find_latest_evidence(session.store(), &key)? {
            if !found.record.passed {
                reasons.push(format!("{name}:failed"));
            } else if found.output.is_some_and(|found| found != *output) {
                reasons.push(format!("{name}:output_changed"));
            } else {
                evidence_digests.push(found.record.compute_digest());
            }
            let validity = key.validate_record(&found.record);
            evidence.push(ValidatedEvidence {
                record: found.record,
                validity,
                cases: found.cases,
            });
            continue;
        }
        let stale = previous
            .map(|record| (record.clone(), key.validate_record(record)))
            .filter(|(_, validity)| !validity.reasons.is_empty());
        match stale {
            Some((record, validity)) => {
                reasons.extend(
                    validity
                        .reasons
                        .iter()
                        .map(|reason| format!("{name}:{reason}")),
                );
                evidence.push(ValidatedEvidence {
                    record,
                    validity,
                    cases: Vec::new(),
                });
            }
            None => reasons.push(match key.kind() {
                EvidenceKind::Deterministic => format!("missing:{name}:deterministic"),
                EvidenceKind::ModelReview => format!("missing:{name}:model_review"),
            }),
        }
    }
    evidence_digests.sort();
    let admission = Admission {
        accepted: reasons.is_empty(),
        reasons,
        evidence_digests,
    };
    Ok(Assessment {
        admission,
        evidence,
    })
}
