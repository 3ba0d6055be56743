//! CLI commands on agent programs. Only `run` and `test` require a model.

use nexa_tests::Project;
use serde_json::json;

use super::Program;

const SOURCE_WITH_WARNINGS: &str = "include \"lib/tools.nxlib\";
agent A uses add { prompt: \"Add.\" }
flow helper(n) { autoloop max_steps: 2 { verify n satisfies int; } }
test \"adds\" { assert add(1, 1) == 2; }
";

fn create_project() -> Project {
    let project = Project::new();
    project.write_file("main.nx", SOURCE_WITH_WARNINGS);
    project.write_file(
        "lib/tools.nxlib",
        "\n@tool(\"Adds.\") fn add(a: int, b: int): int { return a + b; }",
    );
    project
}

#[test]
fn checking_commands_report_the_same_diagnostics() {
    let project = create_project();
    project
        .run_nexa(&["check", "main.nx"])
        .assert_success()
        .assert_stderr_contains("E-003");
    let report = project
        .run_nexa(&["validate", "main.nx", "--json"])
        .assert_success()
        .parse_json();
    let warning = json!({
        "file": "main.nx", "line": 3, "column": 18, "error_type": "E-003", "severity": "warning",
        "message": "this autoloop has no `timeout`", "fix_hint": "add `timeout: SECONDS`",
    });
    assert_eq!(
        report,
        json!({"valid": true, "errors": [], "warnings": [warning]})
    );
    assert_eq!(
        project
            .run_nexa(&["validate", "--quiet"])
            .assert_success()
            .stdout,
        ""
    );

    let strict = project
        .run_nexa(&["harness-check", "main.nx", "--json"])
        .assert_exit_code(1)
        .parse_json();
    assert_eq!(strict["errors"][0]["rule_id"], "E-003");
    assert_eq!(strict["errors"][0]["dimension"], "E");
    project
        .run_nexa(&["harness-check", "--harness", "warn"])
        .assert_success()
        .assert_stdout_contains("E-003");
    project
        .run_nexa(&["harness-check", "--harness", "off"])
        .assert_success()
        .assert_stdout_contains("0 warnings");

    project
        .run_nexa(&["lint"])
        .assert_success()
        .assert_stdout_contains("0 errors, 1 warning");
    project
        .run_nexa(&["lint", "--warn-untyped"])
        .assert_success()
        .assert_stdout_contains("0 errors, 3 warnings");
    project
        .run_nexa(&["lint", "--strict"])
        .assert_exit_code(1)
        .assert_stdout_contains("`helper` has no return type");
}

#[test]
fn error_in_included_file_is_reported_with_its_path() {
    let project = create_project();
    project.write_file("lib/tools.nxlib", "\nagent B { timeout: \"soon\" }");
    for command in [
        "check", "validate", "lint", "inspect", "build", "run", "test",
    ] {
        let output = project.run_nexa(&[command, "main.nx"]).assert_exit_code(1);
        output
            .assert_output_contains("tools.nxlib:2:20")
            .assert_output_contains("`timeout` must be a number above 0");
    }
}

#[test]
fn invalid_program_fails_before_any_model_request() {
    let program = Program::with_echo_model("A.run(1)", "flow unused { x = }")
        .assert_fails_with("syntax_error");
    assert!(program.model.get_requests().is_empty());
    let program = Program::with_echo_model("A.run(1); reflect \"\"", "");
    program
        .project
        .run_nexa(&["run", "main.nx", "--harness", "strict"])
        .assert_error_code("L-003");
    program
        .project
        .run_nexa(&["run", "main.nx", "--max-model-calls", "0"])
        .assert_error_code("version_conflict");
    assert!(program.model.get_requests().is_empty());
}

#[test]
fn inspect_lists_declarations_with_their_locations() {
    let project = create_project();
    let report = project
        .run_nexa(&["inspect", "main.nx"])
        .assert_success()
        .parse_json();
    assert_eq!(report["agents"][0]["uses"], json!(["add"]));
    assert_eq!(report["tools"][0]["source"]["line"], 2);
    assert!(
        report["tools"][0]["source"]["file"]
            .as_str()
            .unwrap()
            .ends_with("lib/tools.nxlib")
    );
    assert_eq!(report["imports"], json!(["lib/tools.nxlib"]));
    assert_eq!(report["summary"]["total_tests"], 1);
    project
        .run_nexa(&["inspect", "--format", "text"])
        .assert_success()
        .assert_stdout_contains("flows\n  helper  main.nx:3");
}

#[test]
fn build_without_credentials_outputs_the_compiled_program() {
    let project = create_project();
    let compiled = project
        .run_nexa(&["build", "main.nx", "--json"])
        .assert_success()
        .parse_json();
    let paths =
        ["main.nx", "lib/tools.nxlib"].map(|path| project.path(path).canonicalize().unwrap());
    assert_eq!(compiled["sources"], json!(paths));
    assert_eq!(compiled["python_code"], project.read_file("main.py"));
    assert_eq!(compiled["diagnostics"]["warnings"][0]["rule_id"], "E-003");
    let agent = &compiled["ast"]["body"][1];
    assert_eq!(agent["type"], "AgentDeclaration");
    assert_eq!(
        agent["_span"],
        json!({"line": 2, "column": 1, "end_line": 2, "end_column": 36})
    );
    project
        .run_nexa(&["build", "main.nx", "--harness", "strict"])
        .assert_error_code("E-003");
}

#[test]
fn build_overwrites_only_an_unmodified_generated_module() {
    let project = create_project();
    project.write_file("main.py", "print('mine')\n");
    project
        .run_nexa(&["build", "main.nx"])
        .assert_error_code("output_conflict");
    assert_eq!(project.read_file("main.py"), "print('mine')\n");

    std::fs::remove_file(project.path("main.py")).unwrap();
    project.run_nexa(&["build", "main.nx"]).assert_success();
    project
        .replace_text("main.nx", "Add.", "Sum.")
        .replace_text("main.py", "\n", "\r\n");
    project.run_nexa(&["build", "main.nx"]).assert_success();
    assert!(project.read_file("main.py").contains("Sum."));

    project.write_file("main.py", project.read_file("main.py") + "mine = 1\n");
    project
        .run_nexa(&["build", "main.nx"])
        .assert_error_code("output_conflict");
    assert!(project.read_file("main.py").ends_with("mine = 1\n"));
}

#[test]
fn tests_run_in_name_order_and_distinguish_failures_from_errors() {
    let project = Project::new();
    project.write_file("main.nx", "flow main { exit(9) }");
    project
        .run_nexa(&["test"])
        .assert_success()
        .assert_stdout_contains("0 passed");
    project.write_file(
        "main.nx",
        "test \"c.errs\" { 1 / 0 }\ntest \"b-fails\" { assert 1 > 2; }\ntest \"a passes\" { }",
    );
    assert_eq!(
        project.run_nexa(&["test"]).assert_exit_code(1).stdout,
        "PASS  test_a_passes
FAIL  test_b_fails
      main.nx:2:18: AssertionError: `1 > 2` is false: 1 > 2
ERROR test_c_errs
      main.nx:1:17: ZeroDivisionError: division by zero
1 passed, 1 failed, 1 error
"
    );
}

#[test]
fn unsupported_command_is_rejected_by_name() {
    let project = create_project();
    for command in [
        &["routes", "main.nx"][..],
        &["jobs", "list", "--all"],
        &["workers"],
        &["serve", "main.nx"],
    ] {
        project
            .run_nexa(command)
            .assert_error_code("unsupported_feature")
            .assert_stderr_contains(command[0]);
    }
}

#[test]
fn source_with_bom_and_crlf_prints_the_same_output() {
    let source = "flow main {\n  // é\n  print(\"\"\"a\nb\"\"\", \"c\nd\")\n  python! \"\"\"\n    print(1)\n  \"\"\"\n}\n";
    let program = Program::with_replies(&format!("\u{feff}{}", source.replace('\n', "\r\n")), []);
    assert_eq!(program.run_main().assert_success().stdout, "a\nb c\nd\n1\n");
}
