// How long fs_move may copy between file systems.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";

import { until } from "../interop/support/conditions.mjs";
import { Peer } from "./support/peer.mjs";
import { Rig } from "./support/rig.mjs";
import { second, tryTogether } from "./support/time.mjs";

/** By a lease, the kernel stops that process as it opens the file. */
const trap = `import fcntl, signal, sys
file = open(sys.argv[1]); fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
fcntl.fcntl(file, fcntl.F_SETOWN, int(sys.argv[2])); fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGSTOP)
print(flush=True); sys.stdin.read()`;

function withTwoFileSystems(test) {
  const rig = new Rig(test, "changes.enabled = false"); // Keeping a copy would open the file first.
  const far = mkdtempSync("/dev/shm/bulkhead-");
  test.after(() => rmSync(far, { recursive: true }));
  rig.write({ "folder/file": "kept" });
  const server = rig.start(["serve", "--root", rig.root, "--root", far]);
  const mcp = new Peer(server.stdout, server.stdin);
  const moveStalledFor = async (ms) => {
    const holder = spawn("python3", ["-c", trap, join(rig.root, "folder/file"), server.pid], { stdio: ["pipe", "pipe", "inherit"] });
    rig.endings.unshift(() => holder.kill());
    await once(holder.stdout, "data");
    const moved = mcp.attempt("fs_move", { path: "folder", to: join(far, "folder") });
    await until("the copy has begun", () => /^State:\s+T/m.test(readFileSync(`/proc/${server.pid}/status`, "utf8")));
    holder.stdin.end();
    await Promise.all([once(holder, "exit"), setTimeout(ms)]);
    server.kill("SIGCONT");
    return moved;
  };
  return { rig, far, moveStalledFor, checks: rig.checks };
}

tryTogether(withTwoFileSystems, [
  {
    limit: "a move may copy for some seconds",
    async run({ rig, far, moveStalledFor }) {
      assert.equal((await moveStalledFor(3 * second)).error, undefined);
      assert.deepEqual([readdirSync(rig.root), readFileSync(join(far, "folder/file"), "utf8")], [[], "kept"]);
    },
  },
  {
    limit: "a move gives up after 10 s, and leaves all as it was",
    async run({ rig, far, moveStalledFor }) {
      const { error } = await moveStalledFor(10 * second);
      assert.equal(error.class, "tool_timeout");
      assert.match(error.message, /Nothing was moved.*job_start/);
      assert.deepEqual([rig.read("folder/file"), readdirSync(far)], ["kept", []]);
    },
  },
]);
