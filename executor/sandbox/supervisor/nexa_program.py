"""One candidate and the functions that it calls. They are compiled once, and run in each case."""

from __future__ import annotations
import __future__

import errno
import sys
from types import ModuleType

from nexa_channel import ENCODER, encode_json
from nexa_values import Signature, copy_as_json, parse_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import CodeType
    from typing import Any, Callable

CANDIDATE_FILENAME = "<candidate>"
MAX_MESSAGE_CHARACTERS = 2000
MAX_TRACEBACK_FRAMES = 8
RETURNED, RAISED, NOT_JSON, MISTYPED = "R", "E", "J", "Y"
OUT_OF_MEMORY, OUT_OF_PROCESSES = "M", "P"


class GoalModule:
    """The source of one goal, which runs in a separate module."""

    def __init__(self, filename: str, fields: dict[str, Any]) -> None:
        self.filename = filename
        self.is_native: bool = fields["is_native"]
        self.calls: list[str] = fields["calls"]
        self.signature = Signature(fields["signature"])
        self.value_types: dict[str, Any] = fields["value_types"]
        self.set_source(fields["source"])

    def set_source(self, source: str) -> None:
        self.source = source
        self.entry_point: Callable[..., Any] | None = None
        self.code: CodeType | None = None
        try:
            self.code = self.compile_source()
        except Exception:
            # Each case compiles it again, and reports the error.
            return

    def compile_source(self) -> CodeType:
        # The annotations of native code are not evaluated in the export either.
        flags = __future__.annotations.compiler_flag if self.is_native else 0
        code: CodeType = compile(self.source, self.filename, "exec", flags, dont_inherit=True)
        return code


class Program:
    def __init__(self, fields: dict[str, Any], dependencies: Any) -> None:
        # The values are parsed once. `fork` gives each case a private copy.
        self.dependencies = dependencies
        self.candidate = GoalModule(CANDIDATE_FILENAME, fields["candidate"])
        self.goals = {CANDIDATE_FILENAME: self.candidate}
        for function in fields["functions"]:
            filename = f"<function {function['signature']['name']}>"
            self.goals[filename] = GoalModule(filename, function)
        # These names are added to the candidate's module.
        self.injected: dict[str, Any] = {}
        sys.setrecursionlimit(sys.getrecursionlimit() + 4 * len(self.goals))
        for module in fields["imports"]:
            try_import(module)

    def find_function(self, name: str) -> GoalModule:
        return self.goals[f"<function {name}>"]

    def run_goal(self, goal: GoalModule, inputs: Any, arguments: list[Any] | None = None) -> str:
        """Calls `goal`, and returns its encoded outcome. `arguments` are the decoded `inputs`."""
        signature = goal.signature
        try:
            entry_point = goal.entry_point or self.load_entry_point(goal)
            if goal.is_native:
                value = entry_point(*(arguments or signature.decode_arguments(inputs)))
            else:
                value = entry_point(inputs)
        except SystemExit:
            raise
        except BaseException as error:
            return self.describe_exception(error)
        try:
            value = signature.encode_value(value, signature.result, goal.is_native)
            # A native result reaches the application unconverted, so it must be a built-in type.
            return RETURNED + (ENCODER.encode(value) if goal.is_native else encode_json(value))
        except MemoryError:
            return OUT_OF_MEMORY
        except Exception as error:
            is_mistyped = goal.is_native and isinstance(error, TypeError)
            return (MISTYPED if is_mistyped else NOT_JSON) + format_message(error)

    def add_dependencies(self, inputs: dict[str, Any]) -> dict[str, Any]:
        inputs["dependencies"] = self.dependencies
        # The keys have the order of canonical JSON, as in every other request.
        return {key: inputs[key] for key in sorted(inputs)}

    def load_entry_point(self, goal: GoalModule) -> Callable[..., Any]:
        if goal.entry_point is not None:
            return goal.entry_point
        # Dataclasses and pickle look a class's module up by name.
        module = ModuleType(goal.filename.strip("<>").replace(" ", "_"))
        sys.modules[module.__name__] = module
        namespace, signature = vars(module), goal.signature
        if goal.is_native:
            # Calling a `TypedDict` creates a dictionary.
            namespace.update(dict.fromkeys(signature.definitions, dict))
            namespace.update(self.create_value_functions(goal))
        namespace.update({name: self._wrap_function(name, goal) for name in goal.calls})
        namespace.update(self.injected)
        exec(goal.code or goal.compile_source(), namespace)
        name = signature.name if goal.is_native else "solve"
        function: Callable[..., Any] | None = namespace.get(name)
        if function is None:
            raise NameError(f"the code defines no function {name}")
        goal.entry_point = function
        return function

    def create_value_functions(self, goal: GoalModule) -> dict[str, Callable[[], Any]]:
        """Returns a function for each value that `goal` depends on."""
        text = goal.signature.dependencies

        def create_function(name: str, ty: Any) -> Callable[[], Any]:
            value = (self.dependencies if text is None else parse_json(text))[name]
            return lambda: goal.signature.decode_value(copy_as_json(value), ty)

        return {name: create_function(name, ty) for name, ty in goal.value_types.items()}

    def _wrap_function(self, name: str, caller: GoalModule) -> Callable[..., Any]:
        """Returns the function `name` in the convention of `caller`. It is loaded when called."""
        goal = self.find_function(name)
        signature = goal.signature

        def call_function(*positional: object, **named: object) -> Any:
            function = self.load_entry_point(goal)
            if goal.is_native and caller.is_native:
                omitted = list(signature.parameters)[len(positional) :]
                for parameter in (signature.defaults.keys() & omitted) - named.keys():
                    default = parse_json(signature.defaults[parameter])
                    named[parameter] = signature.decode_value(
                        default, signature.parameters[parameter]
                    )
                return function(*positional, **named)
            arguments = signature.bind_arguments(positional, named)
            if caller.is_native:
                return signature.call_with_native(function, arguments)
            solve = signature.adapt_to_solve(function) if goal.is_native else function
            return signature.call_with_json(solve, arguments)

        call_function.__name__ = call_function.__qualname__ = name
        return call_function

    def describe_exception(self, error: BaseException) -> str:
        if isinstance(error, MemoryError):
            return OUT_OF_MEMORY
        message = format_message(error)
        is_fork_failure = isinstance(error, BlockingIOError) and error.errno == errno.EAGAIN
        if is_fork_failure or message == "can't start new thread":
            return OUT_OF_PROCESSES
        frames = [frame for frame in iterate_frames(error) if frame[0] in self.goals]
        candidate_lines = [line for filename, line, _ in frames if filename == CANDIDATE_FILENAME]
        formatted_frames = [self._format_frame(*frame) for frame in frames[-MAX_TRACEBACK_FRAMES:]]
        error_class = type(error)
        return RAISED + encode_json(
            {
                "class": error_class.__name__,
                "bases": [base.__name__ for base in error_class.__mro__[1:-1]],
                "message": message,
                "line": candidate_lines[-1] if candidate_lines else None,
                "traceback": "".join(formatted_frames) + f"{error_class.__name__}: {message}",
            }
        )

    def _format_frame(self, filename: str, line: int, function: str) -> str:
        text = "".join(self.goals[filename].source.split("\n")[line - 1 : line]).strip()
        return f"{filename}, line {line}, in {function}\n    {text[:200]}\n"


def encode_report(report: str) -> bytes:
    """Encodes an outcome as UTF-8. A result with a lone surrogate is not JSON."""
    try:
        return report.encode()
    except UnicodeEncodeError as error:
        is_result = report.startswith(RETURNED)
        return (NOT_JSON + format_message(error) if is_result else report).encode(errors="replace")


def iterate_frames(error: BaseException) -> Iterator[tuple[str, int, str]]:
    entry = error.__traceback__
    while entry:
        code = entry.tb_frame.f_code
        yield code.co_filename, entry.tb_lineno or code.co_firstlineno, code.co_name
        entry = entry.tb_next
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        yield error.filename, error.lineno, "<module>"


def format_message(error: BaseException) -> str:
    try:
        return str(error)[:MAX_MESSAGE_CHARACTERS]
    except Exception:
        return ""


def try_import(module: str) -> None:
    """Imports `module`, so that each case inherits it loaded."""
    # A `__main__` module is a program, not a library.
    if "__main__" in module.split("."):
        return
    try:
        __import__(module)
    except BaseException:
        # The case that reaches this import raises the same error.
        return
