//! The top-level help, and the defaults of flags.

use nexa_tests::Project;
use nexa_tests::model::{API_KEY, MockResponse, ScriptedModel};
use serde_json::json;

/// A group of `nexa --help`: its heading, and the name and summary of each command.
struct CommandGroup {
    heading: String,
    commands: Vec<(String, String)>,
}

fn read_command_groups(project: &Project) -> Vec<CommandGroup> {
    let help = project.run_nexa(&["--help"]).assert_success().stdout;
    let parse_row = |row: &str| {
        let (name, summary) = row.trim().split_once(' ').unwrap();
        (name.to_owned(), summary.trim().to_owned())
    };
    help.split("\n\n")
        .filter_map(|section| section.split_once(":\n"))
        .take_while(|(heading, _)| *heading != "Options")
        .map(|(heading, rows)| CommandGroup {
            heading: heading.to_owned(),
            commands: rows.lines().map(parse_row).collect(),
        })
        .collect()
}

/// A command that `help.rs` assigns to no group appears under the heading "Other commands".
#[test]
fn help_lists_every_visible_command_in_a_task_group() {
    let groups = read_command_groups(&Project::new());
    let headings: Vec<_> = groups.iter().map(|group| &group.heading).collect();
    assert_eq!(
        headings,
        [
            "Main commands",
            "Finding wrong code",
            "Results and patches",
            "Coding agents",
            "Setup",
            "Editors and tools",
            "Agent programs (language 2.4)"
        ]
    );
    let names: Vec<_> = groups
        .iter()
        .flat_map(|group| &group.commands)
        .map(|(name, _)| name)
        .collect();
    assert_eq!(names[..5], ["init", "check", "build", "test", "run"]);
    assert_eq!(names.len(), 30, "{names:?}");
}

#[test]
fn command_help_starts_with_its_summary_in_the_top_level_help() {
    let project = Project::new();
    let groups = read_command_groups(&project);
    let commands = groups.iter().flat_map(|group| &group.commands);
    for (name, summary) in commands.filter(|(name, _)| name != "help") {
        let help = project.run_nexa(&[name, "--help"]).assert_success().stdout;
        assert!(
            help.starts_with(summary) && help.contains("--verbose"),
            "{name}: {help}"
        );
    }
}

/// Resuming a run prints a warning if `--timeout` differs from the saved limit.
#[test]
fn agent_run_without_timeout_flag_saves_a_600_second_limit() {
    let model = ScriptedModel::with_replies([MockResponse::tool_call("pay", json!({}))]);
    let mut project = Project::new();
    project
        .set_variable("BASE_URL", model.url())
        .set_variable("API_KEY", API_KEY)
        .write_file(
            "main.nx",
            r#"@tool("Pays.", requires_approval: true) fn pay(): int { return 1; } agent A uses pay {}"#,
        );
    let report = project
        .run_nexa(&["agent", "main.nx", "A", "Pay."])
        .assert_exit_code(2)
        .parse_json();
    let run_id = report["run_id"].as_str().unwrap();
    for (timeout, expects_warning) in [("600", false), ("300", true)] {
        let output = project
            .run_nexa(&[
                "agent",
                "main.nx",
                "A",
                "--resume",
                run_id,
                "--timeout",
                timeout,
            ])
            .assert_exit_code(2);
        assert_eq!(
            output.stderr.contains("warning: "),
            expects_warning,
            "{output}"
        );
    }
    let help = project
        .run_nexa(&["agent", "--help"])
        .assert_success()
        .stdout;
    assert!(help.contains("[default: 600]"), "{help}");
}
