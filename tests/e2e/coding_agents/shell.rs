//! `nexa task` and `nexa submit`.

use super::*;

#[test]
fn task_and_submit_without_a_model_complete_a_program() {
    let project = create_project();
    project
        .run_nexa(&["task"])
        .assert_stdout_contains("shout(text: String) -> String: not built");
    project
        .run_nexa(&["task", "shout"])
        .assert_success()
        .assert_stdout_contains("shout('a') returns 'A'")
        .assert_stdout_contains("nexa submit shout FILE");
    submit_file(&project, "shout", WRONG_SHOUT)
        .assert_exit_code(1)
        .assert_stdout_contains("shout: rejected\n- Hidden tests: 6 of 6 cases failed");
    assert!(!project.path("main.nx.lock").exists());

    submit_file(
        &project,
        "shout",
        &format!("\u{feff}{}", SHOUT.replace('\n', "\r\n")),
    )
    .assert_success()
    .assert_stdout_contains("Not accepted yet: greet");
    assert_eq!(read_lock_entry(&project, "shout")["origin"], "agent");

    project.write_file("greet.py", GREET);
    let mut command = project.create_nexa_command(&[
        "submit",
        "greet",
        "-",
        "--json",
        "--agent-name",
        "my\u{1b}-tool",
    ]);
    command.stdin(std::fs::File::open(project.path("greet.py")).unwrap());
    assert_eq!(
        Output::from(command.output().unwrap())
            .assert_success()
            .parse_json()["accepted"],
        true
    );
    assert_eq!(
        read_lock_entry(&project, "greet")["origin"],
        "agent:my-tool"
    );
    project.run_nexa(&["build", "--locked"]).assert_success();
}

#[test]
fn task_with_json_equals_the_tool_result() {
    let project = create_project();
    let expected = McpServer::start_in(&project).call_tool("get_task", json!({"goal": "shout"}));
    assert_eq!(
        project.run_nexa(&["task", "shout", "--json"]).parse_json(),
        expected
    );
}

#[test]
fn concurrent_submissions_for_different_goals_are_all_locked() {
    let project = Project::new();
    let format_goal = |index| {
        format!(
            r#"goal f{index}(x: Int) -> Int {{ intent "Identity." capabilities [sandbox.exec] example {{"x": 1}} -> 1 }}"#
        )
    };
    let goals: String = (0..4).map(format_goal).collect();
    project.write_file(
        "main.nx",
        format!(r#"language "3.0" program P {{ {goals} }}"#),
    );
    let start_submission = |index| {
        let (goal, name) = (format!("f{index}"), format!("f{index}.py"));
        project.write_file(&name, format!("def {goal}(x):\n    return x\n"));
        project
            .create_nexa_command(&["submit", &goal, &name])
            .stdout(Stdio::piped())
            .spawn()
            .unwrap()
    };
    for process in (0..4).map(start_submission).collect::<Vec<_>>() {
        Output::from(process.wait_with_output().unwrap()).assert_success();
    }
    project.run_nexa(&["build", "--locked"]).assert_success();
}

#[test]
fn submit_over_an_invalid_lockfile_backs_it_up() {
    let project = create_project();
    project.write_file("main.nx.lock", "notes");
    submit_file(&project, "shout", SHOUT)
        .assert_success()
        .assert_stdout_contains("main.nx.lock.bak");
    assert_eq!(project.read_file("main.nx.lock.bak"), "notes");
}
