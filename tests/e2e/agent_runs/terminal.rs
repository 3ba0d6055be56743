//! Agent programs at a terminal.

use nexa_tests::terminal::Terminal;
use nexa_tests::wait_until;

use super::approvals::create_payment_fixture;
use super::*;

fn spawn_main(fixture: &Fixture) -> Terminal {
    Terminal::spawn_nexa(&fixture.project, &["run", "main.nx"])
}

#[test]
fn approval_prompt_runs_the_tool_only_after_yes() {
    for (answer, ledger) in [("y\n", "paid 5;"), ("maybe\nn\n", "")] {
        let fixture = create_payment_fixture();
        let mut terminal = spawn_main(&fixture);
        terminal.wait_for_text(r#"{"amount":5}"#);
        terminal.wait_for_text("Allow it?");
        terminal.send_input(answer);
        terminal.assert_exit_code(0);
        assert_eq!(fixture.read_ledger(), ledger);
    }
}

#[test]
fn input_after_a_prompt_times_out_does_not_approve_the_next_call() {
    let flow = r#"flow main {
        print(A.execute("pay", timeout=1).status)
        while (std.json.get(std.fs.exists("typed"), "exists") == "false") { std.time.sleep(0.01) }
        A.run("pay")
    }"#;
    let fixture = Fixture::new(
        &format!("{PAYMENT_AGENT} {flow}"),
        [
            create_pay_call(5),
            create_pay_call(999),
            create_final_reply(),
        ],
    );
    let mut terminal = spawn_main(&fixture);
    terminal.wait_for_text("timed_out");
    terminal.send_input("yes\n");
    terminal.wait_for_text("yes");
    fixture.project.write_file("typed", "");
    terminal.wait_for_text(r#"{"amount":999}"#);
    terminal.send_input("n\n");
    terminal.assert_exit_code(0);
    assert_eq!(fixture.read_ledger(), "");
}

#[test]
fn terminal_hangup_kills_running_commands() {
    let command = json!(["sh", "-c", "echo $$ > ledger.txt; exec sleep 100"]).to_string();
    let flow = format!("flow main {{ std.shell.exec({command:?}, 100) }}");
    let fixture = Fixture::new(&flow, []);
    let terminal = spawn_main(&fixture);
    wait_until("the command runs", || fixture.read_ledger().ends_with('\n'));
    terminal.close_terminal();
    fixture.wait_for_command_exit();
}
