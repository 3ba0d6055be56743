//! The Docker sandbox's packages: a local image that adds one layer to the pinned image.
//!
//! The root file system is read-only, so no case can modify the packages, and no mount is needed.

use std::path::{Path, PathBuf};
use std::{fs, io};

use bollard::models::ContainerConfig;
use bollard::query_parameters::{
    CommitContainerOptions, InspectImageOptions, UploadToContainerOptions,
};
use futures_util::TryStreamExt;
use nexa_core::open::Target;
use tokio_util::io::ReaderStream;

use super::container::Container;
use super::engine::{Engine, is_not_found, trace_request};
use super::{orphans, settings};
use crate::packages::{self, COMPILE_ARGUMENTS};
use crate::protocol::{PACKAGES_PATH, PythonInfo};
use crate::{Requirements, SandboxError, cache};

const REPOSITORY: &str = "nexa-packages";
const COPY_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(900);

/// Returns the id of the prepared image. The id is read from the user's cache, because a tag is
/// mutable.
pub async fn find_prepared_image(
    engine: &Engine,
    base_image: &str,
    requirements: &Requirements,
) -> Result<String, SandboxError> {
    let id = fs::read_to_string(get_image_id_path(base_image, requirements)?);
    let id = id.map_err(|_| SandboxError::PackagesMissing)?;
    let request = engine.api.inspect_image(&id, None::<InspectImageOptions>);
    match trace_request("inspect_image", request).await {
        Ok(_) => Ok(id),
        Err(error) if is_not_found(&error) => Err(SandboxError::PackagesMissing),
        Err(error) => Err(engine.map_engine_error("inspect an image")(error)),
    }
}

/// Builds the image for `requirements` unless it exists, and returns whether it built it.
pub async fn prepare_image(
    engine: &Engine,
    base_image: &str,
    requirements: &Requirements,
    python: &PythonInfo,
    target: Target,
) -> Result<bool, SandboxError> {
    if find_prepared_image(engine, base_image, requirements)
        .await
        .is_ok()
    {
        return Ok(false);
    }
    let cache_directory = cache::get_cache_directory()?;
    let image_id_path = get_image_id_path(base_image, requirements)?;
    let to_error = SandboxError::from_cache_io(&cache_directory);
    fs::create_dir_all(&cache_directory).map_err(&to_error)?;
    let staging = tempfile::tempdir_in(&cache_directory).map_err(&to_error)?;
    let directory = staging.path().join("packages");
    packages::install_packages(requirements, python, &directory).await?;
    let archive = create_archive(&directory).map_err(&to_error)?;

    let container = Container::with_new_name(engine.clone(), base_image.to_owned(), target);
    let tag = packages::compute_cache_key(requirements, base_image);
    let image = build_image(engine, &container, base_image, archive, tag).await;
    engine.remove_container(&container.name).await;
    cache::write_cache_file(&image_id_path, image?).map_err(&to_error)?;
    Ok(true)
}

async fn build_image(
    engine: &Engine,
    container: &Container,
    base_image: &str,
    archive: fs::File,
    tag: String,
) -> Result<String, SandboxError> {
    let api = engine.api.clone().with_timeout(COPY_TIMEOUT);
    let name = &container.name;
    let mut compile_settings = settings::create_python_settings(
        base_image,
        container.target,
        &[&COMPILE_ARGUMENTS[..], &[PACKAGES_PATH]].concat(),
    );
    compile_settings.user = Some("0:0".into());
    container.create_container(compile_settings).await?;

    let upload_options = UploadToContainerOptions {
        path: "/".into(),
        ..Default::default()
    };
    let chunks = ReaderStream::with_capacity(tokio::fs::File::from_std(archive), 1 << 20);
    let body = bollard::body_try_stream(chunks);
    let upload_result = trace_request(
        "upload_to_container",
        api.upload_to_container(name, Some(upload_options), body),
    )
    .await;
    upload_result.map_err(engine.map_engine_error("copy the packages into a container"))?;
    container.start_container().await?;
    let request = api.wait_container(name, None).try_collect::<Vec<_>>();
    match trace_request("wait_container", request).await {
        // The client reports a nonzero exit code as an error. Code 1 means that a file did not
        // compile, which matters only if it is imported.
        Ok(_) | Err(bollard::errors::Error::DockerContainerWaitError { code: 1, .. }) => {}
        Err(error) => return Err(engine.map_engine_error("compile the packages")(error)),
    }

    let options = CommitContainerOptions {
        container: Some(name.clone()),
        repo: Some(REPOSITORY.into()),
        tag: Some(tag),
        ..Default::default()
    };
    let image_config = ContainerConfig {
        labels: Some(orphans::create_empty_labels()),
        ..Default::default()
    };
    let image = trace_request(
        "commit_container",
        api.commit_container(options, image_config),
    )
    .await;
    Ok(image.map_err(engine.map_engine_error("save an image"))?.id)
}

fn create_archive(directory: &Path) -> io::Result<fs::File> {
    let path = directory.with_extension("tar");
    let mut builder = tar::Builder::new(fs::File::create(&path)?);
    // This mode makes every file owned by root and world-readable.
    builder.mode(tar::HeaderMode::Deterministic);
    builder.follow_symlinks(false);
    builder.append_dir_all(PACKAGES_PATH.trim_start_matches('/'), directory)?;
    builder.finish()?;
    fs::File::open(path)
}

fn get_image_id_path(
    base_image: &str,
    requirements: &Requirements,
) -> Result<PathBuf, SandboxError> {
    let key = packages::compute_cache_key(requirements, base_image);
    Ok(cache::get_cache_directory()?.join("images").join(key))
}
