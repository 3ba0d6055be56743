//! Locates the host's Node.js, and mounts it in a sandbox of any mode as `/nexa/bin/node`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use nexa_core::digest::Digest;
use serde::{Deserialize, Serialize};

use super::executable::resolve_program;
use super::mounts::{Installation, get_readable_prefix};
use crate::connection::get_last_stderr_line;
use crate::protocol::MIN_NODE_VERSION;
use crate::{SandboxError, cache};

const SANDBOX_PREFIX: &str = "/nexa/node";
/// This directory also has the links to Python, so it is on the sandbox's `PATH`.
const LINK_DIRECTORY: &str = "/nexa/bin";
const NPM_DIRECTORY: &str = "lib/node_modules/npm";
const PRINT_DESCRIPTION: &str =
    "JSON.stringify([process.execPath, process.arch, process.versions])";

#[derive(Serialize, Deserialize)]
pub struct NodeRuntime {
    executable: PathBuf,
    version: String,
    /// The directory that contains the runtime's `bin` and `lib`.
    prefix: PathBuf,
    /// The digest of the architecture, and of the versions of Node.js and its libraries.
    pub digest: Digest,
}

impl NodeRuntime {
    /// Returns the runtime that `NEXA_NODE` selects, else the `node` on `PATH`.
    pub fn find_configured() -> Result<Self, SandboxError> {
        let program = env::var_os("NEXA_NODE").filter(|value| !value.is_empty());
        let program = PathBuf::from(program.unwrap_or_else(|| "node".into()));
        Self::from_program(&program).map_err(|error| SandboxError::NodeUnusable {
            program: program.display().to_string(),
            cause: error.to_string(),
        })
    }

    /// Fails unless this version can run TypeScript candidates.
    pub fn check_version(&self) -> Result<(), SandboxError> {
        let parse_version =
            |text: &str| -> Vec<u32> { text.split('.').flat_map(str::parse).collect() };
        if parse_version(&self.version) >= parse_version(MIN_NODE_VERSION) {
            return Ok(());
        }
        Err(SandboxError::NodeOutdated {
            path: self.executable.display().to_string(),
            version: self.version.clone(),
        })
    }

    /// Describes `program`. The result is cached, because Node.js takes longer to start than a
    /// build with no changes.
    fn from_program(program: &Path) -> io::Result<Self> {
        let path = fs::canonicalize(resolve_program(program))?;
        let stamp = cache::compute_file_stamp(&path, &path.metadata()?);
        let cache_path = cache::get_stamped_path("node", &stamp);
        let read_cache = |cache_path| serde_json::from_slice(&fs::read(cache_path).ok()?).ok();
        if let Some(runtime) = cache_path.as_ref().and_then(read_cache) {
            return Ok(runtime);
        }
        let runtime = Self::query_program(program)?;
        // A version manager's shim can select another executable each time.
        if let Some(cache_path) = cache_path
            && runtime.executable == path
        {
            cache::try_write_cache_file(&cache_path, serde_json::to_vec(&runtime)?);
        }
        Ok(runtime)
    }

    fn query_program(program: &Path) -> io::Result<Self> {
        let output = Command::new(program)
            .args(["--print", PRINT_DESCRIPTION])
            .env_remove("NODE_OPTIONS")
            .stdin(Stdio::null())
            .output()?;
        if !output.status.success() {
            return Err(io::Error::other(get_last_stderr_line(&output.stderr)));
        }
        let (executable, architecture, versions): (PathBuf, String, serde_json::Value) =
            serde_json::from_slice(&output.stdout)?;
        let prefix = executable.ancestors().nth(2).unwrap_or(Path::new("/"));
        Ok(Self {
            prefix: prefix.to_owned(),
            version: (versions.get("node").and_then(|version| version.as_str()))
                .unwrap_or_default()
                .to_owned(),
            digest: Digest::from_value(&(architecture, versions)),
            executable,
        })
    }

    /// Returns the bubblewrap arguments that mount the runtime, and npm if it is installed with it.
    pub fn create_mount_arguments(&self) -> Result<Vec<PathBuf>, SandboxError> {
        let executable = self.executable.strip_prefix(&self.prefix);
        let executable = executable.unwrap_or(&self.executable);
        let mut links = vec![("node", executable.to_owned())];
        let mut entries = vec![executable.to_owned()];
        if self.prefix.join(NPM_DIRECTORY).exists() {
            entries.push(NPM_DIRECTORY.into());
            let get_script = |name| Path::new(NPM_DIRECTORY).join(format!("bin/{name}-cli.js"));
            links.extend(["npm", "npx"].map(|name| (name, get_script(name))));
        }
        if self.is_shared_build() {
            entries = vec![executable.to_owned(), "lib".into()];
        }
        let source_prefix = get_readable_prefix(&Installation {
            prefix: &self.prefix,
            executable: &self.executable,
            digest: self.digest,
            entries: entries.clone(),
            emptied_directories: Default::default(),
        })?;
        let target_prefix = Path::new(SANDBOX_PREFIX);
        let mounts = entries.iter().map(|entry| {
            let (source, target) = (source_prefix.join(entry), target_prefix.join(entry));
            ["--ro-bind".into(), source, target]
        });
        let links = links.iter().map(|(name, target)| {
            let link = Path::new(LINK_DIRECTORY).join(name);
            ["--symlink".into(), target_prefix.join(target), link]
        });
        Ok(mounts.chain(links).flatten().collect())
    }

    /// Returns whether the executable loads its libraries from its own `lib`, as conda's does.
    fn is_shared_build(&self) -> bool {
        let entries = fs::read_dir(self.prefix.join("lib")).into_iter().flatten();
        let mut names = entries.flatten().map(|entry| entry.file_name());
        self.prefix != Path::new("/usr")
            && names.any(|name| name.as_encoded_bytes().starts_with(b"libnode.so"))
    }
}
