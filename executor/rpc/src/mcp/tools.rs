//! The tools. Each parses its arguments, calls one operation and returns the response as JSON.

use std::path::PathBuf;

use nexa_core::error::{ErrorCode, Failure};
use nexa_core::json::Json;
use nexa_engine::ops::{DEFAULT_EVENT, Engine, PatchSubmission, StandbySandboxes, SubmitRequest};
use rmcp::handler::server::common::schema_for_input;
use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use strum::{EnumIter, EnumString, IntoStaticStr};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::ProjectLoader;
use super::arguments::{
    CallArguments, GoalArguments, NoArguments, PatchArguments, SubmitArguments,
};

#[derive(Clone, Copy, EnumIter, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum ToolName {
    ListGoals,
    GetTask,
    SubmitCandidate,
    CheckSource,
    CallGoal,
    GetHardeningQuestions,
    ProposePatch,
}

impl ToolName {
    pub fn describe_tool(self) -> Result<Tool, String> {
        let (schema, description) = match self {
            Self::ListGoals => (
                schema_for_input::<NoArguments>(),
                "List the program's goals, each after its dependencies. An open goal whose state is \
                 not_built or stale needs a submission.",
            ),
            Self::GetTask => (
                schema_for_input::<GoalArguments>(),
                "Get what a goal's code must do: its signature, intent, examples, properties, \
                 dependencies, available packages and current code.",
            ),
            Self::SubmitCandidate => (
                schema_for_input::<SubmitArguments>(),
                "Test code for a goal in a sandbox. Accepted code is written to the lockfile. \
                 Rejected code gets feedback, which shows only a limited number of hidden inputs.",
            ),
            Self::CheckSource => (
                schema_for_input::<NoArguments>(),
                "Report the errors and warnings of the program's .nx source, as saved on disk.",
            ),
            Self::CallGoal => (
                schema_for_input::<CallArguments>(),
                "Run a goal's locked code on your inputs, in a sandbox.",
            ),
            Self::GetHardeningQuestions => (
                schema_for_input::<GoalArguments>(),
                "Find inputs on which no test constrains a locked function. Show the questions to \
                 the user, who answers them with `nexa harden` or `nexa case add`. Do not answer them.",
            ),
            Self::ProposePatch => (
                schema_for_input::<PatchArguments>(),
                "Test edits to the repository in a sandbox, and store them as a proposal. No file \
                 changes until the user approves it. The program must have a handler.",
            ),
        };
        let is_read_only = match self {
            Self::ListGoals
            | Self::GetTask
            | Self::CheckSource
            | Self::CallGoal
            | Self::GetHardeningQuestions => true,
            Self::SubmitCandidate | Self::ProposePatch => false,
        };
        let annotations = ToolAnnotations::new()
            .read_only(is_read_only)
            .open_world(false);
        Ok(Tool::new(<&str>::from(self), description, schema?).with_annotations(annotations))
    }
}

pub struct ToolCall {
    pub arguments: JsonObject,
    pub agent_name: Option<String>,
    pub cancel: CancellationToken,
}

impl ToolCall {
    fn parse_arguments<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        serde_path_to_error::deserialize(&self.arguments).map_err(|error| {
            let message = format!("invalid arguments: {:.400}", error.to_string());
            Failure::new(ErrorCode::InputInvalid, message)
                .with_hint("follow the tool's `inputSchema`")
        })
    }
}

pub struct ToolRunner {
    engine: Engine,
    loader: Box<dyn ProjectLoader>,
    repository: PathBuf,
    /// The mutex also serialises submissions, which bounds the number of running sandboxes.
    sandboxes: Mutex<StandbySandboxes>,
}

impl ToolRunner {
    pub fn new(engine: Engine, loader: Box<dyn ProjectLoader>, repository: PathBuf) -> Self {
        Self {
            engine,
            loader,
            repository,
            sandboxes: Mutex::default(),
        }
    }

    pub async fn run_tool(&self, name: ToolName, call: ToolCall) -> Result<Value, Failure> {
        match name {
            ToolName::ListGoals => self.list_goals(&call),
            ToolName::GetTask => self.get_task(&call).await,
            ToolName::SubmitCandidate => self.submit_candidate(&call).await,
            ToolName::CheckSource => self.check_source(&call),
            ToolName::CallGoal => self.call_goal(&call).await,
            ToolName::GetHardeningQuestions => self.get_hardening_questions(&call).await,
            ToolName::ProposePatch => self.propose_patch(&call).await,
        }
    }

    fn list_goals(&self, call: &ToolCall) -> Result<Value, Failure> {
        let NoArguments {} = call.parse_arguments()?;
        let project = self.loader.load_project()?;
        let goals = self
            .engine
            .list_goals(project.get_files(), project.create_context(&call.cancel))?;
        Ok(json!({ "goals": goals }))
    }

    async fn get_task(&self, call: &ToolCall) -> Result<Value, Failure> {
        let GoalArguments { goal } = call.parse_arguments()?;
        let project = self.loader.load_project()?;
        let context = project.create_context(&call.cancel);
        let task = self
            .engine
            .get_task(project.get_files(), &goal, context)
            .await?;
        // A submission that holds the mutex starts the next sandboxes when it finishes.
        if let Ok(mut sandboxes) = self.sandboxes.try_lock() {
            sandboxes.start_sandboxes(&project.environment, project.program.target);
        }
        Ok(json!(task))
    }

    async fn submit_candidate(&self, call: &ToolCall) -> Result<Value, Failure> {
        let SubmitArguments { goal, code } = call.parse_arguments()?;
        let mut sandboxes = self.sandboxes.lock().await;
        let project = self.loader.load_project()?;
        let request = SubmitRequest {
            project: project.get_files(),
            goal: &goal,
            code: &code,
            agent_name: call.agent_name.as_deref(),
            sandboxes: std::mem::take(&mut sandboxes),
        };
        let response = self
            .engine
            .submit_candidate(request, project.create_context(&call.cancel))
            .await;
        sandboxes.start_sandboxes(&project.environment, project.program.target);
        Ok(json!(response?))
    }

    fn check_source(&self, call: &ToolCall) -> Result<Value, Failure> {
        let NoArguments {} = call.parse_arguments()?;
        Ok(json!({ "diagnostics": self.loader.check_source()? }))
    }

    async fn call_goal(&self, call: &ToolCall) -> Result<Value, Failure> {
        let CallArguments { goal, input_json } = call.parse_arguments()?;
        let inputs = Json::parse(input_json.as_deref().unwrap_or("{}")).map_err(|error| {
            Failure::new(
                ErrorCode::InputInvalid,
                format!("input_json is not JSON: {error}"),
            )
        })?;
        let project = self.loader.load_project()?;
        let context = project.create_context(&call.cancel);
        let called = self
            .engine
            .call_locked_goal(project.get_files(), &goal, inputs, context)
            .await?;
        Ok(json!({ "output_json": called.output.to_canonical(), "log": called.log }))
    }

    async fn get_hardening_questions(&self, call: &ToolCall) -> Result<Value, Failure> {
        let GoalArguments { goal } = call.parse_arguments()?;
        let project = self.loader.load_project()?;
        let context = project.create_context(&call.cancel);
        Ok(json!(
            self.engine
                .get_hardening_questions(project.get_files(), &goal, context)
                .await?
        ))
    }

    async fn propose_patch(&self, call: &ToolCall) -> Result<Value, Failure> {
        let arguments: PatchArguments = call.parse_arguments()?;
        let project = self.loader.load_project()?;
        let request = PatchSubmission {
            project: project.get_files(),
            repository: &self.repository,
            event: arguments.event.as_deref().unwrap_or(DEFAULT_EVENT),
            description: &arguments.description,
            edits_json: &json!(arguments.edits).to_string(),
            agent_name: call.agent_name.as_deref(),
            environment_origin: project.environment_origin.clone(),
        };
        Ok(json!(
            self.engine
                .submit_patch(request, project.create_context(&call.cancel))
                .await?
        ))
    }
}
