//! The Docker and bubblewrap launchers behind one interface. Neither falls back to the other.

mod bubblewrap;
pub mod docker;

use std::sync::{Arc, LazyLock};

use nexa_core::limits::Limits;
use nexa_core::open::Target;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio_util::task::TaskTracker;
use tracing::debug;

use self::bubblewrap::BubblewrapLauncher;
use self::docker::{DockerLauncher, reaper};
use crate::connection::SupervisorConnection;
use crate::protocol::SandboxMode;
use crate::{Requirements, SandboxConfig, SandboxError};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum LauncherKind {
    Docker,
    Embedded,
}

#[derive(Clone)]
pub(crate) struct Launcher {
    pub backend: Backend,
    pub target: Target,
}

/// The launchers of both targets share a backend, and so its caches.
#[derive(Clone)]
pub(crate) enum Backend {
    Docker(Arc<DockerLauncher>),
    Bubblewrap(Arc<BubblewrapLauncher>),
}

static PENDING_LAUNCHES: LazyLock<TaskTracker> = LazyLock::new(TaskTracker::new);

/// Waits for pending container launches, then stops the reaper. A started container removes itself
/// when this process exits, so no cleanup is needed afterwards.
pub async fn await_pending_launches() {
    PENDING_LAUNCHES.close();
    PENDING_LAUNCHES.wait().await;
    reaper::stop_reaper();
}

impl Launcher {
    /// Returns the launcher that `config` selects. `requirements` overrides `config.requirements`.
    pub fn from_config(
        config: &SandboxConfig,
        requirements: Option<Requirements>,
        target: Target,
    ) -> Self {
        let backend = match &config.image {
            Some(image) => {
                let context = config.docker_context.clone();
                Backend::Docker(DockerLauncher::new(image.clone(), context, requirements).into())
            }
            None => {
                Backend::Bubblewrap(BubblewrapLauncher::new(requirements, config.has_node).into())
            }
        };
        Self { backend, target }
    }

    pub fn launcher_kind(&self) -> LauncherKind {
        match &self.backend {
            Backend::Docker(_) => LauncherKind::Docker,
            Backend::Bubblewrap(_) => LauncherKind::Embedded,
        }
    }

    /// Returns the pinned image reference, or the digest of the interpreter.
    pub fn compute_identity(&self) -> Result<String, SandboxError> {
        Ok(match &self.backend {
            Backend::Docker(docker) => docker.image.clone(),
            Backend::Bubblewrap(bubblewrap) => bubblewrap.get_interpreter()?.digest.to_string(),
        })
    }

    /// Returns the digest of the host's Node.js, if the sandbox mounts it.
    pub fn compute_node_identity(&self) -> Result<Option<String>, SandboxError> {
        Ok(match &self.backend {
            Backend::Docker(_) => None,
            Backend::Bubblewrap(bubblewrap) => bubblewrap
                .get_node(self.target)?
                .map(|node| node.digest.to_string()),
        })
    }

    pub async fn launch_sandbox(
        &self,
        limits: Limits,
        mode: SandboxMode,
    ) -> Result<SupervisorConnection, SandboxError> {
        debug!(launcher = %self.launcher_kind(), "launching a sandbox");
        match &self.backend {
            Backend::Bubblewrap(bubblewrap) => {
                bubblewrap.launch_sandbox(limits, mode, self.target).await
            }
            Backend::Docker(docker) => {
                let launch = docker.prepare_launch(limits, mode, self.target).await?;
                // The launch is a separate task, so that cancellation cannot leak an unstarted
                // container.
                PENDING_LAUNCHES
                    .spawn(launch)
                    .await
                    .map_err(SandboxError::from_disconnect)?
            }
        }
    }
}
