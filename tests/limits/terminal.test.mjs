// What is typed into a job, and what its screen shows.
import assert from "node:assert/strict";

import { served } from "./support/rig.mjs";
import { assertBetween, assertSame, KiB, times, tryLimits } from "./support/rows.mjs";

const atPrompt = (mcp, command, more) => mcp.call("job_start", { command, interactive: true, until: "ready", wait_ms: 30_000, ...more });

/** Returns all that a job has read, once `type` has had its turn. */
async function typed({ mcp, rig }, type) {
  const { job_id } = await atPrompt(mcp, "stty -echo; echo ready; cat >got");
  await type({ job_id, wait_ms: 0 });
  await mcp.call("job_input", { job_id, eof: true, wait_ms: 0 });
  assert.equal((await mcp.call("job_status", { job_id, wait_ms: 30_000 })).state, "completed");
  return rig.read("got");
}

const typingRow = (limit, most, words, inputOf) => ({
  limit,
  within: async (given) => assertSame(await typed(given, (job) => given.mcp.call("job_input", { ...job, ...inputOf(most) })), "1".repeat(most)),
  past: async (given) => assertSame(await typed(given, (job) => given.mcp.refuses("invalid_argument", words, "job_input", { ...job, ...inputOf(most + 1) })), ""),
});

const lineOf = (bytes) => async (given) => {
  const text = `${"x".repeat(bytes)}\nnext\n`;
  assertSame(await typed(given, (job) => given.mcp.call("job_input", { ...job, text })), text);
};

const screenOf = (mcp, command, size) => atPrompt(mcp, `${command}; printf ready; read`, { screen: true, ...size });

async function highlightsOf({ mcp }, count) {
  const { screen, highlighted } = await screenOf(mcp, `printf '\\e[7mrow %s\\e[m\\n' {1..${count}}`);
  assert.match(screen, new RegExp(`row ${count}\n`));
  return highlighted.map(({ text }) => text);
}

const firstRows = times(8, (index) => `row ${index + 1}`);

tryLimits(served, [
  typingRow("job_input types 64 KiB", 64 * KiB, /`text`.* 65536 /, (bytes) => ({ text: "1".repeat(bytes) })),
  typingRow("job_input presses 64 keys", 64, /`keys`.* 64/, (count) => ({ keys: Array(count).fill("1") })),
  typingRow("a key has 256 bytes", 256, /is not a key/, (bytes) => ({ keys: ["1".repeat(bytes)] })),
  { limit: "a line of over 4000 bytes is typed in parts", within: lineOf(4000), past: lineOf(4001) },
  {
    limit: "a terminal has 200 rows and 500 columns",
    within: async ({ mcp }) => assert.match((await screenOf(mcp, "stty size", { rows: 200, cols: 500 })).screen, /^200 500\n/),
    async past({ mcp }) {
      await mcp.refuses("invalid_argument", /`rows`.* 200/, "job_start", { command: "true", interactive: true, rows: 201 });
      await mcp.refuses("invalid_argument", /`cols`.* 500/, "job_start", { command: "true", interactive: true, cols: 501 });
    },
  },
  {
    limit: "a screen shows 64 KiB",
    within: async ({ mcp }) => assert.match((await screenOf(mcp, "printf '%0499d\\n' {1..131}", { rows: 200, cols: 500 })).screen, /0131\nready$/),
    async past({ mcp }) {
      const { screen } = await screenOf(mcp, "printf '%0499d\\n' {1..132}", { rows: 200, cols: 500 });
      assertBetween(63 * KiB, screen.length, 65 * KiB);
      assert.match(screen, /\.\.\./);
    },
  },
  {
    limit: "a screen names 8 highlights",
    within: async (given) => assert.deepEqual(await highlightsOf(given, 8), firstRows),
    past: async (given) => assert.deepEqual(await highlightsOf(given, 9), firstRows),
  },
]);
