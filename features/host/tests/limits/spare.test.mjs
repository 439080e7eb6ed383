// What a tenant with no room for more requests may still send.
import assert from "node:assert/strict";
import { once } from "node:events";

import { assertAccepted, assertRefused, begin } from "../../../../tests/limits/support/http.mjs";
import { KiB, times, tryLimits } from "../../../../tests/limits/support/rows.mjs";
import { hosted, rpc } from "./hosted.mjs";

/** Gives rows a tenant with a running job, and with its whole share of requests open. */
async function crowded(test) {
  const { host, token, post, checks } = await hosted(test, "host = { max_connections = 80, read_timeout_ms = 60000 }");
  const { job_id } = await host.call("ann", "job_start", { command: "sleep 300" });
  const ping = JSON.stringify(rpc("ping"));
  const open = times(40, () => begin(host.urlOf("ann"), { token, headers: { "Content-Length": ping.length, Expect: "100-continue" } }));
  await Promise.all(open.map(({ outgoing }) => once(outgoing, "continue")));

  async function statusAfterwards(wait_ms) {
    (await Promise.all(open.map(({ outgoing, answer }) => outgoing.end(ping) && answer))).forEach(assertAccepted);
    return host.call("ann", "job_status", { job_id, wait_ms });
  }
  const cancel = (bytes) => post(JSON.stringify(rpc("tools/call", { name: "job_cancel", arguments: { job_id } })).padEnd(bytes));
  return { cancel, statusAfterwards, checks };
}

tryLimits(crowded, [
  {
    limit: "a spare request, which stops something, has 4 KiB",
    async within({ cancel, statusAfterwards }) {
      assertAccepted(await cancel(4 * KiB));
      assert.equal((await statusAfterwards(30_000)).state, "cancelled");
    },
    async past({ cancel, statusAfterwards }) {
      assertRefused(await cancel(4 * KiB + 1), 429, /too many requests open/);
      assert.ok(!(await statusAfterwards(0)).ended_at);
    },
  },
]);
