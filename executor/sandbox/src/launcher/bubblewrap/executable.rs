//! The `bwrap` program, and the options that depend on its version.

use std::env;
use std::path::{Path, PathBuf};

use tokio::process::Command;
use tracing::debug;

use crate::SandboxError;
use crate::connection::ScratchMounts;

/// The first version that has both `--size` and `--disable-userns`.
const FULL_FEATURED_VERSION: (u32, u32) = (0, 8);

pub struct Bubblewrap {
    pub path: PathBuf,
    version: (u32, u32),
}

impl Bubblewrap {
    pub async fn find_installed() -> Result<Self, SandboxError> {
        let path = find_on_path("bwrap".as_ref()).ok_or(SandboxError::BubblewrapMissing)?;
        let to_error = |cause| SandboxError::BubblewrapFailed {
            cause: format!("`{} --version` {cause}", path.display()),
        };
        let output = Command::new(&path).arg("--version").output().await;
        let output = output.map_err(|error| to_error(format!("failed: {error}")))?;
        let text = String::from_utf8_lossy(&output.stdout);
        let version = parse_version(&text).ok_or_else(|| to_error(format!("printed {text:?}")))?;
        debug!(?path, ?version, "found bubblewrap");
        Ok(Self { path, version })
    }

    /// Adds the options that limit the size of `mounts`, and returns the mounts that the
    /// supervisor must create because this version cannot.
    ///
    /// On every version, the supervisor's seccomp filter denies nested user namespaces.
    pub fn add_scratch_mounts(
        &self,
        command: &mut Command,
        mounts: ScratchMounts,
    ) -> ScratchMounts {
        if self.version < FULL_FEATURED_VERSION {
            // The supervisor drops both capabilities before it reads any untrusted input.
            command.args(["--cap-add", "CAP_SYS_ADMIN", "--cap-add", "CAP_SETPCAP"]);
            command.args(mounts.keys().flat_map(|path| ["--dir", path]));
            return mounts;
        }
        command.arg("--disable-userns");
        for (path, size) in mounts {
            command.args(["--size", &size.to_string(), "--tmpfs", path]);
        }
        ScratchMounts::new()
    }
}

/// Returns the file that runs as `program`, which is a path or a name on `PATH`.
pub fn resolve_program(program: &Path) -> PathBuf {
    let is_name = program.components().count() == 1;
    let found = is_name.then(|| find_on_path(program)).flatten();
    found.unwrap_or_else(|| program.to_owned())
}

/// Returns the first file called `name` in an absolute directory of `PATH`.
fn find_on_path(name: &Path) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?)
        .filter(|directory| directory.is_absolute())
        .map(|directory| directory.join(name))
        .find(|program| program.is_file())
}

/// Returns the major and minor version in `text`, which has the form `bubblewrap 0.6.1`.
fn parse_version(text: &str) -> Option<(u32, u32)> {
    let mut components = text.strip_prefix("bubblewrap ")?.trim().split('.');
    Some((
        components.next()?.parse().ok()?,
        components.next()?.parse().ok()?,
    ))
}
