//! Applying and undoing an approved patch, and clearing its records.

use std::os::unix::fs::symlink;

use super::*;

#[test]
fn apply_writes_the_same_bytes_as_git_apply_and_undo_restores_them() {
    let repository = Repository::new();
    let project = &repository.project;
    project
        .write_file("dos.txt", "one\r\ntwo\r\n")
        .write_file("bare.txt", "no newline")
        .write_file("bin/run.sh", "#!/bin/sh\necho old\n")
        .write_file("données/été 1.txt", "\u{feff}été\n")
        .write_file("old.txt", "gone\n");
    repository.set_mode("bin/run.sh", 0o750);
    let (proposal, grant) = repository.create_approved_proposal(&[
        create_fix_edit(),
        create_replace_edit("dos.txt", "one\ntwo", "one\nand\ntwo"),
        create_replace_edit("bare.txt", "no", "still no"),
        create_replace_edit("bin/run.sh", "old", "new"),
        create_replace_edit("données/été 1.txt", "été", "hiver"),
        create_write_edit("old.txt", None),
        create_write_edit("new/deep/新.py", Some("x = 1\n")),
    ]);
    repository.run_git(&["add", "."]);
    repository.run_git(&["commit", "--quiet", "--message", "Start"]);
    let before = repository.read_files();
    let mut expected = before.clone();
    expected.remove("old.txt");
    expected.insert("new/deep/新.py".into(), (0o644, b"x = 1\n".into()));
    for (path, content) in [
        ("pkg/calc.py", FIXED),
        ("dos.txt", "one\r\nand\r\ntwo\r\n"),
        ("bare.txt", "still no newline"),
        ("bin/run.sh", "#!/bin/sh\necho new\n"),
        ("données/été 1.txt", "\u{feff}hiver\n"),
    ] {
        expected.get_mut(path).unwrap().1 = content.into();
    }

    let journal = repository
        .apply_proposal(&proposal[..8], &grant[..8])
        .assert_success()
        .parse_json();
    assert_eq!(
        (&journal["state"], repository.read_files()),
        (&json!("applied"), expected.clone())
    );
    for backup in journal["preserved"].as_array().unwrap() {
        let original = fs::read(project.path(&get_string(&backup["recovery_path"]))).unwrap();
        assert_eq!(original, before[&get_string(&backup["path"])].1);
    }
    assert_eq!(
        repository
            .apply_proposal(&proposal, &grant)
            .assert_success()
            .parse_json(),
        journal
    );

    // If the diff matches the written files, applying it to the index leaves a clean work tree.
    project.write_file(
        "../patch.diff",
        repository
            .run_open(&["diff", &proposal])
            .assert_success()
            .stdout,
    );
    repository.run_git(&["apply", "--cached", "../patch.diff"]);
    repository.run_git(&["commit", "--quiet", "--message", "Patch"]);
    assert_eq!(repository.run_git(&["status", "--porcelain"]), "");

    assert_eq!(
        repository
            .run_open(&["undo", &proposal])
            .assert_success()
            .parse_json()["state"],
        "undone"
    );
    assert_eq!(repository.read_files(), before);
    assert!(!project.path("new").exists());
    repository.assert_apply_fails(&proposal, &grant, "approval_invalid");
    repository
        .apply_proposal(&proposal, &repository.approve_proposal(&proposal))
        .assert_success();
    assert_eq!(repository.read_files(), expected);
}

#[test]
fn backups_with_an_external_store_are_ignored_by_git() {
    let repository = Repository::new();
    let state = ["--state", "../state.sqlite3"];
    let run_open_with_state = |arguments: &[&str]| {
        repository
            .run_open(&[arguments, &state].concat())
            .assert_success()
            .parse_json()
    };
    let proposal = get_string(
        &repository
            .run_request([create_edits_reply(&[create_fix_edit()])], &state)
            .assert_success()
            .parse_json()["proposal_id"],
    );
    repository.run_git(&["add", "."]);
    let grant =
        get_string(&run_open_with_state(&["approve", &proposal, "--actor", "a"])["grant_id"]);
    run_open_with_state(&["apply", &proposal, "--grant", &grant]);
    assert_eq!(
        repository.run_git(&["ls-files", "--others", "--exclude-standard"]),
        ""
    );
}

#[test]
fn apply_after_a_file_was_edited_reports_a_conflict() {
    let repository = Repository::new();
    let project = &repository.project;
    let (proposal, grant) = repository.create_approved_proposal(&[
        create_fix_edit(),
        create_write_edit("NEWS", Some("Fixed.\n")),
    ]);
    for (path, original) in [
        ("pkg/calc.py", Some(BUGGY)),
        ("tests/check.py", Some(TEST)),
        ("NEWS", None),
    ] {
        project.write_file(path, "mine\n");
        repository.assert_apply_fails(&proposal, &grant, "workspace_conflict");
        match original {
            Some(original) => fs::write(project.path(path), original).unwrap(),
            None => fs::remove_file(project.path(path)).unwrap(),
        }
    }
    let mode = repository.read_files()["pkg/calc.py"].0;
    repository.set_mode("pkg/calc.py", 0o755);
    repository.assert_apply_fails(&proposal, &grant, "workspace_conflict");
    repository.set_mode("pkg/calc.py", mode);
    repository
        .run_open(&["recover", &proposal])
        .assert_error_code("apply_missing");
    repository
        .apply_proposal(&proposal, &grant)
        .assert_success();
}

#[test]
fn apply_after_a_path_became_a_symlink_does_not_follow_it() {
    for swapped in ["pkg/calc.py", "pkg", "docs", ".nexa/preserved"] {
        let repository = Repository::new();
        let project = &repository.project;
        let (proposal, grant) = repository.create_approved_proposal(&[
            create_fix_edit(),
            create_write_edit("docs/a.txt", Some("a")),
        ]);
        project
            .write_file("../outside/pkg/calc.py", BUGGY)
            .write_file("../outside/docs/x", "");
        project.write_file("../outside/.nexa/preserved/x", "");
        let outside = project.path("../outside");
        let before = read_directory_files(&outside);
        if project.path(swapped).exists() {
            fs::rename(project.path(swapped), project.path("../moved")).unwrap();
        }
        symlink(outside.join(swapped), project.path(swapped)).unwrap();

        let code = if swapped.starts_with(".nexa") {
            "repository_unavailable"
        } else {
            "workspace_conflict"
        };
        repository.assert_apply_fails(&proposal, &grant, code);
        assert_eq!(read_directory_files(&outside), before);
        assert_eq!(read_directory_files(&outside.join(".nexa")).len(), 1);
        assert!(project.path(swapped).is_symlink());
    }
}

#[test]
fn undo_after_a_patched_file_was_edited_changes_nothing() {
    let repository = Repository::new();
    let (proposal, grant) = repository.create_approved_proposal(&[
        create_write_edit("NEWS", Some("Fixed.\n")),
        create_fix_edit(),
    ]);
    repository
        .apply_proposal(&proposal, &grant)
        .assert_success();
    repository
        .project
        .replace_text("pkg/calc.py", "a + b", "a + b  # mine");
    let edited = repository.read_files();
    repository
        .run_open(&["undo", &proposal])
        .assert_error_code("workspace_conflict");
    assert_eq!(
        repository
            .run_open(&["recover", &proposal])
            .assert_success()
            .parse_json()["state"],
        "conflict"
    );
    assert_eq!(repository.read_files(), edited);
}

#[test]
fn clear_retains_recent_approved_and_undoable_proposals() {
    let repository = Repository::new();
    let (proposal, grant) = repository.create_approved_proposal(&[create_fix_edit()]);
    let clear = |extra_arguments: &[&str]| {
        repository
            .run_open(&[&["clear", "--older-than", "0"], extra_arguments].concat())
            .assert_success()
    };
    let empty_report = json!({"activities": 0, "proposals": 0, "kept": []});
    assert_eq!(
        repository
            .run_open(&["clear"])
            .assert_success()
            .parse_json(),
        empty_report
    );
    assert_eq!(
        clear(&[])
            .assert_stdout_contains("a valid grant")
            .parse_json()["activities"],
        1
    );

    let journal = repository
        .apply_proposal(&proposal, &grant)
        .assert_success()
        .parse_json();
    let original = get_string(&journal["preserved"][0]["recovery_path"]);
    clear(&[]).assert_stdout_contains("--originals");
    // An editor that had the file open goes on writing to the original.
    repository.project.write_file(&original, "mine\n");
    clear(&["--originals"]).assert_stdout_contains("contains an edit");
    repository.project.write_file(&original, BUGGY);
    assert_eq!(clear(&["--originals"]).parse_json()["proposals"], 1);
    assert!(
        !repository
            .project
            .path(&get_string(&journal["vault"]))
            .exists()
    );
    assert_eq!(repository.project.read_file("pkg/calc.py"), FIXED);
    repository
        .run_open(&["undo", &proposal])
        .assert_error_code("object_missing");
    repository
        .run_open(&["revoke", &grant])
        .assert_error_code("approval_invalid");
}
