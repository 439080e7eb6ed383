import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { constants, openSync } from "node:fs";
import { Socket } from "node:net";
import { join } from "node:path";

import { Peer } from "../../../../tests/limits/support/peer.mjs";
import { Rig } from "../../../../tests/limits/support/rig.mjs";

export const sessionId = "only";

/** The test plays both sides. The agent's process only joins its streams to two FIFOs. */
export async function adapted(test, settings = "", KindOfRig = Rig) {
  const rig = new KindOfRig(test, `governance.acp_adapter_enabled = true\n${settings}`);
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
