//! Loads an environment: its model client, sandbox pool and packages.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use nexa_core::digest::Digest;
use nexa_core::error::Failure;
use nexa_core::open::CheckedProgram;
use nexa_core::open::case_files::bind_checks;
use nexa_core::open::environment::{Check, Environment, FILE_NAME, HardenModel};
use nexa_core::open::lock::AcceptanceSettings;
use nexa_core::open::program::Goal;
use nexa_core::open::types::Types;
use nexa_model::{Client, Endpoint, ModelError, ProcessVariables};
use nexa_sandbox::{Requirements, SandboxConfig, SandboxPool};

use crate::case_files::read_case_file;
use crate::error::EngineError;
use crate::patch::testing::runner::has_node_command;
use nexa_fs::user_file::{read_bytes, read_text};

/// An environment, and the file that it came from.
#[derive(Clone, Default)]
pub struct EnvironmentFile {
    /// `None` for the defaults.
    pub path: Option<PathBuf>,
    pub environment: Environment,
}

impl EnvironmentFile {
    /// Loads `explicit_path`, or else `nexa.json` in the directory of `source`, or else the
    /// defaults.
    pub fn load_for_source(explicit_path: Option<&Path>, source: &Path) -> Result<Self, Failure> {
        let default_path = Self::get_default_path(source);
        let (path, parse): (_, fn(&str) -> _) = match explicit_path {
            Some(path) => (path, Environment::parse),
            // The user did not name this file, and it may come from an untrusted repository.
            None if default_path.exists() => (&default_path, Environment::parse_discovered),
            None => return Ok(Self::default()),
        };
        let environment = parse(&read_text(path)?);
        let environment =
            environment.map_err(|error| Failure::from(error).with_context(path.display()))?;
        Ok(Self {
            path: Some(path.to_owned()),
            environment,
        })
    }

    pub fn get_default_path(source: &Path) -> PathBuf {
        source.with_file_name(FILE_NAME)
    }

    pub fn get_requirements_path(&self) -> Option<PathBuf> {
        Some(
            self.get_directory()
                .join(self.environment.requirements.as_ref()?),
        )
    }

    /// Returns the base directory of the environment's relative paths.
    pub fn get_directory(&self) -> &Path {
        self.path
            .as_deref()
            .and_then(Path::parent)
            .unwrap_or(Path::new(""))
    }
}

/// An environment with its model client and sandbox pool. Creating one starts no process, opens no
/// connection and reads no key.
#[derive(Clone)]
pub struct LoadedEnvironment {
    environment: Arc<Environment>,
    checks: Arc<CheckIndex>,
    /// The digest of the environment and its packages.
    digest: Digest,
    /// The error is reported only when a request is needed.
    endpoint: Result<Endpoint, Failure>,
    client: Option<Client>,
    requirements: Option<Requirements>,
    sandboxes: SandboxPool,
    path: Option<PathBuf>,
    /// The environment file, the case files and the recording, which no model may read.
    files: Vec<PathBuf>,
}

/// Maps the name of a check to its index and its lazily computed digest.
type CheckIndex = HashMap<String, (usize, OnceLock<Digest>)>;

impl LoadedEnvironment {
    pub fn new(file: EnvironmentFile, docker_context: Option<String>) -> Result<Self, Failure> {
        let (directory, environment) = (file.get_directory(), &file.environment);
        let requirements = match file.get_requirements_path() {
            Some(path) => {
                let requirements = Requirements::from_file(&path, &read_bytes(&path)?);
                Some(
                    requirements
                        .map_err(|error| Failure::from(error).with_context(path.display()))?,
                )
            }
            None => None,
        };
        let provider = environment.provider.as_ref();
        let endpoint = provider.map(|provider| {
            Endpoint::from_provider(provider, directory, Arc::new(ProcessVariables))
        });
        let endpoint = match endpoint {
            Some(Err(unset @ ModelError::EndpointUnset { .. })) => Err(unset.into()),
            Some(endpoint) => Ok(endpoint?),
            None => Err(EngineError::NoProvider.into()),
        };
        Ok(Self {
            digest: compute_environment_digest(environment, requirements.as_ref()),
            checks: index_checks(environment),
            client: endpoint.clone().ok().map(Client::new),
            endpoint,
            sandboxes: SandboxPool::new(SandboxConfig {
                image: environment.image.clone(),
                docker_context,
                limits: environment.limits,
                requirements: requirements.clone(),
                has_node: has_node_command(environment)
                    || file
                        .get_requirements_path()
                        .is_some_and(|path| nexa_sandbox::is_npm_lockfile(&path)),
            }),
            requirements,
            environment: Arc::new(file.environment),
            files: file.path.iter().cloned().collect(),
            path: file.path,
        })
    }

    /// Writes every model reply to `path`, for the `fixture` protocol to replay.
    pub fn with_recording(mut self, path: PathBuf) -> Result<Self, Failure> {
        self.files.push(path.clone());
        self.client = self
            .client
            .map(|client| client.with_recording(path))
            .transpose()?;
        Ok(self)
    }

    /// Returns this environment with another model, and with that model's provider if it has one.
    pub(crate) fn with_model(&self, model: &HardenModel) -> Self {
        let mut selected = self.clone();
        let environment = Arc::make_mut(&mut selected.environment);
        environment.model.clone_from(&model.model);
        if let Some(provider) = &model.provider {
            environment.provider = Some(provider.clone());
            let directory = self
                .path
                .as_deref()
                .and_then(Path::parent)
                .unwrap_or(Path::new(""));
            selected.endpoint =
                Endpoint::from_provider(provider, directory, Arc::new(ProcessVariables))
                    .map_err(Failure::from);
            selected.client = selected.endpoint.clone().ok().map(Client::new);
        }
        selected
    }

    /// Adds a client's `checks`. Cases of an existing check are appended to the operator's, and run
    /// with the operator's settings.
    pub fn with_checks(&self, checks: Vec<Check>) -> Result<Self, Failure> {
        if checks.is_empty() {
            return Ok(self.clone());
        }
        let mut environment = Environment::clone(&self.environment);
        for check in checks {
            let existing = self.checks.get(&check.name).map(|(index, _)| *index);
            let reject = |what| {
                Err(EngineError::CheckRefused {
                    name: check.name.clone(),
                    what,
                }
                .into())
            };
            if !check.limits.is_empty() {
                return reject("set limits");
            }
            match existing.and_then(|index| environment.checks.get_mut(index)) {
                Some(existing)
                    if check.tolerance.is_some() && check.tolerance != existing.tolerance =>
                {
                    return reject("change the operator's tolerance");
                }
                Some(existing) => {
                    existing.cases.extend(check.cases);
                    existing.out_of_domain.extend(check.out_of_domain);
                }
                None => environment.checks.push(check),
            }
        }
        environment.validate_rules()?;
        Ok(Self {
            digest: compute_environment_digest(&environment, self.requirements.as_ref()),
            checks: index_checks(&environment),
            environment: Arc::new(environment),
            ..self.clone()
        })
    }

    /// Adds the cases in the case files beside `source_file` to the checks of `program`. The
    /// environment's digest is unchanged, since evidence has the digest of each check.
    pub(crate) fn with_program_cases(
        self,
        program: &CheckedProgram,
        source_file: Option<&Path>,
    ) -> Result<Self, Failure> {
        self.with_goal_cases(&program.goals, program.types(), source_file)
    }

    /// Like [`Self::with_program_cases`], for the checks of `goals` only.
    pub(crate) fn with_goal_cases(
        mut self,
        goals: &[Goal],
        types: &Types,
        source_file: Option<&Path>,
    ) -> Result<Self, Failure> {
        let find_file = |name: &str| read_case_file(source_file?, name);
        let checks = bind_checks(|name| self.find_check(name), goals, types, &find_file)?;
        if checks.is_empty() {
            return Ok(self);
        }
        let environment = Arc::make_mut(&mut self.environment);
        for check in checks {
            self.files.extend(check.files.iter().map(PathBuf::from));
            let index = self.checks.get(&check.name).map(|(index, _)| *index);
            match index.and_then(|index| environment.checks.get_mut(index)) {
                Some(existing) => *existing = check,
                None => environment.checks.push(check),
            }
        }
        self.checks = index_checks(environment);
        Ok(self)
    }

    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    pub(crate) fn find_check(&self, name: &str) -> Option<&Check> {
        self.environment.checks.get(self.checks.get(name)?.0)
    }

    /// Returns the cached digest of `check`, which must belong to this environment.
    pub(crate) fn get_check_digest(&self, check: &Check) -> Digest {
        let entry = self.checks.get(&check.name);
        entry.map_or_else(
            || check.compute_digest(),
            |(_, digest)| *digest.get_or_init(|| check.compute_digest()),
        )
    }

    /// Returns the digest of the environment combined with the digest of the model `endpoint`.
    pub fn compute_digest(&self, endpoint: Option<Digest>) -> Digest {
        Digest::from_value(&(self.digest, endpoint))
    }

    pub fn endpoint(&self) -> Result<&Endpoint, Failure> {
        self.endpoint.as_ref().map_err(Failure::clone)
    }

    /// Returns the model client. Fails unless the environment allows a model and has an endpoint.
    pub fn require_model(&self) -> Result<&Client, Failure> {
        if self.environment.provider.is_some() && !self.environment.allow_model {
            return Err(EngineError::ModelNotAllowed.into());
        }
        self.endpoint()?;
        self.client
            .as_ref()
            .ok_or_else(|| EngineError::NoProvider.into())
    }

    /// Whether the model's replies come from a recording.
    pub fn is_replaying(&self) -> bool {
        self.endpoint.as_ref().is_ok_and(Endpoint::is_fixture)
    }

    /// Returns the path of the environment file, if there is one, and its checks.
    pub fn list_declared_checks(&self) -> Option<(&Path, &[Check])> {
        Some((self.path.as_deref()?, &self.environment.checks))
    }

    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    pub fn sandboxes(&self) -> &SandboxPool {
        &self.sandboxes
    }

    /// Returns the pinned packages, as `name==version` with any environment marker.
    pub fn packages(&self) -> &[String] {
        self.requirements.as_ref().map_or(&[], Requirements::pins)
    }
}

impl AcceptanceSettings for LoadedEnvironment {
    fn find_check_with_digest(&self, name: &str) -> Option<(&Check, Digest)> {
        let check = self.find_check(name)?;
        Some((check, self.get_check_digest(check)))
    }

    fn compute_sandbox_setting_digest(&self) -> Digest {
        self.environment.compute_sandbox_setting_digest()
    }

    fn get_packages_digest(&self) -> Option<&str> {
        self.requirements.as_ref().map(Requirements::digest)
    }
}

fn index_checks(environment: &Environment) -> Arc<CheckIndex> {
    let entry = |(index, check): (usize, &Check)| (check.name.clone(), (index, OnceLock::new()));
    Arc::new(environment.checks.iter().enumerate().map(entry).collect())
}

fn compute_environment_digest(
    environment: &Environment,
    requirements: Option<&Requirements>,
) -> Digest {
    Digest::from_value(&(
        environment.compute_digest(),
        requirements.map(Requirements::digest),
    ))
}
