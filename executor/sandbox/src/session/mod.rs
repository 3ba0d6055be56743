//! The session with one sandbox. Cases are pipelined, and reports arrive in submission order.

mod driver;

use std::collections::VecDeque;
use std::time::Duration;

use bytes::Bytes;
use nexa_core::limits::Limits;
use serde_json::json;

use self::driver::Channels;
use crate::bytecode::BytecodeCache;
use crate::launcher::Launcher;
use crate::protocol::{self, PythonInfo, SandboxMode};
use crate::{ExecutionError, SandboxError};

/// The maximum size of one candidate, input or command.
const MAX_REQUEST_MIB: usize = 16;

/// The seed of Python's string hashes, which decides the order of sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HashSeed {
    Default,
    Alternate,
}

#[derive(Clone)]
pub struct Report {
    /// The exit code, or the negated signal number.
    pub exit: Result<i32, ExecutionError>,
    pub log: Vec<u8>,
    pub result: Vec<u8>,
    pub elapsed: Duration,
}

impl From<ExecutionError> for Report {
    fn from(error: ExecutionError) -> Self {
        Self {
            exit: Err(error),
            log: Vec::new(),
            result: Vec::new(),
            elapsed: Duration::ZERO,
        }
    }
}

type CaseResult = Result<Report, SandboxError>;

/// The caller's side of the supervisor protocol. Dropping it terminates the sandbox.
pub struct Session {
    pub limits: Limits,
    channels: Channels,
    /// One entry per unreported case: its error if it was rejected without being sent, else `None`.
    pending_cases: VecDeque<Option<ExecutionError>>,
}

impl Session {
    pub async fn start_session(
        launcher: &Launcher,
        limits: Limits,
        mode: SandboxMode,
    ) -> Result<Self, SandboxError> {
        Self::start_with_seed(launcher, limits, mode, HashSeed::Default).await
    }

    pub async fn start_with_seed(
        launcher: &Launcher,
        limits: Limits,
        mode: SandboxMode,
        hash_seed: HashSeed,
    ) -> Result<Self, SandboxError> {
        let connection = launcher.launch_sandbox(limits, mode).await?;
        let kind = mode.get_supervisor_kind(launcher.target);
        let bytecode = BytecodeCache::for_runtime(&launcher.compute_identity()?, kind);
        let modules = kind.encode_modules(bytecode.load_bytecode());
        let settings = json!({
            "limits": limits,
            "launcher": launcher.launcher_kind(),
            "scratch_mounts": connection.scratch_mounts,
            "runner": kind.get_runner_files(),
        });
        let channels = driver::spawn_driver(connection, limits, bytecode);
        let session = Self {
            limits,
            channels,
            pending_cases: VecDeque::new(),
        };
        if hash_seed == HashSeed::Alternate {
            session.send_chunks(vec![Bytes::from_static(protocol::RESEED)]);
        }
        session.send_chunks(vec![modules, protocol::encode_json_request(&settings)]);
        Ok(session)
    }

    /// Waits until the supervisor is ready.
    pub async fn get_python_info(&self) -> Result<PythonInfo, SandboxError> {
        let started = self.channels.python.clone().await;
        started.map_err(SandboxError::from_disconnect)?
    }

    pub fn has_pending_cases(&self) -> bool {
        !self.pending_cases.is_empty()
    }

    pub fn is_alive(&self) -> bool {
        !self.channels.outgoing_chunks.is_closed()
    }

    /// Sends setup data that precedes the cases. If the sandbox has exited, the next report has the
    /// error.
    pub fn send_chunks(&self, chunks: Vec<Bytes>) {
        self.channels.outgoing_chunks.send(chunks).ok();
    }

    pub fn submit_request(&mut self, request: Result<Bytes, ExecutionError>) {
        let send_result = request.map(|frame| self.channels.cases.send(frame).ok());
        self.pending_cases.push_back(send_result.err());
    }

    /// Waits for the report of the oldest pending case. This method is cancel safe.
    pub async fn receive_report(&mut self) -> CaseResult {
        let result = match self.pending_cases.front() {
            Some(Some(error)) => Ok(error.clone().into()),
            Some(None) => {
                let result = self.channels.results.recv().await;
                result.unwrap_or_else(|| {
                    Err(SandboxError::from_disconnect(
                        "the program is shutting down",
                    ))
                })
            }
            None => Err(SandboxError::InvalidRequest {
                problem: "a result was requested, but no submitted case is pending".into(),
            }),
        };
        self.pending_cases.pop_front();
        result
    }
}

pub fn encode_bounded_request(body: &str) -> Result<Bytes, ExecutionError> {
    encode_bounded_frame(protocol::CASE_FRAME, body)
}

pub fn encode_bounded_frame(kind: u8, body: &str) -> Result<Bytes, ExecutionError> {
    if body.len() > MAX_REQUEST_MIB << 20 {
        return Err(ExecutionError::InputLimit {
            mib: MAX_REQUEST_MIB,
        });
    }
    Ok(protocol::encode_frame(kind, body.as_bytes()))
}
