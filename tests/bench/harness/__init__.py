"""Shared helpers. A topic is a module in `tests/bench` with `run_benchmarks() -> Iterator[Row]`."""

from __future__ import annotations

import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
NEXA = os.environ["NEXA_BIN"]
IMAGE = os.environ["NEXA_TEST_IMAGE"]
# Maps a sandbox name to the environment fields that select it.
SANDBOXES: dict[str, dict[str, object]] = {"embedded": {}, "docker": {"image": IMAGE}}


@dataclass(frozen=True)
class Row:
    """One row of the result table. A row without a target is informational."""

    name: str
    result: str
    target: str = ""
    is_met: bool | None = None


def check_maximum(name: str, value: float, limit: float, unit: str) -> Row:
    return Row(name, format_quantity(value, unit), f"≤ {limit:g} {unit}", value <= limit)


def check_minimum(name: str, value: float, limit: float, unit: str) -> Row:
    return Row(name, format_quantity(value, unit), f"≥ {limit:g} {unit}", value >= limit)


def format_quantity(value: float, unit: str) -> str:
    digits = 0 if value >= 100 else 1 if value >= 10 else 2
    return f"{value:,.{digits}f} {unit}"


def measure_median_ms(
    action: Callable[[], object], runs: int, before: Callable[[], object] = lambda: None
) -> float:
    """Return the median duration of `action`. `before` precedes each run and is not timed."""
    durations = []
    for _ in range(runs):
        before()
        started = time.perf_counter()
        action()
        durations.append(time.perf_counter() - started)
    return statistics.median(durations) * 1000


class Project:
    """A working directory for `nexa`, with isolated state and cache directories."""

    def __init__(self, root: Path) -> None:
        self.directory = root / "project"
        self.directory.mkdir()
        self.environment_variables = {
            **os.environ,
            "XDG_STATE_HOME": str(root / "state"),
            "XDG_CACHE_HOME": str(root / "cache"),
        }

    def write_file(self, name: str, text: str) -> None:
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")

    def write_json(self, name: str, value: object) -> None:
        self.write_file(name, json.dumps(value))

    def clear_build_state(self) -> None:
        """Remove the store and the lockfiles, so that the next build has no cache."""
        shutil.rmtree(self.directory / ".nexa", ignore_errors=True)
        for lock in self.directory.glob("*.lock"):
            lock.unlink()

    def start_nexa(self, *arguments: str) -> subprocess.Popen[str]:
        return subprocess.Popen(
            [NEXA, *arguments],
            cwd=self.directory,
            env=self.environment_variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run_nexa(self, *arguments: str) -> str:
        """Run `nexa` with `arguments` and return its stdout. Raise on a nonzero exit status."""
        process = self.start_nexa(*arguments)
        stdout, stderr = process.communicate()
        if process.returncode:
            raise RuntimeError(f"nexa {' '.join(arguments)} failed:\n{stderr[-2000:]}")
        return stdout

    def measure_peak_mib(self, *arguments: str) -> float:
        """Return the peak RSS of the command. `wait4` would include its parent and children."""
        process = subprocess.Popen(
            [NEXA, *arguments],
            cwd=self.directory,
            env=self.environment_variables,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        peak = 0.0
        while process.poll() is None:
            peak = read_memory_mib(process.pid, "VmHWM") or peak
        if process.returncode:
            raise RuntimeError(f"nexa {' '.join(arguments)} failed")
        return peak


@contextmanager
def create_project() -> Iterator[Project]:
    with tempfile.TemporaryDirectory(prefix="nexa-bench-") as root:
        # A sandbox started by root runs as the user `nobody`, which must be able to read the cache.
        Path(root).chmod(0o755)
        yield Project(Path(root))


def read_memory_mib(pid: int, field: str) -> float:
    """Return `field` of /proc/`pid`/status, such as VmRSS, or 0 after the process exits."""
    for line in Path(f"/proc/{pid}/status").read_text().splitlines():
        if line.startswith(f"{field}:"):
            return int(line.split()[1]) / 1024
    return 0


def create_program(goals: list[str]) -> str:
    return 'language "3.0"\nprogram Bench {\n' + "".join(goals) + "}\n"


def create_python_goal(signature: str, code: str, *clauses: str) -> str:
    lines = ['intent "A goal to time."', "capabilities [sandbox.exec]", *clauses]
    lines.append(f"implementation python {json.dumps(code)}")
    return f"    goal {signature} {{\n" + "".join(f"        {line}\n" for line in lines) + "    }\n"
