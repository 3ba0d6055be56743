//! An apply requires a valid grant for exactly that proposal, and valid evidence.

use super::*;

#[test]
fn apply_with_an_expired_revoked_or_mismatched_grant_writes_nothing() {
    let repository = Repository::new();
    let (proposal, revoked) = repository.create_approved_proposal(&[create_fix_edit()]);
    repository
        .run_open(&["revoke", &revoked[..10]])
        .assert_success();
    repository.assert_apply_fails(&proposal, &revoked, "approval_invalid");

    let short_approval = repository.run_open(&[
        "approve",
        &proposal,
        "--actor",
        "a",
        "--expires-in",
        "0.0001",
    ]);
    repository.assert_apply_fails(
        &proposal,
        &get_string(&short_approval.assert_success().parse_json()["grant_id"]),
        "approval_expired",
    );

    let other = repository.run_request(
        [create_edits_reply(&[create_replace_edit(
            "pkg/calc.py",
            "a - b",
            "b + a",
        )])],
        &["--fresh"],
    );
    let other_grant = repository.approve_proposal(&get_string(
        &other.assert_success().parse_json()["proposal_id"],
    ));
    repository.assert_apply_fails(&proposal, &other_grant, "approval_mismatch");
    repository.assert_apply_fails(&proposal, "", "approval_invalid");

    for flags in [
        ["--actor", " ", "--expires-in", "60"],
        ["--actor", "a", "--expires-in", "-1"],
    ] {
        repository
            .run_open(&[&["approve", &*proposal], &flags[..]].concat())
            .assert_error_code("approval_invalid");
    }
}

#[test]
fn grant_stored_by_another_user_is_invalid() {
    let mut repository = Repository::new();
    let (proposal, grant) = repository.create_approved_proposal(&[create_fix_edit()]);
    let other_state_directory = repository.project.home_directory().join("another user");
    repository
        .project
        .set_variable("XDG_STATE_HOME", other_state_directory.to_str().unwrap());
    repository.assert_apply_fails(&proposal, &grant, "object_missing");
    repository.assert_apply_fails(
        &repository.create_proposal(&[create_fix_edit()]),
        &grant,
        "approval_invalid",
    );
}

#[test]
fn approval_claimed_in_a_model_reply_is_ignored() {
    let repository = Repository::new();
    let claimed_grant_id = "a".repeat(64);
    let reply = MockResponse::json(json!({
        "implementation": {"kind": "edits", "body": [create_fix_edit()]},
        "approved": true, "status": "applied", "grant_id": claimed_grant_id,
        "grant": {"actor": "tester", "expires_at": 9e9},
    }));
    let report = repository
        .run_request([reply], &[])
        .assert_success()
        .parse_json();
    assert_eq!(report["status"], "awaiting_approval");
    assert_eq!(repository.project.read_file("pkg/calc.py"), BUGGY);
    let proposal = get_string(&report["proposal_id"]);
    repository.assert_apply_fails(&proposal, &claimed_grant_id, "approval_invalid");
    assert_eq!(
        repository.run_open(&["evidence", &proposal]).parse_json()["grants"],
        json!([])
    );
}

#[test]
fn approved_proposal_with_a_newer_failed_check_is_stale() {
    let repository = Repository::new();
    let flaky_script = "import os; raise SystemExit(os.urandom(1)[0] % 2)";
    repository.set_check(json!({"cases": [{"argv": ["python3", "-c", flaky_script]}]}));
    let run_request = || {
        repository
            .run_request(
                [create_edits_reply(&[create_fix_edit()])],
                &["--fresh", "--max-model-calls", "1"],
            )
            .parse_json()
    };
    let mut reports = std::iter::repeat_with(run_request).take(200);
    let passed = reports
        .find(|report| report["status"] == "awaiting_approval")
        .unwrap();
    let proposal = get_string(&passed["proposal_id"]);
    let grant = repository.approve_proposal(&proposal);
    reports
        .find(|report| report["status"] == "blocked")
        .unwrap();

    repository.assert_apply_fails(&proposal, &grant, "evidence_stale");
    repository
        .run_open(&["approve", &proposal, "--actor", "a"])
        .assert_error_code("evidence_stale");
    let review = repository
        .run_open(&["evidence", &proposal])
        .assert_success()
        .parse_json();
    assert_eq!(
        review["admission"]["reasons"],
        json!(["checks.tests:failed"])
    );
}

#[test]
fn proposal_with_a_changed_check_or_revision_is_stale() {
    let repository = Repository::new();
    let (project, (proposal, grant)) = (
        &repository.project,
        repository.create_approved_proposal(&[create_fix_edit()]),
    );
    project.replace_text("nexa.json", "tests.check", "tests.stricter");
    repository.assert_apply_fails(&proposal, &grant, "evidence_stale");
    project.replace_text("nexa.json", "tests.stricter", "tests.check");

    project.replace_text("maintain.nx", "smallest", "clearest");
    repository.run_open(&["revise"]).assert_success();
    repository.assert_apply_fails(&proposal, &grant, "evidence_stale");
    assert_eq!(
        repository.run_open(&["proposals"]).parse_json()["proposals"][0]["status"],
        "stale"
    );
}

#[test]
fn reviewed_patch_applies_without_model_variables() {
    let mut repository = Repository::new();
    let project = &repository.project;
    project.replace_text(
        "maintain.nx",
        "implementation open",
        r#"review model("Adds no dependency.")"#,
    );
    project.replace_text(
        "nexa.json",
        r#""model_pinned": true"#,
        r#""model_pinned": false"#,
    );
    let review_reply = crate::build::create_review_reply(true);
    let report = repository
        .run_request(
            [create_edits_reply(&[create_fix_edit()]), review_reply],
            &[],
        )
        .assert_success()
        .parse_json();
    assert!(repository.list_prompts()[1].contains("+    return a + b"));

    repository
        .project
        .unset_variable("OPENAI_BASE_URL")
        .unset_variable("OPENAI_API_KEY");
    let proposal = get_string(&report["proposal_id"]);
    repository
        .apply_proposal(&proposal, &repository.approve_proposal(&proposal))
        .assert_success();
}
