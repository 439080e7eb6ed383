// How many jobs a workspace has, and how much of their output.
import assert from "node:assert/strict";

import { until } from "../interop/support/conditions.mjs";
import { assertFields, seq } from "../interop/support/expect.mjs";
import { served } from "./support/rig.mjs";
import { assertBetween, assertSame, KiB, MiB, times, tryLimits } from "./support/rows.mjs";

async function startJobs(mcp, count, command) {
  const ids = [];
  while (ids.length < count) ids.push((await mcp.call("job_start", { command })).job_id);
  return ids;
}

const untilJobs = (mcp, running, queued) =>
  until(`${running} jobs run and ${queued} wait`, async () => {
    const { jobs } = await mcp.call("runtime_status");
    return jobs.running === running && jobs.queued === queued;
  });

/** A named job, and after it enough others to make up that number. */
async function oldestOf(mcp, count) {
  await mcp.finish({ command: "true", name: "oldest" });
  await startJobs(mcp, count - 1, "true");
  await untilJobs(mcp, 0, 0);
  return { job_id: "oldest" };
}

const logOf = async (mcp, bytes) => ({ job_id: (await mcp.finish({ command: `seq 10000000 | head -c ${bytes}` })).job_id });

tryLimits(served, [
  {
    limit: "16 jobs run, and 256 wait",
    async past({ mcp }) {
      const ids = await startJobs(mcp, 16 + 256, "sleep 300");
      await untilJobs(mcp, 16, 256);
      await mcp.refuses("quota_exceeded", /256|max_queued/, "job_start", { command: "true" });
      for (const job_id of ids.toReversed()) assert.equal((await mcp.call("job_cancel", { job_id })).state, "cancelled");
    },
  },
  {
    limit: "a name finds the newest 200 jobs, and a page lists 100",
    async within({ mcp }) {
      assert.equal((await mcp.call("job_status", await oldestOf(mcp, 200))).name, "oldest");
      assert.deepEqual((await mcp.pages("job_list", { limit: 100 })).map(({ jobs }) => jobs.length), [100, 100]);
    },
    async past({ mcp, rig }) {
      await mcp.refuses("not_found", /oldest/, "job_status", await oldestOf(mcp, 201));
      assert.deepEqual((await mcp.pages("job_list", { limit: 101 })).map(({ jobs }) => jobs.length), [100, 100, 1]);
      assert.equal(JSON.parse(rig.run("jobs", "list", "--json")).jobs.length, 20);
    },
  },
  {
    limit: "a page of a log has 64 KiB",
    async past({ mcp }) {
      const job = await logOf(mcp, 4 * MiB);
      const pages = [{ text: "", next_offset: 0 }];
      while (!pages.at(-1).eof) pages.push(await mcp.call("job_output", { ...job, offset: pages.at(-1).next_offset, limit: MiB }));
      assert.ok(pages.every(({ text }) => text.length <= 64 * KiB));
      assertSame(pages.map(({ text }) => text).join(""), seq(700_000).slice(0, 4 * MiB));
    },
  },
  {
    limit: "a log of 100 MiB in one line is searched",
    async within({ mcp }) {
      const { job_id } = await mcp.finish({ command: "head -c 100M /dev/zero | tr '\\0' x; echo; echo needle" });
      assert.match((await mcp.call("job_output", { job_id, grep: "^needle" })).text, /needle/);
    },
  },
  {
    limit: "a log keeps its newest jobs.max_log_bytes",
    settings: `jobs.max_log_bytes = ${MiB}`,
    within: async ({ mcp }) => assert.equal((await mcp.call("job_output", await logOf(mcp, MiB))).offset, 0),
    async past({ mcp }) {
      for (const bytes of [MiB + 1, 10 * MiB]) {
        const { dropped_bytes, total_bytes } = await mcp.call("job_output", await logOf(mcp, bytes));
        assert.equal(total_bytes, bytes);
        assertBetween(MiB / 2, bytes - dropped_bytes, MiB);
      }
    },
  },
  {
    limit: "ended jobs keep jobs.max_total_log_bytes",
    settings: `jobs.max_total_log_bytes = ${MiB}`,
    async within({ mcp }) {
      for (const job of await Promise.all(times(4, () => logOf(mcp, 250 * KiB)))) assert.match((await mcp.call("job_output", job)).text, /^1\n2\n/);
    },
    async past({ mcp }) {
      const [oldest, newest] = [await logOf(mcp, 513 * KiB), await logOf(mcp, 513 * KiB)];
      await until("the oldest log is gone", async () => (await mcp.call("job_output", oldest)).dropped_bytes === 513 * KiB);
      assert.match((await mcp.call("job_output", newest)).text, /^1\n2\n/);
    },
  },
  {
    limit: "a job needs jobs.min_free_bytes",
    settings: `jobs.min_free_bytes = ${2 ** 50}`,
    past: ({ mcp }) => mcp.refuses("quota_exceeded", /min_free_bytes/, "job_start", { command: "true" }),
  },
  {
    limit: "a job is killed at its timeout_ms",
    within: async ({ mcp }) => assertFields(await mcp.finish({ command: "true", timeout_ms: 86_400_000 }), { state: "completed" }),
    past: async ({ mcp }) => assertFields(await mcp.finish({ command: "sleep 300", timeout_ms: 100 }), { state: "timed_out" }),
  },
]);
