"""Calls tools of `nexa mcp` with the official client, and prints their results.

Usage: client.py NEXA MODE CALLS_JSON
"""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters
from mcp.types import Implementation


async def call_tools(command, mode, calls):
    server = StdioServerParameters(command=command, args=["mcp"], env=dict(os.environ))
    client_info = Implementation(name="official-client", version="1")
    async with Client(server, mode=mode, client_info=client_info) as client:
        tools = [tool.name for tool in (await client.list_tools()).tools]
        results = [(await client.call_tool(*call)).structured_content for call in json.loads(calls)]
    print(json.dumps({"tools": tools, "results": results}))


asyncio.run(call_tools(*sys.argv[1:]))
