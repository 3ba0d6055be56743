//! Sources that contain no code.

use nexa_core::compile::{Options, compile_program};
use nexa_tests::Project;

const MESSAGE: &str = "the file is empty, or has only comments";

#[test]
fn empty_source_is_reported_as_empty_by_every_command() {
    let project = Project::new();
    for source in ["", "\u{feff} \r\n\t", "// to do\n/* later */\n"] {
        project.write_file("main.nx", source);
        for command in [
            "check",
            "build",
            "run",
            "show",
            "export --out package",
            "test",
            "validate",
            "lint",
            "harness-check",
            "inspect",
        ] {
            let output = project
                .run_nexa(&command.split(' ').chain(["main.nx"]).collect::<Vec<_>>())
                .assert_exit_code(1)
                .assert_output_contains(MESSAGE);
            assert!(
                !output.to_string().contains("is an agent program"),
                "{output}"
            );
        }
        project.run_nexa(&["fmt", "main.nx"]).assert_success();
        let compilation = compile_program(source, &Options::default());
        let messages: Vec<_> = compilation
            .diagnostics
            .iter()
            .map(|diagnostic| &diagnostic.message)
            .collect();
        assert_eq!(messages, [MESSAGE]);
    }
}

#[test]
fn empty_library_can_be_checked_and_included() {
    let project = Project::new();
    project
        .write_file("later.nxlib", "// to do")
        .write_file("main.nx", "include \"later.nxlib\"; flow main { print(1) }");
    project
        .run_nexa(&["check"])
        .assert_success()
        .assert_stdout_contains("Checked later.nxlib; an empty library");
    assert_eq!(project.run_nexa(&["run"]).assert_success().stdout, "1\n");
}
