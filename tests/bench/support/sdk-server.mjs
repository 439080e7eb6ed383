// The peer for reads over HTTP: the official SDK at its fastest, with one session and JSON replies.
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";

import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { CallToolRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const server = new Server({ name: "peer", version: "1" }, { capabilities: { tools: {} } });
server.setRequestHandler(CallToolRequestSchema, ({ params }) => ({
  content: [{ type: "text", text: readFileSync(params.arguments.path, "utf8") }],
}));
const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID, enableJsonResponse: true });
await server.connect(transport);

const listener = createServer((request, response) => {
  if (request.headers.authorization === `Bearer ${process.env.TOKEN}`) transport.handleRequest(request, response);
  else response.writeHead(401).end();
}).listen(0, "127.0.0.1", () => console.log(listener.address().port));
