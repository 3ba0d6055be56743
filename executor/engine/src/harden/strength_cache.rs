//! Stores the last measured strength of each lockfile entry. It is evidence for nothing, and is in
//! no lockfile, because time limits make it depend on the machine.

use nexa_core::open::lock::LockedGoal;
use nexa_store::{Store, StoreError};

use super::report::Strength;
use crate::table::Table;

const STRENGTHS: Table<Strength> = Table::new("harden/strength");

pub fn save_strength(
    store: &Store,
    entry: &LockedGoal,
    strength: &Strength,
) -> Result<(), StoreError> {
    store.write(|db| STRENGTHS.set(db, entry.digest, strength))
}

pub fn find_strength(store: &Store, entry: &LockedGoal) -> Result<Option<Strength>, StoreError> {
    store.read(|db| STRENGTHS.get(db, entry.digest))
}
