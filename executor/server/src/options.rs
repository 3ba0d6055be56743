//! The sidecar's startup options.

use std::path::PathBuf;

use nexa_engine::ops::{Budget, EnvironmentFile};

pub struct Options {
    pub address: Address,
    /// The first environment is the default.
    pub environments: Vec<EnvironmentFile>,
    /// Whether the operator named the environments. Otherwise a source uses the file beside it.
    pub has_named_environments: bool,
    pub repositories: Vec<PathBuf>,
    /// The permissions of clients' agent programs in the working directory.
    pub agent_permissions: nexa_agent::Permissions,
    pub state: PathBuf,
    pub allowed_origins: Vec<String>,
    pub docker_context: Option<String>,
    /// The maximum budget of one request.
    pub budget: Budget,
}

#[derive(Clone)]
pub enum Address {
    /// A loopback TCP port. Zero selects a free port.
    Port(u16),
    Socket(PathBuf),
}
