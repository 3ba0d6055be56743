//! The parameters and results of each method.

use nexa_core::diagnostic::ReportedDiagnostic;
use nexa_core::digest::Digest;
use nexa_core::json::Json;
use nexa_core::open::CheckReport;
use nexa_engine::ops::{
    AnswerResponse, Budget, EvidenceContext, EvidenceRecord, GoalResult, HistoryEntry, Validity,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Each method of the author protocol, with its parameters and its result.
#[derive(JsonSchema)]
#[schemars(rename = "AuthorProtocol")]
pub struct Protocol {
    pub initialize: Method<InitializeParams, InitializeResult>,
    #[schemars(rename = "program/check")]
    pub check: Method<CheckParams, CheckReport>,
    #[schemars(rename = "revision/propose")]
    pub propose: Method<ProposeParams, ProposeResult>,
    #[schemars(rename = "goal/resolve")]
    pub resolve: Method<ResolveParams, ResolveResult>,
    #[schemars(rename = "author/answer")]
    pub answer: Method<AnswerParams, AnswerResponse>,
    #[schemars(rename = "events/read")]
    pub events: Method<ReadEventsParams, ReadEventsResult>,
    #[schemars(rename = "evidence/explain")]
    pub explain: Method<ExplainParams, ExplainResult>,
    #[schemars(rename = "activity/read")]
    pub read: Method<ActivityParams, AuthorActivity>,
    #[schemars(rename = "activity/cancel")]
    pub cancel: Method<ActivityParams, AuthorActivity>,
}

#[derive(JsonSchema)]
#[schemars(inline)]
pub struct Method<P, R> {
    pub params: P,
    pub result: R,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct InitializeParams {
    pub protocol_version: Option<String>,
    /// Arbitrary client information, which the server ignores.
    #[serde(rename = "client")]
    pub _client: Option<Json>,
}

#[derive(Serialize, JsonSchema)]
pub struct InitializeResult {
    pub protocol_version: &'static str,
    pub schema_version: u32,
    pub methods: &'static [&'static str],
    pub max_inflight: usize,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CheckParams {
    pub source: String,
    /// The path shown in diagnostics. No file is read.
    pub path: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProposeParams {
    pub source: String,
    pub path: Option<String>,
    pub program_id: String,
    /// Null for a program's first revision.
    pub expected_revision: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum ProposeResult {
    Committed {
        revision: Digest,
        obligations: Vec<String>,
    },
    Rejected {
        diagnostics: Vec<ReportedDiagnostic>,
    },
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ResolveParams {
    pub program_id: String,
    pub expected_revision: String,
    pub goal: String,
    pub input_json: Option<String>,
    pub budget: Option<Budget>,
}

#[derive(Serialize, JsonSchema)]
pub struct ResolveResult {
    pub activity_id: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AnswerParams {
    pub program_id: String,
    pub expected_revision: String,
    pub request_id: String,
    pub answer: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadEventsParams {
    pub program_id: String,
    #[serde(default)]
    pub after: u64,
}

#[derive(Serialize, JsonSchema)]
pub struct ReadEventsResult {
    pub events: Vec<HistoryEntry>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExplainParams {
    pub object_id: String,
    pub context: Option<EvidenceContext>,
}

#[derive(Serialize, JsonSchema)]
pub struct ExplainResult {
    pub record: EvidenceRecord,
    /// Null if the request has no `context`.
    pub validity: Option<Validity>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ActivityParams {
    pub object_id: String,
}

#[derive(Serialize, JsonSchema)]
pub struct AuthorActivity {
    pub activity_id: String,
    pub program_id: String,
    pub revision: Digest,
    pub goal: String,
    pub state: AuthorState,
    /// The id of the question that blocks the activity.
    pub request_id: Option<Digest>,
    pub result: Option<GoalResult>,
    /// The error code if `state` is `failed`, and otherwise empty.
    pub error: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum AuthorState {
    Running,
    Completed,
    Blocked,
    Cancelled,
    /// A precondition of the goal failed, or the activity's process exited.
    Failed,
}
