//! The feedback that the model receives after a failure, which has no frozen expected value.

use nexa_tests::model::{MockResponse, ScriptedModel};
use serde_json::json;

use super::{
    CORRECT_CODE, INCORRECT_CODE, create_code_reply, create_program, create_project_with_model,
    create_review_reply, create_sum_project,
};

#[test]
fn at_most_a_third_of_the_cases_and_no_expected_value_reach_the_model() {
    // Each attempt fails other cases, and tries to get their inputs shown through its errors.
    let attempt = |failing: &str| {
        create_code_reply(&format!(
            "def solve(inputs):\n    n = inputs['n']\n    print(n)\n    if {failing}:\n        raise KeyError(n)\n    return n * 11\n"
        ))
    };
    let model = ScriptedModel::with_replies([
        attempt("n > 7006"),
        attempt("7003 < n <= 7006"),
        attempt("7000 < n <= 7003"),
        attempt("False"),
    ]);
    let cases: Vec<_> = (7001..=7009)
        .map(|n| json!({"input": {"n": n}, "expected": n * 11}))
        .collect();
    let project = create_project_with_model(
        &model,
        json!({"checks": [{"name": "hidden", "cases": cases}]}),
    );
    project.write_file("p.nx", create_program(r#"goal f(n: Int) -> Int { intent "Guess." capabilities [sandbox.exec] ensure hidden }"#));
    project
        .run_nexa(&["build"])
        .assert_success()
        .assert_stderr_contains("expected: 77077");

    let sent: String = model
        .get_requests()
        .iter()
        .map(|request| request.body.to_string())
        .collect();
    assert_eq!(
        (7001..=7009)
            .filter(|n| sent.contains(&format!("f({n})")))
            .count(),
        3,
        "{sent}"
    );
    assert!(!sent.contains("7001") && !sent.contains("7004"), "{sent}");
    assert!(
        (7001..=7009).all(|n| !sent.contains(&(n * 11).to_string())),
        "{sent}"
    );
    assert!(
        model.get_requests()[3]
            .get_prompt()
            .contains("3 of 9 cases failed (KeyError on line 5)")
    );
}

#[test]
fn failed_example_is_fed_back_with_its_expected_value() {
    let model = ScriptedModel::with_replies([
        create_code_reply("def solve(inputs): return 4242"),
        create_code_reply("def solve(inputs): return 6"),
    ]);
    let project = create_project_with_model(&model, json!({}));
    let goal = r#"goal f(n: Int) -> Int { intent "Twice n." capabilities [sandbox.exec] example {"n": 3} -> 6 }"#;
    project.write_file("p.nx", create_program(goal));
    project
        .run_nexa(&["build"])
        .assert_success()
        .assert_stderr_contains("examples only");
    let second = model.get_requests()[1].get_prompt();
    let line = second
        .lines()
        .find(|line| line.contains("4242") && line.contains('3'));
    assert!(line.is_some_and(|line| line.ends_with('6')), "{second}");
}

#[test]
fn each_kind_of_failure_is_fed_back_or_retried() {
    let failures = [
        (
            MockResponse::text("I would rather not."),
            "could not be used",
        ),
        (
            MockResponse::truncated_text("{\"implementation\": {"),
            "could not be used",
        ),
        (
            MockResponse::json(json!({"implementation": {"kind": "value", "body": "0"}})),
            "`value`",
        ),
        (
            create_code_reply("def solve(inputs:\n"),
            "def solve(inputs:",
        ),
        (
            create_code_reply("def solve(inputs): return '0'"),
            "type_mismatch",
        ),
        (create_code_reply(INCORRECT_CODE), "1 of 3 cases failed"),
        (MockResponse::http_status(429), "Sum every integer"),
        (MockResponse::http_status(503), "Sum every integer"),
    ];
    for (setback, told) in failures {
        let (project, model) = create_sum_project([
            setback,
            create_code_reply(CORRECT_CODE),
            create_review_reply(true),
        ]);
        project
            .run_nexa(&["build"])
            .assert_success()
            .assert_stderr_contains("3 model calls");
        let second = model.get_requests()[1].get_prompt();
        assert!(second.contains(told), "{told:?} in {second}");
    }
}

#[test]
fn failed_review_is_fed_back_and_unparsable_review_is_retried() {
    let unreadable = MockResponse::json(json!({"passed": "yes"}));
    let other = format!("{CORRECT_CODE}# again\n");
    let (project, model) = create_sum_project([
        create_code_reply(CORRECT_CODE),
        create_review_reply(false),
        create_code_reply(&other),
        unreadable,
        create_review_reply(true),
    ]);
    project
        .run_nexa(&["build", "--max-model-calls", "5"])
        .assert_success();
    assert!(model.get_requests()[2].get_prompt().contains("as judged"));
}

#[test]
fn model_question_is_printed_escaped() {
    let question = json!({"implementation": null, "clarification": "Floats too?\u{1b}[2J"});
    let (project, _model) = create_sum_project([
        MockResponse::json(question.clone()),
        MockResponse::json(question),
    ]);
    let requests = project
        .run_nexa(&["build"])
        .assert_error_code("clarification_required")
        .assert_stderr_contains("Floats too?\\u001b[2J");
    assert!(!requests.stderr.contains('\u{1b}'));
    let requests = project
        .run_nexa(&["build", "--json"])
        .assert_error_code("clarification_required");
    assert_eq!(
        requests.parse_json()["results"][0]["clarification"],
        "Floats too?\u{1b}[2J"
    );
}

#[test]
fn dry_run_prints_the_exact_prompt_and_sends_nothing() {
    let (project, model) =
        create_sum_project([create_code_reply(CORRECT_CODE), create_review_reply(true)]);
    let shown = project
        .run_nexa(&["build", "--dry-run", "--json"])
        .assert_success()
        .parse_json();
    assert!(model.get_requests().is_empty() && !project.path(super::LOCK).exists());
    project.run_nexa(&["build"]).assert_success();
    assert_eq!(
        shown["prompts"][0]["prompt"],
        model.get_requests()[0].get_last_message()
    );
}

#[test]
fn goal_without_sandbox_exec_requests_a_value() {
    let value =
        |body| MockResponse::json(json!({"implementation": {"kind": "value", "body": body}}));
    let model =
        ScriptedModel::with_replies([value("1.5"), value("123456789012345678901234567890")]);
    let project = create_project_with_model(&model, json!({}));
    project.write_file(
        "p.nx",
        create_program(r#"goal big() -> Int { intent "A large number." }"#),
    );
    let built = project
        .run_nexa(&["build", "--json"])
        .assert_success()
        .parse_json();
    assert_eq!(
        built["results"][0]["output_json"],
        "123456789012345678901234567890"
    );
}
