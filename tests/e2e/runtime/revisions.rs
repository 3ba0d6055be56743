//! Revisions from source edits and from answers to the model's questions.

use super::*;

#[test]
fn source_edit_creates_a_revision_unless_the_expected_revision_differs() {
    let (project, _model) = create_orders_project([]);
    project
        .run_nexa(&["open", "status", "orders"])
        .assert_error_code("program_inactive");
    project
        .run_nexa(&["open", "revise", "--expected-revision", "ab"])
        .assert_error_code("revision_conflict");
    let first = run_open(&project, &["revise"]);
    assert_eq!(first["generation"], 1);
    project.replace_text(
        "orders.nx",
        "program Orders {",
        "// Layout is no change.\nprogram Orders {\n",
    );
    assert_eq!(run_open(&project, &["revise"]), first);

    project.replace_text("orders.nx", "value 7", "value 8");
    let report = project
        .run_nexa(&["run", "--goal", "rate"])
        .assert_success()
        .parse_json();
    assert_eq!(report["result"]["output_json"], "8");
    assert_eq!(run_open(&project, &["status", "orders"])["generation"], 2);

    project.replace_text("orders.nx", "value 8", "value 9");
    let (old, current) = (
        get_string(&first["revision"]),
        get_string(&report["revision"]),
    );
    project
        .run_nexa(&["open", "revise", "--expected-revision", &old])
        .assert_error_code("revision_conflict")
        .assert_stderr_contains(&current);
    assert_eq!(
        run_open(&project, &["revise", "--expected-revision", &current[..12]])["generation"],
        3
    );
}

#[test]
fn failed_build_does_not_change_the_active_revision() {
    let (project, _model) = create_orders_project([]);
    let head = run_open(&project, &["revise"]);
    project.replace_text(
        "orders.nx",
        "implementation value 7",
        "ensure checks.absent",
    );
    project
        .run_nexa(&["open", "revise"])
        .assert_error_code("checker_missing");
    assert_eq!(run_open(&project, &["status", "orders"]), head);
}

#[test]
fn answer_applies_to_later_builds_until_the_intent_changes() {
    let replies = [
        create_question_reply("In which currency?"),
        create_implementation_reply("value", "7"),
        create_implementation_reply("value", "8"),
        create_implementation_reply("value", "9"),
    ];
    let (project, model) = create_orders_project(replies);
    project.replace_text("orders.nx", "implementation value 7", "");
    let asked = project
        .run_nexa(&["build"])
        .assert_error_code("clarification_required")
        .assert_stderr_contains("In which currency?");
    let id = get_string(&run_open(&project, &["questions"])["questions"][0]["question_id"]);
    asked.assert_stderr_contains(&format!("nexa open answer {}", &id[..12]));
    project
        .run_nexa(&["open", "answer", &id, " "])
        .assert_error_code("answer_invalid");
    project
        .run_nexa(&["open", "answer", "no-such", "x"])
        .assert_error_code("clarification_missing");
    run_open(&project, &["answer", &id[..12], "Dollars."]);
    run_open(&project, &["answer", &id[..12], "Euros."]);

    project.run_nexa(&["build"]).assert_success();
    project
        .run_nexa(&["build", "--locked", "--state", "clone.sqlite3"])
        .assert_success();
    project.replace_text("orders.nx", "rate() -> Int", "rate() -> Float");
    project
        .run_nexa(&["run", "--goal", "rate"])
        .assert_success();
    project.replace_text("orders.nx", "of one item", "of one item, in yen");
    project.run_nexa(&["build"]).assert_success();
    let prompts: Vec<String> = model
        .get_requests()
        .iter()
        .map(|request| request.get_prompt())
        .collect();
    let has_answer: Vec<bool> = prompts
        .iter()
        .map(|prompt| prompt.contains("\nAuthor clarification: Euros."))
        .collect();
    assert_eq!(has_answer, [false, true, true, false]);
    assert!(!prompts.concat().contains("Dollars"));
}

#[test]
fn question_from_a_dependency_is_reported() {
    let (project, _model) = create_orders_project([
        create_question_reply("Do pens count?"),
        create_implementation_reply("value", "3"),
    ]);
    let report = run_goal(&project, "price", &[])
        .assert_stderr_contains("nexa open answer")
        .assert_exit_code(1)
        .parse_json();
    assert_eq!(report["result"]["clarification"], "Do pens count?");
    run_open(
        &project,
        &["answer", &get_string(&report["question_id"]), "Yes."],
    );
    run_goal(&project, "price", &[]).assert_success();
}

#[test]
fn schema_command_prints_each_listed_schema() {
    let project = Project::new();
    let unknown = project
        .run_nexa(&["open", "schema", "nonsense"])
        .assert_error_code("schema_unknown");
    let hint = get_string(&serde_json::from_str::<Value>(&unknown.stderr).unwrap()["hint"]);
    for name in hint.trim_start_matches("the schemas are ").split(", ") {
        let schema = run_open(&project, &["schema", name]);
        assert_eq!(
            schema["$schema"],
            "https://json-schema.org/draft/2020-12/schema"
        );
        assert!(schema["properties"].is_object(), "{name}");
    }
}
