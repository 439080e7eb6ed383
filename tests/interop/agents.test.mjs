// What the model receives in Codex, Gemini CLI and opencode, each set up by `client-config`.
// A client is slow to start, so it runs once and makes all the calls.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { fileURLToPath } from "node:url";

import { agents } from "./agents/agents.mjs";
import { Desk } from "./support/desk.mjs";
import { assertFields } from "./support/expect.mjs";
import { program } from "./support/host.mjs";
import { awaitGate } from "./support/workspace.mjs";

const secret = (process.env.CI_DEPLOY_TOKEN = randomUUID());
const settings = 'shell.secret_env.DEPLOY = "env:CI_DEPLOY_TOKEN"';

/** Replies repeat a command, so what one prints is never spelt out in it. */
const calls = {
  failedJob: { tool: "job_start", args: { command: "echo boom; exit 1", wait_ms: 5000 } },
  failedBuild: { tool: "job_start", args: { command: "echo error $((6 * 7)) >&2; exit 1", wait_ms: 30_000 } },
  timedOut: { tool: "shell_run", args: { command: "echo step $((6 * 7)); sleep 300", timeout_ms: 3000 } },
  image: { tool: "fs_read", args: { path: "picture.png" } },
  ordered: { tool: "shell_run", args: { command: "echo sum $((6 * 7))", wait_for_previous: true } },
  secret: { tool: "shell_run", args: { command: 'printf %s "$DEPLOY" >received; echo "it is $DEPLOY."' } },
  job: { tool: "job_start", args: { command: `${awaitGate}; echo job` } },
  terminal: { tool: "job_start", args: { command: `${awaitGate}; echo terminal`, interactive: true } },
  detached: { tool: "shell_run", args: { command: `${awaitGate}; echo detached`, timeout_ms: 200, on_timeout: "detach" } },
};

/** Returns what `client-config` advised, the tools that the model was offered, and its results by the names in `calls`. */
function converse(agent, desk) {
  const options = { cwd: desk.root, encoding: "utf8", env: { PATH: process.env.PATH, HOME: desk.folder, TMPDIR: desk.folder } };
  const { status, stdout: entry, stderr: advice } = spawnSync(program, ["client-config", agent.name, ...desk.flags], options);
  assert.equal(status, 0, advice);
  const offline = ["-Urn", "sh", "-ec", 'PATH=$PATH:/usr/sbin ip link set lo up; exec "$0" "$@"'];
  const printed = execFileSync("unshare", [...offline, process.execPath, fileURLToPath(new URL("agents/converse.mjs", import.meta.url))], {
    ...options,
    env: { ...options.env, CI_DEPLOY_TOKEN: secret },
    input: JSON.stringify({ name: agent.name, entry, calls: Object.values(calls) }),
    stdio: "pipe",
  });
  const { tools, results } = JSON.parse(printed);
  return { advice, tools, results: Object.fromEntries(Object.keys(calls).map((name, index) => [name, results[index]])) };
}

for (const agent of agents) {
  describe(agent.name, () => {
    const desk = new Desk({ after }, settings);
    const picture = join(desk.root, calls.image.args.path);
    let advice, tools, results;

    before(() => {
      execFileSync("ffmpeg", ["-v", "error", "-f", "lavfi", "-i", "testsrc=size=64x48", "-frames:v", "1", picture]);
      ({ advice, tools, results } = converse(agent, desk));
    });

    it("offers every tool, with only what client-config advises for a headless run", () => {
      const input = '{"jsonrpc":"2.0","id":1,"method":"tools/list"}\n';
      const listed = JSON.parse(execFileSync(program, ["serve", ...desk.flags], { cwd: desk.root, input, stdio: "pipe" })).result.tools;
      assert.deepEqual(tools.toSorted(), listed.map(({ name }) => name).toSorted());
      for (const needed of agent.headless) assert.ok(advice.includes(needed), advice);
    });

    it("shows a failed job's output", () => {
      assert.match(results.failedJob.text, /(?<!echo )boom/);
      assert.match(results.failedBuild.text, /error 42/);
    });

    it("shows an error's remedy, and the output so far", () => {
      assert.match(results.timedOut.text, /job_start/);
      assert.match(results.timedOut.text, /step 42/);
    });

    it("shows an image", () => {
      assert.deepEqual(results.image.images, [`data:image/png;base64,${readFileSync(picture, "base64")}`]);
    });

    it("makes a call that has Gemini's wait_for_previous", () => {
      assert.match(results.ordered.text, /sum 42/);
    });

    it("gives a command an env: secret", () => {
      assert.equal(readFileSync(join(desk.root, "received"), "utf8"), secret);
    });

    it("shows the secret as [redacted]", () => {
      assert.match(results.secret.text, /it is \[redacted\]\./);
      assert.ok(!JSON.stringify(results).includes(secret));
    });

    it("leaves jobs running when it quits", () => {
      const ids = ["job", "terminal", "detached"].map((name) => [name, results[name].text.match(/job_[a-z0-9]{10,}/)[0]]);
      const call = (tool, id, ...more) => JSON.parse(desk.run("call", tool, `job_id=${id}`, ...more, "--json"));
      for (const [name, id] of ids) assert.equal(call("job_status", id).state, "running", name);
      desk.run("call", "fs_write", "path=gate", "text=open");
      for (const [name, id] of ids) {
        assertFields(call("job_status", id, "wait_ms=30000"), { state: "completed", exit_code: 0 });
        assert.equal(call("job_output", id).text.trim(), name);
      }
    });
  });
}
