//! Frozen cases in `checks/`, `nexa test`, and what feedback discloses of them.

use nexa_tests::Project;
use nexa_tests::model::ScriptedModel;
use serde_json::json;

use super::native::format_goal;
use crate::build::{create_code_reply, create_program, create_project_with_model};

const CSV: &str = "checks/fee.csv";
const PLAIN_CASES: &str =
    "due,amount,expected,raises\n2027-03-31,1.50,46.50,\n2027-04-02,-1,,ValueError\n";

fn build_project() -> Project {
    let project = Project::new();
    let code =
        "def fee(due, amount):\n    if amount < 0: raise ValueError\n    return due.day * amount";
    let goal = format_goal(
        "fee(due: Date, amount: Decimal) -> Decimal",
        "ensure checks.fee",
        code,
    );
    project
        .write_file("p.nx", create_program(&goal))
        .write_file(CSV, PLAIN_CASES);
    project
        .run_nexa(&["build"])
        .assert_success()
        .assert_stderr_contains("verified (checks.fee: 2 cases)");
    project
}

#[test]
fn spreadsheet_forms_of_the_same_cases_match_the_lockfile() {
    let project = build_project();
    for text in [
        "\u{feff}Due;AMOUNT;Expected;Raises;\r\n\r\n31.03.2027;1,50;46,50;;\r\n;;;;\r\n2027-04-02;-1;;ValueError;\r\n",
        "raises\texpected\tamount\tdue\tnote\n\t46.50\t1.50\t3/31/2027\t\"a,\nb\"\nValueError\t\t-1\t2027/4/2\t",
    ] {
        project.write_file(CSV, text);
        project.run_nexa(&["build", "--locked"]).assert_success();
    }
}

#[test]
fn invalid_case_is_reported_with_its_position() {
    let csv = |row| (CSV, format!("{PLAIN_CASES}\n{row}\n"));
    let jsonl = |line| ("checks/fee.jsonl", format!("\r\n{line}\r\n"));
    for ((name, text), expected) in [
        (
            csv("03/04/2027,1,3,"),
            r#"row 5, column 1 (`due`): "03/04/2027" is ambiguous"#,
        ),
        (
            csv("2027-01-01,\"1,234\",1,"),
            r#"row 5, column 2 (`amount`): "1,234" is ambiguous"#,
        ),
        (
            csv("2027-01-01,\"1,1,"),
            "row 5: a quoted cell has no closing quote",
        ),
        (
            jsonl(r#"{"input": {"due": "2027-01-01"}, "expected": 1}"#),
            "line 2: `inputs.amount` is missing",
        ),
        (jsonl(r#"{"input": {}, "expect": 1}"#), "but `expected` is"),
    ] {
        let project = build_project();
        project.write_file(name, text);
        project
            .run_nexa(&["check"])
            .assert_exit_code(1)
            .assert_output_contains(expected);
        project
            .run_nexa(&["build"])
            .assert_error_code("case_invalid")
            .assert_stderr_contains(name);
    }
}

#[test]
fn test_command_runs_new_cases_against_the_locked_code_and_writes_nothing() {
    let project = build_project();
    let lock = project.read_file("p.nx.lock");
    let case = r#"{"input": {"due": "2027-01-02", "amount": 2}, "expected": 4, "note": "new"}"#;
    project.write_file("checks/fee.jsonl", case);
    project
        .run_nexa(&["test"])
        .assert_success()
        .assert_stdout_contains("checks.fee: 3 cases");
    project.replace_text("checks/fee.jsonl", "4", "5");
    project
        .run_nexa(&["test"])
        .assert_exit_code(1)
        .assert_stdout_contains("1 of 3 cases failed")
        .assert_stdout_contains(r#"observed: "4""#);
    assert_eq!(project.read_file("p.nx.lock"), lock);
}

#[test]
fn check_without_cases_is_an_error() {
    let project = build_project();
    project.write_file(CSV, "due,amount,expected\n");
    project
        .run_nexa(&["build"])
        .assert_exit_code(1)
        .assert_stderr_contains("checks.fee");
}

#[test]
fn unused_check_is_a_warning() {
    let project = build_project();
    project.write_file("checks/fees.csv", PLAIN_CASES);
    let warning = "no goal uses the check `checks.fees`";
    project
        .run_nexa(&["build"])
        .assert_success()
        .assert_stderr_contains(warning);
    project
        .run_nexa(&["check", "--deny-warnings"])
        .assert_exit_code(1)
        .assert_output_contains(warning);
}

#[test]
fn only_frozen_case_is_disclosed_without_its_expected_value_and_counts_as_an_example() {
    let replies = ["def cube(n): return n", "def cube(n): return n**3"];
    let model = ScriptedModel::with_replies(replies.map(create_code_reply));
    let project = create_project_with_model(&model, json!({}));
    let goal = r#"goal cube(n: Int) -> Int { intent "Cube." capabilities [sandbox.exec] ensure checks.cube }"#;
    project
        .write_file("p.nx", create_program(goal))
        .write_file("checks/cube.csv", "n,expected\n17,4913\n");
    project.run_nexa(&["build"]).assert_success();
    let prompt = model.get_requests()[1].get_prompt();
    assert!(
        prompt.contains("cube(17)") && !prompt.contains("4913"),
        "{prompt}"
    );

    std::fs::remove_dir_all(project.path(".nexa")).unwrap();
    project.run_nexa(&["build", "--locked"]).assert_success();
    project
        .run_nexa(&["show"])
        .assert_stdout_contains("examples only")
        .assert_stdout_contains("disclosed");
    project.write_file("checks/cube.csv", "n,expected\n17,4913\n2,8\n");
    project.run_nexa(&["build"]).assert_success();
    let status = &project.run_nexa(&["show", "--json"]).parse_json()["goals"][0];
    assert_eq!(
        json!([status["basis"], status["disclosed_cases"]]),
        json!(["verified", 1])
    );
}
