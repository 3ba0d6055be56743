//! The state of one operation: its environment, store, budget, listener and cancellation token.

use std::collections::HashMap;
use std::sync::OnceLock;
use std::time::Duration;

use nexa_core::digest::Digest;
use nexa_core::error::Failure;
use nexa_core::limits::{LimitOverrides, Limits};
use nexa_core::open::Target;
use nexa_core::open::environment::Environment;
use nexa_model::Endpoint;
use nexa_store::Store;
use parking_lot::Mutex;
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use crate::budget::{Budget, GoalBudget, SharedBudget};
use crate::environment::LoadedEnvironment;
use crate::event::{Event, Listener};
use crate::patch::proposal::ProposalSupervisor;
use crate::sandbox_cache::{SandboxCache, StandbySandboxes};
use crate::synthesis::submission::CodeSource;
use crate::task::Task;

/// Multiplies the default budget of a goal that patches a repository, because reading files also
/// takes model calls.
const REPOSITORY_BUDGET_SCALE: u32 = 3;

#[derive(Clone, Default)]
pub struct OperationOptions {
    pub budget: Budget,
    pub mode: Mode,
    /// The number of goals resolved concurrently. The default is twice the CPU count, from 4 to 16.
    pub jobs: Option<usize>,
    pub listener: Option<Listener>,
    pub cancel: CancellationToken,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Resolve,
    /// Only the lockfile's code is used, and no model is called.
    Locked,
    /// A goal stops at its first request, which is reported and not sent.
    DryRun,
}

pub struct Session {
    loaded_environment: LoadedEnvironment,
    store: Store,
    options: OperationOptions,
    code_source: CodeSource,
    shared_budget: SharedBudget,
    /// Evidence with a greater sequence number was recorded after the session started.
    started_at: u64,
    configured_endpoint: Option<Digest>,
    sandboxes: SandboxCache,
    proposal_supervisor: OnceLock<ProposalSupervisor>,
    sandbox_digests: Mutex<HashMap<(Target, Limits), Result<Digest, Failure>>>,
    sandbox_probe: OnceCell<Result<(), Failure>>,
}

impl Session {
    pub fn new(
        loaded_environment: LoadedEnvironment,
        store: Store,
        options: OperationOptions,
    ) -> Result<Self, Failure> {
        Ok(Self {
            code_source: CodeSource::Model,
            shared_budget: SharedBudget::new(options.budget)?,
            started_at: store.read(|db| db.get_latest_sequence())?,
            configured_endpoint: loaded_environment
                .endpoint()
                .ok()
                .map(Endpoint::compute_digest),
            sandboxes: SandboxCache::new(loaded_environment.sandboxes().clone()),
            proposal_supervisor: OnceLock::new(),
            sandbox_digests: Mutex::default(),
            sandbox_probe: OnceCell::new(),
            loaded_environment,
            store,
            options,
        })
    }

    pub(crate) fn with_code_source(self, code_source: CodeSource) -> Self {
        Self {
            code_source,
            ..self
        }
    }

    /// Uses the sandboxes in `standby`, if they were started for this session's settings.
    pub(crate) fn with_sandboxes(self, standby: StandbySandboxes) -> Self {
        match standby.into_cache(&self.loaded_environment) {
            Some(sandboxes) => Self { sandboxes, ..self },
            None => self,
        }
    }

    pub(crate) fn code_source(&self) -> &CodeSource {
        &self.code_source
    }

    pub fn loaded_environment(&self) -> &LoadedEnvironment {
        &self.loaded_environment
    }

    pub fn environment(&self) -> &Environment {
        self.loaded_environment.environment()
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn mode(&self) -> Mode {
        self.options.mode
    }

    pub fn cancellation(&self) -> &CancellationToken {
        &self.options.cancel
    }

    pub fn get_job_count(&self) -> usize {
        let processors = || std::thread::available_parallelism().map_or(1, usize::from);
        self.options
            .jobs
            .unwrap_or_else(|| (2 * processors()).clamp(4, 16))
            .max(1)
    }

    pub fn compute_environment_digest(&self) -> Digest {
        self.loaded_environment
            .compute_digest(self.get_endpoint_digest())
    }

    pub fn get_endpoint_digest(&self) -> Option<Digest> {
        self.configured_endpoint
    }

    /// Returns whether the user chose a URL whose digest is not `locked_endpoint`. A preset's
    /// default URL does not count in a locked session, which sends no request.
    pub(crate) fn has_other_endpoint(&self, locked_endpoint: Option<Digest>) -> bool {
        self.loaded_environment.endpoint().is_ok_and(|endpoint| {
            let is_unset = endpoint.is_default() && self.mode() == Mode::Locked;
            !is_unset && self.configured_endpoint != locked_endpoint
        })
    }

    pub(crate) fn sandboxes(&self) -> &SandboxCache {
        &self.sandboxes
    }

    /// Makes this session validate evidence as of `supervisor`. It must not run a sandbox afterwards.
    pub(crate) fn use_proposal_supervisor(&self, supervisor: ProposalSupervisor) {
        self.proposal_supervisor.get_or_init(|| supervisor);
    }

    /// Calls `event` only if there is a listener.
    pub fn emit_event(&self, event: impl FnOnce() -> Event) {
        if let Some(listener) = &self.options.listener {
            listener(event());
        }
    }

    /// Runs `future`, which belongs to no goal, until the operation is cancelled or times out.
    /// `step` describes it in the timeout error.
    pub(crate) async fn run_with_timeout<T>(
        &self,
        step: &'static str,
        future: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let future = self.cancellation().run_until_cancelled(future);
        let result = match self.shared_budget.deadline() {
            Some(deadline) => tokio::time::timeout_at(deadline.expires_at, future)
                .await
                .map_err(|_| deadline.create_error(step))?,
            None => future.await,
        };
        result.ok_or_else(Failure::cancelled)?
    }

    pub(crate) fn started_at(&self) -> u64 {
        self.started_at
    }

    pub(crate) fn compute_sandbox_digest(
        &self,
        target: Target,
        overrides: &LimitOverrides,
    ) -> Result<Digest, Failure> {
        let sandboxes = self.loaded_environment.sandboxes();
        let limits = sandboxes.limits().with(overrides);
        let compute_digest = || {
            let mut identity = sandboxes.with_target(target).compute_identity()?;
            identity.limits = limits;
            if let Some(supervisor) = self.proposal_supervisor.get() {
                supervisor.apply_to(&mut identity);
            }
            Ok(Digest::from_value(&identity))
        };
        let mut digests = self.sandbox_digests.lock();
        digests
            .entry((target, limits))
            .or_insert_with(compute_digest)
            .clone()
    }

    /// Detects a missing Docker engine, image or package before any model call.
    pub(crate) async fn require_sandbox(&self, target: Target) -> Result<(), Failure> {
        let probe = || async { Ok(self.sandboxes.get_python_version(target).await.map(drop)?) };
        self.sandbox_probe.get_or_init(probe).await.clone()
    }

    pub(crate) fn create_goal_budget(&self, task: &Task) -> GoalBudget {
        self.create_scaled_budget(task, task.workspace.map_or(1, |_| REPOSITORY_BUDGET_SCALE))
    }

    /// Returns a budget whose defaults are multiplied by `scale`.
    pub(crate) fn create_scaled_budget(&self, task: &Task, scale: u32) -> GoalBudget {
        let environment = self.environment();
        let checks = task
            .goal
            .checks
            .iter()
            .filter_map(|name| self.loaded_environment.find_check(name));
        let limits = checks.map(|check| environment.limits.with(&check.limits));
        let slowest_case = limits
            .chain([environment.limits])
            .map(|limits| limits.case_seconds)
            .max();
        // The default timeout must leave time for the slowest case that the environment allows.
        let min_timeout = Duration::from_secs(4 * u64::from(slowest_case.unwrap_or(0)));
        self.shared_budget
            .create_goal_budget(&self.loaded_environment, scale, min_timeout)
    }
}
