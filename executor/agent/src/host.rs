//! The host of a program: its working directory, permissions and operator.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs, io};

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::future::BoxFuture;
use nexa_core::credentials::{CONTENT_PREFIX_BYTES, is_credential_content, is_credential_path};
use nexa_core::error::{ErrorCode, Failure};
use nexa_core::source::normalize_text;

use crate::{ApprovalRequest, RunEvent, ToolError};

const MAX_FILE_BYTES: usize = 64 << 20;

#[derive(Clone)]
pub struct Host {
    /// The canonical path of the working directory.
    pub working_directory: PathBuf,
    pub variables: HashMap<String, String>,
    pub permissions: Permissions,
    pub operator: Arc<dyn Operator>,
}

/// The permissions of a program; the default grants none. A model's risky calls also need approval.
#[derive(Clone, Debug, Default)]
pub struct Permissions {
    pub read: FileAccess,
    /// Allows changing files in the working directory and in `write_roots`.
    pub write: bool,
    pub write_roots: Vec<PathBuf>,
    pub commands: bool,
    pub requests: bool,
    /// Allows `python!` outside a sandbox, and MCP servers.
    pub host_programs: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FileAccess {
    #[default]
    Nowhere,
    /// The working directory, except credential files.
    WorkingDirectory,
    /// Any path. The program is trusted, and stores its cache and artifacts in the working
    /// directory.
    Anywhere,
}

/// The user or client of a program. All text is untrusted, and must be escaped for display.
pub trait Operator: Send + Sync {
    /// Prints program output, without adding a newline.
    fn print_output(&self, text: &str);

    fn print_warning(&self, message: &str);

    /// Prints a chunk of a streamed reply. A newline follows the last chunk.
    fn print_stream_piece(&self, _agent: &str, text: &str) {
        self.print_output(text);
    }

    fn handle_event(&self, _agent: &str, _event: &RunEvent) {}

    /// Receives the redacted result or error of a tool call, before its `tool_completed` event.
    fn handle_tool_result(&self, _agent: &str, _call_id: &str, _content: &str) {}

    /// Returns an input line without its terminator, or `None` at the end of input.
    fn read_line<'a>(&'a self, prompt: &'a str) -> BoxFuture<'a, Option<String>>;

    /// Returns the decision on a risky call, or `None` if no approver is available. The future is
    /// dropped after `timeout`.
    fn request_approval<'a>(
        &'a self,
        request: &'a ApprovalRequest,
        timeout: Duration,
    ) -> BoxFuture<'a, Option<bool>>;
}

impl Host {
    /// Creates the host of a trusted local program, with permissions from the environment.
    pub fn new_local(directory: PathBuf, operator: Arc<dyn Operator>) -> Self {
        let variables: HashMap<_, _> = env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect();
        let allows_dangerous_tools =
            variables
                .get("NEXA_ENABLE_DANGEROUS_TOOLS")
                .is_some_and(|value| {
                    ["1", "true", "yes", "on"].contains(&value.trim().to_lowercase().as_str())
                });
        let roots = variables
            .get("NEXA_ALLOWED_WRITE_ROOTS")
            .into_iter()
            .flat_map(env::split_paths);
        let permissions = Permissions {
            read: FileAccess::Anywhere,
            write: allows_dangerous_tools,
            write_roots: roots.filter_map(|root| root.canonicalize().ok()).collect(),
            commands: allows_dangerous_tools,
            requests: true,
            host_programs: true,
        };
        Self {
            working_directory: directory.canonicalize().unwrap_or(directory),
            variables,
            permissions,
            operator,
        }
    }

    /// Returns the text of a UTF-8 file, without a byte order mark and with LF line endings.
    pub fn read_text(&self, path: &Path) -> Result<String, ToolError> {
        Ok(normalize_text(&self.read_exact_text(path)?).into_owned())
    }

    /// Returns the image file at `path` as a `data:` URL.
    pub fn read_image(&self, path: &str) -> Result<String, ToolError> {
        let path = Path::new(path);
        let extension = path.extension().unwrap_or_default().to_string_lossy();
        let subtype = match extension.to_lowercase().as_str() {
            "jpg" | "jpeg" => "jpeg",
            "png" => "png",
            "gif" => "gif",
            "webp" => "webp",
            _ => {
                return Err(ToolError::Failed(format!(
                    "{} has no image extension",
                    path.display()
                )));
            }
        };
        Ok(format!(
            "data:image/{subtype};base64,{}",
            BASE64_STANDARD.encode(self.read_bytes(path)?)
        ))
    }

    pub(crate) fn read_exact_text(&self, path: &Path) -> Result<String, ToolError> {
        String::from_utf8(self.read_bytes(path)?)
            .map_err(|_| ToolError::Failed(format!("{} is not UTF-8 text", path.display())))
    }

    fn read_bytes(&self, path: &Path) -> Result<Vec<u8>, ToolError> {
        let real_path = self.resolve_readable(path)?;
        // Opening a pipe or a device could block indefinitely.
        if !fs::metadata(&real_path)
            .map_err(map_file_error(path))?
            .is_file()
        {
            return Err(ToolError::Failed(format!(
                "{} is not a regular file",
                path.display()
            )));
        }
        let read =
            fs::File::open(real_path).and_then(|file| nexa_fs::read_bytes(file, MAX_FILE_BYTES));
        read.map_err(map_file_error(path))
    }

    /// Resolves the symlinks in `path`, and fails unless the program may read it.
    pub(crate) fn resolve_readable(&self, path: &Path) -> Result<PathBuf, ToolError> {
        match (self.permissions.read, self.find_read_risk(path)) {
            (FileAccess::Nowhere, _) => Err(create_forbidden_error("reads a file")),
            (FileAccess::WorkingDirectory, Some(risk)) => Err(create_forbidden_error(risk)),
            (FileAccess::WorkingDirectory, None) | (FileAccess::Anywhere, _) => {
                self.resolve_symlinks(path).map_err(map_file_error(path))
            }
        }
    }

    /// Resolves the symlinks in `path`, and fails unless it is under a writable root.
    pub(crate) fn resolve_writable(&self, path: &Path) -> Result<PathBuf, ToolError> {
        let real_path = self.resolve_readable(path)?;
        let mut roots = self
            .permissions
            .write_roots
            .iter()
            .chain([&self.working_directory]);
        if roots.any(|root| real_path.starts_with(root)) {
            return Ok(real_path);
        }
        Err(ToolError::Failed(format!(
            "{} is outside the working directory and NEXA_ALLOWED_WRITE_ROOTS",
            path.display()
        )))
    }

    /// Returns the reason that reading `path` is risky, if any. Both a symlink and its target are
    /// checked.
    pub(crate) fn find_read_risk(&self, path: &Path) -> Option<&'static str> {
        match self.resolve_symlinks(path) {
            Ok(real_path) if real_path.starts_with(&self.working_directory) => self
                .is_credential_path(path)
                .then_some("reads a secrets file"),
            Ok(_) | Err(_) => Some("reads outside the working directory"),
        }
    }

    /// Returns whether the name, symlink target or content of `path` indicates credentials. Git and
    /// Nexa state directories are included, because they contain remote URLs and conversations.
    pub(crate) fn is_credential_path(&self, path: &Path) -> bool {
        let real_path = self
            .resolve_symlinks(path)
            .unwrap_or_else(|_| self.working_directory.join(path));
        let is_state_directory = |name: &OsStr| {
            let name = name.to_string_lossy().to_lowercase();
            name == ".git" || name.starts_with(".nexa")
        };
        let has_secret_name = |path: &Path| {
            let relative = path.strip_prefix(&self.working_directory).unwrap_or(path);
            is_credential_path(relative, real_path.is_dir())
                || relative.iter().any(is_state_directory)
        };
        has_secret_name(path)
            || has_secret_name(&real_path)
            || (real_path.is_file()
                && read_prefix(&real_path).is_ok_and(|prefix| is_credential_content(&prefix)))
    }

    /// Resolves every symlink in `path`, whose last components may not exist yet.
    fn resolve_symlinks(&self, path: &Path) -> io::Result<PathBuf> {
        let path = self.working_directory.join(path);
        let existing = path
            .ancestors()
            .find(|ancestor| ancestor.symlink_metadata().is_ok());
        let existing = existing.ok_or(io::ErrorKind::NotFound)?;
        let mut real_path = existing.canonicalize()?;
        for component in path.components().skip(existing.components().count()) {
            let Component::Normal(name) = component else {
                return Err(io::ErrorKind::NotFound.into());
            };
            real_path.push(name);
        }
        Ok(real_path)
    }
}

fn read_prefix(path: &Path) -> io::Result<Vec<u8>> {
    let mut prefix = Vec::new();
    fs::File::open(path)?
        .take(CONTENT_PREFIX_BYTES as u64)
        .read_to_end(&mut prefix)?;
    Ok(prefix)
}

pub(crate) fn map_file_error(path: &Path) -> impl FnOnce(io::Error) -> ToolError {
    move |error| ToolError::Failed(format!("{}: {error}", path.display()))
}

pub(crate) fn create_forbidden_error(action: &str) -> ToolError {
    let failure = Failure::new(
        ErrorCode::NotPermitted,
        format!("the program {action}, which this host does not allow"),
    );
    ToolError::Fatal(
        failure.with_hint("run it with `nexa run`, or start `nexa serve` with `--agent-allow`"),
    )
}
