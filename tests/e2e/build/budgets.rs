//! Budgets, deadlines and Ctrl-C.

use std::process::Stdio;

use nexa_tests::Output;
use nexa_tests::model::{MockResponse, ScriptedModel};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::{create_code_reply, create_program, create_project_with_model};

const INCORRECT_CODE: &str = "def solve(inputs): return 0";
const CORRECT_CODE: &str = "def solve(inputs): return 1";

fn create_goals(count: usize) -> String {
    let goal = |n| {
        format!(
            "goal g{n}() -> Int {{ intent \"One.\" capabilities [sandbox.exec] example {{}} -> 1 }}\n"
        )
    };
    create_program(&(0..count).map(goal).collect::<String>())
}

#[test]
fn default_budget_is_per_goal_and_a_flag_is_shared() {
    for (flags, requests) in [
        (&[][..], 24),
        (&["--max-model-calls", "7"], 7),
        (&["--max-model-calls", "0"], 0),
    ] {
        let model = ScriptedModel::with_responder(|_| create_code_reply(INCORRECT_CODE));
        let project = create_project_with_model(&model, json!({}));
        project.write_file("p.nx", create_goals(6));
        let built = project
            .run_nexa(&[&["build", "--json", "--jobs", "6"], flags].concat())
            .assert_exit_code(1)
            .parse_json();
        assert_eq!(
            (model.get_requests().len(), &built["usage"]["model_calls"]),
            (requests, &json!(requests))
        );
        assert_eq!(built["results"][5]["reason"], "model_call_budget");
    }
}

#[test]
fn concurrent_goals_stay_within_the_token_budget() {
    let model = ScriptedModel::with_responder(|request| {
        let allowed = request.body["max_completion_tokens"].as_u64().unwrap();
        create_code_reply(INCORRECT_CODE).with_usage(100, allowed)
    });
    let project = create_project_with_model(&model, json!({}));
    project.write_file("p.nx", create_goals(8));
    let flags = [
        "build",
        "--json",
        "--jobs",
        "8",
        "--max-tokens",
        "3000",
        "--max-output-tokens",
        "500",
    ];
    let built = project
        .run_nexa(&flags)
        .assert_error_code("model_token_budget")
        .parse_json();
    let used_tokens =
        ["input_tokens", "output_tokens"].map(|key| built["usage"][key].as_u64().unwrap());
    assert!(
        (2400..=3000).contains(&(used_tokens[0] + used_tokens[1])),
        "{used_tokens:?}"
    );
}

#[test]
fn reply_that_exceeds_the_token_budget_is_used_and_ends_the_requests() {
    let model =
        ScriptedModel::with_responder(|_| create_code_reply(CORRECT_CODE).with_usage(100, 50_000));
    let project = create_project_with_model(&model, json!({}));
    project.write_file("p.nx", create_goals(2));
    let output = project.run_nexa(&["build", "--max-tokens=2000", "--jobs=1"]);
    output
        .assert_error_code("model_token_budget")
        .assert_stderr_contains("1 of 2 goals accepted")
        .assert_stderr_contains("used 50100 of max_tokens=2000");
}

#[test]
fn unresponsive_model_times_out() {
    let model = ScriptedModel::with_replies([MockResponse::no_response()]);
    let project = create_project_with_model(&model, json!({}));
    project.write_file("p.nx", create_goals(1));
    project
        .run_nexa(&["build", "--timeout", "1"])
        .assert_error_code("resolution_timeout")
        .assert_stderr_contains("--timeout");
}

#[test]
fn budget_out_of_range_is_rejected() {
    let project = nexa_tests::Project::new();
    project.write_file("p.nx", create_goals(1));
    for flag in [
        "--max-model-calls=-1",
        "--max-model-calls=101",
        "--max-tokens=0",
        "--timeout=0",
        "--timeout=nan",
    ] {
        project
            .run_nexa(&["build", flag])
            .assert_error_code("budget_invalid");
    }
}

#[test]
fn sigint_retains_accepted_candidates() {
    let model = ScriptedModel::with_replies([
        create_code_reply(CORRECT_CODE),
        MockResponse::no_response(),
        create_code_reply(CORRECT_CODE),
        create_code_reply(CORRECT_CODE),
    ]);
    let project = create_project_with_model(&model, json!({}));
    project.write_file("p.nx", create_goals(3));
    let mut command = project.create_nexa_command(&["build", "--json", "--jobs", "1"]);
    let build = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    model.wait_for_requests(2);
    kill_process(Pid::from_child(&build), Signal::INT).unwrap();
    let results = Output::from(build.wait_with_output().unwrap())
        .assert_exit_code(130)
        .parse_json()["results"]
        .clone();
    assert_eq!(
        [0, 1, 2].map(|n| results[n]["status"].clone()),
        ["accepted", "cancelled", "cancelled"]
    );
    project
        .run_nexa(&["build"])
        .assert_success()
        .assert_stderr_contains("2 model calls");
}
