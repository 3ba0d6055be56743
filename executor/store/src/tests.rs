use std::fs;
use std::path::Path;

use nexa_core::digest::Digest;
use nexa_core::error::Coded;
use rusqlite::Connection;

use crate::{HmacKey, Store, StoreError};

fn open_store(path: &Path, key_byte: u8) -> Result<Store, StoreError> {
    Store::open_with_key(path, HmacKey::from_bytes([key_byte; 32])?)
}

fn get_error_code<T>(result: Result<T, StoreError>) -> &'static str {
    result.err().expect("an error").code().as_str()
}

fn execute_raw_sql(path: &Path, sql: &str) {
    Connection::open(path).unwrap().execute_batch(sql).unwrap();
}

fn read_directory_files(directory: &Path) -> Vec<(std::path::PathBuf, Vec<u8>)> {
    let paths = fs::read_dir(directory)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = paths
        .filter(|path| path.is_file())
        .map(|path| (path.clone(), fs::read(path).unwrap()))
        .collect();
    files.sort();
    files
}

#[test]
fn object_is_addressed_by_digest_and_verified_on_read() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("a b?#%é/state.sqlite3");
    let store = open_store(&path, 1).unwrap();
    let digest = store
        .write(|db| db.put_object("note", &["é", "x"]))
        .unwrap();
    assert_eq!(digest, Digest::from_value(&["é", "x"]));
    assert_eq!(
        store
            .read(|db| db.find_object_by_prefix("note", &digest.to_string()[..6]))
            .unwrap(),
        digest
    );
    assert_eq!(
        get_error_code(store.read(|db| db.get_bytes("other", digest))),
        "object_missing"
    );

    execute_raw_sql(&path, "UPDATE objects SET body = '[]'");
    assert_eq!(
        get_error_code(store.read(|db| db.get_bytes("note", digest))),
        "object_corrupt"
    );
    store
        .write(|db| db.put_object("note", &["é", "x"]))
        .unwrap();
    assert_eq!(
        store
            .read(|db| db.get_object::<Vec<String>>("note", digest))
            .unwrap(),
        ["é", "x"]
    );
}

#[test]
fn rows_written_with_another_key_are_ignored() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("state.sqlite3");
    let other_user_store = open_store(&path, 1).unwrap();
    other_user_store
        .write(|db| db.append_entry("results", &true))
        .unwrap();
    other_user_store
        .write(|db| db.set_pointer("head", &7))
        .unwrap();

    let store = open_store(&path, 2).unwrap();
    assert_eq!(
        store
            .read(|db| db.get_last_entry::<bool>("results"))
            .unwrap(),
        None
    );
    assert_eq!(store.read(|db| db.get_pointer::<u8>("head")).unwrap(), None);
}

#[test]
fn reordered_entry_is_reported_as_corrupt() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("state.sqlite3");
    let store = open_store(&path, 1).unwrap();
    store.write(|db| db.append_entry("results", &true)).unwrap();
    store
        .write(|db| db.append_entry("results", &false))
        .unwrap();
    assert!(
        !store
            .read(|db| db.get_last_entry::<bool>("results"))
            .unwrap()
            .unwrap()
            .value
    );

    execute_raw_sql(&path, "UPDATE entries SET sequence = 3 WHERE sequence = 1");
    assert_eq!(
        get_error_code(store.read(|db| db.get_last_entry::<bool>("results"))),
        "object_corrupt"
    );
}

#[test]
fn corrupted_store_errors_include_its_path() {
    for sql in ["UPDATE entries SET body = '0'", "DROP TABLE entries"] {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("state.sqlite3");
        let store = open_store(&path, 1).unwrap();
        store.write(|db| db.append_entry("results", &true)).unwrap();
        execute_raw_sql(&path, sql);
        let error = store
            .read(|db| db.get_last_entry::<bool>("results"))
            .unwrap_err();
        assert!(
            error.to_string().contains(path.to_str().unwrap()),
            "{error}"
        );
    }
}

#[test]
fn conflicting_swap_rolls_back_the_transaction() {
    let directory = tempfile::tempdir().unwrap();
    let store = open_store(&directory.path().join("state.sqlite3"), 1).unwrap();
    store
        .write_durably(|db| db.swap_pointer("head", None, &1))
        .unwrap();
    let result = store.write(|db| {
        db.append_entry("events", &"moved")?;
        db.swap_pointer("head", Some(&0), &2)
    });
    assert_eq!(get_error_code(result), "revision_conflict");
    assert_eq!(
        store
            .read(|db| db.list_entries::<String>("events", 0))
            .unwrap(),
        []
    );
    assert_eq!(
        store.read(|db| db.list_pointers("he")).unwrap(),
        [("head".to_owned(), 1)]
    );
}

#[test]
fn non_store_and_newer_files_are_rejected_unmodified() {
    let directory = tempfile::tempdir().unwrap();
    let [text, foreign, newer] =
        ["text", "foreign", "newer"].map(|name| directory.path().join(name));
    fs::write(
        &text,
        "not a database, though long enough to have a header ".repeat(9),
    )
    .unwrap();
    execute_raw_sql(
        &foreign,
        "PRAGMA journal_mode = WAL; CREATE TABLE theirs (x)",
    );
    drop(open_store(&newer, 1).unwrap());
    execute_raw_sql(&newer, "PRAGMA user_version = 2");

    let before = read_directory_files(directory.path());
    for path in [&text, &foreign, &newer, directory.path()] {
        assert_eq!(
            get_error_code(open_store(path, 1)),
            "unsupported_schema",
            "{path:?}"
        );
    }
    assert_eq!(read_directory_files(directory.path()), before);
}

#[test]
fn concurrent_writers_create_and_share_one_store() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("state.sqlite3");
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                for _ in 0..10 {
                    let store = open_store(&path, 1).unwrap();
                    store
                        .write(|db| db.append_entry("log", &"x".repeat(5000)))
                        .unwrap();
                }
            });
        }
    });
    let entries = open_store(&path, 1)
        .unwrap()
        .read(|db| db.list_entries::<String>("log", 0));
    let sequences: Vec<_> = entries
        .unwrap()
        .iter()
        .map(|entry| entry.sequence)
        .collect();
    assert_eq!(sequences, (1..=80).collect::<Vec<_>>());
}

#[test]
fn lock_is_exclusive_until_dropped() {
    let directory = tempfile::tempdir().unwrap();
    let store = open_store(&directory.path().join("state.sqlite3"), 1).unwrap();
    let lock = store.try_lock("../program").unwrap();
    assert_eq!(
        get_error_code(store.try_lock("../program")),
        "operation_busy"
    );
    drop(lock);
    store.try_lock("../program").unwrap();
}
