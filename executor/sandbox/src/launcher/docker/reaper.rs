//! A process that outlives a killed controller, to remove its unstarted containers. Only a started
//! container removes itself, and the engine cannot create and start one atomically.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::{env, io, mem};

use parking_lot::Mutex;
use tracing::debug;

use super::engine::Engine;
use super::orphans;
use crate::SandboxError;

/// `read` returns when the controller exits. The delay lets the engine finish a pending creation.
const REAPER_SCRIPT: &str = r#"read -r line; sleep 2; exec "$@""#;

enum Reaper {
    Disabled,
    Enabled { subcommand: &'static str },
    Running(Child),
}

static REAPER: Mutex<Reaper> = Mutex::new(Reaper::Disabled);

/// Enables the reaper. If this process uses Docker and exits before
/// [`await_pending_launches`](crate::await_pending_launches), its executable is run again with
/// `SUBCOMMAND -- CONTROLLER_ID [CONTEXT]`, and must then call [`clean_up_containers`].
pub fn enable_cleanup_on_kill(subcommand: &'static str) {
    *REAPER.lock() = Reaper::Enabled { subcommand };
}

/// Removes the containers of `controller_id` from the engine of the Docker `context`.
pub async fn clean_up_containers(
    controller_id: &str,
    context: Option<&str>,
) -> Result<(), SandboxError> {
    orphans::remove_controller_containers(
        &Engine::connect_to_context(context).await?,
        controller_id,
    )
    .await;
    Ok(())
}

/// Starts the reaper if it is enabled. If that fails, the next command removes any orphans.
pub(super) fn start_reaper(context: Option<&str>) {
    let mut reaper = REAPER.lock();
    let Reaper::Enabled { subcommand } = *reaper else {
        return;
    };
    match spawn_reaper(subcommand, context) {
        Ok(child) => {
            debug!(pid = child.id(), "started the container reaper");
            *reaper = Reaper::Running(child);
        }
        Err(error) => debug!(%error, "cannot start the container reaper"),
    }
}

pub fn stop_reaper() {
    if let Reaper::Running(mut child) = mem::replace(&mut *REAPER.lock(), Reaper::Disabled)
        && let Err(error) = child.kill().and_then(|()| child.wait())
    {
        debug!(%error, "cannot stop the container reaper");
    }
}

fn spawn_reaper(subcommand: &str, context: Option<&str>) -> io::Result<Child> {
    Command::new("/bin/sh")
        .args(["-c", REAPER_SCRIPT, "sh"])
        .arg(env::current_exe()?)
        .args([subcommand, "--", &orphans::CONTROLLER_ID])
        .args(context)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        // A separate process group does not receive a signal sent to the controller's group.
        .process_group(0)
        .spawn()
}
