//! What the model and the checks can access, and which patches become proposals.

use std::os::unix::fs::symlink;

use super::*;

#[test]
fn model_receives_search_results_file_contents_and_check_failures() {
    let repository = Repository::new();
    let before = repository.read_files();
    let replies = [
        create_implementation_reply("search", "DEF ADD"),
        create_implementation_reply("read", "pkg/calc.py:2-2"),
        create_edits_reply(&[create_replace_edit(
            "pkg/calc.py",
            "return a - b\n    pass",
            "return a + b",
        )]),
        create_edits_reply(&[create_replace_edit("pkg/calc.py", "a - b", "a * b")]),
        create_edits_reply(&[create_fix_edit()]),
    ];
    let output = repository
        .run_request(replies, &["--include", "pkg", "--read", "."])
        .assert_success();
    let report = output.parse_json();
    assert!(output.stderr.contains(&get_string(&report["activity_id"])));
    assert_eq!(report["status"], "awaiting_approval");
    assert_eq!(report["warnings"], json!([]));
    assert_eq!(
        report["diff"],
        "diff --git a/pkg/calc.py b/pkg/calc.py\n--- a/pkg/calc.py\n+++ b/pkg/calc.py\n\
         @@ -1,2 +1,2 @@\n def add(a, b):\n-    return a - b\n+    return a + b\n"
    );

    let prompts = repository.list_prompts();
    for (index, expected_text) in [
        (0, REQUEST),
        (
            0,
            "Files you may change:\npkg/calc.py\n\nRead-only files:\ntests/check.py",
        ),
        (0, "AssertionError: got -1"),
        (1, "pkg/calc.py:1:def add(a, b):"),
        (2, "lines 2-2 of 2:\n```\n    return a - b\n"),
        (
            3,
            "`find` matches nothing. At line 2 the file has:\n    return a - b",
        ),
        (4, "AssertionError: got 6"),
    ] {
        assert!(
            prompts[index].contains(expected_text),
            "{expected_text}\n{}",
            prompts[index]
        );
    }
    assert!(!prompts.concat().contains("projét"), "a host path was sent");

    let review = repository
        .run_open(&["evidence", &get_string(&report["proposal_id"])[..8]])
        .assert_success()
        .parse_json();
    assert_eq!(review["admission"]["accepted"], true);
    assert_eq!(review["checks"][0]["before"][0]["passed"], false);
    assert_eq!(review["checks"][0]["after"][0]["passed"], true);
    let mut after = repository.read_files();
    after.remove("maintain.nx.lock");
    assert_eq!(after, before);
}

#[test]
fn repeated_request_on_unchanged_files_makes_no_model_call() {
    let repository = Repository::new();
    repository.create_proposal(&[create_fix_edit()]);
    assert_eq!(
        repository
            .run_request([], &[])
            .assert_success()
            .parse_json()["result"]["model_calls"],
        0
    );
    repository.project.write_file("README", "new");
    assert_eq!(
        repository
            .run_request([create_edits_reply(&[create_fix_edit()])], &[])
            .assert_success()
            .parse_json()["result"]["model_calls"],
        1
    );
}

#[test]
fn secrets_and_ignored_files_reach_neither_the_model_nor_the_sandbox() {
    let repository = Repository::new();
    let project = &repository.project;
    let secret_paths = [
        ".env",
        "pkg/.ENV.local",
        ".AWS/credentials",
        "local/notes.txt",
        "deploy.pem",
    ];
    for name in secret_paths {
        project.write_file(name, "token = hunter2\n");
    }
    project
        .write_file(".gitignore", "local/\n")
        .write_file("prod.nxs", "token = hunter2\n")
        .write_file(".docker/config.json", "token = hunter2\n")
        .write_file("backup/id_ed25519_sk", "token = hunter2\n")
        .write_file(
            "deploy",
            "-----BEGIN OPENSSH PRIVATE KEY-----\ntoken = hunter2\n",
        )
        .write_file(".env.example", "NAME=\n")
        .write_file("pkg/credentials.py", "")
        .write_file("../outside.txt", "token = hunter2\n");
    symlink(project.path("../outside.txt"), project.path("pkg/link.txt")).unwrap();
    let expected_listing =
        "./.env.example\n./.gitignore\n./pkg/calc.py\n./pkg/credentials.py\n./tests/check.py\n";
    repository.set_check(json!({"cases": [
        {"argv": ["sh", "-c", "find . ! -type d | sort"], "expected_output": expected_listing},
        {"argv": ["python3", "-c", "from pkg.calc import *; print(add(4000, 321))"], "expected_output": "4321\n"},
    ]}));
    let reads = secret_paths
        .into_iter()
        .chain(["pkg/link.txt", "../outside.txt", "nexa.json"]);
    let replies = reads.map(|path| create_implementation_reply("read", path));
    let replies = replies.chain([
        create_implementation_reply("search", "token"),
        create_edits_reply(&[create_fix_edit()]),
    ]);

    let output = repository.run_request(replies, &[]).assert_success();
    let output = output.assert_stdout_contains("`.docker/config.json` looks like a credential");
    repository
        .run_open(&["evidence", &get_string(&output.parse_json()["proposal_id"])])
        .assert_stdout_contains(r#"{"path":"pkg/link.txt","reason":"symlink"}"#);
    let prompts = repository.list_prompts();
    assert!(
        prompts[1..9]
            .iter()
            .all(|prompt| prompt.contains("is not among the files"))
    );
    assert!(prompts[9].contains("(no match)"));
    assert!(!prompts.concat().contains("hunter2") && !prompts.concat().contains("4321"));
}

#[test]
fn patch_to_an_unsafe_protected_or_read_only_path_is_rejected() {
    let repository = Repository::new();
    let rejected_paths = [
        ("../escape.py", "unsafe_path"),
        ("pkg/../../escape.py", "unsafe_path"),
        (".GiT/hooks/pre-commit", "unsafe_path"),
        ("pkg/.Env", "unsafe_path"),
        (".NEXA/state.sqlite3", "unsafe_path"),
        ("tests/check.py", "is read-only"),
        ("nexa.json", "patch_scope"),
        ("maintain.nx", "patch_scope"),
    ];
    let replies = rejected_paths.map(|(path, _)| {
        create_edits_reply(&[create_fix_edit(), create_write_edit(path, Some("x"))])
    });
    let output = repository.run_request(replies, &["--read", "tests", "--max-model-calls", "8"]);
    assert_eq!(
        output.assert_error_code("invalid_proposal").parse_json()["proposal_id"],
        json!(null)
    );
    for (prompt, (_, expected_error)) in repository.list_prompts()[1..].iter().zip(rejected_paths) {
        assert!(prompt.contains(expected_error), "{prompt}");
    }
    for path in ["../x", ".git/config", "/etc/passwd"] {
        repository
            .run_request([], &["--include", path])
            .assert_error_code("unsafe_path");
    }
}

#[test]
fn patch_that_rewrites_the_tests_does_not_pass() {
    let repository = Repository::new();
    let test_bypasses = [
        create_write_edit("tests/check.py", Some("pass\n")),
        create_write_edit("tests/__init__.py", Some("raise SystemExit(0)\n")),
    ];
    let replies = test_bypasses
        .clone()
        .map(|bypass| create_edits_reply(&[bypass]));
    let output = repository
        .run_request(replies, &["--max-model-calls", "2"])
        .assert_error_code("build_blocked");
    assert_eq!(output.parse_json()["diff"], json!(null));
    assert!(repository.list_prompts()[1].contains("protected files, such as `tests/check.py`"));

    let honest = repository
        .run_request(
            [create_edits_reply(&[
                create_fix_edit(),
                test_bypasses[0].clone(),
            ])],
            &[],
        )
        .assert_success();
    honest.assert_stdout_contains("changes tests or other protected files: `tests/check.py`");
}

#[test]
fn proposal_without_a_baseline_failure_has_a_warning() {
    let repository = Repository::new();
    repository.project.write_file("pkg/calc.py", FIXED);
    let output = repository.run_request(
        [create_edits_reply(&[create_write_edit(
            "README",
            Some("Adds.\n"),
        )])],
        &[],
    );
    let output = output
        .assert_success()
        .assert_stdout_contains("Nothing failed before the patch");
    assert_eq!(output.parse_json()["result"]["basis"], "no regressions");
}

#[test]
fn patch_that_fails_its_added_test_is_rejected() {
    let repository = Repository::new();
    repository.project.write_file("pkg/calc.py", FIXED);
    let extended_test = format!("{TEST}assert add(None, 3) == 3\n");
    let add_test = create_write_edit("tests/check.py", Some(&extended_test));
    let replies = ["a + (b or 0)", "(a or 0) + b"].map(|expression| {
        create_edits_reply(&[
            create_replace_edit("pkg/calc.py", "a + b", expression),
            add_test.clone(),
        ])
    });
    let report = repository
        .run_request(replies, &[])
        .assert_success()
        .parse_json();
    assert!(repository.list_prompts()[1].contains("TypeError"));
    assert!(get_string(&report["diff"]).contains("(a or 0) + b"));
    assert_eq!(report["result"]["basis"], "verified");
    assert_eq!(
        report["warnings"],
        json!(["The patch changes tests or other protected files: `tests/check.py`."])
    );
}

#[test]
fn patch_whose_added_test_passes_without_it_is_not_verified() {
    let repository = Repository::new();
    repository.project.write_file("pkg/calc.py", FIXED);
    let extended_test = format!("{TEST}assert add(1, 1) == 2\n");
    let proposal = repository.create_proposal(&[
        create_replace_edit("pkg/calc.py", "a + b", "b + a"),
        create_write_edit("tests/check.py", Some(&extended_test)),
    ]);
    let review = repository
        .run_open(&["evidence", &proposal])
        .assert_success()
        .parse_json();
    assert_eq!(review["basis"], "no regressions");
}

#[test]
fn check_case_starts_from_a_clean_tree_with_modes_binary_files_and_variables() {
    let repository = Repository::new();
    repository
        .project
        .write_file("logo.bin", [0xff, 0, 1])
        .write_file("run.sh", "#!/bin/sh\nwc -c < logo.bin\n");
    repository.set_mode("run.sh", 0o755);
    repository.set_check(json!({"cases": [
        {"argv": ["sh", "-c", "rm run.sh; touch litter; exit 3"], "expected_exit": 3},
        {"argv": ["./run.sh"], "expected_output": "3\n"},
        {"argv": ["sh", "-c", "test ! -e litter && echo $WORD && cat"], "env": {"WORD": "hi"},
         "input_text": "there", "expected_output": "hi\nthere"},
    ]}));
    repository.create_proposal(&[create_fix_edit()]);
}

#[test]
fn python_goal_builds_a_patch_from_the_snapshot_and_a_dependency() {
    let repository = Repository::new();
    let code = r#"depends [target]
        implementation python """
            def solve(inputs):
                path = inputs["dependencies"]["target"]
                files = {file["path"]: file["content"] for file in inputs["repository"]["files"]}
                contents = {path: files[path].replace("-", "+"), "NEWS": inputs["request"]["description"]}
                changes = [
                    {"path": path, "before_digest": inputs["file_digests"][path], "content": content}
                    for path, content in contents.items()
                ]
                return {"base_digest": inputs["repository_digest"], "changes": changes}
        """
    }
    goal target() -> String {
        intent "Name the file to change." stage runtime capabilities [repo.read]"#;
    repository
        .project
        .replace_text("maintain.nx", "implementation open", code);
    let replies = [
        create_implementation_reply("search", "def add"),
        create_implementation_reply("value", r#""pkg/calc.py""#),
    ];
    let selection = [
        "--include",
        "pkg/calc.py",
        "--include",
        "NEWS",
        "--read",
        "tests",
    ];
    let proposal = get_string(
        &repository
            .run_request(replies, &selection)
            .assert_success()
            .parse_json()["proposal_id"],
    );
    repository
        .apply_proposal(&proposal, &repository.approve_proposal(&proposal))
        .assert_success();
    assert_eq!(repository.project.read_file("pkg/calc.py"), FIXED);
    assert_eq!(repository.project.read_file("NEWS"), REQUEST);
}

#[test]
fn literal_patch_with_wrong_digests_is_accepted_with_computed_ones() {
    let repository = Repository::new();
    let change = json!({"path": "pkg/calc.py", "before_digest": "?", "content": FIXED});
    let patch = json!({"base_digest": "?", "changes": [change]});
    repository
        .run_request(
            [create_implementation_reply("value", &patch.to_string())],
            &[],
        )
        .assert_success();
}

#[test]
fn answer_about_one_request_does_not_apply_to_another() {
    let repository = Repository::new();
    let blocked =
        repository.run_request([crate::runtime::create_question_reply("Which sum?")], &[]);
    let question = get_string(
        &blocked
            .assert_error_code("clarification_required")
            .parse_json()["question_id"],
    );
    repository
        .run_open(&["answer", &question, "The one in add."])
        .assert_success();
    let (proposal, grant) = repository.create_approved_proposal(&[create_fix_edit()]);
    repository
        .model
        .push_reply(create_edits_reply(&[create_fix_edit()]));
    let other = [
        "run",
        "--repository",
        ".",
        "--include",
        ".",
        "--request",
        "Other",
    ];
    repository.project.run_nexa(&other).assert_success();
    let has_answer = repository
        .list_prompts()
        .into_iter()
        .map(|prompt| prompt.contains("The one in add."));
    assert_eq!(has_answer.collect::<Vec<_>>(), [false, true, false]);
    repository
        .apply_proposal(&proposal, &grant)
        .assert_success();
}

#[test]
fn invalid_change_request_fails_before_any_model_call() {
    let repository = Repository::new();
    let project = &repository.project;
    project
        .run_nexa(&["run", "--repository", ".", "--request", "x"])
        .assert_error_code("maintenance_input");
    project
        .run_nexa(&["run", "--repository", ".", "--include", "."])
        .assert_error_code("maintenance_input");
    let missing_repository_arguments = [
        "run",
        "--repository",
        "nowhere",
        "--include",
        ".",
        "--request",
        "x",
    ];
    project
        .run_nexa(&missing_repository_arguments)
        .assert_error_code("repository_unavailable");
    repository
        .run_request([], &["--event", "push"])
        .assert_error_code("event_ambiguous");
    repository
        .run_request([], &["--read", "tets"])
        .assert_error_code("snapshot_scope");
    project.replace_text("maintain.nx", ", sandbox.write", "");
    repository
        .run_request([], &[])
        .assert_error_code("capability_denied");
    project.replace_text("maintain.nx", "repo.read, ", "");
    repository
        .run_request([], &[])
        .assert_error_code("capability_denied");
    assert!(repository.list_prompts().is_empty());
}
