// How much of what Slurm says is read and quoted. Scripts stand in for its programs, so no cluster is needed.
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { until } from "../../../../tests/interop/support/conditions.mjs";
import { Rig } from "../../../../tests/limits/support/rig.mjs";
import { MiB, tryLimits } from "../../../../tests/limits/support/rows.mjs";

const accept = String.raw`grep -o 'bulkhead-job_\w*' <<< $* > names; echo 7`;
const listAs = (fields) => `sed 's/$/|7|${fields}/' names`;

function cluster(test) {
  const rig = new Rig(test, 'runners.hpc = { kind = "slurm", bin_dir = "bin", poll_ms = 100 }');
  rig.write({ names: "" });
  mkdirSync(join(rig.folder, "bin"));

  /** Starts a job, and returns a way to wait until its status has some words. */
  async function submit(scripts) {
    for (const [name, text] of Object.entries({ sbatch: accept, squeue: "", scancel: ": > names", ...scripts })) {
      writeFileSync(join(rig.folder, "bin", name), `#!/bin/bash\ncd '${rig.root}'\n${text}\n`, { mode: 0o755 });
    }
    const mcp = rig.serve();
    const { job_id } = await mcp.attempt("job_start", { command: "true", runner: "hpc" });
    return (words) => until(`the status has ${words}`, async () => {
      const status = await mcp.attempt("job_status", { job_id });
      return words.test(JSON.stringify(status)) && status;
    });
  }
  return { rig, submit, checks: rig.checks };
}

/** The job comes last in a listing of as many bytes as the file "size" says. */
function amongOthers({ rig, submit }, bytes) {
  rig.write({ size: `${bytes}` });
  return submit({ squeue: `[ -s names ] || exit 0; { yes 'other|8|RUNNING|node|None' | head -c $(<size); echo; ${listAs("PENDING||Priority")}; } | tail -c $(<size)` });
}

async function reasonOf({ submit }, scripts) {
  const { state, reason } = await (await submit(scripts))(/"ended_at":"/);
  assert.equal(state, "failed");
  return reason;
}

const complaining = (words) => ({ sbatch: `echo ${words} >&2; exit 1` });
const noticing = (words) => ({ sbatch: `for each; do [[ $each != --chdir=* ]] || echo ${words} > "\${each#*=}/slurm.out"; done; ${accept}`, squeue: listAs("FAILED|node|None") });

const cutRow = (limit, bytes, scriptsFor, start) => ({
  limit,
  within: async (given) => assert.match(await reasonOf(given, scriptsFor("é".repeat(bytes / 2))), new RegExp(`${start}: é{${bytes / 2}}$`)),
  past: async (given) => assert.match(await reasonOf(given, scriptsFor(`x${"é".repeat(bytes / 2)}`)), new RegExp(`${start}: xé{${bytes / 2 - 1}}\\.{3}$`)),
});

tryLimits(cluster, [
  {
    limit: "a program prints 32 MiB",
    within: async (given) => (await amongOthers(given, 32 * MiB))(/Priority/),
    async past(given) {
      const statusWith = await amongOthers(given, 32 * MiB + 1);
      assert.equal((await statusWith(/squeue printed too much/)).state, "queued");
      given.rig.bash("echo 1000 > next; mv next size");
      assert.equal((await statusWith(/Priority/)).state, "queued");
    },
  },
  cutRow("a complaint has 400 bytes, and is cut between characters", 400, complaining, "Slurm did not take it"),
  cutRow("a node's notice has 300 bytes, and is cut between characters", 300, noticing, "did not start on the node"),
]);
