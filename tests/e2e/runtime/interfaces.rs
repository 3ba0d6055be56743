//! The command line and the sidecar run the same workflows.

use nexa_tests::sidecar::{Sidecar, compile_plan};

use super::*;
use crate::build::{create_program, create_python_goal};

fn get_revision(project: &Project, program_id: &str) -> Value {
    run_open(project, &["status", program_id])["revision"].clone()
}

fn run_count_over_http(sidecar: &Sidecar) -> Value {
    let request = json!({"plan": compile_plan(SOURCE), "goal": "count", "input_json": ORDER});
    sidecar.wait_for_job(&sidecar.start_job("/v1/runs", &request))["report"].clone()
}

#[test]
fn answer_given_on_the_command_line_applies_through_the_sidecar() {
    let (project, model) = create_orders_project([
        create_question_reply("Do pairs count twice?"),
        create_implementation_reply("value", "3"),
    ]);
    let question_id = get_string(&run_goal(&project, "count", &[]).parse_json()["question_id"]);
    run_open(&project, &["answer", &question_id, "They do."]);

    let sidecar = Sidecar::start(&project, &[]);
    let report = run_count_over_http(&sidecar);
    assert!(model.get_requests()[1].get_prompt().contains("They do."));
    assert_eq!(get_revision(&project, "orders"), report["revision"]);
    assert_eq!(
        sidecar.get("/v1/programs/Orders").assert_ok()["program_id"],
        "orders"
    );
}

#[test]
fn program_first_stored_by_the_sidecar_retains_its_id_on_the_command_line() {
    let (project, _model) = create_orders_project([create_implementation_reply("value", "3")]);
    let revision = run_count_over_http(&Sidecar::start(&project, &[]))["revision"].clone();
    assert_eq!(
        run_goal(&project, "count", &[])
            .assert_success()
            .parse_json()["revision"],
        revision
    );
    assert_eq!(
        run_open(&project, &["status", "orders"])["program_id"],
        "Orders"
    );
}

#[test]
fn programs_with_the_same_names_have_separate_revisions() {
    let (project, _model) = create_orders_project([]);
    project
        .write_file("a/main.nx", SOURCE)
        .write_file("b/main.nx", SOURCE.replace("value 7", "value 8"));
    let first = run_open(&project, &["revise", "a/main.nx"]);
    let second = run_open(&project, &["revise", "b/main.nx"]);
    assert_eq!(
        [&first["program_id"], &second["program_id"]],
        ["main", "main-2"]
    );
    assert_eq!(get_revision(&project, "main"), first["revision"]);
    assert_eq!(run_open(&project, &["revise", "./b/../a/main.nx"]), first);

    std::fs::rename(project.path("b"), project.path("moved")).unwrap();
    assert_eq!(run_open(&project, &["revise", "moved/main.nx"]), second);
}

fn create_printing_project() -> (Project, String) {
    let line = "import time; print('waiting'); time.sleep(inputs['seconds']); return 1";
    let source = create_program(&create_python_goal(
        "wait(seconds: Int) -> Int",
        r#"example {"seconds": 0} -> 1"#,
        line,
    ));
    let project = Project::new();
    project
        .write_file("main.nx", &source)
        .run_nexa(&["build"])
        .assert_success();
    (project, source)
}

#[test]
fn run_reports_what_a_built_goal_prints() {
    let (project, _) = create_printing_project();
    let report = project.run_nexa(&["run", "--goal=wait", r#"--input-json={"seconds": 0}"#]);
    assert_eq!(report.assert_success().parse_json()["log"], "waiting\n");
}

#[test]
fn timeout_applies_to_a_call_of_a_built_goal() {
    let (project, source) = create_printing_project();
    project
        .run_nexa(&[
            "run",
            "--goal=wait",
            r#"--input-json={"seconds": 100}"#,
            "--timeout=1",
        ])
        .assert_error_code("resolution_timeout");

    let sidecar = Sidecar::start(&project, &["--timeout=1"]);
    let build = sidecar.start_job("/v1/builds", &json!({"plan": compile_plan(&source)}));
    assert_eq!(sidecar.wait_for_job(&build)["state"], "accepted");
    let call = json!({"goal": "wait", "input": {"seconds": 100}});
    assert_eq!(
        sidecar.post(&format!("{build}/call"), &call).parse_json()["error"],
        "resolution_timeout"
    );
}

#[test]
fn path_after_fresh_is_the_source() {
    let (project, source) = create_printing_project();
    project.write_file("other.nx", source);
    let get_issued_at = |arguments: &[&str]| {
        project.run_nexa(arguments).assert_success().parse_json()["results"][0]["evidence"][0]["issued_at"].clone()
    };
    assert_ne!(
        get_issued_at(&["build", "--json", "main.nx"]),
        get_issued_at(&["build", "--json", "--fresh", "main.nx"])
    );
}
