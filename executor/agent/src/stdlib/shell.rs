//! `std.shell`, which runs programs without a shell.

use std::io;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::json;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;

use super::allocation::{JsonString, Reservation, format_bounded};
use super::{Call, Outcome, ToolOutput, create_tool_error};
use crate::host::create_forbidden_error;
use crate::{FileAccess, ToolError};

/// The capture limit of each stream. The rest is read and discarded, so that the command can exit.
const MAX_OUTPUT_BYTES: usize = 16 << 20;

pub(super) async fn execute_command(call: &Call<'_>) -> Outcome<ToolOutput> {
    let (words, timeout) = (
        split_command(&call.get_text("command"))?,
        call.get_duration("timeout")?,
    );
    let (program, arguments) = words
        .split_first()
        .ok_or_else(|| create_tool_error("the command is empty"))?;
    let _buffers = Reservation::for_buffers(MAX_OUTPUT_BYTES * 2)?;
    let variables = call
        .host
        .variables
        .iter()
        .filter(|(name, _)| !name.ends_with("API_KEY"));
    tracing::debug!(
        argument_count = arguments.len(),
        ?timeout,
        "starting command"
    );
    let mut child = Command::new(program)
        .args(arguments)
        .current_dir(&call.host.working_directory)
        .env_clear()
        .envs(variables)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .process_group(0)
        .spawn()
        .map_err(|error| create_tool_error(format_args!("cannot start `{program}`: {error}")))?;
    let group = child.id().and_then(ProcessGroup::from_leader);
    let completion = async {
        tokio::try_join!(
            capture_output(child.stdout.take()),
            capture_output(child.stderr.take()),
            child.wait()
        )
    };
    let (stdout, stderr, status) = tokio::time::timeout(timeout, completion)
        .await
        .map_err(|_| ToolError::OutcomeUnknown(format!("it was stopped after {timeout:?}")))?
        .map_err(|error| ToolError::OutcomeUnknown(error.to_string()))?;
    if let Some(group) = &group {
        group.release_group();
    }
    let (return_code, success) = (status.code().unwrap_or(-1), status.success());
    tracing::debug!(return_code, "command exited");
    let create_error = |cause: &str| {
        create_tool_error(format_args!(
            "`{program}` exited with status {return_code}, but {cause}; make it write to a file"
        ))
    };
    if stdout.len().max(stderr.len()) > MAX_OUTPUT_BYTES {
        return Err(create_error(&format!(
            "its output exceeds {} MiB",
            MAX_OUTPUT_BYTES >> 20
        )));
    }
    let stdout = String::from_utf8(stdout).map_err(|_| create_error("its stdout is not UTF-8"))?;
    let result = format_bounded(format_args!(
        r#"{{"stdout":{},"stderr":{},"returncode":{return_code},"success":{success}}}"#,
        JsonString(&stdout),
        JsonString(&String::from_utf8_lossy(&stderr))
    ))?;
    Ok(ToolOutput::with_truth(result, success))
}

pub(super) fn find_executable(call: &Call) -> Outcome<ToolOutput> {
    if call.host.permissions.read != FileAccess::Anywhere && !call.host.permissions.commands {
        return Err(create_forbidden_error("looks for a command"));
    }
    let command = call.get_text("command");
    // A name with a slash would let a model probe any path without approval.
    if command.contains('/') {
        return Err(create_tool_error(format_args!(
            "`command` must be a program name, but {command:?} is a path; use `std.fs.exists`"
        )));
    }
    let directories = call
        .host
        .variables
        .get("PATH")
        .into_iter()
        .flat_map(std::env::split_paths);
    let found = directories
        .map(|directory| directory.join(&*command))
        .find(|path| {
            path.metadata()
                .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
        });
    let result = json!({"command": command, "path": found.as_ref().map(|path| path.to_string_lossy()), "found": found.is_some()});
    Ok(ToolOutput::with_truth(result.to_string(), found.is_some()))
}

fn split_command(command: &str) -> Result<Vec<String>, ToolError> {
    if command.trim_start().starts_with('[') {
        return serde_json::from_str(command).map_err(|error| {
            create_tool_error(format_args!(
                "the command is not a JSON array of strings: {error}"
            ))
        });
    }
    if let Some(found) = command
        .trim()
        .chars()
        .find(|character| "|&;<>`$\n\r".contains(*character))
    {
        return Err(create_tool_error(format_args!(
            "there is no shell to interpret {found:?}; to pass it as text, give the command as a JSON array"
        )));
    }
    shlex::split(command).ok_or_else(|| create_tool_error("a quote in the command is not closed"))
}

/// Reads `stream` to its end, and keeps one byte more than [`MAX_OUTPUT_BYTES`] to show an excess.
async fn capture_output(stream: Option<impl AsyncRead + Unpin>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(mut stream) = stream {
        (&mut stream)
            .take(MAX_OUTPUT_BYTES as u64 + 1)
            .read_to_end(&mut bytes)
            .await?;
        tokio::io::copy(&mut stream, &mut tokio::io::sink()).await?;
    }
    Ok(bytes)
}

/// A guard that kills a command's process group when it is dropped, unless it was released.
struct ProcessGroup(Pid);

static RUNNING_GROUPS: Mutex<Vec<Pid>> = Mutex::new(Vec::new());

/// Kills all running commands before an immediate exit. Each has its own process group, which does
/// not receive the terminal's SIGINT.
pub fn kill_commands() {
    RUNNING_GROUPS.lock().drain(..).for_each(kill_group);
}

fn kill_group(leader: Pid) {
    // The group may have exited already.
    if let Err(error) = kill_process_group(leader, Signal::KILL) {
        tracing::debug!(?leader, %error, "cannot kill process group");
    }
}

impl ProcessGroup {
    fn from_leader(id: u32) -> Option<Self> {
        let leader = Pid::from_raw(id.cast_signed())?;
        RUNNING_GROUPS.lock().push(leader);
        Some(Self(leader))
    }

    /// Unregisters the group without killing it. Returns its leader, or `None` if already released.
    fn release_group(&self) -> Option<Pid> {
        RUNNING_GROUPS
            .lock()
            .extract_if(.., |leader| *leader == self.0)
            .next()
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.release_group().into_iter().for_each(kill_group);
    }
}
