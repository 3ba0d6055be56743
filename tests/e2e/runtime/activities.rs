//! Running and cancelling runtime goals.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use nexa_tests::sidecar::{Sidecar, compile_plan};

use super::*;

/// Starts the goal `count`, and returns the process and the activity id that it prints.
fn start_count_activity(project: &Project) -> (Child, String) {
    let mut command =
        project.create_nexa_command(&["run", "--goal", "count", "--input-json", ORDER]);
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut line = String::new();
    BufReader::new(child.stderr.as_mut().unwrap())
        .read_line(&mut line)
        .unwrap();
    let started: Value = serde_json::from_str(&line).unwrap();
    (child, get_string(&started["activity_id"]))
}

#[test]
fn runtime_goal_receives_dependencies_and_is_cached_per_input() {
    let (project, model) = create_orders_project([
        create_implementation_reply("value", "3"),
        create_implementation_reply("value", "2"),
    ]);
    let report = run_goal(&project, "price", &[])
        .assert_success()
        .parse_json();
    assert_eq!(report["result"]["output_json"], "21");
    assert_eq!(report["result"]["model_calls"], 1);
    let activity = run_open(
        &project,
        &["activities", &get_string(&report["activity_id"])[..6]],
    );
    assert_eq!(activity["state"], "completed");
    assert_eq!(activity["dependency_results"]["count"]["output_json"], "3");

    assert_eq!(
        run_goal(&project, "price", &["--locked"])
            .assert_success()
            .parse_json()["result"]["output_json"],
        "21"
    );
    let forged = r#"{"text": "two pens", "dependencies": {"rate": 0, "count": 0}}"#;
    let other = project.run_nexa(&["run", "--goal", "price", "--input-json", forged]);
    assert_eq!(
        other.assert_success().parse_json()["result"]["output_json"],
        "14"
    );
    assert_eq!(model.get_requests().len(), 2);
    assert_eq!(
        run_open(&project, &["activities"])["activities"]
            .as_array()
            .unwrap()
            .len(),
        3
    );
}

#[test]
fn goal_blocked_by_a_dependency_reports_the_root_cause() {
    let (project, _model) = create_orders_project([]);
    project.run_nexa(&["build"]).assert_success();
    let blocked =
        run_goal(&project, "price", &["--locked"]).assert_error_code("dependency_blocked");
    let result = &blocked
        .assert_stderr_contains("count: model_unavailable")
        .parse_json()["result"];
    assert_eq!(result["reason"], "dependency_blocked:count");
    for inputs in [r#"{"text": 3}"#, "{}", "[]"] {
        let output = project.run_nexa(&["run", "--goal", "count", "--input-json", inputs]);
        assert_eq!(
            output.assert_error_code("input_type").parse_json()["status"],
            "blocked"
        );
    }
}

#[test]
fn activity_waiting_for_the_model_is_cancelled_from_another_process() {
    let (project, model) = create_orders_project([MockResponse::no_response()]);
    let (child, id) = start_count_activity(&project);
    model.wait_for_requests(1);
    assert_eq!(
        run_open(
            &project,
            &["cancel", &id[..8], "--environment", "nexa.json"]
        )["state"],
        "cancelled"
    );
    assert_eq!(
        Output::from(child.wait_with_output().unwrap()).parse_json()["status"],
        "cancelled"
    );
    project
        .run_nexa(&["open", "cancel", "no-such"])
        .assert_error_code("activity_missing");
}

#[test]
fn activity_retains_its_revision_and_is_interrupted_when_its_process_is_killed() {
    let (project, model) = create_orders_project([MockResponse::no_response()]);
    let (mut child, id) = start_count_activity(&project);
    model.wait_for_requests(1);
    let first = run_open(&project, &["status", "orders"]);
    project.replace_text("orders.nx", "value 7", "value 8");
    let second = run_open(&project, &["revise"]);
    assert_eq!(run_open(&project, &["resume", "orders"]), second);
    let activity = run_open(&project, &["activities", &id]);
    assert_eq!(
        (&activity["state"], &activity["revision"]),
        (&json!("running"), &first["revision"])
    );

    child.kill().unwrap();
    child.wait().unwrap();
    run_open(&project, &["resume", "orders"]);
    assert_eq!(run_open(&project, &["cancel", &id])["state"], "interrupted");
    assert_eq!(model.get_requests().len(), 1);
}

#[test]
fn sidecar_runs_goals_accepts_answers_and_transfers_capsules() {
    let (project, model) = create_orders_project([
        create_question_reply("Do pens count?"),
        create_implementation_reply("value", "3"),
    ]);
    let sidecar = Sidecar::start(&project, &[]);
    let mut request = json!({"plan": compile_plan(SOURCE), "goal": "count", "input_json": ORDER});
    let run_job = |request: &Value| sidecar.wait_for_job(&sidecar.start_job("/v1/runs", request));
    let question = get_string(&run_job(&request)["report"]["question_id"]);
    assert_eq!(
        sidecar.get("/v1/questions").assert_ok()[0]["question"],
        "Do pens count?"
    );
    let answered = sidecar.post(
        &format!("/v1/questions/{question}/answer"),
        &json!({"answer": "They do."}),
    );

    let report = run_job(&request)["report"].clone();
    assert!(model.get_requests()[1].get_prompt().contains("They do."));
    assert_eq!(report["revision"], answered.assert_ok()["revision"]);
    assert_eq!(
        sidecar.get("/v1/programs/Orders").assert_ok()["revision"],
        report["revision"]
    );

    let export = format!(
        "/v1/activities/{}/capsule",
        get_string(&report["activity_id"])
    );
    let file = sidecar
        .post(
            &export,
            &json!({"source": "s", "creator": "c", "license": "l"}),
        )
        .assert_status(200);
    request["capsule"] = sidecar
        .post("/v1/capsules", &json!({"text": file.text}))
        .assert_ok()["capsule_id"]
        .clone();
    request["fresh"] = json!(["count"]);
    assert_eq!(run_job(&request)["report"]["result"]["output_json"], "3");
    assert_eq!(model.get_requests().len(), 2);
}
