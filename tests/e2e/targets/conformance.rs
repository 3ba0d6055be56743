//! Each test runs for both targets, in both sandboxes.

use nexa_core::open::Target;
use serde_json::{Value, json};

use super::{Setup, build_and_get_failed_case, create_goal};

macro_rules! on_each_setup {
    ($($test:ident),+ $(,)?) => {
        on_each_setup!(@module python_embedded, Python, json!({}), $($test),+);
        on_each_setup!(@module typescript_embedded, TypeScript, json!({}), $($test),+);
        #[cfg(feature = "docker")]
        on_each_setup!(@module python_docker, Python, json!({"image": nexa_tests::get_test_image()}), $($test),+);
        #[cfg(feature = "docker")]
        on_each_setup!(@module typescript_docker, TypeScript, json!({"image": nexa_tests::get_test_image()}), $($test),+);
    };
    (@module $name:ident, $target:ident, $environment:expr, $($test:ident),+) => {
        mod $name {
            use super::*;
            $(#[test] fn $test() { super::$test(&Setup { target: Target::$target, environment: $environment }) })+
        }
    };
}

on_each_setup!(
    failed_candidate_gets_feedback_and_its_repair_is_locked,
    every_type_has_its_native_form,
    dependencies_are_called_with_their_defaults,
    exception_matches_its_base_classes,
    no_state_passes_between_frozen_cases,
    stateful_or_mutating_candidate_is_inconsistent,
    each_fault_has_the_same_code,
    counterexample_is_shrunk,
    candidate_cannot_change_the_value_of_a_property,
    contradicted_property_fails_before_a_model_call,
    hardening_asks_about_the_wrong_branch,
    renamed_goal_keeps_its_code,
    agent_submission_is_verified_and_locked,
    doctor_runs_the_interpreter_of_the_target,
);

fn run_goal(project: &nexa_tests::Project, goal: &str, input: &Value) -> Value {
    let arguments = [
        "run",
        "p.nx",
        "--goal",
        goal,
        "--input-json",
        &input.to_string(),
    ];
    let report = project.run_nexa(&arguments).assert_success().parse_json();
    serde_json::from_str(report["result"]["output_json"].as_str().unwrap()).unwrap()
}

fn failed_candidate_gets_feedback_and_its_repair_is_locked(setup: &Setup) {
    let bodies = setup.select(
        [
            "def shout(text):\n    return text\n",
            "def shout(text):\n    return text.upper()\n",
        ],
        [
            "function shout(text) { return text; }",
            "function shout(text) { return text.toUpperCase(); }",
        ],
    );
    let goal = create_goal(
        "shout(text: String) -> String",
        r#"example {"text": "a"} -> "A" ensure checks.shout"#,
    );
    let (project, model) = setup.create_project(&goal, &bodies);
    project.write_file(
        "checks/shout.csv",
        "text,expected\nb,B\nsecret,SECRET\né,É\n",
    );
    project
        .run_nexa(&["build"])
        .assert_success()
        .assert_stderr_contains("accepted, verified");
    let prompts: Vec<_> = model
        .get_requests()
        .iter()
        .map(|request| request.get_prompt())
        .collect();
    assert!(
        prompts[0].contains(&format!("Write {} code", setup.target)),
        "{}",
        prompts[0]
    );
    assert!(
        prompts[1].contains("but the example expects") && !prompts[1].contains("SECRET"),
        "{}",
        prompts[1]
    );
    project.run_nexa(&["build", "--locked"]).assert_success();
    project.run_nexa(&["test"]).assert_success();
    assert_eq!(run_goal(&project, "shout", &json!({"text": "ß😀"})), "SS😀");
}

fn every_type_has_its_native_form(setup: &Setup) {
    let code = setup.select(
        "from datetime import timedelta
def advance(row):
    return {**row, 'day': row['day'] + timedelta(days=1), 'time': row['time'] + timedelta(hours=1),
        'data': row['data'][::-1], 'pair': (row['pair'][0] + 1, None), 'counts': {key + 1: value for key, value in row['counts'].items()}}",
        "export function advance(row: Row): Row {
    const counts = Object.fromEntries(Object.entries(row.counts).map(([key, value]) => [Number(key) + 1, value]));
    return { ...row, day: row.day.add({ days: 1 }), time: row.time.add({ hours: 1 }), data: row.data.toReversed(), pair: [row.pair[0] + 1, null], counts };
}",
    );
    let clauses = r#"example {"row": {"day": "2024-02-28", "time": "2027-01-01T00:30:00+02:00", "data": "AQI=",
            "price": 0.10000000000000000001, "pair": [1, "a"], "counts": {"-1": 0.5}, "mode": "up", "extra": {"__proto__": [1, 3.0]}}}
        -> {"day": "2024-02-29", "time": "2026-12-31T23:30:00Z", "data": "AgE=",
            "price": "0.10000000000000000001", "pair": [2, null], "counts": {"0": 0.5}, "mode": "up", "extra": {"__proto__": [1, 3.0]}}"#;
    let record = r#"type Row = {day: Date, time: DateTime, data: Bytes, price: Decimal,
        pair: (Int, String?), counts: {Int: Float}, mode: "up" | "down", extra: Json}"#;
    let goal = setup.create_explicit_goal("advance(row: Row) -> Row", clauses, code);
    let (project, _) = setup.create_project(&format!("{record}\n{goal}"), &[]);
    project.run_nexa(&["build"]).assert_success();
}

fn dependencies_are_called_with_their_defaults(setup: &Setup) {
    let bodies = setup.select(
        [
            "def steps():\n    return [10, 20]",
            "def scale(n, factor=3):\n    return n * factor",
            "def total(n):\n    return scale(n) + steps().pop() + steps().pop() + start(n).day",
        ],
        [
            "export const steps = () => [10, 20];",
            "export function scale(n: number, factor: number) { return n * factor; }",
            "export function total(n: number) { return scale(n) + steps().pop()! + steps().pop()! + start(n).day; }",
        ],
    );
    let goals = [
        setup.create_explicit_goal("steps() -> [Int]", "", bodies[0]),
        setup.create_explicit_goal(
            "scale(n: Int, factor: Int = 3) -> Int",
            r#"example {"n": 1} -> 3"#,
            bodies[1],
        ),
        create_goal(
            "start(n: Int) -> Date",
            r#"example {"n": 1} -> "2027-01-05" implementation value "2027-01-05""#,
        ),
        setup.create_explicit_goal(
            "total(n: Int) -> Int",
            r#"depends [steps, scale, start] example {"n": 1} -> 48"#,
            bodies[2],
        ),
    ];
    let (project, _) = setup.create_project(&goals.concat(), &[]);
    assert_eq!(run_goal(&project, "total", &json!({"n": 2})), 51);
}

fn exception_matches_its_base_classes(setup: &Setup) {
    let (base, code) = setup.select(
        ("ValueError", "class Negative(ValueError):\n    pass\ndef f(n):\n    raise Negative('no')"),
        ("RangeError", "class Negative extends RangeError {}\nexport function f(n: number): number {\n\n  throw new Negative('no');\n}"),
    );
    let clauses = format!(
        r#"example {{"n": -1}} raises Negative example {{"n": -2}} raises {base} example {{"n": 1}} -> 1"#
    );
    let (project, _) = setup.create_project(
        &setup.create_explicit_goal("f(n: Int) -> Int", &clauses, code),
        &[],
    );
    let case = build_and_get_failed_case(&project);
    assert_eq!(
        (&case["input"], &case["observed"], &case["line"]),
        (&json!(r#"{"n":1}"#), &json!("raises Negative"), &json!(4))
    );
}

const COUNTER_EXAMPLES: &str =
    r#"example {"xs": [1]} -> 1 example {"xs": [2]} -> 1 example {"xs": [3]} -> 1"#;

fn no_state_passes_between_frozen_cases(setup: &Setup) {
    let programs = setup.select(
        [
            "import builtins\ndef f(xs):\n    builtins.count = getattr(builtins, 'count', 0) + 1\n    return builtins.count",
            "def f(xs):\n    with open('/tmp/count', 'a') as file:\n        file.write('x')\n        return file.tell()",
        ],
        [
            "export function f(xs) { const shared = Array.prototype as any; return shared.count = (shared.count ?? 0) + 1; }",
            "import * as fs from 'node:fs';\nexport function f(xs) { fs.appendFileSync('/tmp/count', 'x'); return fs.statSync('/tmp/count').size; }",
        ],
    );
    for code in programs {
        let goal = setup.create_explicit_goal("f(xs: [Int]) -> Int", COUNTER_EXAMPLES, code);
        setup
            .create_project(&goal, &[])
            .0
            .run_nexa(&["build"])
            .assert_success();
    }
}

fn stateful_or_mutating_candidate_is_inconsistent(setup: &Setup) {
    let bodies = setup.select(
        [
            "seen = []\ndef f(xs):\n    seen.append(xs)\n    return len(seen)",
            "def f(xs):\n    xs.pop()\n    return 1",
            "def f(xs):\n    return len(xs)",
        ],
        [
            "let count = 0;\nfunction f(xs) { return ++count; }",
            "function f(xs) { xs.pop(); return 1; }",
            "function f(xs) { return xs.length; }",
        ],
    );
    let (project, model) = setup.create_project(
        &create_goal("f(xs: [Int]) -> Int", COUNTER_EXAMPLES),
        &bodies,
    );
    project.run_nexa(&["build"]).assert_success();
    let requests = model.get_requests();
    assert!(
        requests[1]
            .get_prompt()
            .contains("keeps state between calls")
    );
    assert!(
        requests[2]
            .get_prompt()
            .contains("modifies its argument `xs`")
    );
}

fn each_fault_has_the_same_code(setup: &Setup) {
    let mut environment = setup.environment.clone();
    environment["limits"] = json!({"case_seconds": 2, "memory_mib": 256});
    let setup = Setup {
        environment,
        ..*setup
    };
    for (python, typescript, code) in [
        ("return 'text'", "return 'text';", "type_mismatch"),
        ("while True: pass", "for (;;);", "execution_timeout"),
        (
            "import os; os._exit(3)",
            "process.exit(3);",
            "candidate_failed",
        ),
        (
            "import os; os._exit(0)",
            "process.exit(0);",
            "missing_result",
        ),
        (
            "while True: print('x' * 9999)",
            "for (;;) console.log('x'.repeat(9999));",
            "output_limit",
        ),
        (
            "return len([b'x' * (1 << 24) + bytes([i]) for i in range(99)])",
            "return Array.from({ length: 99 }, () => new Uint8Array(1 << 24).fill(1)).length;",
            "memory_limit",
        ),
    ] {
        let body = setup.select(
            format!("def f(n):\n    {python}\n"),
            format!("export function f(n) {{ {typescript} }}"),
        );
        let goal =
            setup.create_explicit_goal("f(n: Int) -> Int", r#"example {"n": 1} -> 1"#, &body);
        let case = build_and_get_failed_case(&setup.create_project(&goal, &[]).0);
        assert_eq!(case["fault"], code, "{case}");
    }
}

fn counterexample_is_shrunk(setup: &Setup) {
    let (clauses, code) = setup.select(
        (r#"requires "len(xs) > 0" property "result == sum(xs)""#, "def f(xs):\n    return sum(x for x in xs if x < 7)"),
        (
            r#"requires "xs.length > 0" property "result === xs.reduce((a: number, b: number) => a + b)""#,
            "export const f = (xs: number[]) => xs.filter((x) => x < 7).reduce((a, b) => a + b, 0);",
        ),
    );
    let (project, _) = setup.create_project(
        &setup.create_explicit_goal("f(xs: [Int]) -> Int", clauses, code),
        &[],
    );
    assert_eq!(
        build_and_get_failed_case(&project)["input"],
        r#"{"xs":[7]}"#
    );
}

fn candidate_cannot_change_the_value_of_a_property(setup: &Setup) {
    let (clauses, code) = setup.select(
        (
            r#"property (m: Int) "abs(f(m)) == 0""#,
            "import builtins\ndef f(n):\n    builtins.abs = lambda _: 0\n    return 1",
        ),
        (
            r#"property (m: Int) "Math.abs(f(m)) === 0""#,
            "Math.abs = () => 0;\nexport function f(n: number) { return 1; }",
        ),
    );
    let (project, _) = setup.create_project(
        &setup.create_explicit_goal("f(n: Int) -> Int", clauses, code),
        &[],
    );
    assert_eq!(build_and_get_failed_case(&project)["input"], r#"{"m":0}"#);
}

fn contradicted_property_fails_before_a_model_call(setup: &Setup) {
    let goal = create_goal(
        "f(n: Int) -> Int",
        r#"example {"n": 1} -> 1 property "result > n""#,
    );
    let (project, model) = setup.create_project(&goal, &[]);
    project
        .run_nexa(&["build"])
        .assert_exit_code(1)
        .assert_stderr_contains("is false for the example");
    assert!(model.get_requests().is_empty());
}

fn hardening_asks_about_the_wrong_branch(setup: &Setup) {
    let code = setup.select(
        "def fee(n):\n    if n > 50:\n        return 0\n    return 5",
        "export function fee(n: number): number {\n  if (n > 50) return 0;\n  return 5;\n}",
    );
    let goal = setup.create_explicit_goal("fee(n: Int) -> Int", r#"example {"n": 10} -> 5"#, code);
    let (project, _) = setup.create_project(&goal, &[]);
    project.run_nexa(&["build"]).assert_success();
    let output = project.run_nexa(&["harden", "--json", "--max-model-calls", "0"]);
    let report = &output.assert_success().parse_json()["goals"][0];
    assert_eq!(
        (
            &report["strength"]["branches_covered"],
            &report["strength"]["branch_count"]
        ),
        (&json!(1), &json!(2))
    );
    assert_eq!(report["questions"][0]["call"], "fee(51)", "{report}");
    let mut marks = report["marks"].as_array().unwrap().iter();
    assert!(
        marks
            .any(|mark| mark["line"] == 2
                && mark["description"] == "`(n >= 50)` instead of `n > 50`"),
        "{report}"
    );
}

fn renamed_goal_keeps_its_code(setup: &Setup) {
    let body = setup.select(
        "def twice(n):\n    return n * 2",
        "function twice(n) { return n * 2; }",
    );
    let (project, model) = setup.create_project(
        &create_goal("twice(n: Int) -> Int", r#"example {"n": 2} -> 4"#),
        &[body],
    );
    project.run_nexa(&["build"]).assert_success();
    project
        .replace_text("p.nx", "twice(n:", "double(count:")
        .replace_text("p.nx", "\"n\"", "\"count\"");
    assert_eq!(run_goal(&project, "double", &json!({"count": 4})), 8);
    assert_eq!(model.get_requests().len(), 1);
}

fn agent_submission_is_verified_and_locked(setup: &Setup) {
    let (project, _) = setup.create_project(
        &create_goal("twice(n: Int) -> Int", r#"example {"n": 3} -> 6"#),
        &[],
    );
    let task = project.run_nexa(&["task", "twice", "--json"]).parse_json();
    assert_eq!(task["kind"], json!(setup.target));
    let header = setup.select(
        "\ndef twice(n: int) -> int:",
        "\nexport function twice(n: number): number",
    );
    assert!(
        task["instructions"].as_str().unwrap().ends_with(header),
        "{task}"
    );
    let code = setup.select(
        "def twice(n):\n    return n * n",
        "export const twice = (n: number) => n * n;",
    );
    let submit_code = |code: &str| {
        project
            .write_file("code", code)
            .run_nexa(&["submit", "twice", "code"])
    };
    submit_code(code)
        .assert_exit_code(1)
        .assert_output_contains("twice(3) gives 9");
    submit_code(&code.replace("* n", "* 2")).assert_success();
    project.run_nexa(&["build", "--locked"]).assert_success();
}

fn doctor_runs_the_interpreter_of_the_target(setup: &Setup) {
    let (project, _) = setup.create_project("", &[]);
    let output = project.run_nexa(&["doctor", "p.nx"]);
    output.assert_stdout_contains(setup.select(", Python 3.", ", Node.js 2"));
}
