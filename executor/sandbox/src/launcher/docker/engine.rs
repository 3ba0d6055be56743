//! The connection to a Docker engine, and the check that it enforces resource limits.

use std::error::Error as _;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bollard::Docker;
use bollard::errors::Error;
use bollard::query_parameters::RemoveContainerOptions;
use tokio::sync::OnceCell;
use tracing::debug;

use super::endpoint;
use crate::SandboxError;

const CONTROL_TIMEOUT: Duration = Duration::from_secs(endpoint::CONTROL_TIMEOUT_SECONDS);

#[derive(Clone)]
pub struct Engine {
    pub api: Docker,
    pub endpoint: String,
    verified_version: Arc<OnceCell<String>>,
}

impl Engine {
    pub async fn connect_to_context(context: Option<&str>) -> Result<Self, SandboxError> {
        let endpoint = endpoint::select_endpoint(context)?;
        let to_error = |error| SandboxError::EngineUnreachable {
            endpoint: endpoint.address.clone(),
            cause: find_root_cause(&error),
        };
        let api = endpoint.create_client().map_err(to_error)?;
        let negotiation = trace_request(
            "negotiate_version",
            api.with_timeout(CONTROL_TIMEOUT).negotiate_version(),
        )
        .await;
        Ok(Self {
            api: negotiation.map_err(to_error)?,
            endpoint: endpoint.address,
            verified_version: Arc::default(),
        })
    }

    /// Returns the engine's version, after verifying that it enforces limits. A rootless engine can
    /// accept a limit and report it on inspection without enforcing it.
    pub async fn get_verified_version(&self) -> Result<&str, SandboxError> {
        let verify_limits = || async {
            let info = trace_request("info", self.api.info()).await;
            let info = info.map_err(self.map_engine_error("report its system information"))?;
            let limits = [
                ("memory", info.memory_limit),
                ("CPU", info.cpu_cfs_quota),
                ("process", info.pids_limit),
            ];
            match limits
                .iter()
                .find(|(_, is_supported)| *is_supported != Some(true))
            {
                Some((limit, _)) => Err(SandboxError::IsolationUnverified {
                    cause: format!("the engine at {} enforces no {limit} limit", self.endpoint),
                }),
                None if info.swap_limit == Some(false) => Err(SandboxError::SwapLimitUnsupported {
                    endpoint: self.endpoint.clone(),
                }),
                None => Ok(info.server_version.unwrap_or_default()),
            }
        };
        Ok(self.verified_version.get_or_try_init(verify_limits).await?)
    }

    /// Replaces an isolation `error` with `EngineIsPodman` if the engine is Podman. Podman
    /// implements the Docker API but alters every container's settings, and no option prevents
    /// that.
    pub async fn refine_error(&self, error: SandboxError) -> SandboxError {
        if matches!(
            error,
            SandboxError::IsolationUnverified { .. } | SandboxError::SwapLimitUnsupported { .. }
        ) && let Ok(version) = trace_request("version", self.api.version()).await
            && let Some(components) = version.components
            && components
                .iter()
                .any(|component| component.name.starts_with("Podman"))
        {
            let endpoint = self.endpoint.clone();
            return SandboxError::EngineIsPodman { endpoint };
        }
        error
    }

    /// Force-removes `container`. Errors are ignored, because the container may already be removed
    /// or be removing itself.
    pub async fn remove_container(&self, container: &str) {
        let options = RemoveContainerOptions {
            force: true,
            v: true,
            link: false,
        };
        let request = self.api.remove_container(container, Some(options));
        trace_request("remove_container", request).await.ok();
    }

    pub fn map_engine_error(&self, action: &'static str) -> impl Fn(Error) -> SandboxError {
        move |error| SandboxError::EngineFailed {
            endpoint: self.endpoint.clone(),
            action,
            cause: find_root_cause(&error),
        }
    }
}

/// Awaits the Docker API `request`, and logs its `operation`, status and duration. An error's text
/// is not logged, because it can quote a registry URL.
pub async fn trace_request<T>(
    operation: &'static str,
    request: impl Future<Output = Result<T, Error>>,
) -> Result<T, Error> {
    let start_time = Instant::now();
    let result = request.await;
    debug!(
        operation,
        is_ok = result.is_ok(),
        error_status = result.as_ref().err().and_then(get_status_code),
        elapsed = ?start_time.elapsed(),
        "Docker request finished"
    );
    result
}

pub fn is_not_found(error: &Error) -> bool {
    get_status_code(error) == Some(404)
}

fn get_status_code(error: &Error) -> Option<u16> {
    match error {
        Error::DockerResponseServerError { status_code, .. } => Some(*status_code),
        _ => None,
    }
}

fn find_root_cause(error: &Error) -> String {
    let sources = std::iter::successors(error.source(), |&cause| cause.source());
    sources.last().unwrap_or(error).to_string()
}
