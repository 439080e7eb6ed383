// How long an outside server's call may take, and an approval may wait.
import assert from "node:assert/strict";
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { admit, executionOn, fixtures } from "../../../../tests/interop/support/catalog.mjs";
import { ClockedRig } from "../../../../tests/limits/support/clock.mjs";
import { day, endsAt, hour, second, tryTogether } from "../../../../tests/limits/support/time.mjs";

function catalog(test) {
  const rig = new ClockedRig(test, executionOn);
  const folder = join(rig.folder, "package");
  cpSync(fixtures, folder, { recursive: true });
  return { rig, folder, source: [folder, "--name", "up", "--run", "--", "upstream.mjs"], checks: rig.checks };
}

/** Starts a server, and the outside one by a call that is answered in time. */
async function warm(rig) {
  const mcp = rig.serve();
  assert.equal((await mcp.call("up__echo", { say: "in time" })).content[0].text, "in time");
  return mcp;
}

/** The kernel's timers do not follow the clock. This keeps a short one set, at which the server sees what is due. */
async function ticking(mcp, job_id) {
  const params = { name: "job_status", arguments: { job_id, wait_ms: 30_000 }, _meta: { progressToken: "tick" } };
  const ended = mcp.request("tools/call", params);
  await mcp.next(({ method }) => method === "notifications/progress");
  return { ended };
}

tryTogether(catalog, [
  {
    limit: "a policy gives a call 10 s",
    async run({ rig, source }) {
      admit(rig.run.bind(rig), rig.folder, source, 'tools."*" = "enabled"');
      const mcp = await warm(rig);
      await endsAt(10 * second, () => mcp.refuses("upstream_failed", /did not answer in 10\.0 s/, "up__wait"));
    },
  },
  {
    limit: "an added server's call goes on as a job after 20 s, for an hour more",
    async run({ rig, folder }) {
      const add = (...words) => rig.attempt("mcp", "add", "--json", ...words, "up", folder, "--", "upstream.mjs");
      const [, hash] = add().said.match(/"hash": ?"(.*?)"/);
      assert.equal(add("--approve", hash).status, 0);
      const mcp = await warm(rig);
      const { content } = await endsAt(20 * second, () => mcp.call("up__wait"));
      const [job_id] = content[0].text.match(/job_\w{20}/);
      let tick;
      await rig.outlive(hour, {
        make: async () => (tick = await ticking(mcp, job_id)),
        async within() {
          await tick.ended;
          assert.equal((await mcp.call("job_status", { job_id })).state, "running");
          tick = await ticking(mcp, job_id);
        },
        async past() {
          await tick.ended;
          const { state, output_tail } = await mcp.call("job_status", { job_id, wait_ms: 30_000 });
          assert.equal(state, "failed");
          assert.match(output_tail, /did not answer in 1 h/);
        },
      });
    },
  },
  {
    limit: "an approval waits 24 hours to be used",
    run({ rig, source }) {
      function approved(name) {
        const manifest = join(rig.folder, "manifest.json");
        writeFileSync(manifest, rig.run("mcp", "manifest", ...source.with(2, name)));
        const id = JSON.parse(rig.run("mcp", "discover", manifest, "--json")).revision_id;
        rig.run("mcp", "validate", id);
        const [, action, hash] = rig.attempt("mcp", "approve", id).said.match(/--action (\S+) .*--hash (\S+)/);
        const approval = rig.run("approval", "issue", "--action", action, "--target", id, "--hash", hash, "--reason", "reviewed");
        return () => rig.attempt("mcp", "approve", id, "--approval-id", approval);
      }
      return rig.outlive(day, {
        make: () => ["early", "late"].map(approved),
        within: ([use]) => assert.equal(use().status, 0),
        past: ([, use]) => assert.match(use().said, /expired/),
      });
    },
  },
]);
