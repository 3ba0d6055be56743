// An MCP server on the official SDK that requires a token, and forgets its first session after
// listing its tools.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { json } from "node:stream/consumers";

const require = createRequire(process.argv[2]);
const { McpServer } = require("@modelcontextprotocol/sdk/server/mcp.js");
const {
  StreamableHTTPServerTransport,
} = require("@modelcontextprotocol/sdk/server/streamableHttp.js");

const sessions = new Map();
let hasExpiredSession = false;

async function createTransport() {
  const server = new McpServer({ name: "notes", version: "1" });
  server.registerTool("notes.read", {}, () => ({
    content: [{ type: "text", text: `read by ${server.server.getClientVersion().name}` }],
  }));
  const transport = new StreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    onsessioninitialized: (id) => sessions.set(id, transport),
  });
  await server.connect(transport);
  return transport;
}

const listener = createServer(async (request, response) => {
  if (request.headers.authorization !== "Bearer test-token") return response.writeHead(403).end();
  const body = request.method === "POST" ? await json(request) : undefined;
  if (body?.method === "tools/call" && !hasExpiredSession) {
    hasExpiredSession = true;
    sessions.clear();
  }
  const id = request.headers["mcp-session-id"];
  const transport = id ? sessions.get(id) : await createTransport();
  if (!transport) return response.writeHead(404).end();
  await transport.handleRequest(request, response, body);
});
listener.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${listener.address().port}/mcp`));
