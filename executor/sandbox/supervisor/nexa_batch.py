"""Runs variants of a candidate, or an expression, on many inputs.

The case's process runs no untrusted code. A worker does, and writes a line for each call to shared
memory. If it exits or stalls, another worker continues after that call, which is all that it costs.
"""

from __future__ import annotations

import mmap
import os
import resource
import select
import signal
import time

import nexa_kernel as kernel
from nexa_calls import EXITED, TIMED_OUT, Caller, CallTimer
from nexa_cases import (
    BATCH_SECONDS,
    MAX_WORKER_EXITS,
    STALL_FACTOR,
    STALL_SECONDS,
    WORKER_MEMORY_SHARE,
    lower_resource_limit,
)
from nexa_channel import write_all
from nexa_expressions import CALL_FAILED, Evaluator
from nexa_program import OUT_OF_MEMORY, Program, encode_report

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

SKIPPED, TOO_LARGE = "S", "L"


def run_batch(
    program: Program, request: dict[str, Any], limits: dict[str, int], result_descriptor: int
) -> None:
    """Writes a line for each variant and input, in that order, until space or time runs out."""
    # No worker can read or write the memory and descriptors of a process that is not dumpable.
    kernel.set_dumpable(False)
    batch = Batch(program, request, limits)
    while batch.run_worker(result_descriptor):
        pass
    write_all(result_descriptor, batch.read_lines())


class Batch:
    def __init__(self, program: Program, request: dict[str, Any], limits: dict[str, int]) -> None:
        self.program = program
        self.request = request
        self.limits = limits
        self.inputs: list[str] = request["inputs"]
        self.lines = mmap.mmap(-1, limits["output_kib"] << 10)
        self.deadline = time.monotonic() + BATCH_SECONDS
        self.exit_count = 0

    def read_lines(self) -> bytes:
        """Returns the complete lines. The memory after them is zero."""
        end = self.lines.find(b"\0", 0)
        return self.lines[: self.lines.rfind(b"\n", 0, end if end >= 0 else len(self.lines)) + 1]

    def run_worker(self, result_descriptor: int) -> bool:
        """Runs one worker until it ends, and returns whether another must continue."""
        written = self.read_lines()
        exit_reader, exit_writer = os.pipe()
        pid = os.fork()
        if pid == 0:
            try:
                os.close(result_descriptor)
                os.setpgid(0, 0)
                self._run_calls(written)
                os.write(exit_writer, b"!")
            finally:
                os._exit(0)
        os.close(exit_writer)
        failure = self._wait_for_worker(exit_reader)
        os.close(exit_reader)
        # The worker may not have created its process group yet.
        for target in (-pid, pid):
            try:
                os.kill(target, signal.SIGKILL)
            except ProcessLookupError:
                continue
        os.waitpid(pid, 0)
        if failure is None:
            return False
        end = len(self.read_lines())
        line = f"{failure}\n".encode().ljust(len(self.lines) - end, b"\0")
        self.lines[end:] = line[: len(self.lines) - end]
        self.exit_count += 1
        return self.exit_count < MAX_WORKER_EXITS and time.monotonic() < self.deadline

    def _wait_for_worker(self, exit_reader: int) -> str | None:
        """Returns the outcome of the call that ended the worker, or `None` if it finished."""
        timeout = self.request["seconds"] * STALL_FACTOR + STALL_SECONDS
        timeout = min(timeout, self.limits["case_seconds"])
        position, progress_time = -1, time.monotonic()
        while not select.select([exit_reader], [], [], timeout / 4)[0]:
            if position != (position := self.lines.find(b"\0", 0)):
                progress_time = time.monotonic()
            elif time.monotonic() - progress_time >= timeout:
                return TIMED_OUT
        return None if os.read(exit_reader, 1) else EXITED

    def _run_calls(self, written: bytes) -> None:
        """Runs in the worker, and continues after the `written` lines."""
        self._isolate_worker()
        self.lines.seek(len(written))
        previous_lines = written.split(b"\n")[:-1]
        timer = CallTimer(self.request["seconds"])
        source = self.program.candidate.source.encode()
        slow_outcomes = (TIMED_OUT, EXITED, OUT_OF_MEMORY)
        for index, edit in enumerate(self.request["variants"]):
            done = previous_lines[index * len(self.inputs) : (index + 1) * len(self.inputs)]
            if len(done) == len(self.inputs):
                continue
            if edit is not None or index > 0:
                start, end, text = edit or (0, 0, "")
                variant = source[:start] + text.encode() + source[end:]
                self.program.candidate.set_source(variant.decode())
            call, take_coverage = self._create_call()
            failure_count = sum(line[:1].decode() in slow_outcomes for line in done)
            for inputs_json in self.inputs[len(done) :]:
                outcome = SKIPPED
                if failure_count < self.request["max_slow_calls"]:
                    outcome = timer.run_limited(call, inputs_json)
                    # A call of a goal from an expression has a marker before its outcome.
                    failure_count += outcome.removeprefix(CALL_FAILED)[:1] in slow_outcomes
                if not self._write_line(encode_report(outcome + take_coverage())):
                    return

    def _create_call(self) -> tuple[Callable[[str], str], Callable[[], str]]:
        if self.request["expression"] is not None:
            return Evaluator(self.program, self.request, self.lines.close).evaluate_expression, str
        caller = Caller(self.program, self.request)
        return caller.call_candidate, caller.take_coverage

    def _write_line(self, outcome: bytes) -> bool:
        """Appends `outcome`, and returns whether the batch continues."""
        if len(outcome) >= min(self.request["max_result_bytes"], len(self.lines)):
            outcome = TOO_LARGE.encode()
        try:
            self.lines.write(outcome.replace(b"\n", b" ").replace(b"\0", b" ") + b"\n")
        except ValueError:
            return False
        return time.monotonic() < self.deadline

    def _isolate_worker(self) -> None:
        null = os.open(os.devnull, os.O_WRONLY)
        os.dup2(null, 1)
        os.dup2(null, 2)
        os.close(null)
        if self.request["limits_memory"]:
            # The sixth field is the number of data pages, which RLIMIT_DATA limits.
            used_bytes = int(kernel.read_kernel_file("/proc/self/statm").split()[5]) * mmap.PAGESIZE
            allowed_bytes = int((self.limits["memory_mib"] << 20) * WORKER_MEMORY_SHARE)
            lower_resource_limit(resource.RLIMIT_DATA, used_bytes + allowed_bytes)
