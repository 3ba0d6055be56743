//! Patches that an agent proposes, and that only the user can apply.

use super::*;

const BUGGY: &str = "def add(a, b):\n    return a - b\n";

fn create_repository() -> Project {
    let project = Project::new();
    let check =
        json!({"name": "checks.tests", "cases": [{"argv": ["python3", "-m", "tests.check"]}]});
    project
        .copy_from_repository(
            "executor/cli/templates/repository/maintain.nx",
            "maintain.nx",
        )
        .write_json("nexa.json", &json!({"checks": [check]}))
        .write_file("calc.py", BUGGY)
        .write_file(
            "tests/check.py",
            "from calc import add\nassert add(2, 3) == 5, f'got {add(2, 3)}'\n",
        );
    project
}

fn propose_edit(server: &mut McpServer, edit: Value) -> Value {
    server.call_tool(
        "propose_patch",
        json!({"description": "Fix add", "edits": [edit]}),
    )
}

#[test]
fn proposed_patch_without_a_model_is_applied_only_under_the_users_grant() {
    let project = create_repository();
    let mut server = McpServer::start_in(&project);
    let rejected = propose_edit(
        &mut server,
        json!({"path": "calc.py", "find": "a - b", "replace": "a * b"}),
    );
    assert_eq!(rejected["proposal_id"], Value::Null);
    assert_field_contains(&rejected, "feedback", "got 6");

    let accepted = propose_edit(
        &mut server,
        json!({"path": "calc.py", "find": "a - b", "replace": "a + b"}),
    );
    assert_field_contains(&accepted, "diff", "+    return a + b");
    assert_eq!(accepted["basis"], "verified");
    assert_eq!(project.read_file("calc.py"), BUGGY);

    let id = accepted["proposal_id"].as_str().unwrap();
    let approval = project
        .run_nexa(&["open", "approve", id, "--actor", "test"])
        .assert_success()
        .parse_json();
    project
        .run_nexa(&[
            "open",
            "apply",
            id,
            "--grant",
            approval["grant_id"].as_str().unwrap(),
        ])
        .assert_success();
    assert_eq!(project.read_file("calc.py"), BUGGY.replace('-', "+"));
}

#[test]
fn patch_of_a_reserved_or_outside_path_is_rejected() {
    let project = create_repository();
    let mut server = McpServer::start_in(&project);
    for path in ["nexa.json", "maintain.nx", "../outside.py"] {
        let response = propose_edit(&mut server, json!({"path": path, "replace": "{}"}));
        assert_eq!(response["accepted"], false, "{response}");
        assert_field_contains(&response, "feedback", path);
    }
}

#[test]
fn patch_for_a_program_without_handler_names_the_event() {
    let project = create_project();
    let response = propose_edit(
        &mut McpServer::start_in(&project),
        json!({"path": "a.py", "replace": ""}),
    );
    assert_field_contains(&response, "message", "change_request");
}
