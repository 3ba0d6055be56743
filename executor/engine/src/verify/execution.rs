//! Runs one candidate on inputs, and returns typed outcomes. It compares and stores nothing. Code
//! gets a sandbox at its first call; a literal needs none.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use nexa_core::error::{Coded, ErrorCode, Failure};
use nexa_core::json::{Json, to_canonical};
use nexa_core::limits::Limits;
use nexa_core::open::program::{DEPENDENCIES, Implementation, ImplementationKind};
use nexa_fs::truncate_start;
use nexa_sandbox::{CaseRun, HashSeed, LoadedSandbox, Outcome, RaisedException};

use crate::sandbox_cache::{SandboxCache, SandboxKind};
use crate::session::Session;
use crate::target::link::link_candidate;
use crate::task::Task;

/// The inputs of one call. The sandbox has one copy of the dependency values for all calls.
pub(crate) struct CallInputs {
    pub json: String,
    /// Whether the sandbox adds the member `dependencies` to the object `json`.
    pub adds_dependencies: bool,
}

/// The outcome and printed output of one call.
pub(crate) struct CallResult {
    pub outcome: CallOutcome,
    pub log: String,
}

#[derive(Clone)]
pub(crate) enum CallOutcome {
    Returned(Json),
    /// A value that does not match the goal's return type, and a description of the mismatch.
    Mistyped(Json, String),
    Raised(RaisedException),
    Failed(Failure),
}

impl CallResult {
    /// Returns the value, or an error that includes the printed output.
    pub fn into_value(self) -> Result<Json, Failure> {
        let mut failure = match self.outcome {
            CallOutcome::Returned(value) => return Ok(value),
            CallOutcome::Mistyped(_, mismatch) => Failure::new(ErrorCode::TypeMismatch, mismatch),
            CallOutcome::Raised(raised) => {
                Failure::new(ErrorCode::CandidateFailed, raised.traceback.trim_end())
            }
            CallOutcome::Failed(failure) => failure,
        };
        if !self.log.trim().is_empty() {
            failure.message += "\nIt printed:\n";
            failure.message += truncate_start(self.log.trim_end(), 2000).as_ref();
        }
        Err(failure)
    }
}

/// Dropping it returns its sandbox to the session.
pub(crate) struct CandidateRunner<'a> {
    sandboxes: &'a SandboxCache,
    pub task: &'a Task<'a>,
    implementation: &'a Implementation,
    hash_seed: HashSeed,
    loaded: Option<(SandboxKind, LoadedSandbox)>,
    /// Whether a case exceeded its time or memory limit, or corrupted the sandbox. The remaining
    /// cases are skipped, because each could cost as much.
    pub is_aborted: bool,
}

impl Drop for CandidateRunner<'_> {
    fn drop(&mut self) {
        self.release_sandbox();
    }
}

impl<'a> CandidateRunner<'a> {
    pub fn new(
        session: &'a Session,
        task: &'a Task<'a>,
        implementation: &'a Implementation,
    ) -> Self {
        Self {
            sandboxes: session.sandboxes(),
            task,
            implementation,
            hash_seed: HashSeed::Default,
            loaded: None,
            is_aborted: false,
        }
    }

    #[must_use]
    pub fn with_alternate_seed(mut self) -> Self {
        self.hash_seed = HashSeed::Alternate;
        self
    }

    pub fn get_default_limits(&self) -> Limits {
        self.get_default_kind().limits
    }

    fn get_default_kind(&self) -> SandboxKind {
        self.sandboxes
            .get_default_kind(self.task.types.target, self.hash_seed)
    }

    /// Fails if the candidate does not parse or has no entry point. It executes nothing.
    pub fn check_syntax(&self) -> Result<(), Failure> {
        match self.implementation.kind.get_target() {
            Some(_) => Ok(self
                .task
                .types
                .target
                .check_code(&self.implementation.body, self.task.goal)?),
            None => self.evaluate_literal().into_value().map(drop),
        }
    }

    pub fn is_executable(&self) -> bool {
        self.implementation.kind.is_executable()
    }

    pub async fn call_once(&mut self, inputs: &Json) -> Result<CallResult, Failure> {
        let mut result = None;
        let limits = self.get_default_limits();
        self.call_each(limits, vec![self.encode_inputs(inputs)], |call| {
            result = Some(call)
        })
        .await?;
        result
            .ok_or_else(|| Failure::new(ErrorCode::MissingResult, "the sandbox returned no result"))
    }

    /// Encodes `inputs` with their defaults, omitting a member `dependencies` that the sandbox
    /// already has.
    fn encode_inputs(&self, inputs: &Json) -> CallInputs {
        let mut inputs = inputs.clone();
        self.task
            .types
            .complete_inputs(&mut inputs, &self.task.goal.parameters);
        let dependencies = inputs.get(DEPENDENCIES).and_then(Json::as_object);
        let adds_dependencies = dependencies == Some(&self.task.upstream.values);
        let json = match inputs.as_object() {
            Some(members) if adds_dependencies => {
                let arguments = members.iter().filter(|(key, _)| *key != DEPENDENCIES);
                to_canonical(&arguments.collect::<BTreeMap<_, _>>())
            }
            Some(_) | None => inputs.to_canonical(),
        };
        CallInputs {
            json,
            adds_dependencies,
        }
    }

    /// Calls the candidate on each of `inputs` in order, until one aborts the run. An `Err` is a
    /// sandbox error, not a failure of the candidate.
    pub async fn call_each(
        &mut self,
        limits: Limits,
        inputs: Vec<CallInputs>,
        mut on_result: impl FnMut(CallResult),
    ) -> Result<(), Failure> {
        match self.implementation.kind {
            ImplementationKind::Python | ImplementationKind::TypeScript => {
                self.call_in_sandbox(limits, &inputs, on_result).await
            }
            ImplementationKind::Value => {
                for _ in inputs {
                    on_result(self.evaluate_literal());
                }
                Ok(())
            }
        }
    }

    async fn call_in_sandbox(
        &mut self,
        limits: Limits,
        inputs: &[CallInputs],
        mut on_result: impl FnMut(CallResult),
    ) -> Result<(), Failure> {
        let task = self.task;
        let loaded = self.load_candidate(limits).await?;
        for input in inputs {
            if input.adds_dependencies {
                loaded.submit_with_dependencies(&input.json);
            } else {
                loaded.submit_case(&input.json);
            }
        }
        for _ in inputs {
            let run = loaded.receive_run().await?;
            match convert_run(task, run) {
                ControlFlow::Continue(call) => on_result(call),
                ControlFlow::Break(call) => {
                    on_result(call);
                    self.is_aborted = true;
                    self.loaded = None;
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// Unloads the candidate, so that its sandbox can serve another.
    pub fn release_sandbox(&mut self) {
        if let Some((kind, loaded)) = self.loaded.take()
            && let Some(sandbox) = loaded.unload_candidate()
        {
            self.sandboxes.release_sandbox(kind, sandbox);
        }
    }

    /// Returns a sandbox with `limits` that has the candidate loaded.
    pub(super) async fn load_candidate(
        &mut self,
        limits: Limits,
    ) -> Result<&mut LoadedSandbox, Failure> {
        let kind = SandboxKind {
            limits,
            ..self.get_default_kind()
        };
        let current = self
            .loaded
            .take_if(|(other, loaded)| *other == kind && loaded.is_intact());
        let loaded = match current {
            Some((_, loaded)) => loaded,
            None => {
                self.release_sandbox();
                let sandbox = self.sandboxes.acquire_sandbox(kind).await?;
                sandbox.load_candidate(&link_candidate(self.task, self.implementation))
            }
        };
        Ok(&mut self.loaded.insert((kind, loaded)).1)
    }

    fn evaluate_literal(&self) -> CallResult {
        CallResult {
            outcome: classify_result(self.task, &self.implementation.body),
            log: String::new(),
        }
    }
}

fn convert_run(task: &Task, run: CaseRun) -> ControlFlow<CallResult, CallResult> {
    let aborts_remaining_cases =
        matches!(&run.outcome, Outcome::Failed(fault) if fault.aborts_remaining_cases());
    let call = CallResult {
        outcome: convert_outcome(task, run.outcome),
        log: run.log,
    };
    if aborts_remaining_cases {
        ControlFlow::Break(call)
    } else {
        ControlFlow::Continue(call)
    }
}

/// Parses a returned value, and validates it against the goal's return type.
pub(crate) fn convert_outcome(task: &Task, outcome: Outcome) -> CallOutcome {
    match outcome {
        Outcome::Returned(text) => classify_result(task, &text),
        Outcome::Raised(raised) => CallOutcome::Raised(raised),
        Outcome::Failed(fault) => {
            CallOutcome::Failed(Failure::new(fault.code(), fault.to_string()))
        }
    }
}

fn classify_result(task: &Task, json: &str) -> CallOutcome {
    match Json::parse(json) {
        Err(error) => CallOutcome::Failed(Failure::new(
            ErrorCode::InvalidResult,
            format!("the result is not JSON: {error}"),
        )),
        Ok(value) => match task
            .types
            .validate_value("result", &value, &task.goal.return_type)
        {
            Ok(()) => CallOutcome::Returned(value),
            Err(mismatch) => CallOutcome::Mistyped(value, mismatch.to_string()),
        },
    }
}
