//! Pipelines, parallel stages, context handoff, actors and semantic control flow.

use nexa_tests::model::{MockResponse, ScriptedModel};
use serde_json::json;

use super::{Program, assert_fails_with, assert_prints};

fn create_judge_reply(matched: bool) -> MockResponse {
    MockResponse::json(json!({"matched": matched, "confidence": 0.9}))
}

#[test]
fn run_continues_a_conversation_and_pipelines_chain_runs() {
    let program = assert_prints(
        r#"print("x" >> A >> B.run("ignored"))
           print("y" |> A.run)"#,
        &["B(A(x))", "A(y)"],
    );
    assert_eq!(program.get_last_conversation(), ["x", "A(x)", "y"]);
}

#[test]
fn parallel_stages_are_isolated_and_keep_source_order() {
    let program = assert_prints(
        r#"A.run("earlier"); print("x" |>> [Slow, B]); print("y" || [A])"#,
        &["['Slow(x)', 'B(x)']", "['A(y)']"],
    );
    assert_eq!(program.get_last_conversation(), ["y"]);
}

#[test]
fn parallel_stage_runs_at_most_eight_agents_concurrently() {
    let program = assert_prints(
        &format!("print(len(1 |>> [{}]))", ["Slow"; 12].join(", ")),
        &["12"],
    );
    assert!((2..=8).contains(&program.model.max_concurrent_requests()));
}

#[test]
fn failed_run_cancels_the_other_runs_of_a_parallel_stage() {
    assert_fails_with(
        "x = 1 |>> [Stuck, Broken]",
        "ParallelRunError: agent Broken stopped",
    );
}

#[test]
fn merge_agent_receives_the_joined_outputs() {
    assert_prints(
        r#"print("x" |>> [A, B] &>> C)
           A.run("again")
           merged = [A, Slow, B] && C
           print(merged)"#,
        &["C(A(x)", "---", "B(x))", "C(A(again)", "---", "B(x))"],
    );
}

#[test]
fn route_selects_an_agent_by_truthiness() {
    assert_prints(r#"print("x" ?? A : B, 0 ?? A : B)"#, &["A(x) B(0)"]);
}

#[test]
fn join_reports_each_output_or_failure() {
    let output = Program::with_echo_model(r#"print(join(A, Broken).C("x"))"#, "")
        .run_main()
        .assert_success();
    assert!(
        output
            .stdout
            .starts_with("C(Output from A: A(x)\nOutput from Broken failed: "),
        "{output}"
    );
}

#[test]
fn otherwise_and_the_question_mark_act_only_on_a_failed_run() {
    let program = assert_prints(
        r#"a = A.run("x") otherwise B.run("unused");
           b = Broken.run("x") otherwise "default";
           c = Broken.run("x") otherwise { print("block"); 3 };
           d = Broken.run("x") otherwise C;
           e = A.run("y")?;
           print(a, b, c, d.contains("out of order"), e)"#,
        &["block", "A(x) default 3 True A(y)"],
    );
    assert!(
        program
            .model
            .get_requests()
            .iter()
            .all(|request| request.get_last_message() != "unused")
    );
    assert_fails_with("x = Broken.run(1)?", "ErrorPropagation");
    assert_fails_with("x = 1 / 0 otherwise 2", "ZeroDivisionError");
}

#[test]
fn context_settings_determine_the_downstream_input() {
    let agents = r#"
        agent Up { prompt: "Up" context { output_schema: Notes, sink: "shared:notes" } }
        agent Quiet { prompt: "Quiet" context { sink: discard } }
        agent Told { prompt: "Told" context { input_schema: Notes } }
        agent Heir { prompt: "Heir" context { inherit: [messages] } }
        agent Fresh { prompt: "Fresh" context { source: fresh } }
        agent Reader { prompt: "Reader" context { source: "shared:notes" } }
        agent Picky { prompt: "Picky" context { input_schema: Other } }"#;
    let get_conversation = |body| {
        Program::with_echo_model(body, agents)
            .assert_prints(&[])
            .get_last_conversation()
    };
    assert_eq!(
        get_conversation("1 >> Up >> Told"),
        ["[Upstream Up]: Up(1)"]
    );
    assert_eq!(
        get_conversation("Up.run(1) >> Heir"),
        ["1", "Up(1)", "Up(1)"]
    );
    assert_eq!(get_conversation("1 >> Quiet >> Heir"), ["Quiet(1)"]);
    assert_eq!(
        get_conversation("Fresh.run(1); 2 >> Up >> Fresh"),
        ["Up(2)"]
    );
    assert_eq!(
        get_conversation("Up.run(1); Reader.run(2)"),
        ["[Upstream Up]: Up(1)", "", "2"]
    );
    Program::with_echo_model("Reader.run(1)", agents)
        .assert_fails_with("which no agent has written");
    Program::with_echo_model("1 >> Up >> Picky", agents)
        .assert_fails_with("Picky has input_schema Other, but Up has output_schema Notes");
}

#[test]
fn actor_receives_messages_in_order_in_an_isolated_conversation() {
    let program = assert_prints(
        r#"Slow.run("main"); w = spawn Slow("one"); pass "two" to w; pass 3 to w; r = await w; print(r)"#,
        &["Slow(3)"],
    );
    assert_eq!(
        program.get_last_conversation(),
        ["one", "Slow(one)", "two", "Slow(two)", "3"]
    );
}

#[test]
fn actors_fail_their_flow_and_never_outlive_it() {
    assert_fails_with(
        "a = spawn Stuck(1); b = spawn Broken(1); r = await a",
        "agent Broken stopped",
    );
    assert_fails_with(
        "a = spawn Stuck(1)",
        "main.nx:2:11: ActorError: the actor of Stuck is never awaited",
    );
    assert_fails_with("a = spawn Stuck(1); 1 / 0", "ZeroDivisionError");
    assert_fails_with("a = spawn A(1); await a; pass 1 to a", "already awaited");
    assert_fails_with(
        "for i in range(9) { a = spawn Stuck(i) }",
        "cannot spawn more than 8 active actors",
    );
}

#[test]
fn semantic_if_calls_the_judge_only_when_fast_match_fails() {
    let source = r#"flow check(text: str) {
        semantic_if "is urgent" fast_match r"\bASAP\b" against text { print("yes") } else { print("no") }
    }
    flow main { check("asap please"); check("today"); check("whenever") }"#;
    let replies = [create_judge_reply(true), create_judge_reply(false)];
    let program = Program::with_replies(source, replies);
    let output = program.run_main().assert_success();
    assert_eq!(output.stdout, "yes\nyes\nno\n");
    assert_eq!(program.model.get_requests()[0].get_last_message(), "today");
}

#[test]
fn semantic_control_flow_raises_a_catchable_error_when_the_judge_fails() {
    let forms = [
        r#"semantic_if "is unsafe" against text { print("then") } else { print("else") }"#,
        r#"r = match text { intent("refund") => "refund", _ => "other" } print(r)"#,
        r#"loop { } until ("it is good")"#,
        r#"r = fork ["a", "b"] merge best_of"#,
    ];
    let failures: [fn() -> MockResponse; 2] = [
        || MockResponse::http_error(404, "no such model"),
        || MockResponse::json(json!({})),
    ];
    for form in forms {
        for create_reply in failures {
            let source = format!(
                r#"flow main {{ text = "x"; try {{ {form} }} catch (e) {{ print(e.startswith("the judge failed: ")) }} }}"#
            );
            Program::new(
                &source,
                ScriptedModel::with_responder(move |_| create_reply()),
            )
            .assert_prints(&["True"]);
        }
    }
}

#[test]
fn judge_uses_the_weak_model_or_else_the_strong_model_or_else_an_agents_model() {
    let source = r#"agent A { } agent B { model: "declared" }
        flow main { text = "x"; semantic_if "is urgent" against text { print("yes") } }"#;
    for (configuration, expected_model) in [
        (
            r#"MODEL_NAME = { "strong": "large", "weak": "small" }"#,
            "small",
        ),
        (r#"MODEL_NAME = { "strong": "large" }"#, "large"),
        ("", "declared"),
    ] {
        let program = Program::with_replies(source, [create_judge_reply(true)]);
        program.project.write_file("secrets.nxs", configuration);
        let requests = program.assert_prints(&["yes"]).model.get_requests();
        assert_eq!(requests[0].body["model"], expected_model);
    }
}

#[test]
fn intent_match_returns_the_selected_arms_value() {
    let source = r#"flow route(text: str) {
        r = match text { intent("refund") => "money", intent("help") => "advice", _ => "other" }
    }
    flow main { print(route("a"), route("b")) }"#;
    let replies = ["help", "unlisted"].map(|intent| MockResponse::json(json!({"intent": intent})));
    Program::with_replies(source, replies).assert_prints(&["advice other"]);
}

#[test]
fn loop_until_sends_the_judge_variables_with_secrets_redacted() {
    let source = r#"flow main {
        hidden = secret("CONNECTION")
        loop { draft = "pass #{runtime.meta.loop_count}"; print(draft) } until ("the draft is good")
    }"#;
    let mut program = Program::with_replies(
        source,
        [create_judge_reply(false), create_judge_reply(true)],
    );
    program
        .project
        .set_variable("CONNECTION", "user:hunter2@db");
    let judge_input = program
        .assert_prints(&["pass 1", "pass 2"])
        .model
        .get_requests()[1]
        .get_last_message();
    assert_eq!(judge_input, r#"{"hidden": "[secret]", "draft": "pass 2"}"#);
}
