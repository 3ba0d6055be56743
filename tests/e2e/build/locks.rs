//! Locked builds, on the machine that wrote the lockfile and in clones.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use nexa_core::open::lock::Lock;
use nexa_tests::Project;
use serde_json::json;

use super::{
    INCORRECT_CODE, LOCK, SOURCE, change_environment, create_built_sum_project, create_clone,
    create_program, create_python_goal, forbid_sandboxes,
};

#[test]
fn fresh_clone_reruns_checks_and_attests_the_review() {
    let (project, model) = create_built_sum_project();
    for flags in [&["--locked"][..], &[]] {
        let clone = create_clone(&project);
        clone
            .run_nexa(&["show"])
            .assert_success()
            .assert_stdout_contains("not run");
        let built = clone
            .run_nexa(&[&["build", "--json"], flags].concat())
            .assert_success()
            .parse_json();
        let evidence = built["results"][0]["evidence"].as_array().unwrap();
        assert_eq!(
            evidence
                .iter()
                .map(|record| record["attested"] == true)
                .collect::<Vec<_>>(),
            [false, false, true]
        );
        assert_eq!(clone.read_file(LOCK), project.read_file(LOCK));
    }
    assert_eq!(model.get_requests().len(), 2);
}

#[test]
fn store_from_another_user_provides_no_evidence() {
    let (project, _model) = create_built_sum_project();
    let mut clone = create_clone(&project);
    let store = ".nexa/state.sqlite3";
    clone.write_file(store, std::fs::read(project.path(store)).unwrap());
    forbid_sandboxes(&mut clone);
    clone
        .run_nexa(&["build", "--locked"])
        .assert_error_code("executor_unavailable");
}

/// Edits a goal in the lockfile and recomputes its digests, as a forger could.
fn forge_lock(
    project: &nexa_tests::Project,
    change: impl FnOnce(&mut nexa_core::open::lock::LockedGoal),
) {
    let mut lock = Lock::parse(&project.read_file(LOCK)).unwrap();
    let mut goal = lock.goals.remove(0);
    change(&mut goal);
    let forged = Lock::new(vec![goal.with_digest()]);
    project.write_file(LOCK, forged.to_text());
}

#[test]
fn forged_lockfile_fails_verification() {
    let (project, _model) = create_built_sum_project();
    let lines = |code: &str| code.split('\n').map(str::to_owned).collect();

    let clone = create_clone(&project);
    forge_lock(&clone, |goal| goal.code = lines(INCORRECT_CODE));
    clone
        .run_nexa(&["build", "--locked"])
        .assert_error_code("evidence_stale");

    let clone = create_clone(&project);
    forge_lock(&clone, |goal| goal.output_json = Some("7".into()));
    clone
        .run_nexa(&["build", "--locked"])
        .assert_error_code("lock_mismatch")
        .assert_stderr_contains("returns 0");

    // Other code that passes the cases does not inherit the review.
    let clone = create_clone(&project);
    forge_lock(&clone, |goal| goal.code.push("# changed".into()));
    clone
        .run_nexa(&["build", "--locked"])
        .assert_error_code("model_unavailable");
}

#[test]
fn lockfile_is_a_mismatch_only_for_a_changed_contract_or_check() {
    let (project, _model) = create_built_sum_project();
    let clone = create_clone(&project);
    clone.replace_text(SOURCE, "zero", "0");
    clone
        .run_nexa(&["build", "--locked"])
        .assert_error_code("lock_mismatch")
        .assert_stderr_contains("`total`");

    let clone = create_clone(&project);
    change_environment(&clone, |environment| {
        environment["checks"][0]["cases"][0]["expected"] = json!(1)
    });
    clone
        .run_nexa(&["build", "--locked"])
        .assert_error_code("lock_mismatch")
        .assert_stderr_contains("the check `checks.sum` changed");

    let mut clone = create_clone(&project);
    let other = nexa_tests::model::ScriptedModel::with_replies([]);
    clone.set_variable("OPENAI_BASE_URL", other.url());
    change_environment(&clone, |environment| {
        environment["model"] = json!("another");
        let unrelated = json!({"name": "checks.other", "cases": [{"input": {}, "expected": 1}]});
        environment["checks"]
            .as_array_mut()
            .unwrap()
            .push(unrelated);
    });
    clone.run_nexa(&["build", "--locked"]).assert_success();
    assert!(other.get_requests().is_empty());
}

#[test]
fn invalid_lockfile_is_rejected_or_backed_up() {
    let (project, model) = create_built_sum_project();
    let good = project.read_file(LOCK);
    let foreign = r#"{"schema_version": 1, "compiler_version": "3.0.reference.1"}"#;
    let mut backup = LOCK.to_owned();
    for broken in [
        foreign.to_owned(),
        good[..200].to_owned(),
        good.replace("sum(", "max("),
    ] {
        project.write_file(LOCK, &broken);
        project
            .run_nexa(&["build", "--locked"])
            .assert_error_code("lock_invalid");
        project
            .run_nexa(&["build"])
            .assert_success()
            .assert_stderr_contains(".bak");
        backup += ".bak";
        assert_eq!(
            (project.read_file(&backup), project.read_file(LOCK)),
            (broken, good.clone())
        );
    }
    let conflicted = good.replace("  \"goals\"", "<<<<<<< ours\n  \"goals\"");
    for (kept, says) in [
        (
            good.replace("\"lock_version\": 2", "\"lock_version\": 3"),
            "upgrade",
        ),
        (conflicted, "conflict"),
    ] {
        project.write_file(LOCK, &kept);
        project
            .run_nexa(&["build"])
            .assert_error_code("lock_invalid")
            .assert_stderr_contains(says);
        assert_eq!(project.read_file(LOCK), kept);
    }
    project
        .run_nexa(&["build", "--locked", "--lock", "absent.lock"])
        .assert_error_code("lock_invalid");
    assert_eq!(model.get_requests().len(), 2);
}

#[test]
fn nondeterministic_value_is_a_mismatch_in_a_clone() {
    let project = nexa_tests::Project::new();
    let goal = create_python_goal(
        "token() -> String",
        "",
        "return __import__('os').urandom(16).hex()",
    );
    project
        .write_file(SOURCE, create_program(&goal))
        .write_file("nexa.json", "{}");
    project.run_nexa(&["build"]).assert_success();
    project.run_nexa(&["build", "--locked"]).assert_success();
    create_clone(&project)
        .run_nexa(&["build", "--locked"])
        .assert_error_code("lock_mismatch")
        .assert_stderr_contains("randomness");
}

#[test]
fn lockfile_symlink_is_neither_copied_nor_written_through() {
    let project = Project::new();
    project.run_nexa(&["init"]).assert_success();
    let (secret, absent) = (project.path("../secret"), project.path("../absent"));
    project.write_file("../secret", "mine");
    fs::create_dir(project.path(".nexa")).unwrap();
    symlink(&secret, project.path("main.nx.lock")).unwrap();
    symlink(&absent, project.path(".nexa/.gitignore")).unwrap();
    project.run_nexa(&["build"]).assert_success();
    assert!(project.path("main.nx.lock.bak").is_symlink() && !absent.exists());
    assert_eq!(fs::read_to_string(secret).unwrap(), "mine");
}

#[test]
fn lockfile_retains_its_mode() {
    let project = Project::new();
    project.run_nexa(&["init"]).assert_success();
    project.run_nexa(&["build"]).assert_success();
    let (lock, before) = (
        project.path("main.nx.lock"),
        project.read_file("main.nx.lock"),
    );
    fs::set_permissions(&lock, Permissions::from_mode(0o600)).unwrap();
    project.replace_text("main.nx", "Lower-case", "Lower case");
    project.run_nexa(&["build"]).assert_success();
    assert_ne!(project.read_file("main.nx.lock"), before);
    assert_eq!(lock.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
