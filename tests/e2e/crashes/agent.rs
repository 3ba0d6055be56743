//! A saved agent run, from the approval of a non-idempotent tool call to its completion.

use std::process::Command;

use nexa_tests::Project;
use nexa_tests::model::{API_KEY, MockResponse, ScriptedModel};
use serde_json::json;

use super::{ExitedProcess, Job, Progress};

const SOURCE: &str = r#"
@tool("Pays the bill.", requires_approval: true)
fn pay(): str {
    std.time.sleep(0.01);
    std.fs.append("ledger.txt", "paid;");
    std.time.sleep(0.01);
    return "receipt";
}
@tool("Adds two numbers.")
fn add(a: int, b: int): int { return a + b; }
agent Clerk uses pay, add { prompt: "Keep the books." }
"#;
const PAYMENT_CALL_ID: &str = "payment";
const APPROVE_FLAGS: [&str; 2] = ["--approve", PAYMENT_CALL_ID];
const WAITING_EXIT_CODE: i32 = 2;

pub struct AgentRun {
    project: Project,
    model: ScriptedModel,
    run_id: String,
}

impl Job for AgentRun {
    fn set_up() -> Self {
        let model = ScriptedModel::with_responder(|request| {
            let messages = request.body["messages"].as_array().unwrap();
            match messages
                .iter()
                .filter(|message| message["role"] == "tool")
                .count()
            {
                0 => MockResponse::tool_call("pay", json!({})).with_id(PAYMENT_CALL_ID),
                1 | 2 => MockResponse::tool_call("add", json!({"a": 2, "b": 3})),
                _ => MockResponse::text("done"),
            }
        });
        let mut project = Project::new();
        project
            .set_variable("BASE_URL", model.url())
            .set_variable("API_KEY", API_KEY);
        project.set_variable("NEXA_ENABLE_DANGEROUS_TOOLS", "1");
        // The file's first block is already allocated, so a full disk does not fail the payment.
        project
            .write_file("p.nx", SOURCE)
            .write_file("ledger.txt", "opened;");
        let waiting = project.run_nexa(&["agent", "p.nx", "Clerk", "Pay.", "--timeout=3600"]);
        let run_id = waiting.assert_exit_code(WAITING_EXIT_CODE).parse_json()["run_id"]
            .as_str()
            .unwrap()
            .to_owned();
        Self {
            project,
            model,
            run_id,
        }
    }

    fn project(&self) -> &Project {
        &self.project
    }

    fn create_command(&self) -> Command {
        self.project
            .create_nexa_command(&self.create_resume_arguments(&APPROVE_FLAGS))
    }

    fn has_first_effect(&self) -> bool {
        self.project.read_file("ledger.txt").contains("paid;")
    }

    fn assert_recovers(&self, process: &ExitedProcess) -> Progress {
        let count_payments = || {
            self.project
                .read_file("ledger.txt")
                .matches("paid;")
                .count()
        };
        let resume = |extra_arguments: &[&str]| {
            self.project
                .run_nexa(&self.create_resume_arguments(extra_arguments))
        };
        let (payment_count, request_count) = (count_payments(), self.model.get_requests().len());
        let first = resume(&[]);
        let (last, progress, expected_payment_count) = match first.exit_code {
            Some(WAITING_EXIT_CODE) => {
                assert_eq!(payment_count, 0);
                (resume(&APPROVE_FLAGS), Progress::NotStarted, 1)
            }
            Some(0) if self.model.get_requests().len() == request_count => {
                (first, Progress::Complete, 1)
            }
            Some(0) => (first, Progress::Partial, 1),
            _ => {
                let report = first
                    .assert_stdout_contains("tool_outcome_unknown")
                    .parse_json();
                let call = report["unknown_call"]["id"].as_str().unwrap();
                let resolved = resume(&["--resolve", call, "--result", "see the ledger"]);
                let expected_payment_count = if call == PAYMENT_CALL_ID {
                    payment_count
                } else {
                    1
                };
                (resolved, Progress::Partial, expected_payment_count)
            }
        };
        assert!(progress == Progress::Complete || process.output.exit_code != Some(0));
        assert_eq!(last.assert_success().parse_json()["output"], "done");
        assert!(
            expected_payment_count <= 1 && count_payments() == expected_payment_count,
            "the tool ran {} times",
            count_payments()
        );
        progress
    }
}

impl AgentRun {
    fn create_resume_arguments<'a>(&'a self, extra_arguments: &[&'a str]) -> Vec<&'a str> {
        [
            &["agent", "p.nx", "Clerk", "--resume", &self.run_id],
            extra_arguments,
        ]
        .concat()
    }
}
