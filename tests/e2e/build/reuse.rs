//! Cached candidates and evidence are reused exactly while they are valid.

use serde_json::json;

use super::{
    CORRECT_CODE, INCORRECT_CODE, LOCK, SOURCE, change_environment, create_built_sum_project,
    create_code_reply, create_review_reply, create_sum_project, forbid_sandboxes,
};

#[test]
fn unchanged_build_runs_nothing_and_does_not_write_the_lockfile() {
    let (mut project, model) = create_built_sum_project();
    let written = || {
        std::fs::metadata(project.path(LOCK))
            .unwrap()
            .modified()
            .unwrap()
    };
    let before = written();
    project.run_nexa(&["build"]).assert_success();
    assert_eq!(written(), before);
    forbid_sandboxes(&mut project);
    project
        .run_nexa(&["build"])
        .assert_success()
        .assert_stderr_contains("0 model calls");
    project.run_nexa(&["build", "--locked"]).assert_success();
    project
        .run_nexa(&["build", "--fresh"])
        .assert_error_code("executor_unavailable");
    assert_eq!(model.get_requests().len(), 2);
}

#[test]
fn deleted_lockfile_is_rebuilt_from_the_store() {
    let (project, model) = create_built_sum_project();
    let lock = project.read_file(LOCK);
    std::fs::remove_file(project.path(LOCK)).unwrap();
    project.run_nexa(&["build"]).assert_success();
    assert_eq!(
        (project.read_file(LOCK), model.get_requests().len()),
        (lock, 2)
    );
}

#[test]
fn change_invalidates_only_dependent_evidence() {
    type Change = fn(&mut serde_json::Value);
    let changes: [(Change, [bool; 3], &str); 5] = [
        (
            |environment| environment["checks"][0]["cases"][0]["input"] = json!({}),
            [false, true, false],
            "its cases",
        ),
        (
            |environment| environment["limits"] = json!({"memory_mib": 200}),
            [true, true, false],
            "its limits",
        ),
        (
            |environment| environment["model"] = json!("another"),
            [false, false, true],
            "attested review",
        ),
        (
            |environment| environment["dependencies"] = json!([{"name": "tax", "digest": "2"}]),
            [true, true, true],
            "`tax` changed",
        ),
        (
            |environment| environment["model_pinned"] = json!(true),
            [false, false, false],
            "passed   review",
        ),
    ];
    for (change, renewed, reason) in changes {
        let (project, model) = create_built_sum_project();
        let evidence = || {
            project
                .run_nexa(&["build", "--json"])
                .assert_success()
                .parse_json()["results"][0]["evidence"]
                .clone()
        };
        let before = evidence();
        change_environment(&project, change);
        project
            .run_nexa(&["show"])
            .assert_success()
            .assert_stdout_contains(if renewed[1] { "stale" } else { "up to date" })
            .assert_stdout_contains(reason);
        model.push_reply(create_review_reply(true));
        let after = evidence();
        assert_eq!(
            [0, 1, 2].map(|index| before[index] != after[index]),
            renewed,
            "{reason}"
        );
        // The lockfile attests a review by another model, unless the model is pinned.
        let is_reviewed_again = renewed == [true; 3];
        assert_eq!(
            model.get_requests().len(),
            2 + usize::from(is_reviewed_again)
        );
    }
}

#[test]
fn changed_contract_is_resolved_with_the_old_code_in_the_prompt() {
    let (project, model) = create_built_sum_project();
    project.replace_text(SOURCE, "Sum every integer", "Add up every integer");
    project
        .run_nexa(&["show"])
        .assert_success()
        .assert_stdout_contains("its contract changed");
    model.push_reply(create_code_reply(CORRECT_CODE));
    model.push_reply(create_review_reply(true));
    project
        .run_nexa(&["build"])
        .assert_success()
        .assert_stderr_contains("2 model calls");
    assert!(
        model.get_requests()[2]
            .get_prompt()
            .contains(CORRECT_CODE.trim_end())
    );
}

#[test]
fn whitespace_and_comments_invalidate_nothing() {
    let (project, model) = create_built_sum_project();
    let lock = project.read_file(LOCK);
    project.replace_text(SOURCE, "program Sum {", "// A comment.\n\nprogram   Sum\n{");
    project.run_nexa(&["build"]).assert_success();
    assert_eq!(
        (project.read_file(LOCK), model.get_requests().len()),
        (lock, 2)
    );
}

#[test]
fn failed_review_is_cached_until_fresh() {
    let (project, model) = create_sum_project([
        create_code_reply(CORRECT_CODE),
        create_review_reply(false),
        create_code_reply(CORRECT_CODE),
        create_code_reply(CORRECT_CODE),
    ]);
    project
        .run_nexa(&["build"])
        .assert_error_code("build_blocked");
    model.push_reply(create_code_reply(CORRECT_CODE));
    let rebuilt = project.run_nexa(&["build", "--max-model-calls", "1"]);
    rebuilt
        .assert_error_code("build_blocked")
        .assert_stderr_contains("cached result");
    model.push_reply(create_code_reply(CORRECT_CODE));
    model.push_reply(create_review_reply(true));
    project
        .run_nexa(&["build", "--fresh", "total"])
        .assert_success();
}

#[test]
fn newer_failure_supersedes_an_older_pass() {
    let (project, model) = create_built_sum_project();
    model.push_reply(create_code_reply(CORRECT_CODE));
    model.push_reply(create_review_reply(false));
    project
        .run_nexa(&["build", "--fresh", "--max-model-calls", "2"])
        .assert_error_code("build_blocked");
    project
        .run_nexa(&["build", "--locked"])
        .assert_error_code("evidence_stale");
    project
        .run_nexa(&["show"])
        .assert_success()
        .assert_stdout_contains("has failed since");
}

#[test]
fn generated_code_is_cached_when_the_provider_fails() {
    let (project, model) = create_sum_project([create_code_reply(CORRECT_CODE)]);
    project
        .run_nexa(&["build"])
        .assert_error_code("provider_failed");
    model.push_reply(create_review_reply(true));
    project
        .run_nexa(&["build"])
        .assert_success()
        .assert_stderr_contains("1 model call,");
}

#[test]
fn locked_code_that_fails_a_new_case_is_repaired() {
    let (project, model) =
        create_sum_project([create_code_reply(INCORRECT_CODE), create_review_reply(true)]);
    let all = project.read_file("nexa.json");
    change_environment(&project, |environment| {
        drop(
            environment["checks"][0]["cases"]
                .as_array_mut()
                .unwrap()
                .remove(1),
        )
    });
    project.run_nexa(&["build"]).assert_success();
    project.write_file("nexa.json", all);
    model.push_reply(create_code_reply(CORRECT_CODE));
    model.push_reply(create_review_reply(true));
    project.run_nexa(&["build"]).assert_success();
    assert!(
        model.get_requests()[2]
            .get_prompt()
            .contains("1 of 3 cases failed")
    );
    assert!(!project.read_file(LOCK).contains("abs"));
}
