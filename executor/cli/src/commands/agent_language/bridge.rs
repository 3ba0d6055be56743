//! The subprocess of a generated Python module. Both sides write one JSON value per line: the
//! module sends its plan, then one call at a time. Output and prompts are sent back to Python, so
//! that they go through its `print` and `input`.

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use nexa_agent::{ApprovalRequest, FlowError, Host, Interpreter, Operator};
use nexa_core::agent::Plan;
use nexa_core::error::{ErrorCode, Failure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use serde_json::value::RawValue;
use tokio_util::sync::CancellationToken;

use crate::agent::TerminalOperator;
use crate::{CommandResult, runtime};

#[derive(Deserialize)]
struct Call {
    /// The path of the function or method to call, or `None` for the main flow.
    path: Option<String>,
    arguments: Box<RawValue>,
    named: Box<RawValue>,
}

pub fn serve_bridge() -> CommandResult {
    runtime::block_on(async |cancel| {
        let python = Arc::new(PythonOperator(TerminalOperator::with_stderr_output()));
        let host = Host {
            operator: python.clone(),
            ..TerminalOperator::with_stderr_output().into_host()?
        };
        let Some(plan) = python.receive_message::<Plan>().await? else {
            return Ok(ExitCode::SUCCESS);
        };
        let loaded = plan
            .validate_plan()
            .and_then(|program| Ok(Interpreter::load_program(program, host)?));
        while let Some(received) = cancel.run_until_cancelled(python.receive_message()).await
            && let Some(call) = received?
        {
            send_line(match &loaded {
                Ok(interpreter) => handle_call(interpreter, call, cancel.clone()).await,
                Err(failure) => format_failure("CompilationError", failure),
            });
        }
        if let Ok(interpreter) = loaded {
            interpreter.runtime().close_servers().await;
        }
        Ok(ExitCode::SUCCESS)
    })
}

async fn handle_call(interpreter: &Interpreter, call: Call, cancel: CancellationToken) -> String {
    let format_exit = |status: i32| json!({ "exit": status }).to_string();
    let result = match &call.path {
        Some(path) => {
            let value = interpreter.call_path(path, call.arguments.get(), call.named.get(), cancel);
            value
                .await
                .map(|(json, is_truthy)| format!(r#"{{"value": {json}, "truthy": {is_truthy}}}"#))
        }
        None => interpreter.run_main(cancel).await.map(format_exit),
    };
    result.unwrap_or_else(|error: FlowError| match error.exit_status() {
        Some(status) => format_exit(status),
        None => format_failure(error.class(), &error.clone().into()),
    })
}

fn format_failure(name: &str, failure: &Failure) -> String {
    let hint = failure.hint.as_ref().map(|hint| format!("\nhint: {hint}"));
    let message = format!("{}{}", failure.message, hint.unwrap_or_default());
    json!({"failure": {"name": name, "message": message}}).to_string()
}

/// Writes `line` to stdout. A write error is not fatal: if Python has exited, the next read returns
/// end of file.
fn send_line(line: impl std::fmt::Display) {
    if let Err(error) = writeln!(io::stdout().lock(), "{line}") {
        tracing::debug!(%error, "cannot write to the Python module");
    }
}

/// The [`Operator`] that forwards output and prompts to the Python module. The inner operator reads
/// stdin and prints warnings.
struct PythonOperator(TerminalOperator);

impl PythonOperator {
    async fn receive_message<T: DeserializeOwned>(&self) -> Result<Option<T>, Failure> {
        let line = self.0.read_line("").await;
        line.map(|line| serde_json::from_str(&line))
            .transpose()
            .map_err(|error| {
                Failure::new(
                    ErrorCode::InvalidPlan,
                    format!("cannot parse a message from the Python module: {error}"),
                )
                .with_hint("regenerate the module with this version's `nexa build`")
            })
    }
}

impl Operator for PythonOperator {
    fn print_output(&self, text: &str) {
        send_line(json!({ "output": text }));
    }

    fn print_warning(&self, message: &str) {
        self.0.print_warning(message);
    }

    fn read_line<'a>(&'a self, prompt: &'a str) -> BoxFuture<'a, Option<String>> {
        Box::pin(async move {
            send_line(json!({ "input": prompt }));
            self.receive_message::<Option<String>>().await.ok()??
        })
    }

    /// Leaves the call pending. Python code approves it through the state that `execute` returns.
    fn request_approval<'a>(
        &'a self,
        _: &'a ApprovalRequest,
        _: Duration,
    ) -> BoxFuture<'a, Option<bool>> {
        Box::pin(async { None })
    }
}
