//! The read-only mounts of the system's programs and of the interpreter.

use std::collections::BTreeSet;
use std::fs::Permissions;
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::path::{Path, PathBuf};

use fs_err as fs;
use nexa_core::digest::Digest;
use tokio::process::Command;
use tracing::info;

use super::interpreter::Interpreter;
use crate::SandboxError;
use crate::protocol::NOBODY_ID;

/// The system's programs and libraries. `/usr/src` and `/usr/local` often contain a user's files.
const SYSTEM_PATHS: [&str; 11] = [
    "/usr/bin",
    "/usr/lib",
    "/usr/lib64",
    "/usr/libexec",
    "/usr/share",
    "/usr/include",
    "/bin",
    "/lib",
    "/lib64",
    "/etc/alternatives",
    "/etc/ld.so.cache",
];
/// Relative to the interpreter's prefix. A conda environment has its own time zone database.
const INTERPRETER_DIRECTORIES: [&str; 4] = ["bin", "lib", "lib64", "share/zoneinfo"];
pub const PYTHON_LINKS: [&str; 2] = ["/nexa/bin/python", "/nexa/bin/python3"];
/// The sandbox mounts new file systems here, so a prefix below them moves to `RELOCATED_PREFIX`.
const REPLACED_DIRECTORIES: [&str; 2] = ["/tmp", "/dev"];
const RELOCATED_PREFIX: &str = "/nexa/python";
const RELOCATED_LIBRARY_DIRECTORY: &str = "/nexa/lib";
const INTERPRETER_COPIES_DIRECTORY: &str = "/var/cache/nexa/v1/interpreters";

/// Adds the mounts to `command`. `source_prefix` is the result of [`get_readable_prefix`].
pub fn add_system_mounts(command: &mut Command, interpreter: &Interpreter, source_prefix: &Path) {
    let prefix = interpreter.prefix.as_path();
    let is_relocated = REPLACED_DIRECTORIES
        .iter()
        .any(|directory| prefix.starts_with(directory));
    let target_prefix = if is_relocated {
        Path::new(RELOCATED_PREFIX)
    } else {
        prefix
    };
    let to_sandbox_path = |path: &Path| match path.strip_prefix(prefix) {
        Ok(relative_path) => target_prefix.join(relative_path),
        Err(_) => path.to_owned(),
    };

    for path in SYSTEM_PATHS.map(Path::new) {
        add_mount(command, path, path);
    }
    if prefix != Path::new("/usr") {
        for directory in INTERPRETER_DIRECTORIES {
            add_mount(
                command,
                &source_prefix.join(directory),
                &target_prefix.join(directory),
            );
        }
    }
    for site_directory in interpreter.list_site_directories() {
        let path = to_sandbox_path(&site_directory);
        command
            .arg("--tmpfs")
            .arg(&path)
            .arg("--remount-ro")
            .arg(&path);
    }
    for link in PYTHON_LINKS {
        command
            .arg("--symlink")
            .arg(to_sandbox_path(&interpreter.path))
            .arg(link);
    }
    if is_relocated {
        // A build can have the absolute paths of `libpython` and of its time zones compiled in.
        let time_zone_path = format!("{RELOCATED_PREFIX}/share/zoneinfo:/usr/share/zoneinfo");
        command.args(["--setenv", "PYTHONTZPATH", &time_zone_path]);
        command.args(["--setenv", "LD_LIBRARY_PATH", RELOCATED_LIBRARY_DIRECTORY]);
        if let Some(library) = &interpreter.shared_library {
            let name = library.file_name().unwrap_or_default();
            let link = Path::new(RELOCATED_LIBRARY_DIRECTORY).join(name);
            command
                .arg("--symlink")
                .arg(to_sandbox_path(library))
                .arg(link);
        }
    }
}

fn add_mount(command: &mut Command, source: &Path, target: &Path) {
    if source.exists() {
        match fs::read_link(source) {
            Ok(link_target) => command.arg("--symlink").arg(link_target).arg(target),
            Err(_) => command.arg("--ro-bind").arg(source).arg(target),
        };
    }
}

/// The files of a language runtime on the host.
pub struct Installation<'a> {
    pub prefix: &'a Path,
    pub executable: &'a Path,
    pub digest: Digest,
    /// The files and directories that a sandbox mounts, relative to `prefix`.
    pub entries: Vec<PathBuf>,
    /// The absolute directories below `entries` whose content a sandbox hides.
    pub emptied_directories: BTreeSet<PathBuf>,
}

impl<'a> Installation<'a> {
    pub fn from_python(interpreter: &'a Interpreter) -> Self {
        Self {
            prefix: &interpreter.prefix,
            executable: &interpreter.path,
            digest: interpreter.digest,
            entries: INTERPRETER_DIRECTORIES.map(PathBuf::from).into(),
            emptied_directories: interpreter.list_site_directories(),
        }
    }
}

/// Returns a directory with the files of `installation` that bubblewrap can read.
///
/// Root starts bubblewrap as `nobody`, who cannot enter a private directory such as `/root`. An
/// installation below one is copied once, to a directory that only root and that user can enter.
pub fn get_readable_prefix(installation: &Installation) -> Result<PathBuf, SandboxError> {
    let is_private = |path: &Path| {
        path.metadata()
            .is_ok_and(|metadata| metadata.mode() & 0o001 == 0)
    };
    if !super::is_root() || !installation.executable.ancestors().any(is_private) {
        return Ok(installation.prefix.to_owned());
    }
    let copy_path = Path::new(INTERPRETER_COPIES_DIRECTORY).join(installation.digest.to_string());
    if !copy_path.exists() {
        info!(prefix = ?installation.prefix, ?copy_path, "copying the interpreter");
        copy_installation(installation, &copy_path).map_err(|error| {
            let (source, target) = (installation.prefix.display(), copy_path.display());
            SandboxError::BubblewrapFailed {
                cause: format!("cannot copy {source} to {target} for the user `nobody`: {error}"),
            }
        })?;
    }
    Ok(copy_path)
}

fn copy_installation(installation: &Installation, copy_path: &Path) -> io::Result<()> {
    create_public_directory(Path::new(INTERPRETER_COPIES_DIRECTORY))?;
    let staging = tempfile::tempdir_in(INTERPRETER_COPIES_DIRECTORY)?;
    chown(&staging, None, Some(NOBODY_ID))?;
    fs::set_permissions(&staging, Permissions::from_mode(0o750))?;
    let mut pending: Vec<PathBuf> = installation.entries.clone();
    pending.retain(|relative_path| installation.prefix.join(relative_path).exists());
    while let Some(relative_path) = pending.pop() {
        let source = installation.prefix.join(&relative_path);
        let target = staging.path().join(&relative_path);
        let metadata = source.symlink_metadata()?;
        create_public_directory(target.parent().unwrap_or(staging.path()))?;
        if metadata.is_symlink() {
            symlink(fs::read_link(&source)?, &target)?;
        } else if metadata.is_file() {
            fs::copy(&source, &target)?;
            let mode = if metadata.mode() & 0o100 == 0 {
                0o644
            } else {
                0o755
            };
            fs::set_permissions(&target, Permissions::from_mode(mode))?;
        } else if metadata.is_dir() {
            create_public_directory(&target)?;
            if !installation.emptied_directories.contains(&source) {
                for entry in fs::read_dir(&source)? {
                    pending.push(relative_path.join(entry?.file_name()));
                }
            }
        }
    }
    match fs::rename(&staging, copy_path) {
        // A concurrent command finished the same copy first.
        Err(_) if copy_path.exists() => Ok(()),
        result => result,
    }
}

/// Creates `path` and its missing ancestors with mode 755, whatever the umask is.
fn create_public_directory(path: &Path) -> io::Result<()> {
    let missing: Vec<&Path> = path
        .ancestors()
        .take_while(|ancestor| !ancestor.exists())
        .collect();
    for directory in missing.into_iter().rev() {
        fs::create_dir_all(directory)?;
        fs::set_permissions(directory, Permissions::from_mode(0o755))?;
    }
    Ok(())
}
