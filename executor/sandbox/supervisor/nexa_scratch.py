"""Removes the files that a case wrote."""

from __future__ import annotations

import functools
import os


@functools.cache
def find_writable_directories() -> list[str]:
    """Returns the scratch directories. The result is cached before a case can change a mode."""
    paths = ("/tmp", "/dev/shm", "/dev/mqueue", "/var/tmp")
    return [path for path in paths if os.access(path, os.W_OK)]


def clear_directories(excluded_path: str | None = None) -> None:
    for directory in find_writable_directories():
        if os.stat(directory).st_uid == os.getuid():
            reset_directory(directory, 0o1777)
        for entry in list(os.scandir(directory)):
            if entry.path != excluded_path:
                remove_entry(entry)


def reset_directory(path: str, mode: int) -> None:
    """Resets the mode, extended attributes and timestamps, which could pass data between cases."""
    os.chmod(path, mode)
    for attribute in os.listxattr(path):
        if not attribute.startswith("security."):
            os.removexattr(path, attribute)
    os.utime(path)


def remove_entry(entry: os.DirEntry[str]) -> None:
    """Removes a tree of any depth and modes, by renaming each directory to a short path."""
    if not entry.is_dir(follow_symlinks=False):
        os.unlink(entry)
        return
    os.chmod(entry, 0o700)
    pending = [entry.path]
    while pending:
        directory = pending.pop()
        for child in list(os.scandir(directory)):
            if child.is_dir(follow_symlinks=False):
                os.chmod(child, 0o700)
                pending.append(f"{os.path.dirname(entry.path)}/{os.urandom(12).hex()}")
                os.rename(child, pending[-1])
            else:
                os.unlink(child)
        os.rmdir(directory)
