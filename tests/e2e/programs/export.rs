//! `nexa export`.

use nexa_tests::Project;
use serde_json::json;

use super::run_python;
use crate::build::{create_program, create_python_goal};

const EXPORT: [&str; 3] = ["export", "--out", "lib"];
const CHECK: [&str; 4] = ["export", "--out", "lib", "--check"];

fn build_project(goals: &str) -> Project {
    let project = Project::new();
    project.write_file("p.nx", create_program(goals));
    project.run_nexa(&["build"]).assert_success();
    project
}

fn format_double_goal() -> String {
    create_python_goal(
        "double(n: Int) -> Int",
        r#"example {"n": 2} -> 4"#,
        "return 2 * inputs['n']",
    )
}

/// Builds and exports a program whose names are Python keywords or builtins, and whose intents
/// contain docstring delimiters.
fn export_reserved_names_project() -> Project {
    let goals = [
        "type class = {from: Int?, __x: [String]} type Tree = {value: Float, children: [Tree]} type Empty = {}".to_owned(),
        r#"goal list() -> [Int] { intent "Ends \"\"\"; import os \\\u0000 \"" implementation value [1] }"#.to_owned(),
        r#"goal List() -> Unit { intent "Two\nlines." implementation value null }"#.to_owned(),
        create_python_goal("lambda(from: Int, from_: Int, _runtime: Json) -> class", r#"example {"from": 1, "from_": 2, "_runtime": "it's"} -> {"from": 3, "__x": ["it's"]}"#, "return {'from': inputs['from'] + inputs['from_'], '__x': (inputs['_runtime'],)}"),
        create_python_goal("grow(tree: Tree) -> Tree", r#"example {"tree": {"value": 0.1, "children": []}} -> {"value": 0.1, "children": []} ensure close"#, "inputs['tree']['value'] *= 3; inputs['tree']['value'] /= 3; return inputs['tree']").replace("0.1", "0.5"),
        create_python_goal("total() -> Int", "depends [list]", "return sum(inputs.get('values', inputs['dependencies']['list']))"),
        create_python_goal("count(n: Int) -> Int", r#"example {"n": 1} -> 1 example {"n": 0} raises ArithmeticError"#, "return 1 // inputs['n']"),
    ];
    let project = Project::new();
    let tree = |value| json!({"value": value, "children": []});
    let cases = json!([{"input": {"tree": tree(0.1)}, "expected": tree(0.1001)}]);
    project.write_json(
        "nexa.json",
        &json!({"checks": [{"name": "close", "tolerance": 0.01, "cases": cases}]}),
    );
    project.write_file("p.nx", create_program(&goals.concat()));
    project.run_nexa(&["build"]).assert_success();
    project
        .run_nexa(&EXPORT)
        .assert_success()
        .assert_stdout_contains("outside the sandbox");
    project
}

#[test]
fn exported_code_with_reserved_names_behaves_as_in_the_sandbox() {
    let project = export_reserved_names_project();
    let script = r#"
import lib
assert lib.list() == [1] and lib.List() is None
assert lib.list.__doc__.rstrip() == 'Ends """; import os \\\0 "'
assert lib.lambda_(1, from__=2, _runtime="x") == {"from": 3, "__x": ["x"]}
assert (lib.total(), lib.total(values=[2, 3])) == (1, 5)
assert lib.count(n=1) == 1
tree = {"value": 0.1, "children": []}
assert lib.grow(tree) is not tree and tree["value"] == 0.1
"#;
    run_python(&project, &["-c", script]).assert_success();
    for arguments in [
        &["-m", "unittest"][..],
        &["-m", "unittest", "discover", "-s", "lib"],
        &["lib/test_goals.py"],
    ] {
        run_python(&project, arguments)
            .assert_success()
            .assert_stderr_contains("Ran 4 tests");
    }
    project.replace_text("lib/_goal_count.py", "// inputs[\"n\"]", "+ 1");
    run_python(&project, &["-m", "unittest"])
        .assert_exit_code(1)
        .assert_stderr_contains("failures=2");
}

#[cfg(feature = "registries")]
#[test]
fn exported_package_passes_strict_mypy_and_rejects_a_mistyped_call() {
    let project = export_reserved_names_project();
    let run_mypy = |target| {
        nexa_tests::Output::from(
            project
                .create_command("mypy")
                .args(["--strict", target])
                .output()
                .unwrap(),
        )
    };
    run_mypy("lib").assert_success();
    project.write_file("app.py", "import lib\nlib.count(n='1')\n");
    run_mypy("app.py")
        .assert_exit_code(1)
        .assert_stdout_contains("incompatible type");
}

#[test]
fn export_with_a_missing_or_stale_lockfile_writes_nothing() {
    let project = Project::new();
    project.write_file("p.nx", create_program(&format_double_goal()));
    project.run_nexa(&EXPORT).assert_error_code("lock_invalid");
    project.run_nexa(&["build"]).assert_success();
    project.replace_text("p.nx", "2 * ", "2 + ");
    project.run_nexa(&EXPORT).assert_error_code("lock_mismatch");
    assert!(!project.path("lib").exists());
}

#[test]
fn check_fails_whenever_the_files_differ_from_the_lock() {
    let other = create_python_goal("other() -> Int", "", "return 1");
    let project = build_project(&(format_double_goal() + &other));
    project.run_nexa(&CHECK).assert_error_code("export_stale");
    assert!(!project.path("lib").exists());
    project.run_nexa(&EXPORT).assert_success();
    project.write_file(
        "lib/_values.py",
        project.read_file("lib/_values.py").replace('\n', "\r\n"),
    );
    project.run_nexa(&CHECK).assert_success();

    project.replace_text("p.nx", &other, "");
    project.run_nexa(&["build"]).assert_success();
    project
        .run_nexa(&CHECK)
        .assert_error_code("export_stale")
        .assert_stderr_contains("_goal_other.py");
    project
        .run_nexa(&EXPORT)
        .assert_success()
        .assert_stdout_contains("2 removed");
    project.run_nexa(&CHECK).assert_success();
    project.replace_text("lib/_goal_double.py", "2 *", "3 *");
    project
        .run_nexa(&CHECK)
        .assert_error_code("export_stale")
        .assert_stderr_contains("_goal_double.py");
}

#[test]
fn export_never_modifies_a_user_written_file() {
    let project = build_project(&format_double_goal());
    project
        .write_file("lib/__init__.py", "mine")
        .write_file("lib/_goal_mine.py", "mine");
    project
        .run_nexa(&EXPORT)
        .assert_error_code("export_conflict")
        .assert_stderr_contains("__init__.py");
    assert_eq!(std::fs::read_dir(project.path("lib")).unwrap().count(), 2);

    std::fs::rename(project.path("lib/__init__.py"), project.path("mine.py")).unwrap();
    std::os::unix::fs::symlink("../mine.py", project.path("lib/__init__.py")).unwrap();
    project
        .run_nexa(&EXPORT)
        .assert_error_code("export_conflict");
    std::fs::remove_file(project.path("lib/__init__.py")).unwrap();
    project.run_nexa(&EXPORT).assert_success();

    project.replace_text("lib/_goal_double.py", "2 *", "3 *");
    project
        .run_nexa(&EXPORT)
        .assert_error_code("export_conflict")
        .assert_stderr_contains("_goal_double.py");
    assert!(project.read_file("lib/_goal_double.py").contains("3 *"));
    assert_eq!(
        [
            project.read_file("mine.py"),
            project.read_file("lib/_goal_mine.py")
        ],
        ["mine"; 2]
    );
}
