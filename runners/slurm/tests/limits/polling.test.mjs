// How often Slurm is asked. Scripts stand in for its programs, so no cluster is needed.
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { until } from "../../../../tests/interop/support/conditions.mjs";
import { Rig } from "../../../../tests/limits/support/rig.mjs";
import { assertBetween } from "../../../../tests/limits/support/rows.mjs";
import { second, slack, tryTogether } from "../../../../tests/limits/support/time.mjs";

/** Its one job stays in the queue until it is cancelled. */
function cluster(test) {
  const rig = new Rig(test, 'runners.hpc = { kind = "slurm", bin_dir = "bin" }');
  const scripts = {
    sbatch: String.raw`grep -o 'bulkhead-job_\w*' <<< $* > names; echo 7`,
    squeue: "[ -s names ] || exit 0; date +%s%3N >> queries; sed 's/$/|7|PENDING||None/' names",
    scancel: ": > names",
  };
  mkdirSync(join(rig.folder, "bin"));
  for (const [name, text] of Object.entries(scripts)) writeFileSync(join(rig.folder, "bin", name), `#!/bin/bash\ncd '${rig.root}'\n${text}\n`, { mode: 0o755 });
  return { rig, checks: rig.checks, mcp: rig.serve() };
}

tryTogether(cluster, [
  {
    limit: "there are 5 s between two queries",
    async run({ mcp, rig }) {
      await mcp.call("job_start", { command: "true", runner: "hpc" });
      const queries = () => (existsSync(join(rig.root, "queries")) ? rig.read("queries").match(/\d+/g) ?? [] : []);
      await until("it has asked twice", () => queries().length >= 2);
      const [first, next] = queries();
      assertBetween(5 * second, next - first, 5 * second + slack);
    },
  },
]);
