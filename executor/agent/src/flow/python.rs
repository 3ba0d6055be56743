//! Runs `python!` blocks in a host process, or in a sandbox for a sandboxed tool.

use std::path::PathBuf;
use std::process::Stdio;

use nexa_core::agent::Declared;
use nexa_core::agent::tree::Label;
use nexa_core::source::Location;
use nexa_sandbox::{Candidate, Outcome as SandboxOutcome, SandboxConfig, SandboxPool};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tracing::{debug, debug_span};

use super::arguments::{Arguments, reserve_request_buffers};
use super::error::{FlowError, FlowResult, Outcome, Unwind};
use super::frame::Frame;
use super::value::Value;
use super::{get_base_directory, threads};
use crate::config::redaction::PLACEHOLDER;
use crate::stdlib::ToolOutput;

const RUNNER_SOURCE: &str = include_str!("python_block.py");

/// The identifiers through which Python code can read a variable without naming it.
#[rustfmt::skip]
const INTROSPECTION_IDENTIFIERS: [&str; 8] = [
    "locals", "vars", "dir", "eval", "exec", "f_locals", "getargvalues", "breakpoint",
];

/// The Python process of one call of a flow or tool, in which its blocks share a namespace.
pub(super) struct PythonProcess {
    _process: Child,
    requests: ChildStdin,
    replies: Lines<BufReader<ChildStdout>>,
    _script_directory: TempDir,
}

impl Frame {
    pub fn run_python_block(&mut self, code: &Label) -> Outcome<()> {
        let location = self
            .get_source_file()
            .map(|file| file.get_location(code.span))
            .unwrap_or_default();
        let _span = debug_span!(
            "python_block",
            path = %location.path,
            line = location.line,
            is_sandboxed = self.context.is_sandboxed,
        )
        .entered();
        let variables = self.collect_block_variables(&code.text);
        let request = Value::from_entries([
            ("code", code.text.as_str().into()),
            ("path", Value::from(&*location.path)),
            ("line", Value::Int(location.line.into())),
            ("placeholder_error", self.get_placeholder_error(&variables)?),
            ("variables", variables),
            (
                "unapproved",
                Value::Bool(self.context.unapproved_call.is_some()),
            ),
        ]);
        let reply = if self.context.is_sandboxed {
            self.run_in_sandbox(&request)?
        } else {
            self.run_on_host(request)?
        };
        if let Some(Value::Map(changed)) = reply.get("variables") {
            for (name, value) in &changed.entries {
                self.set_variable(name, value.clone());
            }
        }
        if let Some(raised) = reply.get("raised") {
            return Err(convert_exception(raised, location).into());
        }
        reply
            .get("returned")
            .map_or(Ok(()), |value| Err(Unwind::Return(value.clone())))
    }

    /// Returns the variables that `code` or an earlier block can read. Sending all variables would
    /// make the cost of each loop iteration proportional to the accumulated data.
    fn collect_block_variables(&mut self, code: &str) -> Value {
        let identifiers =
            code.split(|character: char| !character.is_alphanumeric() && character != '_');
        self.python_identifiers
            .extend(identifiers.map(str::to_owned));
        let uses_introspection = INTROSPECTION_IDENTIFIERS
            .iter()
            .any(|identifier| self.python_identifiers.contains(*identifier));
        let variables = self.collect_data_variables(|name| {
            uses_introspection || self.python_identifiers.contains(name)
        });
        self.context.budget.count_bytes(variables.estimate_bytes());
        variables
    }

    /// Returns the message that Python raises instead of any side effect, if `input` contains a
    /// redaction placeholder. Checking the written text would be too late: `open` truncates first.
    fn get_placeholder_error(&self, input: &Value) -> FlowResult {
        let redactor = self.context.runtime().redactor();
        Ok(match redactor.describe_placeholder() {
            Some(placeholder) if input.to_python_json()?.contains(PLACEHOLDER) => format!(
                "a `python!` block cannot change a file, run a command or send a request when its \
                 input contains {placeholder}. Before the block, replace the placeholder in each \
                 variable with the value from `secret()`"
            )
            .into(),
            Some(_) | None => Value::Null,
        })
    }

    /// Runs `std.shell.exec` inside a sandboxed tool.
    pub fn run_sandboxed_command(&self, arguments: Arguments) -> FlowResult {
        let [command, timeout] = arguments.take_parameters("exec", ["command", "timeout"], 1)?;
        let result = self.run_in_sandbox(&Value::from_entries([
            ("command", command),
            ("timeout", timeout),
        ]))?;
        let success = result.get("success").is_some_and(Value::is_truthy);
        Ok(ToolOutput::with_truth(result.to_json()?, success).into())
    }

    fn run_in_sandbox(&self, request: &Value) -> FlowResult {
        let sandbox_pool = self.context.interpreter.0.sandbox_pool.get_or_init(|| {
            SandboxPool::new(SandboxConfig {
                image: self
                    .context
                    .host()
                    .variables
                    .get("NEXA_SANDBOX_IMAGE")
                    .cloned(),
                ..SandboxConfig::default()
            })
        });
        let candidate = Candidate::from_source(RUNNER_SOURCE);
        let input = request.to_python_json()?;
        let _reservation = reserve_request_buffers([input.as_str()])?;
        debug!(input_bytes = input.len(), "running Python in a sandbox");
        let execution = async {
            sandbox_pool
                .start_sandbox()
                .await?
                .load_candidate(&candidate)
                .run_case(&input)
                .await
        };
        let case_result = threads::block_until_cancelled(&self.context.cancel, execution)?
            .map_err(|error| {
                FlowError::from_failure("SandboxUnavailable", error.into())
                    .with_hint("install bubblewrap, or set NEXA_SANDBOX_IMAGE to a Python image")
            })?;
        self.print_text(&case_result.log);
        match case_result.outcome {
            SandboxOutcome::Returned(json) => Value::from_python_json(&json),
            SandboxOutcome::Raised(raised) => Err(FlowError::new(raised.class, raised.message)),
            SandboxOutcome::Failed(error) => {
                Err(FlowError::from_failure("SandboxError", error.into()))
            }
        }
    }

    fn run_on_host(&mut self, request: Value) -> FlowResult {
        if !self.context.host().permissions.host_programs {
            let error = FlowError::forbidden_error("`python!` is not permitted on this host");
            return Err(error.with_hint("run the file with `nexa run`, or use `sandbox: true`"));
        }
        let mut python = match self.python.take() {
            Some(python) => python,
            None => self.start_python()?,
        };
        let mut message = Some(request);
        loop {
            let reply = threads::block_until_cancelled(
                &self.context.cancel,
                python.send_and_receive(message),
            )??;
            message = if let Some(text) = reply.get("print") {
                self.print_text(&text.to_string());
                None
            } else if let Some(prompt) = reply.get("input") {
                Some(
                    self.context
                        .read_line(&prompt.to_string())?
                        .map_or(Value::Null, Value::from),
                )
            } else if let Some(reason) = reply.get("risk") {
                return Err(self.context.create_approval_error(&reason.to_string()));
            } else if let Some(path) = reply.get("reads") {
                self.context.check_read_approval(&path.to_string())?;
                Some(Value::Null)
            } else if let Some(path) = reply.get("call") {
                Some(self.handle_python_call(&path.to_string(), &reply)?)
            } else {
                self.python = Some(python);
                return Ok(reply);
            };
        }
    }

    /// Calls the flow, tool or agent at `path` for a `python!` block, and returns the reply
    /// message.
    fn handle_python_call(&mut self, path: &str, call: &Value) -> FlowResult {
        let get_member = |name: &str| call.get_item(&name.into());
        let arguments = Arguments::from_values(&get_member("arguments")?, &get_member("named")?)?;
        Ok(match self.call_path(path, arguments) {
            Ok(value) => Value::from_entries([
                ("placeholder_error", self.get_placeholder_error(&value)?),
                ("value", value),
            ]),
            Err(error) if error.is_catchable() => Value::from_entries([
                ("class", error.class().into()),
                ("message", error.message().into()),
                (
                    "classes",
                    error
                        .python_classes()
                        .iter()
                        .map(|class| class.as_str().into())
                        .collect(),
                ),
                ("outcome_unknown", Value::Bool(error.is_outcome_unknown())),
            ]),
            Err(error) => return Err(error),
        })
    }

    fn start_python(&self) -> FlowResult<PythonProcess> {
        let host = self.context.host();
        let program = host
            .variables
            .get("NEXA_PYTHON")
            .map_or("python3", String::as_str);
        let create_startup_error = |error: std::io::Error| {
            let message =
                format!("`python!` needs Python, but `{program}` failed to start: {error}");
            FlowError::new("PythonUnavailable", message)
                .with_hint("set NEXA_PYTHON to the path of a Python interpreter")
        };
        // The script has a private directory, so that no user file can shadow a module that it
        // imports.
        let script_directory = tempfile::tempdir().map_err(create_startup_error)?;
        let script = script_directory.path().join("nexa_python_block.py");
        fs_err::write(&script, RUNNER_SOURCE).map_err(create_startup_error)?;
        let module_directory: PathBuf = self
            .get_source_file()
            .map(|file| get_base_directory(file, host))
            .unwrap_or_default();
        let mut process = Command::new(program)
            .args([script, module_directory])
            .current_dir(&host.working_directory)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .map_err(create_startup_error)?;
        debug!(program, pid = process.id(), "started Python");
        let (requests, replies) = process
            .stdin
            .take()
            .zip(process.stdout.take())
            .ok_or_else(create_exited_error)?;
        let mut python = PythonProcess {
            _process: process,
            requests,
            replies: BufReader::new(replies).lines(),
            _script_directory: script_directory,
        };
        let names = self
            .context
            .program()
            .list_declarations()
            .map(Declared::name);
        let names = names
            .chain(["std", "secret", "img"])
            .map(Value::from)
            .collect();
        threads::block_until_cancelled(&self.context.cancel, python.send_message(&names))??;
        Ok(python)
    }
}

impl PythonProcess {
    async fn send_message(&mut self, message: &Value) -> FlowResult<()> {
        let line = message.to_python_json()? + "\n";
        self.requests
            .write_all(line.as_bytes())
            .await
            .map_err(|error| {
                debug!(kind = %error.kind(), "failed to write to Python");
                create_exited_error()
            })
    }

    async fn send_and_receive(&mut self, message: Option<Value>) -> FlowResult {
        if let Some(message) = message {
            self.send_message(&message).await?;
        }
        let line = self.replies.next_line().await.map_err(|error| {
            debug!(kind = %error.kind(), "failed to read from Python");
            create_exited_error()
        })?;
        Value::from_python_json(&line.ok_or_else(create_exited_error)?)
    }
}

fn create_exited_error() -> FlowError {
    FlowError::new(
        "ToolOutcomeUnknown",
        "the Python process exited during a `python!` block",
    )
}

fn convert_exception(raised: &Value, block_location: Location) -> FlowError {
    let text = |name| raised.get(name).map(Value::to_string).unwrap_or_default();
    let get_number = |name| raised.get(name).and_then(Value::as_f64);
    if let Some(status) = get_number("status") {
        return FlowError::exit_request(status as i32);
    }
    let classes = match raised.get("classes") {
        Some(Value::List(classes)) => classes.iter().map(Value::to_string).collect(),
        _ => Vec::new(),
    };
    let mut error = FlowError::new(text("class"), text("message")).with_python_classes(classes);
    if raised.get("outcome_unknown").is_some_and(Value::is_truthy) {
        error = error.with_unknown_outcome();
    }
    let line = get_number("line").map_or(block_location.line, |line| line as u32);
    error.with_location(|| {
        Some(Location {
            line,
            column: 1,
            end_line: line,
            end_column: 1,
            ..block_location
        })
    })
}
