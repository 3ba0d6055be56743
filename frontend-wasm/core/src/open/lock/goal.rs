//! One goal's entry in a lock.

use std::collections::BTreeSet;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::json::Json;
use crate::open::program::{Goal, Implementation, ImplementationKind};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LockedGoal {
    pub name: String,
    /// The digest of the goal's contract in the source.
    pub contract_digest: Digest,
    /// The intent that a model's code was written for. With `parameters` and `type_digest`, it
    /// identifies the code after a rename or a new example.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub intent: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parameters: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub type_digest: Option<Digest>,
    /// The author's answers to the model's questions, which extend the intent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub answers: Vec<String>,
    /// `author`, or the model that proposed the code.
    pub origin: String,
    pub kind: ImplementationKind,
    /// Line by line, so that a change shows as a diff.
    pub code: Vec<String>,
    /// The error classes that TypeScript code declares. The bundler plugins have no parser.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub error_classes: Vec<ErrorClass>,
    /// Why TypeScript code is inconsistent, if it is. The bundler plugins run no code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inconsistency: Option<String>,
    /// Null for a function, which has no build value.
    pub output_json: Option<String>,
    /// Digest of the dependency values that the model was shown, if the code is valid only for them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dependency_digest: Option<Digest>,
    /// The digest of the image and limits that code ran with. It is the same on every machine.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sandbox_digest: Option<Digest>,
    /// The digest of the pinned packages that code ran with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub packages_digest: Option<String>,
    /// The digest of the model's URL, if a review depends on it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub endpoint_digest: Option<Digest>,
    /// The digests of the frozen inputs that feedback disclosed to the model.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub disclosed: BTreeSet<Digest>,
    pub basis: VerificationLevel,
    pub evidence: Vec<LockedEvidence>,
    /// The digest of the rest of this entry. It detects accidental edits, and is not a signature.
    pub digest: Digest,
}

/// A top-level class that derives from `Error`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ErrorClass {
    pub name: String,
    /// Whether the code itself exports the class under `name`.
    pub is_exported: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LockedEvidence {
    pub requirement: String,
    pub kind: EvidenceKind,
    pub checker_digest: Digest,
    /// For a review, the digest of its evidence key. A review is reused only for the same key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claim_digest: Option<Digest>,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EvidenceKind {
    Deterministic,
    ModelReview,
}

impl LockedGoal {
    pub fn split_lines(implementation: &Implementation) -> Vec<String> {
        implementation.body.split('\n').map(str::to_owned).collect()
    }

    pub fn to_implementation(&self) -> Implementation {
        Implementation {
            kind: self.kind,
            body: self.code.join("\n"),
        }
    }

    /// Returns the build value, which is null for a function.
    pub fn parse_output(&self) -> Json {
        let parsed = self.output_json.as_deref().map(Json::parse);
        parsed.and_then(Result::ok).unwrap_or_default()
    }

    /// Sets [`LockedGoal::digest`] from the other fields.
    #[must_use]
    pub fn with_digest(mut self) -> Self {
        self.digest = self.compute_content_digest();
        self
    }

    pub fn is_intact(&self) -> bool {
        self.digest == self.compute_content_digest()
    }

    fn compute_content_digest(&self) -> Digest {
        let digest = Digest::from_value(&(
            &self.name,
            self.contract_digest,
            &self.answers,
            &self.origin,
            self.kind,
            &self.code,
            &self.output_json,
            self.basis,
            &self.evidence,
        ));
        let digest = self.dependency_digest.map_or(digest, |dependencies| {
            Digest::from_value(&(digest, dependencies))
        });
        let digest = if self.error_classes.is_empty() && self.inconsistency.is_none() {
            digest
        } else {
            Digest::from_value(&(digest, &self.error_classes, &self.inconsistency))
        };
        // A version 1 entry has none of these fields, and keeps its digest.
        let added_fields = (
            (&self.intent, &self.parameters, self.type_digest),
            (
                self.sandbox_digest,
                &self.packages_digest,
                self.endpoint_digest,
            ),
            &self.disclosed,
        );
        let empty_fields = (
            (&String::new(), &Vec::new(), None),
            (None, &None, None),
            &BTreeSet::new(),
        );
        if added_fields == empty_fields {
            digest
        } else {
            Digest::from_value(&(digest, added_fields))
        }
    }
}

/// The strongest kind of evidence that an accepted result has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum VerificationLevel {
    #[serde(rename = "verified")]
    Verified,
    /// A patch passed its checks, but they also pass without its fix.
    #[serde(rename = "no regressions")]
    NoRegressions,
    #[serde(rename = "examples only")]
    ExamplesOnly,
    #[serde(rename = "review only")]
    ReviewOnly,
    #[serde(rename = "type only")]
    TypeOnly,
}

impl VerificationLevel {
    /// Returns the level of accepted code. `has_hidden_case` is whether a frozen case is neither
    /// an example nor was disclosed.
    pub fn from_goal(goal: &Goal, has_hidden_case: bool) -> Self {
        if has_hidden_case || !goal.properties.is_empty() {
            Self::Verified
        } else if !goal.examples.is_empty() || !goal.checks.is_empty() {
            Self::ExamplesOnly
        } else if !goal.reviews.is_empty() {
            Self::ReviewOnly
        } else {
            Self::TypeOnly
        }
    }
}

impl fmt::Display for VerificationLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Verified => "verified",
            Self::NoRegressions => "no regressions",
            Self::ExamplesOnly => "examples only",
            Self::ReviewOnly => "review only",
            Self::TypeOnly => "type only",
        })
    }
}
