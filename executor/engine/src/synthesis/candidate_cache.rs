//! Caches candidates, so that no model request is repeated.

use std::collections::BTreeSet;

use nexa_core::digest::Digest;
use nexa_core::open::lock::LockedGoal;
use nexa_core::open::program::Stage;
use nexa_store::{Store, StoreError, Transaction};
use serde::{Deserialize, Serialize};

use crate::evidence::record::EvidenceRecord;
use crate::result::UnboundCandidate;
use crate::table::Table;
use crate::verify::plan::VerificationPlan;
use crate::verify::verifier::Verification;

pub struct CandidateCache<'a> {
    plan: &'a VerificationPlan<'a>,
}

/// Maps the digest of a candidate to the frozen inputs that were disclosed before it was written.
const DISCLOSED: Table<BTreeSet<Digest>> = Table::new("candidate/disclosed");
/// Key prefix of the last accepted candidate.
const ACCEPTED: &str = "candidate/admitted";
/// Key prefix of a candidate whose verification was interrupted by a budget, a cancellation or a
/// sandbox error.
const UNVERIFIED: &str = "candidate/unjudged";
/// Key prefix of a candidate that failed only by a timeout, which a busy machine can cause.
const INCONCLUSIVE: &str = "candidate/inconclusive";

impl<'a> CandidateCache<'a> {
    pub fn new(plan: &'a VerificationPlan<'a>) -> Self {
        Self { plan }
    }

    /// Returns the candidates to try before the model is called. The lockfile's comes first, so
    /// that a build retains the code that is in version control.
    pub fn list_candidates(&self) -> Result<Vec<UnboundCandidate>, StoreError> {
        let task = self.plan.task;
        if task.fresh {
            return Ok(Vec::new());
        }
        let mut candidates: Vec<_> = self.list_locked().map(|(candidate, _)| candidate).collect();
        for prefix in [ACCEPTED, UNVERIFIED, INCONCLUSIVE] {
            for key in self.list_keys(prefix) {
                if let Some(candidate) = self.read_candidate(&key)?
                    && self.get_key(prefix, &candidate) == key
                    && !candidates.contains(&candidate)
                {
                    candidates.push(candidate);
                }
            }
        }
        Ok(candidates)
    }

    /// Returns the candidates that come from the lockfile, each with its entry.
    fn list_locked(&self) -> impl Iterator<Item = (UnboundCandidate, &'a LockedGoal)> {
        let task = self.plan.task;
        let current = task.locked.filter(|_| task.lock_is_current);
        let current = current.map(|entry| (UnboundCandidate::from_locked(entry), entry));
        current.into_iter().chain(task.inherited.iter().cloned())
    }

    pub fn is_locked(&self, candidate: &UnboundCandidate) -> bool {
        self.list_locked().any(|(locked, _)| locked == *candidate)
    }

    /// Returns the digests of the frozen inputs that the model had seen when it wrote `candidate`.
    pub fn get_disclosed(
        &self,
        candidate: &UnboundCandidate,
    ) -> Result<BTreeSet<Digest>, StoreError> {
        let previous = self
            .plan
            .task
            .locked
            .map(|entry| (UnboundCandidate::from_locked(entry), entry));
        if let Some((_, entry)) = self
            .list_locked()
            .chain(previous)
            .find(|(locked, _)| locked == candidate)
        {
            return Ok(entry.disclosed.clone());
        }
        let id = Digest::from_value(candidate);
        Ok(self
            .plan
            .session
            .store()
            .read(|db| DISCLOSED.get(db, id))?
            .unwrap_or_default())
    }

    /// Returns the code from before the contract changed. An answer that depends on the old input
    /// values is omitted, because the model would copy it.
    pub fn find_previous_candidate(&self) -> Result<Option<UnboundCandidate>, StoreError> {
        let task = self.plan.task;
        if task.fresh || task.goal.stage == Stage::Runtime {
            return Ok(None);
        }
        let previous = match task.locked {
            Some(entry) => Some(UnboundCandidate::from_locked(entry)),
            None => self.read_candidate(&self.get_name_key())?,
        };
        Ok(previous.filter(|candidate| !task.is_input_specific(&candidate.implementation)))
    }

    pub fn save_unverified(
        &self,
        candidate: &UnboundCandidate,
        disclosed: &BTreeSet<Digest>,
    ) -> Result<(), StoreError> {
        let (key, id) = (
            self.get_key(UNVERIFIED, candidate),
            Digest::from_value(candidate),
        );
        self.plan.session.store().write(|db| {
            if disclosed.is_empty() {
                DISCLOSED.remove(db, id)?;
            } else {
                DISCLOSED.set(db, id, disclosed)?;
            }
            db.set_pointer(&key, candidate)
        })
    }

    pub fn save_inconclusive(&self, candidate: &UnboundCandidate) -> Result<(), StoreError> {
        let key = self.get_key(INCONCLUSIVE, candidate);
        self.plan
            .session
            .store()
            .write(|db| db.set_pointer(&key, candidate))
    }

    pub fn discard_unverified(&self) -> Result<(), StoreError> {
        self.plan
            .session
            .store()
            .write(|db| self.remove_unverified(db))
    }

    pub fn save_accepted(&self, candidate: &UnboundCandidate) -> Result<(), StoreError> {
        let key = self.get_key(ACCEPTED, candidate);
        // A build that changes nothing writes nothing.
        if self.read_candidate(&key)?.as_ref() == Some(candidate) {
            return Ok(());
        }
        self.plan.session.store().write(|db| {
            self.remove_unverified(db)?;
            if self.plan.task.goal.stage == Stage::Build {
                db.set_pointer(&self.get_name_key(), candidate)?;
            }
            // The candidate that this one replaces may be stored under the other key.
            for replaced in [ACCEPTED, INCONCLUSIVE]
                .into_iter()
                .flat_map(|prefix| self.list_keys(prefix))
            {
                db.remove_pointer(&replaced)?;
            }
            db.set_pointer(&key, candidate)
        })
    }

    fn remove_unverified(&self, db: &Transaction) -> Result<(), StoreError> {
        self.list_keys(UNVERIFIED)
            .iter()
            .try_for_each(|key| db.remove_pointer(key))
    }

    /// Returns the key for the contract and inputs, then the key for the contract alone.
    fn list_keys(&self, prefix: &str) -> [String; 2] {
        let contract_key = format!("{prefix}/{}", self.plan.goal_digest);
        [
            format!("{contract_key}/{}", self.plan.input_digest),
            contract_key,
        ]
    }

    fn get_key(&self, prefix: &str, candidate: &UnboundCandidate) -> String {
        let [input_key, contract_key] = self.list_keys(prefix);
        if self.plan.task.is_input_specific(&candidate.implementation) {
            input_key
        } else {
            contract_key
        }
    }

    /// Returns the key of the last candidate accepted under this goal's name, for any contract.
    fn get_name_key(&self) -> String {
        let task = self.plan.task;
        format!("candidate/named/{}/{}", task.program.name, task.goal.name)
    }

    pub fn save_last_verification(&self, verification: &Verification) -> Result<(), StoreError> {
        let VerificationPlan { session, task, .. } = self.plan;
        let has_new_evidence = verification
            .evidence
            .iter()
            .any(|evidence| evidence.sequence > session.started_at());
        if !has_new_evidence || task.goal.stage == Stage::Runtime {
            return Ok(());
        }
        let records = verification
            .evidence
            .iter()
            .chain(&verification.inconsistency)
            .map(|evidence| evidence.record.clone())
            .collect();
        let last = LastVerification {
            candidate: verification.candidate.to_unbound(),
            records,
        };
        session
            .store()
            .write(|db| db.set_pointer(&LastVerification::get_key(self.plan.goal_digest), &last))
    }

    fn read_candidate(&self, name: &str) -> Result<Option<UnboundCandidate>, StoreError> {
        self.plan.session.store().read(|db| db.get_pointer(name))
    }
}

/// The last candidate that was verified for a build goal's contract. Only `nexa show` reads it.
#[derive(Serialize, Deserialize)]
pub struct LastVerification {
    #[serde(rename = "draft")]
    pub candidate: UnboundCandidate,
    pub records: Vec<EvidenceRecord>,
}

impl LastVerification {
    pub fn load_for_contract(store: &Store, contract: Digest) -> Result<Option<Self>, StoreError> {
        store.read(|db| db.get_pointer(&Self::get_key(contract)))
    }

    fn get_key(contract: Digest) -> String {
        format!("candidate/judged/{contract}")
    }
}
