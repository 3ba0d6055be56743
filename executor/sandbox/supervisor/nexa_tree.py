"""Serves commands, each in a clean copy of one file tree."""

from __future__ import annotations

import os
import signal
import stat
import sys

import nexa_scratch as scratch
from nexa_cases import PACKAGES_PATH, Supervisor, allocate_private_memory
from nexa_channel import Channel, decode_json, write_all
from nexa_fork import ForkRunner

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

ROOT = "/tmp/repository"
REPORT_DIRECTORY = "/tmp/junit"
PROGRAM_DIRECTORIES = ("/tmp/nexa/bin", f"{ROOT}/node_modules/.bin")
NODE_MODULES_PATH = f"{PACKAGES_PATH}/node_modules"
DIRECTORY_MODE = 0o755
CHUNK_BYTES = 1 << 16
EXIT_NOT_FOUND, EXIT_NOT_EXECUTABLE = 127, 126


def main() -> None:
    supervisor = Supervisor()
    supervisor.report_ready()
    tree = Tree(supervisor.channel)
    ForkRunner(supervisor, run_command).serve_until_unloaded(tree.restore_files)


class File:
    def __init__(self, path: str, mode: int, content: memoryview) -> None:
        self.path = path
        self.mode = mode
        self.content = content
        self.fingerprint: tuple[int, ...] = ()

    def create_entry(self) -> None:
        descriptor = os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_EXCL)
        write_all(descriptor, self.content)
        os.fchmod(descriptor, self.mode & 0o777)
        self.fingerprint = get_fingerprint(os.fstat(descriptor))
        os.close(descriptor)

    def is_unmodified(self) -> bool:
        if not self.mode & 0o400 or get_fingerprint(os.lstat(self.path)) != self.fingerprint:
            return False
        # A write through `mmap` does not update the timestamps, so the content is compared too.
        descriptor = os.open(self.path, os.O_RDONLY)
        remaining, is_equal = self.content, True
        while remaining and is_equal:
            expected = remaining[:CHUNK_BYTES].tobytes()
            is_equal = os.read(descriptor, len(expected)) == expected
            remaining = remaining[CHUNK_BYTES:]
        os.close(descriptor)
        return is_equal


class Symlink(File):
    """A symbolic link, whose content is its target."""

    def create_entry(self) -> None:
        os.symlink(self.content.tobytes(), self.path)
        self.fingerprint = get_fingerprint(os.lstat(self.path))

    def is_unmodified(self) -> bool:
        if get_fingerprint(os.lstat(self.path)) != self.fingerprint:
            return False
        return os.readlink(os.fsencode(self.path)) == self.content


def get_fingerprint(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns


class Tree:
    """The original files, stored in memory that no command inherits."""

    def __init__(self, channel: Channel) -> None:
        manifest: list[tuple[str, int, int]] = channel.receive_json()
        contents = allocate_private_memory(sum(size for _, _, size in manifest))
        channel.read_into(contents)
        self.files: dict[str, File] = {}
        self.directories = {ROOT}
        for relative_path, mode, size in manifest:
            file_type = Symlink if stat.S_ISLNK(mode) else File
            self._add_file(file_type(f"{ROOT}/{relative_path}", mode, contents[:size]))
            contents = contents[size:]
        # The packages are read-only, and tools write their caches in `node_modules` itself.
        if os.path.isdir(NODE_MODULES_PATH):
            for entry in os.scandir(NODE_MODULES_PATH):
                target = memoryview(os.fsencode(entry.path))
                self._add_file(Symlink(f"{ROOT}/node_modules/{entry.name}", stat.S_IFLNK, target))

    def _add_file(self, file: File) -> None:
        path = file.path
        self.files[path] = file
        while (path := os.path.dirname(path)) not in self.directories:
            self.directories.add(path)

    def restore_files(self) -> None:
        """Rewrites only the modified files, since most commands change few files."""
        scratch.clear_directories(excluded_path=ROOT)
        unmodified = self._remove_modified()
        for directory in sorted(self.directories - unmodified):
            os.mkdir(directory, DIRECTORY_MODE)
        for path, file in self.files.items():
            if path not in unmodified:
                file.create_entry()

    def _remove_modified(self) -> set[str]:
        """Removes every added or modified entry, and returns the remaining paths."""
        unmodified = set()
        pending = list(os.scandir(os.path.dirname(ROOT)))
        while pending:
            entry = pending.pop()
            path = entry.path
            if path in self.directories and entry.is_dir(follow_symlinks=False):
                scratch.reset_directory(path, DIRECTORY_MODE)
                pending += os.scandir(path)
                unmodified.add(path)
            elif path in self.files and self.files[path].is_unmodified():
                unmodified.add(path)
            else:
                scratch.remove_entry(entry)
        return unmodified


def run_command(request: bytearray, result_descriptor: int) -> None:
    command = decode_json(request.decode())
    os.chdir(ROOT)
    for file in command["files"]:
        write_file(file["path"], file["content"], file["mode"])
    if not command["collects_reports"]:
        execute_program(command)
    os.mkdir(REPORT_DIRECTORY)
    # A test may signal its process group, which includes this process.
    signal_mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    pid = os.fork()
    if pid == 0:
        signal.pthread_sigmask(signal.SIG_SETMASK, signal_mask)
        execute_program(command)
    exit_code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    send_reports(result_descriptor)
    if exit_code < 0:
        raise_fatal_signal(-exit_code)
    os._exit(exit_code)


def write_file(path: str, content: str | None, mode: int) -> None:
    """Replaces the file at `path`, or deletes it if `content` is `None`."""
    if os.path.lexists(path):
        os.unlink(path)
    if content is not None:
        os.makedirs(os.path.dirname(os.path.abspath(path)), DIRECTORY_MODE, exist_ok=True)
        File(path, mode, memoryview(content.encode())).create_entry()


def send_reports(descriptor: int) -> None:
    """Writes each XML file below `REPORT_DIRECTORY` to `descriptor`, followed by a NUL."""
    for directory, _, names in sorted(os.walk(REPORT_DIRECTORY)):
        for path in sorted(f"{directory}/{name}" for name in names if name.endswith(".xml")):
            if os.path.isfile(path):
                with open(path, "rb") as report:
                    write_all(descriptor, report.read().replace(b"\0", b"") + b"\0")


def raise_fatal_signal(number: int) -> None:
    """Ends this process with the signal that ended the command, for the supervisor to see."""
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])
    os.kill(os.getpid(), number)


def execute_program(command: dict[str, Any]) -> NoReturn:
    search_path = [*filter(os.path.isdir, PROGRAM_DIRECTORIES), os.environ["PATH"]]
    environment = {**os.environ, "PATH": ":".join(search_path), **command["env"]}
    if "PYTHONPATH" in os.environ and "PYTHONPATH" in command["env"]:
        environment["PYTHONPATH"] += f":{PACKAGES_PATH}"
    stdin = os.open("/tmp/stdin", os.O_RDWR | os.O_CREAT)
    os.unlink("/tmp/stdin")
    write_all(stdin, command["stdin"].encode())
    os.lseek(stdin, 0, os.SEEK_SET)
    os.dup2(stdin, 0)
    # Python ignores these signals, and `exec` preserves that disposition.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    program = command["argv"][0]
    try:
        os.execvpe(program, command["argv"], environment)
    except OSError as error:
        print(f"{program}: {error.strerror}", file=sys.stderr)
        os._exit(EXIT_NOT_FOUND if isinstance(error, FileNotFoundError) else EXIT_NOT_EXECUTABLE)
