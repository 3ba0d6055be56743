//! Tests of `nexa case add`.

use nexa_tests::{Output, Project};

use super::create_explicit_project;

const EXAMPLE: &str = r#"example {"price": 40} -> 20"#;

fn create_project(clauses: &str) -> Project {
    create_explicit_project(
        "half(price: Decimal) -> Decimal",
        clauses,
        "def half(price):\n    return price / 2\n",
    )
}

fn add_case(project: &Project, input: &str, answer: &[&str]) -> Output {
    project.run_nexa(
        &[
            &["case", "add", "--goal", "half", "--input-json", input],
            answer,
        ]
        .concat(),
    )
}

#[test]
fn first_case_adds_the_ensure_and_keeps_every_digit() {
    let project = create_project(EXAMPLE);
    let source = project.read_file("p.nx").replace('\n', "\r\n");
    project.write_file("p.nx", format!("\u{feff}{source}"));
    add_case(
        &project,
        r#"{"price": 0.10}"#,
        &["--expected-json", "0.050", "--note", "a \"b\"\nc"],
    )
    .assert_success();
    assert_eq!(
        project.read_file("checks/half.jsonl"),
        "{\"input\": {\"price\":\"0.10\"}, \"expected\": \"0.050\", \"note\": \"a \\\"b\\\"\\nc\"}\n"
    );
    assert!(
        project
            .read_file("p.nx")
            .ends_with("\"\r\n    ensure checks.half\r\n}\r\n}\r\n")
    );
    project
        .run_nexa(&["build"])
        .assert_success()
        .assert_stderr_contains("checks.half: 1 case");
}

#[test]
fn case_is_appended_once_to_a_file_without_a_final_newline() {
    let project = create_project("ensure checks.prices");
    project.write_file(
        "checks/prices.jsonl",
        r#"{"input": {"price": "4"}, "expected": "2"}"#,
    );
    for _ in 0..2 {
        add_case(&project, r#"{"price": "-6"}"#, &["--expected-json", "-3"]).assert_success();
    }
    project
        .run_nexa(&["build"])
        .assert_success()
        .assert_stderr_contains("checks.prices: 2 cases");
}

#[test]
fn invalid_or_contradicting_case_changes_no_file() {
    let project = create_project(r#"example {"price": 4} -> 2"#);
    let source = project.read_file("p.nx");
    for (input, answer, message) in [
        ("{", &["--out-of-domain"][..], "the input is not JSON"),
        (
            r#"{"prize": 1}"#,
            &["--out-of-domain"],
            "is not a parameter of `half`",
        ),
        (r#"{"price": 1}"#, &["--expected-json", "true"], "`Decimal`"),
        (
            r#"{"price": 4}"#,
            &["--raises", "ValueError"],
            "with another answer",
        ),
    ] {
        add_case(&project, input, answer)
            .assert_error_code("case_invalid")
            .assert_stderr_contains(message);
    }
    assert_eq!(project.read_file("p.nx"), source);
    assert!(!project.path("checks").exists());
}

#[test]
fn concurrent_commands_lose_no_case() {
    let project = create_project(EXAMPLE);
    std::thread::scope(|scope| {
        for price in 0..8 {
            let project = &project;
            scope.spawn(move || {
                add_case(
                    project,
                    &format!("{{\"price\": {}}}", 2 * price),
                    &["--expected-json", &price.to_string()],
                )
                .assert_success()
            });
        }
    });
    project
        .run_nexa(&["build"])
        .assert_success()
        .assert_stderr_contains("checks.half: 8 cases)");
}

#[test]
fn case_file_without_its_ensure_gets_no_duplicate_or_contradictory_case() {
    let project = create_project(EXAMPLE);
    let line = "{\"input\": {\"price\": \"8\"}, \"expected\": \"4\"}\n";
    project.write_file("checks/half.jsonl", line);
    add_case(&project, r#"{"price": 8}"#, &["--expected-json", "5"])
        .assert_error_code("case_invalid");
    assert!(!project.read_file("p.nx").contains("ensure"));
    add_case(&project, r#"{"price": 8}"#, &["--expected-json", "4"]).assert_success();
    assert!(project.read_file("p.nx").contains("ensure checks.half"));
    assert_eq!(project.read_file("checks/half.jsonl"), line);
}
