//! Capsules: accepted results that are exported for reuse with the same contract elsewhere.
//!
//! A capsule replaces only the model call. Its evidence is informational: the candidate is verified
//! again wherever it is used.

pub(crate) mod error;

use std::collections::HashSet;
use std::path::Path;

use nexa_core::digest::Digest;
use nexa_core::error::{ErrorCode, Failure};
use nexa_core::json::{to_canonical, to_canonical_without};
use nexa_core::open::environment::Dependency;
use nexa_core::open::program::{Goal, LANGUAGE_VERSION, SCHEMA_VERSION};
use nexa_core::open::types::{Type, TypeDefinition, Types};
use nexa_core::source::BOM;
use nexa_core::source::Location;
use nexa_store::Store;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::activity::record::get_activity;
use crate::capsule::error::CapsuleError;
use crate::evidence::key::{ENDPOINT, INPUT};
use crate::evidence::record::{EvidenceRecord, Policy};
use crate::evidence::store::is_still_passing;
use crate::result::{Candidate, UnboundCandidate};
use crate::revision::error::RevisionError;
use crate::revision::loaded::LoadedRevision;
use crate::session::Session;
use crate::task::Task;
use nexa_fs::user_file::{FileError, create_file, read_text_up_to};

const CAPSULE: &str = "capsule";
const MAX_CAPSULE_MIB: usize = 10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Capsule {
    pub schema_version: u32,
    pub language_version: String,
    pub goal: Goal,
    pub candidate: Candidate,
    /// The external dependencies under which the candidate was accepted.
    pub conditions: Vec<Dependency>,
    pub origin: CapsuleOrigin,
    pub evidence: Vec<EvidenceRecord>,
    pub policy: Policy,
    /// The record types that the goal's signature references, transitively.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub types: Vec<TypeDefinition>,
}

/// The provenance that the exporter declares. It is not verified.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "CapsuleOrigin")]
pub struct CapsuleOrigin {
    pub source: String,
    pub creator: String,
    pub license: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct CapsuleSummary {
    pub capsule_id: Digest,
    pub goal: String,
    pub origin: CapsuleOrigin,
}

#[derive(Serialize, Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "an object with `capsule` and `digest`"
)]
struct Envelope<C> {
    capsule: C,
    digest: Digest,
}

impl Capsule {
    /// Creates a capsule from the accepted result of the activity `activity_id`.
    pub(crate) fn from_activity(
        store: &Store,
        activity_id: &str,
        origin: CapsuleOrigin,
    ) -> Result<Self, Failure> {
        let activity = get_activity(store, activity_id)?;
        let create_missing_error = || RevisionError::ResultMissing(activity_id.to_owned());
        let result = activity.details.result.ok_or_else(create_missing_error)?;
        let (Some(candidate), Some(policy)) = (result.get_accepted_candidate(), &result.policy)
        else {
            return Err(CapsuleError::Unaccepted(activity_id.to_owned()).into());
        };
        for record in &result.evidence {
            if !store.read(|db| is_still_passing(db, record))? {
                return Err(CapsuleError::Unaccepted(activity_id.to_owned()).into());
            }
        }
        let loaded_revision =
            LoadedRevision::load_revision(store, activity.summary.revision, None)?;
        let goal = loaded_revision.get_goal(&activity.summary.goal)?;
        let goal = loaded_revision.apply_answers(goal, activity.summary.request.as_deref());
        let types = goal.collect_records(loaded_revision.program.types());
        Ok(Self {
            schema_version: SCHEMA_VERSION,
            language_version: LANGUAGE_VERSION.to_owned(),
            types: types.into_iter().cloned().collect(),
            goal: Goal {
                // The source path is local information, so it is not exported.
                span: Location::default(),
                ..goal.into_owned()
            },
            conditions: candidate.dependencies.clone(),
            candidate: candidate.clone(),
            origin,
            evidence: result.evidence.clone(),
            policy: policy.clone(),
        })
    }

    pub fn read_file(path: &Path) -> Result<Self, Failure> {
        tracing::debug!(path = %path.display(), "reading capsule");
        let text = match read_text_up_to(path, MAX_CAPSULE_MIB << 20) {
            Err(FileError::TooLarge { .. }) => return Err(CapsuleError::TooLarge.into()),
            text => text?,
        };
        Self::parse_text(&text).map_err(|error| Failure::from(error).with_context(path.display()))
    }

    pub fn parse_text(text: &str) -> Result<Self, CapsuleError> {
        if text.len() > MAX_CAPSULE_MIB << 20 {
            return Err(CapsuleError::TooLarge);
        }
        let envelope: Envelope<Self> = serde_json::from_str(text.trim_start_matches(BOM))
            .map_err(|error| CapsuleError::Invalid(error.to_string()))?;
        let capsule = envelope.capsule;
        if capsule.schema_version != SCHEMA_VERSION || capsule.language_version != LANGUAGE_VERSION
        {
            return Err(CapsuleError::Invalid(format!(
                "expected schema version {SCHEMA_VERSION} and language version {LANGUAGE_VERSION}, got {} and {:?}",
                capsule.schema_version, capsule.language_version
            )));
        }
        if capsule.compute_digest() != envelope.digest {
            return Err(CapsuleError::Corrupt);
        }
        Ok(capsule)
    }

    /// Serializes the capsule and its digest in the capsule file format.
    pub fn to_text(&self) -> Result<String, CapsuleError> {
        let envelope = Envelope {
            capsule: self,
            digest: self.compute_digest(),
        };
        let text = to_canonical(&envelope) + "\n";
        if text.len() > MAX_CAPSULE_MIB << 20 {
            return Err(CapsuleError::TooLarge);
        }
        Ok(text)
    }

    /// Writes the capsule to `path`. Fails if the file exists.
    pub fn write_file(&self, path: &Path) -> Result<(), Failure> {
        tracing::debug!(path = %path.display(), "writing capsule");
        Ok(create_file(path, &self.to_text()?)?)
    }

    /// Stores the capsule under its id. Its evidence is not imported as local evidence.
    pub(crate) fn save_to_store(&self, store: &Store) -> Result<CapsuleSummary, Failure> {
        let capsule_id =
            store.write(|db| db.put_bytes(CAPSULE, self.to_canonical_record().as_bytes()))?;
        Ok(CapsuleSummary {
            capsule_id,
            goal: self.goal.name.clone(),
            origin: self.origin.clone(),
        })
    }

    /// Loads the capsule whose id starts with `id`.
    pub(crate) fn find_by_id(store: &Store, id: &str) -> Result<Self, Failure> {
        Ok(store.read(|db| db.get_object(CAPSULE, db.find_object_by_prefix(CAPSULE, id)?))?)
    }

    pub fn compute_digest(&self) -> Digest {
        Digest::from_bytes(self.to_canonical_record())
    }

    /// Returns the canonical JSON that the digest covers, which omits source locations.
    fn to_canonical_record(&self) -> String {
        to_canonical_without("span", self)
    }

    /// Returns the capsule's candidate if its contract and conditions match `task` and `session`.
    pub(crate) fn get_matching_candidate(
        &self,
        session: &Session,
        task: &Task,
    ) -> Result<UnboundCandidate, CapsuleError> {
        let (goal, types) = (task.goal, task.types);
        let capsule_types = Types::from_definitions(&self.types).with_target(types.target);
        let candidate = &self.candidate;
        let mut names = HashSet::new();
        let checks = [
            (
                "goal_contract_mismatch",
                compute_contract_digest(goal, types)
                    == compute_contract_digest(&self.goal, &capsule_types),
            ),
            (
                "explicit_implementation_mismatch",
                goal.implementation
                    .as_ref()
                    .is_none_or(|implementation| *implementation == candidate.implementation),
            ),
            (
                ErrorCode::CapabilityDenied.as_str(),
                candidate.capabilities.iter().all(|capability| {
                    goal.has_capability(*capability)
                        && session.environment().allows_capability(*capability)
                }),
            ),
            (
                "candidate_provenance_mismatch",
                candidate.goal_digest == self.goal.compute_digest(&capsule_types),
            ),
            (
                "candidate_conditions_mismatch",
                self.conditions
                    .iter()
                    .all(|condition| names.insert(&condition.name))
                    && candidate
                        .dependencies
                        .iter()
                        .all(|condition| self.conditions.contains(condition)),
            ),
            ("dependency_changed:input", self.is_valid_for_inputs(task)),
        ];
        let unmet = checks.into_iter().filter(|(_, is_met)| !is_met);
        let mut reasons: Vec<String> = unmet.map(|(reason, _)| reason.to_owned()).collect();
        reasons.extend(
            self.conditions
                .iter()
                .filter_map(|condition| find_unmet_condition(session, condition)),
        );
        if !reasons.is_empty() {
            return Err(CapsuleError::Rejected(reasons));
        }
        Ok(candidate.to_unbound())
    }

    /// Returns whether the candidate is valid for the inputs of `task`. A model's literal value is
    /// valid only for the inputs that it was generated for. A patch is exempt, because its snapshot
    /// digest is validated separately.
    fn is_valid_for_inputs(&self, task: &Task) -> bool {
        let is_literal = !self.candidate.implementation.kind.is_executable();
        let is_model_value = is_literal && task.goal.is_open() && self.goal.is_open();
        let is_patch = task.goal.return_type == Type::Patch;
        if !is_model_value || is_patch {
            return true;
        }
        let input_digest = Digest::from_value(&task.inputs).to_string();
        self.evidence
            .iter()
            .flat_map(|record| &record.dependencies)
            .any(|dependency| dependency.name == INPUT && dependency.digest == input_digest)
    }
}

fn compute_contract_digest(goal: &Goal, types: &Types) -> Digest {
    let anonymous_goal = Goal {
        name: String::new(),
        implementation: None,
        ..goal.clone()
    };
    anonymous_goal.compute_digest(types)
}

fn find_unmet_condition(
    session: &Session,
    Dependency { name, digest }: &Dependency,
) -> Option<String> {
    let current_digest = if name == ENDPOINT {
        session
            .get_endpoint_digest()
            .map(|endpoint| endpoint.to_string())
    } else {
        let mut dependencies = session.environment().dependencies.iter();
        dependencies
            .find(|dependency| dependency.name == *name)
            .map(|dependency| dependency.digest.clone())
    };
    match current_digest {
        None => Some(format!("condition_unknown:{name}")),
        Some(current_digest) if current_digest != *digest => {
            Some(format!("dependency_changed:{name}"))
        }
        Some(_) => None,
    }
}
