//! A temporary project directory, and commands that run in it.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::{env, fmt, fs};

use serde_json::Value;
use tempfile::TempDir;

pub fn get_repository_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Returns the path in `NEXA_BIN`, or else builds the binary once and returns its path.
pub fn get_nexa_binary() -> &'static Path {
    static BINARY: LazyLock<PathBuf> =
        LazyLock::new(|| env::var_os("NEXA_BIN").map_or_else(build_binary, PathBuf::from));
    &BINARY
}

/// Builds `nexa`. Cargo does not rebuild a binary for another package's tests, which would
/// otherwise run a stale one.
fn build_binary() -> PathBuf {
    let mut cargo = Command::new(env!("CARGO"));
    // Build scripts depend on the variables that Cargo sets for a test, so inheriting them would
    // trigger a rebuild.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(name);
        }
    }
    let output = cargo
        .args([
            "build",
            "--quiet",
            "--package=nexa",
            "--message-format=json-render-diagnostics",
        ])
        .current_dir(get_repository_root())
        .stderr(Stdio::inherit())
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "`cargo build --package=nexa` failed"
    );
    serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter::<Value>()
        .find_map(|message| message.unwrap()["executable"].as_str().map(PathBuf::from))
        .expect("cargo reported no executable")
}

#[cfg(feature = "docker")]
pub fn get_test_image() -> String {
    env::var("NEXA_TEST_IMAGE")
        .expect("NEXA_TEST_IMAGE must name a Python image; scripts/test sets it")
}

/// An empty project directory, with empty state and cache directories.
pub struct Project {
    root: TempDir,
    variables: BTreeMap<String, String>,
}

impl Default for Project {
    fn default() -> Self {
        Self::new()
    }
}

impl Project {
    pub fn new() -> Self {
        let project = Self {
            root: tempfile::tempdir().unwrap(),
            variables: BTreeMap::new(),
        };
        fs::create_dir(project.directory()).unwrap();
        project
    }

    /// Returns the project directory. Its name has a space and a non-ASCII letter, so that every
    /// test covers both.
    pub fn directory(&self) -> PathBuf {
        self.root.path().join("my projét")
    }

    /// Returns the directory, outside the project, that contains the user's state and cache.
    pub fn home_directory(&self) -> PathBuf {
        self.root.path().join("home")
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory().join(name)
    }

    pub fn write_file(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub fn write_json(&self, name: &str, value: &Value) -> &Self {
        self.write_file(name, format!("{value:#}\n"))
    }

    #[track_caller]
    pub fn read_file(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// Replaces `from` with `to` in the file `name`. Panics if `from` does not occur.
    #[track_caller]
    pub fn replace_text(&self, name: &str, from: &str, to: &str) -> &Self {
        let text = self.read_file(name);
        assert!(text.contains(from), "{name} lacks {from:?}:\n{text}");
        self.write_file(name, text.replace(from, to))
    }

    /// Copies the file or directory `from`, relative to the repository root, to `to` in the
    /// project.
    pub fn copy_from_repository(&self, from: &str, to: &str) -> &Self {
        let source = get_repository_root().join(from);
        if source.is_file() {
            return self.write_file(to, fs::read(source).unwrap());
        }
        for entry in fs::read_dir(source).unwrap() {
            let name = entry.unwrap().file_name().into_string().unwrap();
            if !matches!(name.as_str(), ".nexa" | "__pycache__") {
                self.copy_from_repository(&format!("{from}/{name}"), &format!("{to}/{name}"));
            }
        }
        self
    }

    pub fn set_variable(&mut self, name: &str, value: impl Into<String>) -> &mut Self {
        self.variables.insert(name.into(), value.into());
        self
    }

    pub fn unset_variable(&mut self, name: &str) -> &mut Self {
        self.variables.remove(name);
        self
    }

    /// Runs `nexa` with `arguments` and waits for it to exit.
    pub fn run_nexa(&self, arguments: &[&str]) -> Output {
        self.create_nexa_command(arguments).output().unwrap().into()
    }

    pub fn create_nexa_command(&self, arguments: &[&str]) -> Command {
        let mut command = self.create_command(get_nexa_binary());
        command.args(arguments);
        command
    }

    /// Returns a command that runs `program` in the project directory. It inherits no API key or
    /// endpoint variable from the test process.
    pub fn create_command(&self, program: impl AsRef<OsStr>) -> Command {
        const INHERITED_PREFIXES: [&str; 8] = [
            "PATH",
            "HOME",
            "DOCKER_",
            "PIP_",
            "UV_",
            "SSL_CERT_",
            "NODE_EXTRA_",
            "XDG_RUNTIME_DIR",
        ];
        let inherited = env::vars_os().filter(|(name, _)| {
            let name = name.to_string_lossy();
            INHERITED_PREFIXES
                .iter()
                .any(|prefix| name.starts_with(prefix))
        });
        let mut command = Command::new(program);
        command
            .current_dir(self.directory())
            .env_clear()
            .envs(inherited)
            .env("XDG_STATE_HOME", self.home_directory().join("state"))
            .env("XDG_CACHE_HOME", self.home_directory().join("cache"))
            .envs(&self.variables)
            .stdin(Stdio::null());
        command
    }
}

/// The exit code and output of a finished command.
pub struct Output {
    /// The exit code, or `None` if a signal terminated the process.
    pub exit_code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        Self {
            exit_code: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Output {
    #[track_caller]
    pub fn assert_success(self) -> Self {
        self.assert_exit_code(0)
    }

    #[track_caller]
    pub fn assert_exit_code(self, status: i32) -> Self {
        assert_eq!(self.exit_code, Some(status), "{self}");
        self
    }

    /// Asserts that the command exited with 1 and reported the error `code` on stderr, as JSON or
    /// as text.
    #[track_caller]
    pub fn assert_error_code(self, code: &str) -> Self {
        let (json, text) = (format!(r#"{{"error":"{code}""#), format!("{code}: "));
        let reports_code = |line: &str| line.starts_with(&json) || line.starts_with(&text);
        assert!(
            self.stderr.lines().any(reports_code),
            "expected {code}\n{self}"
        );
        self.assert_exit_code(1)
    }

    #[track_caller]
    pub fn assert_stdout_contains(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text),
            "expected {text:?} in stdout\n{self}"
        );
        self
    }

    #[track_caller]
    pub fn assert_stderr_contains(self, text: &str) -> Self {
        assert!(
            self.stderr.contains(text),
            "expected {text:?} in stderr\n{self}"
        );
        self
    }

    /// Asserts that either stream contains `text`, for a loop over commands that report on different streams.
    #[track_caller]
    pub fn assert_output_contains(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "expected {text:?}\n{self}"
        );
        self
    }

    #[track_caller]
    pub fn parse_json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}\n{self}"))
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            exit_code,
            stdout,
            stderr,
        } = self;
        write!(
            f,
            "exit_code: {exit_code:?}\nstdout:\n{stdout}\nstderr:\n{stderr}"
        )
    }
}
