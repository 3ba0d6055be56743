//! Locates the host's Python interpreter, and computes the digest that identifies it in evidence.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use nexa_core::digest::Digest;
use tracing::debug;

use super::executable::resolve_program;
use crate::connection::get_last_stderr_line;
use crate::{SandboxError, cache};

/// `PATH` is not searched, because its shims and virtual environments differ between shells.
const DEFAULT_PATHS: [&str; 2] = ["/usr/bin/python3", "/usr/local/bin/python3"];
const LIBRARY_DIRECTORIES: [&str; 2] = ["lib", "lib64"];
const PRINT_BASE_EXECUTABLE: &str = "import sys; print('%s/bin/python%d.%d%s' % \
    ((sys.base_exec_prefix,) + sys.version_info[:2] + (sys.abiflags,)), end='')";

pub struct Interpreter {
    pub path: PathBuf,
    /// The directory that contains the interpreter's `bin` and `lib`.
    pub prefix: PathBuf,
    /// In a shared build, `path` is a stub and this library contains the interpreter.
    pub shared_library: Option<PathBuf>,
    pub digest: Digest,
}

impl Interpreter {
    /// Returns the interpreter that `NEXA_PYTHON` selects, else the first usable one of
    /// `DEFAULT_PATHS`.
    pub fn find_configured() -> Result<Self, SandboxError> {
        if !cfg!(target_os = "linux") {
            return Err(SandboxError::NotLinux);
        }
        if let Some(selected) = env::var_os("NEXA_PYTHON").filter(|value| !value.is_empty()) {
            let interpreter = resolve_base_executable(selected.as_ref()).and_then(Self::from_path);
            return interpreter.map_err(|error| SandboxError::PythonUnusable {
                path: selected.display().to_string(),
                cause: error.to_string(),
            });
        }
        let interpreter = DEFAULT_PATHS.iter().find_map(|path| {
            Self::from_path(path)
                .inspect_err(|error| debug!(path, %error, "skipping an interpreter"))
                .ok()
        });
        interpreter.ok_or_else(|| SandboxError::PythonMissing {
            searched: DEFAULT_PATHS.join(" or "),
        })
    }

    fn from_path(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = fs::canonicalize(path)?;
        let prefix = path.ancestors().nth(2).ok_or(io::ErrorKind::NotFound)?;
        let name = path.file_name().unwrap_or_default().display();
        let library = format!("lib{name}.so.1.0");
        let mut files = vec![path.clone()];
        files.extend(LIBRARY_DIRECTORIES.map(|directory| prefix.join(directory).join(&library)));
        files.retain(|file| file.exists());
        Ok(Self {
            digest: compute_cached_digest(&files)?,
            shared_library: files.get(1).cloned(),
            prefix: prefix.to_owned(),
            path,
        })
    }

    /// Returns the third-party package directories of every interpreter that the sandbox mounts.
    /// They are hidden, because a candidate that imported from them would fail on another machine.
    pub fn list_site_directories(&self) -> BTreeSet<PathBuf> {
        let prefixes = BTreeSet::from([Path::new("/usr"), &self.prefix]);
        prefixes
            .into_iter()
            .flat_map(|prefix| LIBRARY_DIRECTORIES.map(|directory| prefix.join(directory)))
            .flat_map(|library| fs::read_dir(library).into_iter().flatten().flatten())
            .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"python"))
            .flat_map(|python| {
                ["site-packages", "dist-packages"].map(|name| python.path().join(name))
            })
            .flat_map(fs::canonicalize)
            .collect()
    }
}

/// Returns the installed interpreter behind `selected`, which is a path or a program on `PATH`.
///
/// A virtual environment's copy and a version manager's shim have no standard library beside
/// them, so they are run to report their base installation.
fn resolve_base_executable(selected: &Path) -> io::Result<PathBuf> {
    let path = resolve_program(selected);
    let executable = fs::canonicalize(&path)?;
    let mut signature = [0; 2];
    fs::File::open(&executable)?.read_exact(&mut signature)?;
    let is_virtual_environment =
        (executable.ancestors().nth(2)).is_some_and(|prefix| prefix.join("pyvenv.cfg").exists());
    if &signature != b"#!" && !is_virtual_environment {
        return Ok(executable);
    }
    // A shim selects its program by the name under which it is called.
    debug!(
        ?path,
        "running the interpreter to find its base installation"
    );
    let output = Command::new(std::path::absolute(path)?)
        .args(["-I", "-S", "-c", PRINT_BASE_EXECUTABLE])
        .stdin(Stdio::null())
        .output()?;
    if !output.status.success() {
        return Err(io::Error::other(get_last_stderr_line(&output.stderr)));
    }
    Ok(String::from_utf8(output.stdout)
        .map_err(io::Error::other)?
        .into())
}

/// Returns the digest of `files`. It is cached, because hashing an interpreter takes longer than a
/// build with no changes.
fn compute_cached_digest(files: &[PathBuf]) -> io::Result<Digest> {
    let stamps = files
        .iter()
        .map(|file| Ok(cache::compute_file_stamp(file, &file.metadata()?)))
        .collect::<io::Result<String>>()?;
    let cache_path = cache::get_stamped_path("interpreters", &stamps);
    let read_digest = |cache_path| fs::read_to_string(cache_path).ok()?.parse().ok();
    if let Some(digest) = cache_path.as_ref().and_then(read_digest) {
        return Ok(digest);
    }
    let file_digests = files
        .iter()
        .map(|file| fs::read(file).map(Digest::from_bytes))
        .collect::<io::Result<Vec<_>>>()?;
    let digest = Digest::from_value(&file_digests);
    if let Some(cache_path) = cache_path {
        cache::try_write_cache_file(&cache_path, digest.to_string());
    }
    Ok(digest)
}
