//! The harness statements.

use nexa_tests::model::MockResponse;
use serde_json::json;

use super::{Program, assert_fails_with, assert_prints, create_text_replies};

#[test]
fn exit_when_matches_the_entire_text_or_status() {
    let source = r#"agent A { } flow main {
        autoloop max_steps: 5, exit_when: "done" { early = "done"; r = A.run("go"); print(r) }
        n = 0
        autoloop exit_when: "ok" { n = n + 1; state = {"status": match_status(n)} }
        autoloop { n = n + 1 }
        print(n)
    }
    flow match_status(n: int) { s = match n { 2 => "OK", _ => "not ok" } }"#;
    Program::with_replies(source, create_text_replies(["not done yet", " Done "]))
        .assert_prints(&["not done yet", " Done ", "52"]);
}

#[test]
fn autoloop_iteration_that_exceeds_the_timeout_raises() {
    assert_fails_with(
        "autoloop max_steps: 1, timeout: 0.05 { Slow.run(1) }",
        "TimeoutError",
    );
}

#[test]
fn with_context_trims_or_fails_and_ends_with_its_block() {
    let turns = r#"A.run("a" * 300); "#;
    let trimmed = assert_prints(
        &format!(
            "{turns} with_context max_tokens: 200 {{ with_context max_tokens: 9000 {{ A.run(2) }} }}"
        ),
        &[],
    );
    assert_eq!(trimmed.get_last_conversation(), ["2"]);
    let strict = "with_context max_tokens: 200, strategy: strict { A.run(2) }";
    let restored = assert_prints(
        &format!("{turns} try {{ {strict} }} catch (e) {{ print(1) }} A.run(3)"),
        &["1"],
    );
    assert_eq!(restored.get_last_conversation().len(), 3);
    assert_fails_with(
        &format!("{turns} context_policy {{ strategy: strict max_tokens: 200 }} A.run(2)"),
        "RunStopped",
    );
    assert_fails_with(
        "with_context strategy: summarize { }",
        "`summarize` is no context strategy",
    );
}

#[test]
fn importance_weighted_keeps_the_first_and_the_related_turns_when_the_context_is_full() {
    let program = assert_prints(
        r#"for topic in ["task", "kettle", "weather", "holiday"] { A.run(topic, "." * 200) }
           with_context max_tokens: 1300, strategy: importance_weighted { A.run("Kettle price?") }"#,
        &[],
    );
    let conversation = program.get_last_conversation();
    let first_words: Vec<_> = conversation
        .iter()
        .filter_map(|line| line.split(' ').next())
        .collect();
    assert_eq!(
        first_words,
        ["task", "A(task", "kettle", "A(kettle", "Kettle"]
    );
}

#[test]
fn best_of_calls_the_judge_when_the_results_are_different_strings() {
    let source = r#"agent A { prompt: "Name it." } flow main {
        r = fork ["Loaf", A.run("a bakery")] merge best_of; print(r)
        r = fork ["same", "same"] merge best; print(r)
        try { fork ["a", "b"] merge best } catch (e) { print(e.contains("outside 1 to 2")) }
    }"#;
    let [second, third] = [2, 3].map(|number| MockResponse::json(json!({"best": number})));
    let program = Program::with_replies(source, [MockResponse::text("Crumb"), second, third])
        .assert_prints(&["Crumb", "same", "True"]);
    let candidates: serde_json::Value =
        serde_json::from_str(&program.model.get_requests()[1].get_last_message()).unwrap();
    assert_eq!(
        candidates,
        json!([
            {"number": 1, "task": null, "result": "Loaf"},
            {"number": 2, "task": {"prompt": "Name it.", "input": "a bakery"}, "result": "Crumb"},
        ])
    );
}

#[test]
fn restore_resets_variables_and_conversations_when_its_condition_is_true() {
    let program = assert_prints(
        r#"xs = [1]; A.run("kept")
           s = snapshot()
           xs.append(2); later = 1; A.run("dropped")
           restore(s) if false;
           print(xs)
           restore(s)
           if (true) { print(xs, later) }
           xs.append(3)
           restore(s) if len(xs) == 2;
           print(xs); A.run("last")"#,
        &["[1, 2]", "[1] None", "[1]"],
    );
    assert_eq!(program.get_last_conversation(), ["kept", "A(kept)", "last"]);
}

#[test]
fn fork_binds_named_branches_and_merges_by_strategy() {
    let program = assert_prints(
        r#"A.run("before")
           all = fork [slow = Slow.run(1), A.run(2), 3] merge all
           first = fork [Slow.run(1), 2] merge first
           vote = fork ["a", "b", "b", "a", "c"] merge vote
           best = fork [{"score": 1}, {"score": 2.5, "n": 1}, {"score": 2.5, "n": 2}] merge best
           print(all, slow, first, vote, best.n)
           A.run("after")"#,
        &["['Slow(1)', 'A(2)', 3] Slow(1) Slow(1) a 1"],
    );
    assert_eq!(
        program.get_last_conversation(),
        ["before", "A(before)", "after"]
    );
    assert_fails_with("fork [Stuck.run(1), 1 / 0] merge all", "ZeroDivisionError");
    assert_fails_with(
        "fork [{\"score\": 1}, 2] merge best",
        "requires a numeric `score` in 2",
    );
    assert!(
        assert_fails_with("fork [A.run(1), 2] merge last", "no merge strategy")
            .model
            .get_requests()
            .is_empty()
    );
}

#[test]
fn verify_evaluates_supported_conditions_and_rejects_others() {
    let conditions = [
        ("\"not empty\" against", "\"x\"", "[]"),
        ("\"is not empty\" against", "0", "null"),
        ("\"is true\" against", "true", "1"),
        ("\"is false\" against", "false", "true"),
        ("\"is positive\" against", "0.1", "0"),
        ("\"is negative\" against", "-1", "\"-1\""),
        ("\"is zero\" against", "0.0", "1"),
        ("\"is non-zero\" against", "-2", "0"),
        ("\"greater than 0.5\" against", "1", "0.5"),
        ("\"less than -1\" against", "-2", "-1"),
        (r#""contains \"a B\"" against"#, "\"a B c\"", "\"a b c\""),
        ("\"length >= 2\" against", "[1, 2]", "\"é\""),
        ("\"length<1\" against", "{}", "5"),
    ];
    let checks = conditions.map(|(form, valid, invalid)| {
        format!("verify {form} {valid}; try {{ verify {form} {invalid}; print({invalid}) }} catch (e) {{ }}")
    });
    assert_prints(&checks.join("\n"), &[]);
    assert_prints(
        "verify \"s\" satisfies String; verify [1] satisfies list[str]; verify null satisfies int?",
        &[],
    );
    assert_fails_with(
        "verify 1 satisfies float; print(1)",
        "AssertionError: 1 has type int, not float",
    );
    assert_fails_with(
        "verify \"is a good poem\" against 1",
        "AssertionError: `is a good poem` cannot be checked",
    );
}

#[test]
fn try_agent_selects_a_handler_by_type_and_appends_reflections_to_inputs() {
    assert_prints(
        r#"try_agent { assert false; }
           catch_correction(e: TimeoutError) { print("wrong") }
           catch_correction(e: AssertionError) { reflect "Be #{exact}."; }
           try_agent { Broken.run(1) } catch_correction(e: ToolError) { reflect "Be brief."; }
           print(A.run("x"))"#,
        &["A(x", "[Reflection]: Be #{exact}.", "Be brief.)"],
    );
    assert_fails_with(
        "try_agent { 1 / 0 } catch_correction(e: RunStopped) { }",
        "ZeroDivisionError",
    );
}

#[test]
fn hooks_run_after_registration_and_only_in_the_declaring_flow() {
    let source = r#"@tool("One.") fn one(): int { print("tool"); return 1; }
    @tool("Two.") fn two(): int { return 2; }
    agent A { }
    flow other { A.run("unhooked") }
    flow main {
        A.run("too early")
        label = "step"
        before_step { print("before", label); label = "changed" }
        after_step { print("after") }
        before_tool(one) { print("before one") }
        after_tool(one) { print("after one") }
        on_error(e: ToolError) { print("stopped", e.contains("out of order")) }
        A.run("go"); other()
        try { A.run("fail") } catch (e) { print("still failed", label) }
    }"#;
    let calls = MockResponse::tool_call("one", json!({})).and_tool_call("two", json!({}));
    let [first, second, third] = create_text_replies(["1", "2", "3"]);
    Program::with_replies(
        source,
        [
            first,
            calls,
            second,
            third,
            MockResponse::http_error(400, "out of order"),
        ],
    )
    .assert_prints(&[
        "before step",
        "after",
        "before one",
        "tool",
        "after one",
        "before step",
        "after",
        "before step",
        "after",
        "stopped True",
        "still failed step",
    ]);
}

#[test]
fn hook_error_stops_the_run_before_its_request() {
    let program = assert_fails_with(
        "before_step {\n assert 1 > 2; }\n A.run(1)",
        "main.nx:3:2: AssertionError",
    );
    assert!(program.model.get_requests().is_empty());
}
