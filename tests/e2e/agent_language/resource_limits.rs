//! Step, turn, recursion and memory limits.

use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use super::{Program, assert_fails_with};

#[test]
fn infinite_loop_raises_an_uncatchable_error_at_the_step_limit() {
    let mut program =
        Program::with_echo_model("try { while (true) { } } catch (e) { print(e) }", "");
    program.project.set_variable("NEXA_MAX_STEPS", "5000");
    program.assert_fails_with(
        "main.nx:2:7: RunawayError: the program exceeded the limit of 5000 steps",
    );
}

#[test]
fn loop_of_model_requests_stops_at_the_turn_limit() {
    let mut program = Program::with_echo_model("while (true) { A.run(1) }", "");
    program.project.set_variable("NEXA_MAX_LOOP_TURNS", "3");
    assert_eq!(
        program
            .assert_fails_with("reached the limit of 3 model turns")
            .model
            .get_requests()
            .len(),
        3
    );
}

#[test]
fn infinite_recursion_raises_without_overflowing_the_stack() {
    assert_fails_with(
        "main() fallback main()",
        "RecursionError: the maximum call depth was reached at 1000 nested calls",
    );
    let nested = format!("x = {}main(){}", "[".repeat(90), "]".repeat(90));
    assert_fails_with(&nested, "RecursionError");
    assert_fails_with("fork [main(), main()] merge all", "RecursionError");
    let depth = "flow depth(n: int) { if (n == 0) { return 0; } return 1 + depth(n - 1); }";
    Program::with_echo_model("print(depth(900))", depth).assert_prints(&["900"]);
}

#[test]
fn growing_value_raises_at_its_size_limit() {
    assert_fails_with(
        "x = [1]; while (true) { x = [x, x] }",
        "MemoryError: a value is larger than 256 MiB",
    );
    assert_fails_with("x = \"ab\" * 9000000000", "MemoryError");
    assert_fails_with("x = range(9000000000)", "MemoryError");
    assert_fails_with(
        "x = []; while (true) { x = [x] }",
        "a value exceeds the nesting limit of 200 levels",
    );
    assert_fails_with(
        "x = 2; while (true) { x = x * x }",
        "bits exceeds the limit of 1048576 bits",
    );
    assert_fails_with(
        "x = \"0123456789\" * 9000000; main()",
        "values take more than 1024 MiB in all",
    );
}

#[test]
fn appending_in_a_loop_does_not_copy_the_collection() {
    let body = r#"xs = []; m = {"seen": {}}; s = ""
        for i in range(3000) { xs = xs + [i]; m.seen[str(i)] = i; s = s + "0123456789" }
        print(len(xs), len(m.seen), len(s))"#;
    assert_prints_within_steps(4000, body, "", "3000 3000 30000");
}

/// Asserts that `body` prints `expected_line` within `max_steps`. Processing a large value counts
/// as steps, so a low limit detects unnecessary copies.
#[track_caller]
fn assert_prints_within_steps(max_steps: u32, body: &str, declarations: &str, expected_line: &str) {
    let mut program = Program::with_echo_model(body, declarations);
    program
        .project
        .set_variable("NEXA_MAX_STEPS", max_steps.to_string());
    program.assert_prints(&[expected_line]);
}

#[test]
fn iteration_cost_is_independent_of_data_size() {
    let fields = r#"m = {"text": "", "lists": {"k": []}}; key = "k"
        for i in range(3000) { m.text = m.text + "0123456789"; m.lists[key] = m.lists[key] + [i] }
        print(len(m.text), m.lists.k[-1])"#;
    assert_prints_within_steps(4000, fields, "", "30000 2999");
    let indexing = r#"s = "aé日" * 2000; i = 0; n = 0
        while (i < len(s)) { if (s[i] == "日") { n = n + 1 } i = i + 1 } print(n)"#;
    assert_prints_within_steps(7000, indexing, "", "2000");
    let typed = "xs = range(3000); n = 0; for i in xs { n = n + at(xs, i) } print(n)";
    let typed_flow = "flow at(xs: list[int], i: int) { return xs[i] }";
    assert_prints_within_steps(7000, typed, typed_flow, "4498500");
    let python = r#"large = "x" * 100000; ys = []
        for i in range(50) { python! """y = i * 2""" ys.append(y) } print(ys[-1])"#;
    assert_prints_within_steps(500, python, "", "98");
}

#[test]
fn reading_a_large_value_counts_towards_the_limit() {
    for operation in ["std.hash.md5(large)", "assert large == large"] {
        let body = format!("large = \"x\" * 100000; for i in range(100) {{ {operation} }}");
        let mut program = Program::with_echo_model(&body, "");
        program.project.set_variable("NEXA_MAX_STEPS", "1000");
        program.assert_fails_with("RunawayError");
    }
}

#[test]
fn interrupted_flow_exits_with_status_130() {
    let program = Program::with_echo_model("while (true) { x = Stuck.run(1) fallback 0 }", "");
    let mut command = program.project.create_nexa_command(&["run", "main.nx"]);
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    program.model.wait_for_requests(1);
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
}
