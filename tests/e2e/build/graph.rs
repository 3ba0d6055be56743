//! Goals that depend on each other, and builds that share a store.

use std::process::Stdio;

use nexa_tests::{Output, Project};
use serde_json::json;

use super::{create_program, create_python_goal, list_newly_accepted};

#[test]
fn failure_blocks_only_dependents_and_results_are_in_source_order() {
    let project = Project::new();
    let goals = [
        create_python_goal("last() -> Int", "depends [after, fine]", "return 1"),
        create_python_goal("after() -> Int", "depends [broken, broken]", "return 1"),
        create_python_goal("broken() -> Int", "example {} -> 2", "return 1"),
        create_python_goal("fine() -> Int", "", "return 1"),
    ];
    project.write_file("p.nx", create_program(&goals.concat()));
    let built = project
        .run_nexa(&["build", "--json"])
        .assert_error_code("build_blocked")
        .assert_stderr_contains("broken: examples")
        .parse_json();
    let field =
        |key: &str| [0, 1, 2, 3].map(|n| built["results"][n][key].as_str().unwrap().to_owned());
    assert_eq!(field("goal_name"), ["last", "after", "broken", "fine"]);
    assert_eq!(
        field("status"),
        ["blocked", "blocked", "rejected", "accepted"]
    );
    assert_eq!(
        field("reason")[..2],
        ["dependency_blocked:after", "dependency_blocked:broken"]
    );
    assert!(field("reason")[2].contains(r#""admission_reasons":["examples:failed"]"#));
    assert!(!project.path("p.nx.lock").exists());

    project.replace_text("p.nx", "-> 2", "-> 1");
    assert_eq!(
        list_newly_accepted(&project.run_nexa(&["build"]).assert_success()),
        ["after", "broken", "last"]
    );
}

#[test]
fn edit_rebuilds_only_the_goal_and_its_dependents() {
    let project = Project::new();
    let goal = |n: usize| match n % 3 {
        0 => format!(
            "goal g{n}() -> Int {{ intent \"A number.\" implementation value {} }}\n",
            1000 + n
        ),
        _ => create_python_goal(
            &format!("g{n}() -> Int"),
            &format!("depends [g{}]", n - 1),
            "return sum(inputs['dependencies'].values()) + 1",
        ),
    };
    project.write_file(
        "p.nx",
        create_program(&(0..30).map(goal).collect::<String>()),
    );
    project.run_nexa(&["build"]).assert_success();
    project.replace_text("p.nx", "value 1012", "value 5");
    assert_eq!(
        list_newly_accepted(&project.run_nexa(&["build"]).assert_success()),
        ["g12", "g13", "g14"]
    );
    assert_eq!(
        project
            .run_nexa(&["run", "--goal", "g14"])
            .assert_success()
            .parse_json()["result"]["output_json"],
        "7"
    );
}

#[test]
fn only_plain_cases_receive_the_dependencies() {
    let project = Project::new();
    let goals = [
        "goal base() -> Int { intent \"Ten.\" implementation value 10 }".to_owned(),
        create_python_goal(
            "keys() -> Json",
            "depends [base] ensure both",
            "return sorted(inputs)",
        ),
    ];
    let cases = json!([
        {"input": {"x": 1}, "expected": ["dependencies", "x"]},
        {"input_json": r#"{"x": 1}"#, "expected_json": r#"["x"]"#},
    ]);
    project.write_file("p.nx", create_program(&goals.concat()));
    project.write_json(
        "nexa.json",
        &json!({"checks": [{"name": "both", "cases": cases}]}),
    );
    project
        .run_nexa(&["build"])
        .assert_success()
        .assert_stderr_contains("both: 2 cases");
}

#[test]
fn long_chain_builds_in_any_source_order() {
    let project = Project::new();
    let goal = |n: usize| {
        format!(
            "goal g{n}() -> Int {{ intent \"n\" depends [g{}] implementation value 1 }}\n",
            n + 1
        )
    };
    let last = "goal g1500() -> Int { intent \"n\" implementation value 1 }";
    project.write_file(
        "p.nx",
        create_program(&((0..1500).map(goal).collect::<String>() + last)),
    );
    project
        .run_nexa(&["build"])
        .assert_success()
        .assert_stderr_contains("1501 of 1501 goals accepted");
}

#[test]
fn concurrent_builds_produce_the_same_lock() {
    let project = Project::new();
    let goal = |n: usize| create_python_goal(&format!("g{n}() -> Int"), "", &format!("return {n}"));
    project.write_file(
        "p.nx",
        create_program(&(0..8).map(goal).collect::<String>()),
    );
    let start = |_| {
        project
            .create_nexa_command(&["build", "--json"])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let finish = |build: std::process::Child| {
        Output::from(build.wait_with_output().unwrap())
            .assert_success()
            .parse_json()
    };
    let [one, other] = [(); 2].map(start).map(finish);
    assert_eq!(one["artifact_digest"], other["artifact_digest"]);
    assert!(
        list_newly_accepted(&project.run_nexa(&["build", "--locked"]).assert_success()).is_empty()
    );
}
