// How long a provider may say that its token lasts.
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Worker } from "node:worker_threads";

import { assertBetween, tryLimits } from "../../../../tests/limits/support/rows.mjs";
import { outside } from "./outside.mjs";

/** A server and its provider, whose tokens last as long as the refresh token says. It runs from its source. */
async function guarded() {
  const server = (await import("node:http")).createServer(async (request, response) => {
    const body = `${Buffer.concat(await request.toArray())}`;
    const give = (fields) => response.writeHead(200, { "Content-Type": "application/json" }).end(JSON.stringify(fields));
    if (request.url === "/token") return give({ access_token: "renewed", token_type: "Bearer", expires_in: Number(new URLSearchParams(body).get("refresh_token")) });
    if (request.headers.authorization !== "Bearer renewed") return response.writeHead(401).end();
    const { id, params } = JSON.parse(body);
    if (id === undefined) return response.writeHead(202).end();
    give({ jsonrpc: "2.0", id, result: { protocolVersion: params?.protocolVersion, capabilities: {}, serverInfo: { name: "guarded", version: "1" } } });
  });
  const { parentPort } = await import("node:worker_threads");
  server.listen(0, "127.0.0.1", () => parentPort.postMessage(server.address().port));
}

async function provided(test) {
  const { rig, checks } = outside(test);
  const worker = new Worker(`(${guarded})()`, { eval: true });
  rig.endings.push(() => worker.terminate());
  const origin = `http://127.0.0.1:${await once(worker, "message")}`;
  const [url, file] = [`${origin}/mcp`, join(rig.state, "servers/up/login")];
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });

  /** Starts from a login that is due. */
  function assertRenewedAfter(expiresIn, ms) {
    const client = { client_id: "limits", client_secret: "", posts_secret: false };
    writeFileSync(file, JSON.stringify({ url, resource: url, token_endpoint: `${origin}/token`, ...client, access_token: "old", refresh_token: `${expiresIn}`, renew_at_ms: 1 }));
    const before = Date.now();
    rig.run("mcp", "manifest", "--url", url, "--name", "up");
    assertBetween(before, JSON.parse(readFileSync(file, "utf8")).renew_at_ms - ms, Date.now());
  }
  return { assertRenewedAfter, checks };
}

tryLimits(provided, [
  {
    limit: "a token lasts from 0 to 1,000,000,000 s, and is renewed after nine tenths of that",
    within: ({ assertRenewedAfter }) => [0, 1e9].forEach((seconds) => assertRenewedAfter(seconds, 900 * seconds)),
    past({ assertRenewedAfter }) {
      for (const seconds of [1e9 + 1, 1e308]) assertRenewedAfter(seconds, 9e11);
      for (const seconds of [-1, -1e308]) assertRenewedAfter(seconds, 0);
    },
  },
]);
