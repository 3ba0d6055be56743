//! The connection to a launched supervisor, and helpers that both launchers use.

use std::collections::BTreeMap;
use std::pin::Pin;

use futures_util::future::BoxFuture;
use nexa_core::limits::Limits;
use tokio::io::{AsyncRead, AsyncWrite};

use crate::SandboxError;
use crate::protocol::SandboxMode;

/// The supervisor's stdin and stdout, and the handle of its process or container.
pub struct SupervisorConnection {
    pub input: Pin<Box<dyn AsyncWrite + Send>>,
    pub output: Pin<Box<dyn AsyncRead + Send>>,
    pub handle: Box<dyn SandboxHandle>,
    /// The mounts that the supervisor must create because the launcher cannot.
    pub scratch_mounts: ScratchMounts,
}

/// The size in bytes of each writable tmpfs, by mount point.
pub type ScratchMounts = BTreeMap<&'static str, u64>;

/// The process or container of a supervisor. Dropping it must terminate the sandbox.
pub trait SandboxHandle: Send {
    /// Returns why the supervisor exited. It is called once, after the supervisor's stdout closes.
    fn wait_for_exit(&mut self) -> BoxFuture<'_, SupervisorExit>;

    /// Returns the error for a supervisor that exited with `cause` before it was ready.
    fn create_start_error(&self, cause: String) -> SandboxError;

    /// Applies the `limits` that the kernel does not enforce to the running case. Returns whether
    /// the case was killed for exceeding the memory limit.
    fn enforce_limits(&self, limits: &Limits) -> bool;
}

/// The reason that a supervisor's stdout closed.
pub enum SupervisorExit {
    OutOfMemory,
    /// The supervisor failed. The value is the last line of its stderr.
    Crashed(String),
    /// The sandbox was terminated externally, or the connection to it was lost.
    Stopped(SandboxError),
}

/// Returns the size of `/tmp`. It includes twice the size of a file tree, which leaves space for
/// caches and build output.
pub fn compute_scratch_bytes(limits: &Limits, mode: SandboxMode) -> u64 {
    mebibytes_to_bytes(limits.scratch_mib) + 2 * mode.tree_bytes()
}

pub fn mebibytes_to_bytes(mebibytes: u32) -> u64 {
    u64::from(mebibytes) << 20
}

/// Returns the last non-blank line of `stderr`.
pub fn get_last_stderr_line(stderr: &[u8]) -> String {
    let text = String::from_utf8_lossy(stderr);
    let last_line = text.lines().rfind(|line| !line.trim().is_empty());
    last_line.unwrap_or("it gave no reason").trim().to_owned()
}
