import assert from "node:assert/strict";

import { isAlive, until } from "../support/conditions.mjs";
import { longestWaitMs } from "../support/server.mjs";
import { awaitGate, sleeper } from "../support/workspace.mjs";

const invalidParams = -32602;

export const protocol = {
  "the client learns the server's name and instructions"({ client }) {
    assert.equal(client.getServerVersion().name, "bulkhead");
    assert.match(client.getInstructions(), /job_start/);
  },

  "every tool has a description, annotations and, unless it gives images, an output schema"({ tools }) {
    assert.notEqual(tools.length, 0);
    for (const { name, description, annotations, outputSchema } of tools) {
      assert.ok(description, name);
      assert.equal(typeof annotations.readOnlyHint, "boolean", name);
      assert.equal(outputSchema?.type, name === "fs_read" ? undefined : "object", name);
    }
  },

  async "an unknown tool is a protocol error, and the next call is served"(server) {
    await assert.rejects(server.call("no_such_tool"), { code: invalidParams });
    assert.equal((await server.call("shell_run", { command: "true" })).exit_code, 0);
  },

  async "a slow call reports rising progress"(server, workspace) {
    const reports = [];
    const onprogress = ({ progress }) => {
      if (reports.push(progress) === 2) workspace.openGate();
    };
    const ran = await server.call("shell_run", { command: awaitGate }, { onprogress });
    assert.equal(ran.exit_code, 0);
    assert.ok(reports[1] > reports[0], `progress went ${reports}`);
  },

  async "cancelling a call kills its processes"(server, workspace) {
    const cancel = new AbortController();
    // With "detach" the timeout kills nothing, so only the cancellation can.
    const request = { command: sleeper, timeout_ms: longestWaitMs, on_timeout: "detach" };
    const call = server.call("shell_run", request, { signal: cancel.signal });
    const pid = await workspace.recordedPid();
    assert.ok(isAlive(pid));

    cancel.abort("changed my mind");
    await assert.rejects(call, /changed my mind/);
    await until("the command is dead", () => !isAlive(pid));
    assert.deepEqual((await server.call("job_list")).jobs, []);
  },
};
