//! The interface between a run and the program that started it.

use futures_util::future::BoxFuture;
use nexa_core::error::Failure;
use tokio_util::sync::CancellationToken;

/// The context of one agent call.
#[derive(Clone)]
pub struct Scope<'a> {
    pub program: &'a dyn Program,
    pub cancel: CancellationToken,
    pub context_limit: Option<ContextLimit>,
}

impl<'a> Scope<'a> {
    pub fn new(program: &'a dyn Program, cancel: CancellationToken) -> Self {
        Self {
            program,
            cancel,
            context_limit: None,
        }
    }
}

/// The code that the agent loop calls back into.
pub trait Program: Send + Sync {
    /// Runs a `@tool` function on a JSON object that satisfies its schema, and returns the text for
    /// the model. A `sandbox: true` tool must run isolated, or fail with [`ToolError::Fatal`].
    /// Unless the call is `approved`, it must stop before its first risky effect.
    fn call_tool<'a>(
        &'a self,
        name: &'a str,
        arguments_json: &'a str,
        approved: bool,
    ) -> BoxFuture<'a, Result<ToolReply, ToolError>>;

    /// Runs the active hooks for `point`. An error fails the run.
    fn run_hook<'a>(&'a self, point: HookPoint<'a>) -> BoxFuture<'a, Result<(), Failure>>;
}

#[derive(Clone, Copy, Debug)]
pub enum HookPoint<'a> {
    BeforeStep,
    AfterStep,
    BeforeTool(&'a str),
    AfterTool(&'a str),
    /// A run stopped. `class` is the name that a `catch` clause matches.
    OnError {
        class: &'static str,
        message: &'a str,
    },
}

#[derive(Clone, Debug)]
pub enum ToolReply {
    Text(String),
    /// The tool stopped before the described effect. It can be rerun after approval.
    NeedsApproval(String),
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum ToolError {
    /// A recoverable failure, which is returned to the model.
    #[error("{0}")]
    Failed(String),
    /// The tool may or may not have had its effect, so it must not be run again.
    #[error("{0}")]
    OutcomeUnknown(String),
    /// The tool had no effect, and the run must stop.
    #[error("{}", .0.message)]
    Fatal(Failure),
}

/// The size limit of one request, from `with_context` or `context_policy`.
#[derive(Clone, Copy, Debug)]
pub struct ContextLimit {
    /// The maximum size of the messages as JSON.
    pub max_bytes: usize,
    pub strategy: ContextStrategy,
}

/// The handling of a request that exceeds its [`ContextLimit`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ContextStrategy {
    /// The oldest turns are dropped.
    SlidingWindow,
    /// The least important turns are dropped.
    ImportanceWeighted,
    /// The run fails.
    Strict,
}
