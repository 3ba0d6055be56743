use super::Preflight;
use crate::agent::{Checked, HarnessMode, MemorySources, check_source};

const DECLARATIONS: &str = r#"
    agent A {} agent Broken uses lookup {} tool lookup { description: "x" }
    struct Point { x: int, y: int? } enum Shape { Dot, Circle(float) }
    flow add(a, b = 1) { return a + b } flow fail { Broken.run(1) }
    flow maybe_fail(skip) { if (skip) { return; } Broken.run(1) }
"#;

fn check_main(body: &str, declarations: &str) -> Checked {
    let source = format!("flow main {{\n{body}\n}}\n{DECLARATIONS}\n{declarations}");
    let checked = check_source(&source, None, &MemorySources::default(), HarnessMode::Off);
    assert!(checked.is_valid(), "{body}: {:?}", checked.findings);
    checked
}

/// Returns the diagnostics of `body`, each as `code@text`.
fn list_warnings(body: &str) -> Vec<String> {
    let checked = check_main(body, "");
    let file = &checked.program.files()[0];
    let diagnostics = checked.findings.iter().map(|finding| &finding.diagnostic);
    diagnostics
        .filter(|diagnostic| file.get_location(diagnostic.span).line == 2)
        .map(|diagnostic| {
            format!(
                "{}@{}",
                diagnostic.code,
                diagnostic.span.get_text(&file.text)
            )
        })
        .collect()
}

fn fails_preflight(body: &str, declarations: &str) -> bool {
    let program = check_main(body, declarations).program;
    Preflight::new(&program, &[program.get("main").unwrap()])
        .error
        .is_some()
}

#[test]
fn code_that_always_fails_gets_one_warning() {
    for (body, expected) in [
        ("std.fs.raed(1)", "unknown_function@raed"),
        ("std.nope.read(1)", "undeclared_name@nope"),
        ("1 |> std.text.trim", "unknown_function@trim"),
        ("std.fs.write(1)", "bad_arguments@std.fs.write(1)"),
        ("add()", "bad_arguments@add()"),
        ("add(1, a: 2)", "bad_arguments@add(1, a: 2)"),
        ("add(1, c: 2)", "bad_arguments@add(1, c: 2)"),
        ("1 |> add(2, 3)", "bad_arguments@add(2, 3)"),
        ("Point(y: 1)", "bad_arguments@Point(y: 1)"),
        (
            "sorted([], reverse: true)",
            "bad_arguments@sorted([], reverse: true)",
        ),
        ("max([], key: len)", "bad_arguments@max([], key: len)"),
        ("Shape::Circle", "bad_arguments@Shape::Circle"),
        ("Option::Some(1, 2)", "bad_arguments@Option::Some"),
        ("Shape::Square(1)", "undeclared_name@Shape::Square"),
        ("Shape.Circle(1)", "unknown_function@Shape.Circle(1)"),
        ("Shape(1)", "unknown_function@Shape(1)"),
        ("lookup(1)", "missing_implementation@lookup(1)"),
        ("A.ask(1)", "unknown_function@ask"),
        ("A.prompt", "unknown_function@prompt"),
        ("A.run(1).trim()", "unknown_function@trim"),
        ("reply = A.run(1); reply.trim()", "unknown_function@trim"),
        ("items = []; items.push(1)", "unknown_function@push"),
        ("\"a\".replace(1)", "bad_arguments@\"a\".replace(1)"),
        ("1 >> add", "not_an_agent@add"),
        ("w = spawn A(1)", "unawaited_actor@A"),
        (
            "verify \"is polite\" against 1",
            "unknown_condition@\"is polite\"",
        ),
        (
            "with_context strategy: summary {}",
            "unknown_strategy@summary",
        ),
    ] {
        assert_eq!(list_warnings(body), [expected], "{body}");
    }
}

#[test]
fn code_that_can_succeed_gets_no_warning() {
    for body in [
        "std.ask_human(1); std.shell.run(1); 1 |> std.fs.read; 1 |> std.fs.write(2)",
        "1 |> add; 1 |> add(2); 1 |> add(b: 2); add(b: 1, a: 2); Point(1); A(1); A.name",
        "fs = std.fs; fs.read(1); table = {call: add}; table.call(1); join(A, A).A(1)",
        "add = len; add(1, 2, 3)",
        "stage = 1; stage = A.clone(); stage.run(1); 1 >> stage",
        "reply = A.run(1); reply.call = add; reply.call(1)",
        "reply = 1; for reply in [A] { reply.run(1) }",
        "[A][0].run(1); secrets.get(1); secrets.block.key; print(1, end: 2); min(1, 2, 3)",
        "python! \"\"\"A = 'x'\"\"\" A.upper()",
        "verify \"Length>=1_000\" against 1; verify \"greater than -1.5e3\" against 1",
    ] {
        assert_eq!(list_warnings(body), [""; 0], "{body}");
    }
}

#[test]
fn unavoidable_error_fails_preflight() {
    for body in [
        "A.run(1); Broken.run(2)",
        "1 >> A |>> [A, Broken]",
        "x = fork [A.run(1), fail()] merge all",
        "x = fork [1, 2] merge last",
        "print(add(1), \"#{missing}\")",
        "x = fail()?",
        "if (A.run(1)) { fail } else { }; if (lookup()) {}",
        "if (A.run(1)) { Broken(1) } else { lookup() }",
        "while (true) { A.run(1); fail(); break }",
        "loop { A.run(1); fail() } until (true)",
        "autoloop { fail() }",
        "for x in [1] { fail() }",
        "for x in range(2) { if (x) { break } }; fail(); exit(0)",
        "maybe_fail(true); fail()",
        "main(); fail()",
        "python! \"\"\"x = 1\"\"\" fail()",
    ] {
        assert!(fails_preflight(body, ""), "{body}");
    }
}

#[test]
fn avoidable_error_passes_preflight() {
    for body in [
        "x = Broken; Broken >> A; fail",
        "if (A.run(1)) { fail() }",
        "if (A.run(1)) { Broken(1) } else { }",
        "try { fail() } catch (e) {}",
        "x = fail() fallback 1; y = Broken(1) otherwise 2",
        "x = 1 or fail(); y = 0 and fail(); z = 1 ?? fail(); 1 ?? A : Broken",
        "x = match 1 { 2 => fail() }",
        "for x in [] { fail() }; while (false) { fail() }; autoloop max_steps: 0 { fail() }",
        "for x in [1] { if (x) { continue } fail() }",
        "loop { break } until (fail())",
        "while (true) { input() }; fail()",
        "before_step { fail() }",
        "if (A.run(1)) { return; } fail()",
        "x = match 1 { 1 => { return; } }; fail()",
        "add(exit(), fail())",
        "maybe_fail(true)",
        "join(Broken, A).A(1)",
        "restore(missing) if false",
        "python! \"\"\"raise SystemExit\"\"\" fail()",
        "python! \"\"\"return 1\"\"\" fail()",
        "python! \"\"\"from os import *\"\"\" print(sep)",
    ] {
        assert!(!fails_preflight(body, ""), "{body}");
    }
    let exiting_tool = "@tool(\"Ends the run\") fn finish() { exit(0) }";
    for body in ["finish(); fail()", "A.run(1); fail()", "1 >> A >> Broken"] {
        assert!(!fails_preflight(body, exiting_tool), "{body}");
    }
}
