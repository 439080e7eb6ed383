// How long a host waits for its peers and its calls.
import assert from "node:assert/strict";
import { connect } from "node:net";
import { setTimeout } from "node:timers/promises";

import { until } from "../../../../tests/interop/support/conditions.mjs";
import { assertAccepted, send } from "../../../../tests/limits/support/http.mjs";
import { endsAt, second, slack, tryTogether } from "../../../../tests/limits/support/time.mjs";
import { hosted } from "./hosted.mjs";

const head = (origin) => `GET /healthz HTTP/1.1\r\nHost: ${new URL(origin).host}\r\n`;

function dial({ origin }, bytes) {
  const { hostname, port } = new URL(origin);
  const socket = connect(port, hostname).setEncoding("utf8");
  socket.write(bytes);
  return socket;
}

const untilClosed = async (socket) => (await socket.toArray()).join("");

async function answerAfter(socket, pauseMs, bytes) {
  await setTimeout(pauseMs);
  socket.write(bytes);
  return untilClosed(socket);
}

tryTogether(hosted, [
  {
    limit: "a peer has 10 s to send a request",
    async run({ host }) {
      const [slow, stalled] = await Promise.all([
        answerAfter(dial(host, head(host.origin)), 3 * second, "Connection: close\r\n\r\n"),
        endsAt(10 * second, () => untilClosed(dial(host, head(host.origin)))),
      ]);
      assert.match(slow, /^HTTP\/1.1 200/);
      assert.match(stalled, /^HTTP\/1.1 408[^]*read_timeout_ms/);
    },
  },
  {
    limit: "a peer has 10 s to take a reply",
    async run({ host }) {
      const count = 2000; // Their replies are more than the kernel holds.
      const requests = head(host.origin).replace("/healthz", "/v1/openapi.json").concat("\r\n").repeat(count);
      const deaf = dial(host, requests).on("error", () => {});
      const [late] = await Promise.all([
        answerAfter(dial(host, requests), 3 * second, `${head(host.origin)}Connection: close\r\n\r\n`),
        endsAt(10 * second, () => until("it is let go", () => deaf.destroyed || void deaf.write("\r\n"))),
      ]);
      assert.equal(late.match(/HTTP\/1.1 200/g).length, count + 1);
    },
  },
  {
    limit: "a connection may be idle for 75 s",
    async run({ host }) {
      const request = `${head(host.origin)}\r\n`;
      const answers = await Promise.all([
        answerAfter(dial(host, request), 75 * second - slack, `${head(host.origin)}Connection: close\r\n\r\n`),
        endsAt(75 * second, () => untilClosed(dial(host, request))),
      ]);
      assert.deepEqual(answers.map((text) => text.match(/HTTP\/1.1 \d+/g)), [["HTTP/1.1 200", "HTTP/1.1 200"], ["HTTP/1.1 200"]]);
    },
  },
  {
    limit: "calls go on for 40 s after SIGTERM",
    settings: "shell.max_timeout_ms = 120000",
    async run({ host, checks }) {
      checks.length = 0; // No host is left to check.
      const [quick, slow] = [25, 300].map((seconds) => host.call("ann", "shell_run", { command: `sleep ${seconds}`, timeout_ms: 120_000 }));
      await until("both run", async () => (await host.call("ann", "runtime_status")).calls.running === 2);
      const [{ error }] = await endsAt(40 * second, () => Promise.all([slow, host.stop("SIGTERM")]));
      assert.equal(error.class, "tool_timeout");
      assert.equal((await quick).exit_code, 0);
    },
  },
  {
    limit: "a host that is killed keeps its count of all but the last 2 s of calls",
    async run({ host, rig, checks }) {
      checks.length = 0;
      const token = host.tokenOf("--admin");
      for (let count = 0; count < 3; count++) await host.call("ann", "fs_stat", { path: "." });
      await setTimeout(2 * second + slack);
      const successor = await (await host.crash())();
      rig.endings.unshift(() => successor.stop());
      assert.equal(assertAccepted(await send(`${successor.origin}/v1/tenants/ann`, { method: "GET", token })).usage.calls, 3);
    },
  },
]);
