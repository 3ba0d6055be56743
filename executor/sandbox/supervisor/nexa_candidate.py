"""Serves Python candidates, each from a child of the supervisor, which forks its cases."""

from __future__ import annotations

import os

import nexa_scratch as scratch
from nexa_batch import run_batch
from nexa_cases import Supervisor
from nexa_channel import decode_json, write_all
from nexa_fork import ForkRunner, fork_loaders
from nexa_program import Program, encode_report

# The first byte of a request. For the first, its inputs omit the shared dependency values.
ADD_DEPENDENCIES, BATCH = b"d", b"b"


def main() -> None:
    supervisor = Supervisor()
    supervisor.report_ready()
    # The first compilation takes longer than a case, so it runs before a candidate arrives.
    compile("", "", "exec")
    fork_loaders(scratch.clear_directories)
    program = Program(supervisor.channel.receive_json(), supervisor.channel.receive_json())

    def handle_request(request: bytearray, result_descriptor: int) -> None:
        body = decode_json(request[1:].decode())
        if request[:1] == BATCH:
            run_batch(program, body, supervisor.limits, result_descriptor)
        else:
            inputs = program.add_dependencies(body) if request[:1] == ADD_DEPENDENCIES else body
            run_case(program, inputs, result_descriptor)
        os._exit(0)

    ForkRunner(supervisor, handle_request).serve_until_unloaded(scratch.clear_directories)


def run_case(program: Program, inputs: object, result_descriptor: int) -> None:
    pid = os.getpid()
    try:
        report = program.run_goal(program.candidate, inputs)
    except SystemExit as exit_request:
        code = exit_request.code
        os._exit(code & 0xFF if isinstance(code, int) else code is not None)
    # A process that the candidate forked also returns here, and must not write a result.
    if os.getpid() == pid:
        write_all(result_descriptor, encode_report(report))
