import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";

import { timeEach } from "../support/timing.mjs";

const gib = 2 ** 30;
const producer = `yes 'a line of output, about as long as a compiler prints' | head -c ${gib}`;

/** What keeping a job's output costs in time, and searching it. */
export async function log(lab) {
  const server = await lab.bulkhead();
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
  const times = await lab.medians(7, { job, grep }, { cat });
  return [
    {
      name: "A job logs 1 GiB",
      value: times.job,
      unit: "ms",
      versus: { name: "`cat > file`", value: times.cat },
      maxRatio: 1.5,
    },
    { name: "`grep` of the 256 MiB that it keeps", value: times.grep, unit: "ms" },
  ];
}
