// From the settings file, through the installed unit and profile, to a stand-in for tunnel-client.
import assert from "node:assert/strict";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it } from "node:test";

import { until } from "./support/conditions.mjs";
import { Service } from "./support/service.mjs";
import { awaitGate } from "./support/workspace.mjs";

function started(test, settings) {
  const service = new Service(settings);
  test.after(() => service.remove());
  service.start();
  return service;
}

const openGate = (service) => writeFileSync(join(service.root, "gate"), "");

describe("behind a tunnel", () => {
  it("serves callers of both eras down one pipe, and keeps the key from commands", async (test) => {
    const service = started(test);
    const { stdout } = await service.call("shell_run", { command: "pwd; env" });
    assert.ok(stdout.startsWith(`${service.root}\n`));
    assert.doesNotMatch(stdout, /sk-hidden|CREDENTIALS/);

    for (const protocolVersion of ["2025-11-25", "2025-06-18"]) {
      const params = { protocolVersion, capabilities: {}, clientInfo: { name: "caller", version: "1" } };
      const { reply } = await service.relay({ id: 0, method: "initialize", params });
      assert.equal(reply.result.protocolVersion, protocolVersion);
      await service.relay({ method: "notifications/initialized" });
      assert.equal((await service.relay({ id: 0, method: "tools/list" })).reply.result.tools.length, 21);
    }
    assert.equal(service.bulkhead("smoke").ok, true);
    assert.equal(service.bulkhead("doctor").verdict.where, "beyond_server");
  });

  for (const signal of ["SIGTERM", "SIGKILL"]) {
    it(`keeps a job through a ${signal} to tunnel-client`, async (test) => {
      const service = started(test);
      const { job_id } = await service.call("job_start", { command: `echo before; ${awaitGate}; echo after` });

      await service.stop(signal);
      service.start();

      assert.equal((await service.call("job_status", { job_id })).state, "running");
      openGate(service);
      assert.equal((await service.call("job_status", { job_id, wait_ms: 30_000 })).state, "completed");
      assert.equal((await service.call("job_output", { job_id })).text, "before\nafter\n");
    });
  }

  it("outlives a missed deadline, which doctor puts down to the tunnel", async (test) => {
    const service = started(test, "limits.client_deadline_ms = 1");
    const slow = { command: `${awaitGate}; sleep 0.01` };
    assert.deepEqual(await service.call("shell_run", slow, { deadlineMs: 1 }), { dropped: true });
    openGate(service);

    const findings = () => service.bulkhead("doctor").findings;
    const late = await until("the reply is late", () => findings().find(({ kind }) => kind === "tunnel_deadline"));
    assert.deepEqual([late.layer, late.tools], ["tunnel deadline", { shell_run: 1 }]);
    assert.equal((await service.call("shell_run", { command: "echo next" }, { id: 1 })).stdout, "next\n");
  });

  it("has doctor put a call that a restart cut short down to the stdio lifecycle", async (test) => {
    const service = started(test);
    const pending = service.call("shell_run", { command: `touch begun; ${awaitGate}` });
    await until("the command runs", () => existsSync(join(service.root, "begun")));

    await service.stop();
    await pending;

    assert.deepEqual(service.bulkhead("doctor", "--since", "10m").error_classes, { stdio_lifecycle: 1 });
  });
});
