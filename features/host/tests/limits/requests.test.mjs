// The size, number and rate of a tenant's requests.
import assert from "node:assert/strict";
import { once } from "node:events";
import { connect } from "node:net";

import { until } from "../../../../tests/interop/support/conditions.mjs";
import { awaitGate } from "../../../../tests/interop/support/workspace.mjs";
import { assertAccepted, assertRefused, begin, send } from "../../../../tests/limits/support/http.mjs";
import { assertSame, jsonOfSize, KiB, MiB, nested, times, tryLimits } from "../../../../tests/limits/support/rows.mjs";
import { hosted, rpc } from "./hosted.mjs";

const writing = (text) => rpc("tools/call", { name: "fs_write", arguments: { path: "big.txt", text } });
const pingWith = (json) => `{"jsonrpc":"2.0","id":1,"method":"ping","params":{"extra":${json}}}`;

/** Returns all that the host sends until it closes the connection. */
async function raw({ host }, bytes) {
  const { hostname, port } = new URL(host.origin);
  const socket = connect(port, hostname);
  socket.write(bytes);
  return Buffer.concat(await socket.toArray()).toString();
}

function headOf({ host }, bytes) {
  const start = `GET /healthz HTTP/1.1\r\nHost: ${new URL(host.origin).host}\r\nConnection: close\r\nPadding: `;
  return `${start.padEnd(bytes - 4, "x")}\r\n\r\n`;
}

/** Returns the status that the first of that many sessions then gets. */
async function firstOfSessions({ post }, count) {
  const ids = [];
  const hello = rpc("initialize", { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "limits", version: "1" } });
  while (ids.length < count) ids.push((await post(hello)).headers["mcp-session-id"]);
  assertAccepted(await post(rpc("ping"), { "Mcp-Session-Id": ids[1] }));
  return (await post(rpc("ping"), { "Mcp-Session-Id": ids[0] })).status;
}

const sessionRow = (settings, most) => ({
  limit: `${most} sessions are kept, with ${settings || "the defaults"}`,
  settings,
  within: async (given) => assert.equal(await firstOfSessions(given, most), 200),
  past: async (given) => assert.equal(await firstOfSessions(given, most + 1), 404),
});

/** Leaves bodies of that size unsent. The host has counted each once it says to go on. */
async function leaveOpen({ host, token }, count, bytes) {
  const open = [];
  while (open.length < count) {
    const { outgoing, answer } = begin(host.urlOf("ann"), { token, headers: { "Content-Length": bytes, Expect: "100-continue" } });
    assert.deepEqual(await Promise.race([once(outgoing, "continue"), answer]), []);
    open.push(() => outgoing.end(JSON.stringify(rpc("ping")).padEnd(bytes)) && answer);
  }
  return async () => (await Promise.all(open.map((finish) => finish()))).forEach(assertAccepted);
}

const openRow = (limit, settings, count, bytes, words) => ({
  limit,
  settings: `host.read_timeout_ms = 60000\n${settings}`,
  within: async (given) => (await leaveOpen(given, count, bytes))(),
  async past(given) {
    const finish = await leaveOpen(given, count, bytes);
    assertRefused(await given.post(JSON.stringify(rpc("ping")).padEnd(bytes)), 429, words);
    await finish();
  },
});

const pings = (post, count) => Promise.all(times(count, () => post(rpc("ping"))));

tryLimits(hosted, [
  {
    limit: "a body has 16 MiB",
    async within({ post, rig }) {
      const body = jsonOfSize(16 * MiB, writing);
      assertAccepted(await post(body));
      assertSame(rig.read("big.txt"), JSON.parse(body).params.arguments.text);
    },
    async past({ host, token }) {
      const { outgoing, answer } = begin(host.urlOf("ann"), { token, headers: { "Content-Length": 16 * MiB + 1 } });
      outgoing.flushHeaders();
      assertRefused(await answer, 413, /16777216.*max_request_bytes/);
    },
  },
  {
    limit: "a body in chunks has limits.max_request_bytes",
    settings: "limits.max_request_bytes = 4096",
    within: async ({ post }) => assertAccepted(await post(jsonOfSize(4096, writing), { "Transfer-Encoding": "chunked" })),
    past: async ({ post }) => assertRefused(await post(jsonOfSize(4097, writing), { "Transfer-Encoding": "chunked" }), 413, /4096/),
  },
  {
    limit: "a body has 128 levels and 100,000 values",
    async within({ post }) {
      for (const json of [nested(126), `[${Array(99_994).fill(0)}]`]) assert.deepEqual(assertAccepted(await post(pingWith(json))).result, {});
    },
    async past({ post }) {
      for (const levels of [127, 4_000_000]) assertRefused(await post(pingWith(nested(levels))), 400, /128/);
      assertRefused(await post(pingWith(`[${Array(99_995).fill(0)}]`)), 400, /100,?000/);
    },
  },
  {
    limit: "a request has 16 KiB of headers",
    within: async (given) => assert.match(await raw(given, headOf(given, 16 * KiB)), /^HTTP\/1.1 200/),
    // By a little more than the request line, which is no header.
    past: async (given) => assert.match(await raw(given, headOf(given, 16 * KiB + 128)), /^HTTP\/1.1 431/),
  },
  {
    limit: "a request has 16 KiB of headers, also if each is short",
    async past(given) {
      const head = headOf(given, 100).replace("Padding", `${"Short: one of many\r\n".repeat(1000)}Padding`);
      assert.match(await raw(given, head), /^HTTP\/1.1 431/);
    },
  },
  sessionRow("", 256),
  sessionRow("host.max_sessions = 20", 20),
  openRow("large bodies may add up to twice limits.max_request_bytes", `limits.max_request_bytes = ${128 * KiB}`, 2, 128 * KiB, /large requests/),
  openRow("a tenant may have half of host.max_connections open", "host.max_connections = 80", 40, 8 * KiB, /too many requests open/),
  {
    limit: "other messages have a rate too",
    settings: "limits.max_calls_per_second = 1",
    within: async ({ post }) => (await pings(post, 50)).forEach(assertAccepted),
    past: async ({ post }) => assertRefused(await until("one is refused", async () => (await pings(post, 100)).find(({ status }) => status !== 200)), 429, /max_calls_per_second/),
  },
  {
    limit: "past host.max_connections, an idle one is ended",
    settings: "host = { max_connections = 8, read_timeout_ms = 600000, idle_timeout_ms = 600000 }",
    async past(given) {
      const idle = times(9, () => raw(given, headOf(given, 100).replace("close", "keep-alive")).catch(() => {}));
      await Promise.any(idle);
      assertAccepted(await given.post(rpc("ping")));
    },
  },
  {
    limit: "a peer has host.read_timeout_ms to send, and host.idle_timeout_ms between requests",
    settings: "host = { read_timeout_ms = 500, idle_timeout_ms = 100 }",
    async past(given) {
      assert.doesNotMatch(await raw(given, "GET /healthz HTTP/1.1\r\n"), /^HTTP\/1.1 200/);
      assert.match(await raw(given, headOf(given, 100).replace("close", "keep-alive")), /^HTTP\/1.1 200/);
    },
  },
  {
    limit: "host.max_concurrent calls work at once",
    settings: "host.max_concurrent = 1\nlimits.max_queue_ms = 200",
    async past({ host, rig }) {
      const held = host.call("ann", "shell_run", { command: awaitGate });
      await until("it runs", async () => (await host.call("ann", "runtime_status")).calls.running === 1);
      assert.equal((await host.call("ann", "shell_run", { command: "true" })).error?.class, "overloaded");
      rig.write({ gate: "" });
      assert.equal((await held).exit_code, 0);
    },
  },
  {
    limit: "a stranger's body is refused unread",
    async past({ host }) {
      const { outgoing, answer } = begin(host.urlOf("ann"), { headers: { "Content-Length": 2 ** 40 } });
      outgoing.flushHeaders();
      assertRefused(await answer, 401, /token/);
      assertRefused(await send(host.urlOf("ann"), { token: "x".repeat(15 * KiB) }), 401, /token/);
    },
  },
]);
