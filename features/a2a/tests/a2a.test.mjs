import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createInterface } from "node:readline";
import { it } from "node:test";
import { ListTasksRequest, SendMessageRequest, TaskState } from "@a2a-js/sdk";
import { ClientFactory } from "@a2a-js/sdk/client";
import { Desk } from "../../../tests/interop/support/desk.mjs";
import { program } from "../../../tests/interop/support/host.mjs";

it("a task from the A2A SDK runs nothing, and gets the operator's reply", { timeout: 120_000 }, async (test) => {
  const desk = new Desk(test, "governance.a2a_gateway_enabled = true");
  const server = spawn(program, ["a2a", "serve", "--listen", "127.0.0.1:0", ...desk.flags], { cwd: desk.root });
  desk.endings.push(() => server.kill() && once(server, "exit"));
  const [started] = await once(createInterface(server.stderr), "line");
  const client = await new ClientFactory().createFromUrl(`http://${JSON.parse(started).listen}`);
  const asAnn = { serviceParameters: { Authorization: `Bearer ${desk.run("token", "create", "ann")}` } };
  const saying = (messageId) => SendMessageRequest.fromJSON({ message: { messageId, role: "ROLE_USER", parts: [{ text: "touch ran" }] } });

  await assert.rejects(client.sendMessage(saying("unsigned")));
  const task = await client.sendMessage(saying("plain"), asAnn);
  assert.equal(task.status.state, TaskState.TASK_STATE_AUTH_REQUIRED);
  desk.run("a2a", "reply", task.id, "--text", "Not run, but read.");
  assert.equal((await client.getTask({ id: task.id }, asAnn)).artifacts[0].parts[0].content.value, "Not run, but read.");
  await assert.rejects(client.cancelTask({ id: task.id }, asAnn), /already completed/);

  const events = [];
  for await (const { payload } of client.sendMessageStream(saying("streamed"), asAnn)) {
    if (payload.$case === "task") desk.run("a2a", "reply", payload.value.id, "--text", "Here.");
    events.push(payload);
  }
  assert.deepEqual(events.map(({ $case }) => $case), ["task", "artifactUpdate", "statusUpdate"]);
  assert.equal(events[1].value.artifact.parts[0].content.value, "Here.");
  assert.equal(events[2].value.status.state, TaskState.TASK_STATE_COMPLETED);

  assert.equal((await client.listTasks(ListTasksRequest.fromJSON({}), asAnn)).totalSize, 2);
  assert.deepEqual(JSON.parse(desk.run("jobs", "list", "--all", "--json")).jobs, []);
  assert.deepEqual(readdirSync(desk.root), []);
});
