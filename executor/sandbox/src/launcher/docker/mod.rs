//! The Docker launcher. A sandbox launch never pulls an image or mounts a host path.

mod container;
mod endpoint;
mod engine;
pub mod image;
mod orphans;
mod packages;
pub mod reaper;
mod settings;

use nexa_core::limits::Limits;
use nexa_core::open::Target;
use tokio::sync::OnceCell;

use self::container::Container;
use self::engine::Engine;
use crate::connection::SupervisorConnection;
use crate::protocol::{PythonInfo, SandboxMode};
use crate::{Requirements, SandboxError};

pub struct DockerLauncher {
    pub image: String,
    context: Option<String>,
    requirements: Option<Requirements>,
    engine: OnceCell<Engine>,
}

impl DockerLauncher {
    pub fn new(image: String, context: Option<String>, requirements: Option<Requirements>) -> Self {
        Self {
            image,
            context,
            requirements,
            engine: OnceCell::new(),
        }
    }

    pub async fn describe_launcher(&self) -> Result<String, SandboxError> {
        let engine = self.get_engine().await?;
        let version = engine.get_verified_version().await?;
        Ok(format!("Docker {version} at {}", engine.endpoint))
    }

    pub async fn prepare_packages(
        &self,
        requirements: &Requirements,
        python: &PythonInfo,
        target: Target,
    ) -> Result<bool, SandboxError> {
        let engine = self.get_engine().await?;
        packages::prepare_image(engine, &self.image, requirements, python, target).await
    }

    /// Performs the cancel-safe part of a launch, and returns a future for the rest, which must run
    /// to completion.
    pub async fn prepare_launch(
        &self,
        limits: Limits,
        mode: SandboxMode,
        target: Target,
    ) -> Result<
        impl Future<Output = Result<SupervisorConnection, SandboxError>> + use<>,
        SandboxError,
    > {
        let engine = self.get_engine().await?;
        let image = match &self.requirements {
            Some(requirements) => {
                packages::find_prepared_image(engine, &self.image, requirements).await?
            }
            None => self.image.clone(),
        };
        let settings = settings::create_sandbox_settings(&image, &limits, mode, target);
        Ok(Container::with_new_name(engine.clone(), image, target).launch_container(settings))
    }

    async fn get_engine(&self) -> Result<&Engine, SandboxError> {
        let connect = || async {
            let engine = Engine::connect_to_context(self.context.as_deref()).await?;
            reaper::start_reaper(self.context.as_deref());
            tokio::spawn(orphans::remove_orphaned_containers(engine.clone()));
            Ok(engine)
        };
        self.engine.get_or_try_init(connect).await
    }
}
