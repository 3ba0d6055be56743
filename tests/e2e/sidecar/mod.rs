//! Tests of `nexa serve`, over real HTTP.

mod builds;
mod jobs;
mod lifecycle;
mod project;
mod request_validation;
pub mod signed_in_client;

use nexa_tests::Project;
use nexa_tests::model::ScriptedModel;
use nexa_tests::sidecar::{Sidecar, compile_plan};
use serde_json::{Value, json};

use crate::build::create_project_with_model;

const BUILDS_PATH: &str = "/v1/builds";
const DOUBLE_CODE: &str = "def solve(inputs):\n    return 2 * inputs['n']\n";

/// Returns a request to build the goal `double` from `code`, or from the model if `code` is `None`.
fn create_build_request(code: Option<&str>) -> Value {
    let implementation = code.map_or("open".into(), |code| format!("python {}", json!(code)));
    let source = format!(
        r#"language "3.0" program P {{
            goal double(n: Int) -> Int {{
                intent "Twice n."
                capabilities [sandbox.exec]
                ensure checks.double
                implementation {implementation}
            }}
        }}"#
    );
    json!({"plan": compile_plan(&source)})
}

fn with_field(mut request: Value, field: &str, value: Value) -> Value {
    request[field] = value;
    request
}

fn create_environment() -> Value {
    let cases = [1, 21].map(|n| json!({"input": {"n": n}, "expected": 2 * n}));
    json!({"checks": [{"name": "checks.double", "cases": cases}]})
}

fn start_sidecar(environment: &Value, arguments: &[&str]) -> (Sidecar, Project) {
    let project = Project::new();
    project.write_json("nexa.json", environment);
    (Sidecar::start(&project, arguments), project)
}

fn start_sidecar_with_model(model: &ScriptedModel, arguments: &[&str]) -> (Sidecar, Project) {
    let project = create_project_with_model(model, create_environment());
    (Sidecar::start(&project, arguments), project)
}
