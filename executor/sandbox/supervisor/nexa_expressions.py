"""Evaluates a property or a precondition.

The evaluating process never runs a candidate's code, so a candidate cannot change the result. A
call of a goal goes through a pipe to a child process, as JSON.
"""

from __future__ import annotations

import os

from nexa_calls import EXITED, Caller, CallTimeout, CallTimer
from nexa_channel import decode_json, encode_json
from nexa_program import RETURNED, GoalModule, Program, encode_report

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import IO, Any, Callable, NoReturn

TRUE, FALSE = RETURNED + "true", RETURNED + "false"
# A goal that the expression called has this outcome, which follows the marker.
CALL_FAILED = "C"
# The expression called the goal outside its preconditions, or before it has any code.
UNDECIDED = "U"


class EvaluationStopped(BaseException):
    """Ends an evaluation with the outcome in its argument."""


class Evaluator:
    def __init__(
        self, program: Program, request: dict[str, Any], close_results: Callable[[], None]
    ) -> None:
        self.program = program
        self.request = request
        self.close_results = close_results
        self.server: tuple[IO[bytes], IO[bytes]] | None = None
        self.is_checking_preconditions = False
        expression, candidate = request["expression"], program.candidate
        self.variables: dict[str, Any] = dict(expression["variables"])
        self.code = compile(f"({expression['source']}\n)", "<property>", "eval")
        self.preconditions = [
            compile(f"({source}\n)", "<requires>", "eval") for source in expression["requires"]
        ]
        self.namespace: dict[str, Any] = {}
        exec(expression["imports"], self.namespace)
        self.namespace.update(program.create_value_functions(candidate))
        for goal in [candidate, *map(program.find_function, candidate.calls)]:
            self.namespace[goal.signature.name] = self._create_proxy(goal)

    def evaluate_expression(self, variables_json: str) -> str:
        values, signature = decode_json(variables_json), self.program.candidate.signature
        # Comprehensions see only global names.
        scope = dict(self.namespace)
        for name, ty in self.variables.items():
            scope[name] = signature.decode_value(values[name], ty)
        try:
            return TRUE if eval(self.code, scope) else FALSE
        except EvaluationStopped as stop:
            return str(stop.args[0])
        except CallTimeout:
            # A reply may be pending, which the next call would read.
            self.server = None
            raise
        except Exception as error:
            return self.program.describe_exception(error)

    def _create_proxy(self, goal: GoalModule) -> Callable[..., Any]:
        signature = goal.signature

        def call_goal(*positional: object, **named: object) -> Any:
            inputs_json = encode_json(
                signature.encode_arguments(signature.bind_arguments(positional, named))
            )
            if goal is self.program.candidate and not self._is_callable(inputs_json):
                raise EvaluationStopped(UNDECIDED)
            outcome = self._send_call(f"{goal.filename}\t{inputs_json}\n")
            if not outcome.startswith(RETURNED):
                raise EvaluationStopped(CALL_FAILED + outcome)
            return signature.decode_value(decode_json(outcome[1:]), signature.result)

        return call_goal

    def _is_callable(self, inputs_json: str) -> bool:
        candidate = self.program.candidate
        if not candidate.source:
            return False
        if self.is_checking_preconditions or not self.preconditions:
            return True
        arguments = candidate.signature.decode_arguments(decode_json(inputs_json))
        scope = {**self.namespace, **dict(zip(candidate.signature.parameters, arguments))}
        self.is_checking_preconditions = True
        try:
            return all(eval(code, scope) for code in self.preconditions)
        except Exception:
            return False
        finally:
            self.is_checking_preconditions = False

    def _send_call(self, line: str) -> str:
        requests, replies = self.server = self.server or self._start_server()
        try:
            requests.write(line.encode())
            requests.flush()
            reply = replies.readline()
        except BrokenPipeError:
            reply = b""
        if not reply.endswith(b"\n"):
            self.server = None
            return EXITED
        return reply[:-1].decode(errors="replace")

    def _start_server(self) -> tuple[IO[bytes], IO[bytes]]:
        request_reader, request_writer = os.pipe()
        reply_reader, reply_writer = os.pipe()
        if os.fork() == 0:
            try:
                self.close_results()
                os.close(request_writer)
                os.close(reply_reader)
                self._serve_calls(os.fdopen(request_reader, "rb"), os.fdopen(reply_writer, "wb"))
            finally:
                os._exit(1)
        os.close(request_reader)
        os.close(reply_writer)
        return os.fdopen(request_writer, "wb"), os.fdopen(reply_reader, "rb")

    def _serve_calls(self, requests: IO[bytes], replies: IO[bytes]) -> NoReturn:
        timer, caller = CallTimer(self.request["seconds"]), Caller(self.program, self.request)

        def call_goal(line: str) -> str:
            filename, _, inputs_json = line.partition("\t")
            goal = self.program.goals[filename]
            if goal is self.program.candidate:
                return caller.call_candidate(inputs_json)
            inputs = decode_json(inputs_json)
            if goal.signature.dependencies is not None:
                inputs["dependencies"] = decode_json(goal.signature.dependencies)
            return self.program.run_goal(goal, inputs)

        for line in requests:
            outcome = timer.run_limited(call_goal, line.decode())
            replies.write(encode_report(outcome).replace(b"\n", b" ") + b"\n")
            replies.flush()
        os._exit(0)
