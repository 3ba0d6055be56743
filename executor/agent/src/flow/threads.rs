//! The threads that flow code runs on.

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{Builder, Scope};

use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::error::{FlowError, FlowResult};
use crate::stdlib::allocation::Reservation;

/// The stack size. A page uses memory only after it is first accessed.
const STACK_BYTES: usize = 64 << 20;
/// The stack that is reserved for one function's deepest expression and the agent loop that it
/// calls.
const STACK_RESERVE_BYTES: usize = 16 << 20;
const MAX_THREADS: usize = 512;

static THREAD_COUNT: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static STACK_START: Cell<usize> = const { Cell::new(0) };
    /// The peak stack use of this thread, whose pages stay resident until it exits.
    static STACK_RESERVATION: RefCell<Reservation> = RefCell::default();
}

/// Runs `body` on a new thread and awaits its result.
pub(super) async fn spawn_detached<T: Send + 'static>(
    body: impl FnOnce() -> FlowResult<T> + Send + 'static,
) -> FlowResult<T> {
    let (sender, receiver) = oneshot::channel();
    let body = wrap_thread_body(body)?;
    let spawned = create_builder().spawn(move || drop(sender.send(body())));
    spawned.map_err(|error| create_spawn_error(&error))?;
    receiver.await.map_err(|_| create_panic_error())?
}

/// Starts `body` on a new thread in `scope`.
pub(super) fn spawn_scoped<'scope>(
    scope: &'scope Scope<'scope, '_>,
    body: impl FnOnce() + Send + 'scope,
) -> FlowResult<()> {
    let spawned = create_builder().spawn_scoped(scope, wrap_thread_body(body)?);
    spawned
        .map(drop)
        .map_err(|error| create_spawn_error(&error))
}

pub(super) fn create_panic_error() -> FlowError {
    FlowError::limit_error("InternalError", "an interpreter thread or task panicked")
}

/// Blocks on `future`, which must handle cancellation itself.
pub(super) fn block_on<F: Future>(future: F) -> F::Output {
    Handle::current().block_on(future)
}

/// Blocks on `future` until it completes or `cancel` fires.
pub(super) fn block_until_cancelled<F: Future>(
    cancel: &CancellationToken,
    future: F,
) -> FlowResult<F::Output> {
    block_on(cancel.run_until_cancelled(future)).ok_or_else(FlowError::cancelled_error)
}

pub(super) fn is_stack_low() -> bool {
    STACK_START.get().abs_diff(get_stack_address()) > STACK_BYTES - STACK_RESERVE_BYTES
}

/// Counts the stack that this thread has used towards the total memory limit.
pub(super) fn reserve_used_stack() -> FlowResult<()> {
    let used_bytes = STACK_START.get().abs_diff(get_stack_address());
    STACK_RESERVATION.with_borrow_mut(|reservation| {
        Ok(reservation.reserve_more(used_bytes.saturating_sub(reservation.byte_count()))?)
    })
}

fn get_stack_address() -> usize {
    let marker = 0_u8;
    std::ptr::from_ref(&marker).addr()
}

fn create_builder() -> Builder {
    Builder::new().name("flow".into()).stack_size(STACK_BYTES)
}

fn wrap_thread_body<T>(body: impl FnOnce() -> T + Send) -> FlowResult<impl FnOnce() -> T + Send> {
    let permit = ThreadPermit::try_acquire()?;
    let runtime = Handle::current();
    Ok(move || {
        let _permit = permit;
        let _runtime_guard = runtime.enter();
        STACK_START.set(get_stack_address());
        body()
    })
}

/// A permit for one of the [`MAX_THREADS`] threads, which is released on drop.
struct ThreadPermit;

impl ThreadPermit {
    fn try_acquire() -> FlowResult<Self> {
        let active_count = THREAD_COUNT.fetch_add(1, Ordering::Relaxed);
        // Dropping the permit undoes the increment if the limit is exceeded.
        let permit = Self;
        if active_count < MAX_THREADS {
            return Ok(permit);
        }
        let message = format!("exceeded the limit of {MAX_THREADS} concurrent branches and tools");
        Err(FlowError::limit_error("RecursionError", message)
            .with_hint("reduce the nesting of `fork` and of tools that run agents"))
    }
}

impl Drop for ThreadPermit {
    fn drop(&mut self) {
        THREAD_COUNT.fetch_sub(1, Ordering::Relaxed);
    }
}

fn create_spawn_error(error: &std::io::Error) -> FlowError {
    FlowError::limit_error("MemoryError", format!("cannot start a thread: {error}"))
}
