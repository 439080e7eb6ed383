// How many questions about refused calls one client's user can have open.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";

import { served } from "./support/rig.mjs";
import { times, tryLimits } from "./support/rows.mjs";

const capabilities = { elicitation: {} };
const yes = { action: "accept", content: { allow: true } };
const touching = (index) => ({ command: `touch ${index}`, unsandboxed: true });
const assertRan = (rig, indexes) => assert.deepEqual(readdirSync(rig.root).map(Number).sort(), indexes);

/** Leaves 8 calls waiting for the user, and returns what says yes to them all. */
async function eightWaiting(mcp) {
  await mcp.request("initialize", { protocolVersion: "2025-11-25", capabilities });
  const [calls, questions] = [[], []];
  while (calls.length < 8) {
    calls.push(mcp.call("shell_run", touching(calls.length)));
    questions.push(await mcp.next(({ method }) => method === "elicitation/create"));
  }
  return async () => {
    for (const [index, { id }] of questions.entries()) {
      mcp.send(JSON.stringify({ jsonrpc: "2.0", id, result: yes }));
      await calls[index];
    }
  };
}

/** Has a stateless client asked about that many calls, and returns what repeats one of them with a yes. */
async function askedStateless(mcp, count) {
  const _meta = { "io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": capabilities };
  const call = async (index, more) => (await mcp.request("tools/call", { name: "shell_run", arguments: touching(index), _meta, ...more })).result;
  const states = [];
  while (states.length < count) states.push((await call(states.length)).requestState);
  return (index) => call(index, { requestState: states[index], inputResponses: { allow: yes } });
}

tryLimits(served, [
  {
    limit: "8 calls wait for the user's answer",
    async within({ mcp, rig }) {
      await (await eightWaiting(mcp))();
      assertRan(rig, times(8, (index) => index));
    },
    async past({ mcp, rig }) {
      const allowAll = await eightWaiting(mcp);
      await mcp.refuses("denied", /allow --once/, "shell_run", touching(8));
      await allowAll();
      assertRan(rig, times(8, (index) => index));
    },
  },
  {
    limit: "a stateless client has 8 questions open",
    async within({ mcp, rig }) {
      const allow = await askedStateless(mcp, 8);
      for (let index = 0; index < 8; index++) await allow(index);
      assertRan(rig, times(8, (index) => index));
    },
    async past({ mcp, rig }) {
      const allow = await askedStateless(mcp, 9);
      for (let index = 1; index < 9; index++) await allow(index);
      assert.equal((await allow(0)).resultType, "input_required");
      assertRan(rig, times(8, (index) => index + 1));
    },
  },
]);
