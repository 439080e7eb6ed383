// What Slurm, and what happens to Slurm, can do to a job.
import assert from "node:assert/strict";
import { describe, it } from "node:test";

import { isAlive, until } from "../../../tests/interop/support/conditions.mjs";
import { assertFields } from "../../../tests/interop/support/expect.mjs";
import { awaitGate, sleeper } from "../../../tests/interop/support/workspace.mjs";
import { clusterForFile, ClusterWorkspace, startRunning, statusWhen } from "./support/desk.mjs";
import { nodeCpus } from "./support/slurm.mjs";

const slurm = clusterForFile();
const ended = (server, { job_id }) => statusWhen(server, job_id, (job) => job.ended_at);
const overInSlurm = ({ job_id }) => until("Slurm is done with it", async () => !/RUNNING|COMPLETING/.test(await slurm.statesOf(job_id)));
const hog = `${awaitGate}; python3 -c 'import time; held = b"x" * 300_000_000; time.sleep(300)'`;

const endings = {
  "out of memory": {
    start: (server) => startRunning(server, hog, { memory_mb: 50 }),
    cause: (job, workspace) => workspace.openGate(),
    expected: { state: "failed", limit: "memory", slurm_ending: "OUT_OF_MEMORY" },
  },
  "the time limit": {
    start: (server) => startRunning(server, "sleep 300", { timeout_ms: 300_000 }),
    cause: (job) => slurm.run("scontrol", "update", `JobId=${job.slurm_job_id}`, "EndTime=now+2"),
    expected: { state: "timed_out", slurm_ending: "TIMEOUT", reason: "it reached Slurm's time limit" },
  },
  "pre-emption": {
    start: (server) => startRunning(server, "sleep 300", { cpus: nodeCpus }),
    cause: (job) => slurm.run("sbatch", "-p", "urgent", "-w", job.node, "-c", `${nodeCpus}`, "-o", "/dev/null", "--wrap", "true"),
    expected: { state: "failed", slurm_ending: "PREEMPTED" },
  },
  "an administrator's requeue": {
    start: (server) => startRunning(server, "sleep 300"),
    async cause(job) {
      await slurm.run("scontrol", "update", `JobId=${job.slurm_job_id}`, "Requeue=1");
      await slurm.run("scontrol", "requeuehold", job.slurm_job_id);
    },
    expected: { state: "failed", slurm_ending: "REQUEUED" },
  },
  "somebody's scancel": {
    start: (server) => startRunning(server, "trap 'exit 0' TERM; sleep 300 & wait"),
    cause: (job) => slurm.run("scancel", job.slurm_job_id),
    expected: { state: "cancelled", slurm_ending: "CANCELLED" },
  },
};

describe("Slurm's endings", { timeout: 600_000 }, () => {
  it("are named, also once Slurm has forgotten the job, and so is an exit code", async (test) => {
    const absent = new ClusterWorkspace(test, slurm);
    const present = new ClusterWorkspace(test, slurm);
    const [doomed, watching] = [await absent.serve(), await present.serve()];
    const startAll = async (server) => {
      const jobs = [];
      for (const [name, ending] of Object.entries(endings)) {
        if (name !== "pre-emption") jobs.push({ ...ending, job: await ending.start(server) });
      }
      return jobs;
    };
    const preempted = { ...endings["pre-emption"], job: await endings["pre-emption"].start(doomed) };
    const unwatched = [preempted, ...(await startAll(doomed))];
    const plain = await startRunning(doomed, `${awaitGate}; exit 42`);
    const watched = await startAll(watching);
    await doomed.kill();

    for (const { job, cause } of unwatched) await cause(job, absent);
    for (const { job, cause } of watched) await cause(job, present);
    for (const { job, expected } of watched) assertFields(await ended(watching, job), expected);
    for (const job of [plain, ...unwatched.map((each) => each.job)]) await overInSlurm(job);
    await slurm.stopController();
    await slurm.startController("-c");
    assert.deepEqual(await slurm.statesOf(plain.job_id), []);

    const next = await absent.serve();
    assertFields(await next.call("job_status", { job_id: plain.job_id }), { state: "failed", exit_code: 42 });
    for (const { job, expected } of unwatched) assertFields(await ended(next, job), expected);
  });

  it("include pre-emption while a server watches", async (test) => {
    const server = await new ClusterWorkspace(test, slurm).serve();
    const { start, cause, expected } = endings["pre-emption"];
    const job = await start(server);
    await cause(job);
    assertFields(await ended(server, job), expected);
  });

  it("include the OOM killer's work behind an ordinary exit code", async (test) => {
    const workspace = new ClusterWorkspace(test, slurm);
    // As Slurm's cgroup plugin would say, which these nodes cannot have.
    workspace.intercept("squeue", "real | sed 's/|FAILED|/|OUT_OF_MEMORY|/'");
    const server = await workspace.serve();
    const job = await ended(server, await server.call("job_start", { command: "exit 2" }));
    assertFields(job, { state: "failed", exit_code: 2, limit: "memory", slurm_ending: "OUT_OF_MEMORY" });
  });

  it("do not include a killed keeper, whose job is lost", async (test) => {
    const server = await new ClusterWorkspace(test, slurm).serve();
    assertFields(await ended(server, await server.call("job_start", { command: "kill -KILL $PPID" })), { state: "lost", slurm_ending: undefined });
  });

  it("include a node's failure", async (test) => {
    const server = await new ClusterWorkspace(test, slurm).serve();
    const job = await startRunning(server, "sleep 300");
    await slurm.killNode(job.node);
    await slurm.run("scontrol", "update", `NodeName=${job.node}`, "State=DOWN", "Reason=power");
    assertFields(await ended(server, job), { state: "failed", slurm_ending: "NODE_FAIL", reason: "its Slurm node failed" });
    assert.equal(await server.wholeOutput(job.job_id), "up\n");
    await slurm.startNode(job.node);
  });
});

it("a controller that is down costs a wait, and no job", { timeout: 300_000 }, async (test) => {
  const workspace = new ClusterWorkspace(test, slurm);
  const first = await workspace.serve();
  const finishing = await startRunning(first, `${awaitGate}; exit 3`);
  const lasting = await startRunning(first, `${awaitGate.replace("gate", "later")}; echo done`);
  const unwanted = await startRunning(first, sleeper);
  const pid = await workspace.recordedPid();
  await startRunning(first, awaitGate.replace("gate", "later"), { cpus: nodeCpus });
  const pending = await first.call("job_start", { command: "touch ran", cpus: nodeCpus });
  await slurm.stopController();
  await first.kill();

  const server = await workspace.serve();
  const isWaiting = ({ reason }) => /^waiting for Slurm: .*Unable to contact/.test(reason);
  assert.equal((await statusWhen(server, lasting.job_id, isWaiting)).state, "running");
  const late = await server.call("job_start", { command: "echo late" });
  assert.equal((await statusWhen(server, late.job_id, isWaiting)).state, "queued");
  const { error } = await server.failsWith("tool_timeout", "job_cancel", { job_id: unwanted.job_id });
  assert.match(error.message, /^The runner \S+ has not stopped the job yet/);
  await server.failsWith("tool_timeout", "job_cancel", { job_id: pending.job_id });
  workspace.openGate();
  assertFields(await ended(server, finishing), { state: "failed", exit_code: 3, reason: undefined });

  await slurm.startController();
  assertFields(await ended(server, pending), { state: "cancelled", started_at: undefined });
  assert.deepEqual(await slurm.statesOf(pending.job_id), ["CANCELLED"]);
  assertFields(await ended(server, late), { state: "completed", reason: undefined });
  assertFields(await ended(server, unwanted), { state: "cancelled", reason: undefined });
  assert.ok(!isAlive(pid));
  assert.equal((await statusWhen(server, lasting.job_id, ({ reason }) => !reason)).state, "running");
  workspace.write({ later: "" });
  assert.equal(await server.wholeOutput(lasting.job_id), "up\ndone\n");
});
