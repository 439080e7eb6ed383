import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { rssMib, statusOf } from "../support/proc.mjs";

const clients = 8;

/** A hundred calls, of which one starts a process. */
function mixOf(job_id) {
  const common = [
    ["fs_read", { path: "notes" }],
    ["fs_stat", { path: "notes" }],
    ["fs_search", { pattern: "second" }],
    ["job_status", { job_id }],
    ["job_status", { job_id, wait_ms: 1 }],
    ["job_output", { job_id }],
    ["job_output", { job_id, until: "started" }],
    ["job_list", {}],
    ["runtime_status", {}],
  ];
  return [["shell_run", { command: "echo hello" }], ...Array(11).fill(common).flat()];
}

/** Whether a server that is left running grows. */
export async function soak(lab) {
  lab.turns?.end();
  writeFileSync(join(lab.root, "notes"), "first\nsecond\n");
  const server = await lab.bulkhead();
  const { job_id } = await server.call("job_start", { command: "echo started; exec sleep 1800" });
  const mix = mixOf(job_id);
  let made = 0;
  async function rssAfter(calls) {
    const client = async () => {
      while (made < calls) await server.call(...mix[made++ % mix.length]);
    };
    await Promise.all(Array.from({ length: clients }, client));
    return rssMib(statusOf(server.pid));
  }
  try {
    const early = await rssAfter(10_000);
    const late = await rssAfter(1_000_000);
    return [
      { name: "RSS after 1,000,000 calls", value: late, unit: "MiB", versus: { name: "after 10,000", value: early } },
      { name: "Its growth", value: late - early, unit: "MiB", max: 2, noise: 0.5 },
    ];
  } finally {
    await server.call("job_cancel", { job_id });
  }
}
