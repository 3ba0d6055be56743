use super::*;

#[test]
fn config_block_sets_the_endpoint_key_and_default_model() {
    let (fixture, work) = (
        Fixture::new("use config work;\nagent A { }", []),
        ScriptedModel::with_replies([create_final_reply()]),
    );
    let block = format!(
        "\u{feff}config work {{\r\n BASE_URL = \"{}\",\r\n API_KEY = \"work-key\",\r\n MODEL_NAME = {{ \"strong\": \"acme/large/v2\" }}\r\n}}",
        work.url()
    );
    fixture.project.write_file("../secrets.nxs", block);
    fixture.run_agent(&["go"]).assert_success();
    let request = &work.get_requests()[0];
    assert_eq!(
        (
            request.headers["authorization"].as_str(),
            &request.body["model"]
        ),
        ("Bearer work-key", &json!("large/v2"))
    );
}

#[test]
fn nearest_file_overrides_ancestors_and_the_environment() {
    let mut fixture = Fixture::new(
        r#"flow main { print(secret("A"), secret("B"), secret("C"), secret("D"), secrets.eu.E); }"#,
        [],
    );
    fixture.project.write_file(
        "../far.nxs",
        "A = far\nB = far\nconfig default { C = far }\nconfig eu { E = eu }",
    );
    fixture
        .project
        .write_file("near.nxs", "A = near\nconfig default { D = near }");
    for name in ["A", "B", "C", "D"] {
        fixture.project.set_variable(name, "environment");
    }
    assert_eq!(
        fixture.run_main().assert_success().stdout,
        "near far environment near eu\n"
    );
}

#[test]
fn project_url_does_not_receive_the_environment_key() {
    let (fixture, project_endpoint) = (
        Fixture::new("agent A { }", []),
        ScriptedModel::with_replies([create_final_reply()]),
    );
    fixture.project.write_file(
        "secrets.nxs",
        format!("BASE_URL = \"{}\"", project_endpoint.url()),
    );
    fixture.run_agent(&["go"]).assert_success();
    assert_eq!(
        project_endpoint.get_requests()[0]
            .headers
            .get("authorization"),
        None
    );
}

#[test]
fn key_without_a_url_fails_with_endpoint_unavailable() {
    let mut fixture = Fixture::new("agent A { }", []);
    fixture.project.unset_variable("BASE_URL");
    fixture
        .run_agent(&["go"])
        .assert_error_code("endpoint_unavailable")
        .assert_stderr_contains("BASE_URL");
}

#[test]
fn syntax_error_reports_the_line_without_quoting_it() {
    let fixture = Fixture::new("agent A { }", []);
    fixture
        .project
        .write_file("secrets.nxs", format!("A = 1\nAPI_KEY = \"{API_KEY}\n"));
    let output = fixture
        .run_agent(&["go"])
        .assert_error_code("config_invalid")
        .assert_stderr_contains("secrets.nxs:2");
    assert!(!output.stderr.contains(API_KEY));
}

#[test]
fn api_key_is_absent_from_prompts_checkpoints_and_commands() {
    let calls = MockResponse::tool_call("file_read", json!({"path": "notes.txt"}))
        .and_tool_call("shell_exec", json!({"command": "env"}));
    let fixture = Fixture::new(
        "agent A uses std.fs, std.shell { }",
        [calls, create_final_reply()],
    );
    fixture
        .project
        .write_file("notes.txt", format!("my key is {API_KEY}"));
    let waiting = fixture
        .run_agent(&[&format!("use {API_KEY}")])
        .assert_exit_code(2)
        .parse_json();
    fixture
        .resume_run(&waiting, &["--approve", "call_1_2"])
        .assert_success();

    let prompt = fixture.model.get_requests()[1].get_prompt();
    assert!(
        prompt.contains("use [redacted]\nmy key is [redacted]") && prompt.contains("BASE_URL="),
        "{prompt}"
    );
    assert!(!prompt.contains("API_KEY") && !prompt.contains(API_KEY));
    for file in std::fs::read_dir(fixture.project.path(".nexa")).unwrap() {
        let bytes = std::fs::read(file.unwrap().path()).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&bytes).contains(API_KEY));
    }
}

#[test]
fn escaped_or_overlapping_secret_is_redacted() {
    let call = MockResponse::tool_call(
        "shell_exec",
        json!({"command": "printenv DB_PASSWORD SSH_PRIVATE_KEY"}),
    );
    let mut fixture = Fixture::new("agent A uses std.shell { }", [call, create_final_reply()]);
    fixture
        .project
        .set_variable("DB_PASSWORD", r#"back\slash and "quote""#)
        .set_variable("SSH_PRIVATE_KEY", format!("begin\n{API_KEY}\nend"));
    let waiting = fixture.run_agent(&["go"]).assert_exit_code(2).parse_json();
    fixture
        .resume_run(&waiting, &["--approve", "call_1_1"])
        .assert_success();
    let result: Value = serde_json::from_str(&fixture.get_last_sent_message()).unwrap();
    assert_eq!(result["stdout"], "[redacted]\n[redacted]\n");
}

#[test]
fn unconfigured_tier_uses_its_default_model() {
    for (property, settings, expected_model) in [
        ("", "", "minimax-m4"),
        (r#"model: "weak""#, "", "deepseek-v4-flash"),
        (r#"model: "super""#, "", "glm-5.5"),
        (
            r#"model: "weak""#,
            r#"MODEL_NAME = { "strong": "large" }"#,
            "large",
        ),
    ] {
        let fixture = Fixture::new(&format!("agent A {{ {property} }}"), [create_final_reply()]);
        fixture.project.write_file("secrets.nxs", settings);
        fixture.run_agent(&["go"]).assert_success();
        assert_eq!(
            fixture.model.get_requests()[0].body["model"],
            expected_model
        );
    }
}

#[test]
fn undefined_config_name_fails_if_named_blocks_exist() {
    let fixture = Fixture::new("use config wrok;\nagent A { }", [create_final_reply()]);
    fixture.project.write_file(
        "secrets.nxs",
        "config default { A = 1 }\nconfig work { A = 2 }\nconfig home { A = 3 }",
    );
    fixture
        .run_agent(&["go"])
        .assert_error_code("config_invalid")
        .assert_stderr_contains("`use config wrok`")
        .assert_stderr_contains("home, work");
    assert!(fixture.model.get_requests().is_empty());
}

#[test]
fn config_name_falls_back_if_it_is_default_or_no_named_block_exists() {
    for (name, settings) in [
        ("work", "A = 1"),
        ("work", "config default { A = 1 }"),
        ("default", "A = 1\nconfig work { A = 2 }"),
    ] {
        let fixture = Fixture::new(
            &format!(r#"use config {name}; flow main {{ print(secret("A")); }}"#),
            [],
        );
        fixture.project.write_file("secrets.nxs", settings);
        assert_eq!(fixture.run_main().assert_success().stdout, "1\n");
    }
}

#[test]
fn misspelled_block_name_fails_before_any_request() {
    let fixture = Fixture::new("use config stagng;\nagent A { }", [create_final_reply()]);
    fixture
        .project
        .write_file("secrets.nxs", "config staging { API_KEY = key }");
    fixture
        .run_agent(&["go"])
        .assert_error_code("config_invalid")
        .assert_stderr_contains("did you mean `staging`?");
    assert!(fixture.model.get_requests().is_empty());
}
