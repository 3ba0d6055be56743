//! Sandbox infrastructure errors. They are not evidence about a candidate.

use std::io;
use std::path::Path;

use nexa_core::error::{Coded, ErrorCode};
use nexa_core::open::Target;

use crate::host_system::{HostSystem, format_docker_hint};
use crate::protocol::MIN_NODE_VERSION;
use crate::{GENERATED_LOCKFILE_NAME, GENERATED_REQUIREMENTS_NAME, get_default_image};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SandboxError {
    #[error("the embedded sandbox needs Linux")]
    NotLinux,
    #[error("the embedded sandbox needs bubblewrap, and there is no `bwrap` on PATH")]
    BubblewrapMissing,
    #[error("the embedded sandbox needs Python, and found none at {searched}")]
    PythonMissing { searched: String },
    #[error("the embedded sandbox needs Python, and cannot use NEXA_PYTHON={path}: {cause}")]
    PythonUnusable { path: String, cause: String },
    #[error("the embedded sandbox did not start: {cause}")]
    BubblewrapFailed { cause: String },
    #[error("Docker context `{name}` does not exist")]
    ContextMissing { name: String },
    #[error("the Docker engine at {endpoint} cannot be reached: {cause}")]
    EngineUnreachable { endpoint: String, cause: String },
    #[error(
        "the Docker engine at {endpoint} uses TLS, and its CA certificate {path} does not exist"
    )]
    CaCertificateMissing { endpoint: String, path: String },
    #[error("the Docker endpoint {endpoint} has a socket path, which is not supported over SSH")]
    SshSocketPathUnsupported { endpoint: String },
    #[error(
        "the Docker engine at {endpoint} cannot limit swap, so a case could exceed `limits.memory_mib`"
    )]
    SwapLimitUnsupported { endpoint: String },
    #[error(
        "the engine at {endpoint} is Podman, which does not apply the container settings that Nexa requests"
    )]
    EngineIsPodman { endpoint: String },
    #[error("the Docker engine at {endpoint} could not {action}: {cause}")]
    EngineFailed {
        endpoint: String,
        action: &'static str,
        cause: String,
    },
    #[error("the Docker engine at {endpoint} does not have the image {image}")]
    ImageMissing { endpoint: String, image: String },
    #[error("Python did not start in the image {image}: {cause}")]
    ImageUnusable { image: String, cause: String },
    #[error("the image {image} cannot run TypeScript: {cause}")]
    NodeImageUnusable { image: String, cause: String },
    #[error("the sandbox's isolation could not be confirmed: {cause}")]
    IsolationUnverified { cause: String },
    #[error("the connection to the sandbox was lost: {cause}")]
    Disconnected { cause: String },
    #[error("line {line} of the requirements: {problem}")]
    RequirementsInvalid {
        line: usize,
        problem: crate::RequirementProblem,
    },
    #[error("the pinned versions are incompatible: {}", .conflicts.join("; "))]
    RequirementsConflict { conflicts: Vec<String> },
    #[error("the required packages have dependencies that are not pinned: {}", .missing.join(", "))]
    RequirementsIncomplete { missing: Vec<String> },
    #[error("the required packages are not prepared for this sandbox")]
    PackagesMissing,
    #[error("the prepared packages have changed since they were installed")]
    PackagesChanged,
    #[error("installing packages requires pip or uv, but neither `python3 -m pip` nor `uv` runs")]
    InstallerMissing,
    #[error("{installer} could not install the packages:\n{output}")]
    InstallFailed {
        installer: &'static str,
        output: String,
    },
    #[error("the embedded sandbox needs Node.js, and `{program}` does not run: {cause}")]
    NodeUnusable { program: String, cause: String },
    #[error(
        "TypeScript needs Node.js {MIN_NODE_VERSION} or newer, and {path} is version {version}"
    )]
    NodeOutdated { path: String, version: String },
    #[error("the goal uses dates, and the sandbox's Node.js was built without `Temporal`")]
    TemporalMissing,
    #[error("the program's target is TypeScript, but `requirements` lists Python packages")]
    RequirementsForPython,
    #[error("the npm lockfile cannot be installed: {cause}")]
    NpmLockfileInvalid { cause: String },
    #[error("npm could not install the packages:\n{output}")]
    NpmFailed { output: String },
    #[error("cannot read the project's {name}: {cause}")]
    ProjectFileInvalid { name: &'static str, cause: String },
    #[error("{program} could not resolve the test dependencies:\n{output}")]
    ResolutionFailed {
        program: &'static str,
        output: String,
    },
    #[error("cannot use the cache at {path}: {cause}")]
    Cache { path: String, cause: String },
    #[error("{problem}")]
    InvalidRequest { problem: String },
}

impl SandboxError {
    pub(crate) fn from_disconnect(cause: impl ToString) -> Self {
        Self::Disconnected {
            cause: cause.to_string(),
        }
    }

    pub(crate) fn from_cache_io(path: &Path) -> impl Fn(io::Error) -> Self {
        move |error| Self::Cache {
            path: path.display().to_string(),
            cause: error.to_string(),
        }
    }
}

/// Returns whether `cause` is bubblewrap's report that the kernel denied it a namespace, or an
/// operation in one.
fn is_namespace_error(cause: &str) -> bool {
    let keywords = [
        "namespace",
        "uid map",
        "loopback",
        "mount proc",
        "Failed to make / slave",
    ];
    cause.starts_with("bwrap:") && keywords.iter().any(|keyword| cause.contains(keyword))
}

impl Coded for SandboxError {
    fn code(&self) -> ErrorCode {
        match self {
            Self::NotLinux
            | Self::BubblewrapMissing
            | Self::PythonMissing { .. }
            | Self::PythonUnusable { .. }
            | Self::NodeUnusable { .. }
            | Self::NodeOutdated { .. }
            | Self::TemporalMissing
            | Self::NodeImageUnusable { .. }
            | Self::BubblewrapFailed { .. }
            | Self::ContextMissing { .. }
            | Self::EngineUnreachable { .. }
            | Self::CaCertificateMissing { .. }
            | Self::SshSocketPathUnsupported { .. }
            | Self::EngineFailed { .. }
            | Self::ImageMissing { .. }
            | Self::ImageUnusable { .. }
            | Self::Disconnected { .. } => ErrorCode::ExecutorUnavailable,
            Self::IsolationUnverified { .. }
            | Self::SwapLimitUnsupported { .. }
            | Self::EngineIsPodman { .. } => ErrorCode::IsolationUnverified,
            Self::RequirementsInvalid { .. }
            | Self::NpmLockfileInvalid { .. }
            | Self::RequirementsForPython
            | Self::ProjectFileInvalid { .. }
            | Self::RequirementsConflict { .. }
            | Self::RequirementsIncomplete { .. } => ErrorCode::RequirementsInvalid,
            Self::PackagesMissing => ErrorCode::PackagesMissing,
            Self::PackagesChanged => ErrorCode::PackagesChanged,
            Self::InstallerMissing | Self::InstallFailed { .. } | Self::Cache { .. } => {
                ErrorCode::PrepareFailed
            }
            Self::NpmFailed { .. } | Self::ResolutionFailed { .. } => ErrorCode::PrepareFailed,
            Self::InvalidRequest { .. } => ErrorCode::InvalidRequest,
        }
    }

    fn hint(&self) -> Option<String> {
        let detect_host = || HostSystem::detect_at(Path::new("/"));
        let add_docker_alternative =
            |hint| format!("{hint}\nor, to use Docker, {}", format_docker_hint());
        Some(match self {
            Self::NotLinux => format!(
                "start Docker Desktop, or install an engine:\n  \
                 brew install colima docker && colima start\nthen {}",
                format_docker_hint()
            ),
            Self::BubblewrapMissing => {
                add_docker_alternative(detect_host().format_install_hint("bubblewrap"))
            }
            Self::PythonMissing { .. } => format!(
                "{}\nor set NEXA_PYTHON to the path of an interpreter",
                detect_host().format_install_hint("python3")
            ),
            Self::PythonUnusable { .. } => "set NEXA_PYTHON to the path of CPython 3.9 or newer, \
                or unset it to use the system's"
                .into(),
            Self::BubblewrapFailed { cause } if is_namespace_error(cause) => {
                add_docker_alternative(detect_host().format_namespace_hint())
            }
            Self::BubblewrapFailed { .. } => add_docker_alternative(
                "the sandbox needs bubblewrap 0.6 or newer, and CPython 3.9 or newer \
                (NEXA_PYTHON selects the interpreter)"
                    .into(),
            ),
            Self::ContextMissing { .. } => "`docker context ls` lists the contexts".into(),
            Self::EngineUnreachable { endpoint, .. } if endpoint.starts_with("ssh://") => format!(
                "`ssh {endpoint} docker version` must succeed without a prompt: run it once to \
                 accept the host key, and add your key to ssh-agent"
            ),
            Self::EngineUnreachable { endpoint, .. } if !endpoint.starts_with("unix://") => {
                "check that the engine is running at that address; with TLS, check ca.pem, \
                 cert.pem and key.pem in the Docker context or in DOCKER_CERT_PATH"
                    .into()
            }
            Self::EngineUnreachable { .. } => "start Docker, choose an engine with \
                --docker-context, or remove `image` to use the embedded sandbox"
                .into(),
            Self::CaCertificateMissing { .. } => "Nexa always verifies the engine's certificate: \
                set DOCKER_CERT_PATH to a directory with ca.pem, cert.pem and key.pem, or create \
                the context with `--docker host=HOST,ca=FILE,cert=FILE,key=FILE`"
                .into(),
            Self::SshSocketPathUnsupported { .. } => "remove the path, and select that socket on \
                the remote host with `docker context use`"
                .into(),
            Self::SwapLimitUnsupported { .. } => {
                "enable swap accounting on the engine's host: add \
                `cgroup_enable=memory swapaccount=1` to its kernel command line and reboot; or \
                remove `image` to use the embedded sandbox"
                    .into()
            }
            Self::EngineIsPodman { .. } => {
                "use a Docker engine, or remove `image` to use the embedded sandbox".into()
            }
            Self::ImageMissing { image, .. } if image.starts_with("sha256:") => {
                "a local image id works only on the engine that built or loaded it".into()
            }
            Self::ImageMissing { image, .. } => format!("run `docker pull {image}`"),
            Self::ImageUnusable { .. } => {
                "the image needs CPython 3.9 or newer on its PATH as `python`".into()
            }
            Self::IsolationUnverified { .. } => "rootless engines enforce limits only with cgroup \
                v2 and delegated cpu, memory and pids controllers; an image may declare no volumes"
                .into(),
            Self::RequirementsInvalid { problem, .. } => problem.get_hint().into(),
            Self::RequirementsConflict { .. } => {
                "pin versions in the required ranges; `uv pip compile` finds a compatible set"
                    .into()
            }
            Self::RequirementsIncomplete { missing } => {
                format!("add these lines:\n{}", missing.join("\n"))
            }
            Self::PackagesMissing | Self::PackagesChanged => "run `nexa prepare`".into(),
            Self::InstallerMissing => "install one (`sudo apt install python3-pip`)".into(),
            Self::InstallFailed { .. } => {
                "each pinned version needs a wheel for the sandbox's Python".into()
            }
            Self::NodeUnusable { .. } | Self::NodeOutdated { .. } => format!(
                "install Node.js {MIN_NODE_VERSION} or newer on PATH, or set NEXA_NODE to its \
                 executable"
            ),
            Self::TemporalMissing => format!(
                "set NEXA_NODE to a build from nodejs.org, or on Docker use the image `{}`",
                get_default_image(Target::TypeScript)
            ),
            Self::NodeImageUnusable { .. } => format!(
                "the image needs Node.js {MIN_NODE_VERSION} or newer as `node`, and CPython 3.9 or \
                 newer as `python3`, on its PATH; `{}` has both",
                get_default_image(Target::TypeScript)
            ),
            Self::RequirementsForPython => "set `requirements` to \"package-lock.json\" in the \
                environment file, or remove it if the code imports no package"
                .into(),
            Self::NpmLockfileInvalid { .. } | Self::NpmFailed { .. } => format!(
                "npm must be on PATH; to resolve the registry dependencies of package.json again, \
                 set `requirements` to \"{GENERATED_LOCKFILE_NAME}\", delete that file if it \
                 exists, and run `nexa prepare`"
            ),
            Self::ProjectFileInvalid { name, .. } => format!("fix {name}"),
            Self::ResolutionFailed { .. } => format!(
                "each dependency needs a wheel for the sandbox's Python (NEXA_PYTHON selects it); \
                 or replace the content of {GENERATED_REQUIREMENTS_NAME} with the \
                 `name==version` lines that the tests need"
            ),
            Self::Cache { .. } => {
                "check that the path is writable and that its disk is not full".into()
            }
            Self::Disconnected { .. } => {
                "run the command again; `nexa doctor` tests the sandbox".into()
            }
            Self::EngineFailed { .. } | Self::InvalidRequest { .. } => return None,
        })
    }
}
