"""Frames to and from the controller: a kind byte, a four-byte length, then that many bytes.

Startup time is part of every build, so the supervisor imports `typing` only for the type checker.
"""

from __future__ import annotations

import json
import os
import select
import sys

from nexa_values import convert_to_builtin

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

# Some engines never deliver EOF. The controller sends a heartbeat every 5 seconds.
READ_TIMEOUT_MILLISECONDS = 60_000
HEARTBEAT = b"."


class Channel:
    """Owns the original stdin and stdout, and redirects descriptors 0 and 1 to /dev/null."""

    def __init__(self) -> None:
        for inherited in map(int, os.listdir("/proc/self/fd")):
            if inherited > 2:
                os.closerange(inherited, inherited + 1)
        self.input_descriptor, self.output_descriptor = os.dup(0), os.dup(1)
        null = os.open(os.devnull, os.O_RDWR)
        os.dup2(null, 0)
        os.dup2(null, 1)
        os.close(null)
        self._poller = select.poll()
        self._poller.register(self.input_descriptor, select.POLLIN)

    def read_frame_header(self) -> tuple[bytes, int]:
        """Waits for the next frame, and returns its kind and length without reading its body."""
        while True:
            header = self.read_exactly(5)
            if header[:1] != HEARTBEAT:
                return bytes(header[:1]), int.from_bytes(header[1:], "big")

    def receive_frame(self) -> bytearray:
        return self.read_exactly(self.read_frame_header()[1])

    def receive_json(self) -> Any:
        return decode_json(self.receive_frame().decode())

    def read_exactly(self, size: int) -> bytearray:
        data = bytearray(size)
        self.read_into(memoryview(data))
        return data

    def read_into(self, buffer: memoryview) -> None:
        while buffer:
            is_readable = self._poller.poll(READ_TIMEOUT_MILLISECONDS)
            count = os.readv(self.input_descriptor, [buffer]) if is_readable else 0
            if not count:
                exit_on_disconnect()
            buffer = buffer[count:]

    def send_frame(self, kind: bytes, body: bytes | memoryview) -> None:
        header = kind + len(body).to_bytes(4, "big")
        written_bytes = os.writev(self.output_descriptor, [header, body])
        write_all(self.output_descriptor, header[written_bytes:])
        write_all(self.output_descriptor, body[max(0, written_bytes - len(header)) :])


def exit_on_disconnect() -> NoReturn:
    """Exits after the controller disconnects. The kernel then kills the whole PID namespace."""
    os._exit(0)


def write_all(descriptor: int, data: bytes | memoryview) -> None:
    remaining = memoryview(data)
    while remaining:
        remaining = remaining[os.write(descriptor, remaining) :]


# Versions that predate this function have no limit on the digits of an integer.
if hasattr(sys, "set_int_max_str_digits"):
    sys.set_int_max_str_digits(0)

DECODER = json.JSONDecoder()
ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"))


def decode_json(text: str) -> Any:
    return DECODER.decode(text)


def encode_json(value: object) -> str:
    try:
        return ENCODER.encode(value)
    except TypeError:
        # The encoder's `default` hook is not called for dictionary keys.
        return ENCODER.encode(convert_to_builtin(value))
