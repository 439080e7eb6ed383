import { setTimeout } from "node:timers/promises";

import { countWakeUps, rssMib, statusOf } from "../support/proc.mjs";

const warmUpCalls = 100;
/** The last call's log lines and clean-up come after its reply. */
const settleMs = 1000;
/** Long enough to catch a timer with a period of 10 s. */
const windowSeconds = 11;

async function usedBulkhead(lab, state) {
  const server = await lab.bulkhead(state, lab.unconfined());
  for (let n = 0; n < warmUpCalls; n++) await server.call("shell_run", { command: "echo hi" });
  const { job_id } = await server.call("job_start", { command: "echo hi", wait_ms: 10_000 });
  await server.call("job_output", { job_id });
  await server.call("job_list");
  await server.call("runtime_status");
  return server;
}

async function usedPeer(lab) {
  const server = await lab.mcpServerCommands();
  for (let n = 0; n < warmUpCalls; n++) await server.call("run_command", { command: "echo hi" });
  return server;
}

async function startSleepingJob(server) {
  // The pause makes job_output wait, so a timer left over from that wait would fire in the window.
  const command = "sleep 0.2; echo $PPID; sleep 60";
  const { job_id } = await server.call("job_start", { command });
  const { text } = await server.call("job_output", { job_id, wait_ms: 10_000 });
  return { job_id, keeperPid: Number(text) };
}

/** What a server that has been used costs while nobody calls it. */
export async function idle(lab) {
  lab.turns?.end();
  const peer = await usedPeer(lab);
  const jobless = await usedBulkhead(lab, "jobless");
  const watching = await usedBulkhead(lab, "watching");
  const { job_id, keeperPid } = await startSleepingJob(watching);

  await setTimeout(settleMs);
  const counters = [jobless.pid, watching.pid, keeperPid].map(countWakeUps);
  await setTimeout(windowSeconds * 1000);
  const [joblessWakeUps, watchingWakeUps, keeperWakeUps] = counters.map((count) => count());

  const rss = (pid) => ({ value: rssMib(statusOf(pid)), unit: "MiB" });
  const versus = { name: "mcp-server-commands", ...rss(peer.pid) };
  const rows = [
    { name: "Idle RSS", ...rss(jobless.pid), versus, max: 12, headline: "Idle memory" },
    { name: "Idle RSS, with a sleeping job", ...rss(watching.pid), max: 12 },
    { name: "Idle RSS of that job's keeper", ...rss(keeperPid) },
    { name: `Wake-ups in ${windowSeconds} s`, value: joblessWakeUps, max: 0 },
    { name: "Wake-ups, with a sleeping job", value: watchingWakeUps, max: 0 },
    { name: "Wake-ups of that job's keeper", value: keeperWakeUps, max: 0 },
  ];
  await watching.call("job_cancel", { job_id });
  return rows;
}
