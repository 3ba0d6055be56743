//! The state that all routes share.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use nexa_core::error::Failure;
use nexa_engine::ops::{
    Budget, Engine, EnvironmentFile, LoadedEnvironment, OperationContext, OperationOptions,
};

use crate::agents::Agents;
use crate::error::{ApiError, RequestError};
use crate::jobs::{JobIndex, Jobs};
use crate::middleware::AccessPolicy;
use crate::project::ProjectPath;
use crate::{Options, ServeError};

#[derive(Clone)]
pub struct AppState {
    pub environments: Arc<IndexMap<String, LoadedEnvironment>>,
    pub repositories: Arc<IndexMap<String, PathBuf>>,
    pub agents: Arc<Agents>,
    pub engine: Engine,
    pub jobs: Jobs,
    pub job_index: Arc<JobIndex>,
    pub access_policy: Arc<AccessPolicy>,
    budget: Budget,
    has_named_environments: bool,
    docker_context: Option<String>,
}

impl AppState {
    pub fn new(
        options: Options,
        access_policy: AccessPolicy,
        archive_directory: &Path,
    ) -> Result<Self, Failure> {
        options.budget.validate_ranges()?;
        let (mut environments, mut repositories) = (IndexMap::new(), IndexMap::new());
        for file in options.environments {
            let name = get_display_name(file.path.as_deref().and_then(Path::file_stem));
            let environment = LoadedEnvironment::new(file, options.docker_context.clone())?;
            insert_unique(&mut environments, "environments", name, environment)?;
        }
        for path in options.repositories {
            let root = path.canonicalize().ok().filter(|root| root.is_dir());
            let root = root.ok_or(ServeError::Repository(path))?;
            let name = get_display_name(root.file_name());
            insert_unique(&mut repositories, "repositories", name, root)?;
        }
        let jobs = Jobs::new(archive_directory);
        Ok(Self {
            environments: environments.into(),
            repositories: repositories.into(),
            agents: Agents::new(options.agent_permissions)?.into(),
            engine: Engine::open(&options.state)?,
            job_index: JobIndex::new(jobs.clone()).into(),
            jobs,
            access_policy: access_policy.into(),
            budget: options.budget,
            has_named_environments: options.has_named_environments,
            docker_context: options.docker_context,
        })
    }

    /// Returns the environment called `name`, or the first if `name` is `None`.
    pub fn get_environment(&self, name: Option<&str>) -> Result<&LoadedEnvironment, RequestError> {
        find_by_name(&self.environments, "environment", name)
    }

    /// Returns `name`, or else the name of the first environment.
    pub fn get_environment_name<'a>(&'a self, name: Option<&'a str>) -> &'a str {
        let first_name = self.environments.keys().next().map(String::as_str);
        name.or(first_name).unwrap_or_default()
    }

    /// Returns the environment called `name`. Unless the operator named the environments, a `source`
    /// gets the current content of the file beside it, as it does from `nexa build`.
    pub fn load_environment(
        &self,
        name: Option<&str>,
        source: Option<&ProjectPath>,
    ) -> Result<LoadedEnvironment, Failure> {
        let configured = self.get_environment(name)?;
        match source.filter(|_| !self.has_named_environments) {
            Some(source) => {
                let file = EnvironmentFile::load_for_source(None, source.as_path())?;
                LoadedEnvironment::new(file, self.docker_context.clone())
            }
            None => Ok(configured.clone()),
        }
    }

    /// Returns the context of a client's request for `goal_count` goals: the named environment, and
    /// the operator's budget lowered to `client_budget`. Every operation starts from this.
    pub fn create_context(
        &self,
        environment_name: Option<&str>,
        client_budget: Budget,
        goal_count: usize,
    ) -> Result<OperationContext, ApiError> {
        let environment = self.get_environment(environment_name)?.clone();
        self.create_context_for(environment, client_budget, goal_count)
    }

    /// Like [`Self::create_context`], for an `environment` that is already loaded.
    pub fn create_context_for(
        &self,
        environment: LoadedEnvironment,
        client_budget: Budget,
        goal_count: usize,
    ) -> Result<OperationContext, ApiError> {
        let budget = environment.apply_client_budget(self.budget, client_budget, goal_count)?;
        Ok(OperationContext {
            environment,
            options: OperationOptions {
                budget,
                ..OperationOptions::default()
            },
        })
    }

    /// Returns the files of every environment, which no model may read.
    pub fn list_environment_files(&self) -> Vec<PathBuf> {
        let environments = self.environments.values();
        environments
            .flat_map(LoadedEnvironment::files)
            .cloned()
            .collect()
    }

    pub fn prewarm_sandboxes(&self, count: usize) {
        for environment in self.environments.values() {
            environment.sandboxes().set_warm_count(count);
        }
    }
}

fn get_display_name(component: Option<&OsStr>) -> String {
    component.map_or("default".into(), |component| {
        component.to_string_lossy().into()
    })
}

fn insert_unique<T>(
    items: &mut IndexMap<String, T>,
    kind: &'static str,
    name: String,
    item: T,
) -> Result<(), ServeError> {
    match items.insert(name.clone(), item) {
        None => Ok(()),
        Some(_) => Err(ServeError::DuplicateName { kind, name }),
    }
}

/// Returns the item called `name`, or the first if `name` is `None`.
pub fn find_by_name<'a, T>(
    items: &'a IndexMap<String, T>,
    kind: &'static str,
    name: Option<&str>,
) -> Result<&'a T, RequestError> {
    let item = name.map_or(items.values().next(), |name| items.get(name));
    item.ok_or_else(|| RequestError::UnknownName {
        kind,
        name: name.unwrap_or_default().to_owned(),
        available_names: items.keys().cloned().collect(),
    })
}
