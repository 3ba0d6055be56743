//! Call frames and the execution context.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use nexa_core::agent::{File, ValidProgram};
use nexa_core::source::Span;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::Interpreter;
use super::actors::Actors;
use super::callbacks::ActiveHook;
use super::error::{FlowError, FlowResult, Outcome, Unwind};
use super::fork::BranchAgents;
use super::limits::Budget;
use super::python::PythonProcess;
use super::turn::{Handoff, LiveAgent};
use super::value::{Entries, Value};
use crate::stdlib::allocation::split_into_chunks;
use crate::{ContextLimit, Host, Runtime};

/// The state that a call inherits from its caller.
#[derive(Clone)]
pub(super) struct ExecutionContext {
    pub interpreter: Interpreter,
    pub cancel: CancellationToken,
    pub budget: Arc<Budget>,
    /// The secrets that the program has read. They are redacted from the variables and fork results
    /// that are sent to the judge.
    pub secrets: Arc<Mutex<Vec<String>>>,
    pub depth: usize,
    pub context_limit: Option<ContextLimit>,
    /// The private agent copies of the enclosing `fork` branch, if any.
    pub branch_agents: Option<Arc<BranchAgents>>,
    /// The agents whose tool or hook is running. Each has a turn in progress.
    pub calling_agents: Vec<Arc<LiveAgent>>,
    /// Set inside a tool that a model called without approval. The flag is true while the tool can
    /// be restarted after approval, which is until it runs an agent.
    pub unapproved_call: Option<Arc<AtomicBool>>,
    /// Whether this is a sandboxed tool, which has no access to the host.
    pub is_sandboxed: bool,
}

impl ExecutionContext {
    pub fn new(interpreter: &Interpreter, cancel: CancellationToken) -> Self {
        Self {
            interpreter: interpreter.clone(),
            cancel,
            budget: Arc::new(Budget::new(interpreter.0.limits)),
            secrets: Arc::default(),
            depth: 0,
            context_limit: None,
            branch_agents: None,
            calling_agents: Vec::new(),
            unapproved_call: None,
            is_sandboxed: false,
        }
    }

    pub fn program(&self) -> &ValidProgram {
        self.interpreter.program()
    }

    pub fn runtime(&self) -> &Runtime {
        self.interpreter.runtime()
    }

    pub fn host(&self) -> &Host {
        self.runtime().host()
    }

    /// Counts one loop iteration or call. Fails on cancellation or at the step limit.
    pub fn count_step(&self) -> FlowResult<()> {
        if self.cancel.is_cancelled() {
            return Err(FlowError::cancelled_error());
        }
        self.budget.count_step()
    }

    /// Creates the error that stops an unapproved tool before the side effect described by
    /// `reason`.
    pub fn create_approval_error(&self, reason: &str) -> FlowError {
        if self
            .unapproved_call
            .as_ref()
            .is_some_and(|is_restartable| is_restartable.load(Relaxed))
        {
            return FlowError::approval_request(reason);
        }
        let message = format!(
            "this tool {reason} after running an agent, so it needs `requires_approval: true`"
        );
        FlowError::forbidden_error(message)
    }

    /// Counts one model turn, after which an unapproved tool cannot be restarted.
    pub fn count_turn(&self) {
        self.budget.count_turn();
        if let Some(is_restartable) = &self.unapproved_call {
            is_restartable.store(false, Relaxed);
        }
    }

    /// Fails inside a sandboxed tool, with an error that names `feature`.
    pub fn require_host_access(&self, feature: &str) -> FlowResult<()> {
        if !self.is_sandboxed {
            return Ok(());
        }
        let error = FlowError::forbidden_error(format!("a sandboxed tool cannot use {feature}"));
        Err(error.with_hint("pass it what it needs as arguments, or drop `sandbox: true`"))
    }
}

/// One call of a flow, a tool or a test.
pub(super) struct Frame {
    pub context: ExecutionContext,
    pub file_index: usize,
    pub variables: Entries,
    pub hooks: Vec<Arc<ActiveHook>>,
    pub shared_state: Arc<Mutex<SharedFrameState>>,
    pub actors: Actors,
    pub python: Option<PythonProcess>,
    /// Every identifier-like token in the `python!` blocks that have run.
    pub python_identifiers: HashSet<String>,
    /// The 1-based iteration number of the innermost `loop`.
    pub loop_count: usize,
}

/// The state that a call shares with its hooks and its `fork` branches.
#[derive(Default)]
pub(super) struct SharedFrameState {
    pub reflections: Vec<String>,
    pub shared_contexts: HashMap<String, Handoff>,
}

/// A copy of a frame, for code that reads its variables but must not assign to them.
pub(super) struct CapturedScope {
    file_index: usize,
    variables: Entries,
    pub hooks: Vec<Arc<ActiveHook>>,
    shared_state: Arc<Mutex<SharedFrameState>>,
    loop_count: usize,
}

impl CapturedScope {
    pub fn create_frame(&self, context: ExecutionContext) -> Frame {
        Frame {
            variables: self.variables.clone(),
            hooks: self.hooks.clone(),
            shared_state: Arc::clone(&self.shared_state),
            loop_count: self.loop_count,
            ..Frame::new(context, self.file_index)
        }
    }
}

impl Frame {
    pub fn new(context: ExecutionContext, file_index: usize) -> Self {
        Self {
            context,
            file_index,
            variables: Entries::new(),
            hooks: Vec::new(),
            shared_state: Arc::default(),
            actors: Actors::default(),
            python: None,
            python_identifiers: HashSet::new(),
            loop_count: 0,
        }
    }

    pub fn capture_scope(&self) -> CapturedScope {
        CapturedScope {
            file_index: self.file_index,
            variables: self.variables.clone(),
            hooks: self.hooks.clone(),
            shared_state: Arc::clone(&self.shared_state),
            loop_count: self.loop_count,
        }
    }

    pub fn set_variable(&mut self, name: &str, value: Value) {
        match self.variables.get_mut(name) {
            Some(slot) => *slot = value,
            None => drop(self.variables.insert(name.to_owned(), value)),
        }
    }

    /// Returns a map of the JSON-serializable variables whose names satisfy `is_selected`.
    pub fn collect_data_variables(&self, is_selected: impl Fn(&str) -> bool) -> Value {
        let data = self
            .variables
            .iter()
            .filter(|(name, value)| value.is_data() && is_selected(name));
        Value::from_entries(data.map(|(name, value)| (name.as_str(), value.clone())))
    }

    pub fn print_text(&self, text: &str) {
        self.context.budget.count_bytes(text.len());
        // The operator may copy and escape its argument, so chunks bound the memory that it uses.
        for chunk in split_into_chunks(text) {
            self.context.host().operator.print_output(chunk);
        }
    }

    pub fn get_source_file(&self) -> Option<&File> {
        self.context.program().files().get(self.file_index)
    }

    /// Sets the location of `error` to `span`, unless it already has one.
    pub fn attach_span(&self, error: FlowError, span: Span) -> FlowError {
        error.with_location(|| Some(self.get_source_file()?.get_location(span)))
    }

    pub fn attach_outcome_span<T>(&self, outcome: Outcome<T>, span: Span) -> Outcome<T> {
        match outcome {
            Err(Unwind::Error(error)) => Err(self.attach_span(error, span).into()),
            other => other,
        }
    }

    /// Converts `outcome` to the call's result, and stops any actors that were not awaited.
    pub fn finish_call(mut self, outcome: Outcome) -> FlowResult {
        let result = match outcome {
            Ok(value) | Err(Unwind::Return(value)) => Ok(value),
            Err(Unwind::Error(error)) => Err(error),
            // The checker rejects `break` and `continue` outside a loop.
            Err(Unwind::Break | Unwind::Continue) => Ok(Value::Null),
        };
        let actor_result = self.stop_unawaited_actors();
        result.and_then(|value| actor_result.map(|()| value))
    }
}
