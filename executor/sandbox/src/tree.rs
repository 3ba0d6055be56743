//! A sandbox that runs each command in a clean copy of a file tree.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use bytes::Bytes;
use nexa_core::limits::Limits;
use serde::Serialize;
use serde_json::json;

use crate::launcher::Launcher;
use crate::protocol::{self, SandboxMode};
use crate::session::{Session, encode_bounded_request};
use crate::{ExecutionError, SandboxError};

/// The root of the tree in the sandbox, and the working directory of each command.
pub const TREE_DIRECTORY: &str = "/tmp/repository";
/// A directory outside the tree for a command's generated files. Its `bin` is on `PATH`.
pub const SUPPORT_DIRECTORY: &str = "/tmp/nexa";
/// The directory in which a command writes its test reports, as `*.xml`.
pub const REPORT_DIRECTORY: &str = "/tmp/junit";
/// The [`TreeFile::mode`] of a symlink, whose content is its target.
pub const SYMLINK_MODE: u32 = 0o120_000;
/// tmpfs rounds each file up to a page, and stores its name and inode in memory.
const FILE_OVERHEAD_BYTES: u64 = 8 << 10;

#[derive(Clone, Debug)]
pub struct TreeFile {
    /// The relative path, with `/` separators.
    pub path: String,
    pub content: Bytes,
    pub mode: u32,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Command {
    pub argv: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub stdin: String,
    /// The changes to make before the command starts. They last only for this command.
    pub files: Vec<FileWrite>,
    /// Whether to return the files that the command writes in [`REPORT_DIRECTORY`].
    pub collects_reports: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct FileWrite {
    /// An absolute path, or one relative to the tree.
    pub path: String,
    /// `None` deletes the file.
    pub content: Option<String>,
    pub mode: u32,
}

impl FileWrite {
    pub fn from_text(path: String, text: String) -> Self {
        Self {
            path,
            content: Some(text),
            mode: 0o644,
        }
    }
}

#[derive(Clone, Debug)]
pub struct CommandRun {
    /// The exit code, or 128 plus the signal number if a signal killed the command.
    pub exit: Result<i32, ExecutionError>,
    /// The merged stdout and stderr.
    pub output: String,
    /// The test reports, in the order of their file names.
    pub reports: Vec<String>,
    pub elapsed: Duration,
}

/// A sandbox with a file tree loaded. Dropping it terminates the sandbox.
pub struct TreeSandbox(Session);

impl TreeSandbox {
    pub(crate) async fn start_with_files(
        launcher: &Launcher,
        limits: Limits,
        files: &[TreeFile],
    ) -> Result<Self, SandboxError> {
        check_paths(files)?;
        let compute_tmpfs_bytes = |file: &TreeFile| file.content.len() as u64 + FILE_OVERHEAD_BYTES;
        let bytes = files.iter().map(compute_tmpfs_bytes).sum();
        let session = Session::start_session(launcher, limits, SandboxMode::Tree { bytes }).await?;
        let manifest = files
            .iter()
            .map(|file| json!([file.path, file.mode, file.content.len()]));
        let mut chunks = vec![protocol::encode_json_request(&manifest.collect())];
        chunks.extend(files.iter().map(|file| file.content.clone()));
        session.send_chunks(chunks);
        Ok(Self(session))
    }

    pub async fn run_command(&mut self, command: &Command) -> Result<CommandRun, SandboxError> {
        if command.argv.is_empty() {
            return Err(SandboxError::InvalidRequest {
                problem: "the command's `argv` is empty; its first element must be the program"
                    .into(),
            });
        }
        self.0
            .submit_request(encode_bounded_request(&json!(command).to_string()));
        let report = self.0.receive_report().await?;
        let to_shell_exit_code = |code| if code < 0 { 128 - code } else { code };
        Ok(CommandRun {
            exit: report.exit.map(to_shell_exit_code),
            output: String::from_utf8_lossy(&report.log).into_owned(),
            reports: (String::from_utf8_lossy(&report.result).split_terminator('\0'))
                .map(str::to_owned)
                .collect(),
            elapsed: report.elapsed,
        })
    }
}

/// Returns the digest of the supervisor's source, as it appears in a sandbox's identity.
pub fn get_supervisor_digest() -> String {
    protocol::SUPERVISOR_DIGEST.to_string()
}

/// Rejects a path that is absolute, is not normalized, or has another file as an ancestor.
fn check_paths(files: &[TreeFile]) -> Result<(), SandboxError> {
    let paths: HashSet<&str> = files.iter().map(|file| file.path.as_str()).collect();
    let is_valid_component =
        |component: &str| !matches!(component, "" | "." | "..") && !component.contains('\0');
    let has_file_ancestor = |path: &str| {
        let mut ancestors = path.match_indices('/').map(|(end, _)| path.split_at(end).0);
        ancestors.any(|ancestor| paths.contains(ancestor))
    };
    let mut ordered_paths = files.iter().map(|file| file.path.as_str());
    match ordered_paths
        .find(|path| !path.split('/').all(is_valid_component) || has_file_ancestor(path))
    {
        Some(path) => Err(SandboxError::InvalidRequest {
            problem: format!(
                "invalid file path {path:?}: it must be relative, contain no empty, `.` or `..` component, and not be below another file"
            ),
        }),
        None => Ok(()),
    }
}
