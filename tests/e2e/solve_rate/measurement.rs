//! Tests of `scripts/solve-rate` and its benchmark goals.

use std::fs;

use nexa_tests::model::{MockResponse, ScriptedModel};
use nexa_tests::{Output, get_repository_root};
use serde_json::json;

use super::run_script;
use crate::build::{create_code_reply, create_project_with_model};

fn measure_solve_rate(model: &ScriptedModel, options: &[&str]) -> Output {
    let arguments = [&["--environment=nexa.json"], options].concat();
    run_script(
        &create_project_with_model(model, json!({})),
        "solve-rate",
        &arguments,
    )
}

#[test]
fn reference_solutions_pass_every_example_case_and_property() {
    let model = ScriptedModel::with_responder(|request| {
        let prompt = request.get_prompt();
        let (_, signature) = prompt.split_once("Goal: ").unwrap();
        let (name, _) = signature.split_once('(').unwrap();
        let mut files = ["tuning", "reporting"]
            .map(|half| get_repository_root().join(format!("tests/goals/{half}/{name}.py")))
            .into_iter();
        let reference = files.find_map(|file| fs::read_to_string(file).ok());
        create_code_reply(&reference.unwrap()).with_usage(100, 10)
    });
    measure_solve_rate(&model, &["--properties", "--calls=1", "--jobs=4"])
        .assert_success()
        .assert_stdout_contains("| 30 goals |")
        .assert_stdout_contains("| First attempt | 30 | 0 | 30 | 3,000 | 300 |");
}

#[test]
fn strategies_share_the_first_attempt_and_only_one_gets_feedback() {
    let create_reply = |rule| create_code_reply(&format!("def is_leap_year(year): return {rule}"));
    let model = ScriptedModel::with_replies([
        create_reply("year % 4 == 0").with_usage(100, 1),
        // This passes the example and the frozen cases, but fails the held-out cases.
        create_reply("year in (1996, 2000, 2024)").with_usage(200, 2),
        MockResponse::truncated_text("{").with_usage(400, 4),
        create_reply("year % 4 == 0 and (year % 100 > 0 or year % 400 == 0)").with_usage(800, 8),
    ]);
    measure_solve_rate(&model, &["--goal=is_leap_year", "--calls=3"])
        .assert_success()
        .assert_stdout_contains("| First attempt | 0 | 0 | 1 | 100 | 1 |")
        .assert_stdout_contains("| With feedback | 1 | 1 | 2 | 300 | 3 |")
        .assert_stdout_contains("| Without feedback | 1 | 0 | 3 | 1,300 | 13 |");
    let prompts: Vec<String> = model
        .get_requests()
        .iter()
        .map(|request| request.get_prompt())
        .collect();
    assert!(prompts[1].contains("is_leap_year(1900) gives True"));
    assert_eq!([&prompts[2], &prompts[3]], [&prompts[0]; 2]);
    assert!(prompts.iter().all(|prompt| !prompt.contains("2400")));
}

#[test]
fn properties_reject_an_overfitted_candidate_only_with_their_option() {
    let overfitted = "def is_leap_year(year): return year in (1996, 2000, 2024)";
    let model = ScriptedModel::with_responder(move |_| create_code_reply(overfitted));
    let options = ["--goal=is_leap_year", "--calls=1", "--properties"];
    measure_solve_rate(&model, &options[..2])
        .assert_success()
        .assert_stdout_contains("| First attempt | 1 | 1 | 1 |");
    measure_solve_rate(&model, &options)
        .assert_success()
        .assert_stdout_contains("| First attempt | 0 | 0 | 1 |");
}

#[test]
fn provider_error_aborts_the_run_instead_of_counting_as_a_miss() {
    let model = ScriptedModel::with_responder(|_| MockResponse::http_error(401, "bad key"));
    let output = measure_solve_rate(&model, &[])
        .assert_exit_code(1)
        .assert_stderr_contains("bad key");
    assert_eq!(output.stdout, "");
}
