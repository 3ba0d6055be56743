//! The lockfile across merges, renames and machines.

use nexa_tests::Project;
use nexa_tests::model::ScriptedModel;
use serde_json::{Value, json};

use super::{call_goal, run_git};
use crate::build::{create_code_reply, create_project_with_model, create_review_reply};

const SOURCE: &str = r#"language "3.0"
include "ours.nxlib"
include "theirs.nxlib"
program P {
    goal double(n: Int) -> Int { intent "Twice n." capabilities [sandbox.exec] example {"n": 1} -> 2 }
    goal quadruple(x: Int) -> Int {
        intent "Call double twice." capabilities [sandbox.exec] depends [double] example {"x": 1} -> 4
    }
}"#;
const LOCK: &str = "p.nx.lock";

fn build_project() -> (Project, ScriptedModel) {
    let replies = [
        "def double(n): return 2 * n",
        "def quadruple(x): return double(double(n=x))",
    ];
    let model = ScriptedModel::with_replies(replies.map(create_code_reply));
    let project = create_project_with_model(&model, json!({}));
    project
        .write_file("p.nx", SOURCE)
        .write_file("ours.nxlib", "language \"3.0\"\n")
        .write_file("theirs.nxlib", "language \"3.0\"\n");
    project.run_nexa(&["build"]).assert_success();
    (project, model)
}

/// Builds without the store, so that only the lockfile can supply code.
#[track_caller]
fn assert_builds_without_model(project: &Project) {
    std::fs::remove_dir_all(project.path(".nexa")).unwrap();
    project
        .run_nexa(&["build"])
        .assert_success()
        .assert_stderr_contains(" 0 model calls");
    project.run_nexa(&["build", "--locked"]).assert_success();
}

#[test]
fn branches_that_each_add_a_goal_merge_without_a_model_call() {
    for style in ["merge", "diff3"] {
        let (project, model) = build_project();
        run_git(&project, &["init", "-q", "-b", "base"]);
        run_git(&project, &["add", "."]);
        run_git(&project, &["commit", "-qm", "Add the goals"]);
        for (branch, factor) in [("theirs", 5), ("ours", 6)] {
            run_git(&project, &["checkout", "-qb", branch, "base"]);
            let goal = format!(
                r#"language "3.0" goal times{factor}(n: Int) -> Int {{ intent "Scale." capabilities [sandbox.exec] example {{"n": 0}} -> 0 }}"#
            );
            project.write_file(&format!("{branch}.nxlib"), goal);
            model.push_reply(create_code_reply(&format!(
                "def times{factor}(n): return {factor} * n"
            )));
            project.run_nexa(&["build"]).assert_success();
            run_git(&project, &["commit", "-qam", "Add a goal"]);
        }
        let merge = project
            .create_command("git")
            .args([
                "-c",
                "user.name=test",
                "-c",
                "user.email=test@example.invalid",
                "-c",
            ])
            .args([&format!("merge.conflictStyle={style}"), "merge", "theirs"])
            .output();
        nexa_tests::Output::from(merge.unwrap()).assert_stdout_contains("conflict in p.nx.lock");
        project
            .run_nexa(&["build", "--locked"])
            .assert_error_code("lock_invalid")
            .assert_stderr_contains("run `nexa build`");
        assert_builds_without_model(&project);
        let outputs = ["times5", "times6"].map(|goal| call_goal(&project, goal, r#"{"n": 1}"#));
        assert_eq!(outputs, ["5", "6"]);
        assert!(!project.path("p.nx.lock.bak").exists());
    }
}

#[test]
fn renamed_goal_and_parameter_retain_their_code() {
    let (project, _model) = build_project();
    let renamed = SOURCE
        .replace("double", "twice")
        .replace("(n:", "(count:")
        .replace("\"n\"", "\"count\"")
        .replace("Twice n", "Twice count");
    project.write_file("p.nx", renamed);
    assert_builds_without_model(&project);
    assert!(
        project
            .read_file(LOCK)
            .contains("return twice(twice(count=x))")
    );
}

#[test]
fn new_example_costs_a_model_call_only_if_the_locked_code_fails_it() {
    let (project, model) = build_project();
    project.replace_text("p.nx", "-> 2 }", r#"-> 2 example {"n": 3} -> 6 }"#);
    assert_builds_without_model(&project);

    project.replace_text("p.nx", "-> 6 }", r#"-> 6 example {"n": -1} -> 2 }"#);
    model.push_reply(create_code_reply("def double(n): return 2 * abs(n)"));
    project
        .run_nexa(&["build"])
        .assert_success()
        .assert_stderr_contains(" 1 model call,");
}

#[test]
fn another_endpoint_is_an_error_only_for_a_pinned_review() {
    for (is_pinned, review) in [
        (true, r#"review model("Short.")"#),
        (true, ""),
        (false, r#"review model("Short.")"#),
    ] {
        let replies = [
            create_code_reply("def same(n): return n"),
            create_review_reply(true),
        ];
        let model = ScriptedModel::with_replies(replies);
        let mut project = create_project_with_model(&model, json!({"model_pinned": is_pinned}));
        let goal = format!(
            r#"goal same(n: Int) -> Int {{ intent "n." capabilities [sandbox.exec] example {{"n": 1}} -> 1 {review} }}"#
        );
        project.write_file("p.nx", crate::build::create_program(&goal));
        project.run_nexa(&["build"]).assert_success();
        let other = ScriptedModel::with_replies([]);
        project.set_variable("OPENAI_BASE_URL", other.url());
        let output = project.run_nexa(&["build", "--locked"]);
        if is_pinned && !review.is_empty() {
            output
                .assert_error_code("endpoint_changed")
                .assert_stderr_contains("`same`");
        } else {
            output.assert_success();
        }
        assert!(other.get_requests().is_empty());
    }
}

#[test]
fn lockfile_has_sorted_entries_and_no_digest_of_the_program() {
    let (project, _model) = build_project();
    project.write_file(
        "ours.nxlib",
        r#"language "3.0" goal one() -> Int { intent "1." implementation value 1 }"#,
    );
    let read_lock = || serde_json::from_str::<Value>(&project.read_file(LOCK)).unwrap();
    let mut expected = read_lock();
    assert_builds_without_model(&project);
    let lock = read_lock();
    assert_eq!(lock["goals"][1]["name"], "one");
    expected["goals"]
        .as_array_mut()
        .unwrap()
        .insert(1, lock["goals"][1].clone());
    assert_eq!(lock, expected);
}
