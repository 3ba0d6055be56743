//! Revising and rejecting a proposal.

use super::*;

fn run_revise(repository: &Repository, proposal: &str, edits: &[Value]) -> Output {
    repository.model.push_reply(create_edits_reply(edits));
    repository.run_open(&["revise", proposal, "--request", "Swap the operands"])
}

fn create_swap_edit() -> Value {
    create_replace_edit("pkg/calc.py", "a + b", "b + a")
}

#[test]
fn revision_continues_from_the_patch_and_replaces_its_proposal() {
    let repository = Repository::new();
    let (first, grant) = repository.create_approved_proposal(&[
        create_fix_edit(),
        create_write_edit("NEWS", Some("Fixed.\n")),
    ]);
    let report = run_revise(&repository, &first[..12], &[create_swap_edit()])
        .assert_success()
        .parse_json();
    let prompt = repository.list_prompts().pop().unwrap();
    for text in [REQUEST, "Revision: Swap the operands", "+    return a + b"] {
        assert!(prompt.contains(text), "{text}\n{prompt}");
    }
    assert_eq!(report["result"]["basis"], "verified");
    assert_eq!(
        repository.list_statuses(),
        ["awaiting_approval", "superseded"]
    );
    repository.assert_apply_fails(&first, &grant, "proposal_closed");

    let second = get_string(&report["proposal_id"]);
    repository
        .apply_proposal(&second, &repository.approve_proposal(&second))
        .assert_success();
    assert_eq!(
        repository.project.read_file("pkg/calc.py"),
        FIXED.replace("a + b", "b + a")
    );
    assert_eq!(repository.project.read_file("NEWS"), "Fixed.\n");
}

#[test]
fn revision_keeps_the_selection_and_a_failed_one_leaves_the_proposal_open() {
    let repository = Repository::new();
    let output = repository.run_request(
        [create_edits_reply(&[create_fix_edit()])],
        &["--include", "pkg", "--read", "tests"],
    );
    let proposal = get_string(&output.assert_success().parse_json()["proposal_id"]);
    run_revise(
        &repository,
        &proposal,
        &[create_write_edit("NEWS", Some("x"))],
    )
    .assert_exit_code(1);
    assert!(
        repository
            .list_prompts()
            .pop()
            .unwrap()
            .contains("outside the files that may be changed")
    );
    repository
        .run_open(&["revise", &proposal, "--request", " "])
        .assert_error_code("maintenance_input");
    repository.project.write_file("pkg/calc.py", "# Mine.\n");
    run_revise(&repository, &proposal, &[]).assert_error_code("workspace_conflict");
    assert_eq!(repository.list_statuses(), ["awaiting_approval"]);
}

#[test]
fn applied_proposal_is_revised_but_not_rejected() {
    let repository = Repository::new();
    let (proposal, grant) = repository.create_approved_proposal(&[create_fix_edit()]);
    repository
        .apply_proposal(&proposal, &grant)
        .assert_success();
    repository
        .run_open(&["reject", &proposal])
        .assert_error_code("proposal_closed");
    run_revise(&repository, &proposal, &[create_swap_edit()])
        .assert_success()
        .assert_stdout_contains("-    return a + b");
    assert_eq!(repository.list_statuses(), ["awaiting_approval", "applied"]);
}

#[test]
fn rejected_proposal_is_not_approved_applied_or_revised_and_is_cleared() {
    let repository = Repository::new();
    let (proposal, grant) = repository.create_approved_proposal(&[create_fix_edit()]);
    for _ in 0..2 {
        assert_eq!(
            repository
                .run_open(&["reject", &proposal])
                .assert_success()
                .parse_json()["status"],
            "rejected"
        );
    }
    repository.assert_apply_fails(&proposal, &grant, "proposal_closed");
    repository
        .run_open(&["approve", &proposal, "--actor", "tester"])
        .assert_error_code("proposal_closed");
    run_revise(&repository, &proposal, &[]).assert_error_code("proposal_closed");
    let report = repository
        .run_open(&["clear", "--older-than", "0"])
        .assert_success()
        .parse_json();
    assert_eq!(report["proposals"], 1);
}
