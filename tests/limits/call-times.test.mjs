// How long a call may queue, work and wait.
import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";

import { until } from "../interop/support/conditions.mjs";
import { assertFields } from "../interop/support/expect.mjs";
import { awaitGate } from "../interop/support/workspace.mjs";
import { Peer } from "./support/peer.mjs";
import { Rig } from "./support/rig.mjs";
import { assertBetween, MiB, times } from "./support/rows.mjs";
import { endsAt, second, slack, tryTogether } from "./support/time.mjs";

const untilCalls = (mcp, kind, count) => until(`${count} calls are ${kind}`, async () => (await mcp.call("runtime_status")).calls[kind] === count);
const endless = "sleep 300";

/** Some rows signal or end the server's process. */
function served(test, settings) {
  const rig = new Rig(test, settings);
  const child = rig.start(["serve"]);
  return { rig, child, checks: rig.checks, mcp: new Peer(child.stdout, child.stdin) };
}

function loggedEnds({ state }) {
  const files = readdirSync(join(state, "logs")).filter((name) => name.startsWith("events"));
  const lines = files.flatMap((name) => readFileSync(join(state, "logs", name), "utf8").split("\n").slice(0, -1));
  return lines.map((line) => JSON.parse(line)).filter(({ tool, duration_ms }) => tool === "shell_run" && duration_ms);
}

tryTogether(served, [
  {
    limit: "a call waits 5 s for a slot",
    async run({ mcp, rig }) {
      const held = times(4, () => mcp.call("shell_run", { command: awaitGate, timeout_ms: 30_000 }));
      await untilCalls(mcp, "running", 4);
      await endsAt(5 * second, () => mcp.refuses("overloaded", /5000|5\.0 s/, "shell_run", { command: "true" }));
      const queued = mcp.call("shell_run", { command: "true" });
      await untilCalls(mcp, "waiting", 1);
      rig.write({ gate: "" });
      for (const { exit_code } of await Promise.all([queued, ...held])) assert.equal(exit_code, 0);
    },
  },
  {
    limit: "a command goes on as a job after 20 s",
    async run({ mcp }) {
      const [quick, slow] = await Promise.all([mcp.call("shell_run", { command: "sleep 10" }), endsAt(20 * second, () => mcp.call("shell_run", { command: endless }))]);
      assertFields(quick, { exit_code: 0, job_id: undefined });
      assert.equal((await mcp.call("job_status", { job_id: slow.job_id })).state, "running");
    },
  },
  {
    limit: "timeout_ms and wait_ms are at most 30 s",
    async run({ mcp }) {
      await mcp.refuses("timeout_over_limit", /30000/, "shell_run", { command: "true", timeout_ms: 30_001 });
      await mcp.refuses("timeout_over_limit", /30000/, "job_start", { command: "true", wait_ms: 30_001 });
      const [job] = await Promise.all([
        endsAt(30 * second, () => mcp.call("job_start", { command: endless, wait_ms: 30_000 })),
        endsAt(30 * second, () => mcp.refuses("shell_timeout", /time limit/, "shell_run", { command: endless, timeout_ms: 30_000 })),
      ]);
      assert.equal(job.state, "running");
    },
  },
  {
    limit: "a reply after 60 s is sent, and logged as tunnel_deadline",
    settings: "shell.max_timeout_ms = 120000",
    async run({ mcp, rig }) {
      const replies = await Promise.all([45, 59, 60.1].map((seconds) => mcp.call("shell_run", { command: `sleep ${seconds}`, timeout_ms: 120_000 })));
      assert.deepEqual(replies.map(({ exit_code }) => exit_code), [0, 0, 0]);
      await until("all three are logged", () => loggedEnds(rig).length === 3);
      const [early, near, late] = loggedEnds(rig);
      assert.deepEqual([early.error_class, late.error_class], [undefined, "tunnel_deadline"]);
      // A busy machine may make this one late too.
      assert.ok(near.error_class === undefined || near.duration_ms >= 60 * second, JSON.stringify(near));
    },
  },
  {
    limit: "until waits 10 s",
    async run({ mcp }) {
      const { job_id, matched } = await mcp.call("job_start", { command: `sleep 2; echo ready; ${endless}`, interactive: true, until: "ready" });
      assert.equal(matched, true);
      const calls = { job_start: { command: endless }, job_output: { job_id }, job_input: { job_id, text: "\n" } };
      await Promise.all(Object.entries(calls).map(async ([tool, args]) => {
        assertFields(await endsAt(10 * second, () => mcp.call(tool, { ...args, until: "never" })), { matched: false, state: "running" });
      }));
    },
  },
  {
    limit: "a job that is cancelled has 2 s between TERM and KILL",
    async run({ mcp }) {
      const trapping = (action) => mcp.call("job_start", { command: `trap '${action}' TERM; echo ready; ${endless} & wait`, until: "ready", wait_ms: 30_000 });
      const [tidy, deaf] = [await trapping("echo tidied; exit"), await trapping("")];
      await mcp.call("job_cancel", { job_id: tidy.job_id });
      assert.match((await mcp.call("job_output", { job_id: tidy.job_id })).text, /tidied/);
      assertFields(await endsAt(2 * second, () => mcp.call("job_cancel", { job_id: deaf.job_id })), { state: "cancelled", signal: "SIGKILL" });
    },
  },
  {
    limit: "a job is busy for a second after it prints",
    async run({ mcp }) {
      const { job_id } = await mcp.call("job_start", { command: `echo ready; exec ${endless}`, until: "ready", wait_ms: 30_000 });
      const { quiet_ms } = await until("it is idle", async () => {
        const status = await mcp.call("job_status", { job_id });
        return status.activity !== "busy" && status;
      });
      assertBetween(second, quiet_ms, second + slack);
    },
  },
  {
    limit: "progress is sent every second",
    async run({ mcp }) {
      // So many that half the rate would overrun the slack.
      await endsAt(20 * second, async () => {
        mcp.send(JSON.stringify({ jsonrpc: "2.0", id: "own", method: "tools/call", params: { name: "job_start", arguments: { command: endless, wait_ms: 30_000 }, _meta: { progressToken: 1 } } }));
        for (let count = 0; count < 20; count++) assert.equal((await mcp.next()).method, "notifications/progress");
      });
    },
  },
  {
    limit: "calls go on for 2 s after the input ends",
    async run({ mcp, child, rig, checks }) {
      checks.length = 0; // No server is left to check.
      const [quick, slow] = [awaitGate, endless].map((command) => mcp.attempt("shell_run", { command: `mktemp -p .; ${command}`, timeout_ms: 30_000 }));
      await until("both have begun", () => readdirSync(rig.root).length === 2);
      const { error } = await endsAt(2 * second, () => {
        child.stdin.end(() => rig.write({ gate: "" }));
        return slow;
      });
      assert.equal(error.class, "tool_timeout");
      assert.equal((await quick).exit_code, 0);
    },
  },
  {
    limit: "a search has 10 s",
    async run({ mcp, child, rig }) {
      rig.write({ "big.txt": "some words 12\n".repeat(MiB) });
      rig.link("big.txt", times(10_000, (index) => `many/${index}`));
      const search = (path) => mcp.call("fs_search", { path, pattern: String.raw`\w\s\d{3}` });
      assert.equal((await search("big.txt")).budget_hit, undefined);
      const page = await endsAt(10 * second, async () => {
        const slow = search("many");
        await untilCalls(mcp, "running", 1);
        // Time passes all the same, and the cores stay free.
        child.kill("SIGSTOP");
        await setTimeout(8 * second);
        child.kill("SIGCONT");
        return slow;
      });
      assertFields(page, { budget_hit: "time", truncated: true });
    },
  },
  {
    limit: "a parser has 2 s",
    async run({ rig }) {
      const programs = join(rig.env.HOME, "bin");
      mkdirSync(programs);
      writeFileSync(join(programs, "python3"), `#!/bin/sh\ncase $(cat) in sound) exit;; slow) ${endless};; esac\necho '1: broken' >&2; exit 1`, { mode: 0o755 });
      rig.env.PATH = `${programs}:${rig.env.PATH}`;
      rig.write({ "quick.py": "sound", "slow.py": "sound" });
      const mcp = rig.serve();
      const warningsOf = async (text) => (await mcp.call("fs_edit", { path: `${text}.py`, edits: [{ old: "sound", new: text }] })).warnings;
      assert.equal(await endsAt(2 * second, () => warningsOf("slow")), undefined);
      assert.match((await warningsOf("quick"))[0], /broken/);
    },
  },
]);
