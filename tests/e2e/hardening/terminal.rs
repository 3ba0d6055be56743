//! Tests of `nexa harden` at a terminal.

use nexa_tests::terminal::Terminal;
use serde_json::json;

use super::alternatives::create_alternative_project;
use super::create_explicit_project;
use super::questions::SIGN_CODE;

const CHOICE_PROMPT: &str = "Which is correct? ";

#[test]
fn one_keystroke_answers_and_rebuilds() {
    let (project, _model) = create_alternative_project(json!({}));
    let mut terminal = Terminal::spawn_nexa(&project, &["harden"]);
    terminal.answer_prompts(&[
        (CHOICE_PROMPT, "x"),
        (CHOICE_PROMPT, "v"),
        ("as JSON: ", "oops\n"),
        (CHOICE_PROMPT, "2"),
    ]);
    let transcript = terminal.assert_exit_code(0);
    assert!(
        transcript.contains("not saved: the expected value is not JSON"),
        "{transcript}"
    );
    assert!(project.read_file("p.nx.lock").contains("statistics.median"));
    project.run_nexa(&["build", "--locked"]).assert_success();
}

#[test]
fn interrupt_keeps_the_answers_so_far() {
    let project =
        create_explicit_project("sign(n: Int) -> Int", r#"example {"n": 5} -> 1"#, SIGN_CODE);
    project.run_nexa(&["build"]).assert_success();
    let mut terminal = Terminal::spawn_nexa(&project, &["harden"]);
    terminal.answer_prompts(&[(CHOICE_PROMPT, "1"), (CHOICE_PROMPT, "\x03")]);
    terminal.assert_exit_code(130);
    assert_eq!(project.read_file("checks/sign.jsonl").lines().count(), 1);
}
