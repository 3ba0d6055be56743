//! `.nxintent` files: natural-language scenarios that are run against a program's agents.

mod glossary;
mod parse;
mod terms;
mod tokenizer;

use std::collections::{HashMap, HashSet};

use std::path::{Path, PathBuf};

use nexa_core::error::{Coded, ErrorCode, Failure};
use nexa_model::Message;
use serde::Serialize;
use tokio_util::sync::CancellationToken;
use tracing::{debug, info};

use self::glossary::Glossary;
use self::terms::OutputChecker;
use crate::{Agent, AgentError, Interpreter, Scope};

const EXTENSION: &str = "nxintent";

#[derive(Debug, Default)]
pub struct IntentFile {
    glossary: Glossary,
    features: Vec<Feature>,
}

#[derive(Debug, PartialEq)]
struct Feature {
    id: String,
    name: String,
    scenarios: Vec<Scenario>,
}

#[derive(Debug, PartialEq)]
struct Scenario {
    name: String,
    steps: Vec<Step>,
}

#[derive(Debug, PartialEq)]
enum Step {
    When(String),
    Check { line: usize, text: String },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckStatus {
    Pass,
    Fail,
    /// The check could not be run, which does not count as a pass.
    Skip,
    Error,
}

/// A check's verdict, and the reason unless it passed.
type StepResult = (CheckStatus, String);

#[derive(Debug, Serialize)]
pub struct FeatureReport {
    pub id: String,
    pub name: String,
    pub agent: Option<String>,
    pub passed: bool,
    pub scenarios: Vec<ScenarioReport>,
}

#[derive(Debug, Serialize)]
pub struct ScenarioReport {
    pub name: String,
    pub passed: bool,
    /// The agent's last output.
    pub output: Option<String>,
    pub checks: Vec<CheckReport>,
}

#[derive(Debug, Serialize)]
pub struct CheckReport {
    pub line: usize,
    pub check: String,
    pub verdict: CheckStatus,
    pub detail: String,
}

#[derive(Debug, Serialize)]
pub struct Coverage {
    pub id: String,
    pub annotated: bool,
}

impl IntentFile {
    /// Finds the intent file for `source`: the one with the same stem, or else the only one in its
    /// directory, or else the only one in the parent directory.
    pub fn find_for_source(source: &Path) -> Result<PathBuf, Failure> {
        let same_stem_path = source.with_extension(EXTENSION);
        if same_stem_path.is_file() {
            return Ok(same_stem_path);
        }
        let create_error = |message| {
            Failure::new(ErrorCode::IntentMissing, message)
                .with_hint("select an intent file with `--intent FILE`")
        };
        for directory in [source.with_file_name("."), source.with_file_name("..")] {
            match list_intent_files(&directory).as_slice() {
                [] => {}
                [path] => return Ok(path.clone()),
                paths => {
                    return Err(create_error(format!(
                        "found {} .{EXTENSION} files in {}, expected one",
                        paths.len(),
                        directory.display()
                    )));
                }
            }
        }
        Err(create_error(format!(
            "found no .{EXTENSION} file for {}",
            source.display()
        )))
    }

    pub fn compute_coverage(&self, program: &nexa_core::agent::Program) -> Vec<Coverage> {
        let annotations = program.list_annotations();
        let annotated_ids: HashSet<_> = annotations
            .iter()
            .map(|annotation| &annotation.feature_id)
            .collect();
        let get_coverage = |feature: &Feature| Coverage {
            id: feature.id.clone(),
            annotated: annotated_ids.contains(&feature.id),
        };
        self.features.iter().map(get_coverage).collect()
    }

    /// Runs each scenario in a new conversation. Fails only on cancellation.
    pub async fn run_scenarios(
        &self,
        interpreter: &Interpreter,
        cancel: &CancellationToken,
    ) -> Result<Vec<FeatureReport>, Failure> {
        interpreter.runtime().disable_persistent_memory();
        let agents = map_features_to_agents(interpreter.program());
        let mut reports = Vec::new();
        for feature in &self.features {
            let name = agents.get(&feature.id).cloned();
            let agent = name.as_ref().and_then(|name| interpreter.find_agent(name));
            let mut scenarios = Vec::new();
            for scenario in &feature.scenarios {
                let agent = agent
                    .as_ref()
                    .map(Agent::fork_conversation)
                    .inspect(|agent| agent.set_history(Vec::new()));
                let report = self
                    .run_scenario(scenario, interpreter, agent, cancel)
                    .await;
                info!(
                    feature = feature.id,
                    scenario = scenario.name,
                    passed = report.passed,
                    "ran scenario"
                );
                scenarios.push(report);
                if cancel.is_cancelled() {
                    return Err(Failure::new(
                        ErrorCode::Cancelled,
                        "the check was interrupted",
                    ));
                }
            }
            let passed = !scenarios.is_empty() && scenarios.iter().all(|scenario| scenario.passed);
            reports.push(FeatureReport {
                id: feature.id.clone(),
                name: feature.name.clone(),
                agent: name,
                passed,
                scenarios,
            });
        }
        Ok(reports)
    }

    async fn run_scenario(
        &self,
        scenario: &Scenario,
        interpreter: &Interpreter,
        agent: Option<Agent>,
        cancel: &CancellationToken,
    ) -> ScenarioReport {
        let tools = interpreter.create_tool_program(cancel.clone());
        let scope = Scope::new(&tools, cancel.clone());
        let mut output: Option<Result<String, StepResult>> = None;
        let mut checks = Vec::new();
        for step in &scenario.steps {
            match (step, &agent, &output) {
                // After a failed turn, the conversation differs from the scenario's, so later turns
                // are skipped.
                (Step::When(_), None, _) | (Step::When(_), _, Some(Err(_))) => {}
                (Step::When(action), Some(agent), _) => {
                    output = Some(self.run_action(action, agent, &scope).await)
                }
                (Step::Check { line, text }, ..) => {
                    let (verdict, detail) = match (&agent, &output) {
                        (None, _) => (
                            CheckStatus::Skip,
                            "no agent has an `// @implements:` comment for this feature".into(),
                        ),
                        (_, None) => (
                            CheckStatus::Fail,
                            "there is no output; add `When a user asks …` before this check".into(),
                        ),
                        (_, Some(Err(result))) => result.clone(),
                        (Some(agent), Some(Ok(output))) => {
                            OutputChecker {
                                interpreter,
                                agent,
                                output,
                                cancel,
                            }
                            .check_term(&self.glossary, text)
                            .await
                        }
                    };
                    checks.push(CheckReport {
                        line: *line,
                        check: text.clone(),
                        verdict,
                        detail,
                    });
                }
            }
        }
        let actions_succeeded = !matches!(output, Some(Err(_)));
        let passed = actions_succeeded
            && !checks.is_empty()
            && checks
                .iter()
                .all(|check| check.verdict == CheckStatus::Pass);
        ScenarioReport {
            name: scenario.name.clone(),
            passed,
            output: output.and_then(Result::ok),
            checks,
        }
    }

    async fn run_action(
        &self,
        action: &str,
        agent: &Agent,
        scope: &Scope<'_>,
    ) -> Result<String, StepResult> {
        let mut output = String::new();
        for action in self
            .glossary
            .expand_term(action)
            .map_err(|message| (CheckStatus::Error, message))?
        {
            let Some(question) = tokenizer::parse_argument(&action, "a user asks") else {
                return Err((
                    CheckStatus::Skip,
                    format!("only `When a user asks …` can be run, not `When {action}`"),
                ));
            };
            output = agent
                .run_turn(Message::user(question), scope)
                .await
                .map_err(|error| convert_model_error(&error, CheckStatus::Fail))?
                .text;
        }
        Ok(output)
    }
}

/// Returns the paths of the intent files in `directory`. Unreadable entries are skipped.
fn list_intent_files(directory: &Path) -> Vec<PathBuf> {
    let log_error = |error: &std::io::Error| debug!(%error, "failed to list intent files");
    let Ok(entries) = fs_err::read_dir(directory).inspect_err(log_error) else {
        return Vec::new();
    };
    entries
        .filter_map(|entry| Some(entry.inspect_err(log_error).ok()?.path()))
        .filter(|path| {
            path.extension()
                .is_some_and(|extension| extension == EXTENSION)
        })
        .collect()
}

/// Maps each feature id to the first agent that implements it, or else the first that supports it.
fn map_features_to_agents(program: &nexa_core::agent::Program) -> HashMap<String, String> {
    let mut annotations = program.list_annotations();
    annotations.sort_by_key(|annotation| annotation.kind != "implements");
    // `collect` retains the last entry for each key, so the order is reversed.
    annotations
        .into_iter()
        .rev()
        .filter_map(|annotation| Some((annotation.feature_id, annotation.agent_name?)))
        .collect()
}

/// Converts `error` to [`CheckStatus::Skip`] if no model is configured, and otherwise to
/// `default_verdict`.
fn convert_model_error(error: &AgentError, default_verdict: CheckStatus) -> StepResult {
    let code = match error {
        AgentError::Stopped { cause, .. } => cause.code,
        other => other.code(),
    };
    let is_unconfigured = matches!(
        code,
        ErrorCode::EndpointUnavailable | ErrorCode::CredentialUnavailable
    );
    let verdict = if is_unconfigured {
        CheckStatus::Skip
    } else {
        default_verdict
    };
    (verdict, error.to_string())
}
