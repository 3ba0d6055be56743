use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use super::*;

#[test]
fn transient_error_is_retried_and_counts_as_a_model_call() {
    let create_unavailable_reply = || MockResponse::http_status(503);
    let report = Fixture::new(
        PAYMENT_AGENT,
        [
            create_unavailable_reply(),
            MockResponse::http_status(429),
            create_final_reply(),
        ],
    )
    .run_agent(&["go"])
    .assert_success()
    .parse_json();
    assert_eq!(report["model_calls"], 3);
    assert_stopped(
        Fixture::new(
            PAYMENT_AGENT,
            [
                create_unavailable_reply(),
                create_unavailable_reply(),
                create_unavailable_reply(),
                create_final_reply(),
            ],
        )
        .run_agent(&["go"]),
        "failed",
        "503",
    );
    let capped = Fixture::new(
        PAYMENT_AGENT,
        [create_unavailable_reply(), create_final_reply()],
    )
    .run_agent(&["go", "--max-model-calls", "1"]);
    assert_stopped(capped, "budget_exhausted", "Model-call budget exhausted");
}

#[test]
fn exhausted_tool_budget_removes_tools_from_the_request() {
    let fixture = Fixture::new(PAYMENT_AGENT, [create_add_call(), create_add_call()]);
    let report = assert_stopped(
        fixture.run_agent(&["go", "--max-tool-calls", "1"]),
        "budget_exhausted",
        "Tool-call budget exhausted",
    );
    assert_eq!(report["tool_calls"], 1);
    assert_eq!(fixture.model.get_requests()[1].body.get("tools"), None);
}

#[test]
fn token_budget_blocks_requests_when_reached_and_stops_the_run_when_exceeded() {
    let run = |reply: MockResponse| {
        Fixture::new(PAYMENT_AGENT, [reply, create_final_reply()]).run_agent(&[
            "go",
            "--max-tokens",
            "10",
        ])
    };
    run(create_final_reply().with_usage(9, 1)).assert_success();
    assert_stopped(
        run(create_final_reply().with_usage(9, 2)),
        "budget_exhausted",
        "Token budget exhausted",
    );
    assert_eq!(
        assert_stopped(
            run(create_add_call().with_usage(9, 1)),
            "budget_exhausted",
            "Token"
        )["model_calls"],
        1
    );
    assert_eq!(
        assert_stopped(
            run(create_add_call().with_usage(9, 2)),
            "budget_exhausted",
            "Token"
        )["tool_calls"],
        0
    );
    assert_stopped(
        run(create_final_reply().with_usage(0, 0)),
        "budget_exhausted",
        "Token",
    );
}

#[test]
fn deadline_interrupts_a_stalled_request_or_sleep() {
    for reply in [
        MockResponse::no_response(),
        MockResponse::tool_call("time_sleep", json!({"seconds": 3600})),
    ] {
        let fixture = Fixture::new("agent A uses std.time { }", [reply]);
        assert_stopped(
            fixture.run_agent(&["go", "--timeout", "0.5"]),
            "timed_out",
            "Run deadline exceeded",
        );
    }
    Fixture::new(PAYMENT_AGENT, [])
        .run_agent(&["go", "--timeout", "0"])
        .assert_error_code("limits_invalid");
}

#[test]
fn deadline_includes_the_approval_wait() {
    let fixture = Fixture::new(PAYMENT_AGENT, [create_pay_call(5)]);
    let waiting = fixture
        .run_agent(&["pay", "--timeout", "2"])
        .assert_exit_code(2)
        .parse_json();
    std::thread::sleep(Duration::from_secs(2));
    let late = fixture.resume_run(&waiting, &["--approve", "call_1_1", "--timeout", "100"]);
    assert_stopped(
        late.assert_stderr_contains("keeps the limits"),
        "timed_out",
        "deadline",
    );
    assert_eq!(fixture.read_ledger(), "");
}

#[test]
fn sigint_saves_the_run_as_cancelled() {
    let fixture = Fixture::new(PAYMENT_AGENT, [MockResponse::no_response()]);
    let child = fixture
        .project
        .create_nexa_command(&["agent", "main.nx", "A", "go"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    fixture.model.wait_for_requests(1);
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    let report = assert_stopped(
        child.wait_with_output().unwrap().into(),
        "cancelled",
        "Run cancelled",
    );
    assert_eq!(fixture.resume_run(&report, &[]).parse_json(), report);
}

#[test]
fn continued_run_inherits_history_but_not_usage_or_approvals() {
    let fixture = Fixture::new(
        PAYMENT_AGENT,
        [
            create_pay_call(1).and_tool_call("pay", json!({"amount": 2})),
            create_pay_call(3),
        ],
    );
    let first = fixture
        .run_agent(&["pay", "--max-tool-calls", "1"])
        .assert_exit_code(2)
        .parse_json();
    let continue_run = |task| fixture.run_agent(&[task, "--continue", get_run_id(&first)]);
    continue_run("more")
        .assert_error_code("run_state_invalid")
        .assert_stderr_contains("not finished");
    fixture
        .resume_run(&first, &["--approve", "call_1_1"])
        .assert_exit_code(2);
    let exhausted_report = assert_stopped(
        fixture.resume_run(&first, &["--approve", "call_1_2"]),
        "budget_exhausted",
        "Tool-call",
    );
    continue_run(" ").assert_error_code("run_state_invalid");

    let second = continue_run("more").assert_exit_code(2).parse_json();
    assert_ne!(get_run_id(&second), get_run_id(&first));
    assert_eq!(
        (&second["model_calls"], &second["tool_calls"]),
        (&json!(1), &json!(0))
    );
    let prompt = fixture.model.get_requests()[1].get_prompt();
    assert!(
        prompt.contains("receipt 1\n{\"cancelled\":true") && prompt.ends_with("more"),
        "{prompt}"
    );
    assert_eq!(
        fixture.resume_run(&first, &[]).parse_json(),
        exhausted_report
    );
    assert_eq!(fixture.read_ledger(), "paid 1;");
}

#[test]
fn context_limit_drops_complete_turns_only_in_the_chat_protocol() {
    let run_three_turns = |properties: &str, context: &str| {
        let turns = ["a", "b", "c"]
            .map(|letter| format!("A.run(\"{}\");", letter.repeat(200)))
            .concat();
        let fixture = Fixture::new(
            &format!(
                "agent A {{ {properties} }} flow main {{ with_context {context} {{ {turns} }} }}"
            ),
            [
                create_final_reply(),
                create_final_reply(),
                create_final_reply(),
            ],
        );
        (
            fixture.run_main(),
            fixture
                .model
                .get_requests()
                .last()
                .map(|request| request.get_prompt()),
        )
    };
    let last_two = format!("{}\ndone\n{}", "b".repeat(200), "c".repeat(200));
    for (properties, context) in [
        ("max_history_turns: 2", "max_tokens: 9999"),
        ("", "max_tokens: 600"),
    ] {
        let (output, prompt) = run_three_turns(properties, context);
        output.assert_success();
        assert_eq!(prompt.unwrap(), last_two);
    }
    for (properties, context) in [
        ("", "max_tokens: 600, strategy: strict"),
        ("", "max_tokens: 100"),
        (
            "provider_api: anthropic max_history_turns: 2",
            "max_tokens: 9999",
        ),
    ] {
        run_three_turns(properties, context)
            .0
            .assert_exit_code(1)
            .assert_stderr_contains("The context");
    }
}

#[test]
fn parallel_agents_overlap_on_a_loopback_endpoint() {
    let names = ["A", "B", "C", "D", "E", "F", "G", "H"];
    let agents = names.map(|name| format!("agent {name} {{ }}\n")).concat();
    let source = format!(
        "{agents} flow main {{ all = \"go\" |>> [{}]; }}",
        names.join(", ")
    );
    let fixture = Fixture::new(
        &source,
        names.map(|_| create_final_reply().with_delay(Duration::from_secs(1))),
    );
    fixture.run_main().assert_success();
    assert_eq!(fixture.model.max_concurrent_requests(), 8);
}
