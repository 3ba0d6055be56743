//! The status and events of a run. Each event saves a checkpoint, and is sent to the operator.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "AgentRunStatus")]
pub enum RunStatus {
    Running,
    WaitingApproval,
    Completed,
    Failed,
    Cancelled,
    TimedOut,
    BudgetExhausted,
}

impl RunStatus {
    pub fn is_terminal(self) -> bool {
        !matches!(self, Self::Running | Self::WaitingApproval)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "AgentRunEvent")]
pub struct RunEvent {
    /// Counts from 1 in each run.
    pub sequence: usize,
    pub run_id: String,
    pub timestamp: f64,
    #[serde(flatten)]
    pub kind: EventKind,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr)]
#[serde(tag = "event", rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum EventKind {
    RunStarted,
    RunResumed,
    ModelStarted {
        model: String,
    },
    ModelRetry {
        error: String,
        wait_seconds: f64,
    },
    ModelCompleted {
        input_tokens: u64,
        output_tokens: u64,
    },
    OutputRetry {
        error: String,
    },
    ApprovalRequested(ApprovalRequest),
    ToolStarted {
        call_id: String,
        tool: String,
        arguments_json: String,
    },
    ToolCompleted {
        call_id: String,
        tool: String,
        success: bool,
    },
    ToolResultAttached {
        call_id: String,
    },
    ToolResolved {
        call_id: String,
        success: bool,
    },
    CacheHit,
    RunCompleted {
        output: String,
    },
    RunStopped {
        status: RunStatus,
        error: String,
    },
}

/// A risky call that waits for a decision.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ApprovalRequest {
    pub agent: String,
    pub call_id: String,
    pub tool: String,
    /// The exact arguments that the tool will receive.
    pub arguments_json: String,
    /// Completes the sentence "This call …".
    pub reason: String,
}
