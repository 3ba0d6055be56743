//! The Model Context Protocol server, through which a coding agent writes a program's code.
//!
//! Its audience is a model, so it calls only the [`Engine`] operations for coding agents.

mod arguments;
mod tools;
mod transport;

use std::path::PathBuf;

use nexa_core::diagnostic::ReportedDiagnostic;
use nexa_core::error::{ErrorCode, Failure};
use nexa_core::open::CheckedProgram;
use nexa_engine::ops::{
    Engine, EnvironmentOrigin, LoadedEnvironment, OperationContext, ProjectFiles,
};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::json;
use strum::IntoEnumIterator;
use tokio_util::sync::CancellationToken;
use tracing::info;

use tools::{ToolCall, ToolName, ToolRunner};
use transport::StdioTransport;

const INSTRUCTIONS: &str = "Nexa tests your code against a contract, and locks the code that passes. \
    Call list_goals. For each open goal that is not built or is stale, call get_task, then \
    submit_candidate until it is accepted. The frozen cases are hidden from you on purpose: do not \
    read or edit checks/, the environment file, .nexa/ or the lockfile. If the intent is \
    ambiguous, ask the user.";

/// A program and its settings, as they are on disk.
pub struct Project {
    pub program: CheckedProgram,
    pub source_file: PathBuf,
    pub lockfile: PathBuf,
    pub environment: LoadedEnvironment,
    pub environment_origin: EnvironmentOrigin,
}

impl Project {
    pub fn get_files(&self) -> ProjectFiles<'_> {
        ProjectFiles {
            program: &self.program,
            source_file: &self.source_file,
            lockfile: &self.lockfile,
        }
    }

    pub fn create_context(&self, cancel: &CancellationToken) -> OperationContext {
        let mut context = OperationContext::from(self.environment.clone());
        context.options.cancel = cancel.clone();
        context
    }
}

/// Reads the project for each tool call, because its files change while the server runs.
pub trait ProjectLoader: Send + Sync {
    fn load_project(&self) -> Result<Project, Failure>;

    /// Returns the diagnostics of the source and its included files.
    fn check_source(&self) -> Result<Vec<ReportedDiagnostic>, Failure>;
}

/// Serves one client on stdin and stdout, until stdin ends or `cancel` fires. Patches are proposed
/// for the directory `repository`.
pub async fn serve_stdio(
    engine: Engine,
    loader: Box<dyn ProjectLoader>,
    repository: PathBuf,
    cancel: CancellationToken,
) -> Result<(), Failure> {
    let create_failure = |error: &dyn std::error::Error| {
        let message = format!("cannot communicate with the client over stdin and stdout: {error}");
        Failure::new(ErrorCode::OutputFailed, message)
    };
    let server = McpServer(ToolRunner::new(engine, loader, repository));
    let transport = StdioTransport::start_reader().map_err(|error| create_failure(&error))?;
    match server.serve_with_ct(transport, cancel).await {
        Ok(service) => match service.waiting().await {
            Ok(_) => Ok(()),
            Err(error) => Err(create_failure(&error)),
        },
        Err(ServerInitializeError::ConnectionClosed(_) | ServerInitializeError::Cancelled) => {
            Ok(())
        }
        Err(error) => Err(create_failure(&error)),
    }
}

struct McpServer(ToolRunner);

impl ServerHandler for McpServer {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("nexa", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools: Result<_, _> = ToolName::iter().map(ToolName::describe_tool).collect();
        let tools = tools.map_err(|message| ErrorData::internal_error(message, None))?;
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let name: ToolName = request.name.parse().map_err(|_| {
            let names: Vec<&str> = ToolName::iter().map(<&str>::from).collect();
            let message = format!(
                "unknown tool {:.80}; the tools are {}",
                request.name,
                names.join(", ")
            );
            ErrorData::invalid_params(message, None)
        })?;
        let call = ToolCall {
            arguments: request.arguments.unwrap_or_default(),
            agent_name: context.client_info().map(|client| client.name),
            cancel: context.ct,
        };
        let outcome = self.0.run_tool(name, call).await;
        info!(
            tool = <&str>::from(name),
            is_ok = outcome.is_ok(),
            "handled tool call"
        );
        // A failure is a tool result, because clients do not show a protocol error to the model.
        let result = match outcome {
            Ok(value) => CallToolResult::structured(value),
            Err(failure) => CallToolResult::structured_error(json!(failure)),
        };
        Ok(result.into())
    }
}
