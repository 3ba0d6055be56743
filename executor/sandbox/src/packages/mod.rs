//! Third-party packages: parses requirements, and installs wheels or npm packages into a directory.

mod distribution;
pub mod npm;
mod pep508;
mod problem;
pub mod project;
mod requirements;
pub mod resolution;
mod wheels;

use std::fs::{Metadata, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use fs_err as fs;
use nexa_core::digest::Digest;
use serde::Serialize;

pub use problem::RequirementProblem;
pub use requirements::Requirements;
pub(crate) use wheels::install_packages;

/// The interpreter arguments that precompile packages. A sandbox mounts them read-only, so it would
/// otherwise compile them on every import.
pub(crate) const COMPILE_ARGUMENTS: [&str; 7] = [
    "-I",
    "-S",
    "-m",
    "compileall",
    "-qq",
    "--invalidation-mode",
    "unchecked-hash",
];

#[derive(Clone, Debug, Default, Serialize)]
pub struct PreparedPackages {
    pub packages: Vec<String>,
    /// This is `false` if the packages were already cached.
    pub installed: bool,
}

/// Returns the cache key of `requirements` for the interpreter digest or image `runtime`.
pub(crate) fn compute_cache_key(requirements: &Requirements, runtime: &str) -> String {
    Digest::from_value(&[requirements.digest(), runtime]).to_string()
}

/// Returns every entry below `directory`, sorted by path. Symbolic links are not followed.
pub(crate) fn list_tree(directory: &Path) -> io::Result<Vec<(PathBuf, Metadata)>> {
    let mut entries = Vec::new();
    let mut pending = vec![directory.to_owned()];
    while let Some(directory) = pending.pop() {
        for entry in fs::read_dir(directory)? {
            let entry = entry?;
            let metadata = entry.metadata()?;
            if metadata.is_dir() {
                pending.push(entry.path());
            }
            entries.push((entry.path(), metadata));
        }
    }
    entries.sort_by(|(left, _), (right, _)| left.cmp(right));
    Ok(entries)
}

/// Makes every entry below `directory` world-readable regardless of the installer's umask, because
/// the sandbox's user does not own the files.
pub(crate) fn make_readable(directory: &Path) -> io::Result<()> {
    for (path, metadata) in list_tree(directory)? {
        let is_executable = metadata.permissions().mode() & 0o100 != 0;
        let mode = if is_executable { 0o755 } else { 0o644 };
        if !metadata.is_symlink() {
            fs::set_permissions(path, Permissions::from_mode(mode))?;
        }
    }
    Ok(())
}
