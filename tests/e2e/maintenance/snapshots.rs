//! Which files of a git repository the checks see.

use std::os::unix::fs::symlink;

use super::*;

#[test]
fn tracked_file_is_included_although_an_ignore_rule_matches() {
    let repository = Repository::new();
    repository
        .project
        .write_file(".gitignore", "data/\n*.pem\n")
        .write_file("data/tracked.txt", "")
        .write_file("data/untracked.txt", "")
        .write_file("server.pem", "");
    repository.run_git(&["add", "--force", "data/tracked.txt", "server.pem"]);
    repository.set_check(
        json!({"cases": [{"argv": ["ls", "data"], "expected_output": "tracked.txt\n"}]}),
    );
    let proposal = repository.create_proposal(&[create_fix_edit()]);
    let review = repository.run_open(&["evidence", &proposal]).parse_json();
    for (path, reason) in [
        ("data/untracked.txt", "ignored"),
        ("server.pem", "credential"),
        ("nexa.json", "nexa_file"),
        (".git", "protected_name"),
    ] {
        let entry = json!({"path": path, "reason": reason});
        assert!(
            review["excluded_files"]
                .as_array()
                .unwrap()
                .contains(&entry),
            "{entry} in {review}"
        );
    }
}

#[test]
fn symlink_inside_the_repository_is_included_and_must_not_change_before_apply() {
    let repository = Repository::new();
    let project = &repository.project;
    project
        .write_file("data/v2.txt", "two\n")
        .write_file(".env", "secret\n");
    symlink("v2.txt", project.path("data/current.txt")).unwrap();
    symlink(project.path("data"), project.path("absolute")).unwrap();
    symlink(".env", project.path("settings")).unwrap();
    let script = "cat data/current.txt absolute/v2.txt; test ! -e settings";
    repository.set_check(
        json!({"cases": [{"argv": ["sh", "-c", script], "expected_output": "two\ntwo\n"}]}),
    );
    let (proposal, grant) = repository.create_approved_proposal(&[create_fix_edit()]);

    fs::remove_file(project.path("data/current.txt")).unwrap();
    symlink("../pkg/calc.py", project.path("data/current.txt")).unwrap();
    repository.assert_apply_fails(&proposal, &grant, "workspace_conflict");
}

#[test]
fn patch_larger_than_a_command_overlay_is_checked() {
    let repository = Repository::new();
    repository
        .project
        .write_file("large.txt", format!("old\n{}", "line\n".repeat(300_000)));
    repository.set_check(
        json!({"cases": [{"argv": ["head", "-1", "large.txt"], "expected_output": "new\n"}]}),
    );
    repository.create_proposal(&[create_replace_edit("large.txt", "old", "new")]);
}
