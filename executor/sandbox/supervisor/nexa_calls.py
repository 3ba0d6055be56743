"""Calls a candidate many times in one process, each call with a limit on its CPU time."""

from __future__ import annotations

import os
import signal

from nexa_channel import decode_json
from nexa_program import GoalModule, Program
from nexa_values import copy_as_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any, Callable

TIMED_OUT, EXITED, MODIFIED_ARGUMENT, PRINTED_ON_IMPORT = "T", "X", "A", "O"
# This character separates an outcome from its coverage. JSON text cannot contain it.
COVERAGE_SEPARATOR = "\x1f"
TICKS_PER_TIMEOUT = 2


class CallTimeout(BaseException):
    pass


class CallTimer:
    """Interrupts a call after `seconds` of CPU time. One periodic timer serves every call."""

    def __init__(self, seconds: float) -> None:
        self.is_running = False
        self.tick_count = 0
        signal.signal(signal.SIGPROF, self._count_tick)
        interval = seconds / TICKS_PER_TIMEOUT
        signal.setitimer(signal.ITIMER_PROF, interval, interval)

    def _count_tick(self, *_: object) -> None:
        self.tick_count += 1
        if self.is_running and self.tick_count > TICKS_PER_TIMEOUT:
            raise CallTimeout

    def run_limited(self, call: Callable[[str], str], request: str) -> str:
        """Returns the outcome of `call(request)`, unless it times out or exits the interpreter."""
        try:
            self.tick_count = 0
            self.is_running = True
            outcome = call(request)
        except CallTimeout:
            outcome = TIMED_OUT
        except SystemExit:
            outcome = EXITED
        finally:
            self.is_running = False
        # The candidate may have caught the interruption.
        return TIMED_OUT if self.tick_count > TICKS_PER_TIMEOUT else outcome


class Caller:
    """Calls the candidate on inputs as JSON text."""

    def __init__(self, program: Program, request: dict[str, Any]) -> None:
        self.program = program
        self.adds_dependencies: bool = request["adds_dependencies"]
        self.checks_effects: bool = request["checks_effects"]
        self.branches: set[int] = set()
        if request["traces_branches"]:
            program.injected.update(_nexa_hit=self.branches.add, _nexa_loop=self._trace_loop)

    def _trace_loop(self, branch: int, items: Iterable[Any]) -> Iterator[Any]:
        """Records `branch` if `items` has an item, and the next branch if it has none."""
        is_empty = True
        for item in items:
            is_empty = False
            self.branches.add(branch)
            yield item
        if is_empty:
            self.branches.add(branch + 1)

    def take_coverage(self) -> str:
        coverage = COVERAGE_SEPARATOR + ",".join(map(str, self.branches)) if self.branches else ""
        self.branches.clear()
        return coverage

    def call_candidate(self, inputs_json: str) -> str:
        goal, inputs = self.program.candidate, decode_json(inputs_json)
        if self.adds_dependencies and "dependencies" not in inputs:
            inputs = self.program.add_dependencies(inputs)
            # `solve` may modify its inputs, so each call gets a copy, as it does in the export.
            if not goal.is_native:
                inputs["dependencies"] = copy_as_json(inputs["dependencies"])
        if not self.checks_effects:
            return self.program.run_goal(goal, inputs)
        if goal.entry_point is None and self._prints_on_import(goal):
            return PRINTED_ON_IMPORT
        # The export passes copies to `solve`, so only a native function can modify an argument.
        if not goal.is_native:
            return self.program.run_goal(goal, inputs)
        arguments = goal.signature.decode_arguments(inputs)
        outcome = self.program.run_goal(goal, inputs, arguments)
        originals = goal.signature.decode_arguments(decode_json(inputs_json))
        for name, argument, original in zip(goal.signature.parameters, arguments, originals):
            if argument != original:
                return MODIFIED_ARGUMENT + name
        return outcome

    def _prints_on_import(self, goal: GoalModule) -> bool:
        reader, writer = os.pipe2(os.O_NONBLOCK)
        null = os.dup(1)
        for descriptor in (1, 2):
            os.dup2(writer, descriptor)
        try:
            self.program.load_entry_point(goal)
        except Exception:
            # The call loads it again, and reports the error.
            pass
        finally:
            for descriptor in (1, 2):
                os.dup2(null, descriptor)
        try:
            return bool(os.read(reader, 1))
        except BlockingIOError:
            return False
        finally:
            for descriptor in (reader, writer, null):
                os.close(descriptor)
