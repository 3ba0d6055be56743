//! Caches the results of a check without a patch, in the operation and in the store.

use std::collections::HashMap;

use nexa_core::digest::Digest;
use nexa_fs::get_unix_seconds;
use nexa_store::{Store, StoreError};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::patch::testing::results::CaseResults;
use crate::table::Table;

/// A test can depend on the date, so stored results expire although their inputs are unchanged.
const LIFETIME_SECONDS: f64 = 3600.0;
const STORED_RESULTS: Table<StoredResults> = Table::new("baseline-results");

#[derive(Clone, Serialize, Deserialize)]
struct StoredResults {
    inputs_digest: Digest,
    created_at: f64,
    results: CaseResults,
}

#[derive(Clone, Copy)]
pub(crate) struct BaselineKey {
    /// Identifies the case in its repository. The store has only the newest results of each.
    pub case_id: Digest,
    /// The digest of the snapshot, the check and the sandbox.
    pub inputs_digest: Digest,
}

pub(crate) struct BaselineCache<'a> {
    store: &'a Store,
    ignores_store: bool,
    entries: Mutex<HashMap<Digest, StoredResults>>,
}

impl<'a> BaselineCache<'a> {
    /// With `ignores_store`, the results of earlier operations are not read.
    pub fn new(store: &'a Store, ignores_store: bool) -> Self {
        Self {
            store,
            ignores_store,
            entries: Mutex::default(),
        }
    }

    pub fn find_results(&self, key: BaselineKey) -> Result<Option<CaseResults>, StoreError> {
        let mut entries = self.entries.lock();
        if !self.ignores_store && !entries.contains_key(&key.case_id) {
            let stored = self.store.read(|db| STORED_RESULTS.get(db, key.case_id))?;
            let is_current = |stored: &StoredResults| {
                let age = get_unix_seconds() - stored.created_at;
                stored.inputs_digest == key.inputs_digest && (0.0..LIFETIME_SECONDS).contains(&age)
            };
            entries.extend(
                stored
                    .filter(is_current)
                    .map(|stored| (key.case_id, stored)),
            );
        }
        Ok(entries
            .get(&key.case_id)
            .map(|stored| stored.results.clone()))
    }

    /// Saves `results`. A run that exceeded a limit is not stored, because load can cause that.
    pub fn save_results(&self, key: BaselineKey, results: &CaseResults) -> Result<(), StoreError> {
        let mut entries = self.entries.lock();
        let created_at = entries.get(&key.case_id).map(|stored| stored.created_at);
        let stored = StoredResults {
            inputs_digest: key.inputs_digest,
            created_at: created_at.unwrap_or_else(get_unix_seconds),
            results: results.clone(),
        };
        if results.exit_code.is_some() {
            self.store
                .write(|db| STORED_RESULTS.set(db, key.case_id, &stored))?;
        }
        entries.insert(key.case_id, stored);
        Ok(())
    }
}
