// This release takes over from a build of the old one, whose keepers are still running.
import assert from "node:assert/strict";
import { readFileSync, readlinkSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { it } from "node:test";

import { makeHistory } from "./history.mjs";
import { project, Release, state } from "./release.mjs";
import { assertEnding, testTakeover } from "./takeover.mjs";

const current = new Release("BULKHEAD");
const old = new Release("OLD_BULKHEAD");
const history = await makeHistory(old);
const { running, interactive, endless } = history.live;

testTakeover(current, history);

it("finds the other jobs running under the old keeper", () => {
  const oldKeeper = realpathSync(join(process.env.OLD_BULKHEAD, "../../libexec/bulkhead/bulkhead-keeper"));
  for (const job_id of [running, interactive, endless]) {
    assert.equal(current.call("job_status", { job_id }).state, "running");
    const [, pid] = readFileSync(join(state, "jobs", job_id, "started"), "utf8").match(/^pid \d+ (\d+)$/m);
    assert.equal(readlinkSync(`/proc/${pid}/exe`), oldKeeper);
  }
});

it("follows one to its end", () => {
  writeFileSync(join(project, "go"), "");
  assertEnding(current, running, { state: "failed", exit_code: 4, output: "begun\nended\n" });
});

it("types into one's terminal, but not from a sandbox", () => {
  assert.throws(() => current.call("job_input", { job_id: interactive, text: "Bob\n" }), { stdout: /outside the sandbox/ });
  assert.equal(current.ask("call", "job_input", `job_id=${interactive}`, "text=Ann\n", "until=hello", "--no-sandbox").matched, true);
  assertEnding(current, interactive, { state: "completed", output: "begun\nAnn\nhello, Ann\n" });
});

it("cancels one", () => {
  current.call("job_cancel", { job_id: endless });
  assertEnding(current, endless, { state: "cancelled", processes_left: 0, output: "begun\n" });
});

it("takes over the jobs and the /tmp that the old release kept apart for its sandbox", () => {
  const start = (...words) => old.ask("call", "job_start", "--sandbox", ...words).job_id;
  const ended = start("command=echo kept > /tmp/note", "wait_ms=30000", "idempotency_key=apart");
  const asking = start('command=echo begun; read -r name; echo "hello, $name"', "interactive=true", "until=begun");

  assert.deepEqual(current.call("job_list", { limit: 2 }).jobs.map(({ job_id }) => job_id), [asking, ended]);
  assert.equal(current.call("job_start", { command: "echo kept > /tmp/note", idempotency_key: "apart" }).job_id, ended);
  assert.equal(current.call("job_input", { job_id: asking, text: "Ann\n", until: "hello" }).matched, true);
  assert.equal(current.call("shell_run", { command: "cat /tmp/note" }).stdout, "kept\n");
});
