"""The latency of a submission to a running MCP server."""

from __future__ import annotations

import itertools
import json
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

from harness import NEXA, Row, check_maximum, create_program, create_project, measure_median_ms

GOAL = """goal total(values: [Int]) -> Int {
    intent "Add the values." capabilities [sandbox.exec] ensure checks.total
}"""
CODE = {
    "python": "def total(values):\n    return sum(values) + {offset}  # {number}\n",
    "typescript": "const total = (values) => values.reduce((a, b) => a + b, {offset}); // {number}",
}
CASES = [{"input": {"values": [n, 1]}, "expected": n + 1} for n in range(3)]
# An agent takes longer than this to write code, and the server starts sandboxes meanwhile.
IDLE_SECONDS = 0.5
# Each submission differs, so that no evidence is reused.
SUBMISSION_NUMBERS = itertools.count()


def run_benchmarks() -> Iterator[Row]:
    for target in CODE:
        yield from measure_submissions(target)


def measure_submissions(target: str) -> Iterator[Row]:
    with create_project() as project:
        project.write_file("main.nx", create_program([f"target {target}\n", GOAL]))
        project.write_file("checks/total.jsonl", "\n".join(map(json.dumps, CASES)))
        with subprocess.Popen(
            [NEXA, "mcp"],
            cwd=project.directory,
            env=project.environment_variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as server:
            handshake = {
                "protocolVersion": "2025-06-18",
                "capabilities": {},
                "clientInfo": {"name": "bench", "version": "1"},
            }
            send_request(server, "initialize", handshake)
            send_request(server, "tools/call", {"name": "get_task", "arguments": {"goal": "total"}})
            for outcome, is_correct in [("rejected", False), ("accepted and locked", True)]:
                submit = partial(submit_code, server, target, is_correct)
                elapsed_ms = measure_median_ms(submit, 15, lambda: time.sleep(IDLE_SECONDS))
                yield check_maximum(f"{target}: 3 cases, {outcome}", elapsed_ms, 20, "ms")


def submit_code(server: subprocess.Popen[str], target: str, is_correct: bool) -> None:
    code = CODE[target].format(offset=0 if is_correct else 1, number=next(SUBMISSION_NUMBERS))
    params = {"name": "submit_candidate", "arguments": {"goal": "total", "code": code}}
    response = send_request(server, "tools/call", params)["structuredContent"]
    if response.get("accepted") != is_correct:
        raise RuntimeError(f"unexpected response: {response}")


def send_request(server: subprocess.Popen[str], method: str, params: object) -> Any:
    assert server.stdin and server.stdout
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    print(json.dumps(request), file=server.stdin, flush=True)
    return json.loads(server.stdout.readline())["result"]
