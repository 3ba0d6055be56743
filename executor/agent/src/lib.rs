//! Runs language 2.4 agent programs.
//!
//! A [`Runtime`] holds the [`Host`] and [`Config`] that the [`Agent`]s of a program share. Each call
//! of an agent is a run: a loop of model requests and tool calls, stored in a [`RunState`].

mod agent;
mod budget;
mod cache;
mod checkpoint;
mod config;
mod definition;
mod error;
mod event;
mod flow;
mod host;
pub mod intent;
mod judge;
mod mcp;
mod output;
mod resolved_agent;
mod run;
mod runtime;
mod scope;

mod sources;
mod state;
mod stdlib;
mod tools;

pub use agent::{Agent, RunOptions};
pub use budget::RunLimits;
pub use cache::{CACHE_DIRECTORY, CacheClearReport, clear_cache};
pub use checkpoint::{Checkpoints, DEFAULT_CHECKPOINTS, SavedRun, SavedStatus};
pub use config::Config;
pub use definition::{AgentDefinition, FunctionTool, OutputFormat, ToolUse};
pub use error::AgentError;
pub use event::{ApprovalRequest, EventKind, RunEvent, RunStatus};
pub use flow::{FlowError, Interpreter};
pub use host::{FileAccess, Host, Operator, Permissions};
pub use output::Output;
pub use runtime::{ProgramBudget, Runtime};
pub use scope::{ContextLimit, ContextStrategy, HookPoint, Program, Scope, ToolError, ToolReply};
pub use sources::DiskSources;
pub use state::{CallStatus, JournalEntry, RunMetadata, RunState};
pub use stdlib::kill_commands;
