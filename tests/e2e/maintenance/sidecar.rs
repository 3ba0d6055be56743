//! Repository changes over HTTP, where a build token cannot approve.

use nexa_tests::sidecar::{Sidecar, compile_plan};
use reqwest::Method;

use super::*;

fn create_change_request(repository: &Repository) -> Value {
    let plan = compile_plan(&repository.project.read_file("maintain.nx"));
    json!({"plan": plan, "request": REQUEST, "include": ["pkg"], "read": ["."]})
}

#[test]
fn approve_and_undo_over_http_require_the_approval_token() {
    let repository = Repository::new();
    repository
        .model
        .push_reply(create_edits_reply(&[create_fix_edit()]));
    let sidecar = Sidecar::start(&repository.project, &["--open", "--repository", "."]);
    let job = sidecar.start_job("/v1/changes", &create_change_request(&repository));
    let job_result = sidecar.wait_for_job(&job);
    assert_eq!(
        job_result["report"]["status"], "awaiting_approval",
        "{job_result}"
    );
    assert!(
        sidecar
            .get(&format!("{job}/events"))
            .text
            .contains("baseline_checked")
    );

    let proposal = format!(
        "/v1/proposals/{}",
        get_string(&job_result["report"]["proposal_id"])
    );
    let review = sidecar.get(&proposal).assert_ok();
    assert_eq!(review["repository"], "my projét");
    assert_eq!(review["admission"]["accepted"], true);
    let [approve, apply, undo] =
        ["approve", "apply", "undo"].map(|verb| format!("{proposal}/{verb}"));
    let actor = json!({"actor": "tester"});
    sidecar
        .post(&approve, &actor)
        .assert_error(403, "approval_forbidden");
    sidecar
        .post(&apply, &json!({"grant": "00"}))
        .assert_error(422, "approval_invalid");
    assert_eq!(repository.project.read_file("pkg/calc.py"), BUGGY);

    let token = sidecar.fetch_approval_token();
    let post_with_approval_token = |path| {
        sidecar.send_request(
            sidecar
                .create_request(Method::POST, path)
                .bearer_auth(&token)
                .json(&actor),
        )
    };
    let grant = post_with_approval_token(&approve).assert_ok()["grant_id"].clone();
    assert_eq!(
        sidecar.post(&apply, &json!({"grant": grant})).assert_ok()["state"],
        "applied"
    );
    assert_eq!(repository.project.read_file("pkg/calc.py"), FIXED);
    assert_eq!(
        sidecar.get("/v1/proposals").assert_ok()[0]["status"],
        "applied"
    );
    sidecar
        .post(&undo, &json!({}))
        .assert_error(403, "approval_forbidden");
    post_with_approval_token(&undo).assert_ok();
    sidecar
        .post(
            &format!("/v1/grants/{}/revoke", get_string(&grant)),
            &json!({}),
        )
        .assert_ok();
    sidecar
        .post(&apply, &json!({"grant": grant}))
        .assert_error(422, "approval_invalid");
    assert_eq!(repository.project.read_file("pkg/calc.py"), BUGGY);
}

#[test]
fn http_client_cannot_access_ignored_files_or_other_repositories() {
    let repository = Repository::new();
    let project = &repository.project;
    project
        .write_file("other/.gitignore", "local.txt\n")
        .write_file("other/local.txt", "hunter2");
    let other_report = repository
        .run_request([create_edits_reply(&[create_fix_edit()])], &[])
        .assert_success()
        .parse_json();
    let sidecar = Sidecar::start(project, &["--repository", "other"]);

    for (read, code) in [
        ("local.txt", "snapshot_scope"),
        ("../pkg", "unsafe_path"),
        ("/etc", "unsafe_path"),
    ] {
        let mut request = create_change_request(&repository);
        request["read"] = json!([read]);
        let job_result = sidecar.wait_for_job(&sidecar.start_job("/v1/changes", &request));
        assert_eq!(job_result["failure"]["error"], code);
    }
    let mut request = create_change_request(&repository);
    request["repository"] = json!("..");
    sidecar
        .post("/v1/changes", &request)
        .assert_error(404, "name_unknown");

    assert_eq!(sidecar.get("/v1/proposals").assert_ok(), json!([]));
    sidecar
        .get(&format!(
            "/v1/proposals/{}",
            get_string(&other_report["proposal_id"])
        ))
        .assert_error(404, "object_missing");
    let activity = sidecar.get(&format!(
        "/v1/activities/{}",
        get_string(&other_report["activity_id"])
    ));
    assert_eq!(activity.assert_ok()["result"], json!(null));
}

#[test]
fn proposal_is_revised_and_rejected_over_http() {
    let repository = Repository::new();
    let first_id = repository.create_proposal(&[create_fix_edit()]);
    repository
        .model
        .push_reply(create_edits_reply(&[create_write_edit(
            "NEWS",
            Some("Fixed.\n"),
        )]));
    let sidecar = Sidecar::start(&repository.project, &["--repository", "."]);
    let started = sidecar.post(
        &format!("/v1/proposals/{first_id}/revise"),
        &json!({"request": "Add news"}),
    );
    let job_id = get_string(&started.assert_status(202).parse_json()["id"]);
    let job_result = sidecar.wait_for_job(&format!("/v1/changes/{job_id}"));
    let revision = format!(
        "/v1/proposals/{}",
        get_string(&job_result["report"]["proposal_id"])
    );
    let review = sidecar.get(&revision).assert_ok();
    assert_eq!(
        (&review["paths"], &review["revises"]),
        (&json!(["NEWS", "pkg/calc.py"]), &json!(first_id))
    );
    let summary = sidecar
        .post(&format!("{revision}/reject"), &json!({}))
        .assert_ok();
    assert_eq!(
        (&summary["status"], &summary["repository"]),
        (&json!("rejected"), &json!("my projét"))
    );
}
