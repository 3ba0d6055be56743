"""Runs the `python!` blocks of a Nexa program.

On the host it is a script that exchanges JSON lines with `nexa`. A sandbox calls `solve`.
"""

from __future__ import annotations

import ast
import builtins
import contextlib
import io
import json
import math
import os
import re
import shlex
import subprocess
import sys
import sysconfig
import tempfile
import textwrap
import traceback
import types
from typing import IO, Any

# The result of a block that ends without a `return` statement.
NO_RETURN = object()
# The key of the one-member object that represents a `FalsyString` in a message.
FALSY_STRING_KEY = "\0falsy"

WRITE_REASON = "changes a file"
FILE_EVENTS = "chmod chown link mkdir remove rename rmdir setxattr symlink truncate utime"
PROCESS_EVENTS = "exec fork forkpty kill killpg posix_spawn system"
SOCKET_EVENTS = "connect getaddrinfo gethostbyname sendmsg sendto"
# Maps each audit event that needs approval to the reason that the user sees.
APPROVAL_REASONS = {
    **{f"os.{name}": WRITE_REASON for name in FILE_EVENTS.split()},
    **{f"os.{name}": "runs a command" for name in PROCESS_EVENTS.split()},
    "subprocess.Popen": "runs a command",
    **{f"socket.{name}": "sends a request" for name in SOCKET_EVENTS.split()},
}


class ToolOutcomeUnknown(Exception):
    """The tool may or may not have had its side effect."""


class Record(dict[str, Any]):
    """A dictionary whose entries can also be read as attributes."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


class FalsyString(str):
    """A negative result of a `std` function, such as `{"exists":false}`."""

    def __bool__(self) -> bool:
        return False


class BlockRunner:
    """Runs the blocks of one call of a flow or a tool.

    Each block is the body of a function, so that `return` works. Its variables are closure cells
    that all blocks share, so a function from an earlier block reads their current values.
    """

    def __init__(self, global_names: dict[str, Any]) -> None:
        self.namespace = {
            "__name__": "__main__",
            "__builtins__": builtins,
            "_no_return": NO_RETURN,
            "ToolOutcomeUnknown": ToolOutcomeUnknown,
            **global_names,
        }
        self.cells: dict[str, types.CellType] = {}
        # The JSON that Nexa holds for each variable. While that is unchanged, the cell keeps its
        # Python object, which JSON may be unable to represent.
        self.synchronized_json: dict[str, str] = {}

    def run_block(self, request: dict[str, Any]) -> dict[str, Any]:
        self._import_variables(request["variables"])
        reply: dict[str, Any] = {}
        try:
            result = self._compile_block(request["code"], request["path"], request["line"])()
            if result is not NO_RETURN:
                reply["returned"] = encode_value(result)
        except (Exception, SystemExit) as error:
            reply["raised"] = encode_exception(error, request["path"])
        reply["variables"] = self._export_changed_variables()
        return reply

    def _compile_block(self, source: str, path: str, first_line: int) -> types.FunctionType:
        rewriter = ScopeRewriter()
        body = [rewriter.visit(statement) for statement in parse_block(source, path, first_line)]
        # A name that nothing defines yet may become a variable before a function reads it.
        undefined_names = {
            name
            for name in rewriter.referenced_names
            if name not in self.namespace and not hasattr(builtins, name) and name != "__class__"
        }
        self.namespace["__file__"] = path
        names = {*self.cells, *rewriter.global_names, *undefined_names} - {"__file__"}
        code = compile_closure(body, names, path)
        # An assignment can also shadow a builtin or a declaration.
        names.update(filter(str.isidentifier, code.co_varnames + code.co_cellvars))
        code = compile_closure(body, names, path)
        closure = tuple(self.cells.setdefault(name, types.CellType()) for name in code.co_freevars)
        return types.FunctionType(code, self.namespace, closure=closure)

    def _import_variables(self, variables: dict[str, Any]) -> None:
        for name, data in variables.items():
            text = json.dumps(data)
            if self.synchronized_json.get(name) != text:
                self.synchronized_json[name] = text
                self.cells.setdefault(name, types.CellType()).cell_contents = decode_json(text)

    def _export_changed_variables(self) -> dict[str, Any]:
        changed_variables = {}
        for name, cell in self.cells.items():
            try:
                value = cell.cell_contents
            except ValueError:  # The variable is unbound.
                continue
            if callable(value) or isinstance(value, types.ModuleType):
                continue
            data = encode_value(value)
            text = json.dumps(data)
            if self.synchronized_json.get(name) != text:
                self.synchronized_json[name] = text
                changed_variables[name] = data
        return changed_variables


class ScopeRewriter(ast.NodeTransformer):
    """Adapts a block to variables that are closure cells, and collects the names that it uses."""

    def __init__(self) -> None:
        self.referenced_names: set[str] = set()
        self.global_names: set[str] = set()
        self.is_top_level = True

    def visit(self, node: ast.AST) -> Any:
        was_top_level = self.is_top_level
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            self.is_top_level = False
        result = super().visit(node)
        self.is_top_level = was_top_level
        if self.is_top_level and isinstance(node, (ast.ListComp, ast.SetComp, ast.DictComp)):
            return isolate_comprehension(node)
        return result

    def visit_Name(self, node: ast.Name) -> ast.AST:
        self.referenced_names.add(node.id)
        return node

    def visit_Global(self, node: ast.Global) -> ast.AST:
        self.global_names.update(node.names)
        return ast.copy_location(ast.Nonlocal(node.names), node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        # Python rejects `x: int = 1` for a nonlocal `x`, but accepts `(x): int = 1`.
        if self.is_top_level:
            node.simple = 0
        return self.generic_visit(node)


def isolate_comprehension(node: ast.ListComp | ast.SetComp | ast.DictComp) -> ast.expr:
    """Moves `node` into a lambda, unless it has an assignment expression.

    Python 3.12 and later inline a comprehension, whose loop variable can then overwrite a closure
    cell of the same name.
    """
    if any(isinstance(descendant, ast.NamedExpr) for descendant in ast.walk(node)):
        return node
    call: Any = ast.parse("(lambda _iterable: _iterable)()", mode="eval").body
    for descendant in ast.walk(call):
        ast.copy_location(descendant, node)
    call.args = [node.generators[0].iter]
    node.generators[0].iter = call.func.body
    call.func.body = node
    expression: ast.expr = call
    return expression


def compile_closure(body: list[ast.stmt], free_names: set[str], path: str) -> types.CodeType:
    """Compiles `body` as a function without parameters in which `free_names` are nonlocal."""
    module: Any = ast.parse("def _scope():\n def _block():\n  return _no_return")
    scope_function = module.body[0]
    scope_function.args.args = [ast.arg(name) for name in sorted(free_names)]
    declarations = [ast.Nonlocal([name]) for name in sorted(free_names)]
    scope_function.body[0].body[:0] = [*declarations, *body]
    module_code = compile(ast.fix_missing_locations(module), path, "exec")
    return get_nested_code(get_nested_code(module_code))


def get_nested_code(code: types.CodeType) -> types.CodeType:
    """Returns the code of the first function that `code` defines."""
    return next(constant for constant in code.co_consts if isinstance(constant, types.CodeType))


def parse_block(source: str, path: str, first_line: int) -> list[ast.stmt]:
    """Parses `source` with the line numbers that it has in the file at `path`."""
    head, _, tail = source.partition("\n")
    if head.strip() and head.strip()[-1] != ":":
        # The first line follows the quotes, so its indentation is unrelated to that of the others.
        source = head.strip() + "\n" + textwrap.dedent(tail)
    padding = "\n" * (first_line - 1)
    try:
        return ast.parse(padding + textwrap.dedent(source), path).body
    except IndentationError:
        # A string or a comment with a line at column 0 prevents dedenting.
        return ast.parse(padding + "if True:" + source, path).body


def decode_json(text: str) -> Any:
    """Parses `text`, with a `Record` for each object and a `FalsyString` for each tagged string."""

    def decode_object(members: dict[str, Any]) -> Record | FalsyString:
        if len(members) == 1 and FALSY_STRING_KEY in members:
            return FalsyString(members[FALSY_STRING_KEY])
        return Record(members)

    return json.loads(text, object_hook=decode_object)


def encode_value(value: Any) -> Any:
    """Converts `value` to JSON data. A circular structure becomes a string."""
    try:
        return encode_recursively(value)
    except RecursionError:
        return str(value)


def encode_recursively(value: Any) -> Any:
    """Converts tuples and sets to lists, NaN to `None`, and other non-JSON values to strings."""
    if isinstance(value, FalsyString):
        return {FALSY_STRING_KEY: value}
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, float):
        if math.isnan(value):
            return None
        return value if math.isfinite(value) else str(value)
    if isinstance(value, (list, tuple, set, frozenset)):
        return [encode_recursively(item) for item in value]
    if isinstance(value, dict):
        members = {encode_key(key): encode_recursively(item) for key, item in value.items()}
        # Keys such as `1` and `"1"` collide, and a map would lose one of their entries.
        if len(members) == len(value):
            return members
    return str(value)


def encode_key(key: object) -> str:
    if isinstance(key, str):
        return key
    return json.dumps(key) if key is None or isinstance(key, (int, float)) else str(key)


def encode_exception(error: BaseException, path: str) -> dict[str, Any]:
    """Converts `error` to JSON data, with the last line of `path` that is in its traceback."""
    if isinstance(error, SystemExit) and isinstance(error.code, (int, type(None))):
        return {"status": error.code or 0}
    frames = traceback.walk_tb(error.__traceback__)
    lines: list[int | None] = [line for frame, line in frames if frame.f_code.co_filename == path]
    if isinstance(error, SyntaxError) and error.filename == path:
        lines.append(error.lineno)
    message = str(error)
    # Python describes an undefined variable in terms of the closure cell that holds it.
    if isinstance(error, NameError) and (unbound := re.search("free variable ('.+')", message)):
        message = f"name {unbound[1]} is not defined"
    return {
        "class": type(error).__name__,
        "classes": [base.__name__ for base in type(error).__mro__],
        "message": message,
        "line": lines[-1] if lines else None,
        "outcome_unknown": is_outcome_unknown(error),
    }


def is_outcome_unknown(error: BaseException) -> bool:
    """Returns whether the operation that raised `error` may still have had its side effect."""
    # urllib wraps a timeout or a connection error, and stores it in `reason`.
    cause = getattr(error, "reason", error)
    classes = (ToolOutcomeUnknown, TimeoutError, ConnectionError, subprocess.TimeoutExpired)
    return isinstance(cause, classes) and not isinstance(cause, ConnectionRefusedError)


def decode_exception(reply: dict[str, Any]) -> Exception:
    """Creates the exception for a failed call, with its closest builtin class as the base."""
    class_names = [reply["class"], *reply["classes"], "Exception"]
    base = next(getattr(builtins, name) for name in class_names if hasattr(builtins, name))
    bases = (base,)
    if reply["outcome_unknown"]:
        bases = (ToolOutcomeUnknown,)
    # Some builtin classes require other arguments or quote the message.
    methods = {"__init__": Exception.__init__, "__str__": Exception.__str__}
    exception: Exception = type(reply["class"], bases, methods)(reply["message"])
    return exception


def solve(inputs: dict[str, Any]) -> dict[str, Any]:
    """Runs the block or the command in `inputs`. The sandbox requires this function name."""
    if "code" in inputs:
        return BlockRunner({}).run_block(inputs)
    command = inputs["command"]
    if isinstance(command, str):
        command = json.loads(command) if command.startswith("[") else shlex.split(command)
    process = subprocess.run(command, capture_output=True, timeout=inputs["timeout"], check=False)
    return {
        "stdout": process.stdout.decode(),
        "stderr": process.stderr.decode(errors="replace"),
        "returncode": process.returncode,
        "success": process.returncode == 0,
    }


class Channel(io.RawIOBase):
    """The connection to `nexa`, which is also the raw stream of `sys.stdout`."""

    def __init__(self, child_output: IO[bytes]) -> None:
        self.reader = os.fdopen(os.dup(0), encoding="utf-8")
        self.writer = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="replace")
        # The output of child processes would corrupt the protocol, so it is redirected to a file.
        self.child_output = child_output
        self.child_output_offset = 0
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(self.child_output.fileno(), 1)

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.send_message({"print": bytes(data).decode(errors="replace")})
        return len(data)

    def fileno(self) -> int:
        return 1

    def send_message(self, message: dict[str, Any]) -> None:
        """Sends any pending output of child processes, and then `message`."""
        self.child_output.seek(self.child_output_offset)
        pending_output = self.child_output.read()
        self.child_output_offset += len(pending_output)
        if pending_output:
            self._write_line({"print": pending_output.decode(errors="replace")})
        self._write_line(message)
        self.writer.flush()

    def _write_line(self, message: dict[str, Any]) -> None:
        self.writer.write(json.dumps(message, ensure_ascii=False) + "\n")

    def receive_line(self) -> str:
        """Returns the next line of JSON, or exits the process if `nexa` closed the connection."""
        line = self.reader.readline()
        if not line:
            os._exit(0)
        return line

    def read_input(self, prompt: object = "", /) -> str:
        """Replaces the builtin `input`."""
        self.send_message({"input": str(prompt)})
        line: str | None = json.loads(self.receive_line())
        if line is None:
            raise EOFError("there is no more input")
        return line


class CallProxy:
    """A proxy for the flow, tool, agent or member of `std` that the dotted `path` names."""

    def __init__(self, channel: Channel, path: str, guard: PlaceholderAuditHook) -> None:
        self._channel = channel
        self._guard = guard
        self._path = path

    def __getattr__(self, name: str) -> CallProxy:
        return CallProxy(self._channel, f"{self._path}.{name}", self._guard)

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        self._channel.send_message(
            {"call": self._path, "arguments": encode_value(arguments), "named": encode_value(named)}
        )
        reply = decode_json(self._channel.receive_line())
        if "value" in reply:
            self._guard.error_message = reply["placeholder_error"] or self._guard.error_message
            return reply["value"]
        raise decode_exception(reply)


class PlaceholderAuditHook:
    """Raises `error_message` before any side effect, once a block has a redaction placeholder."""

    def __init__(self) -> None:
        self.error_message: str | None = None

    def __call__(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self.error_message and get_side_effect(event, arguments):
            raise RuntimeError(self.error_message)


class ApprovalAuditHook:
    """Stops an unapproved tool call before its first side effect that needs approval.

    It relies on audit events, which code can bypass, so it is not a sandbox.
    """

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.is_enabled = False
        # Libraries read their own data files regardless of the tool's arguments.
        self.library_directories = tuple(
            sysconfig.get_path(name) + os.sep for name in ("stdlib", "purelib")
        )

    def __call__(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self.is_enabled:
            return
        if reason := get_side_effect(event, arguments):
            self.request_permission({"risk": reason})
        elif event in ("open", "os.listdir", "os.scandir") and not isinstance(arguments[0], int):
            path = os.path.abspath(os.fsdecode(arguments[0] or "."))
            if not path.startswith(self.library_directories) and not is_import_event():
                self.request_permission({"reads": path})

    def request_permission(self, request: dict[str, str]) -> None:
        """Returns if `nexa` permits `request`. Otherwise `nexa` kills this process."""
        self.channel.send_message(request)
        self.channel.receive_line()


def get_side_effect(event: str, arguments: tuple[Any, ...]) -> str | None:
    """Returns the description of the side effect that the audit `event` announces, if any."""
    if event == "sqlite3.connect" and arguments[0] != ":memory:":
        return WRITE_REASON
    if event == "open" and not isinstance(arguments[0], int):
        return WRITE_REASON if arguments[2] & (os.O_WRONLY | os.O_RDWR | os.O_CREAT) else None
    return APPROVAL_REASONS.get(event)


def is_import_event() -> bool:
    """Returns whether the import system raised the audit event that the caller is handling."""
    return sys._getframe(2).f_code.co_filename.startswith("<frozen importlib")


def serve_requests(channel: Channel, module_directory: str) -> None:
    sys.stdout = io.TextIOWrapper(channel, "utf-8", "replace", write_through=True)
    sys.path[0] = module_directory
    # Integers of any size are transferred as decimal text. Python before 3.9.14 has no limit.
    with contextlib.suppress(AttributeError):
        sys.set_int_max_str_digits(0)
    guard = PlaceholderAuditHook()
    proxies = {name: CallProxy(channel, name, guard) for name in json.loads(channel.receive_line())}
    runner = BlockRunner({"input": channel.read_input, **proxies})
    audit_hook = ApprovalAuditHook(channel)
    sys.addaudithook(guard)
    sys.addaudithook(audit_hook)
    sys.dont_write_bytecode = True
    while True:
        request = json.loads(channel.receive_line())
        guard.error_message = request["placeholder_error"]
        audit_hook.is_enabled = request["unapproved"]
        channel.send_message(runner.run_block(request))


if __name__ == "__main__":
    with tempfile.TemporaryFile("a+b", buffering=0) as child_output_file:
        serve_requests(Channel(child_output_file), sys.argv[1])
