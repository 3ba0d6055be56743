//! Checks the prerequisites of a build. It starts one sandbox, and sends no model request.

use std::path::Path;

use nexa_core::error::{ErrorCode, Failure};
use nexa_core::open::{CheckedProgram, Target};
use nexa_sandbox::{Candidate, Outcome};
use nexa_store::{HmacKey, Store};
use serde::Serialize;

use crate::environment::{EnvironmentFile, LoadedEnvironment};
use crate::error::EngineError;
use crate::verify::plan::collect_requirements;

pub struct DoctorInput<'a> {
    pub environment: Result<EnvironmentFile, Failure>,
    pub docker_context: Option<String>,
    pub program: Option<Result<CheckedProgram, Failure>>,
    pub state: &'a Path,
}

#[derive(Serialize)]
pub struct DoctorFinding {
    pub subject: &'static str,
    /// A description of the subject, if its check passed.
    pub detail: String,
    pub failure: Option<Failure>,
}

pub async fn run_diagnostics(request: DoctorInput<'_>) -> Vec<DoctorFinding> {
    let mut findings = Vec::new();
    let mut add_finding = |subject, result: Result<String, Failure>| {
        let failure = result.as_ref().err().cloned();
        findings.push(DoctorFinding {
            subject,
            detail: result.unwrap_or_default(),
            failure,
        });
    };
    add_finding("store", check_store(request.state));
    let loaded_environment = request.environment.and_then(|file| {
        let name = file
            .path
            .as_ref()
            .map_or("none, so the defaults apply".into(), |path| {
                path.display().to_string()
            });
        Ok((name, LoadedEnvironment::new(file, request.docker_context)?))
    });
    add_finding(
        "environment",
        loaded_environment.clone().map(|(name, _)| name),
    );
    if let Ok((_, loaded_environment)) = loaded_environment {
        let program = request
            .program
            .as_ref()
            .and_then(|result| result.as_ref().ok());
        if let Some(checked) = request.program.clone() {
            add_finding(
                "program",
                checked.and_then(|program| check_program(&program, &loaded_environment)),
            );
        }
        let target = program.map(|program| program.target).unwrap_or_default();
        add_finding("sandbox", check_sandbox(&loaded_environment, target).await);
        add_finding("model", check_model(&loaded_environment, program));
    }
    findings
}

fn check_store(path: &Path) -> Result<String, Failure> {
    let key = HmacKey::load_user_key()?;
    if !path.exists() {
        return Ok(format!(
            "{} will be created by the first build",
            path.display()
        ));
    }
    Store::open_with_key(path, key)?;
    Ok(path.display().to_string())
}

fn check_program(
    program: &CheckedProgram,
    loaded_environment: &LoadedEnvironment,
) -> Result<String, Failure> {
    for goal in &program.goals {
        let requirements = collect_requirements(goal, loaded_environment);
        requirements.map_err(|error| Failure::from(error).with_context(&goal.name))?;
    }
    Ok(format!(
        "the environment has every check and capability of `{}`",
        program.name
    ))
}

async fn check_sandbox(
    loaded_environment: &LoadedEnvironment,
    target: Target,
) -> Result<String, Failure> {
    let sandboxes = loaded_environment.sandboxes().with_target(target);
    let mut candidate = Candidate::from_source(match target {
        Target::Python => "def solve(inputs): return None",
        Target::TypeScript => "function solve() { return null; }",
    });
    candidate.main.signature.name = "solve".to_owned();
    let run_case = async {
        sandboxes
            .start_sandbox()
            .await?
            .load_candidate(&candidate)
            .run_case("{}")
            .await
    };
    let (probe, run) = tokio::join!(sandboxes.probe_sandbox(), run_case);
    let (probe, run) = (probe?, run?);
    match run.outcome {
        Outcome::Returned(_) => {
            let node = probe
                .node
                .map(|version| format!(", Node.js {version}"))
                .unwrap_or_default();
            Ok(format!(
                "{}: {}, Python {}{node}",
                probe.launcher, probe.description, probe.python
            ))
        }
        Outcome::Raised(raised) => Err(Failure::new(
            ErrorCode::ExecutorUnavailable,
            raised.traceback,
        )),
        Outcome::Failed(fault) => Err(fault.into()),
    }
}

fn check_model(
    loaded_environment: &LoadedEnvironment,
    program: Option<&CheckedProgram>,
) -> Result<String, Failure> {
    let environment = loaded_environment.environment();
    let is_needed =
        program.is_some_and(|program| program.goals.iter().any(|goal| goal.needs_model()));
    if !is_needed && !environment.allow_model {
        let hint = Failure::from(EngineError::NoProvider)
            .hint
            .unwrap_or_default();
        return Ok(format!(
            "none, so every goal needs an `implementation`; to use a model, {hint}"
        ));
    }
    loaded_environment.require_model()?;
    let endpoint = loaded_environment.endpoint()?;
    endpoint.check_key()?;
    let location = endpoint.url().unwrap_or("a recording");
    Ok(format!(
        "{} from {location} (no request was sent)",
        environment.model
    ))
}
