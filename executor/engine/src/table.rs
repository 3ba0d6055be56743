//! A typed table of records, with lookup by id or id prefix.

use std::fmt::Display;
use std::marker::PhantomData;

use nexa_store::{StoreError, Transaction};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The pointers `KIND/ID`. They carry an HMAC, so only records that this user wrote are visible.
pub(crate) struct Table<T> {
    kind: &'static str,
    values: PhantomData<fn() -> T>,
}

impl<T: Serialize + DeserializeOwned> Table<T> {
    pub const fn new(kind: &'static str) -> Self {
        Self {
            kind,
            values: PhantomData,
        }
    }

    pub fn get(&self, db: &Transaction, id: impl Display) -> Result<Option<T>, StoreError> {
        db.get_pointer(&self.get_key(id))
    }

    pub fn set(&self, db: &Transaction, id: impl Display, value: &T) -> Result<(), StoreError> {
        db.set_pointer(&self.get_key(id), value)
    }

    pub fn remove(&self, db: &Transaction, id: impl Display) -> Result<(), StoreError> {
        db.remove_pointer(&self.get_key(id))
    }

    pub fn list_all(&self, db: &Transaction) -> Result<Vec<T>, StoreError> {
        self.list_by_prefix(db, "")
    }

    /// Returns the record whose id starts with `prefix`. Fails if several do.
    pub fn find_by_prefix(&self, db: &Transaction, prefix: &str) -> Result<Option<T>, StoreError> {
        if prefix.is_empty() {
            return Ok(None);
        }
        let mut found = self.list_by_prefix(db, &prefix.to_ascii_lowercase())?;
        match found.len() {
            0 | 1 => Ok(found.pop()),
            _ => Err(StoreError::Ambiguous {
                kind: self.kind.into(),
                prefix: prefix.into(),
            }),
        }
    }

    fn list_by_prefix(&self, db: &Transaction, prefix: &str) -> Result<Vec<T>, StoreError> {
        let found = db.list_pointers(&self.get_key(prefix))?;
        Ok(found.into_iter().map(|(_, value)| value).collect())
    }

    fn get_key(&self, id: impl Display) -> String {
        format!("{}/{id}", self.kind)
    }
}
