"""The interpreter's `-c` program: reads the supervisor's modules from stdin and runs them."""

import marshal
import os
import select
import sys
import types


def read_exactly(size: int) -> bytes:
    data = b""
    while len(data) < size:
        # Some engines never deliver EOF after the controller dies, so reads have a timeout.
        if not select.select([0], [], [], 60)[0]:
            sys.exit()
        data += os.read(0, size - len(data)) or sys.exit()
    return data


sys.path.remove("")
header = read_exactly(5)
body = read_exactly(int.from_bytes(header[1:], "big"))
if header[:1] == b"x":
    # The frame contains a hash seed, which only a new interpreter can use.
    with open("/proc/self/cmdline", "rb") as command_line:
        arguments = command_line.read().split(b"\0")[:-1]
    os.execve(sys.executable, arguments, {**os.environb, b"PYTHONHASHSEED": body})
if header[:1] == b"s":
    # The frame contains source code. The controller caches the bytecode for later sandboxes.
    parts = body.decode().split("\0")
    sources = zip(parts[::2], parts[1::2])
    body = marshal.dumps([compile(source, name, "exec") for name, source in sources])
    os.write(1, b"c" + len(body).to_bytes(4, "big") + body)
for code in marshal.loads(body):
    module = sys.modules[code.co_filename] = types.ModuleType(code.co_filename)
    exec(code, vars(module))
module.main()
