//! The semantics and the commands of language 2.4.

mod commands;
mod declarations;
mod examples;
mod harness;
#[cfg(target_os = "linux")]
mod memory_limits;
mod module;
mod orchestration;
mod python;
mod resource_limits;
mod values;

use std::time::Duration;

use nexa_tests::model::{API_KEY, MockResponse, RecordedRequest, ScriptedModel};
use nexa_tests::{Output, Project};

/// The agents of [`Program::with_echo_model`]. Each agent's prompt is its name.
const AGENTS: &str = r#"agent A { prompt: "A" } agent B { prompt: "B" } agent C { prompt: "C" }
agent Slow { prompt: "Slow" } agent Broken { prompt: "Broken" } agent Stuck { prompt: "Stuck" }"#;

/// A project whose `main.nx` uses a scripted model.
struct Program {
    project: Project,
    model: ScriptedModel,
}

impl Program {
    fn new(source: &str, model: ScriptedModel) -> Self {
        let mut project = Project::new();
        project.write_file("main.nx", source);
        project
            .set_variable("BASE_URL", model.url())
            .set_variable("API_KEY", API_KEY);
        Self { project, model }
    }

    fn with_replies(source: &str, replies: impl IntoIterator<Item = MockResponse>) -> Self {
        Self::new(source, ScriptedModel::with_replies(replies))
    }

    /// Creates a program whose `main` flow contains `body`, starting at line 2. Each agent replies
    /// `PROMPT(INPUT)`.
    fn with_echo_model(body: &str, declarations: &str) -> Self {
        let source = format!("flow main {{\n{body}\n}}\n{AGENTS}\n{declarations}");
        Self::new(&source, ScriptedModel::with_responder(create_echo_reply))
    }

    fn run_main(&self) -> Output {
        self.project.run_nexa(&["run", "main.nx"])
    }

    #[track_caller]
    fn assert_prints(self, expected_lines: &[&str]) -> Self {
        let output = self.run_main().assert_success();
        assert_eq!(
            output.stdout.lines().collect::<Vec<_>>(),
            expected_lines,
            "{output}"
        );
        self
    }

    #[track_caller]
    fn assert_fails_with(self, expected_error: &str) -> Self {
        self.run_main()
            .assert_exit_code(1)
            .assert_stderr_contains(expected_error);
        self
    }

    /// Returns the lines of the most recent request, without the system prompt.
    fn get_last_conversation(&self) -> Vec<String> {
        let request = self.model.get_requests().pop().unwrap();
        request
            .get_prompt()
            .lines()
            .skip(1)
            .map(str::to_owned)
            .collect()
    }
}

fn create_echo_reply(request: &RecordedRequest) -> MockResponse {
    let prompt = request.get_prompt();
    let name = prompt.lines().next().unwrap();
    let reply = MockResponse::text(format!("{name}({})", request.get_last_message()));
    match name {
        "Broken" => MockResponse::http_error(400, "out of order"),
        "Stuck" => MockResponse::no_response(),
        "Slow" => reply.with_delay(Duration::from_millis(100)),
        _ => reply,
    }
}

#[track_caller]
fn assert_prints(body: &str, expected_lines: &[&str]) -> Program {
    Program::with_echo_model(body, "").assert_prints(expected_lines)
}

#[track_caller]
fn assert_fails_with(body: &str, expected_error: &str) -> Program {
    Program::with_echo_model(body, "").assert_fails_with(expected_error)
}

fn create_text_replies<const N: usize>(replies: [&str; N]) -> [MockResponse; N] {
    replies.map(MockResponse::text)
}
