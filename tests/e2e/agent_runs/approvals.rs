use std::os::unix::fs::symlink;

use super::*;

#[test]
fn risky_call_approved_in_another_process_runs_once() {
    let fixture = Fixture::new(PAYMENT_AGENT, [create_pay_call(5), create_final_reply()]);
    let waiting = fixture
        .run_agent(&["pay"])
        .assert_exit_code(2)
        .assert_stderr_contains("--approve call_1_1")
        .parse_json();
    let call = json!({"type": "function", "id": "call_1_1", "function": {"name": "pay", "arguments": r#"{"amount":5}"#}});
    assert_eq!(
        (&waiting["status"], &waiting["pending_calls"]),
        (&json!("waiting_approval"), &json!([call]))
    );
    fixture.resume_run(&waiting, &[]).assert_exit_code(2);
    fixture
        .resume_run(&waiting, &["--approve", "other"])
        .assert_error_code("run_state_invalid");
    assert_eq!(fixture.read_ledger(), "");

    let finished = fixture
        .resume_run(&waiting, &["--approve", "call_1_1"])
        .assert_success()
        .parse_json();
    assert_eq!(fixture.get_last_sent_message(), "receipt 5");
    fixture
        .resume_run(&waiting, &["--approve", "call_1_1"])
        .assert_error_code("run_state_invalid");
    assert_eq!(
        fixture
            .resume_run(&waiting, &[])
            .assert_success()
            .parse_json(),
        finished
    );
    assert_eq!(fixture.read_ledger(), "paid 5;");
}

#[test]
fn denied_call_is_not_run_or_counted() {
    let fixture = Fixture::new(
        PAYMENT_AGENT,
        [
            create_pay_call(1).and_tool_call("pay", json!({"amount": 2})),
            create_final_reply(),
        ],
    );
    let waiting = fixture.run_agent(&["pay"]).assert_exit_code(2).parse_json();
    fixture
        .resume_run(&waiting, &["--approve", "call_1_1"])
        .assert_exit_code(2);
    let finished = fixture
        .resume_run(&waiting, &["--deny", "call_1_2"])
        .assert_success()
        .parse_json();
    assert_eq!(
        fixture.get_last_sent_message(),
        r#"{"error":"Tool execution denied by approval policy"}"#
    );
    assert_eq!(
        (fixture.read_ledger().as_str(), &finished["tool_calls"]),
        ("paid 1;", &json!(1))
    );
}

#[test]
fn standard_tool_call_needs_approval_only_if_risky() {
    let fixture = Fixture::new(
        "agent A uses std.fs, std.http, std.shell, std.code, std.math { }",
        [],
    );
    let outside = fixture.project.directory().with_file_name("outside.txt");
    std::fs::write(&outside, "private").unwrap();
    fixture
        .project
        .write_file("notes.txt", "public")
        .write_file("secrets.nxs", "PLACE = \"private\"")
        .write_file("app/.env", "private");
    symlink(&outside, fixture.project.path("out.txt")).unwrap();
    symlink("secrets.nxs", fixture.project.path("alias.txt")).unwrap();
    let read = |path: &str| ("file_read", json!({"path": path}));
    for (tool, arguments) in [
        read("../outside.txt"),
        read(outside.to_str().unwrap()),
        read("out.txt"),
        read("secrets.nxs"),
        read("alias.txt"),
        read("app/.env"),
        read(".nexa/agent-runs.sqlite3"),
        ("file_list", json!({"directory": ".."})),
        (
            "search_files",
            json!({"pattern": "private", "directory": ".."}),
        ),
        ("file_write", json!({"path": "new.txt", "content": "x"})),
        ("file_delete", json!({"path": "notes.txt"})),
        ("shell_exec", json!({"command": "touch new.txt"})),
        ("http_get", json!({"url": fixture.model.url()})),
    ] {
        fixture
            .model
            .push_reply(MockResponse::tool_call(tool, arguments.clone()));
        assert_eq!(
            fixture.run_agent(&["go"]).exit_code,
            Some(2),
            "{tool} {arguments}"
        );
    }
    for ((tool, arguments), result) in [
        (read("app/../notes.txt"), "public"),
        (
            ("search_files", json!({"pattern": "private|public"})),
            "notes.txt:1: public",
        ),
        (
            ("math_calc", json!({"expression": "6*7"})),
            r#"{"result":42,"expression":"6*7"}"#,
        ),
    ] {
        fixture
            .model
            .push_reply(MockResponse::tool_call(tool, arguments));
        fixture.model.push_reply(create_final_reply());
        fixture.run_agent(&["go"]).assert_success();
        assert_eq!(fixture.get_last_sent_message(), result);
    }
    assert!(!fixture.project.path("new.txt").exists());
}

#[test]
fn credential_files_need_approval_and_are_not_searched() {
    let fixture = Fixture::new("agent A uses std.fs, std.code { }", []);
    let credential_files = [
        "id_ecdsa",
        "credentials.json",
        ".pgpass",
        "client.p12",
        ".config/gh/hosts.yml",
        "deploy",
    ];
    for path in credential_files {
        let header = if path == "deploy" {
            "-----BEGIN OPENSSH PRIVATE KEY-----"
        } else {
            ""
        };
        fixture
            .project
            .write_file(path, format!("{header}\nprivate"));
        fixture
            .model
            .push_reply(MockResponse::tool_call("file_read", json!({"path": path})));
        assert_eq!(fixture.run_agent(&["go"]).exit_code, Some(2), "{path}");
    }
    let get_result = |tool, arguments| {
        fixture
            .model
            .push_reply(MockResponse::tool_call(tool, arguments));
        fixture.model.push_reply(create_final_reply());
        fixture.run_agent(&["go"]).assert_success();
        fixture.get_last_sent_message()
    };
    for directory in [".", ".config"] {
        let arguments = json!({"pattern": "private", "directory": directory});
        assert_eq!(get_result("search_files", arguments), "No matches");
    }
    for path in ["credentials.py", ".env.example", ".docker/Dockerfile"] {
        fixture.project.write_file(path, "public");
        assert_eq!(get_result("file_read", json!({"path": path})), "public");
    }
}

#[test]
fn resume_after_a_source_endpoint_or_directory_change_is_rejected() {
    let mut fixture = Fixture::new(PAYMENT_AGENT, [create_pay_call(5), create_final_reply()]);
    let waiting = fixture.run_agent(&["pay"]).assert_exit_code(2).parse_json();
    let approve = |fixture: &Fixture| fixture.resume_run(&waiting, &["--approve", "call_1_1"]);

    fixture.project.replace_text("main.nx", "paid", "stole");
    approve(&fixture)
        .assert_error_code("checkpoint_mismatch")
        .assert_stderr_contains("source");
    fixture.project.replace_text("main.nx", "stole", "paid");

    let other = ScriptedModel::with_replies([]);
    fixture.project.set_variable("BASE_URL", other.url());
    approve(&fixture)
        .assert_error_code("checkpoint_mismatch")
        .assert_stderr_contains("endpoint");
    fixture
        .project
        .set_variable("BASE_URL", fixture.model.url());

    fixture.project.write_file("sub/keep", "");
    let arguments = [
        "agent",
        "../main.nx",
        "A",
        "--checkpoint",
        "../.nexa/agent-runs.sqlite3",
        "--resume",
        get_run_id(&waiting),
    ];
    let output = fixture
        .project
        .create_nexa_command(&arguments)
        .current_dir(fixture.project.path("sub"))
        .output();
    Output::from(output.unwrap())
        .assert_error_code("checkpoint_mismatch")
        .assert_stderr_contains("working directory");

    assert_eq!(fixture.read_ledger(), "");
    approve(&fixture).assert_success();
}

#[test]
fn invalid_resume_arguments_are_rejected() {
    let fixture = Fixture::new(PAYMENT_AGENT, []);
    for arguments in [
        &[][..],
        &["go", "--approve", "x"],
        &["go", "--resume", "x"],
        &["--resume", "x", "--approve", "x", "--deny", "x"],
    ] {
        fixture
            .run_agent(arguments)
            .assert_exit_code(2)
            .assert_stderr_contains("Usage");
    }
    fixture
        .run_agent(&["--resume", "x"])
        .assert_error_code("run_missing");
}

pub fn create_payment_fixture() -> Fixture {
    Fixture::new(
        &format!("{PAYMENT_AGENT} flow main {{ print(A.run(\"pay\")); }}"),
        [create_pay_call(5), create_final_reply()],
    )
}

#[test]
fn piped_input_approves_nothing() {
    let fixture = create_payment_fixture();
    fixture.project.write_file("yes.txt", "y\n");
    let yes = std::fs::File::open(fixture.project.path("yes.txt")).unwrap();
    let output = fixture
        .project
        .create_nexa_command(&["run", "main.nx"])
        .stdin(yes)
        .output();
    Output::from(output.unwrap())
        .assert_exit_code(1)
        .assert_stderr_contains("needs approval");
    assert_eq!(fixture.read_ledger(), "");
}

#[test]
fn approved_state_resumed_twice_runs_the_tool_once() {
    let flow = r#"flow main {
        waiting = A.execute("pay")
        approved = A.decide(waiting, waiting.pending_calls[0].id, true)
        print(A.execute(state=approved).status, A.execute(state=approved).error_code)
    }"#;
    let fixture = Fixture::new(
        &format!("{PAYMENT_AGENT} {flow}"),
        [
            create_pay_call(5),
            create_final_reply(),
            create_final_reply(),
        ],
    );
    assert_eq!(
        fixture.run_main().assert_success().stdout,
        "completed run_state_invalid\n"
    );
    assert_eq!(fixture.read_ledger(), "paid 5;");
}

#[test]
fn run_stored_under_chat_resumes_when_responses_is_the_default() {
    let mut fixture = Fixture::new(PAYMENT_AGENT, [create_pay_call(5), create_final_reply()]);
    fixture.project.set_variable("MODEL_NAME", "gpt-6.2-sol");
    let waiting = fixture.run_agent(&["pay"]).assert_exit_code(2).parse_json();
    fixture
        .project
        .set_variable("MODEL_NAME", "openai/gpt-6.2-sol");
    fixture
        .resume_run(&waiting, &["--approve", "call_1_1"])
        .assert_success();
    assert_eq!(fixture.model.get_requests()[1].path, "/v1/chat/completions");
}
