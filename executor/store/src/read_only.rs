//! In-memory copies of stores that cannot be written.

use std::path::Path;

use rusqlite::Connection;
use rusqlite::backup::{Backup, StepResult};
use rustix::fs::{Access, access};
use rustix::io::Errno;

use crate::StoreError;
use crate::database::{self, append_suffix};

/// Returns whether a read-only mount or a permission prevents writing `path` or creating files
/// beside it. For a missing directory, the nearest existing ancestor decides.
pub fn is_read_only(path: &Path) -> bool {
    let denies_writes = |path: &Path| {
        let result = access(path, Access::WRITE_OK);
        matches!(result, Err(Errno::ROFS | Errno::ACCESS | Errno::PERM))
    };
    let directory = path.ancestors().skip(1).find(|ancestor| ancestor.exists());
    denies_writes(path)
        || directory.is_some_and(|directory| directory.is_dir() && denies_writes(directory))
}

/// Returns an empty in-memory store. `path` identifies it in errors.
pub fn create_in_memory(path: &Path) -> Result<Connection, StoreError> {
    let connection = open_memory_connection(path)?;
    database::create_schema(&connection).map_err(StoreError::from_sqlite(path))?;
    Ok(connection)
}

/// Copies the store at `path`, including its write-ahead log, into memory. The copy is empty if
/// the file is missing, or belongs to another user and is not readable.
pub fn copy_to_memory(path: &Path) -> Result<Connection, StoreError> {
    if !database::has_content(path) || access(path, Access::READ_OK).is_err() {
        return create_in_memory(path);
    }
    database::check_header(path)?;
    let source = open_source(path)?;
    database::verify_format(&source, path)?;
    let mut copy = open_memory_connection(path)?;
    // A negative page count copies the whole database in one read transaction.
    let result = Backup::new(&source, &mut copy).and_then(|backup| backup.step(-1));
    match result.map_err(StoreError::from_sqlite(path))? {
        StepResult::Done => Ok(copy),
        _ => Err(StoreError::from_failed_lock_wait(path)),
    }
}

fn open_memory_connection(path: &Path) -> Result<Connection, StoreError> {
    let connection = Connection::open_in_memory().and_then(database::configure_connection);
    connection.map_err(StoreError::from_sqlite(path))
}

/// Opens `path` without creating the `-wal` and `-shm` files that SQLite normally requires.
fn open_source(path: &Path) -> Result<Connection, StoreError> {
    let has_file = |suffix| append_suffix(path, suffix).exists();
    let (parameters, locking_mode) = if !has_file("-wal") {
        ("immutable=1", "NORMAL")
    } else if has_file("-shm") {
        // A writer may be active through another mount, so this connection takes read locks.
        ("mode=ro", "NORMAL")
    } else {
        // Exclusive mode stores the WAL index on the heap, and `unix-none` skips its write lock.
        ("vfs=unix-none", "EXCLUSIVE")
    };
    let connection = database::open_read_only(path, parameters)?;
    connection
        .pragma_update(None, "locking_mode", locking_mode)
        .and_then(|()| database::configure_connection(connection))
        .map_err(StoreError::from_sqlite(path))
}
