//! `nexa agent`: starts, resumes or lists checkpointed runs of an agent.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgGroup, Args};
use nexa_agent::{
    Agent, AgentError, Checkpoints, DEFAULT_CHECKPOINTS, Interpreter, RunLimits, RunOptions,
    RunState, RunStatus, Runtime, Scope,
};
use nexa_core::agent::HarnessMode;
use nexa_core::error::{ErrorCode, Failure};
use nexa_model::Message;
use serde_json::json;

use crate::agent::TerminalOperator;
use crate::output::{self, BOLD, escape_control_chars};
use crate::{CommandResult, agent};

const DEFAULT_MAX_TOOL_CALLS: u32 = 20;
const EXIT_WAITING_FOR_APPROVAL: u8 = 2;

#[derive(Args)]
#[command(group(ArgGroup::new("decision").args(["approve", "deny", "resolve"]).requires("resume").conflicts_with("task")))]
pub struct RunAgent {
    /// The agent program
    #[arg(required_unless_present = "list")]
    file: Option<PathBuf>,
    /// The agent to run
    #[arg(required_unless_present = "list")]
    name: Option<String>,
    /// The task to send to the agent
    #[arg(required_unless_present_any = ["resume", "list"], conflicts_with = "resume")]
    task: Option<String>,
    /// List the saved runs, newest first
    #[arg(long, conflicts_with_all = ["file", "resume", "parent"])]
    list: bool,
    /// The SQLite file in which runs are saved
    #[arg(long, value_name = "FILE", default_value = DEFAULT_CHECKPOINTS)]
    checkpoint: PathBuf,
    #[command(flatten)]
    limits: LimitFlags,
    /// Resume a saved run under its saved limits; a unique prefix of the id is enough
    #[arg(long, value_name = "RUN_ID")]
    resume: Option<String>,
    /// Start a new run with the message history of a finished run
    #[arg(long = "continue", value_name = "RUN_ID", conflicts_with = "resume")]
    parent: Option<String>,
    /// Approve a pending tool call
    #[arg(long, value_name = "CALL_ID")]
    approve: Option<String>,
    /// Deny a pending tool call, and report the denial to the model
    #[arg(long, value_name = "CALL_ID")]
    deny: Option<String>,
    /// Record the result of a tool call whose outcome is unknown
    #[arg(long, value_name = "CALL_ID", requires = "result")]
    resolve: Option<String>,
    /// The result to send to the model for the call in --resolve
    #[arg(long, value_name = "TEXT", requires = "resolve")]
    result: Option<String>,
    /// Mark the call in --resolve as failed
    #[arg(long, requires = "resolve")]
    failed: bool,
}

#[derive(Args)]
struct LimitFlags {
    /// Time limit for the run, including waits for approval [default: 600]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<f64>,
    /// Maximum tool calls [default: 20]
    #[arg(long, value_name = "N")]
    max_tool_calls: Option<u32>,
    /// Maximum model requests, including retries [default: 20]
    #[arg(long, value_name = "N")]
    max_model_calls: Option<u32>,
    /// Maximum input and output tokens [default: no limit]
    #[arg(long, value_name = "N")]
    max_tokens: Option<u64>,
}

impl LimitFlags {
    fn apply_to(&self, base: RunLimits) -> RunLimits {
        RunLimits {
            timeout: self.timeout.unwrap_or(base.timeout),
            max_tool_calls: self.max_tool_calls.unwrap_or(base.max_tool_calls),
            max_model_calls: self.max_model_calls.unwrap_or(base.max_model_calls),
            max_tokens: self.max_tokens.or(base.max_tokens),
            ..base
        }
    }
}

impl RunAgent {
    pub fn run_command(self) -> CommandResult {
        let (Some(file), Some(name)) = (&self.file, &self.name) else {
            let runs = if self.checkpoint.exists() {
                Checkpoints::open(&self.checkpoint)?.list_runs()?
            } else {
                Vec::new()
            };
            return output::print_json(&runs).map(|()| ExitCode::SUCCESS);
        };
        let program = agent::load_program(file, HarnessMode::Off)?;
        let state = agent::with_interpreter(
            program,
            TerminalOperator::with_stderr_output().with_run_id_output(),
            async |interpreter, cancel| {
                let agent = interpreter.find_agent(name).ok_or_else(|| {
                    let message = format!("{} has no agent `{name}`", file.display());
                    Failure::new(ErrorCode::UnknownAgent, message).with_hint(format!(
                        "run `nexa inspect {}` to list its agents",
                        file.display()
                    ))
                })?;
                let tools = interpreter.create_tool_program(cancel.clone());
                Ok(self
                    .run_agent(interpreter, &agent, &Scope::new(&tools, cancel))
                    .await?)
            },
        )?;
        print_report(&state)
    }

    async fn run_agent(
        &self,
        interpreter: &Interpreter,
        agent: &Agent,
        scope: &Scope<'_>,
    ) -> Result<RunState, AgentError> {
        let checkpoints = Checkpoints::open(&self.checkpoint)?;
        let create_options = |limits| RunOptions {
            limits,
            checkpoints: Some(checkpoints.clone()),
            source_hash: Some(interpreter.program_digest()),
        };
        let task = Message::user(self.task.clone().unwrap_or_default());
        if let Some(run_id) = &self.resume {
            let state = self.load_with_decision(interpreter.runtime(), &checkpoints, run_id)?;
            if self.limits.apply_to(state.config.clone()) != state.config {
                interpreter
                    .runtime()
                    .host()
                    .operator
                    .print_warning("a resumed run keeps the limits that it started with");
            }
            agent.resume_run(state, create_options(None), scope).await
        } else if let Some(run_id) = &self.parent {
            let parent = checkpoints.load_run(run_id)?;
            agent
                .continue_run(
                    &parent,
                    task,
                    create_options(Some(self.limits.apply_to(parent.config.clone()))),
                    scope,
                )
                .await
        } else {
            let defaults = RunLimits {
                max_tool_calls: DEFAULT_MAX_TOOL_CALLS,
                ..RunLimits::default()
            };
            agent
                .run_isolated(
                    task,
                    create_options(Some(self.limits.apply_to(defaults))),
                    scope,
                )
                .await
        }
    }

    /// Loads the run `run_id`, and applies `--approve`, `--deny` or `--resolve` to it.
    fn load_with_decision(
        &self,
        runtime: &Runtime,
        checkpoints: &Checkpoints,
        run_id: &str,
    ) -> Result<RunState, AgentError> {
        if let (Some(call_id), Some(result)) = (&self.resolve, &self.result) {
            let mut result = result.clone();
            runtime.redact_secrets(&mut result);
            return checkpoints.resolve_tool(run_id, call_id, result, !self.failed);
        }
        let mut state = checkpoints.load_run(run_id)?;
        if let Some(call_id) = self.approve.as_ref().or(self.deny.as_ref()) {
            state.record_decision(call_id, self.approve.is_some())?;
        }
        Ok(state)
    }
}

fn print_report(state: &RunState) -> CommandResult {
    let is_waiting = state.status == RunStatus::WaitingApproval;
    let pending = if is_waiting {
        state.pending_calls.as_slice()
    } else {
        &[]
    };
    output::print_json(&json!({
        "run_id": state.run_id,
        "status": state.status,
        "output": state.output,
        "error": state.error,
        "model_calls": state.model_calls,
        "tool_calls": state.tool_calls,
        "input_tokens": state.input_tokens,
        "output_tokens": state.output_tokens,
        "pending_calls": pending,
        "error_code": state.error_code,
        "unknown_call": state.find_unfinished_call(),
    }))?;
    let approval_hint = pending.first().map(|call| {
        format!(
            "run this again without the task, and with `--resume {} --approve {}` or `--deny`",
            state.run_id,
            shlex::try_quote(&call.id).unwrap_or_default()
        )
    });
    if let Some(hint) = approval_hint.or(state.error_hint.clone()) {
        output::print_stderr(format_args!(
            "{BOLD}hint{BOLD:#}: {}",
            escape_control_chars(&hint)
        ));
    }
    Ok(match state.status {
        RunStatus::Completed => ExitCode::SUCCESS,
        RunStatus::WaitingApproval => EXIT_WAITING_FOR_APPROVAL.into(),
        RunStatus::Cancelled
        | RunStatus::Running
        | RunStatus::Failed
        | RunStatus::TimedOut
        | RunStatus::BudgetExhausted => ExitCode::FAILURE,
    })
}
