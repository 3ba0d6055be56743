//! The supervisor's source, and the frames that it exchanges with the controller (this process).

use std::collections::BTreeMap;
use std::sync::LazyLock;

use bytes::{BufMut, Bytes, BytesMut};
use nexa_core::digest::Digest;
use nexa_core::open::Target;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio_util::codec::LengthDelimitedCodec;

macro_rules! include_module {
    ($name:literal) => {
        concat!(
            $name,
            "\0",
            include_str!(concat!("../supervisor/", $name, ".py"))
        )
    };
}

macro_rules! include_runner_files {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../runner/", $name)))),*]
    };
}

const BOOT: &str = include_str!("../supervisor/boot.py");
const SHARED_MODULES: &[&str] = &[
    include_module!("nexa_values"),
    include_module!("nexa_channel"),
    include_module!("nexa_kernel"),
    include_module!("nexa_scratch"),
    include_module!("nexa_cases"),
];
/// The Python module that converts between JSON and native values. Exported packages include it too.
pub const VALUE_CONVERSION_SOURCE: &str = include_str!("../supervisor/nexa_values.py");
const PYTHON_MODULES: &[&str] = &[
    include_module!("nexa_fork"),
    include_module!("nexa_program"),
    include_module!("nexa_calls"),
    include_module!("nexa_expressions"),
    include_module!("nexa_batch"),
    include_module!("nexa_candidate"),
];
const NODE_MODULES: &[&str] = &[include_module!("nexa_node")];
const TREE_MODULES: &[&str] = &[include_module!("nexa_fork"), include_module!("nexa_tree")];
/// The name and the source of each file that Node.js runs.
const RUNNER_FILES: &[(&str, &str)] = include_runner_files![
    "batch.mjs",
    "call_server.mjs",
    "calls.mjs",
    "equality.mjs",
    "exceptions.mjs",
    "expressions.mjs",
    "imports.mjs",
    "main.mjs",
    "outcomes.mjs",
    "program.mjs",
    "realm.mjs",
    "system.mjs",
    "values.mjs",
    "warm_up.mjs",
];

/// Isolated mode (`-I`) would ignore `PYTHONHASHSEED`, so its other effects are enabled separately.
pub const PYTHON_ARGUMENTS: [&str; 5] = ["-s", "-B", "-u", "-c", BOOT];
pub const PYTHON_VARIABLES: [(&str, &str); 4] = [
    ("PYTHONHASHSEED", "0"),
    ("PYTHONUTF8", "1"),
    ("PYTHONOPTIMIZE", ""),
    ("LANG", "C.UTF-8"),
];
/// The first version of Node.js that has `node:ffi`, with which the runner forks.
pub const MIN_NODE_VERSION: &str = "26.1";
pub const PACKAGES_PATH: &str = "/nexa/packages";
/// The user id and group id of `nobody`.
pub const NOBODY_ID: u32 = 65534;

pub static SUPERVISOR_DIGEST: LazyLock<Digest> = LazyLock::new(|| {
    let modules = [SHARED_MODULES, PYTHON_MODULES, NODE_MODULES, TREE_MODULES].concat();
    let runner_sources = RUNNER_FILES.iter().map(|(_, source)| *source);
    Digest::from_bytes(String::from_iter(
        [BOOT].into_iter().chain(modules).chain(runner_sources),
    ))
});

/// The kind of case that a sandbox runs.
#[derive(Clone, Copy)]
pub enum SandboxMode {
    Candidate,
    /// Commands in a file tree that occupies `bytes` bytes of tmpfs.
    Tree {
        bytes: u64,
    },
}

impl SandboxMode {
    pub fn tree_bytes(self) -> u64 {
        match self {
            Self::Candidate => 0,
            Self::Tree { bytes } => bytes,
        }
    }

    pub fn get_supervisor_kind(self, target: Target) -> SupervisorKind {
        match (self, target) {
            (Self::Tree { .. }, _) => SupervisorKind::Tree,
            (Self::Candidate, Target::Python) => SupervisorKind::Python,
            (Self::Candidate, Target::TypeScript) => SupervisorKind::Node,
        }
    }
}

/// The main module of a supervisor.
#[derive(Clone, Copy, Serialize)]
pub enum SupervisorKind {
    Python,
    Node,
    Tree,
}

impl SupervisorKind {
    /// Returns the number of processes between the supervisor and a case.
    pub fn count_servers(self) -> usize {
        match self {
            Self::Tree => 0,
            Self::Python => 1,
            Self::Node => 2,
        }
    }

    /// Returns the source of each file that the supervisor runs with Node.js, by name.
    pub fn get_runner_files(self) -> BTreeMap<&'static str, &'static str> {
        match self {
            Self::Node => RUNNER_FILES.iter().copied().collect(),
            Self::Python | Self::Tree => BTreeMap::new(),
        }
    }

    /// Encodes the first frame, which `boot.py` reads: `bytecode` if it is cached, else the source.
    pub fn encode_modules(self, bytecode: Option<Vec<u8>>) -> Bytes {
        let modules = match self {
            Self::Python => PYTHON_MODULES,
            Self::Node => NODE_MODULES,
            Self::Tree => TREE_MODULES,
        };
        match bytecode {
            Some(code) => encode_frame(b'c', &code),
            None => encode_frame(
                b's',
                [SHARED_MODULES, modules].concat().join("\0").as_bytes(),
            ),
        }
    }
}

const HEADER_BYTES: usize = 5;
pub const HEARTBEAT: &[u8] = b".\0\0\0\0";

/// Ends the loader of a candidate, so that the sandbox can load another.
pub const UNLOAD: &[u8] = b"u\0\0\0\0";
/// Precedes the modules, and restarts the interpreter with another hash seed.
pub const RESEED: &[u8] = b"x\0\0\0\x011";
pub const CASE_FRAME: u8 = b'q';
/// A request with this kind has a longer timeout.
pub const BATCH_FRAME: u8 = b'b';

pub fn encode_request(body: &[u8]) -> Bytes {
    encode_frame(CASE_FRAME, body)
}

/// Encodes a frame with a length prefix, because Docker engines do not all deliver EOF.
pub fn encode_frame(kind: u8, body: &[u8]) -> Bytes {
    let mut frame = BytesMut::with_capacity(HEADER_BYTES + body.len());
    frame.put_u8(kind);
    frame.put_u32(u32::try_from(body.len()).unwrap_or(u32::MAX));
    frame.put_slice(body);
    frame.freeze()
}

pub fn encode_json_request(body: &Value) -> Bytes {
    encode_request(body.to_string().as_bytes())
}

pub enum Reply {
    Compiled(Bytes),
    Ready(PythonInfo),
    Log(Bytes),
    Result(Bytes),
    End(CaseExit),
}

/// The properties that the sandbox's interpreter reports at startup.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct PythonInfo {
    pub version: [u32; 3],
    pub machine: String,
    /// The minor version of glibc, or `None` for another C library, which is assumed to be musl.
    pub glibc_minor: Option<u32>,
    /// The version of Node.js, in a sandbox for TypeScript candidates.
    pub node_version: Option<String>,
    /// Whether that Node.js has `Temporal`, which a build can omit.
    pub has_temporal: Option<bool>,
}

#[derive(Deserialize)]
pub struct CaseExit {
    /// The exit code, or the negated signal number.
    #[serde(rename = "exit")]
    pub exit_code: i32,
    #[serde(rename = "stop")]
    pub stop_reason: Option<StopReason>,
    pub seconds: f64,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StopReason {
    Time,
    Output,
    Memory,
    Tampering,
}

impl Reply {
    pub fn create_codec() -> LengthDelimitedCodec {
        LengthDelimitedCodec::builder()
            .length_field_offset(1)
            .length_adjustment(HEADER_BYTES as isize)
            .num_skip(0)
            .max_frame_length(1 << 20)
            .new_codec()
    }

    pub fn parse(frame: Bytes) -> Option<Self> {
        let body = frame.slice_ref(frame.get(HEADER_BYTES..)?);
        match frame.first()? {
            b'c' => Some(Self::Compiled(body)),
            b'h' => serde_json::from_slice(&body).ok().map(Self::Ready),
            b'l' => Some(Self::Log(body)),
            b'r' => Some(Self::Result(body)),
            b'e' => serde_json::from_slice(&body).ok().map(Self::End),
            _ => None,
        }
    }
}
