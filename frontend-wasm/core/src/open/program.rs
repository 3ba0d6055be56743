//! A program as data. Layout, comments and file names do not enter its digests.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Target;
pub use super::types::Parameter;
use super::types::{Type, TypeDefinition, Types, join_items};
use crate::digest::Digest;
use crate::json::{Json, as_text, to_canonical_without};
use crate::source::Location;

pub const LANGUAGE_VERSION: &str = "3.0";
pub const SCHEMA_VERSION: u32 = 1;

/// The input through which a goal receives the values of the goals that it depends on.
pub const DEPENDENCIES: &str = "dependencies";

/// The name of a call's result in a property.
pub const RESULT: &str = "result";

/// The prefix of the checks that can have case files.
const FILE_CHECK_PREFIX: &str = "checks.";
pub const CASE_DIRECTORY: &str = "checks";

/// Returns the paths of the JSON Lines file and the CSV file of `check`, relative to the source.
pub fn list_case_files(check: &str) -> Option<[String; 2]> {
    let name = check.strip_prefix(FILE_CHECK_PREFIX)?;
    Some(["jsonl", "csv"].map(|extension| format!("{CASE_DIRECTORY}/{name}.{extension}")))
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Program {
    pub schema_version: u32,
    pub language_version: String,
    pub name: String,
    pub parameters: Vec<Parameter>,
    pub environment: String,
    pub sandbox: String,
    pub acceptance: String,
    pub goals: Vec<Goal>,
    pub handlers: Vec<Handler>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub types: Vec<TypeDefinition>,
    #[serde(default, skip_serializing_if = "Target::is_default")]
    pub target: Target,
}

impl Program {
    pub fn compute_digest(&self) -> Digest {
        compute_digest_without_spans(self)
    }
}

/// Returns the digest of `declarations` without their spans. User data is serialised as text, so
/// none of its keys is mistaken for a span.
fn compute_digest_without_spans(declarations: &impl Serialize) -> Digest {
    Digest::from_bytes(to_canonical_without("span", declarations))
}

impl Parameter {
    /// Whether the build supplies this parameter, from the goal's `depends`.
    pub fn is_dependencies(&self) -> bool {
        self.name == DEPENDENCIES
            && matches!(
                self.ty,
                Type::Json | Type::Repository | Type::ChangeRequest | Type::Named(_)
            )
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Goal {
    pub name: String,
    pub parameters: Vec<Parameter>,
    pub return_type: Type,
    pub intent: String,
    pub stage: Stage,
    pub context: Vec<String>,
    pub capabilities: Vec<Capability>,
    /// The names after `ensure`.
    pub checks: Vec<String>,
    pub reviews: Vec<String>,
    pub depends_on: Vec<String>,
    /// Null while the goal is open.
    pub implementation: Option<Implementation>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub examples: Vec<Example>,
    /// The preconditions, as expressions over the parameters.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requires: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub properties: Vec<Property>,
    #[serde(default)]
    pub span: Location,
}

impl Goal {
    /// Returns the digest of the goal's contract, including the records that its signature
    /// references.
    pub fn compute_digest(&self, types: &Types) -> Digest {
        #[derive(Serialize)]
        struct Contract<'a> {
            #[serde(flatten)]
            goal: &'a Goal,
            #[serde(skip_serializing_if = "Vec::is_empty")]
            types: Vec<&'a TypeDefinition>,
            #[serde(skip_serializing_if = "Target::is_default")]
            target: Target,
        }
        compute_digest_without_spans(&Contract {
            goal: self,
            types: self.collect_records(types),
            target: types.target,
        })
    }

    /// Returns the records and aliases that the contract references, directly or transitively,
    /// sorted by name.
    pub fn collect_records<'a>(&self, types: &'a Types) -> Vec<&'a TypeDefinition> {
        let variables = self
            .properties
            .iter()
            .flat_map(|property| &property.variables);
        let variable_types = variables.map(|variable| &variable.ty);
        types.collect_reachable(self.list_signature_types().chain(variable_types))
    }

    /// Returns the type of each parameter, then the return type.
    pub fn list_signature_types(&self) -> impl Iterator<Item = &Type> + Clone {
        let parameters = self.parameters.iter().map(|parameter| &parameter.ty);
        parameters.chain([&self.return_type])
    }

    /// Returns the digest of the signature's types, which excludes its names and defaults.
    pub fn compute_type_digest(&self, types: &Types) -> Digest {
        let signature: Vec<&Type> = self.list_signature_types().collect();
        Digest::from_value(&(
            &signature,
            types.collect_reachable(self.list_signature_types()),
        ))
    }

    /// A function is a build goal that takes arguments. It has code, but no build value.
    pub fn is_function(&self) -> bool {
        self.stage == Stage::Build && self.list_arguments().next().is_some()
    }

    /// The parameters that a caller supplies.
    pub fn list_arguments(&self) -> impl Iterator<Item = &Parameter> + Clone {
        self.parameters
            .iter()
            .filter(|parameter| !parameter.is_dependencies())
    }

    pub fn is_open(&self) -> bool {
        self.implementation.is_none()
    }

    pub fn needs_model(&self) -> bool {
        self.is_open() || !self.reviews.is_empty()
    }

    pub fn has_capability(&self, capability: Capability) -> bool {
        self.capabilities.contains(&capability)
    }

    /// Returns the signature, such as `slug(title: String) -> String`.
    pub fn format_signature(&self) -> String {
        let parameters = join_items(&self.parameters, ", ");
        format!("{}({parameters}) -> {}", self.name, self.return_type)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    #[default]
    Build,
    Runtime,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub enum Capability {
    #[serde(rename = "repo.read")]
    RepoRead,
    #[serde(rename = "sandbox.exec")]
    SandboxExec,
    #[serde(rename = "sandbox.write")]
    SandboxWrite,
    #[serde(rename = "model.call")]
    ModelCall,
}

impl Capability {
    pub const ALL: [Self; 4] = [
        Self::RepoRead,
        Self::SandboxExec,
        Self::SandboxWrite,
        Self::ModelCall,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::RepoRead => "repo.read",
            Self::SandboxExec => "sandbox.exec",
            Self::SandboxWrite => "sandbox.write",
            Self::ModelCall => "model.call",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|capability| capability.name() == name)
    }
}

impl fmt::Display for Capability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Implementation {
    pub kind: ImplementationKind,
    /// A value's canonical JSON, or code.
    pub body: String,
}

impl Implementation {
    pub fn from_value(value: &Json) -> Self {
        Self {
            kind: ImplementationKind::Value,
            body: value.to_canonical(),
        }
    }

    pub fn from_code(target: Target, code: impl Into<String>) -> Self {
        Self {
            kind: target.get_code_kind(),
            body: code.into(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ImplementationKind {
    Value,
    Python,
    TypeScript,
}

impl ImplementationKind {
    /// Returns whether this kind is code, which runs only in a sandbox and needs `sandbox.exec`.
    pub fn is_executable(self) -> bool {
        self.get_target().is_some()
    }

    /// Returns the language of code, or `None` for a value.
    pub fn get_target(self) -> Option<Target> {
        match self {
            Self::Python => Some(Target::Python),
            Self::TypeScript => Some(Target::TypeScript),
            Self::Value => None,
        }
    }
}

/// A case that the model may see.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Example {
    #[serde(rename = "input_json", with = "as_text")]
    #[schemars(with = "String")]
    pub input: Json,
    pub expected: Expected,
}

/// An expression that must be true for every valid input.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Property {
    /// If there is none, the expression is over the goal's parameters and `result`.
    pub variables: Vec<Parameter>,
    pub expression: String,
}

/// The expected outcome of a call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Expected {
    #[serde(rename = "returns_json", with = "as_text")]
    #[schemars(with = "String")]
    Returns(Json),
    /// The name of an exception's class.
    Raises(String),
}

/// Resolves a runtime goal when an event arrives, and proposes its patch for approval.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Handler {
    pub event: String,
    pub parameter: String,
    pub goal: String,
    pub result: String,
    pub repository: String,
    #[serde(default)]
    pub span: Location,
}
