//! The environment file: the model, the sandbox and the checks.

mod budget;
mod check;
mod parse;
#[cfg(test)]
mod tests;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::{Deserialize, Serialize};

use super::program::Capability;
use crate::digest::Digest;
use crate::json::lenient;
use crate::limits::Limits;
use crate::provider::Provider;
pub use budget::{Budget, BudgetError};
pub use check::{Case, CaseError, Cases, Check, OutputCase, RepositoryCase};
pub use parse::{EnvironmentError, find_check_name_spans};

/// The environment file that is looked for beside a source.
pub const FILE_NAME: &str = "nexa.json";

/// The model, the sandbox and the checks of a program.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "an object")]
pub struct Environment {
    /// The JSON Schema that an editor should use for this file. It changes nothing.
    #[serde(rename = "$schema", skip_serializing)]
    pub schema: Option<String>,
    /// A Docker image with Python, as `NAME@sha256:…` or a local id, `sha256:…`.
    /// Without one, code runs in the embedded sandbox.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<String>,
    /// The model's name, as its provider knows it.
    pub model: String,
    /// Whether that name always means the same model, so that its reviews stay valid.
    #[serde(deserialize_with = "lenient::boolean")]
    pub model_pinned: bool,
    /// Whether model requests are permitted.
    #[serde(deserialize_with = "lenient::boolean")]
    pub allow_model: bool,
    pub provider: Option<Provider>,
    /// The frozen cases that goals name with `ensure`.
    pub checks: Vec<Check>,
    /// External inputs of the results. Changing a digest makes evidence stale.
    pub dependencies: Vec<Dependency>,
    /// The capabilities that goals may request.
    pub capabilities: Vec<Capability>,
    /// The pinned Python packages or the npm lockfile that `nexa prepare` installs, as a relative path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requirements: Option<String>,
    #[serde(skip_serializing_if = "Limits::is_default")]
    pub limits: Limits,
    /// The budget of each goal. It is not part of any digest.
    #[serde(skip_serializing)]
    pub budget: Budget,
    /// The settings of `nexa harden`. They are not part of any digest.
    #[serde(skip_serializing)]
    pub harden: HardenSettings,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "an object")]
pub struct HardenSettings {
    /// The models whose code is compared with the locked code. By default, the environment's.
    pub models: Vec<HardenModel>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object")]
pub struct HardenModel {
    pub model: String,
    /// By default, the environment's provider.
    pub provider: Option<Provider>,
}

impl Default for Environment {
    fn default() -> Self {
        Self {
            schema: None,
            image: None,
            model: "unconfigured".to_owned(),
            model_pinned: false,
            allow_model: false,
            provider: None,
            checks: Vec::new(),
            dependencies: Vec::new(),
            capabilities: vec![
                Capability::RepoRead,
                Capability::SandboxExec,
                Capability::SandboxWrite,
            ],
            requirements: None,
            limits: Limits::default(),
            budget: Budget::default(),
            harden: HardenSettings::default(),
        }
    }
}

impl Environment {
    pub fn find_check(&self, name: &str) -> Option<&Check> {
        self.checks.iter().find(|check| check.name == name)
    }

    /// Returns the provider, and those of `harden.models`.
    fn list_providers(&self) -> impl Iterator<Item = &Provider> {
        let others = self.harden.models.iter().flat_map(|model| &model.provider);
        self.provider.iter().chain(others)
    }

    pub fn allows_capability(&self, capability: Capability) -> bool {
        self.capabilities.contains(&capability)
    }

    pub fn compute_digest(&self) -> Digest {
        Digest::from_value(self)
    }

    /// Returns the digest of the settings of the sandbox, which is the same on every machine.
    pub fn compute_sandbox_setting_digest(&self) -> Digest {
        Digest::from_value(&(&self.image, self.limits))
    }

    /// The JSON Schema of the file, in the draft that most editors read.
    pub fn generate_schema() -> serde_json::Value {
        SchemaSettings::draft07()
            .into_generator()
            .into_root_schema_for::<Self>()
            .to_value()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object")]
pub struct Dependency {
    pub name: String,
    /// Any text that changes when the dependency changes.
    pub digest: String,
}
