//! Batches of calls and of expressions have the same outcomes on both targets.

use nexa_sandbox::{BatchOptions, BatchOutcome, Candidate, Expression, LoadedSandbox, SourceEdit};
use serde_json::{Value, json};

use crate::subject::{Subject, create_candidate, create_function};
use crate::summarize_outcome;

test_on_both_targets! {
    calls_of_one_variant_share_their_module,
    edits_use_utf8_byte_offsets,
    slow_call_costs_only_itself,
    calls_after_the_last_allowed_slow_call_are_skipped,
    oversized_result_fails_only_its_call,
    full_output_returns_a_prefix_of_the_calls,
    coverage_lists_the_branches_of_each_call,
    effects_are_reported_by_kind,
    expression_calls_the_goal_and_its_dependencies,
    expression_reports_a_failed_call_and_continues,
    call_outside_the_preconditions_is_skipped,
    candidate_cannot_change_the_evaluation_of_an_expression,
}

pub fn create_options() -> BatchOptions {
    BatchOptions {
        seconds: 5.0,
        max_slow_calls: 10,
        max_result_bytes: 1 << 20,
        limits_memory: true,
        adds_dependencies: false,
        checks_effects: false,
        traces_branches: false,
        expression: None,
    }
}

/// Returns the options that evaluate `source` with the JSON variable `x`.
pub fn create_expression_options(source: &str, requires: &[&str]) -> BatchOptions {
    let expression = Expression {
        source: source.into(),
        variables: vec![("x".into(), json!("Json"))],
        imports: String::new(),
        requires: requires.iter().map(ToString::to_string).collect(),
    };
    BatchOptions {
        expression: Some(expression),
        ..create_options()
    }
}

/// Returns a summary of each call of `variants` on the array `arguments`, with its branches.
async fn run_variants(
    loaded: &mut LoadedSandbox,
    variants: &[Option<SourceEdit>],
    arguments: Value,
    options: &BatchOptions,
) -> Vec<String> {
    let arguments = arguments.as_array().unwrap().iter();
    let inputs: Vec<String> = arguments.map(|x| json!({"x": x}).to_string()).collect();
    let inputs: Vec<&str> = inputs.iter().map(String::as_str).collect();
    let calls = loaded.run_batch(variants, &inputs, options).await;
    let summaries = calls.unwrap().unwrap().into_iter().map(|mut call| {
        let summary = match call.outcome {
            BatchOutcome::Completed(outcome) => summarize_outcome(outcome),
            BatchOutcome::CallFailed(outcome) => format!("call: {}", summarize_outcome(outcome)),
            other => format!("{other:?}"),
        };
        call.branches.sort_unstable();
        let branches = call.branches.iter().map(|branch| format!(" #{branch}"));
        summary + &String::from_iter(branches)
    });
    summaries.collect()
}

/// Calls `candidate` on all `arguments`, in as many batches as their deadline requires.
pub async fn run_calls(
    subject: &Subject,
    candidate: &Candidate,
    arguments: Value,
    options: &BatchOptions,
) -> Vec<String> {
    let mut loaded = subject.load_candidate(candidate).await;
    let arguments = arguments.as_array().unwrap();
    let mut calls = Vec::new();
    while calls.len() < arguments.len() {
        let remaining = arguments.iter().skip(calls.len()).cloned().collect();
        calls.extend(run_variants(&mut loaded, &[None], remaining, options).await);
    }
    calls
}

/// Returns expressions that loop, sleep and exit.
fn list_slow_expressions(subject: &Subject) -> [&'static str; 3] {
    subject.select_variant(
        [
            "any(_ for _ in iter(int, 1))",
            "time.sleep(600)",
            "os._exit(3)",
        ],
        [
            "for (;;);",
            "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)",
            "process.exit(3)",
        ],
    )
}

async fn calls_of_one_variant_share_their_module(subject: Subject) {
    let source = subject.select_variant(
        "seen = []\ndef solve(x):\n    seen.append(x)\n    return seen",
        "const seen = []; function solve(x) { seen.push(x); return seen }",
    );
    let mut loaded = subject.load_source(source).await;
    for _ in 0..2 {
        let calls =
            run_variants(&mut loaded, &[None, None], json!([1, 2]), &create_options()).await;
        assert_eq!(calls, ["[1]", "[1,2]", "[1]", "[1,2]"]);
    }
}

async fn edits_use_utf8_byte_offsets(subject: Subject) {
    let source = subject.select_variant(
        "def solve(x): return ['é😀', x + 2]",
        "function solve(x) { return ['é😀', x + 2] }",
    );
    let offset = source.find('+').unwrap();
    let create_edit = |text: &str| Some((offset, offset + 1, text.to_owned()));
    let variants = [create_edit("*"), create_edit(")"), None];
    let mut loaded = subject.load_source(source).await;
    let calls = run_variants(&mut loaded, &variants, json!([5]), &create_options()).await;
    assert_eq!(calls, [r#"["é😀",10]"#, "SyntaxError", r#"["é😀",7]"#]);
}

async fn slow_call_costs_only_itself(subject: Subject) {
    let [looping, sleeping, exiting] = list_slow_expressions(&subject);
    let allocating =
        subject.select_variant("len(bytes(100 << 20))", "new Uint8Array(100 << 20).length");
    let options = BatchOptions {
        seconds: 0.5,
        ..create_options()
    };
    let arguments = json!([
        "1", looping, "2", sleeping, "3", exiting, "4", allocating, "5"
    ]);
    let calls = run_calls(&subject, &subject.create_evaluator(), arguments, &options).await;
    let expected = "1 execution_timeout 2 execution_timeout 3 missing_result 4 memory_limit 5";
    assert_eq!(calls.join(" "), expected);
}

async fn calls_after_the_last_allowed_slow_call_are_skipped(subject: Subject) {
    let [.., exiting] = list_slow_expressions(&subject);
    let options = BatchOptions {
        max_slow_calls: 2,
        ..create_options()
    };
    let mut loaded = subject.load_candidate(&subject.create_evaluator()).await;
    let arguments = json!([exiting, "1", exiting, "2"]);
    let calls = run_variants(&mut loaded, &[None, None], arguments, &options).await;
    let expected = ["missing_result", "1", "missing_result", "Skipped"];
    assert_eq!(calls, [expected, expected].concat());
}

async fn oversized_result_fails_only_its_call(subject: Subject) {
    let options = BatchOptions {
        max_result_bytes: 100,
        ..create_options()
    };
    let arguments = json!([format!("'{}'", "é".repeat(60)), "1"]);
    let calls = run_calls(&subject, &subject.create_evaluator(), arguments, &options).await;
    assert_eq!(calls, ["output_limit", "1"]);
}

async fn full_output_returns_a_prefix_of_the_calls(mut subject: Subject) {
    subject.config.limits.output_kib = 1;
    let text = "x".repeat(300);
    let arguments = json!(vec![format!("'{text}'"); 5]);
    let mut loaded = subject.load_candidate(&subject.create_evaluator()).await;
    let calls = run_variants(&mut loaded, &[None], arguments, &create_options()).await;
    assert_eq!(calls, vec![json!(text).to_string(); 3]);
}

async fn coverage_lists_the_branches_of_each_call(subject: Subject) {
    let source = subject.select_variant(
        "def solve(x): return [_nexa_hit(item) or item for item in _nexa_loop(0, x)]",
        "const solve = (x) => [..._nexa_loop(0, x)].map((item) => _nexa_hit(item) ?? item)",
    );
    let options = BatchOptions {
        traces_branches: true,
        ..create_options()
    };
    let calls = run_calls(
        &subject,
        &create_candidate(source),
        json!([[7, 5, 7], []]),
        &options,
    )
    .await;
    assert_eq!(calls, ["[7,5,7] #0 #5 #7", "[] #1"]);
}

async fn effects_are_reported_by_kind(subject: Subject) {
    let [sorting, printing] = subject.select_variant(
        [
            "def solve(x): return x.sort() or print(x)",
            "print(1)\ndef solve(x): return x",
        ],
        [
            "function solve(x) { console.log(x.sort()); return null }",
            "console.log(1); const solve = (x) => x",
        ],
    );
    let options = BatchOptions {
        checks_effects: true,
        ..create_options()
    };
    let arguments = json!([[1, 2], [2, 1]]);
    let calls = run_calls(&subject, &create_candidate(sorting), arguments, &options).await;
    assert_eq!(calls, ["null", r#"ModifiedArgument("x")"#]);
    let calls = run_calls(&subject, &create_candidate(printing), json!([1]), &options).await;
    assert_eq!(calls, ["PrintedOnImport"]);
}

async fn expression_calls_the_goal_and_its_dependencies(subject: Subject) {
    let [main, double] = subject.select_variant(
        [
            "def solve(x): return double(x) + 1",
            "def double(x): return 2 * x",
        ],
        [
            "const solve = (x) => double(x) + 1",
            "const double = (x) => 2 * x",
        ],
    );
    let mut candidate = Candidate {
        main: create_function("solve", main, &["double"]),
        functions: vec![create_function("double", double, &[])],
        dependencies: Some(r#"{"limit": 5}"#.into()),
        ..Candidate::default()
    };
    candidate.main.value_types = [("limit".into(), json!("Json"))].into();
    let options = create_expression_options("solve(double(x)) - limit()", &[]);
    let calls = run_calls(&subject, &candidate, json!([1, 2, 1]), &options).await;
    assert_eq!(calls, ["false", "true", "false"]);
}

async fn expression_reports_a_failed_call_and_continues(subject: Subject) {
    let [looping, _, exiting] = list_slow_expressions(&subject);
    let options = BatchOptions {
        seconds: 0.5,
        ..create_expression_options("solve(x)[0]", &[])
    };
    let long_text = format!("['{}']", "x".repeat(200_000));
    let arguments = json!([
        looping,
        "[1]",
        exiting,
        "[0]",
        "(",
        long_text,
        subject.select_variant("None", "null")
    ]);
    let calls = run_calls(&subject, &subject.create_evaluator(), arguments, &options).await;
    // On a busy machine, the worker can stall before the call has used its CPU time.
    let (first, others) = calls.split_first().unwrap();
    assert!(first.ends_with("execution_timeout"), "{calls:?}");
    let expected = [
        "true",
        "call: missing_result",
        "false",
        "call: SyntaxError",
        "true",
        "TypeError",
    ];
    assert_eq!(others, expected);
}

async fn call_outside_the_preconditions_is_skipped(subject: Subject) {
    let source = subject.select_variant("def solve(x): return x", "const solve = (x) => x");
    let options = create_expression_options("solve(x - 1) > 1", &["x > 0"]);
    let calls = run_calls(
        &subject,
        &create_candidate(source),
        json!([1, 2, 3]),
        &options,
    )
    .await;
    assert_eq!(calls, ["Skipped", "false", "true"]);
    let calls = run_calls(&subject, &create_candidate(""), json!([3]), &options).await;
    assert_eq!(calls, ["Skipped"]);
}

async fn candidate_cannot_change_the_evaluation_of_an_expression(subject: Subject) {
    let (source, expression) = subject.select_variant(
        (
            "import builtins\nbuiltins.abs = lambda _: 0\ndef solve(x): return x",
            "abs(solve(x)) == 0",
        ),
        (
            "Math.abs = () => 0; const solve = (x) => x",
            "Math.abs(solve(x)) === 0",
        ),
    );
    let options = create_expression_options(expression, &[]);
    let calls = run_calls(
        &subject,
        &create_candidate(source),
        json!([1, 1, 0]),
        &options,
    )
    .await;
    assert_eq!(calls, ["false", "false", "true"]);
}
