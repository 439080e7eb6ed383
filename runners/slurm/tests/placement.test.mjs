// Getting a job to a node, once, with what it asked for.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chmodSync, closeSync, mkdirSync, openSync, readdirSync, readFileSync, renameSync, rmSync, unlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it } from "node:test";

import { isAlive, until } from "../../../tests/interop/support/conditions.mjs";
import { assertFields } from "../../../tests/interop/support/expect.mjs";
import { Host, tenantTables } from "../../../tests/interop/support/host.mjs";
import { longestWaitMs as wait_ms } from "../../../tests/interop/support/server.mjs";
import { awaitGate } from "../../../tests/interop/support/workspace.mjs";
import { clusterForFile, ClusterWorkspace, startRunning, statusWhen } from "./support/desk.mjs";
import { nodeCpus, nodeNames } from "./support/slurm.mjs";

const slurm = clusterForFile();
const linesOf = (workspace, name) => readFileSync(join(workspace.root, name), "utf8").split("\n").slice(0, -1);

describe("placing a job", { timeout: 300_000 }, () => {
  it("uses both nodes, and then Slurm's queue", async (test) => {
    const workspace = new ClusterWorkspace(test, slurm);
    const server = await workspace.serve();
    const whole = { cpus: nodeCpus, memory_mb: 700 };
    const command = `echo $SLURMD_NODENAME $SLURM_CPUS_PER_TASK $SLURM_MEM_PER_NODE; ls -A ${workspace.stateDir} 2>/dev/null; ${awaitGate}`;
    const running = [await startRunning(server, command, whole), await startRunning(server, command, whole)];
    assert.deepEqual(running.map(({ node }) => node).sort(), nodeNames);

    const [dropped, waiting] = [await server.call("job_start", { command: "touch ran" }), await server.call("job_start", { command: "true" })];
    assertFields(waiting, { state: "queued", runner: "hpc", cpus: 1 });
    await statusWhen(server, dropped.job_id, ({ reason }) => reason === "waiting in Slurm's queue: Resources");
    const idsOf = async (query) => (await server.call("job_list", query)).jobs.map(({ job_id }) => job_id);
    assert.deepEqual(await idsOf({ state: "queued" }), [waiting.job_id, dropped.job_id]);
    assert.deepEqual(await idsOf({ state: "running", limit: 1 }), [running[1].job_id]);

    assertFields(await server.call("job_cancel", { job_id: dropped.job_id }), { state: "cancelled" });
    await until("Slurm has dropped it", async () => `${await slurm.statesOf(dropped.job_id)}` === "CANCELLED");
    workspace.openGate();
    for (const { job_id, node } of running) assert.equal(await server.wholeOutput(job_id), `up\n${node} ${nodeCpus} 700\n`);
    assertFields(await server.call("job_status", { job_id: waiting.job_id, wait_ms }), { state: "completed", slurm_job_id: waiting.slurm_job_id });
    assert.ok(!workspace.has("ran"));
  });

  it("tells Slurm nothing of the command or its variables", async (test) => {
    const workspace = new ClusterWorkspace(test, slurm);
    workspace.env.OWN = "hunter2";
    workspace.intercept("sbatch", '{ echo "$@"; env; } >told; real');
    const server = await workspace.serve();
    assertFields(await server.call("job_start", { command: "test $OWN$GIVEN = hunter2hunter2", env: ["GIVEN=hunter2"], timeout_ms: 90_000, wait_ms }), { exit_code: 0 });
    assert.doesNotMatch(`${linesOf(workspace, "told")}`, /hunter2/);
    assert.match(linesOf(workspace, "told")[0], /--time=2 /);
  });

  it("fits a partition whose time limit is the job's", async (test) => {
    const server = await new ClusterWorkspace(test, slurm, { more: 'partition = "hourly"' }).serve();
    assertFields(await server.call("job_start", { command: "true", timeout_ms: 3_600_000, wait_ms }), { state: "completed" });
  });

  it("asks for CPUs and memory by the GPU, unless the call says how many", async (test) => {
    const more = 'max_memory_mb = 2000\nsbatch_options = ["--gres=gpu:1", "--cpus-per-gpu=3", "--mem-per-gpu=600M"]';
    const server = await new ClusterWorkspace(test, slurm, { more }).serve();
    const outputOf = async (command, amounts) => {
      const job = await server.call("job_start", { command, ...amounts, wait_ms });
      assertFields(job, { state: "completed" });
      return server.wholeOutput(job.job_id);
    };
    assert.equal(await outputOf("echo $SLURM_CPUS_ON_NODE $SLURM_MEM_PER_GPU"), "3 600\n");
    assert.equal(await outputOf("echo $SLURM_CPUS_ON_NODE $SLURM_MEM_PER_NODE", { cpus: 2, memory_mb: 700 }), "2 700\n");
  });

  it("tells a job its GPU, in each maker's variable", async (test) => {
    const workspace = new ClusterWorkspace(test, slurm, { more: 'sbatch_options = ["--gres=gpu:1"]' });
    const server = await workspace.serve();
    const names = ["CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "ZE_AFFINITY_MASK", "GPU_DEVICE_ORDINAL"];
    const { job_id } = await server.call("job_start", { command: `printenv ${names.join(" ")}`, wait_ms });
    assert.equal(await server.wholeOutput(job_id), "0\n".repeat(names.length));
  });

  it("runs a long command on a node, masks its secrets and passes on its lines at once", async (test) => {
    const workspace = new ClusterWorkspace(test, slurm, { more: '[shell.secret_env]\nS = "env:SOURCE"' });
    workspace.env.SOURCE = "quiet-4f9a1c";
    const server = await workspace.serve();
    const command = `wc -c <<'END'\n${"x".repeat(2 ** 20)}\nEND\n(echo $S; ${awaitGate}) | sed s/^/has:/`;
    const { job_id } = await server.call("job_start", { command, until: "has:", wait_ms });
    assertFields(await server.call("job_output", { job_id }), { state: "running", text: `${2 ** 20 + 1}\nhas:[redacted]\n` });
    workspace.openGate();
    assertFields(await server.call("job_status", { job_id, wait_ms }), { state: "completed" });
  });

  it("ends what the shell leaves running", async (test) => {
    const workspace = new ClusterWorkspace(test, slurm);
    const server = await workspace.serve();
    const { job_id } = await server.call("job_start", { command: `setsid sleep 300 & echo $! >pid.new; mv pid.new pid; ${awaitGate}` });
    const pid = await workspace.recordedPid();
    workspace.openGate();
    assertFields(await server.call("job_status", { job_id, wait_ms }), { state: "completed", processes_ended: 1, processes_left: 0 });
    assert.ok(!isAlive(pid));
  });

  it("asks about all jobs in one query", async (test) => {
    const workspace = new ClusterWorkspace(test, slurm);
    const server = await workspace.serve();
    for (let count = 0; count < 12; count++) await server.call("job_start", { command: awaitGate });
    workspace.intercept("squeue", "date +%s%3N >>queries; real");
    await until("there have been some queries", () => workspace.has("queries") && linesOf(workspace, "queries").length > 4);
    const times = linesOf(workspace, "queries").map(Number);
    for (const [index, time] of times.slice(1).entries()) assert.ok(time - times[index] >= 300, `${times}`);
  });

  it("submits what has queued, though no server stays", async (test) => {
    const workspace = new ClusterWorkspace(test, slurm);
    workspace.settings = `jobs.max_running = 1\n${workspace.settings}`;
    const server = await workspace.serve();
    await startRunning(server, awaitGate);
    await server.call("job_start", { command: "touch ran" });
    await server.close();
    workspace.openGate();
    await until("the second has run", () => workspace.has("ran"));
  });

  it("passes on Slurm's refusal", async (test) => {
    const workspace = new ClusterWorkspace(test, slurm, { more: 'partition = "nowhere"' });
    const server = await workspace.serve();
    assert.throws(() => workspace.run("doctor"), ({ stdout }) => /runners.hpc: .*invalid partition/i.test(stdout));
    const job = await server.call("job_start", { command: "true", wait_ms });
    assert.equal(job.state, "failed");
    assert.match(job.reason, /^Slurm did not take it: .*invalid partition/i);
  });

  it("says so when the node does not have the folder", async (test) => {
    const server = await new ClusterWorkspace(test, slurm, { folder: "../../../server/unshared" }).serve();
    const job = await server.call("job_start", { command: "true", wait_ms });
    assert.equal(job.state, "failed");
    assert.match(job.reason, /Each node must have the runner's folder/);
  });

  it("does not take a folder that is out of reach for a lost job", async (test) => {
    const workspace = new ClusterWorkspace(test, slurm);
    const server = await workspace.serve();
    const { job_id } = await startRunning(server, awaitGate);
    const unwanted = await startRunning(server, "sleep 300");
    renameSync(workspace.runnerFolder, `${workspace.runnerFolder}.away`);
    await server.call("job_start", { command: "true", wait_ms }); // This makes a folder at that path again.
    const meanwhile = await server.call("job_status", { job_id, wait_ms: 1000 });
    assertFields(meanwhile, { state: "running", reason: "as last recorded: its folder on the cluster is out of reach" });
    await server.failsWith("tool_timeout", "job_cancel", { job_id: unwanted.job_id });
    await until("Slurm has stopped the other", async () => `${await slurm.statesOf(unwanted.job_id)}` === "CANCELLED");
    rmSync(workspace.runnerFolder, { recursive: true });
    renameSync(`${workspace.runnerFolder}.away`, workspace.runnerFolder);
    workspace.openGate();
    assertFields(await server.call("job_status", { job_id, wait_ms }), { state: "completed" });
  });

  it("serves other jobs, also from a new server, while the folder's file system hangs", async (test) => {
    const workspace = new ClusterWorkspace(test, slurm, { folder: "../mounted/runner" });
    const server = await workspace.serve();
    const { job_id } = await startRunning(server, awaitGate);
    // A mount that nothing serves. It hangs until its device is closed.
    const [mounted, device] = [join(workspace.runnerFolder, ".."), openSync("/dev/fuse", "r+")];
    execFileSync("mount", ["-i", "-t", "fuse", "-o", "fd=0,rootmode=40000,user_id=0,group_id=0", "hung", mounted], { stdio: [device] });
    let reads;
    try {
      await statusWhen(server, job_id, ({ reason }) => /does not answer/.test(reason));
      const local = await server.call("job_start", { command: "exit 3", runner: "local", wait_ms });
      assertFields(local, { exit_code: 3 });
      reads = Promise.allSettled(Array.from({ length: 50 }, () => server.call("job_output", { job_id })));
      await until("the reads are under way", async () => (await server.call("runtime_status")).calls.awaiting_jobs >= 50);
      assertFields(await server.call("job_output", { job_id: local.job_id }), { eof: true });
      const later = await workspace.serve();
      assertFields(await later.call("job_status", { job_id: local.job_id }), { exit_code: 3 });
    } finally {
      closeSync(device);
      await reads;
      execFileSync("umount", ["--lazy", "--no-canonicalize", mounted]);
    }
    workspace.openGate();
    assertFields(await server.call("job_status", { job_id, wait_ms }), { state: "completed" });
  });

  it("waits for room to copy the keeper, and leaves no scraps", async (test) => {
    const workspace = new ClusterWorkspace(test, slurm);
    const keepers = join(workspace.runnerFolder, "keepers");
    mkdirSync(keepers, { recursive: true });
    execFileSync("mount", ["-t", "tmpfs", "-o", "size=4k", "full", keepers]);
    const server = await workspace.serve();
    const { job_id } = await server.call("job_start", { command: "true" });
    try {
      await statusWhen(server, job_id, ({ reason }) => /cannot copy the keeper: .*No space left/.test(reason));
      await until("no part of a copy is left", () => readdirSync(keepers).length === 0);
    } finally {
      execFileSync("umount", ["--lazy", keepers]);
    }
    assertFields(await server.call("job_status", { job_id, wait_ms }), { state: "completed" });
  });

  it("lets an operator give a job up", async (test) => {
    const workspace = new ClusterWorkspace(test, slurm);
    const server = await workspace.serve();
    const { job_id } = await startRunning(server, awaitGate);
    unlinkSync(join(workspace.stateDir, "jobs", job_id));
    assertFields(await server.call("job_status", { job_id }), { state: "lost" });
  });

  it("keeps one job's trouble with sbatch from the others", async (test) => {
    const workspace = new ClusterWorkspace(test, slurm);
    const server = await workspace.serve();
    workspace.intercept("sbatch", "[ ! -e full ] && real || { echo 'sbatch: error: QOSMaxSubmitJobPerUserLimit' >&2; exit 1; }");
    const running = await startRunning(server, awaitGate);
    workspace.write({ full: "" });
    const { job_id } = await server.call("job_start", { command: "true" });
    await statusWhen(server, job_id, ({ reason }) => /MaxSubmit/.test(reason));
    assertFields(await server.call("job_status", { job_id: running.job_id }), { state: "running", reason: undefined });
    rmSync(join(workspace.root, "full"));
    assertFields(await server.call("job_status", { job_id, wait_ms }), { state: "completed" });
  });

  it("sandboxes a tenant's job on the node", async (test) => {
    const folder = join(process.env.TMPDIR, "host");
    mkdirSync(folder);
    const runner = `[runners.hpc]\nkind = "slurm"\nfolder = "runner"\nslurm_conf = "${slurm.conf}"`;
    writeFileSync(join(folder, "config.toml"), `user = "nobody"\n${runner}\n${tenantTables(folder, { ann: "", bob: "runners = []" })}`);
    writeFileSync(join(folder, "bob/secret"), "");
    execFileSync("chown", ["-R", "nobody:", folder]);
    chmodSync(folder, 0o755);
    const host = await Host.start(folder, { launcher: [] });
    test.after(() => host.stop());

    const command = `echo $SLURMD_NODENAME; id -un; touch made; mkdir -m 0 ~/closed; for each in ../bob/secret ../runner ${slurm.conf}; do test -e $each && echo $each; done; tail -n +3 /proc/net/dev | cut -d: -f1 | xargs`;
    const job = await host.call("ann", "job_start", { command, runner: "hpc", wait_ms });
    assertFields(await host.call("ann", "job_output", { job_id: job.job_id }), { text: `${job.node}\nnobody\nlo\n`, exit_code: 0 });
    assertFields(await host.call("ann", "shell_run", { command: "ls" }), { stdout: "made\n" });
    assert.equal((await host.call("bob", "job_start", { command: "true", runner: "hpc" })).error.class, "invalid_argument");

    await until("its keeper has gone", async () => `${await slurm.statesOf(job.job_id)}` === "COMPLETED");
    assert.equal(await slurm.run("srun", "-w", job.node, "ls", "-A", "/tmp"), "");
  });
});

describe("a server killed while it submits", { concurrency: true, timeout: 300_000 }, () => {
  const stall = "touch stalled; sleep 300";
  const moments = {
    "before Slurm has the job": { script: stall },
    "after Slurm has the job": { script: `real >/dev/null; ${stall}` },
    "and the job has run meanwhile": { script: `real >/dev/null; ${awaitGate.replace("gate", "runs")}; ${stall}` },
  };
  for (const [moment, { script }] of Object.entries(moments)) {
    it(moment, async (test) => {
      const workspace = new ClusterWorkspace(test, slurm);
      workspace.intercept("sbatch", `if [ -e stalled ]; then real; else ${script}; fi`);
      const first = await workspace.serve();
      const request = { command: "sleep 1; echo >>runs; exit 5", idempotency_key: "once", wait_ms };
      first.call("job_start", request).catch(() => {});
      await until("sbatch has stalled", () => workspace.has("stalled"));
      await first.kill();

      const [next] = await Promise.all([workspace.serve(), workspace.serve()]);
      const job = await next.call("job_start", request);
      assertFields(job, { state: "failed", exit_code: 5 });
      assert.equal(linesOf(workspace, "runs").length, 1);
      assert.equal((await slurm.statesOf(job.job_id)).length, 1);
    });
  }

  it("or only not told the id", async (test) => {
    const workspace = new ClusterWorkspace(test, slurm, { more: 'sbatch_options = ["--hold"]' });
    workspace.intercept("sbatch", "real >/dev/null; echo 'sbatch: error: Socket timed out on send/recv operation' >&2; exit 1");
    const server = await workspace.serve();
    const { job_id } = await server.call("job_start", { command: "true" });
    const { slurm_job_id } = await statusWhen(server, job_id, (job) => job.slurm_job_id);
    await slurm.run("scontrol", "release", slurm_job_id);
    assertFields(await server.call("job_status", { job_id, wait_ms }), { state: "completed" });
    assert.equal((await slurm.statesOf(job_id)).length, 1);
  });
});
