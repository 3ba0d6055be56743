//! Input that exceeds a limit is rejected within bounded memory and CPU time.

use std::fs::{self, File};
use std::os::unix::fs::symlink;

use nexa_tests::{Output, Project, get_nexa_binary};
use serde_json::json;

use crate::build::{create_program, create_python_goal};

/// Limits memory and CPU time. Unlike wall-clock time, CPU time is independent of machine load.
const ULIMIT_SCRIPT: &str = r#"ulimit -d 1048576 && ulimit -t 20 && exec "$0" "$@""#;
/// A nesting depth that would overflow any stack.
const NESTING_DEPTH: usize = 100_000;

const BUILD: &str = "build p.nx";
const CHECK: &str = "check p.nx --format short";
const RUN_FLOW: &str = "run flow.nx";

/// The kinds of file that Nexa reads, and a command that reads each.
const INPUT_FILES: [(&str, &str); 11] = [
    ("p.nx", BUILD),
    ("nexa.json", BUILD),
    ("requirements.txt", BUILD),
    ("recording.json", BUILD),
    ("p.nx.lock", "build p.nx --locked"),
    ("input.json", "run p.nx --goal g --input input.json"),
    ("capsule.json", "open capsule import capsule.json"),
    ("included.nx", RUN_FLOW),
    ("secrets.nxs", RUN_FLOW),
    (".nexa_cache/A_memory.json", RUN_FLOW),
    ("flow.nxintent", "intent coverage flow.nx"),
];

fn create_project() -> Project {
    let project = Project::new();
    let environment = json!({
        "requirements": "requirements.txt",
        "provider": {"protocol": "fixture", "file": "recording.json"},
    });
    let flow = r#"include "included.nx";
        agent A { memory: persistent } flow main { A.run("hello"); }"#;
    project
        .write_file("p.nx", create_program(&format_value_goal("Int", "1")))
        .write_json("nexa.json", &environment)
        .write_file("requirements.txt", "")
        .write_json(
            "recording.json",
            &json!({"nexa_recording": 1, "replies": {}}),
        )
        .write_file("flow.nx", flow)
        .write_file("included.nx", "")
        // The memory file is rejected before any request, so no server listens at this URL.
        .write_file("secrets.nxs", "BASE_URL = \"http://127.0.0.1:0\"");
    project
}

fn format_value_goal(result: &str, value: &str) -> String {
    format!(r#"goal g() -> {result} {{ intent "Give." implementation value {value} }}"#)
}

fn format_nested(open: &str, inner: &str, close: &str) -> String {
    open.repeat(NESTING_DEPTH) + inner + &close.repeat(NESTING_DEPTH)
}

/// Runs `command` under resource limits and asserts exit code 1. A process that exceeds a limit or
/// overflows its stack dies by a signal, which fails the assertion.
#[track_caller]
fn assert_rejected(project: &Project, command: &str) -> Output {
    let mut shell = project.create_command("sh");
    shell
        .args(["-c", ULIMIT_SCRIPT])
        .arg(get_nexa_binary())
        .args(command.split(' '));
    Output::from(shell.output().unwrap()).assert_exit_code(1)
}

#[test]
fn oversized_file_is_rejected_with_the_size_limit() {
    for (name, command) in INPUT_FILES {
        let project = create_project();
        project.write_file(name, "");
        // The file is sparse, so it uses no disk space.
        File::create(project.path(name))
            .unwrap()
            .set_len(8 << 30)
            .unwrap();
        assert_rejected(&project, command).assert_stderr_contains(" MiB");
    }
}

/// Git stores symbolic links, so an untrusted repository can contain one.
#[test]
fn symlink_to_an_infinite_file_is_rejected() {
    for (name, command) in INPUT_FILES {
        let project = create_project();
        project.write_file(name, "");
        fs::remove_file(project.path(name)).unwrap();
        symlink("/dev/zero", project.path(name)).unwrap();
        assert_rejected(&project, command);
    }
}

#[test]
fn deeply_nested_json_is_rejected() {
    let list = format_nested("[", "", "]");
    for (name, command) in INPUT_FILES {
        for text in [
            list.clone(),
            format_nested("{\"a\":", "1", "}"),
            format!("A = {list}"),
        ] {
            let project = create_project();
            project.write_file(name, text);
            assert_rejected(&project, command);
        }
    }
}

#[test]
fn deeply_nested_language_3_source_is_rejected() {
    let python = |code: String| create_python_goal("g() -> Json", "", &format!("return {code}"));
    for goal in [
        format_value_goal("Json", &format_nested("[", "", "]")),
        format_value_goal(&format_nested("[", "Int", "]"), "[]"),
        python(format_nested("(", "1", ")")),
        python(format_nested("-", "1", "")),
        python(format_nested("", "1", "+1")),
        python(format_nested("", "a", ".b()")),
        python(format_nested("lambda a, b: ", "1", "")),
        python(format_nested("f'{", "1", "}'")),
    ] {
        let project = Project::new();
        project.write_file("p.nx", create_program(&goal));
        assert_rejected(&project, CHECK);
    }
}

#[test]
fn deeply_nested_agent_source_is_rejected() {
    let flow = |body: String| format!("flow main {{ {body} }}");
    for source in [
        flow(format_nested("(", "1", ")")),
        flow(format_nested("not ", "true", "")),
        flow(format_nested("if (true) {", "", "}")),
        flow(format_nested("\"#{", "1", "}\"")),
        flow(format!("let {} = 1", format_nested("[", "a", "]"))),
        format!("type T = {}", format_nested("list[", "int", "]")),
        format!("agent A {{ prompt: {} }}", format_nested("[", "", "]")),
    ] {
        let project = Project::new();
        project.write_file("p.nx", source);
        assert_rejected(&project, CHECK);
    }
}

#[test]
fn deep_include_chain_is_rejected_with_the_depth_limit() {
    let project = Project::new();
    project.write_file("p.nx", "include \"0.nx\";");
    for level in 0..100 {
        let next = format!("include \"{}.nx\";", level + 1);
        project.write_file(&format!("{level}.nx"), next.repeat(2));
    }
    project.write_file("100.nx", "");
    assert_rejected(&project, CHECK).assert_stdout_contains("64");
}

#[test]
fn infinite_recursion_fails_without_a_stack_overflow() {
    let project = Project::new();
    project.write_file(
        "flow.nx",
        "flow f(n: int) { return f(n + 1); } flow main { f(0); }",
    );
    assert_rejected(&project, RUN_FLOW);
}

#[test]
fn thousands_of_errors_are_all_reported_on_one_line_or_many() {
    for separator in ["\n", " "] {
        let goal =
            |number| format!(r#"goal g{number}() -> Intt {{ intent "é" implementation value 1 }}"#);
        let goals: Vec<_> = (0..3000).map(goal).collect();
        let project = Project::new();
        project.write_file("p.nx", create_program(&goals.join(separator)));
        let stdout = assert_rejected(&project, BUILD).stdout;
        assert_eq!(stdout.matches("--> p.nx:").count(), goals.len());
    }
}
