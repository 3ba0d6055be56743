//! Values that cross the sandbox boundary: large dependencies, and NumPy results.

use nexa_tests::{Output, Project};
use serde_json::{Value, json};

use super::run_shell;

/// Runs its arguments, and prints the peak RSS in KiB of the largest process among them.
const MEASURE_PEAK_RSS: &str = "import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)";

fn format_goal(signature: &str, clauses: &str, code: &str) -> String {
    let implementation = format!("implementation python {}", json!(code));
    format!(
        r#"goal {signature} {{ intent "Test." capabilities [sandbox.exec] {clauses} {implementation} }}"#
    )
}

fn write_program(project: &Project, goals: &[String]) {
    project.write_file(
        "p.nx",
        format!(r#"language "3.0" program P {{ {} }}"#, goals.join("\n")),
    );
}

/// Returns a project whose goal `get_row` depends on a value of 153 KB and has `cases`.
fn create_table_project(cases: &[Value]) -> Project {
    let project = Project::new();
    let table =
        "def solve(inputs): return [{'id': n, 'name': 'row-%05d' % n} for n in range(4970)]";
    // A case that saw an earlier case's `pop` would return another row.
    let get_row =
        "def solve(inputs): return inputs['dependencies']['table'].pop(inputs['index'])['id']";
    let goals = [
        format_goal("table() -> Json", "", table),
        format_goal(
            "get_row(index: Int) -> Int",
            "depends [table] ensure checks.rows",
            get_row,
        ),
    ];
    write_program(&project, &goals);
    project.write_json(
        "nexa.json",
        &json!({"checks": [{"name": "checks.rows", "cases": cases}]}),
    );
    project
}

#[test]
fn thousand_cases_with_a_large_dependency_use_under_100_mib() {
    let create_case = |index| json!({"input": {"index": index}, "expected": index});
    let project = create_table_project(&(0..1000).map(create_case).collect::<Vec<_>>());
    let mut command = project.create_command("python3");
    command
        .args(["-c", MEASURE_PEAK_RSS])
        .arg(nexa_tests::get_nexa_binary())
        .arg("build");
    let output = Output::from(command.output().unwrap()).assert_success();
    let peak_kib: u64 = output.stdout.trim().parse().unwrap();
    assert!(peak_kib < 100 << 10, "peak RSS is {peak_kib} KiB");
}

#[test]
fn exported_tests_contain_no_copy_of_a_dependency() {
    let project = create_table_project(&[
        json!({"input": {"index": 7}, "expected": 7}),
        json!({"input": {"index": 9999}, "raises": "IndexError"}),
    ]);
    project.run_nexa(&["build"]).assert_success();
    project
        .run_nexa(&["export", "--out", "lib"])
        .assert_success();
    assert!(!project.read_file("lib/test_goals.py").contains("row-00000"));
    run_shell(&project, "python3 -B lib/test_goals.py");
}

#[test]
fn failed_case_report_shows_the_dependency_in_its_input() {
    let project = create_table_project(&[json!({"input": {"index": 7}, "expected": 8})]);
    project.run_nexa(&["build"]).assert_exit_code(1);
    let report = project.run_nexa(&["show", "--goal", "get_row"]);
    report.assert_stdout_contains(r#"{"dependencies":{"table":[{"id":0,"name":"row-00000"},"#);
}

#[test]
fn exported_function_converts_an_index_result_as_the_sandbox_does() {
    let project = Project::new();
    let code = "class Count:\n    def __index__(self): return 3\ndef solve(inputs): return Count()";
    write_program(
        &project,
        &[format_goal(
            "count(x: Int) -> Int",
            r#"example {"x": 1} -> 3"#,
            code,
        )],
    );
    project.run_nexa(&["build"]).assert_success();
    project
        .run_nexa(&["export", "--out", "lib"])
        .assert_success();
    run_shell(
        &project,
        "python3 -B -c 'import lib; assert repr(lib.count(1)) == \"3\"'",
    );
}

#[cfg(feature = "registries")]
#[test]
fn numpy_results_are_converted_and_a_numpy_boolean_is_not_an_int() {
    let project = Project::new();
    project.write_json("nexa.json", &json!({"requirements": "requirements.txt"}));
    project.write_file("requirements.txt", "numpy==2.4.6\n");
    let write_goal = |return_type: &str, expression: &str| {
        let code = format!("import numpy as np\ndef solve(inputs): return {expression}");
        write_program(
            &project,
            &[format_goal(&format!("g() -> {return_type}"), "", &code)],
        );
    };
    write_goal("Int", "0");
    project.run_nexa(&["prepare"]).assert_success();
    for (return_type, expression, expected) in [
        ("Int", "np.sum([1, 2], dtype=np.int64)", json!(3)),
        ("Int", "np.uint64(2**64 - 1)", json!(u64::MAX)),
        (
            "[Float]",
            "[np.float32(0.5), np.longdouble(1.5)]",
            json!([0.5, 1.5]),
        ),
        ("Bool", "np.bool_(True)", json!(true)),
        ("[[Int]]", "np.array([[7]])", json!([[7]])),
        ("Json", "{np.int8(1): np.str_('a')}", json!({"1": "a"})),
    ] {
        write_goal(return_type, expression);
        assert_eq!(
            super::build_and_get_value(&project),
            expected,
            "{expression}"
        );
    }
    for (return_type, expression, code) in [
        ("Int", "np.bool_(True)", "type_mismatch"),
        ("Int", "np.array([7])", "type_mismatch"),
        ("Int", "np.timedelta64(5, 'ns')", "invalid_result"),
        ("Float", "np.complex64(1j)", "invalid_result"),
        ("Float", "np.float32('nan')", "invalid_result"),
    ] {
        write_goal(return_type, expression);
        project
            .run_nexa(&["build"])
            .assert_exit_code(1)
            .assert_stderr_contains(code);
    }
}
