//! Stores evidence. Each key has an authenticated stream of records, of which the last counts.

use nexa_core::digest::Digest;
use nexa_core::json::Json;
use nexa_store::{Store, StoreError, Transaction};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::evidence::key::EvidenceKey;
use crate::evidence::record::{CaseReport, EvidenceRecord};

const RECORD: &str = "evidence";
const OUTPUT: &str = "output";
const CASES: &str = "cases";

/// The result of verifying one requirement.
#[derive(Default)]
pub(crate) struct CheckResult {
    pub passed: bool,
    pub detail: String,
    pub cases: Vec<CaseReport>,
    pub output: Option<Json>,
    /// Whether machine load could explain the failure. It supersedes an older pass like any
    /// failure, but the next build verifies the candidate again.
    pub inconclusive: bool,
}

/// A record with its case reports and output.
#[derive(Clone)]
pub(crate) struct StoredEvidence {
    pub record: EvidenceRecord,
    pub cases: Vec<CaseReport>,
    pub output: Option<Json>,
    pub inconclusive: bool,
    /// The sequence number in the store, or 0 for an attested review.
    pub sequence: u64,
}

impl StoredEvidence {
    /// Returns the evidence for a passing review that a lockfile attests. It is never stored.
    pub fn from_attested_review(key: EvidenceKey, detail: String) -> Self {
        let record = EvidenceRecord {
            attested: true,
            ..key.into_record(true, detail)
        };
        Self {
            record,
            cases: Vec::new(),
            output: None,
            inconclusive: false,
            sequence: 0,
        }
    }
}

#[derive(Serialize, Deserialize)]
struct StreamEntry {
    record: Digest,
    cases: Option<Digest>,
    output: Option<Digest>,
    inconclusive: bool,
}

pub(crate) fn save_evidence(
    store: &Store,
    key: EvidenceKey,
    check_result: CheckResult,
) -> Result<StoredEvidence, StoreError> {
    let stream = get_stream_name(key.compute_digest());
    let CheckResult {
        passed,
        detail,
        cases,
        output,
        inconclusive,
    } = check_result;
    let mut record = key.into_record(passed, detail);
    let sequence = store.write(|db| {
        let output = output
            .as_ref()
            .map(|value| db.put_bytes(OUTPUT, value.to_canonical().as_bytes()));
        let output = output.transpose()?;
        let cases = (!cases.is_empty())
            .then(|| db.put_object(CASES, &cases))
            .transpose()?;
        record.artifact_digests = output.into_iter().chain(cases).collect();
        let record = db.put_object(RECORD, &record)?;
        db.append_entry(
            &stream,
            &StreamEntry {
                record,
                cases,
                output,
                inconclusive,
            },
        )
    })?;
    Ok(StoredEvidence {
        record,
        cases,
        output,
        inconclusive,
        sequence,
    })
}

/// Returns the newest local evidence for `key`.
pub(crate) fn find_latest_evidence(
    store: &Store,
    key: &EvidenceKey,
) -> Result<Option<StoredEvidence>, StoreError> {
    store.read(|db| {
        let Some(last) =
            db.get_last_entry::<StreamEntry>(&get_stream_name(key.compute_digest()))?
        else {
            return Ok(None);
        };
        let entry = last.value;
        Ok(Some(StoredEvidence {
            record: db.get_object(RECORD, entry.record)?,
            cases: load_case_reports(db, &entry)?,
            output: entry
                .output
                .map(|digest| db.get_object(OUTPUT, digest))
                .transpose()?,
            inconclusive: entry.inconclusive,
            sequence: last.sequence,
        }))
    })
}

/// Returns whether the newest local evidence with the key of `record` is a pass.
pub(crate) fn is_still_passing(
    db: &Transaction,
    record: &EvidenceRecord,
) -> Result<bool, StoreError> {
    match db.get_last_entry::<StreamEntry>(&get_stream_name(record.compute_key_digest()))? {
        Some(last) => Ok(db
            .get_object::<EvidenceRecord>(RECORD, last.value.record)?
            .passed),
        None => Ok(false),
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "ExplainedEvidence")]
pub struct EvidenceDetails {
    pub digest: Digest,
    pub record: EvidenceRecord,
    pub cases: Vec<CaseReport>,
    /// Whether a newer record has the same key.
    pub superseded: bool,
}

/// Returns the local record whose digest starts with `prefix`.
pub fn find_evidence_details(store: &Store, prefix: &str) -> Result<EvidenceDetails, StoreError> {
    store.read(|db| {
        let digest = db.find_object_by_prefix(RECORD, prefix)?;
        let record: EvidenceRecord = db.get_object(RECORD, digest)?;
        let entries =
            db.list_entries::<StreamEntry>(&get_stream_name(record.compute_key_digest()), 0)?;
        let mut newest_first = entries.iter().rev().map(|entry| &entry.value).enumerate();
        let create_missing_error = || StoreError::Missing {
            kind: RECORD.into(),
            id: prefix.into(),
        };
        let (newer_count, entry) = newest_first
            .find(|(_, entry)| entry.record == digest)
            .ok_or_else(create_missing_error)?;
        Ok(EvidenceDetails {
            digest,
            record,
            cases: load_case_reports(db, entry)?,
            superseded: newer_count > 0,
        })
    })
}

fn load_case_reports(db: &Transaction, entry: &StreamEntry) -> Result<Vec<CaseReport>, StoreError> {
    entry
        .cases
        .map_or(Ok(Vec::new()), |digest| db.get_object(CASES, digest))
}

fn get_stream_name(key: Digest) -> String {
    format!("evidence/{key}")
}
