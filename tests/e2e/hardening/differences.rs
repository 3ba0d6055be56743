//! Tests of `nexa diff`.

use nexa_tests::Project;
use serde_json::json;

use super::create_explicit_project;

fn create_committed_project() -> Project {
    let project = create_explicit_project(
        "cap(n: Int) -> Int",
        r#"example {"n": 1} -> 1"#,
        "def cap(n):\n    return min(n, 40)\n",
    );
    project.run_nexa(&["build"]).assert_success();
    let commit = [
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.com",
        "commit",
        "-qm",
        "Add cap",
    ];
    for arguments in [&["init", "-q"][..], &["add", "p.nx", "p.nx.lock"], &commit] {
        assert!(
            project
                .create_command("git")
                .args(arguments)
                .status()
                .unwrap()
                .success()
        );
    }
    project
}

#[test]
fn changed_code_shows_the_smallest_differing_input() {
    let project = create_committed_project();
    project
        .run_nexa(&["diff"])
        .assert_success()
        .assert_stdout_contains("The code is the same as in HEAD.");
    project.replace_text("p.nx", "40", "50");
    project.run_nexa(&["build"]).assert_success();
    project
        .run_nexa(&["diff"])
        .assert_success()
        .assert_stdout_contains("cap: the outcomes differ\n  cap(41): was 40, now 41\n");
}

#[test]
fn equivalent_code_and_changed_types_are_told_apart() {
    let project = create_committed_project();
    project.replace_text("p.nx", "min(n, 40)", "n if n < 40 else 40");
    project.run_nexa(&["build"]).assert_success();
    let goal = &project
        .run_nexa(&["diff", "--json"])
        .assert_success()
        .parse_json()["goals"][0];
    assert_eq!(
        (&goal["change"], &goal["differences"]),
        (&json!("code"), &json!([]))
    );
    project.replace_text("p.nx", "-> Int", "-> Int?");
    project.run_nexa(&["build"]).assert_success();
    assert_eq!(
        project.run_nexa(&["diff", "--json"]).parse_json()["goals"][0]["change"],
        "signature"
    );
}

#[test]
fn unknown_revision_or_option_is_an_error() {
    let project = create_committed_project();
    for revision in ["--against=nowhere", "--against=--batch"] {
        project
            .run_nexa(&["diff", revision])
            .assert_error_code("git_revision_invalid");
    }
}
