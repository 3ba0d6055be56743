//! The user's cache directory. All of its content can be regenerated.

use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use nexa_core::digest::Digest;
use nexa_fs::WriteOptions;
use tracing::debug;

use crate::SandboxError;

pub fn get_cache_directory() -> Result<PathBuf, SandboxError> {
    let base_directories = etcetera::choose_base_strategy()
        .map_err(|error| SandboxError::from_cache_io(Path::new("~"))(io::Error::other(error)))?;
    Ok(base_directories.cache_dir().join("nexa/v1"))
}

/// Returns the path of the cache file in `subdirectory` that describes the files with `stamps`.
pub fn get_stamped_path(subdirectory: &str, stamps: &str) -> Option<PathBuf> {
    let name = Digest::from_bytes(stamps).to_short_string();
    Some(get_cache_directory().ok()?.join(subdirectory).join(name))
}

/// Writes `content` to `path` atomically.
pub fn write_cache_file(path: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
    nexa_fs::write_atomic(path, content, WriteOptions::CACHE_FILE)
}

/// Like [`write_cache_file`], for a file whose absence only slows the next command.
pub fn try_write_cache_file(path: &Path, content: impl AsRef<[u8]>) {
    if let Err(error) = write_cache_file(path, content) {
        debug!(?path, %error, "cannot write the cache file");
    }
}

/// Returns a string that changes whenever the file does. It uses `ctime`, which no program can set.
pub fn compute_file_stamp(path: &Path, metadata: &Metadata) -> String {
    let (size, seconds, nanoseconds) = (metadata.len(), metadata.ctime(), metadata.ctime_nsec());
    format!("{path:?} {size} {seconds}.{nanoseconds}\n")
}
