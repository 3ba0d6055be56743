//! The agent loop, through `nexa agent`, `nexa run`, `nexa intent` and the sidecar.

mod approvals;
mod configuration;
mod intent;
mod library;
mod limits;
#[cfg(feature = "registries")]
mod mcp;
mod memory;
mod recovery;
mod redaction;
mod replies;
mod sidecar;
#[cfg(target_os = "linux")]
mod terminal;
mod tool_calls;

use nexa_tests::model::{API_KEY, MockResponse, ScriptedModel};
use nexa_tests::{Output, Project};
use serde_json::{Value, json};

/// `pay` needs approval, and each call appends to `ledger.txt`.
const PAYMENT_AGENT: &str = r#"
@tool("Pays a bill.", requires_approval: true)
fn pay(amount: int): str {
    std.fs.append("ledger.txt", "paid #{amount};");
    return "receipt #{amount}";
}
@tool("Adds two numbers.")
fn add(a: int, b: int): int { return a + b; }
agent A uses pay, add { prompt: "Keep the books." }
"#;

/// A project whose `main.nx` uses a scripted model.
struct Fixture {
    project: Project,
    model: ScriptedModel,
}

impl Fixture {
    fn new(source: &str, replies: impl IntoIterator<Item = MockResponse>) -> Self {
        let (mut project, model) = (Project::new(), ScriptedModel::with_replies(replies));
        project.write_file("main.nx", source);
        for prefix in ["", "ANTHROPIC_"] {
            project.set_variable(&format!("{prefix}BASE_URL"), model.url());
            project.set_variable(&format!("{prefix}API_KEY"), API_KEY);
        }
        project.set_variable("NEXA_ENABLE_DANGEROUS_TOOLS", "1");
        Self { project, model }
    }

    fn run_main(&self) -> Output {
        self.project.run_nexa(&["run", "main.nx"])
    }

    /// Runs `nexa agent` on the agent `A` with `arguments`.
    fn run_agent(&self, arguments: &[&str]) -> Output {
        self.project
            .run_nexa(&[&["agent", "main.nx", "A"], arguments].concat())
    }

    fn resume_run(&self, report: &Value, arguments: &[&str]) -> Output {
        self.run_agent(&[&["--resume", get_run_id(report)], arguments].concat())
    }

    /// Waits until the process whose id is in `ledger.txt` has exited.
    #[cfg(target_os = "linux")]
    fn wait_for_command_exit(&self) {
        let arguments = format!("/proc/{}/cmdline", self.read_ledger().trim());
        nexa_tests::wait_until("the command has ended", || {
            std::fs::read(&arguments).unwrap_or_default().is_empty()
        });
    }

    fn read_ledger(&self) -> String {
        std::fs::read_to_string(self.project.path("ledger.txt")).unwrap_or_default()
    }

    /// Returns the last message of the latest model request.
    fn get_last_sent_message(&self) -> String {
        self.model.get_requests().last().unwrap().get_last_message()
    }
}

fn get_run_id(report: &Value) -> &str {
    report["run_id"].as_str().unwrap()
}

fn create_pay_call(amount: u32) -> MockResponse {
    MockResponse::tool_call("pay", json!({"amount": amount}))
}

fn create_add_call() -> MockResponse {
    MockResponse::tool_call("add", json!({"a": 2, "b": 3}))
}

fn create_final_reply() -> MockResponse {
    MockResponse::text("done")
}

/// Asserts that the run ended with `status` and an error containing `text`. Returns the report.
#[track_caller]
fn assert_stopped(output: Output, status: &str, text: &str) -> Value {
    let report = output.parse_json();
    assert_eq!(report["status"], status, "{output}");
    assert!(report["error"].as_str().unwrap().contains(text), "{output}");
    output.assert_exit_code(1);
    report
}
