//! Runs many calls in one process, for exploration. `supervisor/nexa_batch.py` is the other side.

use serde::Serialize;
use serde_json::{Value, json};

use crate::candidate::parse_result;
use crate::protocol::BATCH_FRAME;
use crate::session::encode_bounded_frame;
use crate::{ExecutionError, LoadedSandbox, Outcome, SandboxError};

const BATCH_TAG: char = 'b';
const COVERAGE_SEPARATOR: u8 = 0x1f;

/// Replaces the bytes from the first offset to the second in the candidate's source.
pub type SourceEdit = (usize, usize, String);

#[derive(Clone, Debug, Serialize)]
pub struct BatchOptions {
    /// The limit on the CPU time of one call.
    pub seconds: f64,
    /// A variant's remaining calls are skipped after this many time out, exit or run out of memory.
    pub max_slow_calls: usize,
    pub max_result_bytes: usize,
    /// Whether a call that allocates most of the memory limit fails alone, with an error.
    pub limits_memory: bool,
    /// Whether inputs without the member `dependencies` get the candidate's.
    pub adds_dependencies: bool,
    /// Whether to report output on import and modified arguments.
    pub checks_effects: bool,
    /// Whether the code reports its branches to `_nexa_hit` and `_nexa_loop`.
    pub traces_branches: bool,
    /// If set, this is evaluated in place of a call, and each input has its variables.
    pub expression: Option<Expression>,
}

/// An expression in the target's language that may call the candidate and its functions.
#[derive(Clone, Debug, Serialize)]
pub struct Expression {
    pub source: String,
    /// The name and type of each variable.
    pub variables: Vec<(String, Value)>,
    /// The Python statements that import the names that `source` and `requires` use.
    pub imports: String,
    /// The preconditions of a call of the candidate.
    pub requires: Vec<String>,
}

/// One call of a batch.
#[derive(Clone, Debug)]
pub struct BatchCall {
    pub outcome: BatchOutcome,
    /// The branches that the call executed, in any order.
    pub branches: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BatchOutcome {
    Completed(Outcome),
    /// A goal that the expression called had this outcome.
    CallFailed(Outcome),
    /// The function modified the argument with this name.
    ModifiedArgument(String),
    PrintedOnImport,
    /// The call was not made, or the expression called the candidate outside its preconditions.
    Skipped,
}

impl LoadedSandbox {
    /// Calls each of `variants` on each of `inputs`, which are JSON text. `None` is the candidate
    /// itself. The result is a non-empty prefix of those calls, or the error that ended the batch
    /// as a whole.
    pub async fn run_batch(
        &mut self,
        variants: &[Option<SourceEdit>],
        inputs: &[&str],
        options: &BatchOptions,
    ) -> Result<Result<Vec<BatchCall>, ExecutionError>, SandboxError> {
        #[derive(Serialize)]
        struct Request<'a> {
            variants: &'a [Option<SourceEdit>],
            inputs: &'a [&'a str],
            #[serde(flatten)]
            options: &'a BatchOptions,
        }

        let request = json!(Request {
            variants,
            inputs,
            options
        });
        self.session.submit_request(match &self.load_error {
            Some(error) => Err(error.clone()),
            None => encode_bounded_frame(BATCH_FRAME, &format!("{BATCH_TAG}{request}")),
        });
        let report = self.receive_report().await?;
        let lines = report.result.split_inclusive(|byte| *byte == b'\n');
        let calls: Vec<BatchCall> = lines
            .take(variants.len() * inputs.len())
            .filter_map(|line| line.strip_suffix(b"\n"))
            .map(|line| self.parse_line(line, options))
            .collect();
        Ok(match report.exit {
            Ok(0) if !calls.is_empty() => Ok(calls),
            Ok(status) => Err(ExecutionError::Exited { status }),
            Err(error) => Err(error),
        })
    }

    /// Parses `line`, which is untrusted because the candidate's process can write it.
    fn parse_line(&self, line: &[u8], options: &BatchOptions) -> BatchCall {
        let mut parts = line.splitn(2, |byte| *byte == COVERAGE_SEPARATOR);
        let (outcome, coverage) = (parts.next().unwrap_or_default(), parts.next());
        let coverage = str::from_utf8(coverage.unwrap_or_default()).unwrap_or_default();
        let parse_outcome = |text: &[u8]| {
            let result = match text {
                b"T" => Err(ExecutionError::Timeout {
                    seconds: options.seconds.ceil() as u32,
                }),
                b"X" => Err(ExecutionError::MissingResult),
                b"L" => Err(ExecutionError::OutputLimit {
                    kib: self
                        .session
                        .limits
                        .output_kib
                        .min((options.max_result_bytes >> 10) as u32),
                }),
                _ => parse_result(text, &self.session.limits),
            };
            result.unwrap_or_else(Outcome::Failed)
        };
        BatchCall {
            outcome: match outcome {
                b"S" | b"U" => BatchOutcome::Skipped,
                b"O" => BatchOutcome::PrintedOnImport,
                [b'A', name @ ..] => {
                    BatchOutcome::ModifiedArgument(String::from_utf8_lossy(name).into())
                }
                [b'C', call @ ..] => BatchOutcome::CallFailed(parse_outcome(call)),
                _ => BatchOutcome::Completed(parse_outcome(outcome)),
            },
            branches: coverage.split(',').flat_map(str::parse).collect(),
        }
    }
}
