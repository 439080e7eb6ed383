// How much may pass between an editor and an agent.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { constants, openSync } from "node:fs";
import { Socket } from "node:net";
import { join } from "node:path";

import { seq } from "../../../../tests/interop/support/expect.mjs";
import { Peer } from "../../../../tests/limits/support/peer.mjs";
import { Rig } from "../../../../tests/limits/support/rig.mjs";
import { assertSame, jsonOfSize, KiB, MiB, nested, tryLimits } from "../../../../tests/limits/support/rows.mjs";

const sessionId = "only";

/** The test plays both sides. The agent's process only joins its streams to two FIFOs. */
async function adapted(test) {
  const rig = new Rig(test, "governance.acp_adapter_enabled = true");
  rig.run("acp", "policy", "--allow", "all", "--approve", "--reason", "trusted");
  const fifos = ["to-agent", "from-agent"].map((name) => join(rig.folder, name));
  execFileSync("mkfifo", fifos);
  const [heard, spoken] = fifos.map((path, index) => new Socket({ fd: openSync(path, constants.O_RDWR), readable: index === 0, writable: index === 1 }));
  rig.endings.push(() => [heard, spoken].forEach((each) => each.destroy()));
  const { stdout, stdin } = rig.start(["acp", "--", "sh", "-c", 'cat <"$1" & exec cat >"$0"', ...fifos]);
  const [editor, agent] = [new Peer(stdout, stdin), new Peer(heard, spoken)];

  async function relay(method, params, result) {
    const answer = editor.request(method, params);
    agent.send(JSON.stringify({ jsonrpc: "2.0", id: (await agent.next((message) => message.method === method)).id, result }));
    assert.ok((await answer).result);
  }
  await relay("initialize", { protocolVersion: 1 }, { protocolVersion: 1 });
  await relay("session/new", { cwd: rig.root, mcpServers: [] }, { sessionId });
  rig.checks.push(() => relay("session/prompt", { sessionId, prompt: [] }, { stopReason: "end_turn" }));
  return { rig, editor, agent, checks: rig.checks };
}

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
