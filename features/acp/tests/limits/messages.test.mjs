// How much may pass between an editor and an agent.
import assert from "node:assert/strict";
import { join } from "node:path";

import { seq } from "../../../../tests/interop/support/expect.mjs";
import { assertSame, jsonOfSize, KiB, MiB, nested, tryLimits } from "../../../../tests/limits/support/rows.mjs";
import { adapted, sessionId } from "./adapted.mjs";

const prompting = (text) => ({ jsonrpc: "2.0", id: "own", method: "session/prompt", params: { sessionId, prompt: [{ type: "text", text }] } });
const writing = ({ root }) => (content) => ({ jsonrpc: "2.0", id: "own", method: "fs/write_text_file", params: { sessionId, path: join(root, "big.txt"), content } });
const update = (text) => JSON.stringify({ jsonrpc: "2.0", method: "session/update", params: { sessionId, update: { sessionUpdate: "agent_message_chunk", content: { type: "text", text } } } });

function read({ agent, rig }, bytes) {
  rig.write({ "big.txt": "x".repeat(bytes) });
  return agent.request("fs/read_text_file", { sessionId, path: join(rig.root, "big.txt") });
}

async function outputOf({ agent }, bytes) {
  const { result } = await agent.request("terminal/create", { sessionId, command: "sh", args: ["-c", `seq 1000000 | head -c ${bytes}`], outputByteLimit: 16 * MiB });
  await agent.request("terminal/wait_for_exit", { sessionId, ...result });
  return (await agent.request("terminal/output", { sessionId, ...result })).result;
}

tryLimits(adapted, [
  {
    limit: "an editor's message has 256 KiB",
    async within({ editor, agent }) {
      const line = jsonOfSize(256 * KiB, prompting);
      editor.send(line);
      assertSame((await agent.next()).params.prompt[0].text, JSON.parse(line).params.prompt[0].text);
    },
    async past({ editor }) {
      for (const bytes of [256 * KiB + 1, 64 * MiB]) assert.match((await editor.ask(jsonOfSize(bytes, prompting))).error.message, /262144/);
    },
  },
  {
    limit: "an agent's message has 256 KiB",
    async within({ agent, rig }) {
      const line = jsonOfSize(256 * KiB, writing(rig));
      assert.equal((await agent.ask(line)).error, undefined);
      assertSame(rig.read("big.txt"), JSON.parse(line).params.content);
    },
    past: async ({ agent, rig }) => assert.match((await agent.ask(jsonOfSize(256 * KiB + 1, writing(rig)))).error.message, /262144/),
  },
  {
    limit: "a message may not nest without end",
    past: async ({ editor }) => assert.match((await editor.ask(JSON.stringify(prompting(0)).replace('"text":0', `"text":${nested(100_000)}`))).error.message, /128/),
  },
  {
    limit: "a file that is read must fit in a message",
    within: async (given) => assert.equal((await read(given, 255 * KiB)).result.content.length, 255 * KiB),
    past: async (given) => assert.match((await read(given, 256 * KiB)).error.message, /262144/),
  },
  {
    limit: "terminal/output gives the newest 64 KiB",
    async within(given) {
      const { output, truncated } = await outputOf(given, 64 * KiB);
      assertSame(output, seq(20_000).slice(0, 64 * KiB));
      assert.equal(truncated, false);
    },
    async past(given) {
      const { output, truncated } = await outputOf(given, 64 * KiB + 1);
      assertSame(output, seq(20_000).slice(1, 64 * KiB + 1));
      assert.equal(truncated, true);
    },
  },
  {
    limit: "an agent may stream 10,000 updates at once",
    async within({ editor, agent, rig }) {
      for (let index = 0; index < 10_000; index++) agent.send(update(`${index}`));
      for (let index = 0; index < 10_000; index++) assert.equal((await editor.next()).params.update.content.text, `${index}`);
      assert.equal(JSON.parse(rig.run("audit", "list", "--json")).events.length, 100);
    },
  },
]);
