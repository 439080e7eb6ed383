// The scenarios that interop/clients.test.mjs plays with the local runner, played on Slurm.
import assert from "node:assert/strict";
import { describe, it } from "node:test";

import { crash } from "../../../tests/interop/scenarios/crash.mjs";
import { job_cancel, job_list, job_output, job_start, job_status } from "../../../tests/interop/scenarios/jobs.mjs";
import { runner } from "../../../tests/interop/scenarios/runner.mjs";
import { tasks } from "../../../tests/interop/scenarios/tasks.mjs";
import { clientKinds } from "../../../tests/interop/support/clients.mjs";
import { clusterForFile, ClusterWorkspace } from "./support/desk.mjs";

const slurm = clusterForFile();
const [handshake, stateless] = clientKinds;
const plays = [
  [handshake, { job_start, job_status, job_output, job_cancel, job_list, crash, runner, tasks }],
  [stateless, { job_start, tasks }],
];

for (const [kind, groups] of plays) {
  describe(`on Slurm, with ${kind.name}`, { concurrency: 4 }, () => {
    for (const [name, scenario] of Object.values(groups).flatMap(Object.entries)) {
      it(name, { timeout: 120_000 }, async (test) => {
        const workspace = new ClusterWorkspace(test, slurm, { kind });
        await scenario(await workspace.serve(), workspace);
        assert.deepEqual(workspace.servers.flatMap((each) => each.protocolErrors), []);
        const { jobs } = await (await workspace.serve()).call("job_list");
        assert.deepEqual(jobs.filter((job) => job.runner !== "hpc"), []);
      });
    }
  });
}
