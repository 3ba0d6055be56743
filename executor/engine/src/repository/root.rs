//! File access below a root directory. Each operation is relative to an open descriptor and does
//! not follow symlinks, so a concurrently created symlink cannot redirect it.

use std::fs;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use nexa_core::digest::Digest;
use rustix::fs::{AtFlags, Dir, FileType, Mode, OFlags, RenameFlags};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use crate::repository::error::RepositoryError;
use crate::repository::path::split_path;

pub(crate) const MAX_FILE_BYTES: u64 = 64 << 20;
const PERMISSION_BITS: u32 = 0o777;
const DIRECTORY_FLAGS: OFlags = OFlags::DIRECTORY.union(OFlags::CLOEXEC);
const NO_FOLLOW_FLAGS: OFlags = OFlags::NOFOLLOW.union(OFlags::CLOEXEC);

/// The content digest and permission bits of a file, which detect a change since the snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Fingerprint {
    pub digest: Digest,
    pub mode: u32,
}

impl Fingerprint {
    pub fn from_content(content: &[u8], mode: u32) -> Self {
        Self {
            digest: Digest::from_bytes(content),
            mode,
        }
    }
}

/// The kind of directory entry at a path, with the content of a regular file.
pub(crate) enum PathEntry {
    Absent,
    File { content: Vec<u8>, mode: u32 },
    HardLinked { content: Vec<u8>, mode: u32 },
    Oversized,
    Directory,
    Symlink,
    Special,
}

/// The state of a path, reduced to what an apply compares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileState {
    Absent,
    File(Fingerprint),
    Other,
}

impl From<Option<Fingerprint>> for FileState {
    fn from(file: Option<Fingerprint>) -> Self {
        file.map_or(Self::Absent, Self::File)
    }
}

pub(crate) struct Root {
    path: PathBuf,
    inode: u64,
    handle: DirectoryHandle,
}

impl Root {
    /// Opens the directory `path`. Only this path may contain symlinks.
    pub fn open(path: &Path) -> Result<Self, RepositoryError> {
        let open = || -> io::Result<Self> {
            let path = path.canonicalize()?;
            let handle = fs::File::from(rustix::fs::open(&path, DIRECTORY_FLAGS, Mode::empty())?);
            Ok(Self {
                path,
                inode: handle.metadata()?.ino(),
                handle: DirectoryHandle(handle.into()),
            })
        };
        open().map_err(|source| RepositoryError::OpenFailed {
            path: path.to_owned(),
            source,
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn inode(&self) -> u64 {
        self.inode
    }

    pub fn open_directory(&self, path: &str) -> io::Result<DirectoryHandle> {
        self.walk_components(path, DirectoryHandle::open_subdirectory)
    }

    pub fn create_directory(&self, path: &str) -> io::Result<DirectoryHandle> {
        self.walk_components(path, DirectoryHandle::create_subdirectory)
    }

    fn walk_components(
        &self,
        path: &str,
        open_child: impl Fn(&DirectoryHandle, &str) -> io::Result<DirectoryHandle>,
    ) -> io::Result<DirectoryHandle> {
        let mut names = path.split('/').filter(|name| !name.is_empty());
        names.try_fold(
            DirectoryHandle(self.handle.0.try_clone()?),
            |directory, name| open_child(&directory, name),
        )
    }

    pub fn read_entry(&self, path: &str) -> Result<PathEntry, RepositoryError> {
        let (directory, name) = split_path(path);
        match self.open_directory(directory) {
            Ok(directory) => directory.read_entry(name),
            Err(error) => match Errno::from_io_error(&error) {
                Some(Errno::NOENT) => Ok(PathEntry::Absent),
                // An ancestor is a symlink or a file.
                Some(Errno::LOOP | Errno::NOTDIR) => Ok(PathEntry::Symlink),
                _ => Err(error),
            },
        }
        .map_err(RepositoryError::from_io("read", path))
    }

    /// Returns the target of the symlink at `path`, or `None` if there is none or it is not UTF-8.
    pub fn read_symlink(&self, path: &str) -> Option<String> {
        let (directory, name) = split_path(path);
        let directory = self.open_directory(directory).ok()?;
        let target = rustix::fs::readlinkat(&directory.0, name, Vec::new()).ok()?;
        target.into_string().ok()
    }

    pub fn read_state(&self, path: &str) -> Result<FileState, RepositoryError> {
        Ok(match self.read_entry(path)? {
            PathEntry::Absent => FileState::Absent,
            PathEntry::File { content, mode } | PathEntry::HardLinked { content, mode } => {
                FileState::File(Fingerprint::from_content(&content, mode))
            }
            PathEntry::Oversized
            | PathEntry::Directory
            | PathEntry::Symlink
            | PathEntry::Special => FileState::Other,
        })
    }
}

pub(crate) struct DirectoryHandle(OwnedFd);

impl DirectoryHandle {
    pub fn open_subdirectory(&self, name: &str) -> io::Result<Self> {
        let flags = DIRECTORY_FLAGS | NO_FOLLOW_FLAGS;
        Ok(Self(rustix::fs::openat(
            &self.0,
            name,
            flags,
            Mode::empty(),
        )?))
    }

    pub fn create_subdirectory(&self, name: &str) -> io::Result<Self> {
        match rustix::fs::mkdirat(&self.0, name, Mode::RWXU | Mode::RWXG | Mode::RWXO) {
            Ok(()) => self.sync_all()?,
            Err(Errno::EXIST) => {}
            Err(error) => return Err(error.into()),
        }
        self.open_subdirectory(name)
    }

    /// Sets mode 0700, which excludes other users regardless of the modes of the files inside.
    pub fn make_private(&self) -> io::Result<()> {
        Ok(rustix::fs::fchmod(&self.0, Mode::RWXU)?)
    }

    /// Returns the names of the entries, sorted.
    pub fn list_names(&self) -> io::Result<Vec<Vec<u8>>> {
        let mut names = Vec::new();
        for entry in Dir::read_from(&self.0)? {
            let name = entry?.file_name().to_bytes().to_owned();
            if name != b"." && name != b".." {
                names.push(name);
            }
        }
        names.sort();
        Ok(names)
    }

    pub fn get_file_type(&self, name: &str) -> io::Result<Option<FileType>> {
        match rustix::fs::statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW) {
            Ok(stat) => Ok(Some(FileType::from_raw_mode(stat.st_mode))),
            Err(Errno::NOENT) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    pub fn read_entry(&self, name: &str) -> io::Result<PathEntry> {
        // Opening a device can have side effects, so the file type is checked first.
        match self.get_file_type(name)? {
            None => Ok(PathEntry::Absent),
            Some(FileType::RegularFile) => self.read_file(name),
            Some(FileType::Directory) => Ok(PathEntry::Directory),
            Some(FileType::Symlink) => Ok(PathEntry::Symlink),
            Some(_) => Ok(PathEntry::Special),
        }
    }

    fn read_file(&self, name: &str) -> io::Result<PathEntry> {
        let file = self.open_file(name)?;
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Ok(PathEntry::Special);
        }
        if metadata.len() > MAX_FILE_BYTES {
            return Ok(PathEntry::Oversized);
        }
        let mut content = Vec::with_capacity(usize::try_from(metadata.len()).unwrap_or(0));
        file.take(MAX_FILE_BYTES + 1).read_to_end(&mut content)?;
        let mode = metadata.mode() & PERMISSION_BITS;
        Ok(match metadata.nlink() {
            0 | 1 => PathEntry::File { content, mode },
            _ => PathEntry::HardLinked { content, mode },
        })
    }

    fn open_file(&self, name: &str) -> io::Result<fs::File> {
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | NO_FOLLOW_FLAGS;
        Ok(rustix::fs::openat(&self.0, name, flags, Mode::empty())?.into())
    }

    /// Returns the uid and gid of the entry `name`, which is `.` for this directory.
    pub fn get_owner(&self, name: &str) -> io::Result<(u32, u32)> {
        let metadata = self.open_file(name)?.metadata()?;
        Ok((metadata.uid(), metadata.gid()))
    }

    /// Creates the file `name`, which must not exist, and syncs it to disk.
    pub fn write_new_file(
        &self,
        name: &str,
        content: &[u8],
        mode: u32,
        owner: Option<(u32, u32)>,
    ) -> io::Result<()> {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | NO_FOLLOW_FLAGS;
        let mut file = fs::File::from(rustix::fs::openat(&self.0, name, flags, Mode::RUSR)?);
        file.write_all(content)?;
        // Only root may change a file's owner. For other users the file keeps its creator as owner.
        if let Some((user, group)) = owner
            && let Err(error) = fchown(&file, Some(user), Some(group))
        {
            tracing::debug!(name, %error, "cannot set file owner");
        }
        file.set_permissions(fs::Permissions::from_mode(mode))?;
        file.sync_all()
    }

    /// Atomically renames the entry `name`, replacing any `target_name` in `target`.
    pub fn rename_replacing(&self, name: &str, target: &Self, target_name: &str) -> io::Result<()> {
        Ok(rustix::fs::renameat(&self.0, name, &target.0, target_name)?)
    }

    /// Renames the entry `name`. Fails with `AlreadyExists` if `target` contains `target_name`.
    pub fn rename_noreplace(&self, name: &str, target: &Self, target_name: &str) -> io::Result<()> {
        match rustix::fs::renameat_with(
            &self.0,
            name,
            &target.0,
            target_name,
            RenameFlags::NOREPLACE,
        ) {
            // Network file systems do not support the flag. `linkat` also fails if the target
            // exists.
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {
                rustix::fs::linkat(&self.0, name, &target.0, target_name, AtFlags::empty())?;
                self.remove_file(name)
            }
            result => Ok(result?),
        }
    }

    /// Removes the file `name` if it exists.
    pub fn remove_file(&self, name: &str) -> io::Result<()> {
        match rustix::fs::unlinkat(&self.0, name, AtFlags::empty()) {
            Ok(()) | Err(Errno::NOENT) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    /// Removes the subdirectory `name` if it is empty. A non-empty one contains the user's files.
    pub fn remove_directory_if_empty(&self, name: &str) {
        if let Err(error) = rustix::fs::unlinkat(&self.0, name, AtFlags::REMOVEDIR) {
            tracing::debug!(name, %error, "directory was not removed");
        }
    }

    pub fn sync_all(&self) -> io::Result<()> {
        Ok(rustix::fs::fsync(&self.0)?)
    }
}
