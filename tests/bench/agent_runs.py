"""End-to-end benchmarks of the agent loop, against an endpoint with zero or fixed latency."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness import Project, Row, check_maximum, create_project, format_quantity, measure_median_ms

LATENCY_SECONDS = 0.2
TOOL_CALL_COUNT = 50
# The tool calls of one reply run with no model request in between. Each writes three checkpoints.
CHECKPOINT_COUNT = TOOL_CALL_COUNT * 3
# Programs with O(N) work, each with the smaller of the two values of N to measure.
LINEAR_PROGRAMS = {
    "turns of a conversation": (
        100,
        """agent A { max_history_turns: 9 } flow main {
            with_context max_tokens: 4000 { for n in range(N) { A.run("say 500") } } }""",
    ),
    "items added to a map's list and text": (
        20_000,
        """flow main { m = {"list": [], "text": ""}
            for n in range(N) { m.list = m.list + [n]; m.text = m.text + "item" } }""",
    ),
    "characters read by position": (
        20_000,
        'flow main { text = "é" * N; n = 0; while (n < len(text)) { c = text[n]; n = n + 1 } }',
    ),
    "calls that take one typed list": (
        10_000,
        """flow at(items: list[int], n: int) { return items[n] }
        flow main { items = range(N); for n in items { at(items, n) } }""",
    ),
    "Python blocks beside a growing list": (
        200,
        'flow main { all = []; for n in range(N) { python! """s = str(n)""" all.append(s) } }',
    ),
}


class Endpoint(ThreadingHTTPServer):
    request_queue_size = 64
    latency = 0.0


class ModelHandler(BaseHTTPRequestHandler):
    """Replies to `call N` with N tool calls, to `say N` with N bytes, and otherwise with `done`."""

    server: Endpoint
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        verb, _, number = request["messages"][-1]["content"].partition(" ")
        function = {"name": "hash_md5", "arguments": '{"text": "x"}'}
        count = int(number) if verb == "call" else 0
        message = {
            "content": "x" * int(number) if verb == "say" else "done",
            "tool_calls": [{"id": f"call{n}", "function": function} for n in range(count)],
        }
        usage = {"prompt_tokens": 10**7, "completion_tokens": 1}
        reply = {"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage}
        body = json.dumps(reply).encode()
        time.sleep(self.server.latency)
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *arguments: object) -> None:
        pass


def run_benchmarks() -> Iterator[Row]:
    with create_project() as project, serve_endpoint() as endpoint:
        project.environment_variables["BASE_URL"] = f"http://127.0.0.1:{endpoint.server_port}/v1"
        yield check_maximum(
            "a one-agent flow, instant endpoint", measure_flow_ms(project, 1, 25), 25, "ms"
        )
        for name, history in (("no history", 1), ("4 MB of history", 4_000_000)):
            yield check_maximum(
                f"one checkpoint, {name}", measure_checkpoint_ms(project, history), 5, "ms"
            )
        for name, (size, source) in LINEAR_PROGRAMS.items():
            small, large = (measure_program_ms(project, source, n) for n in (size, size * 10))
            yield check_maximum(f"ten times {size:,} {name}", large / small, 12, "times")

        endpoint.latency = LATENCY_SECONDS
        single_ms, parallel_ms = measure_flow_ms(project, 1, 7), measure_flow_ms(project, 8, 7)
        yield Row("one agent, 200 ms endpoint", format_quantity(single_ms, "ms"))
        yield check_maximum(
            "eight parallel agents, against one", parallel_ms / single_ms, 1.2, "times"
        )


@contextmanager
def serve_endpoint() -> Iterator[Endpoint]:
    with Endpoint(("127.0.0.1", 0), ModelHandler) as endpoint:
        threading.Thread(target=endpoint.serve_forever).start()
        try:
            yield endpoint
        finally:
            endpoint.shutdown()


def measure_flow_ms(project: Project, agent_count: int, runs: int) -> float:
    names = [f"A{n}" for n in range(agent_count)]
    call = f'"hello" |>> [{", ".join(names)}]' if agent_count > 1 else 'A0.run("hello")'
    declarations = "".join(f'agent {name} {{ prompt: "Answer." }}\n' for name in names)
    project.write_file("flow.nx", f"{declarations}flow main {{ print({call}); }}\n")
    return measure_median_ms(lambda: project.run_nexa("run", "flow.nx"), runs)


def measure_program_ms(project: Project, source: str, size: int) -> float:
    project.write_file("flow.nx", source.replace("N", str(size)))
    return measure_median_ms(lambda: project.run_nexa("run", "flow.nx"), 3)


def measure_checkpoint_ms(project: Project, history_bytes: int) -> float:
    """Return the marginal time per checkpoint, including the execution of the tool calls."""
    project.write_file("agent.nx", "agent A uses std.hash { }\n")
    agent = ("agent", "agent.nx", "A", "--max-tool-calls", "1000")
    parent = json.loads(project.run_nexa(*agent, f"say {history_bytes}"))["run_id"]

    def measure_run_ms(calls: int) -> float:
        return measure_median_ms(
            lambda: project.run_nexa(*agent, f"call {calls}", "--continue", parent), 9
        )

    return (measure_run_ms(TOOL_CALL_COUNT + 1) - measure_run_ms(1)) / CHECKPOINT_COUNT
