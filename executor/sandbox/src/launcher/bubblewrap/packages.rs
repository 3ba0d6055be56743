//! The embedded sandbox's packages: a cache directory that is mounted read-only.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use nexa_core::digest::Digest;
use tokio::process::Command;
use tracing::debug;

use super::interpreter::Interpreter;
use crate::packages::{self, COMPILE_ARGUMENTS};
use crate::protocol::PythonInfo;
use crate::{Requirements, SandboxError, cache};

const PACKAGES_DIRECTORY_NAME: &str = "packages";
const FINGERPRINT_FILE_NAME: &str = "fingerprint";

/// Returns the package directory for `requirements`, after verifying its fingerprint.
pub fn find_prepared_packages(
    requirements: &Requirements,
    interpreter: &Interpreter,
) -> Result<PathBuf, SandboxError> {
    let install_directory = get_install_directory(requirements, interpreter)?;
    let fingerprint = fs::read_to_string(install_directory.join(FINGERPRINT_FILE_NAME));
    let fingerprint = fingerprint.map_err(|_| SandboxError::PackagesMissing)?;
    let directory = install_directory.join(PACKAGES_DIRECTORY_NAME);
    if compute_fingerprint(&directory).ok() != Some(fingerprint) {
        return Err(SandboxError::PackagesChanged);
    }
    Ok(directory)
}

/// Installs `requirements` unless they are cached, and returns whether it installed them.
pub async fn prepare_packages(
    requirements: &Requirements,
    interpreter: &Interpreter,
    python: &PythonInfo,
) -> Result<bool, SandboxError> {
    if find_prepared_packages(requirements, interpreter).is_ok() {
        return Ok(false);
    }
    let install_directory = get_install_directory(requirements, interpreter)?;
    let to_error = SandboxError::from_cache_io(&install_directory);
    let parent_directory = nexa_fs::get_parent_directory(&install_directory);
    fs::create_dir_all(parent_directory).map_err(&to_error)?;
    let staging = tempfile::tempdir_in(parent_directory).map_err(&to_error)?;
    let directory = staging.path().join(PACKAGES_DIRECTORY_NAME);
    packages::install_packages(requirements, python, &directory).await?;
    // Compilation executes no package code. A file that does not compile raises an error on import.
    let mut compile_command = Command::new(&interpreter.path);
    compile_command.args(COMPILE_ARGUMENTS).arg(&directory);
    let output = compile_command
        .kill_on_drop(true)
        .output()
        .await
        .map_err(&to_error)?;
    debug!(exit_code = output.status.code(), "compiled the packages");
    write_fingerprint(staging.path()).map_err(&to_error)?;

    // A concurrent `nexa prepare` may have finished first, and a build may be using its directory.
    if find_prepared_packages(requirements, interpreter).is_err() {
        if let Err(error) = fs::remove_dir_all(&install_directory) {
            debug!(path = ?install_directory, %error, "removed no previous installation");
        }
        fs::rename(staging.path(), &install_directory).map_err(&to_error)?;
    }
    Ok(true)
}

fn write_fingerprint(install_directory: &Path) -> io::Result<()> {
    fs::set_permissions(install_directory, Permissions::from_mode(0o755))?;
    packages::make_readable(install_directory)?;
    fs::write(
        install_directory.join(FINGERPRINT_FILE_NAME),
        compute_fingerprint(&install_directory.join(PACKAGES_DIRECTORY_NAME))?,
    )
}

fn get_install_directory(
    requirements: &Requirements,
    interpreter: &Interpreter,
) -> Result<PathBuf, SandboxError> {
    let mut cache_directory = cache::get_cache_directory()?;
    // Root's sandbox runs as `nobody`, who usually cannot enter root's home directory.
    let is_private = |directory: &Path| {
        directory
            .metadata()
            .is_ok_and(|metadata| metadata.mode() & 0o001 == 0)
    };
    if super::is_root() && cache_directory.ancestors().any(is_private) {
        cache_directory = "/var/cache/nexa/v1".into();
    }
    let key = packages::compute_cache_key(requirements, &interpreter.digest.to_string());
    Ok(cache_directory.join("packages").join(key))
}

fn compute_fingerprint(directory: &Path) -> io::Result<String> {
    let mut stamps = String::new();
    for (path, metadata) in packages::list_tree(directory)? {
        stamps +=
            &cache::compute_file_stamp(path.strip_prefix(directory).unwrap_or(&path), &metadata);
    }
    Ok(Digest::from_bytes(stamps).to_string())
}
