// How much of a command is recorded, reported, or put before the user.
import assert from "node:assert/strict";

import { served } from "./support/rig.mjs";
import { KiB, times, tryLimits } from "./support/rows.mjs";

/** Commands that differ only in their last byte must not pass for each other. */
const toldApart = (bytes) => async ({ mcp }) => {
  const job = (last) => ({ command: `: ${`; echo ${last}`.padStart(bytes - 2, "x")}`, idempotency_key: "once" });
  const { job_id, output_tail } = await mcp.finish(job("a"));
  assert.equal(output_tail, "a\n");
  assert.equal((await mcp.call("job_start", job("a"))).job_id, job_id);
  await mcp.refuses("conflict", /idempotency_key/, "job_start", job("b"));
};

/** The question holds the command and its folder among a few fixed words. */
function askingWith({ root }, bytes) {
  const around = `Run this command outside the sandbox, with all your rights?\n\n    \n\nIn the folder:\n    ${root}\n`;
  return { command: ": ".padEnd(bytes - around.length, "x"), unsandboxed: true };
}

/** Makes that many requests, and returns what the user is told of each that is gone. */
async function droppedOf({ mcp, rig }, count) {
  const ids = [];
  for (const command of times(count, (index) => `echo ${index}`)) ids.push((await mcp.refuses("denied", /allow --once/, "shell_run", { command, unsandboxed: true })).error.request_id);
  return ids.map((id) => rig.attempt("allow", "--once", id)).filter(({ status }) => status !== 0).map(({ said }) => said);
}

async function dryRunOf({ mcp }, count) {
  const { change_id } = (await mcp.finish({ command: `touch {1..${count}}` })).changes;
  const { paths, changes } = await mcp.call("fs_undo", { change_id, dry_run: true });
  return [paths.length, changes.deleted];
}

tryLimits(served, [
  { limit: "a job's record has 128 KiB of its command", within: toldApart(128 * KiB), past: toldApart(128 * KiB + 1) },
  {
    limit: "the exit codes of 64 stages are reported",
    async within({ mcp }) {
      const { stage_exit_codes } = await mcp.call("shell_run", { command: `${"true | ".repeat(62)}false | true` });
      assert.deepEqual(stage_exit_codes, [...Array(62).fill(0), 1, 0]);
    },
    async past({ mcp }) {
      const { stage_exit_codes } = await mcp.call("shell_run", { command: `${"true | ".repeat(70)}false | true | true | exit 3` });
      assert.deepEqual(stage_exit_codes, [...Array(62).fill(0), 1, 3]);
    },
  },
  {
    limit: "a question about an unsandboxed command has 8 KiB",
    within: ({ mcp, rig }) => mcp.refuses("denied", /allow --once/, "shell_run", askingWith(rig, 8 * KiB)),
    past: ({ mcp, rig }) => mcp.refuses("invalid_argument", /8192 bytes/, "shell_run", askingWith(rig, 8 * KiB + 1)),
  },
  {
    limit: "64 requests to run outside the sandbox wait for the user",
    within: async (given) => assert.deepEqual(await droppedOf(given, 64), []),
    past: async (given) => assert.deepEqual((await droppedOf(given, 65)).map((said) => said.includes("There is no request")), [true]),
  },
  {
    limit: "a dry run of an undo lists 100 paths, and counts them all",
    within: async (given) => assert.deepEqual(await dryRunOf(given, 100), [100, 100]),
    past: async (given) => assert.deepEqual(await dryRunOf(given, 101), [100, 101]),
  },
]);
