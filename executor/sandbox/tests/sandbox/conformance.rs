//! Cases that stay within the limits have the same outcomes on both targets.

use std::collections::HashSet;

use nexa_core::error::{Coded, ErrorCode};
use nexa_core::open::Target;
use nexa_sandbox::{Candidate, Outcome};
use serde_json::json;

use crate::subject::{
    Subject, assert_call_outcomes, create_candidate, create_function, format_input, run_call,
    with_types,
};
use crate::summarize_outcome;

test_on_both_targets! {
    values_of_every_type_return_unchanged,
    arguments_have_their_native_types,
    result_of_another_native_type_is_a_type_mismatch,
    string_with_a_lone_surrogate_is_an_invalid_result,
    printed_output_is_separate_from_the_result,
    exception_reports_its_classes_and_line,
    stack_overflow_raises_an_exception,
    code_that_cannot_load_raises_in_every_case,
    random_numbers_differ_between_cases,
    pipelined_cases_return_in_submission_order,
    called_functions_have_separate_scopes_and_contract_defaults,
    each_call_of_a_value_returns_a_new_copy,
    chain_of_600_functions_does_not_overflow_the_stack,
    smallest_limits_run_a_case,
    warm_sandboxes_serve_one_candidate_each,
    probe_reports_the_runtime_versions,
}

fn get_echo_source(subject: &Subject) -> &'static str {
    subject.select_variant("def solve(x): return x", "function solve(x) { return x }")
}

async fn values_of_every_type_return_unchanged(subject: Subject) {
    let int = subject.select_variant(json!(null), json!("Int"));
    let fields = json!({"__proto__": int, "due": "Date", "next": ["Named", "Node"]});
    let values = [
        (int.clone(), "-9007199254740991"),
        (json!("Float"), "1e+100"),
        (json!("Float"), "-0.0"),
        (json!("Float"), "3.0"),
        (json!(null), r#""é\n😀\u0000""#),
        (json!("Decimal"), r#""-10.50""#),
        (json!("Date"), r#""2024-02-29""#),
        (json!("Bytes"), r#""AP8=""#),
        (json!(["List", "Date"]), r#"["0001-01-01",null]"#),
        (json!(["Tuple", [int, null]]), "[1,true]"),
        (json!(["Map", "Int", "Bytes"]), r#"{"-1":""}"#),
        (json!("Json"), r#"{"__proto__":[1152921504606846976,0.5]}"#),
        (
            json!(["Named", "Node"]),
            r#"{"__proto__":1,"due":"2024-01-01","next":{"due":"2024-01-02","next":null}}"#,
        ),
    ];
    let mut sandbox = subject.create_pool().start_sandbox().await.unwrap();
    for (ty, value) in values {
        let mut candidate = with_types(create_candidate(get_echo_source(&subject)), ty.clone(), ty);
        candidate.main.signature.definitions = [("Node".into(), json!(["Record", fields]))].into();
        let mut loaded = sandbox.load_candidate(&candidate);
        assert_call_outcomes(&mut loaded, &[(value, value)]).await;
        sandbox = loaded.unload_candidate().unwrap();
    }
}

async fn arguments_have_their_native_types(subject: Subject) {
    let source = subject.select_variant(
        "def solve(x): return [str(x[0]), x[1].year, int(x[2].timestamp()), x[3][1]]",
        "const solve = (x) => [x[0], x[1].year, x[2].epochMilliseconds / 1000, x[3][1]]",
    );
    let types = json!(["Tuple", ["Decimal", "Date", "DateTime", "Bytes"]]);
    let candidate = with_types(create_candidate(source), types, json!("Json"));
    let cases = [(
        r#"[0.1, "2024-02-29", "1970-01-01T01:00:05+01:00", "AP8="]"#,
        r#"["0.1",2024,5,255]"#,
    )];
    assert_call_outcomes(&mut subject.load_candidate(&candidate).await, &cases).await;
}

async fn result_of_another_native_type_is_a_type_mismatch(subject: Subject) {
    let types = [
        json!("Date"),
        json!("DateTime"),
        json!("Bytes"),
        json!(["List", null]),
        json!(["Map", "String", null]),
    ];
    let mut sandbox = subject.create_pool().start_sandbox().await.unwrap();
    for ty in types {
        let candidate = with_types(create_candidate(get_echo_source(&subject)), json!(null), ty);
        let mut loaded = sandbox.load_candidate(&candidate);
        assert_eq!(run_call(&mut loaded, json!("text")).await, "type_mismatch");
        sandbox = loaded.unload_candidate().unwrap();
    }
}

async fn string_with_a_lone_surrogate_is_an_invalid_result(subject: Subject) {
    let mut loaded = subject.load_candidate(&subject.create_evaluator()).await;
    let outcome = run_call(&mut loaded, json!(r"'\ud800'")).await;
    assert_eq!(outcome, "invalid_result");
}

async fn printed_output_is_separate_from_the_result(subject: Subject) {
    let code = subject.select_variant(
        "print('R2') or sys.stderr.write('no newline') and 1",
        "console.log('R2'), process.stderr.write('no newline'), 1",
    );
    let mut loaded = subject.load_candidate(&subject.create_evaluator()).await;
    for _ in 0..2 {
        let run = loaded
            .run_case(&json!({"x": code}).to_string())
            .await
            .unwrap();
        assert_eq!(run.outcome, Outcome::Returned("1".into()));
        assert_eq!(run.log, "R2\nno newline");
    }
}

async fn exception_reports_its_classes_and_line(subject: Subject) {
    let source = subject.select_variant(
        "class BadDate(TypeError): pass
def parse_date():
    raise BadDate('no 30 février')
def solve(x): return parse_date()",
        "class BadDate extends TypeError {}
function parse_date() {
    throw new BadDate('no 30 février') }
function solve(x) { return parse_date() }",
    );
    let mut loaded = subject.load_source(source).await;
    let run = loaded.run_case(&format_input("0")).await.unwrap();
    let Outcome::Raised(raised) = run.outcome else {
        panic!("{run:?}")
    };
    assert_eq!(raised.class, "BadDate");
    assert!(raised.is_instance_of("TypeError") && !raised.is_instance_of("SyntaxError"));
    assert_eq!((&*raised.message, raised.line), ("no 30 février", Some(3)));
    let lines: Vec<&str> = raised.traceback.lines().step_by(2).collect();
    let expected = [
        "<candidate>, line 4, in solve",
        "<candidate>, line 3, in parse_date",
        "BadDate: no 30 février",
    ];
    assert_eq!(lines, expected);
}

async fn stack_overflow_raises_an_exception(subject: Subject) {
    let (source, class) = subject.select_variant(
        ("def solve(x): return solve(x)", "RecursionError"),
        ("function solve(x) { return solve(x) }", "RangeError"),
    );
    subject.assert_outcomes(source, &[("0", class)]).await;
}

async fn code_that_cannot_load_raises_in_every_case(subject: Subject) {
    let missing_name = subject.select_variant("NameError", "ReferenceError");
    let no_function = subject.select_variant("answer = 1", "const answer = 1");
    for (source, class) in [
        ("solve(:", "SyntaxError"),
        ("no_such_name", missing_name),
        (no_function, missing_name),
    ] {
        let cases = [("1", class), ("2", class)];
        subject.assert_outcomes(source, &cases).await;
    }
}

async fn random_numbers_differ_between_cases(subject: Subject) {
    let code = subject.select_variant("__import__('random').random()", "Math.random()");
    let mut loaded = subject.load_candidate(&subject.create_evaluator()).await;
    let first: f64 = run_call(&mut loaded, json!(code)).await.parse().unwrap();
    let second: f64 = run_call(&mut loaded, json!(code)).await.parse().unwrap();
    assert!((0.0..1.0).contains(&first) && first != second, "{first}");
}

async fn pipelined_cases_return_in_submission_order(subject: Subject) {
    let mut loaded = subject.load_source(get_echo_source(&subject)).await;
    let create_value = |index: usize| {
        let length = if index % 40 == 7 { 500_000 } else { index };
        json!([index, "x".repeat(length)]).to_string()
    };
    loaded.submit_case(&" ".repeat(17 << 20));
    for index in 0..120 {
        loaded.submit_case(&format_input(&create_value(index)));
    }
    let mut receive_summary =
        async || summarize_outcome(loaded.receive_run().await.unwrap().outcome);
    assert_eq!(receive_summary().await, "input_limit");
    for index in 0..120 {
        assert!(receive_summary().await == create_value(index));
    }
    let error = loaded.receive_run().await.unwrap_err();
    assert_eq!(error.code(), ErrorCode::InvalidRequest);
}

async fn called_functions_have_separate_scopes_and_contract_defaults(subject: Subject) {
    let [inner, outer] = subject.select_variant(
        [
            "own = 2\ndef inner(x): return [own, x]",
            "own = 1\ndef outer(x): return [own, inner(x), inner()]",
        ],
        [
            "const own = 2; function inner(x) { return [own, x] }",
            "const own = 1; function outer(x) { return [own, inner(x), inner()] }",
        ],
    );
    let mut inner = create_function("inner", inner, &[]);
    inner.signature.defaults = [("x".into(), "[7]".into())].into();
    let mut candidate = subject.create_evaluator();
    candidate.main.calls = vec!["outer".into()];
    candidate.functions = vec![create_function("outer", outer, &["inner"]), inner];
    let missing_name = subject.select_variant("NameError", "ReferenceError");
    let cases = [
        (r#""outer(5)""#, "[1,[2,5],[2,[7]]]"),
        (r#""inner(5)""#, missing_name),
        (r#""own""#, missing_name),
    ];
    assert_call_outcomes(&mut subject.load_candidate(&candidate).await, &cases).await;
}

async fn each_call_of_a_value_returns_a_new_copy(subject: Subject) {
    let mut candidate = subject.create_evaluator();
    candidate.dependencies = Some(r#"{"dates": ["2024-01-01", "2025-01-01"]}"#.into());
    candidate.main.value_types = [("dates".into(), json!(["List", "Date"]))].into();
    let case = (
        r#""[dates().pop().year, dates().pop().year]""#,
        "[2025,2025]",
    );
    assert_call_outcomes(&mut subject.load_candidate(&candidate).await, &[case, case]).await;
}

async fn chain_of_600_functions_does_not_overflow_the_stack(subject: Subject) {
    let create_caller = |name: &str, callee: &str| {
        let source = subject.select_variant(
            format!("def {name}(x): return {callee}(x) + 1"),
            format!("function {name}(x) {{ return {callee}(x) + 1 }}"),
        );
        create_function(name, &source, &[callee])
    };
    let first = create_function("f0", &get_echo_source(&subject).replace("solve", "f0"), &[]);
    let callers =
        (1..600).map(|index| create_caller(&format!("f{index}"), &format!("f{}", index - 1)));
    let candidate = Candidate {
        main: create_caller("solve", "f599"),
        functions: callers.chain([first]).collect(),
        ..Candidate::default()
    };
    let mut loaded = subject.load_candidate(&candidate).await;
    assert_eq!(run_call(&mut loaded, json!(1)).await, "601");
}

async fn smallest_limits_run_a_case(mut subject: Subject) {
    let limits = &mut subject.config.limits;
    (limits.memory_mib, limits.processes) = (32, 8);
    (limits.output_kib, limits.scratch_mib) = (1, 1);
    let source = get_echo_source(&subject);
    subject.assert_outcomes(source, &[("1", "1")]).await;
}

async fn warm_sandboxes_serve_one_candidate_each(subject: Subject) {
    // The PID namespace and the start time of its first process identify a sandbox.
    let code = subject.select_variant(
        "[os.readlink('/proc/self/ns/pid'), open('/proc/1/stat').read().split()[21]]",
        "const fs = process.getBuiltinModule('node:fs');
        [fs.readlinkSync('/proc/self/ns/pid'), fs.readFileSync('/proc/1/stat', 'utf8').split(' ')[21]]",
    );
    let sandboxes = subject.create_pool();
    // A pool never hands out the warm sandboxes of another target.
    for target in Target::ALL {
        sandboxes.with_target(target).set_warm_count(1);
    }
    let mut identities = HashSet::new();
    for _ in 0..3 {
        let sandbox = sandboxes.start_sandbox().await.unwrap();
        let mut loaded = sandbox.load_candidate(&subject.create_evaluator());
        let identity = run_call(&mut loaded, json!(code)).await;
        assert!(identity.contains("pid:["), "{identity}");
        assert!(identities.insert(identity), "{identities:?}");
    }
    drop(sandboxes);
    nexa_sandbox::await_pending_launches().await;
}

async fn probe_reports_the_runtime_versions(subject: Subject) {
    let sandboxes = subject.create_pool();
    let probe = sandboxes.probe_sandbox().await.unwrap();
    assert!(probe.python.starts_with("3."), "{probe:?}");
    let major = probe
        .node
        .map(|version| version.split('.').next().unwrap().parse::<u32>().unwrap());
    assert_eq!(
        major.map(|major| major >= 26),
        subject.select_variant(None, Some(true))
    );
    let mut limits = sandboxes.limits();
    limits.cpus += 1;
    assert_ne!(
        sandboxes.with_limits(limits).compute_identity().unwrap(),
        sandboxes.compute_identity().unwrap()
    );
}
