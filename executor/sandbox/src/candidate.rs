//! A sandbox that serves candidates of one target, one at a time.

use std::collections::BTreeMap;

use bytes::Bytes;
use nexa_core::limits::Limits;
use serde::Serialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::protocol::UNLOAD;
use crate::session::{Report, Session, encode_bounded_request};
use crate::{CaseRun, ExecutionError, Outcome, SandboxError};

const MAX_LOG_BYTES: usize = 16 << 10;
const MAX_ENCODING_ERROR_CHARS: usize = 500;
/// The first byte of a case's request tells the supervisor whether to add the dependency values.
const ADD_DEPENDENCIES: char = 'd';
const INPUT_ONLY: char = 'i';
/// The JSON of a candidate contains one of these if its types or its code use `Temporal`.
const TEMPORAL_MARKERS: [&str; 3] = [r#""Date""#, r#""DateTime""#, "Temporal."];

#[derive(Clone, Debug, Default, Serialize)]
pub struct Candidate {
    #[serde(rename = "candidate")]
    pub main: Function,
    /// Every function that is called directly or transitively, in any order.
    pub functions: Vec<Function>,
    /// The Python modules that are imported once, before the cases are forked.
    pub imports: Vec<String>,
    /// The JSON value that [`LoadedSandbox::submit_with_dependencies`] adds to a case's input.
    #[serde(skip)]
    pub dependencies: Option<String>,
}

/// The code of one goal.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Function {
    /// Python, or for TypeScript a function body in JavaScript without imports and exports.
    pub source: String,
    /// Whether `source` defines a function with the signature's name, and not `solve(inputs)`.
    pub is_native: bool,
    pub signature: Signature,
    /// The names of the functions that `source` may call.
    pub calls: Vec<String>,
    /// The type of each dependency value, which native code gets by calling its name.
    pub value_types: BTreeMap<String, Value>,
    /// The import declarations of TypeScript code, in source order.
    pub import_bindings: Vec<ImportBinding>,
}

/// One name that an import declaration binds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ImportBinding {
    /// A built-in module of Node.js, or a prepared package.
    pub specifier: String,
    /// The name of the export, or `None` for the module's namespace.
    pub imported: Option<String>,
    /// The name in the code, or `None` if the module is imported only for its side effects.
    pub local: Option<String>,
}

/// The types of a goal, described as `supervisor/nexa_values.py` and `runner/values.mjs` read them.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Signature {
    pub name: String,
    /// Each parameter's name and type, in positional order.
    pub parameters: Vec<(String, Value)>,
    pub result: Value,
    /// The JSON text of each default.
    pub defaults: BTreeMap<String, String>,
    /// The JSON object that a called function receives as `inputs['dependencies']`.
    pub dependencies: Option<String>,
    /// The records and aliases, by name.
    pub definitions: BTreeMap<String, Value>,
}

impl Candidate {
    /// Returns a candidate that defines `solve(inputs)` and calls no function.
    pub fn from_source(source: impl Into<String>) -> Self {
        let main = Function {
            source: source.into(),
            ..Function::default()
        };
        Self {
            main,
            ..Self::default()
        }
    }
}

/// A started sandbox without a candidate. Dropping it terminates the sandbox.
pub struct Sandbox(pub(crate) Session);

impl Sandbox {
    /// Sends `candidate` to the supervisor. If it exceeds the size limit, every case fails.
    pub fn load_candidate(self, candidate: &Candidate) -> LoadedSandbox {
        let candidate_json = json!(candidate).to_string();
        let dependencies = candidate.dependencies.as_deref().unwrap_or("null");
        let frames: Result<_, _> = [&candidate_json, dependencies]
            .into_iter()
            .map(encode_bounded_request)
            .collect();
        let load_error = frames.map(|frames| self.0.send_chunks(frames)).err();
        LoadedSandbox {
            session: self.0,
            is_reusable: load_error.is_none(),
            load_error,
            needs_temporal: TEMPORAL_MARKERS
                .iter()
                .any(|marker| candidate_json.contains(marker)),
        }
    }

    pub fn is_alive(&self) -> bool {
        self.0.is_alive()
    }

    /// Waits until the sandbox is ready, and returns its Python version.
    pub async fn get_python_version(&self) -> Result<[u32; 3], SandboxError> {
        Ok(self.0.get_python_info().await?.version)
    }
}

/// A sandbox with its candidate loaded. Dropping it terminates the sandbox and any pending cases.
pub struct LoadedSandbox {
    pub(crate) session: Session,
    pub(crate) load_error: Option<ExecutionError>,
    /// Whether no case has violated the sandbox.
    is_reusable: bool,
    needs_temporal: bool,
}

impl LoadedSandbox {
    /// Queues a case, which runs after all earlier cases have finished.
    pub fn submit_case(&mut self, input_json: &str) {
        self.submit_request(INPUT_ONLY, input_json);
    }

    /// Queues a case whose input is the object `input_json` plus the member `dependencies`. That
    /// value is sent and parsed once per sandbox, and each case gets a private copy.
    pub fn submit_with_dependencies(&mut self, input_json: &str) {
        self.submit_request(ADD_DEPENDENCIES, input_json);
    }

    fn submit_request(&mut self, tag: char, input_json: &str) {
        self.session.submit_request(match &self.load_error {
            Some(error) => Err(error.clone()),
            None => encode_bounded_request(&format!("{tag}{input_json}")),
        });
    }

    /// Waits for the result of the oldest pending case. This method is cancel safe.
    pub async fn receive_run(&mut self) -> Result<CaseRun, SandboxError> {
        let report = self.receive_report().await?;
        let skipped_bytes = report.log.len().saturating_sub(MAX_LOG_BYTES);
        let log = report.log.get(skipped_bytes..).unwrap_or_default();
        Ok(CaseRun {
            outcome: parse_outcome(&report, &self.session.limits).unwrap_or_else(Outcome::Failed),
            log: String::from_utf8_lossy(log).into_owned(),
            elapsed: report.elapsed,
        })
    }

    pub(crate) async fn receive_report(&mut self) -> Result<Report, SandboxError> {
        if self.needs_temporal && self.session.get_python_info().await?.has_temporal == Some(false)
        {
            return Err(SandboxError::TemporalMissing);
        }
        let report = self.session.receive_report().await;
        self.is_reusable &= report.as_ref().is_ok_and(|report| report.exit.is_ok());
        report
    }

    /// Whether every case so far stayed within the sandbox's limits.
    pub fn is_intact(&self) -> bool {
        self.is_reusable
    }

    /// Ends the candidate's processes and removes its files. Returns `None`, and terminates the
    /// sandbox, if a case violated it or is still pending.
    pub fn unload_candidate(self) -> Option<Sandbox> {
        if !self.is_reusable || self.session.has_pending_cases() {
            return None;
        }
        self.session.send_chunks(vec![Bytes::from_static(UNLOAD)]);
        Some(Sandbox(self.session))
    }

    pub async fn run_case(&mut self, input_json: &str) -> Result<CaseRun, SandboxError> {
        self.submit_case(input_json);
        self.receive_run().await
    }
}

/// Parses `report.result`, which is untrusted because the candidate's process wrote it.
fn parse_outcome(report: &Report, limits: &Limits) -> Result<Outcome, ExecutionError> {
    match report.exit.clone()? {
        0 => {}
        status @ 1.. => return Err(ExecutionError::Exited { status }),
        signal => return Err(ExecutionError::Killed { signal: -signal }),
    }
    parse_result(&report.result, limits)
}

/// Parses a marker byte and the text that follows it.
pub(crate) fn parse_result(result: &[u8], limits: &Limits) -> Result<Outcome, ExecutionError> {
    let (kind, body) = result.split_first().ok_or(ExecutionError::MissingResult)?;
    let body = str::from_utf8(body).map_err(create_invalid_result)?;
    match kind {
        b'R' => serde_json::from_str(body)
            .map(|IgnoredAny| Outcome::Returned(body.to_owned()))
            .map_err(create_invalid_result),
        b'E' => serde_json::from_str(body)
            .map(Outcome::Raised)
            .map_err(create_invalid_result),
        b'J' => Err(create_invalid_result(nexa_fs::truncate_chars(
            body,
            MAX_ENCODING_ERROR_CHARS,
        ))),
        b'Y' => Err(ExecutionError::Mistyped {
            cause: nexa_fs::truncate_chars(body, MAX_ENCODING_ERROR_CHARS).to_string(),
        }),
        b'M' => Err(ExecutionError::MemoryLimit {
            mib: limits.memory_mib,
        }),
        b'P' => Err(ExecutionError::ProcessLimit {
            processes: limits.processes,
        }),
        _ => Err(create_invalid_result(
            "the code wrote to the channel for results",
        )),
    }
}

fn create_invalid_result(cause: impl ToString) -> ExecutionError {
    ExecutionError::InvalidResult {
        cause: cause.to_string(),
    }
}
