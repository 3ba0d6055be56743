//! The lifecycle of one container.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use bollard::container::{AttachContainerResults, LogOutput};
use bollard::models::ContainerCreateBody;
use bollard::query_parameters::{AttachContainerOptions, CreateContainerOptions, EventsOptions};
use futures_util::StreamExt;
use futures_util::future::{self, BoxFuture};
use nexa_core::limits::Limits;
use nexa_core::open::Target;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio_util::io::StreamReader;
use tracing::debug;

use super::engine::{Engine, is_not_found, trace_request};
use super::settings;
use crate::SandboxError;
use crate::connection::{
    SandboxHandle, ScratchMounts, SupervisorConnection, SupervisorExit, get_last_stderr_line,
};

const MAX_STDERR_BYTES: usize = 64 << 10;
const EXIT_EVENT_TIMEOUT: Duration = Duration::from_secs(10);

/// A container, which is removed in the background on drop.
pub struct Container {
    pub(super) name: String,
    pub(super) target: Target,
    engine: Engine,
    image: String,
    stderr: Arc<Mutex<Vec<u8>>>,
}

impl Container {
    /// Generates the name before creation, so that the container can be removed even if its
    /// creation times out.
    pub(super) fn with_new_name(engine: Engine, image: String, target: Target) -> Self {
        Self {
            name: format!("nexa-op-{:032x}", fastrand::u128(..)),
            target,
            engine,
            image,
            stderr: Arc::default(),
        }
    }

    pub(super) async fn launch_container(
        self,
        settings: ContainerCreateBody,
    ) -> Result<SupervisorConnection, SandboxError> {
        let attached = match self.start_attached(&settings).await {
            Ok(attached) => attached,
            Err(error) => {
                self.engine.remove_container(&self.name).await;
                return Err(self.engine.refine_error(error).await);
            }
        };
        let stderr = Arc::clone(&self.stderr);
        let chunks = attached
            .output
            .take_while(|chunk| future::ready(chunk.is_ok()));
        let stdout = chunks.filter_map(move |chunk| {
            future::ready(match chunk {
                Ok(LogOutput::StdOut { message }) => Some(io::Result::Ok(message)),
                Ok(other) => {
                    let mut stderr = stderr.lock();
                    stderr.extend_from_slice(other.as_ref());
                    stderr.truncate(MAX_STDERR_BYTES);
                    None
                }
                Err(_) => None,
            })
        });
        Ok(SupervisorConnection {
            input: attached.input,
            output: Box::pin(StreamReader::new(stdout)),
            handle: Box::new(self),
            scratch_mounts: ScratchMounts::new(),
        })
    }

    async fn start_attached(
        &self,
        settings: &ContainerCreateBody,
    ) -> Result<AttachContainerResults, SandboxError> {
        let Self { engine, name, .. } = self;
        let attach_options = AttachContainerOptions {
            stream: true,
            stdin: true,
            stdout: true,
            stderr: true,
            ..Default::default()
        };
        let create_and_attach = async {
            self.create_container(settings.clone()).await?;
            let inspect = trace_request(
                "inspect_container",
                engine.api.inspect_container(name, None),
            );
            let attach = trace_request(
                "attach_container",
                engine.api.attach_container(name, Some(attach_options)),
            );
            let (inspection, attached) = tokio::join!(inspect, attach);
            settings::verify_settings(
                settings,
                inspection.map_err(engine.map_engine_error("inspect a container"))?,
            )?;
            attached.map_err(engine.map_engine_error("attach to a container"))
        };
        let (verification, attached) =
            tokio::join!(engine.get_verified_version(), create_and_attach);
        let attached = verification.and(attached)?;
        self.start_container().await?;
        Ok(attached)
    }

    pub(super) async fn create_container(
        &self,
        settings: ContainerCreateBody,
    ) -> Result<(), SandboxError> {
        let options = CreateContainerOptions {
            name: Some(self.name.clone()),
            ..Default::default()
        };
        debug!(name = self.name, "creating a container");
        let request = self.engine.api.create_container(Some(options), settings);
        match trace_request("create_container", request).await {
            Ok(_) => Ok(()),
            Err(error) if is_not_found(&error) => Err(SandboxError::ImageMissing {
                endpoint: self.engine.endpoint.clone(),
                image: self.image.clone(),
            }),
            Err(error) => Err(self.engine.map_engine_error("create a container")(error)),
        }
    }

    pub(super) async fn start_container(&self) -> Result<(), SandboxError> {
        let request = self.engine.api.start_container(&self.name, None);
        match trace_request("start_container", request).await {
            Ok(_) => Ok(()),
            Err(error) if error.to_string().contains("executable file not found") => {
                let program = settings::get_python_program(self.target);
                Err(self.create_start_error(format!("there is no `{program}` on its PATH")))
            }
            Err(error) => Err(self.engine.map_engine_error("start a container")(error)),
        }
    }

    /// Reads the exit status from the engine's event history, because the container has removed
    /// itself and cannot be inspected.
    async fn read_exit_from_events(&self) -> Option<SupervisorExit> {
        let options = EventsOptions {
            since: Some("1".into()),
            until: None,
            filters: Some([("container".into(), vec![self.name.clone()])].into()),
        };
        let mut events = pin!(self.engine.api.events(Some(options)));
        let mut is_out_of_memory = false;
        let mut was_killed = false;
        let exit_code = loop {
            let event = events.next().await?.ok()?;
            match event.action?.as_str() {
                "oom" => is_out_of_memory = true,
                "kill" => was_killed = true,
                "die" => break event.actor?.attributes?.remove("exitCode")?,
                _ => {}
            }
        };
        debug!(name = self.name, exit_code, "the container exited");
        Some(match exit_code.as_str() {
            "137" if is_out_of_memory && !was_killed => SupervisorExit::OutOfMemory,
            "0" | "137" => SupervisorExit::Stopped(SandboxError::from_disconnect(
                "it was stopped from outside",
            )),
            _ => SupervisorExit::Crashed(get_last_stderr_line(&self.stderr.lock())),
        })
    }
}

impl SandboxHandle for Container {
    fn wait_for_exit(&mut self) -> BoxFuture<'_, SupervisorExit> {
        Box::pin(async {
            let exit = tokio::time::timeout(EXIT_EVENT_TIMEOUT, self.read_exit_from_events()).await;
            exit.ok().flatten().unwrap_or_else(|| {
                let endpoint = &self.engine.endpoint;
                let cause = format!("the Docker engine at {endpoint} closed the connection");
                SupervisorExit::Stopped(SandboxError::from_disconnect(cause))
            })
        })
    }

    fn create_start_error(&self, cause: String) -> SandboxError {
        let image = self.image.clone();
        match self.target {
            Target::Python => SandboxError::ImageUnusable { image, cause },
            Target::TypeScript => SandboxError::NodeImageUnusable { image, cause },
        }
    }

    /// The container's cgroup enforces every limit.
    fn enforce_limits(&self, _: &Limits) -> bool {
        false
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        let (engine, name) = (self.engine.clone(), self.name.clone());
        if let Ok(runtime) = Handle::try_current() {
            runtime.spawn(async move { engine.remove_container(&name).await });
        }
    }
}
