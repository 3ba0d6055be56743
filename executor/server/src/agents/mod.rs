//! The permissions of agent programs, and the registry of their operators.

mod remote;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Weak};

use nexa_agent::{Host, Permissions};
use nexa_core::error::Failure;
use parking_lot::Mutex;

pub use self::remote::{AgentEvent, RemoteOperator};
use crate::error::RequestError;
use crate::jobs::Job;

/// The environment variables that a program's subprocesses inherit. None contains a secret.
const INHERITED_VARIABLES: [&str; 4] = ["PATH", "HOME", "LANG", "TMPDIR"];

pub struct Agents {
    working_directory: PathBuf,
    permissions: Permissions,
    operators: Mutex<HashMap<String, Weak<RemoteOperator>>>,
}

impl Agents {
    pub fn new(permissions: Permissions) -> Result<Self, Failure> {
        let working_directory =
            fs_err::canonicalize(".").map_err(RequestError::from_internal_error)?;
        Ok(Self {
            working_directory,
            permissions,
            operators: Mutex::default(),
        })
    }

    /// Creates the host of `job`, which times out at the Unix time `deadline`.
    pub fn create_host(&self, job: &Job, deadline: f64) -> Host {
        let operator = Arc::new(RemoteOperator::new(job.clone(), deadline));
        let mut operators = self.operators.lock();
        operators.retain(|_, operator| operator.strong_count() > 0);
        operators.insert(job.id().to_owned(), Arc::downgrade(&operator));
        let variables = INHERITED_VARIABLES
            .into_iter()
            .filter_map(|name| Some((name.to_owned(), std::env::var(name).ok()?)));
        Host {
            working_directory: self.working_directory.clone(),
            variables: variables.collect(),
            permissions: self.permissions.clone(),
            operator,
        }
    }

    pub fn find_operator(&self, id: &str) -> Option<Arc<RemoteOperator>> {
        self.operators.lock().get(id)?.upgrade()
    }
}
