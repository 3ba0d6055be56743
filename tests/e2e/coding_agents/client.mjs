// Calls tools of `nexa mcp` with the official client, and prints their results.
// usage: node client.mjs NEXA MODE CALLS_JSON

import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [command, mode, calls] = process.argv.slice(2);
const client = new Client(
  { name: "official-client", version: "1" },
  { versionNegotiation: { mode } },
);
await client.connect(new StdioClientTransport({ command, args: ["mcp"], env: process.env }));

const oversized = { name: "get_task", arguments: { goal: "x".repeat(9 << 20) } };
await assert.rejects(client.callTool(oversized), /exceeds the limit/);

const { tools } = await client.listTools();
const results = [];
for (const [name, args] of JSON.parse(calls)) {
  results.push((await client.callTool({ name, arguments: args })).structuredContent);
}
await client.close();
console.log(JSON.stringify({ tools: tools.map((tool) => tool.name), results }));
