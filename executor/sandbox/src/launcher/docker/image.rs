//! Pins an image for a new project. Builds never call this module, so they never pull.

use std::time::Duration;

use bollard::query_parameters::{CreateImageOptions, InspectImageOptions};
use futures_util::TryStreamExt;
use nexa_core::open::Target;
use tracing::info;

use super::engine::{Engine, is_not_found, trace_request};
use crate::SandboxError;

pub const DEFAULT_IMAGE: &str = "python:3.14-slim";
const PULL_TIMEOUT: Duration = Duration::from_secs(600);

/// Returns the name of the image that a new project for `target` pins.
pub fn get_default_image(target: Target) -> &'static str {
    match target {
        Target::Python => DEFAULT_IMAGE,
        // The slim variant has no Python, which the supervisor needs.
        Target::TypeScript => "node:26",
    }
}

/// Returns an immutable reference to the image `name` on the current engine: its repository
/// digest, or its id if it has none. Calls `on_pull` and pulls the image if the engine lacks it.
pub async fn pin_image(name: &str, on_pull: impl FnOnce()) -> Result<String, SandboxError> {
    let engine = Engine::connect_to_context(None).await?;
    let inspect_image = || {
        let request = engine.api.inspect_image(name, None::<InspectImageOptions>);
        trace_request("inspect_image", request)
    };
    let mut inspection = inspect_image().await;
    if inspection.as_ref().is_err_and(is_not_found) {
        on_pull();
        pull_image(&engine, name).await?;
        inspection = inspect_image().await;
    }
    let image = inspection.map_err(engine.map_engine_error("inspect an image"))?;
    let repository_digest = image.repo_digests.into_iter().flatten().next();
    repository_digest
        .or(image.id)
        .ok_or_else(|| SandboxError::ImageMissing {
            endpoint: engine.endpoint.clone(),
            image: name.to_owned(),
        })
}

async fn pull_image(engine: &Engine, name: &str) -> Result<(), SandboxError> {
    // Without a tag or digest, the engine would pull every tag of the repository.
    let has_version = name
        .rsplit('/')
        .next()
        .is_some_and(|last| last.contains(':'));
    let options = CreateImageOptions {
        from_image: Some(name.to_owned()),
        tag: (!has_version).then(|| "latest".to_owned()),
        ..Default::default()
    };
    info!(image = name, "pulling an image");
    let api = engine.api.clone().with_timeout(PULL_TIMEOUT);
    let progress = api.create_image(Some(options), None, None);
    let result = trace_request("create_image", progress.try_for_each(async |_| Ok(()))).await;
    result.map_err(engine.map_engine_error("pull the image"))
}
