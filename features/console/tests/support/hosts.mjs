import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { until } from "../../../../tests/interop/support/conditions.mjs";
import { Host } from "../../../../tests/interop/support/host.mjs";
import { awaitGate } from "../../../../tests/interop/support/workspace.mjs";

export const markup = "<img src=x onerror=document.title=1><b>bold</b>";

/**
 * Two tenants, errors in two layers, and a job that waits for alice's gate.
 * @param {import("node:test").TestContext} test
 * @param {(folder: string) => string} [prepare]
 */
export async function busyHost(test, prepare) {
  const host = await Host.forTest(test, { alice: "", bob: "limits.max_calls_per_second = 1" }, prepare);
  await host.call("alice", "shell_run", { command: "echo one >notes.txt" });
  await host.call("alice", "fs_read", { path: "missing" });
  await until("bob is refused", async () => (await host.call("bob", "fs_tree")).error);
  const { job_id } = await host.call("alice", "job_start", { command: `echo '${markup}'; ${awaitGate}; echo later; sleep 300` });
  return { host, job_id };
}

/**
 * @param {Host} host
 * @param {string} tenant
 */
export const openGate = (host, tenant) => writeFileSync(join(host.folder, tenant, "gate"), "");

/**
 * Runs a job to its end, and returns its id.
 * @param {Host} host
 * @param {string} tenant
 * @param {object} job
 */
export async function finishJob(host, tenant, job) {
  const { job_id } = await host.call(tenant, "job_start", job);
  await until("the job has ended", async () => (await host.call(tenant, "job_status", { job_id })).ended_at);
  return job_id;
}
