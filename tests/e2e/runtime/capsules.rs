//! Exporting a result as a capsule, which is verified again where it is used.

use super::*;

const ORIGIN: [&str; 6] = [
    "--source",
    "a test",
    "--creator",
    "tester",
    "--license",
    "MIT",
];

fn export_capsule(project: &Project, report: &Value) -> Output {
    let command = [
        "open",
        "capsule",
        "export",
        "count.json",
        "--activity",
        &get_string(&report["activity_id"]),
    ];
    project.run_nexa(&[&command[..], &ORIGIN].concat())
}

/// Returns the content of a capsule file for the goal `count`, whose value is 3.
fn create_capsule_text() -> String {
    let (project, _model) = create_orders_project([create_implementation_reply("value", "3")]);
    let report = run_goal(&project, "count", &[])
        .assert_success()
        .parse_json();
    assert_eq!(
        export_capsule(&project, &report)
            .assert_success()
            .parse_json()["origin"]["license"],
        "MIT"
    );
    export_capsule(&project, &report).assert_error_code("file_exists");
    project.read_file("count.json")
}

#[test]
fn capsule_for_a_renamed_goal_with_the_same_contract_makes_no_model_call() {
    let file = create_capsule_text();
    assert!(!file.contains("orders.nx"));
    let (project, model) = create_orders_project([]);
    project.write_file("count.json", format!("\u{feff}{}\r\n", file.trim_end()));
    project
        .replace_text("orders.nx", "goal count", "goal tally")
        .replace_text("orders.nx", "[rate, count]", "[rate, tally]");
    let id = get_string(&run_open(&project, &["capsule", "import", "count.json"])["capsule_id"]);
    for capsule_reference in [&id[..10], "count.json"] {
        let report = run_goal(&project, "tally", &["--capsule", capsule_reference])
            .assert_success()
            .parse_json();
        assert_eq!(report["result"]["output_json"], "3");
    }
    project.replace_text("orders.nx", "How many items", "How many boxes");
    let rejected_report = run_goal(&project, "tally", &["--capsule", &id])
        .assert_error_code("capsule_rejected")
        .parse_json();
    assert_eq!(
        rejected_report["result"]["reason"],
        "capsule_rejected:goal_contract_mismatch"
    );
    export_capsule(&project, &rejected_report).assert_error_code("capsule_unaccepted");
    assert!(model.get_requests().is_empty());
}

#[test]
fn modified_or_malformed_capsule_is_rejected() {
    let (project, file) = (Project::new(), create_capsule_text());
    for (content, code) in [
        (
            file.replace(r#""body":"3""#, r#""body":"4""#),
            "capsule_corrupt",
        ),
        (
            file.replace(r#""conditions""#, r#""terms""#),
            "capsule_invalid",
        ),
        ("not JSON".to_owned(), "capsule_invalid"),
        (" ".repeat(11 << 20), "capsule_limit"),
    ] {
        project.write_file("bad.json", content);
        project
            .run_nexa(&["open", "capsule", "import", "bad.json"])
            .assert_error_code(code);
    }
}

/// The fixture has the layout and digests that the Python implementation produces.
#[test]
fn capsule_from_the_python_implementation_is_verified_again() {
    let mut project = Project::new();
    let source = r#"language "3.0" program P { goal double(n: Int) -> Int {
        intent "Double n, é." stage runtime capabilities [sandbox.exec] ensure checks.double } }"#;
    let environment = |expected: &str| {
        let case = json!({"input_json": r#"{"n":2}"#, "expected_json": expected});
        json!({"provider": {}, "checks": [{"name": "checks.double", "cases": [case]}]})
    };
    project
        .write_file("p.nx", source)
        .write_json("nexa.json", &environment("4"));
    project.write_file("capsule.json", include_str!("python-capsule.json"));
    let offer = [
        "run",
        "--goal",
        "double",
        "--input-json",
        r#"{"n":21}"#,
        "--capsule",
        "capsule.json",
    ];
    project
        .run_nexa(&offer)
        .assert_exit_code(1)
        .assert_stderr_contains("condition_unknown:provider.endpoint");
    project.set_variable("OPENAI_BASE_URL", "https://other.invalid/v1");
    project
        .run_nexa(&offer)
        .assert_exit_code(1)
        .assert_stderr_contains("dependency_changed:provider.endpoint");
    project.set_variable("OPENAI_BASE_URL", "https://models.invalid/v1/");
    assert_eq!(
        project.run_nexa(&offer).assert_success().parse_json()["result"]["output_json"],
        "42"
    );

    project.write_json("nexa.json", &environment("5"));
    assert_eq!(
        project.run_nexa(&offer).assert_exit_code(1).parse_json()["status"],
        "rejected"
    );
}

#[test]
fn capsule_with_a_model_value_is_rejected_for_other_inputs() {
    let (project, _model) = create_orders_project([]);
    project.write_file("count.json", create_capsule_text());
    let input = r#"--input-json={"text": "five pens"}"#;
    project
        .run_nexa(&["run", "--goal=count", "--capsule=count.json", input])
        .assert_error_code("capsule_rejected")
        .assert_stderr_contains("dependency_changed:input");
}
