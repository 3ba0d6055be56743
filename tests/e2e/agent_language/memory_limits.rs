//! Operations whose result would exceed the memory limits. They run under an address-space limit at
//! which an unchecked allocation aborts the process.

use nexa_tests::Output;

use super::Program;

/// The 1 GiB that values may use, plus the binary and the threads' mostly unused stacks.
const ADDRESS_SPACE_KIB: usize = 3 << 20;

/// Defines `large` (100 MB) and `medium` (1 MB), then runs `body` inside a `try`.
fn run_with_address_space_limit(body: &str) -> Output {
    let body = format!(
        r#"medium = "a" * 1000000; large = medium * 100
           try {{ {body} }} catch (e) {{ print("caught", e) }}"#
    );
    let program = Program::with_echo_model(&body, "");
    let script = format!("ulimit -v {ADDRESS_SPACE_KIB}; exec \"$0\" run main.nx");
    let mut command = program.project.create_command("sh");
    // glibc maps 64 MiB of address space for each arena, and the default count depends on the CPUs.
    command
        .env("MALLOC_ARENA_MAX", "1")
        .env("TOKIO_WORKER_THREADS", "2");
    command
        .args(["-c", &script])
        .arg(nexa_tests::get_nexa_binary());
    command.output().unwrap().into()
}

#[track_caller]
fn assert_memory_error(bodies: &[&str]) {
    for body in bodies {
        let output = run_with_address_space_limit(body);
        assert!(
            output.stderr.contains("MemoryError"),
            "{body:.200}\n{output}"
        );
        output.assert_exit_code(1);
    }
}

#[test]
fn std_functions_raise_memory_error_before_allocating() {
    assert_memory_error(&[
        r#"std.text.replace(medium, "a", medium)"#,
        r#"std.regex.replace("a", medium, medium)"#,
        r#"std.regex.replace("(?s).+", "\\0" * 5000, medium)"#,
        r#"std.regex.match("\\w" * 500000, "a")"#,
        r#"std.json.parse("[" * 100000 + "]" * 100000)"#,
        r#"std.hash.base64_encode(medium * 250)"#,
        &format!("std.hash.md5({})", ["large"; 40].join(", ")),
    ]);
}

#[test]
fn methods_and_builtins_raise_memory_error_before_allocating() {
    assert_memory_error(&[
        r#"medium.replace("a", medium)"#,
        "large.join(range(100))",
        "sorted(large)",
        r#"sorted("a" * 12000000)"#,
        r#"("a " * 8000000).split()"#,
        "agents = [A.clone(new_name: large)]; for i in range(6) { agents = agents + agents } str(agents)",
        "agents = []; while (true) { agents.append(A.clone(prompt: large)) }",
        &format!("print({})", ["large"; 40].join(", ")),
    ]);
}

#[test]
fn expressions_and_concurrent_branches_raise_memory_error_before_allocating() {
    assert_memory_error(&[
        "large + large + large",
        &format!("\"{}\"", "#{large}".repeat(40)),
        &format!("x = {{{}}}", ["\"#{large}\": 1"; 40].join(", ")),
        &format!("fork [{}] merge all", ["medium * 260"; 8].join(", ")),
        "A.run(large, large)",
    ]);
}

#[test]
fn large_results_within_the_limits_succeed() {
    let output = run_with_address_space_limit(
        r#"print(std.regex.match("a", medium).endswith("\"count\":1000000}"), len(large + large))"#,
    );
    assert_eq!(output.assert_success().stdout, "True 200000000\n");
}

#[test]
fn oversized_settings_raise_an_error_that_names_the_limit() {
    run_with_address_space_limit("std.time.now(large)").assert_stdout_contains(
        "caught `now` got 100000000 bytes for `format`, and the maximum is 1048576",
    );
    run_with_address_space_limit(r#"std.regex.match("(a?)" * 10000, "a")"#)
        .assert_stdout_contains("caught the pattern is too large for its 10000 capture groups");
}
