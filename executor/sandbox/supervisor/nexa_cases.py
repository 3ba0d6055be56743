"""The supervisor: runs each case in a fresh process, and reports its exit status.

It starts as PID 1. `nexa_fork` and `nexa_node` create the processes.
"""

from __future__ import annotations

import mmap
import os
import resource
import select
import signal
import sys
import time

import nexa_kernel as kernel
from nexa_channel import Channel, encode_json, exit_on_disconnect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Callable

    # The exit code or negated signal number, and the peak RSS in KiB.
    ProcessExit = tuple[int, int]
    # The exit code or negated signal number, and the limit that the case violated.
    CaseExit = tuple[int, "str | None"]

PACKAGES_PATH = "/nexa/packages"
MIN_PYTHON_VERSION = (3, 9)
# The embedded launcher sets these variables for an interpreter that it mounts at another path.
RELOCATION_VARIABLES = ("LD_LIBRARY_PATH", "PYTHONTZPATH")
THREAD_STACK_BYTES = 8 << 20
READY, LOG, RESULT, END = b"h", b"l", b"r", b"e"
BATCH_FRAME, UNLOAD_FRAME = b"b", b"u"
# A batch starts no call after this time. Its last call can take as long as a case.
BATCH_SECONDS = 5
# A batch's worker has stalled if it uses this much wall-clock time beyond the limit on CPU time.
STALL_SECONDS = 0.5
STALL_FACTOR = 3
# The share of the memory limit that a worker may allocate. Its allocation fails before the
# sandbox's limit ends the entire batch.
WORKER_MEMORY_SHARE = 0.6
MAX_WORKER_EXITS = 50


def allocate_private_memory(size: int) -> memoryview:
    """Returns `size` bytes of memory that forked processes do not inherit."""
    memory = mmap.mmap(-1, max(size, 1), flags=mmap.MAP_PRIVATE)
    memory.madvise(mmap.MADV_DONTFORK)
    return memoryview(memory)[:size]


class Supervisor:
    def __init__(self) -> None:
        # Outside a PID namespace, `kill(-1)` would signal the user's other processes.
        if os.getpid() != 1:
            sys.exit(f"the supervisor must run as PID 1, got PID {os.getpid()}")
        if sys.version_info[:2] < MIN_PYTHON_VERSION:
            sys.exit(f"Python 3.9 or newer is required, got {sys.version.split()[0]}")
        self.channel = Channel()
        self.settings = settings = self.channel.receive_json()
        self.limits: dict[str, int] = settings["limits"]
        self.has_cgroup: bool = settings["launcher"] == "docker"
        if settings["scratch_mounts"]:
            kernel.mount_scratch_directories(settings["scratch_mounts"])
        kernel.set_dumpable(False)
        self.has_seccomp_filter = kernel.install_seccomp_filter()
        # Under CPU emulation no filter can be installed, but Docker's default filter applies.
        if not (self.has_seccomp_filter or self.has_cgroup):
            sys.exit(f"cannot install a seccomp filter on {os.uname().machine}")
        # The kernel drops any signal to PID 1 that has no handler.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        self._set_environment()
        self.oom_kill_count = 0
        # The process that relays output allocates this, because a fork does not inherit it.
        self.buffer = memoryview(b"")

    def report_ready(self, **details: object) -> None:
        description = {**describe_interpreter(), **details}
        self.channel.send_frame(READY, encode_json(description).encode())

    def _set_environment(self) -> None:
        search_path = [os.path.dirname(sys.executable), "/usr/local/bin", "/usr/bin", "/bin"]
        retained = () if self.has_cgroup else RELOCATION_VARIABLES
        inherited = {name: os.environ[name] for name in retained if name in os.environ}
        os.environ.clear()
        os.environ.update(inherited)
        if os.path.isdir(PACKAGES_PATH):
            sys.path.insert(0, PACKAGES_PATH)
            search_path.insert(0, f"{PACKAGES_PATH}/bin")
            # Numeric libraries would start a thread for each host CPU.
            os.environ.update(PYTHONPATH=PACKAGES_PATH, OMP_NUM_THREADS=str(self.limits["cpus"]))
        path = ":".join(dict.fromkeys(search_path))
        os.environ.update(PATH=path, HOME="/tmp", LANG="C.UTF-8", PYTHONHASHSEED="0")

    def serve_cases(
        self, run_case: Callable[[int, float], CaseExit], reset_files: Callable[[], None]
    ) -> None:
        """Calls `run_case` with the size and timeout of each request, until an unload frame."""
        self.oom_kill_count = kernel.read_oom_kill_count() if self.has_cgroup else 0
        initial_state = kernel.read_shared_state(self.has_seccomp_filter)
        while True:
            kind, size = self.channel.read_frame_header()
            if kind == UNLOAD_FRAME:
                return
            timeout: float = self.limits["case_seconds"]
            if kind == BATCH_FRAME:
                timeout += timeout / 2 + 2 * BATCH_SECONDS
            reset_files()
            start_time = time.monotonic()
            exit_code, stop_reason = run_case(size, timeout)
            seconds = time.monotonic() - start_time
            is_state_modified = kernel.read_shared_state(self.has_seccomp_filter) != initial_state
            if is_state_modified or exit_code == -signal.SIGSYS:
                stop_reason = "tampering"
            report = {"exit": exit_code, "stop": stop_reason, "seconds": seconds}
            self.channel.send_frame(END, encode_json(report).encode())
            if is_state_modified:
                sys.exit("a case modified sandbox state that is shared with later cases")

    def apply_limits(self, reserved_bytes: int = 0) -> None:
        """Runs in a new child. `reserved_bytes` is address space that it maps but does not use."""
        os.setpgid(0, 0)
        kernel.set_dumpable(True)
        kernel.maximize_oom_score()
        if not self.has_cgroup:
            max_tasks = self.limits["processes"]
            # RLIMIT_DATA includes unused stack pages. The controller limits resident memory.
            data_bytes = (self.limits["memory_mib"] << 20) + max_tasks * THREAD_STACK_BYTES
            lower_resource_limit(resource.RLIMIT_NPROC, max_tasks)
            lower_resource_limit(resource.RLIMIT_DATA, data_bytes + reserved_bytes)

    def monitor_case(
        self,
        log: int,
        result: int,
        timeout: float,
        exit_descriptor: int,
        read_exit: Callable[[], ProcessExit | None],
        end_processes: Callable[[], None],
    ) -> CaseExit:
        """Relays output until the case exits or exceeds a limit, then calls `end_processes`.

        `read_exit` is called whenever `exit_descriptor` is readable.
        """
        self.buffer = self.buffer or allocate_private_memory(1 << 16)
        streams = [Stream(log, LOG), Stream(result, RESULT)]
        deadline = time.monotonic() + timeout
        poller = select.poll()
        poller.register(self.channel.input_descriptor, 0)
        poller.register(exit_descriptor, select.POLLIN)
        streams_by_descriptor = {stream.descriptor: stream for stream in streams}
        for descriptor in streams_by_descriptor:
            poller.register(descriptor, select.POLLIN)
        exit_status = None
        while (
            not exit_status
            and not self._exceeds_output_limit(streams)
            and time.monotonic() < deadline
        ):
            for descriptor, _ in poller.poll(max(0, deadline - time.monotonic()) * 1000):
                if descriptor == self.channel.input_descriptor:
                    exit_on_disconnect()
                elif descriptor == exit_descriptor:
                    exit_status = read_exit()
                elif not self._relay_output(streams_by_descriptor[descriptor]):
                    poller.unregister(descriptor)
        end_processes()
        for stream in streams:
            while self._relay_output(stream):
                pass
        if self._exceeds_output_limit(streams):
            return -signal.SIGKILL, "output"
        if not exit_status:
            return -signal.SIGKILL, "time"
        return exit_status[0], "memory" if self._exceeded_memory_limit(*exit_status) else None

    def _relay_output(self, stream: Stream) -> bool:
        try:
            count = os.readv(stream.descriptor, [self.buffer])
        except BlockingIOError:
            return False
        allowed_bytes = min(count, (self.limits["output_kib"] << 10) - stream.byte_count)
        stream.byte_count += count
        if allowed_bytes > 0:
            self.channel.send_frame(stream.kind, self.buffer[:allowed_bytes])
        return count > 0

    def _exceeds_output_limit(self, streams: list[Stream]) -> bool:
        return any(stream.byte_count > self.limits["output_kib"] << 10 for stream in streams)

    def _exceeded_memory_limit(self, exit_code: int, peak_kib: int) -> bool:
        if not self.has_cgroup:
            return peak_kib > self.limits["memory_mib"] << 10
        if exit_code == 0:
            return False
        previous_count, self.oom_kill_count = self.oom_kill_count, kernel.read_oom_kill_count()
        return self.oom_kill_count > previous_count


class Stream:
    """An output pipe of a case, with the number of bytes read from it."""

    def __init__(self, descriptor: int, kind: bytes) -> None:
        os.set_blocking(descriptor, False)
        self.descriptor = descriptor
        self.kind = kind
        self.byte_count = 0


def wait_until_started(log: int, result: int, *failure_descriptors: int) -> None:
    """Waits for the byte that a case writes to `result` after it has read its request."""
    is_readable = result in select.select([result, *failure_descriptors], [], [])[0]
    if not is_readable or not os.read(result, 1):
        kill_all_processes()
        sys.exit(f"a case could not start: {os.read(log, 1000).decode()}")


def kill_all_processes() -> None:
    try:
        while True:
            os.kill(-1, signal.SIGKILL)
            os.wait()
    except (ProcessLookupError, ChildProcessError):
        pass


def lower_resource_limit(resource_id: int, value: int) -> None:
    hard_limit = resource.getrlimit(resource_id)[1]
    if hard_limit == resource.RLIM_INFINITY or value < hard_limit:
        resource.setrlimit(resource_id, (value, value))


def describe_interpreter() -> dict[str, object]:
    """Returns the properties that determine wheel compatibility."""
    try:
        glibc = os.confstr("CS_GNU_LIBC_VERSION")
    except (ValueError, OSError):
        glibc = None
    return {
        "version": sys.version_info[:3],
        "machine": os.uname().machine,
        "glibc_minor": int(glibc.split(".")[1]) if glibc else None,
    }
