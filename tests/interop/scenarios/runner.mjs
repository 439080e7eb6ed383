// What every runner owes a job, beyond the scenarios of each tool.
import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

import { isAlive, until } from "../support/conditions.mjs";
import { assertFields, seq } from "../support/expect.mjs";
import { longestWaitMs as wait_ms } from "../support/server.mjs";
import { awaitGate, sleeper } from "../support/workspace.mjs";

export const runner = {
  async "a job gets its folder and its variables, as they are"(server, workspace) {
    mkdirSync(join(workspace.root, "a %j b"));
    const value = "it's \"$HOME\"\n#SBATCH --wait";
    const { job_id } = await server.call("job_start", { command: 'echo "${PWD##*/}"; echo "$WORD"', cwd: "a %j b", env: [`WORD=${value}`], wait_ms });
    assert.equal(await server.wholeOutput(job_id), `a %j b\n${value}\n`);
  },

  async "a long log is paged whole"(server) {
    const { job_id } = await server.call("job_start", { command: "seq 100000", wait_ms });
    assert.equal(await server.wholeOutput(job_id), seq(100000));
  },

  async "a signal is told from an exit code"(server) {
    assertFields(await server.call("job_start", { command: "kill -TERM $$", wait_ms }), { state: "failed", signal: "SIGTERM", exit_code: undefined, reason: undefined });
    assertFields(await server.call("job_start", { command: "exit 143", wait_ms }), { state: "failed", signal: undefined, exit_code: 143, reason: undefined });
  },

  async "cancel kills what ignores TERM"(server, workspace) {
    const { job_id } = await server.call("job_start", { command: `trap '' TERM; ${sleeper}` });
    const pid = await workspace.recordedPid();
    assertFields(await server.call("job_cancel", { job_id }), { state: "cancelled", reason: undefined });
    assert.ok(!isAlive(pid));
  },

  async "jobs beyond the budget queue, then are refused"(first, workspace) {
    await first.close();
    workspace.settings = `jobs = { max_running = 1, max_queued = 2 }\n${workspace.settings}`;
    const server = await workspace.serve();
    await server.call("job_start", { command: `${awaitGate}; echo 1 >>order` });
    const dropped = await server.call("job_start", { command: "echo dropped >>order" });
    const last = await server.call("job_start", { command: "echo 2 >>order" });
    assertFields(last, { state: "queued", reason: undefined });
    await server.failsWith("quota_exceeded", "job_start", { command: "true" });

    assertFields(await server.call("job_cancel", { job_id: dropped.job_id }), { state: "cancelled", started_at: undefined });
    workspace.openGate();
    assertFields(await server.call("job_status", { job_id: last.job_id, wait_ms }), { state: "completed" });
    assert.equal(readFileSync(join(workspace.root, "order"), "utf8"), "1\n2\n");
  },

  async "retention deletes a job's folder"(first, workspace) {
    const { job_id } = await first.call("job_start", { command: "echo hi", wait_ms });
    await first.close();
    const folders = [workspace.stateDir, workspace.runnerFolder].filter(Boolean).map((each) => join(each, "jobs"));
    const holders = () => folders.filter((each) => readdirSync(each).includes(job_id));
    assert.deepEqual(holders(), folders);
    workspace.settings = `jobs.retention_days = 0.0000001\n${workspace.settings}`;
    await workspace.serve();
    await until("the folder is gone", () => holders().length === 0);
  },
};
