//! `nexa init --agent`.

use std::os::unix::fs::symlink;

use super::*;

fn read_json(project: &Project, name: &str) -> Value {
    serde_json::from_str(&project.read_file(name)).unwrap()
}

#[test]
fn init_in_an_empty_directory_creates_a_project_that_an_agent_can_complete() {
    let project = Project::new();
    project.run_nexa(&["init", "--agent"]).assert_success();
    assert_eq!(
        read_json(&project, ".mcp.json"),
        json!({"mcpServers": {"nexa": {"command": "nexa", "args": ["mcp"]}}})
    );
    assert_eq!(
        read_json(&project, ".claude/settings.json")["permissions"]["deny"][0],
        "Read(./checks/**)"
    );
    assert!(project.read_file("AGENTS.md").starts_with("## Nexa\n"));
    assert!(!project.read_file("nexa.json").contains("expected"));
    assert!(!project.path(".cursor").exists());
    project
        .run_nexa(&["check", "--deny-warnings"])
        .assert_success();

    let code = "import re\ndef slug(title):\n    return '-'.join(re.findall('[a-z0-9]+', title.lower()))\n";
    submit_file(&project, "slug", code).assert_stdout_contains("accepted and locked, verified");
}

#[test]
fn init_in_an_existing_project_retains_content_and_is_idempotent() {
    let project = create_project();
    let settings = "\u{feff}{\n    // Team rules\n    \"permissions\": {\"allow\": [], \"deny\": [\"Read(./checks/**)\"]},\n    \"limit\": 1.50\n}\n";
    let custom_server = r#"{"mcpServers": {"nexa": {"command": "uvx"}}}"#;
    project
        .write_file("CLAUDE.md", "# Rules\r\nBe brief.")
        .write_file(
            ".mcp.json",
            r#"{"mcpServers": {"other": {"command": "other"}}}"#,
        )
        .write_file(".cursor/mcp.json", custom_server)
        .write_file(".claude/settings.json", settings);
    symlink("CLAUDE.md", project.path("AGENTS.md")).unwrap();
    project.run_nexa(&["init", "--agent"]).assert_success();

    assert_eq!(project.read_file("main.nx"), SOURCE);
    assert!(
        project
            .read_file("CLAUDE.md")
            .starts_with("# Rules\r\nBe brief.\r\n\r\n## Nexa\r\n")
    );
    let servers = &read_json(&project, ".mcp.json")["mcpServers"];
    assert_eq!(
        [&servers["other"]["command"], &servers["nexa"]["command"]],
        ["other", "nexa"]
    );
    assert_eq!(project.read_file(".cursor/mcp.json"), custom_server);
    assert_eq!(
        project.read_file(".cursorignore"),
        "checks/**\nnexa.json\n.nexa/**\n"
    );
    let settings = project.read_file(".claude/settings.json");
    for text in [
        "\u{feff}{",
        "// Team rules",
        "1.50",
        "Read(./checks/**)",
        "Edit(./checks/**)",
    ] {
        assert_eq!(settings.matches(text).count(), 1, "{text} in {settings}");
    }

    let repeated = project.run_nexa(&["init", "--agent"]).assert_success();
    assert!(!repeated.stdout.contains("Wrote"), "{repeated}");
}

#[test]
fn init_with_a_program_in_a_subdirectory_configures_its_paths() {
    let project = Project::new();
    project.write_file("app/contracts/text.nx", SOURCE);
    project
        .run_nexa(&["init", "--agent", "./app"])
        .assert_success();
    assert_eq!(
        read_json(&project, "app/.mcp.json")["mcpServers"]["nexa"]["args"],
        json!(["mcp", "contracts/text.nx"])
    );
    assert_eq!(
        read_json(&project, "app/.claude/settings.json")["permissions"]["deny"][0],
        "Read(./contracts/checks/**)"
    );
}

#[test]
fn init_with_an_invalid_configuration_writes_nothing() {
    for content in ["{", "[]", r#"{"mcpServers": []}"#] {
        let project = create_project();
        project.write_file(".mcp.json", content);
        project
            .run_nexa(&["init", "--agent"])
            .assert_error_code("config_invalid")
            .assert_stderr_contains(".mcp.json");
        assert_eq!(project.read_file(".mcp.json"), content);
        assert!(!project.path("AGENTS.md").exists());
    }
}

#[test]
fn init_with_a_link_out_of_the_project_does_not_write_through_it() {
    let (project, other) = (create_project(), Project::new());
    symlink(other.directory(), project.path(".claude")).unwrap();
    project
        .run_nexa(&["init", "--agent"])
        .assert_stderr_contains("outside the project");
    assert!(!other.path("settings.json").exists());
}
