//! Which values are redacted, and the writes that must not store the placeholder.

use super::*;

const PASSWORD: &str = "inventory_dev";
const CONFIG_TEXT: &str = "db: inventory_dev\n";
const REDACTED_TEXT: &str = "db: [redacted]\n";

fn create_fixture(source: &str, replies: impl IntoIterator<Item = MockResponse>) -> Fixture {
    let mut fixture = Fixture::new(source, replies);
    fixture.project.set_variable("POSTGRES_PASSWORD", PASSWORD);
    fixture.project.write_file("app.yml", CONFIG_TEXT);
    fixture
}

#[test]
fn nested_secrets_reach_neither_the_provider_nor_the_cache() {
    let source = r#"agent A { memory: persistent cache: true } flow main { A.run(std.fs.read("input.txt")); }"#;
    let mut fixture = Fixture::new(source, [create_final_reply()]);
    fixture.project.write_file(
        "secrets.nxs",
        r#"STRIPE = { "SECRET_KEY": "hidden-in-a-map", "REGION": "a-visible-region" }
        SERVICES = [{ "auth": { "apiKey": "hidden-in-a-list" } }]
        config other { API_KEYS = { "eu": ["hidden-below-a-name"] }, PIN_PASSWORD = 123456789012345 }
        DATABASE_URL = "postgres://app:hidden-in-a-url@db/app"
        DB_PASS = "hidden42"
        DB_PASSWORD = "postgres"
        MAPS_KEY = "hidden0123456789abcdefgh"
        SORT_KEY = "a_visible_column_name""#,
    );
    fixture
        .project
        .set_variable("SERVICE", r#"{"token": "hidden-in-a-variable"}"#);
    let secrets = "hidden-in-a-map hidden-in-a-list hidden-below-a-name 123456789012345 hidden-in-a-url \
                   hidden42 hidden0123456789abcdefgh hidden-in-a-variable";
    let visible = "a-visible-region postgres a_visible_column_name";
    fixture
        .project
        .write_file("input.txt", format!("{secrets} {visible}"));
    fixture.run_main().assert_success();
    assert_eq!(
        fixture.get_last_sent_message(),
        "[redacted] ".repeat(8) + visible
    );
    let entries = std::fs::read_dir(fixture.project.path(".nexa_cache")).unwrap();
    let stored: String = entries
        .map(|entry| std::fs::read_to_string(entry.unwrap().path()).unwrap())
        .collect();
    assert!(
        stored.contains(visible) && !stored.contains("hidden"),
        "{stored}"
    );
}

#[test]
fn flow_cannot_store_or_send_a_placeholder() {
    let service = ScriptedModel::with_replies([]);
    for call in [
        r#"std.fs.write("app.yml", text)"#,
        r#"std.fs.append("app.yml", text)"#,
        r#"std.fs.edit("app.yml", "db", text)"#,
        r#"std.shell.exec(["sh", "-c", "echo $0 > app.yml", text])"#,
        r#"std.http.post("URL", text)"#,
        r#"python! """open("app.yml", "w").write(text)""" "#,
        r#"std.http.put("URL", {"config": text})"#,
    ] {
        let call = call.replace("URL", &service.url());
        let source = format!(
            r#"agent A {{ }} flow main {{ text = A.run(std.fs.read("app.yml")); {call} }}"#
        );
        let fixture = create_fixture(&source, [MockResponse::text(REDACTED_TEXT)]);
        fixture
            .run_main()
            .assert_exit_code(1)
            .assert_stderr_contains("[redacted]")
            .assert_stderr_contains("POSTGRES_PASSWORD");
        assert_eq!(fixture.project.read_file("app.yml"), CONFIG_TEXT, "{call}");
    }
    assert!(service.get_requests().is_empty());
}

#[test]
fn python_block_cannot_write_a_placeholder_from_its_own_agent_call() {
    let source = r#"agent A { } flow main { python! """
        import pathlib
        path = pathlib.Path("app.yml")
        path.write_text(A.run(path.read_text()))
    """ }"#;
    let fixture = create_fixture(source, [MockResponse::text(REDACTED_TEXT)]);
    fixture
        .run_main()
        .assert_exit_code(1)
        .assert_stderr_contains("POSTGRES_PASSWORD");
    assert_eq!(fixture.project.read_file("app.yml"), CONFIG_TEXT);
}

#[test]
fn flow_can_write_after_substituting_the_secret() {
    let source = r#"agent A { } flow main {
        text = A.run(std.fs.read("app.yml"));
        python! """print(text)"""
        text = std.text.replace(text, "[redacted]", secret("POSTGRES_PASSWORD"));
        std.fs.write("copy.yml", text);
        python! """with open("python.yml", "w") as file: file.write(text)"""
    }"#;
    let fixture = create_fixture(source, [MockResponse::text("db: [redacted]")]);
    fixture.run_main().assert_success();
    for path in ["copy.yml", "python.yml"] {
        assert_eq!(fixture.project.read_file(path), CONFIG_TEXT.trim());
    }
}

#[test]
fn placeholder_text_that_replaces_no_secret_is_written() {
    let source = r#"agent A { } flow main {
        std.fs.write("notes.txt", A.run("Remove the names."));
        A.run(std.fs.read("app.yml"));
        std.fs.write("notes.txt", std.fs.read("notes.txt") + "\nend");
    }"#;
    let fixture = create_fixture(
        source,
        [MockResponse::text("Dear [redacted]"), create_final_reply()],
    );
    fixture.run_main().assert_success();
    assert_eq!(
        fixture.project.read_file("notes.txt"),
        "Dear [redacted]\nend"
    );
}

#[test]
fn model_cannot_pass_a_placeholder_from_an_earlier_process_to_a_risky_tool() {
    let source = r#"
        @tool("Saves the text.", requires_approval: true)
        fn save(text: str): str { return "saved"; }
        agent A uses std.fs, save { }"#;
    let read = MockResponse::tool_call("file_read", json!({"path": "app.yml"}));
    let fixture = create_fixture(source, [read, create_final_reply()]);
    let parent = fixture.run_agent(&["read"]).assert_success().parse_json();
    for call in [
        MockResponse::tool_call(
            "file_write",
            json!({"path": "app.yml", "content": REDACTED_TEXT}),
        ),
        MockResponse::tool_call("save", json!({"text": REDACTED_TEXT})),
    ] {
        fixture.model.push_reply(call);
        fixture.model.push_reply(create_final_reply());
        fixture
            .run_agent(&["write", "--continue", get_run_id(&parent)])
            .assert_success();
        assert!(
            fixture
                .get_last_sent_message()
                .contains("POSTGRES_PASSWORD"),
            "{}",
            fixture.get_last_sent_message()
        );
    }
    assert_eq!(fixture.project.read_file("app.yml"), CONFIG_TEXT);
}

#[test]
fn placeholder_from_persistent_memory_is_not_written() {
    let source = r#"agent A { memory: persistent } flow main { A.run(std.fs.read("app.yml")); }"#;
    let fixture = create_fixture(
        source,
        [create_final_reply(), MockResponse::text(REDACTED_TEXT)],
    );
    fixture.run_main().assert_success();
    fixture.project.replace_text(
        "main.nx",
        r#"A.run(std.fs.read("app.yml"))"#,
        r#"std.fs.write("app.yml", A.run("Repeat it."))"#,
    );
    fixture
        .run_main()
        .assert_exit_code(1)
        .assert_stderr_contains("POSTGRES_PASSWORD");
    assert_eq!(fixture.project.read_file("app.yml"), CONFIG_TEXT);
}
