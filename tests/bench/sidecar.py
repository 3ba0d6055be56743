"""Sidecar benchmarks: idle latency, concurrent load, and scaling at 10x the input size."""

from __future__ import annotations

import itertools
import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

from harness import (
    SANDBOXES,
    Row,
    check_maximum,
    create_project,
    format_quantity,
    measure_median_ms,
    read_memory_mib,
)
from scale import MAX_GROWTH_RATIO, Timings, check_growth_ratio

CLIENTS, BUILDS = 50, 1000
# Large enough that the three pre-warmed sandboxes do not skew the result for few clients.
BUILDS_PER_CLIENT = 10
SUM_CODE = "def solve(inputs):\n    return sum(inputs.get('values', []))"
TYPESCRIPT_SUM_CODE = "export const total = (values) => values.reduce((a, b) => a + b, 0);"
CHECK = {
    "name": "sum",
    "cases": [{"input": {"values": [n, 1]}, "expected": n + 1} for n in range(3)],
}


def run_benchmarks() -> Iterator[Row]:
    for sandbox in SANDBOXES:
        with start_sidecar(sandbox) as sidecar:
            elapsed_ms = sidecar.measure_idle_build_ms(15)
            yield check_maximum(
                f"{sandbox}: idle, 1 new goal, 3 cases, POST to accepted", elapsed_ms, 20, "ms"
            )
            elapsed_ms = measure_median_ms(sidecar.run_typescript_build, 15, wait_until_idle)
            yield check_maximum(f"{sandbox}: the same in TypeScript", elapsed_ms, 20, "ms")
    yield from measure_concurrent_load()
    yield from measure_growth("literal goals", 200, time_literal_goals)
    yield from measure_growth("cases", 50, lambda sidecar, count: time_cases(sidecar, count, 1))
    yield from measure_growth(
        "numbers in each of 10 cases", 10_000, lambda sidecar, size: time_cases(sidecar, 10, size)
    )
    yield from measure_growth(f"clients with {BUILDS_PER_CLIENT} builds each", 5, time_clients)


def wait_until_idle() -> None:
    time.sleep(0.4)


def measure_concurrent_load() -> Iterator[Row]:
    with start_sidecar("embedded") as sidecar, ThreadPoolExecutor(CLIENTS) as clients:
        paths: list[str] = []

        def build_up_to(count: int) -> float:
            remaining = range(count - len(paths))
            return measure_median_ms(
                lambda: paths.extend(clients.map(lambda _: sidecar.run_build(), remaining)), 1
            )

        def time_requests() -> Timings:
            return {
                "build": sidecar.measure_idle_build_ms(5),
                "status": sidecar.measure_get_ms(paths[0]),
            }

        elapsed_ms = build_up_to(BUILDS // 10)
        early, early_mib = time_requests(), read_memory_mib(sidecar.pid, "VmRSS")
        elapsed_ms += build_up_to(BUILDS)
        late, late_mib = time_requests(), read_memory_mib(sidecar.pid, "VmRSS")
        lost = sum(json.loads(sidecar.send_request(path))["state"] != "accepted" for path in paths)
    name = f"{CLIENTS} clients, {BUILDS:,} builds"
    yield Row(f"{name}: time", format_quantity(elapsed_ms / 1000, "s"))
    yield Row(f"{name}: lost", str(lost), "0", lost == 0)
    yield Row(f"{name}: memory at the end", format_quantity(late_mib, "MiB"))
    yield check_maximum(f"{name}: growth after the first tenth", late_mib - early_mib, 5, "MiB")
    for request, before in early.items():
        name = f"{BUILDS // 10:,} to {BUILDS:,} earlier builds: {request}"
        yield check_growth_ratio(name, before, late[request], 2)


def measure_growth(
    dimension: str, size: int, measure_timings: Callable[[Sidecar, int], Timings]
) -> Iterator[Row]:
    def time_in_new_sidecar(size: int) -> Timings:
        with start_sidecar("embedded") as sidecar:
            sidecar.run_build()
            return measure_timings(sidecar, size)

    base_timings, scaled_timings = time_in_new_sidecar(size), time_in_new_sidecar(10 * size)
    for request, before in base_timings.items():
        name = f"{size:,} to {10 * size:,} {dimension}: {request}"
        yield check_growth_ratio(name, before, scaled_timings[request], MAX_GROWTH_RATIO)


def time_literal_goals(sidecar: Sidecar, count: int) -> Timings:
    request = encode_build_request(
        [create_goal(f"g{n}", "value", str(n), []) for n in range(count)]
    )
    path, timings = time_build_and_reads(sidecar, request)
    call = json.dumps({"goal": "g1"}).encode()
    return {
        **timings,
        "call": measure_median_ms(lambda: sidecar.send_request(f"{path}/call", call), 3),
    }


def time_cases(sidecar: Sidecar, count: int, numbers: int) -> Timings:
    frozen = [{"input": {"values": [n] * numbers}, "expected": n * numbers} for n in range(count)]
    checks = [{"name": "added", "cases": frozen}]
    request = encode_build_request(
        [create_goal("total", "python", SUM_CODE, ["added"])], checks=checks
    )
    return time_build_and_reads(sidecar, request)[1]


def time_build_and_reads(sidecar: Sidecar, request: bytes) -> tuple[str, Timings]:
    started = time.perf_counter()
    path = sidecar.run_build(request)
    elapsed_ms = (time.perf_counter() - started) * 1000
    suffixes = {"status": "", "events": "/events", "evidence": "/evidence"}
    return path, {"build": elapsed_ms} | {
        name: sidecar.measure_get_ms(path + suffix) for name, suffix in suffixes.items()
    }


def time_clients(sidecar: Sidecar, count: int) -> Timings:
    with ThreadPoolExecutor(count) as clients:
        builds = range(BUILDS_PER_CLIENT * count)
        return {
            "all": measure_median_ms(
                lambda: list(clients.map(lambda _: sidecar.run_build(), builds)), 1
            )
        }


class Sidecar:
    def __init__(self, pid: int, startup_info: dict[str, str]) -> None:
        self.pid = pid
        self.host = startup_info["url"].removeprefix("http://")
        self.headers = {"Authorization": f"Bearer {Path(startup_info['token_file']).read_text()}"}
        self.candidates = itertools.count()

    def run_build(self, request: bytes | None = None) -> str:
        """Run a build until it is accepted and return its URL path. The default has unique code."""
        code = f"{SUM_CODE}  # {next(self.candidates)}"
        request = request or encode_build_request([create_goal("total", "python", code, ["sum"])])
        path = f"/v1/builds/{json.loads(self.send_request('/v1/builds', request))['id']}"
        status = json.loads(self.send_request(f"{path}?wait=60"))
        if status["state"] != "accepted":
            raise RuntimeError(f"a build was not accepted: {status['failure']}")
        return path

    def run_typescript_build(self) -> str:
        code = f"{TYPESCRIPT_SUM_CODE} // {next(self.candidates)}"
        goal = create_goal("total", "typescript", code, ["sum"])
        goal["parameters"] = [{"name": "values", "type": "[Int]"}]
        return self.run_build(encode_build_request([goal], "typescript"))

    def measure_idle_build_ms(self, runs: int) -> float:
        return measure_median_ms(self.run_build, runs, wait_until_idle)

    def measure_get_ms(self, path: str) -> float:
        return measure_median_ms(lambda: self.send_request(path), 5)

    def send_request(self, path: str, body: bytes | None = None) -> bytes:
        connection = HTTPConnection(self.host)
        connection.request("POST" if body else "GET", path, body, self.headers)
        response = connection.getresponse()
        reply = response.read()
        connection.close()
        if response.status >= 300:
            raise RuntimeError(f"{path} returned HTTP {response.status}: {reply[:500]!r}")
        return reply


@contextmanager
def start_sidecar(sandbox: str) -> Iterator[Sidecar]:
    with create_project() as project:
        project.write_json("nexa.json", {**SANDBOXES[sandbox], "checks": [CHECK]})
        with project.start_nexa("serve", "--port", "0", "--json") as process:
            try:
                assert process.stdout
                yield Sidecar(process.pid, json.loads(process.stdout.readline()))
            finally:
                process.terminate()


def create_goal(name: str, kind: str, body: str, checks: list[str]) -> dict[str, object]:
    return {
        "name": name,
        "parameters": [],
        "return_type": "Int",
        "intent": "Sum the values.",
        "stage": "build",
        "context": [],
        "capabilities": ["sandbox.exec"],
        "checks": checks,
        "reviews": [],
        "depends_on": [],
        "implementation": {"kind": kind, "body": body},
    }


def encode_build_request(
    goals: list[dict[str, object]], target: str = "python", **fields: object
) -> bytes:
    program = {
        "target": target,
        "schema_version": 1,
        "language_version": "3.0",
        "name": "Bench",
        "parameters": [],
        "environment": "default",
        "sandbox": "default",
        "acceptance": "default",
        "goals": goals,
        "handlers": [],
    }
    return json.dumps({"plan": {"plan_version": 1, "program": program}, **fields}).encode()
