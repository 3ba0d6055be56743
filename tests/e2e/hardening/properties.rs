//! Tests of `requires` and `property`.

use serde_json::{Value, json};

use super::{CORRECT_MEDIAN, create_explicit_project, create_generated_project, create_goal};

/// Returns the counterexample that rejects `code`.
fn find_counterexample(signature: &str, clauses: &str, code: &str) -> Value {
    let project = create_explicit_project(signature, clauses, code);
    project.run_nexa(&["build"]).assert_exit_code(1);
    let mut report = project.run_nexa(&["show", "--json"]).parse_json();
    let evidence = report["goals"][0]["evidence"].as_array_mut().unwrap();
    evidence.last_mut().unwrap()["cases"][0].take()
}

#[test]
fn counterexample_is_shrunk_to_the_boundary() {
    let code = "def f(xs):\n    return sum(x for x in xs if x < 7)\n";
    let case = find_counterexample(
        "f(xs: [Int]) -> Int",
        r#"property "result == sum(xs)""#,
        code,
    );
    assert_eq!(
        (&case["input"], &case["observed"]),
        (&json!(r#"{"xs":[7]}"#), &json!("0"))
    );
}

#[test]
fn undeclared_exception_wrong_type_exit_and_timeout_are_counterexamples() {
    for (statement, fault) in [
        ("raise KeyError", "KeyError"),
        ("return 'text'", "type_mismatch"),
        ("import os; os._exit(0)", "missing_result"),
        ("while True: pass", "execution_timeout"),
        ("return len(bytearray(1 << 34))", "memory_limit"),
    ] {
        let code = format!("def f(n):\n    if n < 0:\n        {statement}\n    return n\n");
        let case = find_counterexample("f(n: Int) -> Int", r#"property "result == n""#, &code);
        assert_eq!(
            (&case["input"], &case["fault"]),
            (&json!(r#"{"n":-1}"#), &json!(fault))
        );
    }
}

#[test]
fn declared_exception_and_violated_precondition_are_no_counterexamples() {
    let code = "def f(n):\n    if n < 0:\n        raise ValueError\n    return 12 // n\n";
    let clauses = r#"requires "n != 0" example {"n": -1} raises ValueError
        property "0 <= result <= 12" property (m: Int) "f(m) >= f(m + 1)""#;
    let project = create_explicit_project("f(n: Int) -> Int", clauses, code);
    project
        .run_nexa(&["build"])
        .assert_success()
        .assert_stderr_contains("accepted, verified");
}

#[test]
fn property_with_variables_gets_native_values() {
    let code = "def add_day(day):\n    return day.replace(day=day.day + 1)\n";
    let clauses = r#"property (d: Date) "add_day(d) - d == timedelta(days=1)""#;
    let case = find_counterexample("add_day(day: Date) -> Date", clauses, code);
    assert_eq!(case["fault"], "ValueError");
    assert!(
        case["input"]
            .as_str()
            .unwrap()
            .starts_with(r#"{"d":"2000-"#),
        "{case}"
    );
}

#[test]
fn candidate_cannot_change_the_evaluation_of_a_property() {
    let code =
        "import builtins\nbuiltins.sorted = lambda xs: list(xs)\ndef f(xs):\n    return xs\n";
    for property in [
        r#"property "result == sorted(xs)""#,
        r#"property (ys: [Int]) "f(ys) == sorted(ys)""#,
    ] {
        assert_eq!(
            find_counterexample("f(xs: [Int]) -> [Int]", property, code)["passed"],
            false
        );
    }
}

#[test]
fn code_that_always_raises_a_declared_exception_does_not_pass() {
    let clauses = r#"example {"n": -1} raises ValueError property "result > 0""#;
    let project = create_explicit_project(
        "f(n: Int) -> Int",
        clauses,
        "def f(n):\n    raise ValueError\n",
    );
    project
        .run_nexa(&["build"])
        .assert_exit_code(1)
        .assert_stderr_contains("only 0 of");
}

#[test]
fn counterexample_is_sent_to_the_model() {
    let clauses =
        r#"requires "len(xs) > 0" property "min(xs) <= result <= max(xs) or abs(result) > 1e9""#;
    let goal = create_goal("median(xs: [Int]) -> Float", clauses);
    let (project, model) = create_generated_project(
        &goal,
        &[
            "def median(xs):\n    return float(abs(xs[0]))\n",
            CORRECT_MEDIAN,
        ],
    );
    project.run_nexa(&["build"]).assert_success();
    let prompt = model.get_requests()[1].get_prompt();
    assert!(
        prompt.contains("must be true, but median([-1]) gives 1.0"),
        "{prompt}"
    );
    project.run_nexa(&["build", "--locked"]).assert_success();
}

#[test]
fn contradicted_or_vacuous_property_fails_before_any_request() {
    for (clauses, message) in [
        (
            r#"example {"n": 2} -> 1 property "result > n""#,
            r#"is false for the example {"n":2}"#,
        ),
        (
            r#"requires "n * n < 0" property "result > n""#,
            "only 0 known or generated inputs satisfy `requires`",
        ),
    ] {
        let (project, model) =
            create_generated_project(&create_goal("f(n: Int) -> Int", clauses), &[]);
        project
            .run_nexa(&["build"])
            .assert_error_code("property_invalid")
            .assert_stderr_contains(message);
        assert_eq!(model.get_requests().len(), 0);
    }
}

#[test]
fn check_reports_an_unknown_name_and_a_syntax_error_at_their_positions() {
    for (expression, position) in [("result > nn", "p.nx:6:24"), ("result > > n", "p.nx:6:24")] {
        let project = create_explicit_project(
            "f(n: Int) -> Int",
            &format!("property \"{expression}\""),
            "def f(n):\n    return n\n",
        );
        project
            .run_nexa(&["check"])
            .assert_exit_code(1)
            .assert_output_contains(position);
    }
}

#[test]
fn counterexample_reveals_no_part_of_an_undisclosed_frozen_input() {
    let clauses = r#"ensure checks.words property "result >= 0""#;
    let leaking_code = "def f(text):\n    return -1 if 'secret' in text else 0\n";
    let goal = create_goal("f(text: String) -> Int", clauses);
    let (project, model) =
        create_generated_project(&goal, &[leaking_code, "def f(text):\n    return 0\n"]);
    project.write_file(
        "checks/words.csv",
        "text,expected\nsecret-one,0\nsecret-2,0\nplain,0\n",
    );
    project
        .run_nexa(&["build"])
        .assert_success()
        .assert_stderr_contains("1 frozen case disclosed");
    let prompt = model.get_requests()[1].get_prompt();
    assert!(
        prompt.contains("it fails for the input of a hidden test") && !prompt.contains("secret-2"),
        "{prompt}"
    );
}
