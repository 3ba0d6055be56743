"""Language server latency per keystroke, in files of 5,000 lines."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from harness import (
    NEXA,
    Row,
    check_maximum,
    create_program,
    create_project,
    create_python_goal,
    format_quantity,
    measure_median_ms,
)

LINES = 5_000
KEYSTROKES = 200


def run_benchmarks() -> Iterator[Row]:
    yield from time_typing("3.0", create_goal_source(), "depends [")
    yield from time_typing("2.4", create_flow_source(), "total = ")
    ratio = time_renaming(10 * LINES) / time_renaming(LINES)
    yield check_maximum(
        "A rename and its edits, 50,000 references against 5,000", ratio, 14, "times"
    )


def create_goal_source() -> str:
    code = "def solve(inputs):\n    return sum(n * n for n in inputs['values'])\n"
    example = 'example {"values": [1, 2]} -> 5'
    return create_program(
        [
            create_python_goal(
                f"g{n}(values: [Int]) -> Int", code, example, f"depends [{dependency}]"
            )
            for n, dependency in enumerate(["", *(f"g{n}" for n in range(LINES // 7))])
        ]
    )


def create_flow_source() -> str:
    return "".join(
        f'agent A{n} {{ prompt: "Answer." }}\n'
        f"flow f{n}(count: int) {{\n"
        "    total = count * 2 + 1;\n"
        f'    if (total > 3) {{ print(A{n}.run("Is #{{total}} prime?")); }}\n'
        "}\n"
        for n in range(LINES // 5)
    )


def time_typing(language: str, text: str, anchor: str) -> Iterator[Row]:
    """Repeatedly insert and delete a character after the first `anchor` in the second half."""
    before = text[: text.index(anchor, len(text) // 2) + len(anchor)].split("\n")
    cursor = {"line": len(before) - 1, "character": len(before[-1])}
    after = {**cursor, "character": len(before[-1]) + 1}
    with open_editor(text) as editor:

        def send_keystroke() -> None:
            typing = editor.version % 2 == 0
            span = {"start": cursor, "end": cursor if typing else after}
            editor.send_change({"range": span, "text": "x" if typing else ""})

        milliseconds = measure_median_ms(send_keystroke, KEYSTROKES)
        yield check_maximum(
            f"Language {language}: keystroke to diagnostics", milliseconds, 16, "ms"
        )
        for method in ["completion", "hover", "semanticTokens/full", "formatting"]:
            milliseconds = editor.time_request(method, cursor)
            yield Row(f"Language {language}: {method}", format_quantity(milliseconds, "ms"))


def time_renaming(reference_count: int) -> float:
    """Time a rename and the `didChange` notification with its edits, in reverse order."""
    with open_editor(
        "flow main {\n    a = 1;\n" + "    print(a); // é\n" * reference_count + "}\n"
    ) as editor:

        def rename_symbol() -> None:
            position_params = {
                "textDocument": {"uri": editor.uri},
                "position": {"line": 1, "character": 4},
            }
            editor.send_message(
                "textDocument/rename",
                {**position_params, "newName": "ba"[editor.version % 2]},
                id=0,
            )
            edits = json.loads(editor.receive_message())["result"]["changes"][editor.uri]
            editor.send_change(
                *({"range": edit["range"], "text": edit["newText"]} for edit in edits[::-1])
            )

        return measure_median_ms(rename_symbol, 3)


@contextmanager
def open_editor(text: str) -> Iterator["Editor"]:
    with (
        create_project() as project,
        subprocess.Popen([NEXA, "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server,
    ):
        assert server.stdin and server.stdout
        editor = Editor(
            server.stdin, server.stdout, (project.directory / "large.nx").as_uri(), text
        )
        yield editor
        editor.send_message("shutdown", None, id=0)
        editor.receive_message()
        editor.send_message("exit", None)


class Editor:
    def __init__(self, requests: IO[bytes], replies: IO[bytes], uri: str, text: str) -> None:
        self.requests, self.replies, self.uri, self.version = requests, replies, uri, 0
        self.send_message("initialize", {"capabilities": {}}, id=0)
        self.receive_message()
        self.send_message("initialized", {})
        document = {"uri": uri, "languageId": "nexa", "version": 0, "text": text}
        self.send_message("textDocument/didOpen", {"textDocument": document})
        if diagnostics := json.loads(self.receive_message())["params"]["diagnostics"]:
            raise RuntimeError(f"the sample source has diagnostics: {diagnostics[0]}")

    def send_change(self, *changes: object) -> None:
        self.version += 1
        document = {"uri": self.uri, "version": self.version}
        self.send_message(
            "textDocument/didChange", {"textDocument": document, "contentChanges": changes}
        )
        self.receive_message()

    def time_request(self, method: str, position: object) -> float:
        options = {"tabSize": 4, "insertSpaces": True}
        params = {"textDocument": {"uri": self.uri}, "position": position, "options": options}

        def send_request() -> None:
            self.send_message(f"textDocument/{method}", params, id=0)
            if b'"result"' not in self.receive_message()[:40]:
                raise RuntimeError(f"{method} failed")

        return measure_median_ms(send_request, 20)

    def send_message(self, method: str, params: object, **fields: int) -> None:
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **fields}).encode()
        self.requests.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.requests.flush()

    def receive_message(self) -> bytes:
        length = int(self.replies.readline().split(b":")[1])
        self.replies.readline()
        return self.replies.read(length)
