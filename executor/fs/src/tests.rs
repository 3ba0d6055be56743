use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;

fn get_mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn write_preserves_the_mode_of_an_existing_file() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("script");
    fs::write(&path, "old").unwrap();
    fs::set_permissions(&path, Permissions::from_mode(0o750)).unwrap();
    write_atomic(&path, "new", WriteOptions::USER_FILE).unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), "new");
    assert_eq!(get_mode(&path), 0o750);
}

#[test]
fn write_applies_the_umask_to_a_new_file() {
    let directory = tempfile::tempdir().unwrap();
    let [reference, path] = ["reference", "a/b/new"].map(|name| directory.path().join(name));
    fs::write(&reference, "").unwrap();
    write_atomic(&path, "new", WriteOptions::CACHE_FILE).unwrap();
    assert_eq!(get_mode(&path), get_mode(&reference));
}

#[test]
fn private_write_restricts_only_the_file_and_its_directory() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("home/state/token");
    write_atomic(&path, "first", WriteOptions::PRIVATE_FILE).unwrap();
    fs::set_permissions(&path, Permissions::from_mode(0o644)).unwrap();
    write_atomic(&path, "second", WriteOptions::PRIVATE_FILE).unwrap();
    assert_eq!(get_mode(&path), 0o600);
    assert_eq!(get_mode(get_parent_directory(&path)), 0o700);
    let [ancestor, reference] = ["home", "reference"].map(|name| directory.path().join(name));
    fs::create_dir(&reference).unwrap();
    assert_eq!(get_mode(&ancestor), get_mode(&reference));
}

#[test]
fn write_replaces_a_symlink_and_leaves_its_target_unchanged() {
    let directory = tempfile::tempdir().unwrap();
    let [target, link] = ["target", "link"].map(|name| directory.path().join(name));
    fs::write(&target, "old").unwrap();
    symlink(&target, &link).unwrap();
    write_atomic(&link, "new", WriteOptions::USER_FILE).unwrap();
    assert_eq!(fs::read_to_string(&link).unwrap(), "new");
    assert_eq!(fs::read_to_string(&target).unwrap(), "old");
}

#[test]
fn write_without_overwrite_fails_and_leaves_no_temporary_file() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("key");
    let options = WriteOptions {
        overwrite: false,
        ..WriteOptions::PRIVATE_FILE
    };
    write_atomic(&path, "first", options).unwrap();
    let error = write_atomic(&path, "second", options).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::AlreadyExists);
    assert_eq!(fs::read_to_string(&path).unwrap(), "first");
    assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 1);
}

#[test]
fn read_accepts_the_limit_and_rejects_unbounded_input() {
    assert_eq!(read_bytes(&b"abc"[..], 3).unwrap(), b"abc");
    for (max_bytes, limit) in [(3, "3 bytes"), (1 << 20, "1 MiB")] {
        let error = read_bytes(io::repeat(0), max_bytes).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::FileTooLarge);
        assert_eq!(error.to_string(), format!("it is larger than {limit}"));
    }
}

#[test]
fn read_text_rejects_invalid_utf8() {
    let error = read_text(&b"caf\xe9"[..], 10).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidData);
}

#[test]
fn generated_ids_are_distinct_and_have_32_digits() {
    let [first, second] = [(); 2].map(|()| generate_id().unwrap());
    assert_eq!(hex::decode(&first).unwrap().len(), 16);
    assert_ne!(first, second);
}

#[test]
fn parent_directory_is_never_empty() {
    for (path, expected) in [("a", "."), ("a/b", "a"), ("/a", "/"), ("/", "/")] {
        assert_eq!(get_parent_directory(Path::new(path)), Path::new(expected));
    }
}

#[test]
fn truncation_counts_characters_not_bytes() {
    assert_eq!(truncate_chars("é🙂x", 2), "é🙂");
    assert_eq!(truncate_chars("é", 2), "é");
}
