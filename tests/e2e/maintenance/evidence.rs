//! Per-test evidence: which patches are accepted, and which of them are verified.

use super::*;

const SUM: &str = "exports.add = (a, b) => a - b;\nexports.negate = (a) => -a;\n";
const HEADER: &str = "const { test } = require('node:test');\nconst { equal } = require('node:assert');\nconst { add, negate, double } = require('../sum.js');\n";
const NEGATE_TEST: &str = "test('negates', () => {\n  equal(negate(1), -1);\n});\n";
const ADD_TEST: &str = "test('adds', () => {\n  equal(add(2, 3), 5);\n});\n";
const TEST_PATH: &str = "test/sum.test.js";

/// Returns a repository whose check is `node --test`, with `tests` in one file.
fn create_node_repository(tests: &[&str]) -> Repository {
    let repository = Repository::new();
    repository
        .project
        .write_file("sum.js", SUM)
        .write_file(TEST_PATH, HEADER.to_owned() + &tests.concat());
    repository
        .set_check(json!({"cases": [{"argv": ["node", "--test"]}], "limits": {"memory_mib": 512}}));
    repository
}

fn create_sum_edit(expression: &str) -> Value {
    create_replace_edit("sum.js", "a - b", expression)
}

fn create_tests_edit(tests: &[&str]) -> Value {
    create_write_edit(TEST_PATH, Some(&(HEADER.to_owned() + &tests.concat())))
}

/// Submits `edits` as the model's only reply.
fn submit_edits(repository: &Repository, edits: &[Value]) -> Output {
    repository.run_request([create_edits_reply(edits)], &["--max-model-calls", "1"])
}

#[test]
fn patch_whose_added_test_fails_is_refused_and_the_correct_one_is_verified() {
    let repository = create_node_repository(&[NEGATE_TEST]);
    let replies = ["a * b", "a + b"].map(|expression| {
        create_edits_reply(&[
            create_sum_edit(expression),
            create_tests_edit(&[NEGATE_TEST, ADD_TEST]),
        ])
    });
    let report = repository
        .run_request(replies, &[])
        .assert_success()
        .parse_json();
    let feedback = repository.model.get_requests()[1].get_last_message();
    assert!(
        feedback.contains("`test/sum.test.js::adds` is new and fails")
            && feedback.contains("6 == 5"),
        "{feedback}"
    );
    assert_eq!(report["result"]["basis"], "verified");
    let review = repository
        .run_open(&["evidence", &get_string(&report["proposal_id"])])
        .parse_json();
    let added = ["test/sum.test.js::adds"];
    assert_eq!(
        review["tests"],
        json!({"fixed": added, "added": added, "changed": [], "already_failing": [], "flaky": [], "passed_count": 2})
    );
}

#[test]
fn test_that_already_fails_does_not_block_a_patch() {
    let repository = create_node_repository(&[ADD_TEST, "test('broken', () => equal(1, 2));\n"]);
    let report = submit_edits(&repository, &[create_sum_edit("a + b")])
        .assert_success()
        .parse_json();
    assert_eq!(report["result"]["basis"], "verified");
    assert_eq!(report["tests"]["fixed"], json!(["test/sum.test.js::adds"]));
    assert_eq!(
        report["tests"]["already_failing"],
        json!(["test/sum.test.js::broken"])
    );
}

#[test]
fn patch_that_breaks_skips_or_stops_a_passing_test_is_refused() {
    let parent_test = "test('parent', async (t) => {\n  await t.test('child', () => {});\n  equal(negate(0.5), -0.5);\n});\n";
    let repository = create_node_repository(&[ADD_TEST, NEGATE_TEST, parent_test]);
    for (edit, expected_detail) in [
        (
            create_replace_edit("sum.js", "=> -a", "=> -Math.round(a)"),
            "::parent` passed before and now fails",
        ),
        (
            create_replace_edit(TEST_PATH, "test('negates'", "test.skip('negates'"),
            "::negates` passed before and is now skipped",
        ),
        (
            create_replace_edit("sum.js", "=> -a", "=> process.exit(0)"),
            "passed before and no longer runs",
        ),
    ] {
        let reply = create_edits_reply(&[create_sum_edit("a + b"), edit]);
        let prompt_count = repository.list_prompts().len();
        repository.run_request([reply], &[]).assert_exit_code(1);
        let feedback = repository.model.get_requests()[prompt_count + 1].get_last_message();
        assert!(feedback.contains(expected_detail), "{feedback}");
    }
}

#[test]
fn removing_skipping_or_weakening_a_failing_test_is_no_fix() {
    let (skipped, weakened) = (
        ADD_TEST.replace("test(", "test.skip("),
        ADD_TEST.replace(", 5)", ", add(2, 3))"),
    );
    for (new_version, change) in [
        ("", "removed"),
        (&skipped, "modified"),
        (&weakened, "modified"),
    ] {
        let repository = create_node_repository(&[NEGATE_TEST, ADD_TEST]);
        let edits = [
            create_sum_edit("a * b"),
            create_tests_edit(&[NEGATE_TEST, new_version]),
        ];
        let report = submit_edits(&repository, &edits)
            .assert_success()
            .parse_json();
        assert_eq!(report["result"]["basis"], "no regressions");
        assert_eq!(
            report["tests"]["changed"],
            json!([{"id": "test/sum.test.js::adds", "change": change, "before": "failed", "with_patch": "failed"}])
        );
    }
}

#[test]
fn obsolete_assertion_may_be_updated_unless_the_check_protects_it() {
    let repository = create_node_repository(&[NEGATE_TEST, &ADD_TEST.replace(", 5)", ", -1)")]);
    let edits = [
        create_sum_edit("a + b"),
        create_tests_edit(&[NEGATE_TEST, ADD_TEST]),
    ];
    let output = submit_edits(&repository, &edits).assert_success();
    let report = output
        .assert_stdout_contains("The old versions of these modified or removed tests")
        .parse_json();
    assert_eq!(report["result"]["basis"], "verified");
    assert_eq!(
        report["tests"]["changed"],
        json!([{"id": "test/sum.test.js::adds", "change": "modified", "before": "passed", "with_patch": "failed"}])
    );
    repository.set_check(json!({"cases": [{"argv": ["node", "--test"]}], "limits": {"memory_mib": 512}, "protect": ["test/"]}));
    submit_edits(&repository, &edits).assert_error_code("build_blocked");
}

#[test]
fn model_is_asked_once_for_a_test_and_may_send_only_the_test() {
    let repository = create_node_repository(&[NEGATE_TEST]);
    let fix = || create_edits_reply(&[create_sum_edit("a + b")]);
    let report = repository
        .run_request([fix(), fix()], &[])
        .assert_success()
        .parse_json();
    assert_eq!(
        (&report["result"]["basis"], &report["result"]["model_calls"]),
        (&json!("no regressions"), &json!(2))
    );
    assert!(
        repository.model.get_requests()[1]
            .get_last_message()
            .contains("Add a test that fails without")
    );

    let test = create_edits_reply(&[create_tests_edit(&[NEGATE_TEST, ADD_TEST])]);
    let report = repository
        .run_request([fix(), test], &["--fresh"])
        .assert_success()
        .parse_json();
    assert_eq!(report["result"]["basis"], "verified");
    assert!(get_string(&report["diff"]).contains("+exports.add = (a, b) => a + b;"));
}

#[test]
fn added_test_file_that_cannot_load_without_the_fix_verifies_it() {
    let repository = create_node_repository(&[NEGATE_TEST]);
    let test = format!("{HEADER}const four = double(2);\ntest('doubles', () => equal(four, 4));\n");
    let edits = [
        create_replace_edit(
            "sum.js",
            "exports.negate",
            "exports.double = (a) => 2 * a;\nexports.negate",
        ),
        create_write_edit("test/double.test.js", Some(&test)),
    ];
    let report = submit_edits(&repository, &edits)
        .assert_success()
        .parse_json();
    assert_eq!(
        report["tests"]["fixed"],
        json!(["test/double.test.js::doubles"])
    );
}

/// The commands of one request share a sandbox, and each starts two processes. The process id
/// therefore makes a test alternate between passing and failing.
#[test]
fn flaky_test_neither_blocks_nor_verifies_a_patch() {
    let script = r#"import os, sys
failure = "<failure/>" if os.getpid() // 2 % 2 == int(sys.argv[1]) else ""
with open(os.environ["NEXA_JUNIT_DIR"] + "/report.xml", "w") as report:
    report.write(f'<testsuite><testcase name="stable"/><testcase name="alternating">{failure}</testcase></testsuite>')
sys.exit(bool(failure))
"#;
    for failing_parity in ["0", "1"] {
        let repository = Repository::new();
        repository.project.write_file("tests/check.py", script);
        repository
            .set_check(json!({"cases": [{"argv": ["python3", "tests/check.py", failing_parity]}]}));
        let output = submit_edits(&repository, &[create_fix_edit()]).assert_success();
        let report = output
            .assert_stdout_contains("These tests are flaky")
            .parse_json();
        assert_eq!(report["result"]["basis"], "no regressions");
        assert_eq!(report["tests"]["flaky"], json!(["alternating"]));
    }
}

#[test]
fn test_whose_name_differs_in_each_run_is_neither_added_nor_removed() {
    let random_test = "test(`accepts ${Math.random()}`, () => {});\n";
    let repository = create_node_repository(&[random_test]);
    let edits = [
        create_sum_edit("a + b"),
        create_tests_edit(&[random_test, ADD_TEST]),
    ];
    let report = submit_edits(&repository, &edits)
        .assert_success()
        .parse_json();
    assert_eq!(report["tests"]["added"], json!(["test/sum.test.js::adds"]));
    assert_eq!(report["tests"]["changed"], json!([]));
}

#[test]
fn check_that_collects_no_test_fails_before_any_model_call() {
    let repository = create_node_repository(&["require('left-out');\n"]);
    repository.project.write_file(".env", "");
    repository
        .run_request([], &[])
        .assert_error_code("tests_unavailable")
        .assert_stderr_contains("Cannot find module 'left-out'")
        .assert_stderr_contains("`.env` looks like a credential");
    repository.set_check(json!({"cases": [{"argv": ["absent-runner"]}]}));
    repository
        .run_request([], &[])
        .assert_error_code("tests_unavailable");
    assert!(repository.list_prompts().is_empty());
}

#[test]
fn baseline_is_reused_until_a_file_changes_or_fresh_is_passed() {
    let repository = Repository::new();
    repository.set_check(
        json!({"cases": [{"argv": ["sh", "-c", "cat /proc/sys/kernel/random/uuid; exit 1"]}]}),
    );
    let get_first_prompt = |arguments: &[&str]| {
        repository
            .run_request([], arguments)
            .assert_error_code("provider_failed");
        repository.list_prompts().pop().unwrap()
    };
    let prompt = get_first_prompt(&[]);
    assert_eq!(get_first_prompt(&[]), prompt);
    let fresh_prompt = get_first_prompt(&["--fresh"]);
    assert_ne!(fresh_prompt, prompt);
    repository.project.write_file("pkg/calc.py", FIXED);
    assert_ne!(get_first_prompt(&[]), fresh_prompt);
}
