//! Spawns processes from a thread that lives as long as this process.
//!
//! `--die-with-parent` triggers when the parent *thread* exits, and Tokio's threads can exit early.

use std::io::{self, PipeReader};
use std::sync::{LazyLock, mpsc};

use rustix::io::{FdFlags, fcntl_setfd};
use tokio::process::{Child, Command};
use tokio::runtime::Handle;
use tokio::sync::oneshot;

struct SpawnRequest {
    command: Command,
    pipes: Vec<PipeReader>,
    runtime: Handle,
    reply: oneshot::Sender<io::Result<Child>>,
}

static REQUESTS: LazyLock<mpsc::Sender<SpawnRequest>> = LazyLock::new(|| {
    let (sender, receiver) = mpsc::channel::<SpawnRequest>();
    std::thread::spawn(move || {
        for request in receiver {
            let _runtime_guard = request.runtime.enter();
            if !request.reply.is_closed() {
                let result = spawn_with_pipes(request.command, request.pipes);
                request.reply.send(result).ok();
            }
        }
    });
    sender
});

/// Starts `command`, which inherits `pipes` under their current descriptor numbers.
pub async fn spawn_process(command: Command, pipes: Vec<PipeReader>) -> io::Result<Child> {
    let (reply, child) = oneshot::channel();
    let request = SpawnRequest {
        command,
        pipes,
        runtime: Handle::current(),
        reply,
    };
    REQUESTS.send(request).ok();
    child.await.map_err(io::Error::other)?
}

/// Only this thread starts sandboxes, so no sandbox inherits another's `pipes`.
fn spawn_with_pipes(mut command: Command, pipes: Vec<PipeReader>) -> io::Result<Child> {
    for pipe in &pipes {
        fcntl_setfd(pipe, FdFlags::empty())?;
    }
    command.spawn()
}
