//! The Tokio runtime of a command, and graceful cancellation on signals.

use std::io::IsTerminal;

use futures_util::future::select_all;
use nexa_core::error::{ErrorCode, Failure};
use tokio::runtime::Builder;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::output::EXIT_INTERRUPTED;

/// The hidden subcommand that removes the containers of a killed process.
pub const CLEANUP_SUBCOMMAND: &str = "sweep";

/// Runs `work` on a single-threaded runtime. The first signal cancels the token passed to `work`,
/// and the second exits immediately.
pub fn block_on<T>(
    work: impl AsyncFnOnce(CancellationToken) -> Result<T, Failure>,
) -> Result<T, Failure> {
    block_on_runtime(Builder::new_current_thread(), work)
}

/// Like [`block_on`], but multi-threaded, so that one client of a server cannot block another.
pub fn block_on_all_cores<T>(
    work: impl AsyncFnOnce(CancellationToken) -> Result<T, Failure>,
) -> Result<T, Failure> {
    let mut builder = Builder::new_multi_thread();
    // This matches the main thread's stack, so a server accepts the same nesting depth as a
    // command.
    builder.thread_stack_size(8 << 20);
    block_on_runtime(builder, work)
}

fn block_on_runtime<T>(
    mut builder: Builder,
    work: impl AsyncFnOnce(CancellationToken) -> Result<T, Failure>,
) -> Result<T, Failure> {
    let to_failure = |error: std::io::Error| {
        Failure::new(
            ErrorCode::ExecutorUnavailable,
            format!("cannot start the async runtime: {error}"),
        )
    };
    let runtime = builder.enable_all().build().map_err(to_failure)?;
    let cancel = CancellationToken::new();
    spawn_signal_thread(cancel.clone()).map_err(to_failure)?;
    let outcome = runtime.block_on(async {
        nexa_sandbox::enable_cleanup_on_kill(CLEANUP_SUBCOMMAND);
        let outcome = work(cancel).await;
        nexa_sandbox::await_pending_launches().await;
        outcome
    });
    // A pending blocking read of stdin must not delay the exit.
    runtime.shutdown_background();
    outcome
}

/// Handles signals on a dedicated thread, because a blocking call, such as a wait for an SQLite
/// lock, suspends every other task of a single-threaded runtime.
fn spawn_signal_thread(cancel: CancellationToken) -> std::io::Result<()> {
    let runtime = Builder::new_current_thread().enable_io().build()?;
    let mut signals = runtime.block_on(async { Signals::new() })?;
    std::thread::Builder::new().spawn(move || {
        runtime.block_on(signals.wait_for_signal());
        cancel.cancel();
        tracing::info!("signal received; cancelling");
        nexa_store::interrupt_lock_waits();
        runtime.block_on(signals.wait_for_signal());
        nexa_agent::kill_commands();
        std::process::exit(EXIT_INTERRUPTED.into());
    })?;
    Ok(())
}

struct Signals(Vec<Signal>);

impl Signals {
    fn new() -> std::io::Result<Self> {
        let mut kinds = vec![SignalKind::interrupt(), SignalKind::terminate()];
        // A SIGHUP handler would defeat `nohup`, which also redirects stderr away from the
        // terminal.
        if std::io::stderr().is_terminal() {
            kinds.push(SignalKind::hangup());
        }
        let signals: Result<_, _> = kinds.into_iter().map(signal).collect();
        signals.map(Self)
    }

    async fn wait_for_signal(&mut self) {
        select_all(self.0.iter_mut().map(|signal| Box::pin(signal.recv()))).await;
    }
}
