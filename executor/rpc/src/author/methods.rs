//! The method handlers of the author protocol.

use nexa_core::error::{Coded, ErrorCode};
use nexa_core::json::Json;
use nexa_core::open::program::{LANGUAGE_VERSION, SCHEMA_VERSION};
use nexa_core::open::{CheckOptions, CheckReport, check_source};
use nexa_engine::ops::{
    Activity, ActivityState, AnswerResponse, DraftRunRequest, Engine, ExpectedRevision,
    LoadedEnvironment, OperationContext, OperationOptions,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tracing::debug;

use super::envelope::RpcError;
use super::wire::{
    ActivityParams, AnswerParams, AuthorActivity, AuthorState, CheckParams, ExplainParams,
    ExplainResult, InitializeParams, InitializeResult, ProposeParams, ProposeResult,
    ReadEventsParams, ReadEventsResult, ResolveParams, ResolveResult,
};

const MAX_IN_FLIGHT: usize = 2;
const METHODS: [&str; 9] = [
    "initialize",
    "program/check",
    "revision/propose",
    "goal/resolve",
    "author/answer",
    "events/read",
    "evidence/explain",
    "activity/read",
    "activity/cancel",
];
/// The error codes that stop a goal before any candidate is verified.
const PRECONDITION_CODES: [ErrorCode; 4] = [
    ErrorCode::CheckerMissing,
    ErrorCode::CapabilityDenied,
    ErrorCode::CandidateMismatch,
    ErrorCode::InputType,
];

#[derive(Debug, thiserror::Error)]
enum AuthorError {
    #[error(
        "the limit of {MAX_IN_FLIGHT} concurrent `goal/resolve` activities is reached; wait for one to finish, or cancel it"
    )]
    Busy,
    #[error(
        "`goal/resolve` requires an environment; start the server with `nexa author --environment FILE`"
    )]
    NoEnvironment,
}

impl Coded for AuthorError {
    fn code(&self) -> ErrorCode {
        match self {
            Self::Busy => ErrorCode::AuthorBusy,
            Self::NoEnvironment => ErrorCode::ModelUnavailable,
        }
    }
}

pub struct AuthorServer {
    engine: Engine,
    environment: Option<LoadedEnvironment>,
    running_activities: JoinSet<()>,
    cancel: CancellationToken,
}

impl AuthorServer {
    pub fn new(engine: Engine, environment: Option<LoadedEnvironment>) -> Self {
        Self {
            engine,
            environment,
            running_activities: JoinSet::new(),
            cancel: CancellationToken::new(),
        }
    }

    pub async fn cancel_all(self) {
        self.cancel.cancel();
        self.running_activities.join_all().await;
    }

    pub async fn dispatch_method(&mut self, method: &str, params: &Json) -> Result<Json, RpcError> {
        match method {
            "initialize" => serialize_result(initialize_protocol(parse_params(params)?)?),
            "program/check" => {
                let CheckParams { source, path } = parse_params(params)?;
                serialize_result(create_check_report(&source, path.as_deref()))
            }
            "revision/propose" => serialize_result(self.propose_revision(parse_params(params)?)?),
            "goal/resolve" => serialize_result(self.resolve_goal(parse_params(params)?)?),
            "author/answer" => serialize_result(self.answer_question(parse_params(params)?)?),
            "events/read" => {
                let ReadEventsParams { program_id, after } = parse_params(params)?;
                let events = self.engine.read_history(&program_id, after)?;
                serialize_result(ReadEventsResult { events })
            }
            "evidence/explain" => {
                let ExplainParams { object_id, context } = parse_params(params)?;
                let record = self.engine.get_evidence(&object_id)?.record;
                let validity = context.map(|context| record.validate_in_context(&context));
                serialize_result(ExplainResult { record, validity })
            }
            "activity/read" => {
                let ActivityParams { object_id } = parse_params(params)?;
                serialize_result(convert_activity(self.engine.get_activity(&object_id)?))
            }
            "activity/cancel" => {
                let ActivityParams { object_id } = parse_params(params)?;
                serialize_result(convert_activity(
                    self.engine.cancel_activity(&object_id).await?,
                ))
            }
            _ => Err(RpcError::Method(method.to_owned())),
        }
    }

    fn propose_revision(&self, params: ProposeParams) -> Result<ProposeResult, RpcError> {
        let report = create_check_report(&params.source, params.path.as_deref());
        let Some(program) = &report.program else {
            let diagnostics = report.diagnostics;
            return Ok(ProposeResult::Rejected { diagnostics });
        };
        let expected = params
            .expected_revision
            .map_or(ExpectedRevision::Absent, ExpectedRevision::Revision);
        Ok(ProposeResult::Committed {
            revision: self
                .engine
                .propose_revision(&params.program_id, program, &expected)?,
            obligations: report.obligations,
        })
    }

    fn resolve_goal(&mut self, params: ResolveParams) -> Result<ResolveResult, RpcError> {
        let inputs = Json::parse(params.input_json.as_deref().unwrap_or("{}"));
        let inputs = inputs.map_err(|error| RpcError::Params(format!("input_json: {error}")))?;
        let budget = params.budget.unwrap_or_default();
        budget
            .validate_ranges()
            .map_err(|error| RpcError::Params(error.to_string()))?;
        let environment = self.environment.clone().ok_or(AuthorError::NoEnvironment)?;
        while self.running_activities.try_join_next().is_some() {}
        if self.running_activities.len() >= MAX_IN_FLIGHT {
            return Err(AuthorError::Busy.into());
        }
        let options = OperationOptions {
            budget,
            cancel: self.cancel.child_token(),
            ..OperationOptions::default()
        };
        let request = DraftRunRequest {
            program_id: params.program_id,
            expected_revision: ExpectedRevision::Revision(params.expected_revision),
            goal: params.goal,
            inputs,
        };
        let context = OperationContext {
            environment,
            options,
        };
        let activity = self.engine.start_draft_run(request, context)?;
        // If the result cannot be stored, `activity/read` reports the activity as `failed`.
        self.running_activities.spawn(async move {
            if let Err(error) = activity.completion.await {
                debug!(code = %error.code, "activity failed");
            }
        });
        Ok(ResolveResult {
            activity_id: activity.activity_id,
        })
    }

    fn answer_question(&self, params: AnswerParams) -> Result<AnswerResponse, RpcError> {
        if params.answer.is_empty() {
            return Err(RpcError::Params("answer: must not be empty".into()));
        }
        let expected = ExpectedRevision::Revision(params.expected_revision);
        let program_id = Some(params.program_id.as_str());
        Ok(self.engine.answer_question(
            program_id,
            &params.request_id,
            &params.answer,
            &expected,
        )?)
    }
}

fn initialize_protocol(params: InitializeParams) -> Result<InitializeResult, RpcError> {
    if let Some(version) = params.protocol_version
        && version != LANGUAGE_VERSION
    {
        return Err(RpcError::Params(format!(
            "protocol_version: expected {LANGUAGE_VERSION:?}, got {version:?}"
        )));
    }
    Ok(InitializeResult {
        protocol_version: LANGUAGE_VERSION,
        schema_version: SCHEMA_VERSION,
        methods: &METHODS,
        max_inflight: MAX_IN_FLIGHT,
    })
}

fn create_check_report(source: &str, path: Option<&str>) -> CheckReport {
    let mut options = CheckOptions::default();
    options.path = path.unwrap_or(options.path);
    check_source(source, &options).create_report(source, options.path)
}

fn convert_activity(Activity { summary, details }: Activity) -> AuthorActivity {
    let reason = details
        .result
        .as_ref()
        .and_then(|result| result.get_stop_code());
    let precondition_code = reason.filter(|reason| PRECONDITION_CODES.contains(reason));
    let (state, error) = match (summary.state, precondition_code) {
        (ActivityState::Running, _) => (AuthorState::Running, ""),
        (ActivityState::Completed, _) => (AuthorState::Completed, ""),
        (ActivityState::Blocked, None) => (AuthorState::Blocked, ""),
        (ActivityState::Blocked, Some(code)) => (AuthorState::Failed, code.as_str()),
        (ActivityState::Cancelled, _) => (AuthorState::Cancelled, ""),
        (ActivityState::Interrupted, _) => (AuthorState::Failed, "interrupted"),
    };
    AuthorActivity {
        error: error.to_owned(),
        activity_id: summary.activity_id,
        program_id: summary.program_id,
        revision: summary.revision,
        goal: summary.goal,
        state,
        request_id: summary.question_id,
        result: details.result,
    }
}

fn parse_params<P: DeserializeOwned>(params: &Json) -> Result<P, RpcError> {
    let text = params.to_canonical();
    let mut deserializer = serde_json::Deserializer::from_str(&text);
    serde_path_to_error::deserialize(&mut deserializer)
        .map_err(|error| RpcError::Params(error.to_string()))
}

fn serialize_result(result: impl Serialize) -> Result<Json, RpcError> {
    Ok(Json::from_value(&result))
}
