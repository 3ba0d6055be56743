//! Tests of strengths and questions without a model.

use nexa_tests::markdown::Page;
use nexa_tests::{Project, get_nexa_binary, get_repository_root};
use serde_json::json;

use super::{
    MEDIAN_CLAUSES, UPPER_MEDIAN, create_explicit_project, create_generated_project,
    create_median_goal, harden_without_model, list_question_inputs,
};

pub const SIGN_CODE: &str =
    "def sign(n):\n    if n < 0:\n        return -1\n    return 1 if n > 0 else 0\n";

#[test]
fn build_and_show_report_the_strength_of_new_code_only() {
    let (project, _model) = create_generated_project(&create_median_goal(), &[UPPER_MEDIAN]);
    project
        .run_nexa(&["build"])
        .assert_success()
        .assert_stderr_contains("median: strength 0.")
        .assert_stderr_contains("(run `nexa harden`)");
    assert!(
        !project
            .run_nexa(&["build"])
            .assert_success()
            .stderr
            .contains("strength")
    );
    project
        .run_nexa(&["show"])
        .assert_stdout_contains("mutants killed");
}

#[test]
fn questions_are_reproducible_and_expose_the_wrong_median() {
    let project =
        create_explicit_project("median(xs: [Int]) -> Float", MEDIAN_CLAUSES, UPPER_MEDIAN);
    project.run_nexa(&["build"]).assert_success();
    let report = harden_without_model(&project);
    let inputs = list_question_inputs(&report);
    assert!(
        inputs.iter().any(|input| input["xs"]
            .as_array()
            .is_some_and(|xs| !xs.is_empty() && xs.len() % 2 == 0)),
        "{report}"
    );
    assert_eq!(
        inputs,
        list_question_inputs(&harden_without_model(&project))
    );
}

#[test]
fn more_cases_raise_the_strength_until_min_score_is_met() {
    let project =
        create_explicit_project("sign(n: Int) -> Int", r#"example {"n": 5} -> 1"#, SIGN_CODE);
    project.run_nexa(&["build"]).assert_success();
    let strength = &harden_without_model(&project)["strength"];
    assert_eq!(
        (&strength["branches_covered"], &strength["branch_count"]),
        (&json!(2), &json!(4))
    );
    project
        .run_nexa(&["harden", "--min-score", "1", "--format", "github"])
        .assert_error_code("score_too_low")
        .assert_stdout_contains("::error file=p.nx,line=3,title=strength::sign: strength 0.");
    for (input, expected) in [(-1, "-1"), (0, "0"), (1, "1")] {
        let input = json!({"n": input}).to_string();
        project
            .run_nexa(&[
                "case",
                "add",
                "--goal",
                "sign",
                "--input-json",
                &input,
                "--expected-json",
                expected,
            ])
            .assert_success();
    }
    project
        .run_nexa(&["harden", "--min-score", "1"])
        .assert_success()
        .assert_stdout_contains("4 of 4 branches covered");
}

#[test]
fn property_kills_mutants() {
    let clauses = r#"property "result == (n > 0) - (n < 0)""#;
    let project = create_explicit_project("sign(n: Int) -> Int", clauses, SIGN_CODE);
    project.run_nexa(&["build"]).assert_success();
    assert_eq!(harden_without_model(&project)["strength"]["score"], 1.0);
}

#[test]
fn out_of_domain_input_is_never_run_and_suppresses_similar_questions() {
    let code = "def f(n):\n    return n if n >= 0 else 0\n";
    let project = create_explicit_project("f(n: Int) -> Int", r#"example {"n": 5} -> 5"#, code);
    project.run_nexa(&["build"]).assert_success();
    let count_negative = || {
        list_question_inputs(&harden_without_model(&project))
            .iter()
            .filter(|input| input["n"].as_i64() < Some(0))
            .count()
    };
    assert_eq!(count_negative(), 1);
    project
        .run_nexa(&[
            "case",
            "add",
            "--goal",
            "f",
            "--input-json",
            r#"{"n": -3}"#,
            "--out-of-domain",
        ])
        .assert_success();
    project.run_nexa(&["build"]).assert_success();
    assert_eq!(count_negative(), 0);
}

#[test]
fn misbehaving_code_costs_one_input() {
    let code = r#"
import os, sys
def f(n):
    if n == 11:
        while True: pass
    if n == 12:
        return len(bytearray(1 << 34))
    if n == 13:
        while True: print("x" * 1000)
    if n == 14:
        os._exit(1)
    if n == 15:
        sys.exit()
    return n
"#;
    let project = create_explicit_project("f(n: Int) -> Int", r#"example {"n": 5} -> 5"#, code);
    project.run_nexa(&["build"]).assert_success();
    let report = harden_without_model(&project);
    assert!(
        report["strength"]["input_count"].as_u64() > Some(100),
        "{report}"
    );
}

#[test]
fn state_and_clock_are_reported() {
    let code = "import time\nseen = []\ndef f(n):\n    seen.append(time.time())\n    return n if n == 5 else len(seen)\n";
    let project = create_explicit_project("f(n: Int) -> Int", r#"example {"n": 5} -> 5"#, code);
    project.run_nexa(&["build"]).assert_success();
    let report = harden_without_model(&project);
    assert_eq!(
        report["notes"],
        json!(["the code reads the clock with `time.time`"])
    );
    assert_eq!(
        report["questions"][0]["reason"],
        "the outcome differs between two runs"
    );
}

#[test]
fn unbuilt_program_and_unknown_goal_are_errors() {
    let project =
        create_explicit_project("sign(n: Int) -> Int", r#"example {"n": 5} -> 1"#, SIGN_CODE);
    project
        .run_nexa(&["harden"])
        .assert_error_code("lock_invalid");
    project.run_nexa(&["build"]).assert_success();
    project
        .run_nexa(&["harden", "--goal", "sing"])
        .assert_error_code("unknown_goal");
}

#[test]
fn manual_example_is_rejected_after_its_answer() {
    let page = Page::read_file(get_repository_root().join("docs/how-to/find-wrong-code.md"));
    let project = Project::new();
    project.write_file("p.nx", page.get_code("nexa")[0]);
    project.run_nexa(&["build"]).assert_success();
    let inputs = list_question_inputs(&harden_without_model(&project));
    assert!(
        inputs
            .iter()
            .any(|input| input["xs"].as_array().unwrap().len().is_multiple_of(2)),
        "{inputs:?}"
    );
    let script = format!("nexa() {{ \"$0\" \"$@\"; }}\n{}", page.get_code("sh")[0]);
    let mut shell = project.create_command("sh");
    assert!(
        shell
            .args(["-c", &script])
            .arg(get_nexa_binary())
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(
        harden_without_model(&project)["failure"]["error"],
        "evidence_stale"
    );
    project
        .run_nexa(&["harden", "--json", "--min-score", "0"])
        .assert_error_code("evidence_stale");
    project.run_nexa(&["build"]).assert_exit_code(1);
}
