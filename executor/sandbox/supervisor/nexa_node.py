"""Serves TypeScript candidates through Node.js. `runner/main.mjs` is the other side.

Node.js starts once, as a template that forks a loader for each candidate. The loader forks the
cases. If a case violates a limit or leaves a process running, all are killed and start again.
"""

from __future__ import annotations

import os
import select
import signal
import struct
import sys

import nexa_cases as cases
import nexa_kernel as kernel
import nexa_scratch as scratch
from nexa_cases import Supervisor
from nexa_channel import decode_json, encode_json, write_all

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    from nexa_cases import CaseExit, ProcessExit

RUNNER_DIRECTORY = "/tmp/runner"
NODE_OPTIONS = (
    # A forked process has no other threads, so V8 must not wait for any.
    "--single-threaded",
    "--v8-pool-size=1",
    # V8 would otherwise compile each function again in every process that first calls it.
    "--no-lazy",
    "--disable-sigusr1",
    "--experimental-ffi",
    "--disable-warning=ExperimentalWarning",
)
# V8 reserves this much writable address space for machine code.
CODE_RANGE_BYTES = 512 << 20
# V8 collects garbage before the heap reaches this share of the memory limit.
HEAP_SHARE = 0.75
MAX_SEMI_SPACE_MIB = 16
UNLOAD_SECONDS = 1
# An event has a kind and three values. Those of an exit are the wait status, the peak RSS in KiB,
# and whether any descendant is still running.
EVENT = struct.Struct("4i")
STARTED, LOADED, CASE_EXITED, LOADER_EXITED = range(4)
TEMPLATE_KILLED = (LOADER_EXITED, signal.SIGKILL, 0, 1)


def main() -> None:
    # The supervisor replaces the environment, in which an image can have a directory for Node.js.
    image_path = os.environ.get("PATH", "")
    supervisor = Supervisor()
    runner = NodeRunner(supervisor, find_node(f"{image_path}:{os.environ['PATH']}"))
    supervisor.report_ready(**runner.start_template())
    while True:
        runner.load_candidate([supervisor.channel.receive_frame() for _ in range(2)])
        supervisor.serve_cases(runner.run_case, scratch.clear_directories)
        runner.unload_candidate()


def find_node(search_path: str) -> str:
    for directory in search_path.split(":"):
        if os.path.isabs(directory) and os.access(f"{directory}/node", os.X_OK):
            return f"{directory}/node"
    sys.exit("there is no `node` on its PATH")


class NodeRunner:
    def __init__(self, supervisor: Supervisor, program: str) -> None:
        self.supervisor = supervisor
        self.program = program
        self.is_running = False
        self.candidate_frames: list[bytearray] = []
        # If the candidate's imports exceed a limit or end the loader, every case has this exit.
        self.load_failure: CaseExit | None = None
        self.last_event: tuple[int, ...] = ()

    def start_template(self) -> dict[str, object]:
        """Starts Node.js, and returns its version and features."""
        scratch.clear_directories()
        os.mkdir(RUNNER_DIRECTORY)
        for name, source in self.supervisor.settings["runner"].items():
            with open(f"{RUNNER_DIRECTORY}/{name}", "wb") as file:
                file.write(source.encode())
        self.log, log_writer = os.pipe()
        self.result, result_writer = os.pipe()
        self.events, event_writer = os.pipe()
        command_reader, self.commands = os.pipe()
        descriptors = {
            "requests": self.supervisor.channel.input_descriptor,
            "commands": command_reader,
            "events": event_writer,
            "results": result_writer,
        }
        self.template_pid = os.fork()
        if self.template_pid == 0:
            self._execute_node(log_writer, descriptors)
        for descriptor in (log_writer, result_writer, event_writer, command_reader):
            os.close(descriptor)
        self.is_running = True
        if self._read_event()[0] != STARTED:
            output = " ".join(os.read(self.log, 1000).decode(errors="replace").split())
            sys.exit(f"Node.js did not start: {output or 'it gave no reason'}")
        scratch.clear_directories()
        return dict(decode_json(os.read(self.result, 4096).decode()))

    def _execute_node(self, log: int, descriptors: dict[str, int]) -> NoReturn:
        try:
            os.dup2(log, 1)
            os.dup2(log, 2)
            for descriptor in descriptors.values():
                os.set_inheritable(descriptor, True)
            self.supervisor.apply_limits(reserved_bytes=CODE_RANGE_BYTES)
            kernel.keep_memory_across_forks()
            limits = self.supervisor.limits
            memory_mib = limits["memory_mib"]
            heap_options = [
                f"--max-old-space-size={int(memory_mib * HEAP_SHARE)}",
                f"--max-semi-space-size={min(memory_mib // 32, MAX_SEMI_SPACE_MIB)}",
            ]
            batch_limits = {
                "batch_seconds": cases.BATCH_SECONDS,
                "stall_seconds": cases.STALL_SECONDS,
                "stall_factor": cases.STALL_FACTOR,
                "worker_bytes": (memory_mib << 20) * cases.WORKER_MEMORY_SHARE,
                "max_worker_exits": cases.MAX_WORKER_EXITS,
            }
            settings = encode_json({**descriptors, "limits": {**limits, **batch_limits}})
            script = f"{RUNNER_DIRECTORY}/main.mjs"
            os.execv(self.program, ["node", *NODE_OPTIONS, *heap_options, script, settings])
        except BaseException as error:
            print(repr(error), file=sys.stderr)
        os._exit(1)

    def load_candidate(self, frames: list[bytearray]) -> None:
        """Sends the candidate and its dependency values to the loader, and waits for it."""
        self.candidate_frames = frames
        if not self.is_running:
            self.start_template()
        try:
            for frame in frames:
                write_all(self.commands, len(frame).to_bytes(4, "big") + frame)
        except BrokenPipeError:
            # The next event has the cause.
            pass
        load_exit = self._monitor_event(self.supervisor.limits["case_seconds"])
        self.load_failure = None if self.is_running else load_exit
        if self.is_running:
            self.loader_pid = self.last_event[1]
            self.initial_state = self._read_server_state()

    def run_case(self, size: int, timeout: float) -> CaseExit:
        if not self.is_running and self.load_failure is None:
            self.load_candidate(self.candidate_frames)
            scratch.clear_directories()
        if self.load_failure is not None:
            self.supervisor.channel.read_exactly(size)
            return self.load_failure
        write_all(self.commands, size.to_bytes(4, "big"))
        cases.wait_until_started(self.log, self.result, self.events)
        exit_code, stop_reason = self._monitor_event(timeout)
        is_loader_lost = self.last_event[:1] == (LOADER_EXITED,) and stop_reason != "memory"
        if is_loader_lost or (self.is_running and self._is_server_modified()):
            self._stop_template()
            return exit_code, "tampering"
        return exit_code, stop_reason

    def unload_candidate(self) -> None:
        self.candidate_frames = []
        if not self.is_running:
            return
        write_all(self.commands, bytes(4))
        has_exited = select.select([self.events], [], [], UNLOAD_SECONDS)[0]
        if not has_exited or self._read_event()[1::2] != (0, 0):
            self._stop_template()
        scratch.clear_directories()

    def _monitor_event(self, timeout: float) -> CaseExit:
        """Relays output until the candidate is loaded, or until a case or the loader exits."""
        self.last_event = ()
        is_clean = False

        def read_exit() -> ProcessExit:
            nonlocal is_clean
            kind, status, peak_kib, has_descendants = self.last_event = self._read_event()
            is_clean = kind != LOADER_EXITED and not has_descendants
            if kind == LOADED:
                return 0, 0
            if os.WIFSTOPPED(status):
                return -signal.SIGSTOP, 0
            # The peak of a loader includes those of its earlier cases.
            return os.waitstatus_to_exitcode(status), peak_kib if kind == CASE_EXITED else 0

        def end_processes() -> None:
            if not is_clean:
                cases.kill_all_processes()

        exit_code, stop_reason = self.supervisor.monitor_case(
            self.log, self.result, timeout, self.events, read_exit, end_processes
        )
        if not is_clean:
            self._stop_template()
        # V8 aborts when its heap is full.
        return exit_code, stop_reason or ("memory" if exit_code == -signal.SIGABRT else None)

    def _read_event(self) -> tuple[int, ...]:
        data = os.read(self.events, EVENT.size)
        return EVENT.unpack(data) if len(data) == EVENT.size else TEMPLATE_KILLED

    def _read_server_state(self) -> list[object]:
        return [kernel.read_process_state(pid) for pid in (self.template_pid, self.loader_pid)]

    def _is_server_modified(self) -> bool:
        """Returns whether a case has signalled or reconfigured the template or the loader."""
        try:
            has_changed = self._read_server_state() != self.initial_state
        except ProcessLookupError:
            return True
        return has_changed or os.waitpid(self.template_pid, os.WNOHANG | os.WUNTRACED)[0] != 0

    def _stop_template(self) -> None:
        cases.kill_all_processes()
        if self.is_running:
            for descriptor in (self.log, self.result, self.events, self.commands):
                os.close(descriptor)
        self.is_running = False
