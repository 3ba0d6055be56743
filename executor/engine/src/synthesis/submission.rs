//! Code that a coding agent submits in place of a model's reply, and the frozen inputs that feedback
//! has disclosed to agents.

use std::collections::BTreeSet;

use nexa_core::digest::Digest;
use nexa_core::error::{ErrorCode, Failure};
use nexa_core::source::BOM;
use nexa_store::{StoreError, Transaction};

use crate::synthesis::feedback::FeedbackBuilder;
use crate::synthesis::reply::MAX_BODY_BYTES;
use crate::table::Table;
use crate::verify::plan::VerificationPlan;
use crate::verify::verifier::Verification;

const AGENT_ORIGIN: &str = "agent";
const MAX_AGENT_NAME_CHARS: usize = 40;

/// Maps the name of a check to the digests of its inputs that an agent was shown. The key is not
/// the contract, because an agent remembers them after the contract changes.
const DISCLOSED_TO_AGENTS: Table<BTreeSet<Digest>> = Table::new("submission/disclosed");

/// Where an operation gets the code of an open goal whose stored candidates fail.
pub enum CodeSource {
    Model,
    /// No new code is requested.
    StoredOnly,
    /// One goal's stored candidates are replaced by the submission. No other code is requested.
    Agent(Submission),
}

pub struct Submission {
    pub goal: String,
    /// What the `body` of a model's reply would be.
    pub body: String,
    pub origin: String,
}

impl Submission {
    /// Fails if `body` is oversized. The origin is `agent`, or `agent:NAME` with a sanitised name.
    pub fn new(goal: &str, body: &str, agent_name: Option<&str>) -> Result<Self, Failure> {
        if body.len() > MAX_BODY_BYTES {
            let message = format!(
                "the submission has {} bytes, and the limit is {MAX_BODY_BYTES}",
                body.len()
            );
            return Err(Failure::new(ErrorCode::InputInvalid, message)
                .with_hint("split it into smaller goals or patches"));
        }
        let is_allowed =
            |character: &char| character.is_ascii_alphanumeric() || "-_. ".contains(*character);
        let name: String = agent_name
            .unwrap_or_default()
            .chars()
            .filter(is_allowed)
            .take(MAX_AGENT_NAME_CHARS)
            .collect();
        Ok(Self {
            goal: goal.to_owned(),
            body: body.trim_start_matches(BOM).to_owned(),
            origin: match name.trim() {
                "" => AGENT_ORIGIN.to_owned(),
                name => format!("{AGENT_ORIGIN}:{name}"),
            },
        })
    }
}

/// Returns the digests of the inputs that were shown to an agent, or to the locked code's author.
pub fn read_disclosed(
    db: &Transaction,
    plan: &VerificationPlan,
) -> Result<BTreeSet<Digest>, StoreError> {
    let mut disclosed = plan
        .task
        .locked
        .map(|entry| entry.disclosed.clone())
        .unwrap_or_default();
    for check in &plan.task.goal.checks {
        disclosed.extend(DISCLOSED_TO_AGENTS.get(db, check)?.unwrap_or_default());
    }
    Ok(disclosed)
}

/// Returns the feedback on a failed submission, and stores which inputs it discloses. One
/// transaction does both, so that concurrent submissions share the limit.
pub fn record_feedback(
    plan: &VerificationPlan,
    verification: &Verification,
) -> Result<String, Failure> {
    plan.session.store().write(|db| {
        let previous = read_disclosed(db, plan)?;
        let mut builder = FeedbackBuilder::from_disclosed(plan, previous.clone());
        let feedback = builder.build_feedback(plan, verification)?;
        if builder.disclosed != previous {
            for check in &plan.task.goal.checks {
                DISCLOSED_TO_AGENTS.set(db, check, &builder.disclosed)?;
            }
        }
        Ok(feedback)
    })
}
