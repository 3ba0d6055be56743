//! `//` written as a division operator.

use nexa_core::agent::{HarnessMode, MemorySources, check_source};
use nexa_core::diagnostic::Severity;
use nexa_core::error::ErrorCode;
use nexa_tests::Project;

/// Returns the severity of the `floor_division` diagnostic for `statement`, if it has one.
fn get_severity(statement: &str) -> Option<Severity> {
    let source =
        format!("agent A {{}} flow size(n) {{}} flow main(n, width, xs) {{\n{statement}\n}}");
    let diagnostics = check_source(&source, None, &MemorySources::default(), HarnessMode::Off)
        .report_diagnostics();
    let diagnostic = diagnostics
        .iter()
        .find(|diagnostic| diagnostic.code == ErrorCode::FloorDivision);
    diagnostic.map(|diagnostic| diagnostic.severity)
}

#[test]
fn floor_division_is_rejected_and_both_hints_work() {
    let project = Project::new();
    project.write_file(
        "main.nx",
        "flow main {\n    half = 7 // 2;\n    print(half);\n}\n",
    );
    let output = project
        .run_nexa(&["run"])
        .assert_error_code("floor_division")
        .assert_stderr_contains("main.nx:2:14")
        .assert_stderr_contains("int((a - a % b) / b)")
        .assert_stderr_contains("/* … */");
    assert_eq!(output.stdout, "");

    project.write_file(
        "main.nx",
        "flow main {\nb = 2 /* 2; */\nfor a in [7, -7] { print(int((a - a % b) / b)) }\n}",
    );
    assert_eq!(
        project.run_nexa(&["run"]).assert_success().stdout,
        "3\n-4\n"
    );
}

#[test]
fn comment_that_continues_an_expression_is_an_error() {
    for statement in [
        "x = 7 // 2;",
        "x = 7//2",
        "x = n // width",
        "x = n // 2 + 1; print(x); // rounded",
        "x = (n + width) // 2",
        "x = 1 + len(xs) // -2",
        "x = xs[0] // (width - 1);",
        "x = size(n) // size(width);",
        "return n // 2;",
        "assert n // 2 == 3;",
        "print(n // 2);",
        "size(n // 2, 1)",
        "if (n // 2 > 1) {\n}",
        "x = {\nhalf: n // 2,\n}",
        "x = [\nn // 2\n]",
        "x = n // 2; }",
        "python! \"\"\"step = 2\"\"\" x = n // step;",
    ] {
        assert_eq!(
            get_severity(statement),
            Some(Severity::Error),
            "{statement}"
        );
    }
}

#[test]
fn number_after_an_unterminated_call_is_a_warning() {
    assert_eq!(get_severity("x = size(n) // 2"), Some(Severity::Warning));
}

#[test]
fn ordinary_trailing_comment_is_accepted() {
    for statement in [
        "x = 7; // 2;",
        "x = 7\n// 2;",
        "x = 7 // days",
        "x = 7 // days;",
        "x = 7 // 2 more than before; see above",
        "x = 7 // width of the page",
        "x = 7 // max",
        "x = 7 // 1-10",
        "x = 7 // 1) the first step",
        "x = 7 // x = 8;",
        "x = 7 // print(x);",
        "x = 3600 // 60 * 60",
        "x = n // 0",
        "width = 80 // width",
        "x = width // width",
        "x = \"a\" // 2",
        "x = [1] // 2",
        "x = true // 2",
        "x = A.run(n) // width",
        "print(n) // 42",
        "size(n) // size(width);",
        "size(\n80 // width\n)",
        "if (n) // 2\n{}",
    ] {
        assert_eq!(get_severity(statement), None, "{statement}");
    }
}
