// How many calls one server takes at once, and each second.
import assert from "node:assert/strict";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";

import { until } from "../interop/support/conditions.mjs";
import { awaitGate } from "../interop/support/workspace.mjs";
import { served } from "./support/rig.mjs";
import { assertBetween, KiB, times, tryLimits } from "./support/rows.mjs";

const patient = "limits.max_queue_ms = 60000";
const untilCalls = (mcp, kind, count) => until(`${count} calls are ${kind}`, async () => (await mcp.call("runtime_status")).calls[kind] === count);

/** Keeps commands open while `meanwhile` runs. All of them must then succeed. */
async function holding({ mcp, rig }, count, meanwhile, more = {}) {
  const held = times(count, () => mcp.call("shell_run", { command: awaitGate, ...more }));
  await meanwhile();
  rig.write({ gate: "" });
  assert.deepEqual((await Promise.all(held)).map(({ exit_code }) => exit_code), Array(count).fill(0));
}

async function waiting({ mcp, rig }, meanwhile) {
  const { job_id } = await mcp.call("job_start", { command: awaitGate });
  const waits = [];
  // In steps, since a call takes a slot before it waits.
  while (waits.length < 256) {
    waits.push(...times(32, () => mcp.call("job_status", { job_id, wait_ms: 30_000 })));
    await untilCalls(mcp, "awaiting_jobs", waits.length);
  }
  await meanwhile?.(job_id);
  rig.write({ gate: "" });
  assert.ok((await Promise.all(waits)).every(({ state }) => state === "completed"));
}

const burst = async (mcp, count) => (await Promise.all(times(count, () => mcp.attempt("fs_stat", { path: "." })))).flatMap(({ error }) => error ?? []);
const large = { stdin: "x".repeat(100 * KiB) };

tryLimits(served, [
  {
    limit: "4 calls work at once, and 64 wait",
    settings: patient,
    within: (given) => holding(given, 68, async () => {
      await untilCalls(given.mcp, "waiting", 64);
      await untilCalls(given.mcp, "running", 4);
    }),
    past: (given) => holding(given, 68, async () => {
      await untilCalls(given.mcp, "waiting", 64);
      await given.mcp.refuses("overloaded", /64|mailbox/, "shell_run", { command: "true" });
    }),
  },
  {
    limit: "a flood of calls gets one answer each",
    past: async ({ mcp }) => assert.ok((await burst(mcp, 5000)).every((error) => error.class === "overloaded")),
  },
  {
    limit: "a call waits limits.max_queue_ms for a slot",
    settings: "limits = { max_concurrent = 1, max_queue_ms = 200 }",
    past: (given) => holding(given, 1, async () => {
      await untilCalls(given.mcp, "running", 1);
      await given.mcp.refuses("overloaded", /200|max_queue_ms/, "shell_run", { command: "true" });
    }),
  },
  {
    limit: "256 calls wait for jobs",
    settings: patient,
    within: (given) => waiting(given),
    past: (given) => waiting(given, (job_id) => given.mcp.refuses("overloaded", /256|max_waiters/, "job_status", { job_id, wait_ms: 30_000 })),
  },
  {
    limit: "twice limits.max_request_bytes may be pending",
    settings: `limits.max_request_bytes = ${128 * KiB}`,
    within: (given) => holding(given, 2, () => untilCalls(given.mcp, "running", 2), large),
    past: (given) => holding(given, 2, async () => {
      await untilCalls(given.mcp, "running", 2);
      await holding(given, 1, async () => {
        await given.mcp.refuses("overloaded", /large|bytes/, "shell_run", { command: "true", ...large });
        await given.mcp.call("fs_stat", { path: "." });
      }, { stdin: "x".repeat(60 * KiB) });
    }, large),
  },
  {
    limit: "limits.max_calls_per_second",
    settings: "limits.max_calls_per_second = 10",
    within: async ({ mcp }) => assert.deepEqual(await burst(mcp, 10), []),
    async past({ mcp }) {
      const [error] = await burst(mcp, 500);
      assert.equal(error.class, "quota_exceeded");
      assert.match(error.message, /calls a second is 10/);
      assertBetween(1, error.retry_after_ms, 1000);
      await until("the rate allows a call again", async () => (await burst(mcp, 1)).length === 0);
    },
  },
  {
    limit: "a file of the event log is rotated at log.max_file_bytes",
    settings: "log.max_file_bytes = 4096",
    async past({ mcp, rig }) {
      const logs = join(rig.state, "logs");
      const sizes = () => readdirSync(logs).filter((name) => name.startsWith("events")).map((name) => statSync(join(logs, name), { throwIfNoEntry: false })?.size ?? 0);
      for (let count = 0; count < 200; count++) await mcp.call("fs_stat", { path: "." });
      await until("the log has been rotated", () => sizes().length > 1);
      assertBetween(1, Math.max(...sizes()), 4096);
    },
  },
]);
