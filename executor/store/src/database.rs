//! Creates the database file, and validates an existing file's header before opening it.

use std::fs;
use std::path::{Path, PathBuf};

use nexa_fs::{WriteOptions, write_atomic};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags};
use tracing::{debug, info};
use url::Url;

use crate::lock_wait::create_busy_handler;
use crate::{OperationLock, StoreError};

/// "NXA1" in ASCII.
pub const APPLICATION_ID: i32 = 0x4E58_4131;
pub const FORMAT_VERSION: i32 = 1;

/// Opens the store at `path` for writing. A missing or empty file is created first.
pub fn open_database(path: &Path) -> Result<Connection, StoreError> {
    if !has_content(path) {
        create_database(path)?;
    }
    debug!(?path, "opening the store");
    check_header(path)?;
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags).and_then(configure_connection);
    let connection = connection.map_err(StoreError::from_sqlite(path))?;
    // `check_header` misses a format upgrade that is still only in the write-ahead log.
    verify_format(&connection, path)?;
    set_synchronous(&connection, "NORMAL").map_err(StoreError::from_sqlite(path))?;
    Ok(connection)
}

/// Applies the lock timeout and the security settings that every connection needs.
pub fn configure_connection(mut connection: Connection) -> rusqlite::Result<Connection> {
    connection.busy_handler(Some(create_busy_handler()))?;
    // The store may come from a cloned repository, so its schema is untrusted.
    connection.pragma_update(None, "trusted_schema", false)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
    Ok(connection)
}

pub fn set_synchronous(connection: &Connection, level: &str) -> rusqlite::Result<()> {
    connection.pragma_update(None, "synchronous", level)
}

pub fn create_schema(connection: &Connection) -> rusqlite::Result<()> {
    connection.pragma_update(None, "application_id", APPLICATION_ID)?;
    connection.pragma_update(None, "user_version", FORMAT_VERSION)?;
    connection.execute_batch(include_str!("schema.sql"))
}

/// Returns the path of a companion file, such as the write-ahead log for the `suffix` `-wal`.
pub fn append_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut path = path.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}

/// Returns whether `path` exists and is not an empty regular file.
pub fn has_content(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|metadata| metadata.len() > 0 || !metadata.is_file())
}

/// Creates the store atomically, so that no reader sees it without its application id and schema.
fn create_database(path: &Path) -> Result<(), StoreError> {
    let directory = nexa_fs::get_parent_directory(path);
    let _creation_lock = OperationLock::acquire_blocking(path, "creation")?;
    if has_content(path) {
        return Ok(());
    }
    info!(?path, "creating the store");
    if directory.ends_with(".nexa") {
        let gitignore_path = directory.join(".gitignore");
        if gitignore_path.symlink_metadata().is_err() {
            write_atomic(&gitignore_path, "*\n", WriteOptions::USER_FILE)
                .map_err(StoreError::from_io(&gitignore_path))?;
        }
    }
    let temporary_file =
        tempfile::NamedTempFile::new_in(directory).map_err(StoreError::from_io(directory))?;
    initialize_file(temporary_file.path()).map_err(StoreError::from_sqlite(path))?;
    temporary_file
        .as_file()
        .sync_all()
        .map_err(StoreError::from_io(path))?;
    temporary_file
        .persist(path)
        .map_err(|persist_error| StoreError::from_io(path)(persist_error.error))?;
    Ok(())
}

fn initialize_file(path: &Path) -> rusqlite::Result<()> {
    let connection = Connection::open(path)?;
    set_synchronous(&connection, "OFF")?;
    connection.pragma_update(None, "journal_mode", "OFF")?;
    create_schema(&connection)?;
    connection.pragma_update(None, "journal_mode", "WAL")?;
    connection.close().map_err(|(_, error)| error)
}

/// Opens `path` read-only, with the SQLite URI `parameters`.
pub fn open_read_only(path: &Path, parameters: &str) -> Result<Connection, StoreError> {
    debug!(?path, parameters, "opening the store read-only");
    let uri = Url::from_file_path(path).ok().filter(|_| path.is_file());
    let mut uri = uri.ok_or_else(|| StoreError::NotAStore { path: path.into() })?;
    uri.set_query(Some(parameters));
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    Connection::open_with_flags(uri.as_str(), flags).map_err(StoreError::from_sqlite(path))
}

/// Checks that `path` is a store. An immutable connection takes no locks and replays no journal,
/// so a foreign file stays unchanged.
pub fn check_header(path: &Path) -> Result<(), StoreError> {
    let connection = open_read_only(path, "immutable=1")?;
    // While another process checkpoints, the header can count pages that are not written yet.
    // SQLite tolerates that only with a writable schema, which is harmless on a read-only
    // connection.
    connection
        .set_db_config(DbConfig::SQLITE_DBCONFIG_WRITABLE_SCHEMA, true)
        .map_err(StoreError::from_sqlite(path))?;
    verify_format(&connection, path)
}

pub fn verify_format(connection: &Connection, path: &Path) -> Result<(), StoreError> {
    let read_pragma =
        |pragma| connection.pragma_query_value(None, pragma, |row| row.get::<_, i32>(0));
    match read_pragma("application_id") {
        Ok(APPLICATION_ID) => {}
        Err(error) if error.sqlite_error_code() != Some(ErrorCode::NotADatabase) => {
            return Err(StoreError::from_sqlite(path)(error));
        }
        Ok(_) | Err(_) => return Err(StoreError::NotAStore { path: path.into() }),
    }
    match read_pragma("user_version").map_err(StoreError::from_sqlite(path))? {
        FORMAT_VERSION => Ok(()),
        version if version > FORMAT_VERSION => Err(StoreError::NewerFormat {
            path: path.into(),
            version,
        }),
        _ => Err(StoreError::NotAStore { path: path.into() }),
    }
}
