//! Snapshots exclude frozen cases, programs and lockfiles, through every interface.

use nexa_tests::sidecar::{Sidecar, compile_plan};

use super::*;
use crate::build::{create_program, create_python_goal};

const FROZEN_VALUE: &str = "918273645";

/// Creates a repository that contains another Nexa project, built and exported.
fn create_repository_with_nested_project() -> Repository {
    let repository = Repository::new();
    let project = &repository.project;
    let cases = json!([{"input": {"x": 918273644}, "expected": 918273645}]);
    let environment = json!({"checks": [{"name": "checks.next", "cases": cases}]});
    let goal = create_python_goal(
        "next(x: Int) -> Int",
        "ensure checks.next",
        "return inputs['x'] + 1",
    );
    project
        .write_file("lib/main.nx", create_program(&goal))
        .write_json("lib/nexa.json", &environment)
        .write_json("lib/staging.json", &environment)
        .write_file(
            "lib/conflicted.json",
            format!("// Staging.\n{environment:#}\n<<<<<<< HEAD\n"),
        )
        .write_json(
            "lib/fixture.json",
            &json!({"checks": 3, "cases": "ordinary data"}),
        );
    let state = "--state=lib/evidence.db";
    project
        .run_nexa(&["build", "lib/main.nx", state])
        .assert_success();
    project
        .run_nexa(&["export", "lib/main.nx", "--out=helpers", state])
        .assert_success();
    project.run_nexa(&["build", "maintain.nx"]).assert_success();
    // The value is computed, so that the script and its bytecode do not contain it.
    let script = format!(
        "import pathlib\n\
         frozen_value = str(int('918273640') + 5).encode()\n\
         for path in pathlib.Path().rglob('*'):\n    \
         assert not path.is_file() or frozen_value not in path.read_bytes(), path\n{TEST}"
    );
    project.write_file("tests/check.py", script);
    repository
}

fn list_replies() -> [MockResponse; 3] {
    [
        create_implementation_reply("search", "expected"),
        create_implementation_reply("search", "9182736"),
        create_edits_reply(&[create_fix_edit()]),
    ]
}

#[track_caller]
fn assert_prompts_omit_reserved_files(repository: &Repository) {
    let prompts = repository.list_prompts().concat();
    assert!(prompts.contains("lib/fixture.json"), "{prompts}");
    for text in [
        FROZEN_VALUE,
        "nexa.json",
        "staging.json",
        ".nx.lock",
        "maintain.nx",
        "test_goals.py",
        "evidence.db\n",
    ] {
        assert!(
            !prompts.contains(text),
            "a prompt contains {text}:\n{prompts}"
        );
    }
}

#[test]
fn command_line_snapshot_omits_every_file_with_frozen_cases() {
    let repository = create_repository_with_nested_project();
    repository
        .project
        .write_file("active.json", repository.project.read_file("nexa.json"));
    let report = repository.run_request(
        list_replies(),
        &["maintain.nx", "--environment=active.json"],
    );
    let warnings = report.assert_success().parse_json()["warnings"].to_string();
    assert!(
        warnings.contains("`helpers/test_goals.py` contains frozen cases"),
        "{warnings}"
    );
    assert_prompts_omit_reserved_files(&repository);
}

#[test]
fn sidecar_snapshot_omits_the_program_and_its_lockfile() {
    let repository = create_repository_with_nested_project();
    for reply in list_replies() {
        repository.model.push_reply(reply);
    }
    let sidecar = Sidecar::start(&repository.project, &["--repository", "."]);
    let plan = compile_plan(&repository.project.read_file("maintain.nx"));
    let request = json!({"plan": plan, "request": REQUEST, "include": ["."]});
    let job = sidecar.wait_for_job(&sidecar.start_job("/v1/changes", &request));
    assert_eq!(job["report"]["status"], "awaiting_approval", "{job}");
    assert_prompts_omit_reserved_files(&repository);
}

#[test]
fn patch_cannot_write_exported_modules_environments_or_lockfiles() {
    let repository = create_repository_with_nested_project();
    for path in [
        "helpers/__init__.py",
        "pkg/nexa.json",
        "pkg/new.nx.lock",
        "lib/staging.json",
    ] {
        let replies = [create_edits_reply(&[
            create_fix_edit(),
            create_write_edit(path, Some("{}")),
        ])];
        let output = repository.run_request(replies, &["maintain.nx", "--max-model-calls=1"]);
        output
            .assert_error_code("invalid_proposal")
            .assert_stderr_contains("patch_scope");
    }
}

#[test]
fn naming_a_file_with_frozen_cases_is_rejected() {
    let repository = create_repository_with_nested_project();
    let output = repository.run_request([], &["maintain.nx", "--read=lib/staging.json"]);
    output
        .assert_error_code("unsafe_path")
        .assert_stderr_contains("frozen cases");
}

#[test]
fn typescript_export_is_read_only_and_its_tests_are_omitted() {
    let repository = Repository::new();
    for arguments in [
        &["init", "web", "--target=typescript"][..],
        &["build", "web/main.nx"],
        &["export", "web/main.nx", "--out=goals"],
    ] {
        repository.project.run_nexa(arguments).assert_success();
    }
    for path in ["goals/index.ts", "goals/package.json"] {
        let replies = [create_edits_reply(&[
            create_fix_edit(),
            create_write_edit(path, Some("{}")),
        ])];
        repository
            .run_request(replies, &["maintain.nx", "--max-model-calls=1"])
            .assert_stderr_contains("patch_scope");
    }
    repository
        .run_request([], &["maintain.nx", "--read=goals/test-goals.js"])
        .assert_error_code("unsafe_path");
}
