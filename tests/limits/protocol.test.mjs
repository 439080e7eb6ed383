// The size and shape of one message on stdio.
import assert from "node:assert/strict";

import { served } from "./support/rig.mjs";
import { assertSame, jsonOfSize, KiB, MiB, nested, times, tryLimits } from "./support/rows.mjs";

const writing = (text) => ({ jsonrpc: "2.0", id: "own", method: "tools/call", params: { name: "fs_write", arguments: { path: "big.txt", text } } });

/** Its envelope has two levels and five values. */
const pingWith = (json) => `{"jsonrpc":"2.0","id":"own","method":"ping","params":{"extra":${json}}}`;
const pingOfLevels = (levels) => pingWith(nested(levels - 2));
const pingOfValues = (values) => pingWith(JSON.stringify(Array(values - 6).fill(0)));
const pingOfMembers = (values) => pingWith(`{${times(values - 6, (index) => `"k${index}":0`)}}`);

async function batchOf(mcp, count) {
  await mcp.request("initialize", { protocolVersion: "2025-03-26", capabilities: {}, clientInfo: { name: "limits", version: "1" } });
  return mcp.ask(JSON.stringify(times(count, (id) => ({ jsonrpc: "2.0", id, method: "ping" }))));
}

const messageRow = (bytes, settings) => ({
  limit: `a message has ${bytes} bytes`,
  settings,
  async within({ mcp, rig }) {
    const line = jsonOfSize(bytes, writing);
    assert.ok(!(await mcp.ask(line)).result.isError);
    assertSame(rig.read("big.txt"), JSON.parse(line).params.arguments.text);
  },
  async past({ mcp }) {
    const { id, error } = await mcp.ask(jsonOfSize(bytes + 1, writing));
    assert.match(error.message, new RegExp(`${bytes}.*max_request_bytes`));
    assert.equal(id, "own");
  },
});

tryLimits(served, [
  messageRow(16 * MiB),
  messageRow(KiB, "limits.max_request_bytes = 1024"),
  {
    limit: "a line that is longer than the bound on memory is not held",
    past: async ({ mcp }) => assert.match((await mcp.ask("x".repeat(450 * MiB))).error.message, /max_request_bytes/),
  },
  {
    limit: "a message has 128 levels",
    within: async ({ mcp }) => assert.deepEqual((await mcp.ask(pingOfLevels(128))).result, {}),
    async past({ mcp }) {
      for (const levels of [129, 4_000_000]) assert.match((await mcp.ask(pingOfLevels(levels))).error.message, /128/);
    },
  },
  {
    limit: "a message has 100,000 values",
    async within({ mcp }) {
      for (const ping of [pingOfValues, pingOfMembers]) assert.deepEqual((await mcp.ask(ping(100_000))).result, {});
    },
    async past({ mcp }) {
      for (const line of [pingOfValues(100_001), pingOfMembers(100_001), pingOfValues(7_000_000)]) assert.match((await mcp.ask(line)).error.message, /100,?000/);
    },
  },
  {
    limit: "JSON that is sent as a string is bounded like the rest",
    async past({ mcp }) {
      for (const paths of [nested(4_000_000), `[${"{},".repeat(5_000_000)}{}]`]) await mcp.refuses("invalid_argument", /paths/, "fs_read_many", { paths });
    },
  },
  {
    limit: "a refusal names only a few of many unknown arguments",
    async past({ mcp }) {
      const { error } = await mcp.refuses("invalid_argument", /stray/, "fs_tree", Object.fromEntries(times(90_000, (index) => [`stray${index}`, 1])));
      assert.ok(error.message.length < 2 * KiB);
    },
  },
  {
    limit: "a batch has 64 messages",
    within: async ({ mcp }) => assert.equal((await batchOf(mcp, 64)).filter(({ result }) => result).length, 64),
    past: async ({ mcp }) => assert.match((await batchOf(mcp, 65)).error.message, /64/),
  },
]);
