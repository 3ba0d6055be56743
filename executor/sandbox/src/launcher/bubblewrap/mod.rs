//! The launcher of the embedded sandbox, which runs the host's Python and Node.js under bubblewrap.

mod etc;
mod executable;
mod interpreter;
mod mounts;
mod node;
mod packages;
mod resource_monitor;
mod spawner;

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::OnceLock;

use futures_util::future::BoxFuture;
use nexa_core::limits::Limits;
use nexa_core::open::Target;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, Command};
use tokio::sync::OnceCell;
use tracing::debug;

use self::executable::Bubblewrap;
use self::interpreter::Interpreter;
use self::mounts::{Installation, PYTHON_LINKS};
use self::node::NodeRuntime;
use crate::connection::{
    SandboxHandle, ScratchMounts, SupervisorConnection, SupervisorExit, compute_scratch_bytes,
    get_last_stderr_line, mebibytes_to_bytes,
};
use crate::protocol::{
    NOBODY_ID, PACKAGES_PATH, PYTHON_ARGUMENTS, PYTHON_VARIABLES, PythonInfo, SandboxMode,
};
use crate::{Requirements, SandboxError};

const MAX_STDERR_BYTES: u64 = 64 << 10;
/// The exit code of bubblewrap after SIGKILL terminates the supervisor.
const SIGKILL_EXIT_CODE: i32 = 128 + 9;
const ISOLATION_ARGUMENTS: &str = "--unshare-all --unshare-user --cap-drop ALL --as-pid-1 \
    --die-with-parent --new-session --hostname sandbox --proc /proc --dev /dev";

pub struct BubblewrapLauncher {
    requirements: Option<Requirements>,
    interpreter: OnceLock<Interpreter>,
    /// Whether sandboxes mount Node.js even if the target is Python.
    has_node: bool,
    node: OnceLock<NodeRuntime>,
    bubblewrap: OnceCell<Bubblewrap>,
    readable_prefix: OnceCell<PathBuf>,
    packages: OnceCell<PathBuf>,
}

impl BubblewrapLauncher {
    pub fn new(requirements: Option<Requirements>, has_node: bool) -> Self {
        Self {
            requirements,
            interpreter: OnceLock::new(),
            has_node,
            node: OnceLock::new(),
            bubblewrap: OnceCell::new(),
            readable_prefix: OnceCell::new(),
            packages: OnceCell::new(),
        }
    }

    pub fn get_interpreter(&self) -> Result<&Interpreter, SandboxError> {
        match self.interpreter.get() {
            Some(interpreter) => Ok(interpreter),
            None => Interpreter::find_configured()
                .map(|interpreter| self.interpreter.get_or_init(|| interpreter)),
        }
    }

    /// Returns the Node.js that a sandbox for `target` mounts, if any.
    pub fn get_node(&self, target: Target) -> Result<Option<&NodeRuntime>, SandboxError> {
        let find_node = || match self.node.get() {
            Some(node) => Ok(node),
            None => NodeRuntime::find_configured().map(|node| self.node.get_or_init(|| node)),
        };
        match target {
            Target::Python => self.has_node.then(find_node).transpose(),
            Target::TypeScript => {
                let node = find_node()?;
                node.check_version()?;
                Ok(Some(node))
            }
        }
    }

    pub fn describe_launcher(&self) -> Result<String, SandboxError> {
        let python = self.get_interpreter()?.path.display();
        Ok(format!("bubblewrap and {python}"))
    }

    pub async fn prepare_packages(
        &self,
        requirements: &Requirements,
        python: &PythonInfo,
    ) -> Result<bool, SandboxError> {
        packages::prepare_packages(requirements, self.get_interpreter()?, python).await
    }

    pub async fn launch_sandbox(
        &self,
        limits: Limits,
        mode: SandboxMode,
        target: Target,
    ) -> Result<SupervisorConnection, SandboxError> {
        let interpreter = self.get_interpreter()?;
        let program = self
            .bubblewrap
            .get_or_try_init(Bubblewrap::find_installed)
            .await?;
        let mut command = create_bubblewrap_command(&program.path);
        resource_monitor::check_kernel_support()?;
        let get_prefix =
            async || mounts::get_readable_prefix(&Installation::from_python(interpreter));
        let prefix = self.readable_prefix.get_or_try_init(get_prefix).await?;
        mounts::add_system_mounts(&mut command, interpreter, prefix);
        if let Some(node) = self.get_node(target)? {
            command.args(node.create_mount_arguments()?);
        }
        let to_error = |cause: String| SandboxError::BubblewrapFailed { cause };
        let etc_pipes =
            etc::add_etc_files(&mut command).map_err(|error| to_error(error.to_string()))?;
        if let Some(requirements) = &self.requirements {
            let find_packages =
                || async { packages::find_prepared_packages(requirements, interpreter) };
            let directory = self.packages.get_or_try_init(find_packages).await?;
            command.arg("--ro-bind").arg(directory).arg(PACKAGES_PATH);
        }
        let scratch_mounts = ScratchMounts::from([
            ("/tmp", compute_scratch_bytes(&limits, mode)),
            ("/dev/shm", mebibytes_to_bytes(limits.scratch_mib)),
        ]);
        let scratch_mounts = program.add_scratch_mounts(&mut command, scratch_mounts);
        for (name, value) in PYTHON_VARIABLES {
            command.args(["--setenv", name, value]);
        }
        command.args([
            "--remount-ro",
            "/dev",
            "--remount-ro",
            "/",
            "--chdir",
            "/tmp",
        ]);
        command.arg(PYTHON_LINKS[0]).args(PYTHON_ARGUMENTS);

        let spawn_result = spawner::spawn_process(command, etc_pipes).await;
        let mut child = spawn_result.map_err(|error| to_error(error.to_string()))?;
        debug!(pid = child.id(), "started bubblewrap");
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (input, output) = pipes
            .ok_or_else(|| to_error("the bubblewrap process has no stdin or stdout pipe".into()))?;
        Ok(SupervisorConnection {
            input: Box::pin(input),
            output: Box::pin(output),
            handle: Box::new(BubblewrapProcess {
                child,
                server_depth: mode.get_supervisor_kind(target).count_servers(),
            }),
            scratch_mounts,
        })
    }
}

fn create_bubblewrap_command(program: &Path) -> Command {
    let mut command = Command::new(program);
    let nobody_id = NOBODY_ID.to_string();
    command
        .args(ISOLATION_ARGUMENTS.split_whitespace())
        .args(["--uid", &nobody_id, "--gid", &nobody_id])
        .env_clear()
        .current_dir("/")
        // A separate process group does not receive Ctrl-C, which would look like a candidate's
        // crash.
        .process_group(0)
        .kill_on_drop(true)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    // A user that is mapped to the host's root is exempt from `RLIMIT_NPROC`.
    if is_root() {
        command.uid(NOBODY_ID).gid(NOBODY_ID);
    }
    command
}

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// A running bubblewrap process. Its exit kills every process in the sandbox.
struct BubblewrapProcess {
    child: Child,
    /// The number of processes between the supervisor and a case.
    server_depth: usize,
}

impl SandboxHandle for BubblewrapProcess {
    fn wait_for_exit(&mut self) -> BoxFuture<'_, SupervisorExit> {
        Box::pin(async {
            let mut stderr = Vec::new();
            if let Some(pipe) = self.child.stderr.take()
                && let Err(error) = pipe.take(MAX_STDERR_BYTES).read_to_end(&mut stderr).await
            {
                debug!(%error, "cannot read the stderr of bubblewrap");
            }
            let exit_code = self.child.wait().await.map(|status| status.code());
            debug!(?exit_code, "bubblewrap exited");
            match exit_code {
                Ok(None | Some(0 | SIGKILL_EXIT_CODE)) => SupervisorExit::Stopped(
                    SandboxError::from_disconnect("it was stopped from outside"),
                ),
                Ok(Some(_)) => SupervisorExit::Crashed(get_last_stderr_line(&stderr)),
                Err(error) => SupervisorExit::Stopped(SandboxError::from_disconnect(error)),
            }
        })
    }

    fn create_start_error(&self, cause: String) -> SandboxError {
        SandboxError::BubblewrapFailed { cause }
    }

    fn enforce_limits(&self, limits: &Limits) -> bool {
        let processes = self
            .child
            .id()
            .map(|pid| resource_monitor::list_case_processes(pid, self.server_depth))
            .unwrap_or_default();
        #[cfg(target_os = "linux")]
        resource_monitor::limit_cpu_affinity(&processes, limits.cpus as usize);
        resource_monitor::enforce_memory_limit(&processes, mebibytes_to_bytes(limits.memory_mib))
    }
}
