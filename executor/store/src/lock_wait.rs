//! Waits for locks that other processes hold. Every wait has a timeout and can be interrupted.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use tracing::debug;

use crate::StoreError;

pub(crate) const LOCK_TIMEOUT: Duration = Duration::from_secs(30);
/// This is nonzero so that an interrupted command can still save its state under normal contention.
const LOCK_TIMEOUT_AFTER_INTERRUPT: Duration = Duration::from_secs(1);
const RETRY_INTERVAL: Duration = Duration::from_millis(2);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Shortens the timeout of every current and future lock wait in this process to one second.
/// A wait that then expires fails with [`StoreError::Interrupted`].
pub fn interrupt_lock_waits() {
    INTERRUPTED.store(true, Ordering::Relaxed);
}

pub(crate) fn is_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}

/// Acquires an exclusive lock on `file`. `path` identifies it in errors.
pub fn lock_file(file: &File, path: &Path) -> Result<(), StoreError> {
    debug!(?path, "acquiring a file lock");
    let start_time = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(()),
            Err(TryLockError::WouldBlock) if sleep_before_retry(start_time) => {}
            Err(TryLockError::WouldBlock) => return Err(StoreError::from_failed_lock_wait(path)),
            Err(TryLockError::Error(error)) => return Err(StoreError::from_io(path)(error)),
        }
    }
}

/// Returns an SQLite busy handler. SQLite passes a `retry_count` of 0 at the start of each wait.
pub(crate) fn create_busy_handler() -> impl FnMut(i32) -> bool + Send {
    let mut start_time = Instant::now();
    move |retry_count| {
        if retry_count == 0 {
            debug!("waiting for another connection's SQLite lock");
            start_time = Instant::now();
        }
        sleep_before_retry(start_time)
    }
}

/// Returns whether the wait that began at `start_time` should continue.
fn sleep_before_retry(start_time: Instant) -> bool {
    thread::sleep(RETRY_INTERVAL);
    let timeout = if is_interrupted() {
        LOCK_TIMEOUT_AFTER_INTERRUPT
    } else {
        LOCK_TIMEOUT
    };
    start_time.elapsed() < timeout
}
