// How many answers to a remote server may be under way.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";

import { tryLimits } from "../../../../tests/limits/support/rows.mjs";
import { outside } from "./outside.mjs";

/** Its tool sends pings before its result, and it never ends the posts that answer them. It runs from its source. */
async function pinger() {
  const server = (await import("node:http")).createServer(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const { id, method, params } = JSON.parse(Buffer.concat(await request.toArray()));
    if (method === undefined) return;
    if (id === undefined) return response.writeHead(202).end();
    const results = {
      initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "pinger", version: "1" } },
      "tools/list": { tools: [{ name: "ping", description: "Pings", inputSchema: { type: "object" } }] },
      "tools/call": { content: [{ type: "text", text: "done" }] },
      ping: {},
    };
    const pings = Array.from({ length: params?.arguments?.count ?? 0 }, (_, index) => ({ id: `p${index}`, method: "ping" }));
    const reply = results[method] ? { id, result: results[method] } : { id, error: { code: -32601, message: "unknown" } };
    const events = [...pings, reply].map((message) => `data: ${JSON.stringify({ jsonrpc: "2.0", ...message })}\n\n`);
    response.writeHead(200, { "Content-Type": "text/event-stream" }).end(events.join(""));
  });
  server.listen(0, "127.0.0.1", () => console.log(`${server.address().port}`));
}

async function remote(test) {
  const { rig, enable, checks } = outside(test);
  const child = spawn(process.execPath, ["-e", `(${pinger})()`], { stdio: ["ignore", "pipe", "inherit"] });
  rig.endings.push(() => child.kill("SIGKILL") && once(child, "exit"));
  return { checks, mcp: enable(["--url", `http://127.0.0.1:${parseInt(await once(child.stdout, "data"))}/mcp`, "--name", "up"]) };
}

const endsAfter = (count) => async ({ mcp }) => assert.equal((await mcp.attempt("up__ping", { count })).content[0].text, "done");

tryLimits(remote, [{ limit: "a call ends whatever becomes of 64 open answers", within: endsAfter(64), past: endsAfter(2560) }]);
