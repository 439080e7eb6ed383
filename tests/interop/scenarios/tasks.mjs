// Each client speaks one of the two designs.
import assert from "node:assert/strict";

import { isAlive } from "../support/conditions.mjs";
import { assertFields } from "../support/expect.mjs";
import { awaitGate, sleeper } from "../support/workspace.mjs";

export const tasks = {
  async "a task is got and awaited after kill -9 of its server"(server, workspace) {
    const { taskId, status } = await server.tasks.start(`${awaitGate}; echo built; exit 3`);
    assert.equal(status, "working");
    await server.kill();

    const next = await workspace.serve();
    assertFields(await next.tasks.get(taskId), { taskId, status: "working" });
    const result = next.tasks.result(taskId);
    workspace.openGate();
    const expected = { job_id: taskId, exit_code: 3, output_tail: "built\n" };
    assertFields((await result).structuredContent, expected);
    assertFields(await next.tasks.get(taskId), { status: "completed" });
  },

  async "a task is cancelled from the next server"(server, workspace) {
    const { taskId } = await server.tasks.start(sleeper);
    const pid = await workspace.recordedPid();
    await server.kill();

    const next = await workspace.serve();
    await next.tasks.cancel(taskId);
    assert.ok(!isAlive(pid));
    assertFields(await next.tasks.get(taskId), { status: "cancelled" });
  },

  "an unknown task is a protocol error": ({ tasks: client }) =>
    assert.rejects(client.get("no-such-task"), { code: -32602 }),
};
