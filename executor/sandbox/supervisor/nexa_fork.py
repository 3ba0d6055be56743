"""Runs each case in a fork of this process."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import gc
import os
import signal
import sys

import nexa_kernel as kernel
from nexa_cases import Supervisor, kill_all_processes, wait_until_started

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Callable, NoReturn

    from nexa_cases import CaseExit, ProcessExit

    # Runs in the case's process. The arguments are the request and the result descriptor.
    CaseHandler = Callable[[bytearray, int], None]

EXIT_UNLOADED = 3


def fork_loaders(reset_files: Callable[[], None]) -> None:
    """Returns in a new child for each candidate, so that none can affect the next."""
    gc.freeze()
    while True:
        reset_files()
        pid = os.fork()
        if pid == 0:
            kernel.adopt_orphans()
            return
        status = os.waitpid(pid, os.WUNTRACED)[1]
        if not os.WIFEXITED(status):
            sys.exit("a case signalled the process that loaded its candidate")
        if os.WEXITSTATUS(status) != EXIT_UNLOADED:
            os._exit(os.WEXITSTATUS(status))
        kill_all_processes()


class ForkRunner:
    def __init__(self, supervisor: Supervisor, handle_request: CaseHandler) -> None:
        self.supervisor = supervisor
        self.handle_request = handle_request
        signal.signal(signal.SIGCHLD, lambda *_: None)
        self.wakeup_reader, self.wakeup_writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(self.wakeup_writer, warn_on_full_buffer=False)

    def serve_until_unloaded(self, reset_files: Callable[[], None]) -> NoReturn:
        # Garbage collection in a child would write to, and so copy, every inherited page.
        gc.freeze()
        self.supervisor.serve_cases(self._run_case, reset_files)
        os._exit(EXIT_UNLOADED)

    def _run_case(self, size: int, timeout: float) -> CaseExit:
        log, log_writer = os.pipe()
        result, result_writer = os.pipe()
        pid = os.fork()
        if pid == 0:
            try:
                # The case reads its own request, so no input is ever in the supervisor's memory.
                request = self.supervisor.channel.read_exactly(size)
                os.close(log)
                os.close(result)
                self._isolate_case(log_writer)
                os.write(result_writer, b"!")
                self.handle_request(request, result_writer)
            except BaseException as error:
                print(repr(error), file=sys.stderr)
            finally:
                os._exit(1)
        os.close(log_writer)
        os.close(result_writer)
        wait_until_started(log, result)

        def read_exit() -> ProcessExit | None:
            os.read(self.wakeup_reader, 4096)
            return reap_children(pid)

        try:
            return self.supervisor.monitor_case(
                log, result, timeout, self.wakeup_reader, read_exit, kill_all_processes
            )
        finally:
            os.close(log)
            os.close(result)

    def _isolate_case(self, log: int) -> None:
        os.dup2(log, 1)
        os.dup2(log, 2)
        signal.set_wakeup_fd(-1)
        for descriptor in (
            log,
            self.wakeup_reader,
            self.wakeup_writer,
            self.supervisor.channel.input_descriptor,
            self.supervisor.channel.output_descriptor,
        ):
            os.close(descriptor)
        # The wrappers in `signal` convert to enums, which copies 70 pages in a forked process.
        _signal.signal(_signal.SIGCHLD, _signal.SIG_DFL)
        _signal.signal(_signal.SIGINT, _signal.default_int_handler)
        self.supervisor.apply_limits()


def reap_children(case_pid: int) -> ProcessExit | None:
    """Reaps exited children. Returns the exit of `case_pid` if it is among them."""
    while True:
        pid, status, usage = os.wait4(-1, os.WNOHANG)
        if pid == case_pid:
            return os.waitstatus_to_exitcode(status), usage.ru_maxrss
        if pid == 0:
            return None
