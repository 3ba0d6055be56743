//! The task that runs the protocol with one supervisor.

use std::collections::VecDeque;
use std::future::pending;
use std::io;
use std::pin::{Pin, pin};
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::Shared;
use futures_util::{FutureExt, StreamExt};
use nexa_core::error::Coded;
use nexa_core::limits::Limits;
use tokio::io::{AsyncWrite, AsyncWriteExt, BufWriter};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep_until, timeout};
use tokio_util::codec::FramedRead;
use tracing::debug;

use super::{CaseResult, Report};
use crate::bytecode::BytecodeCache;
use crate::connection::{SandboxHandle, SupervisorConnection, SupervisorExit};
use crate::protocol::{self, CaseExit, PythonInfo, Reply, StopReason};
use crate::{ExecutionError, SandboxError};

/// The maximum number of sent cases whose reports the caller has not received.
const MAX_IN_FLIGHT_CASES: usize = 16;
/// Queued requests must fit in a pipe buffer. Otherwise a Docker engine could block writing them,
/// and would not detect that the controller has exited.
const MAX_IN_FLIGHT_BYTES: usize = 32 << 10;
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(5);
const ENFORCEMENT_INTERVAL: Duration = Duration::from_millis(20);
/// The timeout for the supervisor's startup and its overhead per case. The supervisor enforces the
/// case's timeout itself.
const GRACE_PERIOD: Duration = Duration::from_secs(30);

/// The caller's channel endpoints. Dropping them ends the task and terminates the sandbox.
pub struct Channels {
    /// Data that is written to the supervisor immediately.
    pub outgoing_chunks: mpsc::UnboundedSender<Vec<Bytes>>,
    /// Case requests, which are written within the in-flight limits. Each produces one result.
    pub cases: mpsc::UnboundedSender<Bytes>,
    pub results: mpsc::Receiver<CaseResult>,
    pub python: Shared<oneshot::Receiver<Result<PythonInfo, SandboxError>>>,
}

pub fn spawn_driver(
    connection: SupervisorConnection,
    limits: Limits,
    bytecode: BytecodeCache,
) -> Channels {
    let (outgoing_chunks, chunk_receiver) = mpsc::unbounded_channel();
    let (cases, case_receiver) = mpsc::unbounded_channel();
    let (result_sender, results) = mpsc::channel(MAX_IN_FLIGHT_CASES);
    let (ready_sender, python) = oneshot::channel();
    let driver = Driver {
        limits,
        bytecode,
        outgoing_chunks: outgoing_chunks.clone(),
        case_receiver,
        result_sender,
        ready_sender: Some(ready_sender),
        next_request: None,
        in_flight: VecDeque::new(),
        current_case: CaseProgress::new(),
    };
    tokio::spawn(driver.run_until_closed(connection, chunk_receiver));
    Channels {
        outgoing_chunks,
        cases,
        results,
        python: python.shared(),
    }
}

/// Reads the supervisor's output continuously, so that a slow caller never blocks a running case.
struct Driver {
    limits: Limits,
    bytecode: BytecodeCache,
    outgoing_chunks: mpsc::UnboundedSender<Vec<Bytes>>,
    case_receiver: mpsc::UnboundedReceiver<Bytes>,
    result_sender: mpsc::Sender<CaseResult>,
    /// This is `None` after the supervisor reports that it is ready.
    ready_sender: Option<oneshot::Sender<Result<PythonInfo, SandboxError>>>,
    next_request: Option<Bytes>,
    /// The size in bytes of each sent request whose case has not finished.
    in_flight: VecDeque<usize>,
    current_case: CaseProgress,
}

struct CaseProgress {
    start_time: Instant,
    last_enforcement_time: Instant,
    log: Vec<u8>,
    result: Vec<u8>,
    exceeded_memory: bool,
}

impl CaseProgress {
    fn new() -> Self {
        Self {
            start_time: Instant::now(),
            last_enforcement_time: Instant::now(),
            log: Vec::new(),
            result: Vec::new(),
            exceeded_memory: false,
        }
    }
}

impl Driver {
    async fn run_until_closed(
        mut self,
        connection: SupervisorConnection,
        chunk_receiver: mpsc::UnboundedReceiver<Vec<Bytes>>,
    ) {
        let Some(final_result) = self.run_protocol_loop(connection, chunk_receiver).await else {
            return;
        };
        if let Err(error) = &final_result {
            debug!(code = %error.code(), "the sandbox failed");
        }
        let mut unreported_count = self.in_flight.len() + usize::from(self.next_request.is_some());
        while unreported_count > 0 || self.case_receiver.recv().await.is_some() {
            unreported_count = unreported_count.saturating_sub(1);
            let result = final_result.clone().map(Report::from);
            if self.result_sender.send(result).await.is_err() {
                return;
            }
        }
    }

    /// Runs until the supervisor exits, and returns the result for every unfinished case. Returns
    /// `None` if the caller dropped its channels.
    async fn run_protocol_loop(
        &mut self,
        connection: SupervisorConnection,
        chunk_receiver: mpsc::UnboundedReceiver<Vec<Bytes>>,
    ) -> Option<Result<ExecutionError, SandboxError>> {
        let mut handle = connection.handle;
        let frames = FramedRead::new(connection.output, Reply::create_codec());
        let mut replies = frames.map(|frame| Reply::parse(frame.ok()?.freeze()));
        let mut writer = pin!(async {
            // After a write error the output closes too, and the exit status gives the cause.
            if let Err(error) = write_chunks(connection.input, chunk_receiver).await {
                debug!(kind = ?error.kind(), "cannot write to the supervisor");
            }
            pending::<()>().await;
        });
        let result_sender = self.result_sender.clone();
        let case_timeout =
            GRACE_PERIOD + Duration::from_secs(self.limits.case_seconds.into()) * 3 / 2;
        let exit = loop {
            let is_busy = !self.in_flight.is_empty();
            let is_starting = self.ready_sender.is_some();
            let reply_timeout = if is_starting {
                GRACE_PERIOD
            } else {
                case_timeout
            };
            let deadline = self.current_case.start_time + reply_timeout;
            tokio::select! {
                () = result_sender.closed() => return None,
                () = &mut writer => {}
                request = self.case_receiver.recv(), if self.next_request.is_none() => {
                    self.next_request = Some(request?);
                }
                // This task is the only sender, so the capacity stays available after the permits
                // are dropped.
                permits = result_sender.reserve_many(self.in_flight.len() + 1), if self.can_send_request() => {
                    drop(permits.ok()?);
                    self.send_next_request();
                }
                reply = replies.next() => match reply {
                    Some(Some(reply)) => self.handle_reply(reply),
                    Some(None) => break SupervisorExit::Crashed("its reply was unreadable".into()),
                    None => break handle.wait_for_exit().await,
                },
                () = sleep_until(self.current_case.last_enforcement_time + ENFORCEMENT_INTERVAL), if is_busy => {
                    self.current_case.exceeded_memory |= handle.enforce_limits(&self.limits);
                    self.current_case.last_enforcement_time = Instant::now();
                }
                () = sleep_until(deadline), if is_busy || is_starting => {
                    let seconds = reply_timeout.as_secs();
                    let cause = format!("the supervisor did not respond within {seconds} s");
                    break SupervisorExit::Stopped(SandboxError::from_disconnect(cause));
                }
            }
        };
        Some(self.classify_exit(exit, handle.as_ref()))
    }

    fn can_send_request(&self) -> bool {
        self.next_request.as_ref().is_some_and(|request| {
            let bytes = request.len() + self.in_flight.iter().sum::<usize>();
            self.in_flight.is_empty()
                || (self.in_flight.len() < MAX_IN_FLIGHT_CASES && bytes <= MAX_IN_FLIGHT_BYTES)
        })
    }

    fn send_next_request(&mut self) {
        if self.in_flight.is_empty() {
            self.current_case = CaseProgress::new();
        }
        if let Some(request) = self.next_request.take() {
            self.in_flight.push_back(request.len());
            self.outgoing_chunks.send(vec![request]).ok();
        }
    }

    fn handle_reply(&mut self, reply: Reply) {
        let max_output_bytes = (self.limits.output_kib as usize) << 10;
        let append_output = |output: &mut Vec<u8>, chunk: Bytes| {
            output.extend_from_slice(&chunk);
            output.truncate(max_output_bytes);
        };
        match reply {
            // After `Ready`, untrusted code may have run, so bytecode from this sandbox is not
            // cached.
            Reply::Compiled(_) if self.ready_sender.is_none() => {}
            Reply::Compiled(code) => self.bytecode.save_bytecode(&code),
            Reply::Ready(python) => {
                if let Some(ready_sender) = self.ready_sender.take() {
                    debug!(version = ?python.version, "the supervisor is ready");
                    ready_sender.send(Ok(python)).ok();
                }
            }
            Reply::Log(chunk) => append_output(&mut self.current_case.log, chunk),
            Reply::Result(chunk) => append_output(&mut self.current_case.result, chunk),
            Reply::End(case_exit) => self.finish_case(&case_exit),
        }
    }

    fn finish_case(&mut self, case_exit: &CaseExit) {
        let case = std::mem::replace(&mut self.current_case, CaseProgress::new());
        let stop_reason = if case.exceeded_memory {
            Some(StopReason::Memory)
        } else {
            case_exit.stop_reason
        };
        let report = Report {
            exit: stop_reason.map_or(Ok(case_exit.exit_code), |stop_reason| {
                Err(self.convert_stop_reason(stop_reason))
            }),
            log: case.log,
            result: case.result,
            elapsed: Duration::try_from_secs_f64(case_exit.seconds).unwrap_or_default(),
        };
        debug!(exit_code = case_exit.exit_code, stop_reason = ?stop_reason, elapsed = ?report.elapsed, "a case finished");
        if self.in_flight.pop_front().is_some() {
            self.result_sender.try_send(Ok(report)).ok();
        }
    }

    fn convert_stop_reason(&self, stop_reason: StopReason) -> ExecutionError {
        match stop_reason {
            StopReason::Time => ExecutionError::Timeout {
                seconds: self.limits.case_seconds,
            },
            StopReason::Output => ExecutionError::OutputLimit {
                kib: self.limits.output_kib,
            },
            StopReason::Memory => ExecutionError::MemoryLimit {
                mib: self.limits.memory_mib,
            },
            StopReason::Tampering => ExecutionError::Tampering {
                cause: "the case modified sandbox state that is shared with later cases".into(),
            },
        }
    }

    /// Classifies `exit` as a [`SandboxError`] if the supervisor was not ready yet or was stopped
    /// externally, and otherwise as an [`ExecutionError`] of the candidate.
    fn classify_exit(
        &mut self,
        exit: SupervisorExit,
        handle: &dyn SandboxHandle,
    ) -> Result<ExecutionError, SandboxError> {
        let Some(ready_sender) = self.ready_sender.take() else {
            return match exit {
                SupervisorExit::OutOfMemory => Ok(self.convert_stop_reason(StopReason::Memory)),
                SupervisorExit::Crashed(cause) => Ok(ExecutionError::Tampering { cause }),
                SupervisorExit::Stopped(error) => Err(error),
            };
        };
        let error = match exit {
            SupervisorExit::OutOfMemory => handle.create_start_error("it ran out of memory".into()),
            SupervisorExit::Crashed(cause) => handle.create_start_error(cause),
            SupervisorExit::Stopped(error) => error,
        };
        ready_sender.send(Err(error.clone())).ok();
        Err(error)
    }
}

/// Writes each chunk to `input`, and a heartbeat after each idle `HEARTBEAT_INTERVAL`.
async fn write_chunks(
    input: Pin<Box<dyn AsyncWrite + Send>>,
    mut chunk_receiver: mpsc::UnboundedReceiver<Vec<Bytes>>,
) -> io::Result<()> {
    let mut input = BufWriter::with_capacity(64 << 10, input);
    loop {
        match timeout(HEARTBEAT_INTERVAL, chunk_receiver.recv()).await {
            Ok(Some(chunks)) => {
                for chunk in chunks {
                    input.write_all(&chunk).await?;
                }
            }
            Ok(None) => return Ok(()),
            Err(_) => input.write_all(protocol::HEARTBEAT).await?,
        }
        if chunk_receiver.is_empty() {
            input.flush().await?;
        }
    }
}
