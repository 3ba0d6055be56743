//! The interpreter of flows, tools and tests.
//!
//! It evaluates the syntax tree on dedicated threads and blocks on the agent loop, so evaluation
//! needs no futures and recursion has a stack of known size.

mod actors;
mod agent_methods;
mod arguments;
mod builtins;
mod call;
mod callbacks;
mod definition;
mod error;
mod expression;
mod fork;
mod frame;
mod harness;

mod limits;
mod methods;
mod operators;
mod pattern;
mod pipeline;
mod preflight;
mod python;
mod schema;
mod semantic_control_flow;
mod statement;
mod threads;
mod turn;
mod types;
mod value;
mod verify;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use nexa_core::agent::names::get_test_name;
use nexa_core::agent::tree::{DeclarationKind, Use};
use nexa_core::agent::{Declared, File, ValidProgram};
use nexa_core::digest::Digest;
use nexa_sandbox::SandboxPool;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tracing::instrument;

use self::arguments::Arguments;
use self::callbacks::Callbacks;
pub use self::error::FlowError;
use self::error::FlowResult;
use self::frame::{ExecutionContext, Frame};
use self::limits::Limits;
use self::turn::LiveAgent;
use crate::judge::Judge;

use crate::{Agent, AgentError, Config, Host, Program, Runtime};

/// A loaded program. Clones share its agents and their conversations.
#[derive(Clone)]
pub struct Interpreter(Arc<InterpreterState>);

struct InterpreterState {
    program: ValidProgram,
    runtime: Runtime,
    /// Each agent is created on first use, because it may hold every tool of a large program.
    agents: Mutex<HashMap<String, Arc<LiveAgent>>>,
    limits: Limits,
    digest: OnceLock<Digest>,
    sandbox_pool: OnceLock<SandboxPool>,
}

impl Interpreter {
    /// Loads `program` with the configuration from `host` and from the program's directory.
    pub fn load_program(program: ValidProgram, host: Host) -> Result<Self, AgentError> {
        let config_name = program.list_configs().first().map(String::as_str);
        let root_file = config_name.and(program.files().first());
        let directory = root_file.map(|file| get_base_directory(file, &host));
        let config = Config::load_files(&host, directory.as_deref(), config_name)?;
        Ok(Self::new(program, Runtime::new(host, config)))
    }

    pub fn new(program: ValidProgram, runtime: Runtime) -> Self {
        Self(Arc::new(InterpreterState {
            agents: Mutex::default(),
            limits: Limits::from_host(runtime.host()),
            digest: OnceLock::new(),
            sandbox_pool: OnceLock::new(),
            program,
            runtime,
        }))
    }

    pub fn program(&self) -> &ValidProgram {
        &self.0.program
    }

    /// Returns the digest that binds a saved run to this program.
    pub fn program_digest(&self) -> Digest {
        *self
            .0
            .digest
            .get_or_init(|| self.program().compute_digest())
    }

    pub fn runtime(&self) -> &Runtime {
        &self.0.runtime
    }

    pub fn find_agent(&self, name: &str) -> Option<Agent> {
        self.find_live_agent(name)
            .map(|live_agent| live_agent.agent.clone())
    }

    /// Returns a judge that uses the configured `weak` or `strong` model, or else the model of the
    /// first agent that names one.
    pub(crate) fn create_judge(&self) -> Judge<'_> {
        let runtime = self.runtime();
        let is_configured = ["weak", "strong"]
            .iter()
            .any(|tier| runtime.config().get_configured_model(tier).is_some());
        let declarations = self
            .program()
            .list_declarations()
            .filter(|_| !is_configured);
        let mut agents = declarations.filter_map(|declared| self.find_agent(declared.name()));
        let agent_model = agents.find_map(|agent| {
            let definition = agent.definition();
            Some((definition.model.clone()?, definition.protocol))
        });
        let (model_name, protocol) = agent_model.unwrap_or_else(|| ("weak".to_owned(), None));
        Judge {
            runtime,
            model_name,
            protocol,
        }
    }

    /// Returns the callbacks that let an agent call the program's tools outside a flow.
    pub fn create_tool_program(&self, cancel: CancellationToken) -> impl Program + use<> {
        Callbacks::without_hooks(ExecutionContext::new(self, cancel))
    }

    /// Returns the JSON Schema of the protocol or struct `name`.
    pub fn get_protocol_schema(&self, name: &str) -> Option<serde_json::Value> {
        schema::create_protocol_schema(self.program(), name)
    }

    /// Runs the flow `main`, or else every flow without required parameters. Returns the exit
    /// status.
    #[instrument(skip_all)]
    pub async fn run_main(&self, cancel: CancellationToken) -> Result<i32, FlowError> {
        let execution = self.run_in_context(cancel, |frame| {
            let interpreter = frame.context.interpreter.clone();
            interpreter.connect_mcp_servers(&frame.context.cancel)?;
            let declarations = interpreter.program().list_declarations();
            let flows =
                declarations.filter(|declared| matches!(declared.kind(), DeclarationKind::Flow(_)));
            let flows: Vec<_> = flows.collect();
            if let Some(main) = flows.iter().find(|flow| flow.name() == "main") {
                frame.context.run_preflight(&[*main])?;
                let get_location = || Some(main.file.get_location(main.declaration.name.span));
                let result = frame.context.call_declared(*main, Arguments::default());
                return result
                    .map(drop)
                    .map_err(|error| error.with_location(get_location));
            }
            let flows: Vec<_> = flows
                .into_iter()
                .filter(has_no_required_parameters)
                .collect();
            frame.context.run_preflight(&flows)?;
            if flows.is_empty() {
                let operator = &frame.context.host().operator;
                operator.print_warning("nothing ran, because the program has no `flow main`");
            }
            flows.into_iter().try_for_each(|flow| {
                frame.print_text(&format!("=== Running flow: {} ===\n", flow.name()));
                frame
                    .context
                    .call_declared(flow, Arguments::default())
                    .map(drop)
            })
        });
        match execution.await {
            Ok(()) => Ok(0),
            Err(error) => error.exit_status().ok_or(error),
        }
    }

    /// Calls the flow `name` with the JSON object `arguments_json`, and returns its result as JSON.
    pub async fn call_flow(
        &self,
        name: &str,
        arguments_json: &str,
        cancel: CancellationToken,
    ) -> Result<String, FlowError> {
        match self.program().get(name).map(Declared::kind) {
            Some(DeclarationKind::Flow(_)) => {
                Ok(self.call_path(name, "[]", arguments_json, cancel).await?.0)
            }
            _ => Err(
                FlowError::new("NameError", format!("flow `{name}` is not defined"))
                    .with_hint("run `nexa inspect` to list the program's flows"),
            ),
        }
    }

    /// Calls the function or method at `path`, such as `summarise` or `Writer.run`, with the JSON
    /// list `positional_json` and the JSON object `named_json`. Returns the result as JSON, and
    /// whether it is truthy in a flow.
    #[instrument(skip_all, fields(path = %path))]
    pub async fn call_path(
        &self,
        path: &str,
        positional_json: &str,
        named_json: &str,
        cancel: CancellationToken,
    ) -> Result<(String, bool), FlowError> {
        let arguments = Arguments::from_json(positional_json, named_json)?;
        let path = path.to_owned();
        let call = move |frame: &mut Frame| {
            frame
                .context
                .run_preflight(frame.context.program().get(&path).as_slice())?;
            let value = frame.call_path(&path, arguments)?;
            Ok((value.to_json()?, value.is_truthy()))
        };
        self.run_in_context(cancel, call).await
    }

    /// Returns the sorted names of the program's tests.
    pub fn list_tests(&self) -> Vec<String> {
        let declarations = self.program().list_declarations();
        let tests =
            declarations.filter(|declared| matches!(declared.kind(), DeclarationKind::Test(_)));
        let mut names: Vec<_> = tests.map(|test| get_test_name(test.name())).collect();
        names.sort();
        names
    }

    #[instrument(skip_all, fields(name = %name))]
    pub async fn run_test(&self, name: &str, cancel: CancellationToken) -> Result<(), FlowError> {
        let name = name.to_owned();
        let test = move |frame: &mut Frame| {
            let test = frame.context.program().find_test(&name).ok_or_else(|| {
                FlowError::new("NameError", format!("test `{name}` is not defined"))
                    .with_hint("run `nexa inspect` to list the program's tests")
            })?;
            frame.context.run_preflight(&[test])?;
            frame
                .context
                .call_declared(test, Arguments::default())
                .map(drop)
        };
        self.run_in_context(cancel, test).await
    }

    /// Lists the tools of each MCP server, so that a server error is raised before any model
    /// request.
    fn connect_mcp_servers(&self, cancel: &CancellationToken) -> FlowResult<()> {
        for declared in self.program().list_declarations() {
            if let DeclarationKind::Agent(agent) = declared.kind()
                && agent.uses.iter().any(|entry| matches!(entry, Use::Mcp(_)))
                && let Some(agent) = self.find_agent(declared.name())
            {
                threads::block_until_cancelled(cancel, agent.prepare_agent())??;
            }
        }
        Ok(())
    }

    fn find_live_agent(&self, name: &str) -> Option<Arc<LiveAgent>> {
        let declared = self.program().get(name)?;
        let DeclarationKind::Agent(agent) = declared.kind() else {
            return None;
        };
        let create_agent = || {
            definition::create_live_agent(self.program(), declared, agent, self.runtime()).into()
        };
        let mut agents = self.0.agents.lock();
        Some(Arc::clone(
            agents.entry(name.to_owned()).or_insert_with(create_agent),
        ))
    }

    async fn run_in_context<T: Send + 'static>(
        &self,
        cancel: CancellationToken,
        body: impl FnOnce(&mut Frame) -> FlowResult<T> + Send + 'static,
    ) -> FlowResult<T> {
        let cancel = cancel.child_token();
        // Dropping this future must cancel the run, or the thread would outlive its caller.
        let _cancel_guard = cancel.clone().drop_guard();
        let context = ExecutionContext::new(self, cancel);
        threads::spawn_detached(move || body(&mut Frame::new(context, 0))).await
    }
}

fn has_no_required_parameters(flow: &Declared<'_>) -> bool {
    let code = flow.declaration.get_code();
    code.is_some_and(|(parameters, _)| {
        parameters
            .iter()
            .all(|parameter| parameter.default.is_some())
    })
}

/// Returns the directory against which relative paths in `file` are resolved.
fn get_base_directory(file: &File, host: &Host) -> PathBuf {
    let parent = Path::new(&*file.path).parent();
    host.working_directory.join(parent.unwrap_or(Path::new("")))
}
