//! Runs untrusted Python, JavaScript and commands, with a new process for each candidate and case.
//!
//! Docker or bubblewrap launches the supervisor in `supervisor/`; the protocol is the same for
//! both. An [`Outcome`] describes the code's behaviour. A [`SandboxError`] is an infrastructure
//! error, and is no evidence about the code.

mod batch;
mod bytecode;
mod cache;
mod candidate;
mod connection;
mod error;
mod host_system;
mod launcher;
mod outcome;
mod packages;
mod pool;
mod protocol;
mod session;
mod tree;

pub use batch::{BatchCall, BatchOptions, BatchOutcome, Expression, SourceEdit};
pub use candidate::{Candidate, Function, ImportBinding, LoadedSandbox, Sandbox, Signature};
pub use error::SandboxError;
pub use host_system::HostSystem;
pub use launcher::docker::image::{DEFAULT_IMAGE, get_default_image, pin_image};
pub use launcher::docker::reaper::{clean_up_containers, enable_cleanup_on_kill};
pub use launcher::{LauncherKind, await_pending_launches};
pub use outcome::{CaseRun, ExecutionError, Outcome, RaisedException};
pub use packages::npm::{is_npm_lockfile, read_manifest};
pub use packages::project::{EditableInstallation, ProjectFiles, PythonProject, parse_toml};
pub use packages::resolution::{
    GENERATED_LOCKFILE_NAME, GENERATED_REQUIREMENTS_NAME, ResolvedPackages, needs_resolution,
};
pub use packages::{PreparedPackages, RequirementProblem, Requirements};
pub use pool::{Identity, Probe, SandboxConfig, SandboxPool};
pub use protocol::VALUE_CONVERSION_SOURCE;
pub use session::HashSeed;
pub use tree::{Command, CommandRun, FileWrite, TreeFile, TreeSandbox, get_supervisor_digest};
pub use tree::{REPORT_DIRECTORY, SUPPORT_DIRECTORY, SYMLINK_MODE, TREE_DIRECTORY};
