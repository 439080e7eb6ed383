// What one job may reserve. These are refused before Slurm is asked, so no cluster is needed.
import { served } from "../../../../tests/limits/support/rig.mjs";
import { tryLimits } from "../../../../tests/limits/support/rows.mjs";

const reservationRow = ([name, most]) => ({
  limit: `${name} is at most the runner's max_${name}`,
  settings: `runners.hpc = { kind = "slurm", max_${name} = ${most} }`,
  past: ({ mcp }) => mcp.refuses("invalid_argument", new RegExp(`${name}.*${most}`), "job_start", { command: "true", runner: "hpc", [name]: most + 1 }),
});

tryLimits(served, Object.entries({ cpus: 64, memory_mb: 32_000 }).map(reservationRow));
