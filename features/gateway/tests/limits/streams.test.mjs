// When a remote server's stream is resumed, and when it is given up.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";

import { KiB, tryLimits } from "../../../../tests/limits/support/rows.mjs";
import { outside } from "./outside.mjs";

/** Its tool ends the stream after one event, and answers with its number of runs once it is resumed. It runs from its source. */
async function breaker() {
  let [runs, refusals, rest] = [0, 0];
  const stream = { "Content-Type": "text/event-stream" };
  const server = (await import("node:http")).createServer(async (request, response) => {
    if (request.method !== "POST") {
      if (!request.headers["last-event-id"]) return response.writeHead(405).end();
      return refusals-- > 0 ? response.writeHead(503).end() : response.writeHead(200, stream).end(`data: ${rest}\n\n`);
    }
    const { id, method, params } = JSON.parse(Buffer.concat(await request.toArray()));
    if (id === undefined) return response.writeHead(202).end();
    const lineOf = (result) => JSON.stringify({ jsonrpc: "2.0", id, ...(result ? { result } : { error: { code: -32601, message: "unknown" } }) });
    if (method === "tools/call") {
      [refusals, rest] = [params.arguments.refusals, lineOf({ content: [{ type: "text", text: `run ${++runs}` }] })];
      return response.writeHead(200, stream).end(`id: ${"x".repeat(params.arguments.idBytes)}\nretry: 1\ndata:\n\n`);
    }
    const results = {
      initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "breaker", version: "1" } },
      "tools/list": { tools: [{ name: "break", description: "Breaks off", inputSchema: { type: "object" } }] },
      ping: {},
    };
    response.writeHead(200, { "Content-Type": "application/json" }).end(lineOf(results[method]));
  });
  server.listen(0, "127.0.0.1", () => console.log(`${server.address().port}`));
}

async function remote(test) {
  const { rig, enable, checks } = outside(test);
  const child = spawn(process.execPath, ["-e", `(${breaker})()`], { stdio: ["ignore", "pipe", "inherit"] });
  rig.endings.push(() => child.kill("SIGKILL") && once(child, "exit"));
  const mcp = enable(["--url", `http://127.0.0.1:${parseInt(await once(child.stdout, "data"))}/mcp`, "--name", "up"]);
  return { checks, call: async (args) => (await mcp.attempt("up__break", { idBytes: 1, refusals: 0, ...args })).content[0].text };
}

async function assertGivenUp({ call }, args, words) {
  assert.match(await call(args), words);
  assert.equal(await call(), "run 2"); // It was not sent again.
}

tryLimits(remote, [
  {
    limit: "an event's id has 4 KiB",
    within: async ({ call }) => assert.equal(await call({ idBytes: 4 * KiB }), "run 1"),
    past: (given) => assertGivenUp(given, { idBytes: 4 * KiB + 1 }, /gave no reply.*may have taken effect/),
  },
  {
    limit: "a stream is asked for 4 times",
    within: async ({ call }) => assert.equal(await call({ refusals: 3 }), "run 1"),
    past: (given) => assertGivenUp(given, { refusals: 4 }, /could not be resumed.*503/),
  },
]);
