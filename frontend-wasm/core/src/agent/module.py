"""The flows, tools and agents of a Nexa program.

The `nexa` binary executes them. It is found through NEXA_BIN, else on the PATH.
"""

from __future__ import annotations

import atexit
import builtins
import functools
import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Any

_PROGRAM = json.loads("PROGRAM")


class NexaError(Exception):
    """A flow or an agent failed. `name` is the error's name in Nexa."""

    name = ""


class RunStopped(NexaError):
    """An agent's run ended without success."""


class NexaTimeoutError(RunStopped):
    """An agent's run exceeded its timeout."""


class NexaQuotaExceededError(RunStopped):
    """An agent's run exhausted a budget."""


class Record(dict[str, Any]):
    """A map whose entries can also be read as attributes."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


class RunState(Record):
    """The complete state of one run of an agent."""

    def approve(self, call_id: str, approved: bool = True) -> None:
        """Decides a pending tool call. `execute(state=…)` then resumes the run."""
        self.update(_call_path(f"{self.agent_name}.decide", self, call_id, approved))


class Agent:
    def __init__(self, name: str) -> None:
        self.name = name

    def run(self, *arguments: Any) -> Any:
        """Takes one turn of the agent's conversation, and returns its output."""
        return _call_path(f"{self.name}.run", *arguments)

    def execute(self, *arguments: Any, state: RunState | None = None, **limits: float) -> RunState:
        """Starts an isolated run, or resumes `state`."""
        return RunState(_call_path(f"{self.name}.execute", *arguments, state=state, **limits))

    def continue_run(self, state: RunState, *arguments: Any, **limits: float) -> RunState:
        """Starts a new turn on the history of `state`, with a new budget and no approvals."""
        return RunState(_call_path(f"{self.name}.continue_run", state, *arguments, **limits))


class _FalsyString(str):
    """A negative result of a `std` function, such as `{"exists":false}`."""

    def __bool__(self) -> bool:
        return False


class _Bridge:
    """One `nexa` process, which keeps the agents' conversations."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[str] | None = None
        atexit.register(self._close_process)

    def send_request(self, **message: Any) -> Any:
        line = json.dumps(message, allow_nan=False)
        with self._lock:
            try:
                reply = self._exchange_messages(line)
            except BaseException:
                # The pending reply would otherwise be read as the reply to the next request.
                if self._process is not None:
                    self._process.terminate()
                self._close_process()
                raise
        if "exit" in reply:
            raise SystemExit(reply["exit"])
        if "failure" in reply:
            raise _create_exception(reply["failure"])
        if isinstance(reply["value"], str) and reply["value"] and not reply["truthy"]:
            return _FalsyString(reply["value"])
        return reply["value"]

    def _exchange_messages(self, line: str) -> Any:
        if self._process is None:
            self._process = _start_bridge_process()
            line = json.dumps(_PROGRAM["plan"]) + "\n" + line
        stdin, stdout = self._process.stdin, self._process.stdout
        assert stdin and stdout
        print(line, file=stdin, flush=True)
        for reply_line in stdout:
            reply = json.loads(reply_line, object_hook=Record)
            if "output" in reply:
                print(reply["output"], end="", flush=True)
            elif "input" in reply:
                print(json.dumps(_read_line(reply["input"])), file=stdin, flush=True)
            else:
                return reply
        raise NexaError("the `nexa` process ended unexpectedly")

    def _close_process(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            process.communicate()


def _start_bridge_process() -> subprocess.Popen[str]:
    command = [os.environ.get("NEXA_BIN", "nexa"), "python-bridge"]
    pipe = subprocess.PIPE
    try:
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, encoding="utf-8")
    except FileNotFoundError:
        raise NexaError("this module needs `nexa` on the PATH, or named by NEXA_BIN") from None


def _read_line(prompt: str) -> str | None:
    try:
        return input(prompt)
    except EOFError:
        return None


def _create_exception(failure: Record) -> Exception:
    if failure["name"] in ("AssertionError", "TimeoutError", "TypeError"):
        builtin: Exception = getattr(builtins, failure["name"])(failure["message"])
        return builtin
    error_types: list[type[NexaError]] = [RunStopped, NexaTimeoutError, NexaQuotaExceededError]
    error_types_by_name = {error_type.__name__: error_type for error_type in error_types}
    error = error_types_by_name.get(failure["name"], NexaError)(failure["message"])
    error.name = failure["name"]
    return error


def _call_path(path: str, /, *arguments: Any, **named: Any) -> Any:
    return _bridge.send_request(path=path, arguments=arguments, named=named)


_bridge = _Bridge()

agents = {name: Agent(name) for name in _PROGRAM["agents"]}
functions: dict[str, Callable[..., Any]] = {
    name: functools.partial(_call_path, name) for _, name in _PROGRAM["functions"]
}
_exports: dict[str, Any] = {**agents, **functions}
_exports.update(
    {f"flow_{name}": functions[name] for kind, name in _PROGRAM["functions"] if kind == "flow"}
)


def __getattr__(name: str) -> Any:
    # A flow may be named like a Python builtin, which it must not replace in this module.
    try:
        return _exports[name]
    except KeyError:
        raise AttributeError(name) from None


if __name__ == "__main__":
    try:
        _bridge.send_request(path=None, arguments=[], named={})
    except (NexaError, AssertionError, TimeoutError, TypeError) as failure:
        sys.exit(f"error: {failure}")
