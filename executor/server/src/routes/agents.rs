//! Routes that run an agent program and answer its approval and input requests.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Json;
use axum::extract::{Path, State};
use nexa_agent::{FlowError, Interpreter, ProgramBudget, Runtime};
use nexa_core::agent::{Plan, ValidProgram};
use nexa_core::error::{ErrorCode, Failure};
use nexa_engine::ops::Budget;
use nexa_fs::get_unix_seconds;
use nexa_model::Client;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::agents::{AgentEvent, Agents, RemoteOperator};
use crate::api::Api;
use crate::body::JsonBody;
use crate::credentials::Role;
use crate::error::{ApiError, RequestError};
use crate::jobs::{Job, JobQueue, JobResult, JobTag, Started};
use crate::state::AppState;

const AGENT_RUNS_PATH: &str = "/v1/agent-runs";

/// Unless the operator sets a budget, a run's maximum is that of a build with this many goals.
const BUDGET_GOAL_COUNT: usize = 25;
const DEFAULT_MODEL_CALLS: u32 = 100;
const DEFAULT_TOKENS: u64 = 500_000;
const DEFAULT_TIMEOUT_SECONDS: f64 = 600.0;

pub fn register_routes(api: &mut Api) {
    api.add_post(AGENT_RUNS_PATH, "Run an agent program", start_agent_run)
        .request_body::<AgentRunRequest>()
        .job_response();
    api.add_job_routes::<AgentRun, AgentEvent>(AGENT_RUNS_PATH);
    api.add_post(
        "/v1/agent-runs/{id}/approvals/{request_id}",
        "Approve or deny a tool call",
        decide_tool_call,
    )
    .request_body::<ToolDecision>()
    .response_body::<AnswerAccepted>()
    .require_role(Role::Approver);
    api.add_post(
        "/v1/agent-runs/{id}/inputs/{request_id}",
        "Send a line of input to a program",
        answer_input,
    )
    .request_body::<InputLine>()
    .response_body::<AnswerAccepted>();
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct AgentRunRequest {
    plan: Plan,
    /// The environment whose model every agent uses, overriding the agent's `model`. Defaults to
    /// the sidecar's first.
    environment: Option<String>,
    /// The flow to call. By default, the program runs as it does with `nexa run`.
    flow: Option<String>,
    /// The flow's arguments, as a JSON object in a string.
    arguments_json: Option<String>,
    /// The budget of the entire program. It cannot exceed the operator's budget.
    #[serde(default)]
    budget: Budget,
    /// Lists the job in `GET /v1/jobs`.
    tag: Option<JobTag>,
}

#[derive(Default, Serialize, JsonSchema)]
struct AgentRun {
    id: String,
    state: AgentRunState,
    /// The return value of the requested flow, as JSON text.
    value_json: Option<String>,
    /// The program's exit status, if the request named no flow.
    exit_status: Option<i32>,
    failure: Option<Failure>,
    /// The duration of the run.
    seconds: f64,
}

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum AgentRunState {
    #[default]
    Running,
    Completed,
    Failed,
    Cancelled,
}

impl AgentRun {
    fn new_running(id: &str) -> Self {
        Self {
            id: id.to_owned(),
            ..Self::default()
        }
    }
}

/// A validated request that waits in the queue.
struct PreparedAgentRun {
    program: ValidProgram,
    /// The client and the model name. The error is reported only if the program calls an agent.
    model: Result<(Client, String), Failure>,
    budget: Budget,
    flow: Option<String>,
    arguments_json: String,
}

async fn start_agent_run(
    State(state): State<AppState>,
    JsonBody(request): JsonBody<AgentRunRequest>,
) -> Result<Started, ApiError> {
    if request.flow.is_none() && request.arguments_json.is_some() {
        return Err(RequestError::Invalid("`arguments_json` requires `flow`".into()).into());
    }
    let context = state.create_context(
        request.environment.as_deref(),
        request.budget,
        BUDGET_GOAL_COUNT,
    )?;
    let environment = &context.environment;
    // Each run gets a new client, so that it replays a recording from the start.
    let create_client =
        |client: &Client| Client::new(client.endpoint().clone().allow_concurrent_requests());
    let prepared = PreparedAgentRun {
        program: request.plan.validate_plan()?,
        model: environment.require_model().map(|client| {
            (
                create_client(client),
                environment.environment().model.clone(),
            )
        }),
        budget: context.options.budget,
        flow: request.flow,
        arguments_json: request.arguments_json.unwrap_or_else(|| "{}".into()),
    };
    let agents = state.agents.clone();
    let started = state.jobs.start_job(
        JobQueue::AgentPrograms,
        AGENT_RUNS_PATH,
        AgentRun::new_running,
        |job| run_agent_program(agents, prepared, job),
    )?;
    state
        .job_index
        .add_job(AGENT_RUNS_PATH, &started, request.tag);
    Ok(started)
}

async fn run_agent_program(agents: Arc<Agents>, prepared: PreparedAgentRun, job: Job) -> JobResult {
    let start_time = Instant::now();
    let mut status = AgentRun::new_running(job.id());
    let default_limits = prepared
        .model
        .as_ref()
        .map(|(client, _)| client.endpoint().get_default_limits());
    let budget = ProgramBudget {
        model_calls: prepared
            .budget
            .max_model_calls
            .unwrap_or(DEFAULT_MODEL_CALLS),
        tokens: prepared.budget.max_tokens.unwrap_or(DEFAULT_TOKENS),
        tokens_per_reply: prepared
            .budget
            .max_output_tokens
            .unwrap_or(default_limits.unwrap_or_default().max_output_tokens),
    };
    let timeout_seconds = prepared
        .budget
        .timeout_seconds
        .unwrap_or(DEFAULT_TIMEOUT_SECONDS);
    let host = agents.create_host(&job, get_unix_seconds() + timeout_seconds);
    let runtime = Runtime::with_fixed_model(host, prepared.model, budget);
    let interpreter = Interpreter::new(prepared.program, runtime);
    let cancel = job.cancellation().clone();
    let execution = async {
        match &prepared.flow {
            Some(flow) => {
                status.value_json = Some(
                    interpreter
                        .call_flow(flow, &prepared.arguments_json, cancel)
                        .await?,
                )
            }
            None => status.exit_status = Some(interpreter.run_main(cancel).await?),
        }
        Ok::<_, FlowError>(())
    };
    status.failure = match tokio::time::timeout(Duration::from_secs_f64(timeout_seconds), execution)
        .await
    {
        Ok(result) => result.err().map(Failure::from),
        Err(_) => Some(Failure::new(
            ErrorCode::RunTimedOut,
            format!(
                "the program ran for over {timeout_seconds} s, the limit set by `timeout_seconds`"
            ),
        )),
    };
    status.seconds = start_time.elapsed().as_secs_f64();
    status.state = match (&status.failure, status.exit_status) {
        (None, None | Some(0)) => AgentRunState::Completed,
        _ if job.cancellation().is_cancelled() => AgentRunState::Cancelled,
        _ => AgentRunState::Failed,
    };
    JobResult::new(&status)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ToolDecision {
    approved: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct InputLine {
    text: String,
}

#[derive(Serialize, JsonSchema)]
struct AnswerAccepted {}

async fn decide_tool_call(
    State(state): State<AppState>,
    Path((id, request_id)): Path<(String, String)>,
    JsonBody(decision): JsonBody<ToolDecision>,
) -> Result<Json<AnswerAccepted>, ApiError> {
    deliver_answer(&state, &id, &request_id, |operator| {
        operator
            .approvals
            .send_answer(&request_id, decision.approved)
    })
}

async fn answer_input(
    State(state): State<AppState>,
    Path((id, request_id)): Path<(String, String)>,
    JsonBody(line): JsonBody<InputLine>,
) -> Result<Json<AnswerAccepted>, ApiError> {
    deliver_answer(&state, &id, &request_id, |operator| {
        operator.inputs.send_answer(&request_id, line.text)
    })
}

fn deliver_answer(
    state: &AppState,
    id: &str,
    request_id: &str,
    send_answer: impl FnOnce(&RemoteOperator) -> Option<()>,
) -> Result<Json<AnswerAccepted>, ApiError> {
    let delivered = state
        .agents
        .find_operator(id)
        .and_then(|operator| send_answer(&operator));
    delivered.ok_or_else(|| {
        Failure::new(
            ErrorCode::NotFound,
            format!("run {id:?} has no pending request {request_id:?} of this kind"),
        )
    })?;
    Ok(Json(AnswerAccepted {}))
}
