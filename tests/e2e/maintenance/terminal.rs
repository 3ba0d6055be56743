//! Approval at a terminal.

use nexa_tests::terminal::Terminal;

use super::*;

const APPLY_PROMPT: &str = "[y/N] ";

/// Runs the request on a pseudo-terminal and returns the transcript. Sends `type_ahead` at once,
/// and the answer of each entry of `dialogue` after its prompt.
fn run_at_terminal(
    repository: &Repository,
    replies: &[&[Value]],
    type_ahead: &str,
    dialogue: &[(&str, &str)],
) -> String {
    for changes in replies {
        repository.model.push_reply(create_edits_reply(changes));
    }
    let arguments = ["run", "--repository=.", "--include=.", "--request", REQUEST];
    let mut terminal = Terminal::spawn_nexa(&repository.project, &arguments);
    terminal.send_input(type_ahead);
    terminal.answer_prompts(dialogue);
    terminal.assert_exit_code(0)
}

#[test]
fn confirmation_with_yes_approves_and_applies_the_patch() {
    let repository = Repository::new();
    let transcript = run_at_terminal(
        &repository,
        &[&[create_fix_edit()]],
        "",
        &[(APPLY_PROMPT, "y\n")],
    );
    for text in [
        "+    return a + b",
        "passed checks.tests: 1 case; before the patch, 1 failed",
        "From failing to passing:\r\n    python3 -m tests.check",
        "Applied",
    ] {
        assert!(transcript.contains(text), "{text}\n{transcript}");
    }
    assert_eq!(repository.project.read_file("pkg/calc.py"), FIXED);
    assert_eq!(
        repository.run_open(&["proposals"]).parse_json()["proposals"][0]["status"],
        "applied"
    );
}

#[test]
fn confirmation_escapes_control_characters_and_ignores_type_ahead() {
    let repository = Repository::new();
    let control_character_edit = create_write_edit(
        "notes.txt",
        Some("evil\r\u{1b}[8mfine\u{202e}\u{200b}\u{fe0f}\u{34f}\u{e0041}\r\n"),
    );
    let transcript = run_at_terminal(
        &repository,
        &[&[create_fix_edit(), control_character_edit]],
        "y\n",
        &[(APPLY_PROMPT, "\n")],
    );
    assert!(
        transcript.contains(r"+evil\u000d\u001b[8mfine\u202e\u200b\ufe0f\u034f\ue0041␍"),
        "{transcript}"
    );
    assert!(
        !transcript.contains("\u{1b}[8m") && transcript.contains("Nothing was written"),
        "{transcript}"
    );
    assert_eq!(repository.project.read_file("pkg/calc.py"), BUGGY);
}

#[test]
fn prompt_revises_a_proposal_and_rejects_the_revision() {
    let repository = Repository::new();
    let comment_edit = create_replace_edit("pkg/calc.py", "a + b", "a + b  # The sum.");
    let dialogue = [
        (APPLY_PROMPT, "revise\n"),
        ("change? ", "Add a comment\n"),
        (APPLY_PROMPT, "reject\n"),
    ];
    let transcript = run_at_terminal(
        &repository,
        &[&[create_fix_edit()], &[comment_edit]],
        "",
        &dialogue,
    );
    assert!(
        transcript.contains("+    return a + b  # The sum."),
        "{transcript}"
    );
    assert_eq!(repository.list_statuses(), ["rejected", "superseded"]);
    assert_eq!(repository.project.read_file("pkg/calc.py"), BUGGY);
}
