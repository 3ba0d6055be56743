//! The [`Operator`] that connects an agent program to stdin, stdout and stderr.

use std::io::{self, IsTerminal, Write};

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::future::BoxFuture;
use nexa_agent::{ApprovalRequest, Host, Operator, RunEvent};
use nexa_core::error::{ErrorCode, Failure};
use rustix::termios::{QueueSelector, tcflush};
use tokio::io::{AsyncBufReadExt, BufReader, Lines, Stdin};
use tokio::sync::Mutex;
use tokio::time::timeout;

use crate::approval::escape_invisible_character;
use crate::output::{self, BOLD, DIM, WARNING, escape_control_chars};

pub struct TerminalOperator {
    prints_to_stderr: bool,
    prints_next_run_id: AtomicBool,
    /// Locked for the duration of a prompt, so that parallel agents prompt one at a time.
    input: Mutex<Lines<BufReader<Stdin>>>,
}

impl TerminalOperator {
    /// Creates an operator that writes the program's output to stdout.
    pub fn new() -> Self {
        Self {
            prints_to_stderr: false,
            prints_next_run_id: false.into(),
            input: Mutex::new(BufReader::new(tokio::io::stdin()).lines()),
        }
    }

    /// Creates an operator that writes the program's output to stderr, for a command that prints
    /// its result to stdout.
    pub fn with_stderr_output() -> Self {
        Self {
            prints_to_stderr: true,
            ..Self::new()
        }
    }

    /// Prints the id of the first run once it is saved, since a killed command prints no result.
    pub fn with_run_id_output(self) -> Self {
        Self {
            prints_next_run_id: true.into(),
            ..self
        }
    }

    /// Returns a local host that is rooted at the working directory and uses this operator.
    pub fn into_host(self) -> Result<Host, Failure> {
        let working_directory = std::env::current_dir().map_err(|error| {
            Failure::new(
                ErrorCode::IoError,
                format!("cannot determine the working directory: {error}"),
            )
        })?;
        Ok(Host::new_local(working_directory, Arc::new(self)))
    }
}

impl Operator for TerminalOperator {
    fn print_output(&self, text: &str) {
        if self.prints_to_stderr {
            write_text(io::stderr().lock(), text)
        } else {
            write_text(io::stdout().lock(), text)
        }
    }

    fn print_warning(&self, message: &str) {
        output::print_stderr(format_args!(
            "{WARNING}warning{WARNING:#}: {}",
            escape_control_chars(message)
        ));
    }

    fn handle_event(&self, _agent: &str, event: &RunEvent) {
        if self.prints_next_run_id.swap(false, Ordering::Relaxed) {
            output::print_stderr(format_args!(
                "{DIM}run {}{DIM:#}",
                escape_control_chars(&event.run_id)
            ));
        }
    }

    fn read_line<'a>(&'a self, prompt: &'a str) -> BoxFuture<'a, Option<String>> {
        Box::pin(async move {
            let mut input = self.input.lock().await;
            self.print_output(prompt);
            input.next_line().await.ok()?
        })
    }

    fn request_approval<'a>(
        &'a self,
        request: &'a ApprovalRequest,
        _timeout: Duration,
    ) -> BoxFuture<'a, Option<bool>> {
        Box::pin(async move {
            // Piped stdin is the program's input, so it cannot approve a call.
            if !(io::stdin().is_terminal() && io::stderr().is_terminal()) {
                return None;
            }
            let mut input = self.input.lock().await;
            // Input typed before the prompt appeared must not answer it.
            tcflush(io::stdin(), QueueSelector::IFlush).ok()?;
            // The read for a prompt that timed out continues, and may have buffered a late answer.
            while let Ok(Ok(Some(_))) = timeout(Duration::ZERO, input.next_line()).await {}
            output::print_stderr(format_args!(
                "{WARNING}approval{WARNING:#}: {} requests a call to {BOLD}{}{BOLD:#}, which {}\n  {}",
                escape_control_chars(&request.agent),
                escape_control_chars(&request.tool),
                request.reason,
                escape_control_chars(&request.arguments_json)
                    .chars()
                    .map(escape_invisible_character)
                    .collect::<String>()
            ));
            loop {
                write_text(io::stderr().lock(), "Allow it? [y/n] ");
                match input
                    .next_line()
                    .await
                    .ok()??
                    .trim()
                    .to_lowercase()
                    .as_str()
                {
                    "y" | "yes" => return Some(true),
                    "n" | "no" => return Some(false),
                    _ => {}
                }
            }
        })
    }
}

/// Writes `text` to `stream`, escaping control characters only for a terminal. A closed stream does
/// not stop the program.
fn write_text(mut stream: impl Write + IsTerminal, text: &str) {
    let written = if stream.is_terminal() {
        stream.write_all(escape_control_chars(&text.replace("\r\n", "\n")).as_bytes())
    } else {
        stream.write_all(text.as_bytes())
    };
    if let Err(error) = written.and_then(|()| stream.flush()) {
        tracing::debug!(%error, "cannot write the program's output");
    }
}
