//! Lists environments and repositories, without their frozen cases, variables or host paths.

use axum::Json;
use axum::extract::State;
use nexa_core::digest::Digest;
use nexa_core::limits::Limits;
use nexa_core::open::program::Capability;
use nexa_engine::ops::LoadedEnvironment;
use nexa_sandbox::LauncherKind;
use schemars::JsonSchema;
use serde::Serialize;

use crate::api::Api;
use crate::state::AppState;

pub fn register_routes(api: &mut Api) {
    api.add_get(
        "/v1/environments",
        "List environments and repositories",
        list_environments,
    )
    .response_body::<EnvironmentList>();
}

#[derive(Serialize, JsonSchema)]
struct EnvironmentList {
    /// The first environment is the default.
    environments: Vec<EnvironmentSummary>,
    repositories: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct EnvironmentSummary {
    name: String,
    /// Changes whenever the environment or its packages do.
    digest: Digest,
    model: String,
    allow_model: bool,
    sandbox: LauncherKind,
    capabilities: Vec<Capability>,
    packages: Vec<String>,
    limits: Limits,
    checks: Vec<CheckSummary>,
}

#[derive(Serialize, JsonSchema)]
struct CheckSummary {
    name: String,
    cases: usize,
    /// Whether its cases are commands in a repository.
    repository: bool,
}

async fn list_environments(State(state): State<AppState>) -> Json<EnvironmentList> {
    Json(EnvironmentList {
        environments: state
            .environments
            .iter()
            .map(|(name, environment)| summarize_environment(name, environment))
            .collect(),
        repositories: state.repositories.keys().cloned().collect(),
    })
}

pub fn summarize_environment(
    name: &str,
    loaded_environment: &LoadedEnvironment,
) -> EnvironmentSummary {
    let environment = loaded_environment.environment();
    let checks = environment.checks.iter().map(|check| CheckSummary {
        name: check.name.clone(),
        cases: check.cases.len(),
        repository: check.is_repository(),
    });
    EnvironmentSummary {
        name: name.to_owned(),
        digest: loaded_environment.compute_digest(None),
        model: environment.model.clone(),
        allow_model: environment.allow_model,
        sandbox: loaded_environment.sandboxes().launcher_kind(),
        capabilities: environment.capabilities.clone(),
        packages: loaded_environment.packages().to_vec(),
        limits: environment.limits,
        checks: checks.collect(),
    }
}
