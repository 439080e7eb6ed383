import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { privateMib } from "../support/proc.mjs";
import { median, timeEach } from "../support/timing.mjs";

const running = 1000;
const finished = 100_000;
const page = 20;

// Each sleeps for a bounded time, in case the benchmark is killed before it can end them.
const sleeper = "echo $PPID $$ >> pids; exec sleep 900";

async function fill(lab, state, flags, counts) {
  lab.seedJobs(state, counts.finished);
  const server = await lab.bulkhead(state, flags);
  let newest;
  for (let started = 0; started < counts.running; started++) {
    newest = await server.call("job_start", { command: sleeper });
  }
  return { server, job_id: newest.job_id };
}

function sleepersOf(lab) {
  const lines = readFileSync(join(lab.root, "pids"), "utf8").matchAll(/(\d+) (\d+)/g);
  return [...lines].map(([, keeper, shell]) => ({ keeper, shell: Number(shell) }));
}

async function measure(lab) {
  const flags = lab.unconfined(`jobs.max_running = ${running}`);
  const small = await fill(lab, "small", flags, { running: page, finished: 100 - page });
  const large = await fill(lab, "large", flags, { running, finished });
  execFileSync("sync", ["--file-system", lab.folder]);

  const restarts = [];
  while (restarts.length < 9) {
    await lab.turns?.pass();
    await large.server.close("SIGKILL");
    rmSync(join(lab.folder, "large/swept"), { force: true }); // So the daily search is due too.
    const [time] = await timeEach(1, async () => {
      large.server = await lab.bulkhead("large", flags);
      const status = await large.server.call("job_status", { job_id: large.job_id });
      assert.equal(status.state, "running");
    });
    restarts.push(time);
  }
  await lab.turns?.pass();
  assert.equal((await large.server.call("runtime_status")).jobs.running, running);

  const lists = ({ server }, filter) => () =>
    timeEach(25, async () => assert.equal((await server.call("job_list", filter)).jobs.length, page));
  const times = await lab.medians(
    40,
    { large: lists(large, {}), largeEnded: lists(large, { state: "completed" }) },
    { small: lists(small, {}), smallEnded: lists(small, { state: "completed" }) },
  );

  const listRow = (name, value, baseline) => ({
    name,
    value,
    unit: "ms",
    versus: { name: "of 100 jobs", value: baseline },
    maxRatio: 2,
  });
  return [
    { name: "Restart on 101,000 jobs, to `job_status`", value: Math.max(...restarts), typical: median(restarts), unit: "ms", max: 1000 },
    listRow("`job_list` of those, running jobs", times.large, times.small),
    listRow("The same, finished jobs", times.largeEnded, times.smallEnded),
    { name: "A keeper's private memory", value: Math.max(...sleepersOf(lab).map(({ keeper }) => privateMib(keeper))), unit: "MiB", max: 1 },
  ];
}

/** A state folder after months of use, with a great deal running. */
export async function jobs(lab) {
  writeFileSync(join(lab.root, "pids"), "");
  try {
    return await measure(lab);
  } finally {
    for (const { shell } of sleepersOf(lab)) process.kill(shell);
  }
}
