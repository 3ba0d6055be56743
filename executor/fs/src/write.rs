//! Atomic file replacement.

use std::fs::{DirBuilder, File, Metadata};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, fchown};
use std::path::Path;

use tracing::debug;

use crate::get_parent_directory;

/// The permissions, durability and overwrite policy of [`write_atomic`].
#[derive(Clone, Copy, Debug)]
pub struct WriteOptions {
    /// Sets mode 0600 on the file and 0700 on a new parent directory. Otherwise an existing file
    /// retains its mode and owner, and the umask applies to a new one.
    pub private: bool,
    /// Flushes the content to disk before the rename, so that a power failure cannot leave a
    /// truncated file. Without it, the write is atomic only against process termination.
    pub sync: bool,
    /// Replaces an existing file. Otherwise the write fails with `AlreadyExists`.
    pub overwrite: bool,
}

impl WriteOptions {
    /// Options for a file in the user's project.
    pub const USER_FILE: Self = Self {
        private: false,
        sync: true,
        overwrite: true,
    };
    /// Options for a file that can be regenerated.
    pub const CACHE_FILE: Self = Self {
        sync: false,
        ..Self::USER_FILE
    };
    /// Options for a file that contains credentials or conversations.
    pub const PRIVATE_FILE: Self = Self {
        private: true,
        ..Self::USER_FILE
    };
}

/// Writes `content` to `path` so that a reader sees either the old file or the complete new one.
/// Missing parent directories are created.
///
/// A symbolic link at `path` is replaced, not followed: a link in a cloned repository must not
/// redirect the write. To write through a link, pass the canonical path.
pub fn write_atomic(
    path: &Path,
    content: impl AsRef<[u8]>,
    options: WriteOptions,
) -> io::Result<()> {
    let content = content.as_ref();
    debug!(
        ?path,
        byte_count = content.len(),
        "writing a file atomically"
    );
    let directory = get_parent_directory(path);
    let mut preserved_metadata = None;
    if options.private {
        // The umask applies to higher ancestors, which other programs share.
        fs_err::create_dir_all(get_parent_directory(directory))?;
        let mut builder = DirBuilder::new();
        builder.recursive(true).mode(0o700).create(directory)?;
    } else {
        fs_err::create_dir_all(directory)?;
        preserved_metadata = path.symlink_metadata().ok().filter(Metadata::is_file);
    }
    // The temporary file starts private, so that no other user can open it before it has the
    // preserved mode.
    let starts_private = options.private || preserved_metadata.is_some();
    let mode = if starts_private { 0o600 } else { 0o666 };
    let mut open_options = File::options();
    open_options.write(true).create_new(true).mode(mode);
    let mut temporary_file = tempfile::Builder::new()
        .prefix(".nexa-write-")
        .make_in(directory, |path| open_options.open(path))?;

    let file = temporary_file.as_file_mut();
    file.write_all(content)?;
    if let Some(metadata) = preserved_metadata {
        // Only root may change the owner. Otherwise the current user owns the replacement.
        if let Err(error) = fchown(&*file, Some(metadata.uid()), Some(metadata.gid())) {
            debug!(?path, %error, "cannot preserve the file's owner");
        }
        file.set_permissions(metadata.permissions())?;
    }
    if options.sync {
        file.sync_data()?;
    }
    if options.overwrite {
        temporary_file.persist(path)?;
    } else {
        temporary_file.persist_noclobber(path)?;
    }
    Ok(())
}
