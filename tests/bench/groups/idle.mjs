import assert from "node:assert/strict";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";

import { countWakeUps, processesFrom, pssMib, rssMib, statusOf } from "../support/proc.mjs";

const warmUpCalls = 100;
/** The last call's log lines and clean-up come after its reply. */
const settleMs = 1000;
/** Long enough to catch a timer with a period of 10 s. */
const windowSeconds = 11;

const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);

async function usedBulkhead(lab) {
  const server = await lab.bulkhead();
  for (let n = 0; n < warmUpCalls; n++) await server.call("shell_run", { command: `echo ${n} > file` });
  const { job_id } = await server.call("job_start", { command: "echo hi", wait_ms: 10_000 });
  await server.call("job_output", { job_id });
  await server.call("fs_read", { path: "file" });
  await server.call("job_list");
  await server.call("runtime_status");
  return server;
}

async function usedPeer(lab) {
  const server = await lab.mcpServerCommands();
  for (let n = 0; n < warmUpCalls; n++) await server.call("run_command", { command: `echo ${n} > file` });
  return server;
}

/** @param {() => number[]} findProcesses */
async function costOfWaiting(findProcesses) {
  await setTimeout(settleMs);
  const pids = findProcesses();
  const counters = pids.map(countWakeUps);
  await setTimeout(windowSeconds * 1000);
  return { processes: pids.length, pss: sum(pids.map(pssMib)), wakeUps: sum(counters.map((count) => count())) };
}

/** What a server that has been used costs while nobody calls it, with all the processes that it keeps ready. */
export async function idle(lab) {
  const ofThisBuild = () => ["bin", "libexec"].flatMap((folder) => processesFrom(join(lab.program, "../..", folder)));
  const others = ofThisBuild();
  const ours = () => ofThisBuild().filter((pid) => !others.includes(pid));
  lab.turns?.end();
  const peer = await usedPeer(lab);
  const server = await usedBulkhead(lab);
  const jobless = await costOfWaiting(ours);
  const serverRss = rssMib(statusOf(server.pid));
  assert.ok(ours().includes(server.pid));

  // The pause makes job_output wait, so a timer left over from that wait would fire in the window.
  const { job_id } = await server.call("job_start", { command: "sleep 0.2; echo awake; sleep 60" });
  await server.call("job_output", { job_id, wait_ms: 10_000 });
  const watching = await costOfWaiting(ours);
  await server.call("job_cancel", { job_id });

  const versus = { name: "mcp-server-commands", value: pssMib(peer.pid) };
  return [
    { name: "Idle PSS of all its processes", value: jobless.pss, unit: "MiB", versus, max: 12, headline: "Idle memory" },
    { name: "The same, with a sleeping job", value: watching.pss, unit: "MiB" },
    { name: "Idle RSS of the server", value: serverRss, unit: "MiB", max: 12 },
    { name: `Wake-ups of them all in ${windowSeconds} s`, value: jobless.wakeUps, max: 0 },
    { name: "Wake-ups, with a sleeping job", value: watching.wakeUps, max: 0 },
  ];
}
