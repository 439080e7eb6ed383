import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";

import { timeEach } from "../support/timing.mjs";

const gib = 2 ** 30;
const producer = `yes 'a line of output, about as long as a compiler prints' | head -c ${gib}`;

/** What keeping a job's output costs in time, and searching it. */
export async function log(lab) {
  const server = await lab.bulkhead();
  const same = join(lab.folder, "same");
  execFileSync("bash", ["-c", `${producer} | head -c ${gib / 4} > "$0"`, same]);
  let job_id;
  // Neither is to pay for what the other left to be written.
  const onCleanDisk = (action) => () => {
    rmSync(join(lab.root, "file"), { force: true });
    execFileSync("sync", ["--file-system", lab.root]);
    return timeEach(1, action);
  };
  const job = onCleanDisk(async () => {
    const ended = await server.call("job_start", { command: producer, wait_ms: 30_000 });
    assert.deepEqual([ended.state, ended.output_bytes], ["completed", gib]);
    job_id = ended.job_id;
  });
  const grep = onCleanDisk(async () => assert.ok((await server.call("job_output", { job_id, grep: "error" })).eof));
  const cat = onCleanDisk(async () => execFileSync("bash", ["-c", `${producer} | cat > file`], { cwd: lab.root, env: lab.env }));
  const rg = onCleanDisk(async () => assert.equal(spawnSync(lab.ripgrep, ["--no-config", "-n", "error", same]).status, 1));
  const times = await lab.medians(7, { job, grep }, { cat, rg });
  return [
    {
      name: "A job logs 1 GiB",
      value: times.job,
      unit: "ms",
      versus: { name: "`cat > file`", value: times.cat },
      maxRatio: 1.5,
    },
    { name: "`grep` of the 256 MiB that it keeps", value: times.grep, unit: "ms", versus: { name: "`rg`", value: times.rg }, maxRatio: 1.5, headline: "Time of a search of a log" },
  ];
}
