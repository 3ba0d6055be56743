"""A chat endpoint that replays each model's recorded samples for one goal, in order."""

from __future__ import annotations

import json
import re
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

MARKER = re.compile(r"# sample (\S+) (\d+)")


class ReplayServer(ThreadingHTTPServer):
    def __init__(self, samples: dict[str, list[dict[str, Any]]]) -> None:
        super().__init__(("127.0.0.1", 0), ReplayHandler)
        self.samples = samples
        self.request_counts: Counter[str] = Counter()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def create_reply(self, model: str, prompt: str) -> object:
        # The data has no replies to the request for difficult inputs.
        if prompt.startswith("Propose test inputs"):
            return {"requires": "True", "inputs": []}
        samples = self.samples.get(model) or [{"code": ""}]
        index = self.request_counts[model] % len(samples)
        self.request_counts[model] += 1
        body = f"# sample {model} {index}\n{samples[index]['code']}"
        return {"implementation": {"kind": "python", "body": body}, "clarification": ""}

    def is_correct(self, code: str) -> bool:
        """Returns the recorded label of the sample that `code` came from."""
        marker = MARKER.search(code)
        if marker is None:
            raise ValueError(f"the locked code has no sample marker:\n{code}")
        return bool(self.samples[marker[1]][int(marker[2])]["correct"])


class ReplayHandler(BaseHTTPRequestHandler):
    server: ReplayServer

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = self.server.create_reply(request["model"], request["messages"][-1]["content"])
        choice = {"message": {"content": json.dumps(reply)}, "finish_reason": "stop"}
        body = json.dumps({"choices": [choice]}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object, **__: object) -> None:
        pass
