// What must hold once this release has the old one's state folder, whether or not its keepers still run.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { it } from "node:test";

import { assertFields } from "../interop/support/expect.mjs";
import { project } from "./release.mjs";

/** `now` without the fields that `before` lacks, since a release may add some. */
function narrowed(now, before) {
  if (Array.isArray(now)) return now.map((item, index) => narrowed(item, before?.[index]));
  if (!(now instanceof Object && before instanceof Object)) return now;
  return Object.fromEntries(Object.keys(before).map((key) => [key, narrowed(now[key], before[key])]));
}

/**
 * @param {import("./release.mjs").Release} current
 * @param {string} job_id
 * @param {object} expected Fields of its status, and its `output`.
 */
export function assertEnding(current, job_id, expected) {
  const status = current.call("job_status", { job_id, wait_ms: 30_000 });
  assertFields({ ...status, output: current.call("job_output", { job_id }).text }, expected);
}

/**
 * @param {import("./release.mjs").Release} current
 * @param {object} history From `makeHistory`.
 */
export function testTakeover(current, history) {
  const { ended, live, revisions, approvals, tokens, tasks, answers } = history;

  it("says all that the old release said", () => {
    assert.deepEqual(narrowed(current.survey(history), answers), answers);
  });

  it("lists every job, newest first", () => {
    const listed = current.ask("jobs", "list", "--all").jobs.map(({ job_id }) => job_id);
    assert.deepEqual(listed, Object.values({ ...ended, ...live }).reverse());
  });

  it("has the result of a job that ended while no server ran", () => {
    assertEnding(current, live.unwatched, { state: "failed", exit_code: 5, output: "begun\nended\n" });
  });

  it("runs the queued job once, with its environment", () => {
    assertEnding(current, live.queued, { state: "completed", output: "kept\n" });
    assert.equal(readFileSync(join(project, "ran"), "utf8"), "kept\n");
  });

  it("remembers an idempotency key", () => {
    assert.equal(current.call("job_start", { command: "echo café", name: "greeting", idempotency_key: "once" }).job_id, ended.completed);
  });

  it("runs the approved server, with no new approval", () => {
    assert.equal(current.run("call", "greeter__greet").trim(), "hello");
  });

  it("honours an unused approval, and not a revoked one", () => {
    const approve = (id) => current.ask("mcp", "approve", revisions.validated, "--approval-id", id);
    assert.throws(() => approve(approvals.revoked), { stdout: /revoked/ });
    assert.equal(approve(approvals.unused).state, "approved");
  });

  it("lets a token fetch the answer to a task that was waiting, unless it is revoked", async () => {
    current.run("a2a", "reply", tasks.waiting, "--text", "At last");
    await current.withInbox(async (send) => {
      const fetchWith = (token) => send(token, "GetTask", { id: tasks.waiting });
      const { result } = await (await fetchWith(tokens.active)).json();
      assert.equal(result.artifacts[0].parts[0].text, "At last");
      assert.equal((await fetchWith(tokens.revoked)).status, 401);
    });
  });

  it("carries the audit chain on from the old head", () => {
    const before = answers["audit verify"];
    assert.ok(current.ask("audit", "verify", "--expect-head", before.head).events > before.events);
  });

  it("passes doctor's checks of the store, the catalog and the chain", () => {
    const statuses = Object.fromEntries(current.ask("doctor").checks.map(({ name, status }) => [name, status]));
    assertFields(statuses, { store: "pass", catalog: "pass", audit: "pass", event_log: "pass" });
  });
}
