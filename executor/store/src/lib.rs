//! Nexa's SQLite store.
//!
//! It contains three kinds of record. **Objects** are immutable, addressed by their digest and
//! verified on every read. **Streams** are append-only lists whose entries share one increasing
//! sequence number. **Pointers** are mutable named values. Entries and pointers are authenticated
//! with a per-user HMAC key that is stored outside the workspace; queries ignore rows written under
//! any other key.

mod database;
mod error;
mod header;
mod lock_wait;
mod locks;
mod mac;
mod read_only;
mod transaction;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use rusqlite::{Connection, TransactionBehavior};
use tracing::{debug, info};

pub use error::StoreError;
pub use header::has_store_header;
pub use lock_wait::{interrupt_lock_waits, lock_file};
pub use locks::OperationLock;
pub use mac::{HmacKey, get_user_state_directory};
pub use transaction::{Entry, Transaction};

/// The store's path when `--state` is not passed.
pub const DEFAULT_PATH: &str = ".nexa/state.sqlite3";

/// An open store. Clones share one connection; other processes may have the same file open.
#[derive(Clone)]
pub struct Store {
    inner: Arc<StoreInner>,
}

struct StoreInner {
    path: PathBuf,
    key: HmacKey,
    connection: Mutex<Connection>,
}

impl Store {
    /// Opens the store at `path` with the user's HMAC key, creating either if it is missing.
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        Self::open_with_key(path, HmacKey::load_user_key()?)
    }

    pub fn open_with_key(path: &Path, key: HmacKey) -> Result<Self, StoreError> {
        let path = std::path::absolute(path).map_err(StoreError::from_io(path))?;
        let connection = database::open_database(&path)?;
        Ok(Self::from_connection(path, key, connection))
    }

    /// Like [`Store::open`], for an operation whose records can be recomputed. If the store or the
    /// user's key cannot be written, returns an in-memory copy that is discarded when dropped.
    pub fn open_allowing_read_only(path: &Path) -> Result<Self, StoreError> {
        let path = std::path::absolute(path).map_err(StoreError::from_io(path))?;
        let (key, connection) = if !HmacKey::is_available()? {
            info!(
                ?path,
                "no HMAC key can be saved; using an empty in-memory store"
            );
            // No stored entry is valid under a new key, so there is nothing to copy.
            (
                HmacKey::generate_ephemeral()?,
                read_only::create_in_memory(&path)?,
            )
        } else if read_only::is_read_only(&path) {
            info!(?path, "the store is read-only; using an in-memory copy");
            (HmacKey::load_user_key()?, read_only::copy_to_memory(&path)?)
        } else {
            return Self::open(&path);
        };
        Ok(Self::from_connection(path, key, connection))
    }

    fn from_connection(path: PathBuf, key: HmacKey, connection: Connection) -> Self {
        Self {
            inner: Arc::new(StoreInner {
                path,
                key,
                connection: Mutex::new(connection),
            }),
        }
    }

    pub fn path(&self) -> &Path {
        &self.inner.path
    }

    /// Returns the paths of the database, its write-ahead log files and its lock directory.
    pub fn list_files(&self) -> [PathBuf; 4] {
        ["", "-wal", "-shm", ".locks"].map(|suffix| database::append_suffix(self.path(), suffix))
    }

    /// Releases the disk space of deleted records.
    pub fn compact_file(&self) -> Result<(), StoreError> {
        info!(path = ?self.path(), "compacting the store");
        self.inner
            .connection
            .lock()
            .execute_batch("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
            .map_err(StoreError::from_sqlite(self.path()))
    }

    /// Runs `operation` on a consistent snapshot of the store.
    pub fn read<T, E: From<StoreError>>(
        &self,
        operation: impl FnOnce(&Transaction) -> Result<T, E>,
    ) -> Result<T, E> {
        self.run_transaction(TransactionBehavior::Deferred, operation)
    }

    /// Runs `operation` with the write lock. Its changes are committed atomically if it succeeds,
    /// and rolled back otherwise. A commit survives a process crash, but not necessarily a power
    /// failure.
    pub fn write<T, E: From<StoreError>>(
        &self,
        operation: impl FnOnce(&Transaction) -> Result<T, E>,
    ) -> Result<T, E> {
        self.run_transaction(TransactionBehavior::Immediate, operation)
    }

    /// Like [`Store::write`], but syncs the commit to disk so that it survives a power failure. Use
    /// it to record an external side effect before performing it.
    pub fn write_durably<T, E: From<StoreError>>(
        &self,
        operation: impl FnOnce(&Transaction) -> Result<T, E>,
    ) -> Result<T, E> {
        let mut connection = self.inner.connection.lock();
        database::set_synchronous(&connection, "FULL")
            .map_err(StoreError::from_sqlite(self.path()))?;
        let result =
            self.run_transaction_on(&mut connection, TransactionBehavior::Immediate, operation);
        database::set_synchronous(&connection, "NORMAL")
            .map_err(StoreError::from_sqlite(self.path()))?;
        result
    }

    /// Acquires the lock `name`, or fails immediately with [`StoreError::Busy`] if it is held.
    pub fn try_lock(&self, name: &str) -> Result<OperationLock, StoreError> {
        OperationLock::try_acquire(self.path(), name)
    }

    fn run_transaction<T, E: From<StoreError>>(
        &self,
        behavior: TransactionBehavior,
        operation: impl FnOnce(&Transaction) -> Result<T, E>,
    ) -> Result<T, E> {
        self.run_transaction_on(&mut self.inner.connection.lock(), behavior, operation)
    }

    fn run_transaction_on<T, E: From<StoreError>>(
        &self,
        connection: &mut Connection,
        behavior: TransactionBehavior,
        operation: impl FnOnce(&Transaction) -> Result<T, E>,
    ) -> Result<T, E> {
        let start_time = Instant::now();
        let transaction = connection
            .transaction_with_behavior(behavior)
            .map_err(StoreError::from_sqlite(self.path()))?;
        let value = operation(&Transaction::new(
            &transaction,
            &self.inner.key,
            self.path(),
        ))?;
        transaction
            .commit()
            .map_err(StoreError::from_sqlite(self.path()))?;
        let is_write = matches!(behavior, TransactionBehavior::Immediate);
        debug!(is_write, elapsed = ?start_time.elapsed(), "committed a transaction");
        Ok(value)
    }
}

#[cfg(test)]
mod tests;
