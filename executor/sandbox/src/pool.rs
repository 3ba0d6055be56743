//! Creates the sandboxes of one environment, and optionally pre-warms some.

use std::collections::{HashMap, VecDeque};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use nexa_core::digest::Digest;
use nexa_core::limits::Limits;
use nexa_core::open::Target;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::AbortOnDropHandle;
use tracing::{debug, info};

use crate::launcher::{Backend, Launcher};
use crate::packages::npm::NpmLockfile;
use crate::packages::resolution::{ResolvedPackages, resolve_packages};
use crate::protocol::{PythonInfo, SUPERVISOR_DIGEST, SandboxMode};
use crate::session::{HashSeed, Session};
use crate::{
    LauncherKind, PreparedPackages, Requirements, Sandbox, SandboxError, TreeFile, TreeSandbox,
};

/// The delay before a warm sandbox is replaced, so that the launch does not compete with the
/// running case. Taking another sandbox ends the delay.
const REFILL_DELAY: Duration = Duration::from_millis(100);

#[derive(Clone, Debug, Default)]
pub struct SandboxConfig {
    /// The Docker image, or `None` for the embedded sandbox.
    pub image: Option<String>,
    pub docker_context: Option<String>,
    pub limits: Limits,
    pub requirements: Option<Requirements>,
    /// Whether `node` must be on `PATH` even if the target is Python. The embedded sandbox mounts
    /// the host's; an image has its own.
    pub has_node: bool,
}

/// The properties of a sandbox that a test result depends on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "SandboxIdentity")]
pub struct Identity {
    pub launcher: LauncherKind,
    /// The pinned image reference, or the digest of the interpreter.
    pub runtime: String,
    pub supervisor: String,
    pub limits: Limits,
    /// The digest of the requirements.
    pub packages: Option<String>,
    /// The digest of the host's Node.js, if the sandbox mounts it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Probe {
    pub launcher: LauncherKind,
    pub description: String,
    /// The interpreter's version.
    pub python: String,
    /// The version of Node.js, if the target is TypeScript.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
}

/// A sandbox factory. Constructing it performs no IO.
#[derive(Clone)]
pub struct SandboxPool {
    config: Arc<SandboxConfig>,
    limits: Limits,
    launcher: Launcher,
    warm_sandboxes: Arc<Mutex<HashMap<Target, WarmSandboxes>>>,
    base_python: Arc<OnceCell<PythonInfo>>,
}

#[derive(Default)]
struct WarmSandboxes {
    target_count: usize,
    launches: VecDeque<AbortOnDropHandle<Result<Session, SandboxError>>>,
    /// Dropping this guard ends the `REFILL_DELAY` of the newest replacement.
    delay_guard: Option<DropGuard>,
}

impl SandboxPool {
    pub fn new(config: SandboxConfig) -> Self {
        Self {
            limits: config.limits,
            launcher: Launcher::from_config(
                &config,
                config.requirements.clone(),
                Target::default(),
            ),
            config: Arc::new(config),
            warm_sandboxes: Arc::default(),
            base_python: Arc::default(),
        }
    }

    /// Returns a pool with `limits`. It shares the warm sandboxes only if the limits are equal.
    #[must_use]
    pub fn with_limits(&self, limits: Limits) -> Self {
        let mut pool = self.clone();
        if limits != self.limits {
            pool.limits = limits;
            pool.warm_sandboxes = Arc::default();
        }
        pool
    }

    /// Returns a pool for candidates in the language of `target`. It shares all caches, and the
    /// warm sandboxes of each target, with this pool.
    #[must_use]
    pub fn with_target(&self, target: Target) -> Self {
        let mut pool = self.clone();
        pool.launcher.target = target;
        pool
    }

    pub fn target(&self) -> Target {
        self.launcher.target
    }

    pub fn launcher_kind(&self) -> LauncherKind {
        self.launcher.launcher_kind()
    }

    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// Returns the identity without starting a sandbox or contacting a Docker engine.
    pub fn compute_identity(&self) -> Result<Identity, SandboxError> {
        let requirements = self.config.requirements.as_ref();
        Ok(Identity {
            launcher: self.launcher_kind(),
            runtime: self.launcher.compute_identity()?,
            supervisor: Digest::to_string(&SUPERVISOR_DIGEST),
            limits: self.limits,
            packages: requirements.map(|requirements| requirements.digest().to_owned()),
            node: self.launcher.compute_node_identity()?,
        })
    }

    /// Starts a sandbox to verify that the launcher works, and describes it.
    pub async fn probe_sandbox(&self) -> Result<Probe, SandboxError> {
        self.check_requirements()?;
        let python = self.probe_python(&self.launcher).await?;
        let [major, minor, patch] = python.version;
        Ok(Probe {
            launcher: self.launcher_kind(),
            description: match &self.launcher.backend {
                Backend::Docker(docker) => docker.describe_launcher().await?,
                Backend::Bubblewrap(bubblewrap) => bubblewrap.describe_launcher()?,
            },
            python: format!("{major}.{minor}.{patch}"),
            node: python.node_version,
        })
    }

    /// Returns a warm sandbox or launches a new one, without waiting for its interpreter to start.
    pub async fn start_sandbox(&self) -> Result<Sandbox, SandboxError> {
        self.check_requirements()?;
        let warm_launch = {
            let mut by_target = self.warm_sandboxes.lock();
            // A target is kept warm from its first use.
            let counts = by_target.values().map(|other| other.target_count);
            let target_count = counts.max().unwrap_or_default();
            let warm_sandboxes = by_target.entry(self.target()).or_default();
            warm_sandboxes.target_count = target_count;
            let warm_launch = warm_sandboxes.launches.pop_front();
            self.refill_warm_sandboxes(warm_sandboxes, REFILL_DELAY);
            warm_launch
        };
        if let Some(warm_launch) = warm_launch
            && let Ok(Ok(session)) = warm_launch.await
            && session.is_alive()
        {
            debug!("using a warm sandbox");
            return Ok(Sandbox(session));
        }
        let session =
            Session::start_session(&self.launcher, self.limits, SandboxMode::Candidate).await?;
        Ok(Sandbox(session))
    }

    /// Like [`Self::start_sandbox`], for an interpreter with `hash_seed`. No order in JavaScript
    /// depends on a hash seed, so TypeScript ignores it.
    pub async fn start_with_seed(&self, hash_seed: HashSeed) -> Result<Sandbox, SandboxError> {
        match (hash_seed, self.target()) {
            (HashSeed::Default, _) | (_, Target::TypeScript) => self.start_sandbox().await,
            (HashSeed::Alternate, Target::Python) => {
                let mode = SandboxMode::Candidate;
                let session =
                    Session::start_with_seed(&self.launcher, self.limits, mode, hash_seed);
                session.await.map(Sandbox)
            }
        }
    }

    pub async fn start_with_tree(&self, files: &[TreeFile]) -> Result<TreeSandbox, SandboxError> {
        TreeSandbox::start_with_files(&self.launcher, self.limits, files).await
    }

    /// Sets the number of pre-warmed sandboxes for this pool's target to `count`.
    pub fn set_warm_count(&self, count: usize) {
        let mut by_target = self.warm_sandboxes.lock();
        let warm_sandboxes = by_target.entry(self.target()).or_default();
        warm_sandboxes.target_count = count;
        warm_sandboxes.launches.truncate(count);
        self.refill_warm_sandboxes(warm_sandboxes, Duration::ZERO);
    }

    /// Installs the required packages unless they are cached. No other method downloads packages.
    pub async fn prepare_packages(&self) -> Result<PreparedPackages, SandboxError> {
        let Some(requirements) = &self.config.requirements else {
            return Ok(PreparedPackages::default());
        };
        self.check_requirements()?;
        let python = self.get_base_python().await?;
        let installed = match &self.launcher.backend {
            Backend::Docker(docker) => {
                docker
                    .prepare_packages(requirements, python, self.target())
                    .await?
            }
            Backend::Bubblewrap(bubblewrap) => {
                bubblewrap.prepare_packages(requirements, python).await?
            }
        };
        let packages = requirements.select_pins(python)?;
        info!(
            package_count = packages.len(),
            installed, "prepared the packages"
        );
        Ok(PreparedPackages {
            packages,
            installed,
        })
    }

    /// Pins the test dependencies of the project that contains the requirements file `path`.
    pub async fn resolve_packages(&self, path: &Path) -> Result<ResolvedPackages, SandboxError> {
        resolve_packages(path, self.get_base_python().await?).await
    }

    /// Returns `name==version` for each required Python package that applies to this sandbox, or
    /// for TypeScript `name@version` for each direct runtime dependency. Evaluating environment markers
    /// starts one sandbox, to identify its interpreter.
    pub async fn list_packages(&self) -> Result<Vec<String>, SandboxError> {
        self.check_requirements()?;
        let Some(requirements) = &self.config.requirements else {
            return Ok(Vec::new());
        };
        match self.target() {
            Target::Python if requirements.has_markers() => {
                requirements.select_pins(self.get_base_python().await?)
            }
            Target::Python => Ok(requirements.pins().to_vec()),
            Target::TypeScript => {
                let lockfile = requirements.get_npm_lockfile();
                Ok(lockfile
                    .map(NpmLockfile::list_runtime_pins)
                    .unwrap_or_default())
            }
        }
    }

    /// Fails if the target cannot import the required packages. A Python program may have an npm
    /// lockfile, for the repository that it patches.
    fn check_requirements(&self) -> Result<(), SandboxError> {
        let requirements = self.config.requirements.as_ref();
        let has_python_packages =
            requirements.is_some_and(|requirements| !requirements.pins().is_empty());
        match self.target() {
            Target::TypeScript if has_python_packages => Err(SandboxError::RequirementsForPython),
            Target::Python | Target::TypeScript => Ok(()),
        }
    }

    /// Identifies the interpreter in a sandbox without packages, which may not be prepared yet.
    async fn get_base_python(&self) -> Result<&PythonInfo, SandboxError> {
        let probe = async || {
            self.probe_python(&Launcher::from_config(&self.config, None, self.target()))
                .await
        };
        self.base_python.get_or_try_init(probe).await
    }

    async fn probe_python(&self, launcher: &Launcher) -> Result<PythonInfo, SandboxError> {
        let session = Session::start_session(launcher, self.limits, SandboxMode::Candidate).await?;
        session.get_python_info().await
    }

    fn refill_warm_sandboxes(&self, warm_sandboxes: &mut WarmSandboxes, delay: Duration) {
        let skip_delay = CancellationToken::new();
        drop(
            warm_sandboxes
                .delay_guard
                .replace(skip_delay.clone().drop_guard()),
        );
        while warm_sandboxes.launches.len() < warm_sandboxes.target_count {
            let launcher = self.launcher.clone();
            let limits = self.limits;
            let skip_delay = skip_delay.clone();
            let launch = tokio::spawn(async move {
                tokio::time::timeout(delay, skip_delay.cancelled())
                    .await
                    .ok();
                Session::start_session(&launcher, limits, SandboxMode::Candidate).await
            });
            warm_sandboxes
                .launches
                .push_back(AbortOnDropHandle::new(launch));
        }
    }
}
