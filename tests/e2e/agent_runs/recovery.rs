use std::process::{Child, Stdio};

use nexa_tests::wait_until;
use rustix::process::{Pid, Signal, kill_process};

use super::*;

/// The tool has its effect, and then does not return.
const SLOW: &str = r#"
@tool("Pays a bill.")
fn pay(amount: int): str {
    std.fs.append("ledger.txt", "paid #{amount};");
    std.time.sleep(60);
}
agent A { }
"#;

/// Starts a run, and spawns a process that approves its first call. Returns the report and the
/// process.
fn spawn_approved_run(fixture: &Fixture) -> (Value, Child) {
    let run = fixture.run_agent(&["go"]).assert_exit_code(2).parse_json();
    let mut command =
        fixture
            .project
            .create_nexa_command(&["agent", "main.nx", "A", "--approve", "call_1_1"]);
    command
        .args(["--resume", get_run_id(&run)])
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    (run, command.spawn().unwrap())
}

fn kill_child(mut child: Child) {
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
fn killed_run_is_listed_as_interrupted_and_resumes_by_id_prefix() {
    let fixture = Fixture::new(
        PAYMENT_AGENT,
        [MockResponse::no_response(), create_final_reply()],
    );
    let mut command = fixture
        .project
        .create_nexa_command(&["agent", "main.nx", "A", "go"]);
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    let stderr = child.stderr.take().unwrap();
    fixture.model.wait_for_requests(1);
    let list_runs = || {
        fixture
            .project
            .run_nexa(&["agent", "--list"])
            .assert_success()
            .parse_json()
    };
    assert_eq!(list_runs()[0]["status"], "running");
    kill_child(child);

    let runs = list_runs();
    assert_eq!(runs[0]["status"], "interrupted");
    assert_eq!(
        std::io::read_to_string(stderr).unwrap(),
        format!("run {}\n", get_run_id(&runs[0]))
    );
    let prefix = get_run_id(&runs[0])[..6].to_uppercase();
    let report = fixture
        .run_agent(&["--resume", &prefix])
        .assert_success()
        .parse_json();
    assert_eq!(get_run_id(&report), get_run_id(&runs[0]));
    assert_eq!(list_runs()[0]["status"], "completed");
}

#[test]
fn run_id_prefix_is_accepted_only_if_unique() {
    let fixture = Fixture::new(PAYMENT_AGENT, (0..18).map(|_| create_final_reply()));
    let mut ids: Vec<String> = Vec::new();
    // Two of any 17 ids share their first hexadecimal digit.
    let id = loop {
        let id = get_run_id(&fixture.run_agent(&["go"]).parse_json()).to_owned();
        if ids.iter().any(|earlier| earlier[..1] == id[..1]) {
            break id;
        }
        ids.push(id);
    };
    fixture
        .run_agent(&["--resume", &id[..1]])
        .assert_error_code("id_ambiguous");
    fixture
        .run_agent(&["more", "--continue", &id[..12]])
        .assert_success();
    assert!(
        fixture
            .model
            .get_requests()
            .last()
            .unwrap()
            .get_prompt()
            .ends_with("go\ndone\nmore")
    );
}

#[test]
fn run_killed_after_a_tool_resumes_without_repeating_it() {
    let fixture = Fixture::new(
        PAYMENT_AGENT,
        [
            create_pay_call(5),
            MockResponse::no_response(),
            create_final_reply(),
        ],
    );
    let (run, child) = spawn_approved_run(&fixture);
    fixture.model.wait_for_requests(2);
    kill_child(child);

    let finished = fixture.resume_run(&run, &[]).assert_success().parse_json();
    assert_eq!(
        (&finished["model_calls"], &finished["tool_calls"]),
        (&json!(3), &json!(1))
    );
    assert_eq!(
        (
            fixture.read_ledger().as_str(),
            fixture.get_last_sent_message().as_str()
        ),
        ("paid 5;", "receipt 5")
    );
}

#[test]
fn run_killed_during_a_tool_fails_until_the_outcome_is_resolved() {
    let fixture = Fixture::new(SLOW, [create_pay_call(5), create_final_reply()]);
    let (run, child) = spawn_approved_run(&fixture);
    wait_until("the tool has its effect", || {
        !fixture.read_ledger().is_empty()
    });
    let result = format!("the bank confirms it for {API_KEY}");
    let resolve = ["--resolve", "call_1_1", "--result", &result];
    fixture
        .resume_run(&run, &[])
        .assert_error_code("checkpoint_conflict");
    fixture
        .resume_run(&run, &resolve)
        .assert_error_code("checkpoint_conflict");
    kill_child(child);

    let report = assert_stopped(
        fixture
            .resume_run(&run, &[])
            .assert_stderr_contains("--resolve"),
        "failed",
        "unknown",
    );
    assert_eq!(report["unknown_call"]["id"], "call_1_1");
    assert_stopped(fixture.resume_run(&run, &[]), "failed", "unknown");
    fixture
        .run_agent(&["again", "--continue", get_run_id(&run)])
        .assert_error_code("run_state_invalid");

    fixture.resume_run(&run, &resolve).assert_success();
    assert_eq!(
        (
            fixture.read_ledger().as_str(),
            fixture.get_last_sent_message().as_str()
        ),
        ("paid 5;", "the bank confirms it for [redacted]")
    );
    fixture
        .resume_run(&run, &resolve)
        .assert_error_code("run_state_invalid");
}

#[cfg(target_os = "linux")]
#[test]
fn second_sigint_kills_running_commands() {
    let command = json!(["sh", "-c", "echo $$ > ledger.txt; exec sleep 100"]).to_string();
    let call = MockResponse::tool_call("shell_exec", json!({"command": command, "timeout": 100}));
    let fixture = Fixture::new("agent A uses std.shell { }", [call]);
    let (_, mut child) = spawn_approved_run(&fixture);
    wait_until("the command runs", || fixture.read_ledger().ends_with('\n'));
    wait_until("the interrupts end nexa", || {
        kill_process(Pid::from_child(&child), Signal::INT).unwrap();
        child.try_wait().unwrap().is_some()
    });
    fixture.wait_for_command_exit();
}

#[test]
fn http_timeout_is_an_unknown_outcome_and_an_error_status_is_not() {
    for (answer, status) in [
        (MockResponse::no_response(), "failed"),
        (MockResponse::raw_body(500, "oops"), "completed"),
    ] {
        let service = ScriptedModel::with_replies([answer]);
        let call = MockResponse::tool_call("http_get", json!({"url": service.url(), "timeout": 1}));
        let fixture = Fixture::new("agent A uses std.http { }", [call, create_final_reply()]);
        let waiting = fixture.run_agent(&["go"]).assert_exit_code(2).parse_json();
        let report = fixture
            .resume_run(&waiting, &["--approve", "call_1_1"])
            .parse_json();
        assert_eq!(report["status"], status);
        assert_eq!(
            report["error_code"] == "tool_outcome_unknown",
            status == "failed"
        );
        assert_eq!(service.get_requests().len(), 1);
    }
}

#[test]
fn checkpoint_of_another_user_is_not_resumed() {
    let mut fixture = Fixture::new(PAYMENT_AGENT, [create_pay_call(5)]);
    let waiting = fixture.run_agent(&["pay"]).assert_exit_code(2).parse_json();
    let other_state_directory = fixture.project.home_directory().join("stranger");
    fixture
        .project
        .set_variable("XDG_STATE_HOME", other_state_directory.to_str().unwrap());
    fixture
        .resume_run(&waiting, &["--approve", "call_1_1"])
        .assert_error_code("run_missing");
}

#[test]
fn checkpoint_entry_contains_only_the_delta() {
    let fixture = Fixture::new(
        PAYMENT_AGENT,
        [
            create_add_call(),
            create_add_call(),
            create_add_call(),
            create_final_reply(),
        ],
    );
    let task = "a long task ".repeat(1000);
    fixture.run_agent(&[&task]).assert_success();
    let database =
        rusqlite::Connection::open(fixture.project.path(".nexa/agent-runs.sqlite3")).unwrap();
    let count = |query: &str| {
        database
            .query_row(query, [], |row| row.get::<_, u32>(0))
            .unwrap()
    };
    assert!(count("SELECT count(*) FROM entries") > 15);
    assert_eq!(
        count("SELECT count(*) FROM entries WHERE length(body) > 5000"),
        1
    );
}

#[test]
fn run_stored_under_previous_defaults_resumes_with_its_model_and_protocol() {
    // The first setting stores the model id and protocol that release 3.1.0 chose for the second.
    for (stored_model, current_setting) in
        [("gpt-6.2-sol", "openai/gpt-6.2-sol"), ("minimax-m2.5", "")]
    {
        let mut fixture = Fixture::new(PAYMENT_AGENT, [create_pay_call(5), create_final_reply()]);
        fixture.project.set_variable("MODEL_NAME", stored_model);
        let waiting = fixture.run_agent(&["pay"]).assert_exit_code(2).parse_json();

        fixture.project.set_variable("MODEL_NAME", "other");
        fixture
            .resume_run(&waiting, &["--approve", "call_1_1"])
            .assert_error_code("checkpoint_mismatch");

        fixture.project.set_variable("MODEL_NAME", current_setting);
        fixture
            .resume_run(&waiting, &["--approve", "call_1_1"])
            .assert_success();
        let request = &fixture.model.get_requests()[1];
        assert_eq!(request.path, "/v1/chat/completions");
        assert_eq!(request.body["model"], stored_model);
        assert_eq!(fixture.read_ledger(), "paid 5;");
    }
}
