//! A candidate that violates a limit or the protocol fails with a specific error code.

use nexa_tests::Project;
use serde_json::{Value, json};

use super::{create_program, create_python_goal, on_both_sandboxes};

on_both_sandboxes!(
    each_violation_has_a_distinct_error_code,
    infinite_loop_aborts_after_one_case_and_is_verified_again,
    cases_share_no_state
);

fn create_project(mut environment: Value, cases: usize, goals: &str) -> Project {
    let project = Project::new();
    let cases = vec![json!({"input": {"n": 0}, "expected": 1}); cases];
    environment["checks"] = json!([{"name": "one", "cases": cases}]);
    project
        .write_json("nexa.json", &environment)
        .write_file("p.nx", create_program(goals));
    project
}

fn each_violation_has_a_distinct_error_code(sandbox: Value) {
    let violations = [
        (
            "import os, time; [os.fork() or time.sleep(20) for _ in range(500)]",
            "process_limit",
        ),
        ("[print('x' * 9999) for _ in range(9999)]", "output_limit"),
        (
            "return len([b'x' * 10**7 + bytes(n) for n in range(99)])",
            "memory_limit",
        ),
        ("import os; os._exit(0)", "missing_result"),
        ("raise SystemExit(3)", "candidate_failed"),
        (
            "import os; print('NEXA_RESULT:1', flush=True); os._exit(0)",
            "missing_result",
        ),
        ("return float('nan')", "invalid_result"),
        ("return True", "type_mismatch"),
    ];
    let goal = |(n, (line, _)): (usize, &(&str, &str))| {
        create_python_goal(&format!("g{n}(n: Int) -> Int"), "ensure one", line)
    };
    let project = create_project(
        sandbox,
        1,
        &violations.iter().enumerate().map(goal).collect::<String>(),
    );
    let built = project
        .run_nexa(&["build", "--json", "--jobs", "2"])
        .assert_error_code("build_blocked")
        .parse_json();
    for (result, (line, code)) in built["results"].as_array().unwrap().iter().zip(violations) {
        assert_eq!(result["status"], "rejected", "{line}");
        assert!(
            result["reason"].as_str().unwrap().contains(code),
            "{line}: {}",
            result["reason"]
        );
    }
}

fn infinite_loop_aborts_after_one_case_and_is_verified_again(mut sandbox: Value) {
    sandbox["limits"] = json!({"case_seconds": 1});
    let project = create_project(
        sandbox,
        500,
        &create_python_goal("g(n: Int) -> Int", "ensure one", "while True: pass"),
    );
    for _ in 0..2 {
        let built = project
            .run_nexa(&["build"])
            .assert_error_code("build_blocked")
            .assert_stderr_contains("(execution_timeout); 499 not run");
        assert!(!built.stderr.contains("cached result"));
    }
}

fn cases_share_no_state(sandbox: Value) {
    let line = "import sys; print('noise', end=''); open('/tmp/n', 'a').write('x'); sys.n = getattr(sys, 'n', 0) + 1; \
                return sys.n * len(open('/tmp/n').read())";
    let project = create_project(
        sandbox,
        20,
        &create_python_goal("g(n: Int) -> Int", "ensure one", line),
    );
    project
        .run_nexa(&["build"])
        .assert_success()
        .assert_stderr_contains("one: 20 cases");
}
