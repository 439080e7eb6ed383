import assert from "node:assert/strict";

import { isAlive } from "../support/conditions.mjs";
import { assertFields } from "../support/expect.mjs";
import { longestWaitMs as wait_ms } from "../support/server.mjs";
import { awaitGate, sleeper } from "../support/workspace.mjs";

const refusesUnknownJob = (tool) => ({
  "refuses a job that does not exist": (server) =>
    server.failsWith("not_found", tool, { job_id: "no-such-job" }),
});

export const job_start = {
  async "returns the ended job when asked to wait"(server) {
    const job = await server.call("job_start", { command: "echo hi", name: "greet", wait_ms });
    assertFields(job, { state: "completed", exit_code: 0, name: "greet", output_bytes: 3 });
  },

  async "ends a job at its time limit"(server) {
    const job = await server.call("job_start", { command: "sleep 300", timeout_ms: 50, wait_ms });
    assert.equal(job.state, "timed_out");
  },

  async "ties an idempotency key to one job and one command"(server) {
    const request = { command: "true", idempotency_key: "once" };
    const { job_id } = await server.call("job_start", request);
    assertFields(await server.call("job_start", request), { job_id });
    await server.failsWith("conflict", "job_start", { ...request, command: "false" });
  },
};

export const job_status = {
  async "shows a running job, then waits for its end"(server, workspace) {
    const { job_id } = await server.call("job_start", { command: `echo; ${awaitGate}; exit 7` });
    await server.call("job_output", { job_id, wait_ms });
    const running = await server.call("job_status", { job_id });
    assertFields(running, { state: "running", exit_code: undefined });

    const ended = server.call("job_status", { job_id, wait_ms });
    workspace.openGate();
    assertFields(await ended, { state: "failed", exit_code: 7 });
  },

  ...refusesUnknownJob("job_status"),
};

export const job_output = {
  async "waits for a server to listen, and finds lines"(server) {
    const command = "seq 50000; python3 -m http.server --bind 127.0.0.1 0";
    const { job_id } = await server.call("job_start", { command });
    const ready = await server.call("job_output", { job_id, until: "port \\d+", wait_ms });
    assertFields(ready, { matched: true, state: "running" });
    const lines = await server.call("job_output", { job_id, grep: "^4999[89]$" });
    assertFields(lines, { text: "49998\n49999\n", truncated: false });
  },

  async "follows a running job"(server, workspace) {
    const command = `echo first; ${awaitGate}; echo second >&2`;
    const { job_id } = await server.call("job_start", { command });
    const first = await server.call("job_output", { job_id, wait_ms });
    assertFields(first, { text: "first\n", eof: false, state: "running" });

    const second = server.call("job_output", { job_id, offset: first.next_offset, wait_ms });
    workspace.openGate();
    assertFields(await second, { text: "second\n", offset: 6, next_offset: 13 });
  },

  async "counts a negative offset from the end"(server) {
    const { job_id } = await server.call("job_start", { command: "seq 100", wait_ms });
    const tail = await server.call("job_output", { job_id, offset: -7 });
    assertFields(tail, { text: "99\n100\n", eof: true, exit_code: 0, dropped_bytes: 0 });
  },

  ...refusesUnknownJob("job_output"),
};

export const job_input = {
  ...refusesUnknownJob("job_input"),

  async "drives a REPL, also from the next server"(server, workspace) {
    const { job_id } = await server.call("job_start", { command: "python3 -q", interactive: true });
    const atPrompt = { job_id, until: ">>> $", wait_ms };
    await server.call("job_output", atPrompt);
    await server.call("job_input", { ...atPrompt, text: "x = 6 * 7\n" });
    await server.kill();

    const next = await workspace.serve();
    const answer = await next.call("job_input", { ...atPrompt, text: "x\n" });
    assertFields(answer, { text: "x\n42\n>>> ", matched: true });
  },

  async "presses keys in a pager, and shows its screen"(server) {
    const { job_id } = await server.call("job_start", { command: "seq 100 | less", rows: 4, cols: 20, screen: true, until: "^3$", wait_ms });
    const answer = await server.call("job_input", { job_id, text: "/50", keys: ["Enter"], screen: true, until: "^52$", wait_ms });
    assertFields(answer, { screen: "50\n51\n52\n:", cursor_row: 4, cursor_col: 2, highlighted: [{ row: 1, text: "50" }] });
  },
};

export const job_cancel = {
  async "returns once the job's processes are gone"(server, workspace) {
    const { job_id } = await server.call("job_start", { command: sleeper });
    const pid = await workspace.recordedPid();
    assert.ok(isAlive(pid));

    const job = await server.call("job_cancel", { job_id });
    assertFields(job, { state: "cancelled", processes_left: 0 });
    assert.ok(!isAlive(pid));
  },

  ...refusesUnknownJob("job_cancel"),
};

const commandsOf = (page) => page.jobs.map((job) => job.command);

export const job_list = {
  async "pages from the newest job, and filters by state"(server) {
    for (const command of ["exit 0", "exit 1", "exit 2"]) {
      await server.call("job_start", { command, wait_ms });
    }
    const newest = await server.call("job_list", { limit: 2 });
    assert.deepEqual(commandsOf(newest), ["exit 2", "exit 1"]);
    const oldest = await server.call("job_list", { cursor: newest.next_cursor });
    assert.deepEqual(commandsOf(oldest), ["exit 0"]);
    assert.equal(oldest.next_cursor, undefined);
    assert.deepEqual(commandsOf(await server.call("job_list", { state: "completed" })), ["exit 0"]);
  },

  async "refuses a cursor that it did not issue"(server) {
    await server.failsWith("invalid_argument", "job_list", { cursor: "made up" });
  },
};
