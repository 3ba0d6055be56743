"""Serves the current Docker engine on loopback with mutual TLS, until stdin closes.

Prints the port. The working directory contains ca.pem, server.pem and server-key.pem.
"""

import asyncio
import contextlib
import os
import ssl
import sys
from asyncio.subprocess import DEVNULL, PIPE


async def copy_stream(reader, writer):
    with contextlib.suppress(OSError):
        while chunk := await reader.read(1 << 16):
            writer.write(chunk)
            await writer.drain()
    writer.close()


async def serve_connection(reader, writer):
    engine = await asyncio.create_subprocess_exec(
        "docker", "system", "dial-stdio", stdin=PIPE, stdout=PIPE, stderr=DEVNULL
    )
    await asyncio.gather(copy_stream(reader, engine.stdin), copy_stream(engine.stdout, writer))
    await engine.wait()


async def main():
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile="ca.pem")
    context.load_cert_chain("server.pem", "server-key.pem")
    context.verify_mode = ssl.CERT_REQUIRED
    server = await asyncio.start_server(serve_connection, "127.0.0.1", 0, ssl=context)
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)
    # A normal return would cancel the open connections and print a traceback for each.
    os._exit(0)


asyncio.run(main())
