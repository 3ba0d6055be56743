//! `--verbose` and `NEXA_LOG`.

use nexa_tests::model::{API_KEY, MockResponse, ScriptedModel};
use nexa_tests::{Output, Project};
use serde_json::json;

/// The output of the goal for the frozen input. It occurs in no source, prompt or reply.
const FROZEN_EXPECTED: &str = "eulav-nezorf";
const FROZEN_INPUT: &str = "frozen-value";
const SECRET: &str = "database-password-4821";

const SOURCE: &str = r#"language "3.0"
program P {
    goal reverse(text: String) -> String {
        intent "Reverse the text."
        capabilities [sandbox.exec]
        ensure checks.reverse
    }
}"#;

/// Returns the lines of stderr that are log events, which start with a timestamp and a level.
fn get_log_lines(output: &Output) -> Vec<&str> {
    let has_level = |line: &&str| {
        let level = line.split_whitespace().nth(1).unwrap_or_default();
        ["ERROR", "WARN", "INFO", "DEBUG", "TRACE"].contains(&level)
    };
    output.stderr.lines().filter(has_level).collect()
}

/// Asserts that Nexa's crates, and no others, logged events, and that none contains any of `values`.
#[track_caller]
fn assert_log_omits(output: &Output, values: &[&str]) {
    let lines = get_log_lines(output);
    assert!(!lines.is_empty(), "{output}");
    for line in lines {
        assert!(line.contains(" nexa"), "{line}");
        for value in values {
            assert!(!line.contains(value), "{value} was logged: {line}");
        }
    }
}

/// Builds `SOURCE` in a new project. `model` returns a failing candidate, then a passing one.
fn build_with_flags(model: &ScriptedModel, flags: &[&str]) -> Output {
    for expression in ["inputs['text']", "inputs['text'][::-1]"] {
        let body = format!("def solve(inputs):\n    return {expression}\n");
        let implementation = json!({"kind": "python", "body": body});
        model.push_reply(MockResponse::json(
            json!({"implementation": implementation, "clarification": ""}),
        ));
    }
    let mut project = Project::new();
    for (name, value) in model.get_variables() {
        project.set_variable(name, value);
    }
    let cases = json!([{"input": {"text": FROZEN_INPUT}, "expected": FROZEN_EXPECTED}]);
    let environment = json!({
        "model": "scripted",
        "allow_model": true,
        "provider": {"protocol": "chat"},
        "checks": [{"name": "checks.reverse", "cases": cases}],
    });
    project
        .write_file("p.nx", SOURCE)
        .write_json("nexa.json", &environment);
    let output = project
        .run_nexa(&[&["build"], flags].concat())
        .assert_success();
    assert_eq!(
        model.get_requests()[1].headers["authorization"],
        format!("Bearer {API_KEY}")
    );
    output
}

#[test]
fn build_at_trace_level_logs_no_key_or_frozen_value_and_prints_the_same_stdout() {
    // Both builds use one server, because its URL affects the printed artifact digest.
    let model = ScriptedModel::with_replies([]);
    let quiet = build_with_flags(&model, &[]);
    let verbose = build_with_flags(&model, &["-vvv"]);
    assert!(get_log_lines(&quiet).is_empty(), "{quiet}");
    assert_log_omits(
        &verbose,
        &[API_KEY, FROZEN_INPUT, FROZEN_EXPECTED, "def solve"],
    );
    assert!(!verbose.stderr.contains(API_KEY), "{verbose}");
    assert_eq!(verbose.stdout, quiet.stdout);
}

#[test]
fn agent_run_at_trace_level_logs_no_key_or_secret_and_prints_the_same_stdout() {
    let model = ScriptedModel::with_responder(|request| {
        if request.get_last_message() == "private task" {
            MockResponse::tool_call("read_password", json!({}))
        } else {
            MockResponse::text("private reply")
        }
    });
    let source = r#"
        @tool("Reads the password.") fn read_password(): str { return secret("DB_PASSWORD"); }
        agent A uses read_password {}
        flow main { print(A.run("private task"), len(secret("DB_PASSWORD"))); }"#;
    let secrets = format!(
        "BASE_URL = \"{}\"\nAPI_KEY = \"{API_KEY}\"\nDB_PASSWORD = \"{SECRET}\"\n",
        model.url()
    );
    let mut project = Project::new();
    project
        .write_file("main.nx", source)
        .write_file("secrets.nxs", secrets);
    let quiet = project.run_nexa(&["run"]).assert_success();
    assert_eq!(quiet.stdout, format!("private reply {}\n", SECRET.len()));
    assert_eq!(quiet.stderr, "");

    project.set_variable("NEXA_LOG", "trace");
    let verbose = project.run_nexa(&["run"]).assert_success();
    assert_log_omits(
        &verbose,
        &[API_KEY, SECRET, "private task", "private reply"],
    );
    assert_eq!(
        get_log_lines(&verbose).len(),
        verbose.stderr.lines().count()
    );
    assert_eq!(verbose.stdout, quiet.stdout);
    assert_eq!(model.get_requests().len(), 4);
}

#[test]
fn flag_count_and_variable_select_the_levels() {
    for (variable, arguments, expected_levels) in [
        ("", "check", &[][..]),
        ("", "-v check", &["INFO"]),
        ("", "check --verbose", &["INFO"]),
        ("", "check -vv", &["INFO", "DEBUG"]),
        ("debug", "check", &["INFO", "DEBUG"]),
        ("nexa::output=debug", "check", &["DEBUG"]),
        ("nexa::output=off", "check -vv", &["INFO"]),
    ] {
        let mut project = Project::new();
        project.set_variable("NEXA_LOG", variable);
        let output = project
            .run_nexa(&arguments.split(' ').collect::<Vec<_>>())
            .assert_error_code("source_required");
        let levels: Vec<_> = get_log_lines(&output)
            .iter()
            .filter_map(|line| line.split_whitespace().nth(1))
            .collect();
        assert_eq!(levels, expected_levels, "{variable}, {arguments}");
    }
}

#[test]
fn invalid_level_or_third_party_target_is_rejected() {
    for value in ["nexa=loud", "verbose", "info,hyper=trace"] {
        let mut project = Project::new();
        project.set_variable("NEXA_LOG", value);
        let output = project
            .run_nexa(&["schema"])
            .assert_error_code("config_invalid");
        assert!(
            output.stderr.contains(&format!("NEXA_LOG={value:?}")),
            "{output}"
        );
        assert_eq!(output.stdout, "");
    }
}

#[test]
fn control_characters_in_a_logged_path_are_escaped() {
    let project = Project::new();
    let output = project
        .run_nexa(&["-vv", "show", "a\u{1b}[2J\nb\u{202e}.nx"])
        .assert_error_code("file_missing");
    assert!(
        output.stderr.contains(r"path=a\u001b[2J\nb\u202e.nx"),
        "{output}"
    );
    assert!(!output.stderr.contains(['\u{1b}', '\u{202e}']), "{output}");
}
