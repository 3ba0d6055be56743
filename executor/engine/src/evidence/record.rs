//! The stored format of evidence.

use nexa_core::digest::Digest;
use nexa_core::open::environment::Dependency;
use nexa_core::open::lock::EvidenceKind;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The result of one requirement for one candidate, with everything that the result depends on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "EvidenceRecord")]
pub struct EvidenceRecord {
    pub schema_version: u32,
    pub requirement: String,
    pub kind: EvidenceKind,
    /// The digest of the candidate.
    pub subject_digest: Digest,
    pub policy_digest: Digest,
    pub checker_digest: Digest,
    pub dependencies: Vec<Dependency>,
    pub passed: bool,
    /// Unix seconds, for display. Records are ordered by the store's sequence number.
    pub issued_at: f64,
    pub expires_at: Option<f64>,
    pub task_id: String,
    pub model_pinned: bool,
    pub detail: String,
    /// The stored output and case reports.
    pub artifact_digests: Vec<Digest>,
    /// Whether this review comes from a lockfile, and not from the local store. It never authorises
    /// a patch.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub attested: bool,
}

impl EvidenceRecord {
    pub fn compute_digest(&self) -> Digest {
        Digest::from_value(self)
    }
}

/// The outcome of one case. Each string is truncated for display.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CaseReport {
    pub passed: bool,
    /// The inputs as JSON, or the command.
    pub input: String,
    /// A JSON value, `raises NAME`, or a command's expected exit status.
    pub expected: String,
    /// In the same form as `expected`, or the code of the error that stopped the case.
    pub observed: String,
    /// The exception's class or the error code, if the case failed without a value of its type.
    pub fault: Option<String>,
    /// The line of the candidate that raised.
    pub line: Option<u32>,
    /// The message of the exception or error.
    pub detail: String,
    /// The end of the printed output.
    pub log: String,
}

/// The requirements of a goal, in the order in which they are verified.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Policy {
    pub name: String,
    pub requirements: Vec<Requirement>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Requirement {
    pub name: String,
    pub kind: EvidenceKind,
    pub checker_digest: Digest,
    /// The names that every record for this requirement has among its dependencies.
    pub dependencies: Vec<String>,
}

/// The digests and time against which a record is validated.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "EvidenceContext")]
pub struct EvidenceContext {
    pub subject_digest: Digest,
    pub policy_digest: Digest,
    pub dependencies: Vec<Dependency>,
    pub now: f64,
    pub task_id: String,
    #[serde(default)]
    pub revoked: Vec<Digest>,
}

/// Whether the dependencies of a record are unchanged. A failed record can be valid too.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Validity {
    /// `valid`, `stale` or `revoked`.
    pub validity: String,
    pub reasons: Vec<String>,
}

impl Validity {
    pub fn from_reasons(reasons: Vec<String>) -> Self {
        let validity = if reasons.is_empty() { "valid" } else { "stale" };
        Self {
            validity: validity.to_owned(),
            reasons,
        }
    }
}
