//! `python!` blocks, on the host and in a sandbox.

use nexa_tests::model::MockResponse;
use serde_json::json;

use super::{Program, assert_fails_with, assert_prints};

#[test]
fn blocks_share_flow_variables_and_python_objects() {
    assert_prints(
        r#"n = 12345678901234567890; m = {"k": [1]}
    python! """
        import fractions, os, sys
        half = fractions.Fraction(1, 2)
        def double(x):
            return x * 2
        doubled = [double(it) for it in (n, m.k[0])]
        m["k"].append(None)
        print("python", end="")
        sys.stdout.buffer.write(b" ")
        os.system("echo child")
    """
    print(doubled, m, half)
    n = 1
    python! """whole = int(half * double(n))"""
    print(whole)"#,
        &[
            "python child",
            "[24691357802469135780, 2] {'k': [1, None]} 1/2",
            "1",
        ],
    );
}

#[test]
fn function_from_an_earlier_block_reads_and_writes_the_current_variables() {
    assert_prints(
        r#"rate = 1; call_count = 0
    python! """
        def scale(x):
            global call_count
            call_count += 1
            return x * rate + offset
    """
    rate = 10
    python! """
        offset: int = 3
        first = scale(2)
        rate = 100
        getters = [lambda: rate for rate in (7, 8)]
        second = scale(max([max for max in (1, 2)]))
    """
    print(first, second, call_count, rate)"#,
        &["23 203 2 100"],
    );
    assert_fails_with(
        r#"python! """print(missing)""""#,
        "NameError: name 'missing' is not defined",
    );
}

#[test]
fn collection_keeps_its_structure_when_an_element_is_not_json() {
    assert_prints(
        r#"python! """
        values = [1.5, float("nan"), {"limit": float("inf")}]
        cells = {(0, 1): "a", 2: "b"}
    """
    print(values, len(values), cells)
    python! """print(values[1])""""#,
        &[
            "[1.5, None, {'limit': 'inf'}] 3 {'(0, 1)': 'a', '2': 'b'}",
            "nan",
        ],
    );
}

#[test]
fn python_exception_keeps_its_class_when_it_is_caught() {
    let source = r#"@tool("Looks up.") fn lookup(): str { python! """return {}["k"]""" }
    agent A { }
    flow main {
        try { lookup() } catch (e) { print(e) }
        try_agent { lookup() }
        catch_correction(e: ValueError) { print("unrelated class") }
        catch_correction(e: LookupError) { print("base class") }
        python! """
            try:
                lookup()
            except KeyError as error:
                print(error)
        """
        A.run("go")
    }"#;
    let replies = [
        MockResponse::tool_call("lookup", json!({})),
        MockResponse::text("done"),
    ];
    let program = Program::with_replies(source, replies).assert_prints(&[
        "KeyError: 'k'",
        "base class",
        "'k'",
    ]);
    assert!(
        program.model.get_requests()[1]
            .get_last_message()
            .contains("KeyError: 'k'")
    );
}

#[test]
fn negative_std_result_stays_falsy_when_it_crosses_into_and_out_of_python() {
    assert_prints(
        r#"results = [std.fs.exists("missing.txt")]
    python! """
        result = std.fs.exists("missing.txt")
        print(bool(results[0]), bool(result), bool(std.fs.exists("main.nx")))
    """
    print(bool(result), result)"#,
        &[
            "False False True",
            r#"False {"exists":false,"path":"missing.txt"}"#,
        ],
    );
}

#[test]
fn block_using_locals_receives_unreferenced_variables() {
    assert_prints(
        r#"who = "Ada"; form = "Dear {who}"
        python! """print(form.format(**locals()))""""#,
        &["Dear Ada"],
    );
}

#[test]
fn block_calls_agents_and_returns_from_its_flow() {
    let flow = r#"flow ask(topic: str) { python! """
        try:
            Broken.run(topic)
        except Exception as error:
            return [type(error).__name__, A.run(topic), std.hash.base64_encode(topic)]
    """ print("unreached") }"#;
    Program::with_echo_model("print(ask(\"hi\"))", flow)
        .assert_prints(&["['RunStopped', 'A(hi)', 'aGk=']"]);
}

#[test]
fn python_exception_reports_its_source_line() {
    assert_fails_with(
        "python! \"\"\"\n  x = 1\n  {}['k']\n\"\"\"",
        "main.nx:4:1: KeyError: 'k'",
    );
    assert_fails_with(
        "python! \"\"\"\n  x = 1\n  def\n\"\"\"",
        "main.nx:4:1: SyntaxError",
    );
    assert_fails_with(
        "python! \"\"\"import os; os._exit(1)\"\"\"",
        "the Python process exited during",
    );
    Program::with_echo_model("python! \"\"\"raise SystemExit(4)\"\"\"", "")
        .run_main()
        .assert_exit_code(4);
    let mut program = Program::with_echo_model("python! \"\"\"pass\"\"\"", "");
    program
        .project
        .set_variable("NEXA_PYTHON", "no-such-python");
    program.assert_fails_with("`python!` needs Python");
}

#[test]
fn tool_that_only_reads_the_working_directory_needs_no_approval() {
    let source = r#"@tool("Counts.") fn count(path: str): int { python! """
        import csv, decimal, helper
        return helper.size(list(csv.reader(open(path))))
    """ } agent A { } flow main { print(A.run("go")) }"#;
    let replies = [
        MockResponse::tool_call("count", json!({"path": "rows.csv"})),
        MockResponse::text("done"),
    ];
    let program = Program::with_replies(source, replies);
    program
        .project
        .write_file("rows.csv", "a\nb\n")
        .write_file("helper.py", "size = len\n");
    assert_eq!(
        program.assert_prints(&["done"]).model.get_requests()[1].get_last_message(),
        "2"
    );
}

#[test]
fn tool_with_a_connection_reset_is_not_retried() {
    let source = r#"@tool("Sends.") fn send(): str { python! """raise ConnectionResetError("reset")""" }
                    agent A { } flow main { A.run("go") }"#;
    let program = Program::with_replies(source, [MockResponse::tool_call("send", json!({}))]);
    assert_eq!(
        program
            .assert_fails_with("ToolOutcomeUnknown")
            .model
            .get_requests()
            .len(),
        1
    );
}

const SANDBOXED_TOOLS: &str = r#"
@tool("Looks around.", sandbox: true)
fn look(path: str): dict { python! """
    import os
    print("inside")
    return {"sees": os.path.exists(path), "key": os.environ.get("API_KEY"), "user": os.getuid()}
""" }
@tool("Runs a command.", sandbox: true) fn shell(command: str): str { return std.shell.exec(command); }
@tool("Reads a file.", sandbox: true) fn read(path: str): str { return helper(path); }
flow helper(path: str) { return std.fs.read(path); }"#;

fn assert_tool_is_isolated(image: Option<String>) {
    let body = r#"print(look(secret("HERE")), std.json.get(shell("id -u"), "stdout").strip())
                  print(read("main.nx") fallback "refused")"#;
    let mut program = Program::with_echo_model(body, SANDBOXED_TOOLS);
    let source = program.project.path("main.nx").display().to_string();
    program.project.set_variable("HERE", source);
    if let Some(image) = image {
        program.project.set_variable("NEXA_SANDBOX_IMAGE", image);
    }
    program.assert_prints(&[
        "inside",
        "{'sees': False, 'key': None, 'user': 65534} 65534",
        "refused",
    ]);
}

#[test]
fn embedded_sandbox_isolates_a_tool() {
    assert_tool_is_isolated(None);
}

#[cfg(feature = "docker")]
#[test]
fn docker_sandbox_isolates_a_tool() {
    assert_tool_is_isolated(Some(nexa_tests::get_test_image()));
}

#[test]
fn sandboxed_tool_does_not_run_when_the_sandbox_is_unavailable() {
    let source = r#"@tool("Marks.", sandbox: true) fn mark(): str { python! """open("mark", "w")""" }
                    agent A { } flow main { A.run("go") }"#;
    let mut program = Program::with_replies(source, [MockResponse::tool_call("mark", json!({}))]);
    let missing_socket_url = format!(
        "unix://{}",
        program.project.path("no-engine.sock").display()
    );
    program
        .project
        .set_variable("DOCKER_HOST", missing_socket_url);
    program
        .project
        .set_variable("NEXA_SANDBOX_IMAGE", format!("sha256:{}", "0".repeat(64)));
    assert!(
        !program
            .assert_fails_with("agent A stopped")
            .project
            .path("mark")
            .exists()
    );
}
