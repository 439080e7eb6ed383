import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { Readable, Writable } from "node:stream";
import { it } from "node:test";
import { fileURLToPath } from "node:url";
import { client, ndJsonStream } from "@agentclientprotocol/sdk";
import { until } from "../../../tests/interop/support/conditions.mjs";
import { Desk } from "../../../tests/interop/support/desk.mjs";
import { program } from "../../../tests/interop/support/host.mjs";

it("an editor and an agent on the ACP SDK complete a turn, and no content is kept", { timeout: 120_000 }, async (test) => {
  const desk = new Desk(test, "governance.acp_adapter_enabled = true");
  desk.run("acp", "policy", "--allow", "all", "--command", "echo *", "--approve", "--reason", "trusted");
  const words = ["acp", ...desk.flags, "--", process.execPath, fileURLToPath(new URL("acp-agent.mjs", import.meta.url))];
  const adapter = spawn(program, words, { cwd: desk.root, stdio: ["pipe", "pipe", "inherit"] });
  desk.endings.push(() => adapter.kill("SIGKILL"));
  const updates = [];
  const said = () => updates.filter(({ sessionUpdate }) => sessionUpdate === "agent_message_chunk").map(({ content }) => content.text);
  let permissions = 0;

  await client({ name: "editor" })
    .onNotification("session/update", ({ params }) => void updates.push(params.update))
    .onRequest("session/request_permission", () => ++permissions && { outcome: { outcome: "selected", optionId: "yes" } })
    .connectWith(ndJsonStream(Writable.toWeb(adapter.stdin), Readable.toWeb(adapter.stdout)), async (agent) => {
      await agent.request("initialize", { protocolVersion: 1 });
      const { sessionId } = await agent.request("session/new", { cwd: desk.root, mcpServers: [] });
      const prompt = ["echo zebra-allowed", "touch zebra-refused"].map((text) => ({ type: "text", text }));
      assert.equal((await agent.request("session/prompt", { sessionId, prompt })).stopReason, "end_turn");
      await until("both outcomes are in", () => said().length === 2);
    });
  adapter.stdin.end();
  assert.deepEqual(await once(adapter, "exit"), [0, null]);

  assert.equal(permissions, 2);
  assert.equal(said()[0], "exit 0: zebra-allowed\n");
  assert.match(said()[1], /^refused: .*does not list the command/);
  assert.ok(!existsSync(join(desk.root, "zebra-refused")));
  const shown = updates.findLast(({ toolCallId, content }) => toolCallId === "call-0" && content);
  assert.deepEqual(shown.content, [{ type: "content", content: { type: "text", text: "```\nzebra-allowed\n```" } }]);
  const { events } = JSON.parse(desk.run("audit", "list", "--json"));
  assert.deepEqual(events.filter(({ what }) => what === "acp_decision").map(({ outcome }) => outcome), ["allowed", "denied"]);
  assert.equal(spawnSync("grep", ["-rq", "zebra", "registry", "logs"], { cwd: desk.state }).status, 1);
});
