// What has been reported survives a power cut, which discards every write that was not synced.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, it } from "node:test";

import { Machine, program } from "./machine.mjs";

const crashAt = join(dirname(program), "../tests/tools/crash_at");
const files = "mkdir -p d/e; seq 5 > d/e/f; seq 9 > a; seq 7 > b; head -c 5M /dev/urandom > big";
const damage = "rm -r d; mv a t; mv b a; mv t b; echo x >> b; echo gone > big; mkdir n; echo 1 > n/g";

it("the cut does discard what was not synced", async (test) => {
  const machine = new Machine(test, 1);
  machine.shell("echo safe > synced");
  writeFileSync(join(machine.root, "unsynced"), "lost");
  await machine.losePower();
  assert.equal(machine.shell("ls; cat synced"), "synced\nsafe\n");
});

for (const disks of [1, 2]) {
  describe(`with the root and the state folder on ${disks === 1 ? "one disk" : "two disks"}`, () => {
    for (const [what, many] of [["a few files", 0], ["many", 200]]) {
      it(`a reported change to ${what} is undone after a cut, and stays undone after the next`, async (test) => {
        const machine = new Machine(test, disks);
        machine.shell(`${files}; mkdir m; for n in $(seq ${many}); do seq $n > m/$n; done`);
        const before = machine.tree();
        // Only the root's side is synced by the command, so that the damage is sure to be there.
        const command = `${damage}; for f in $(ls m); do echo new > m/$f; done; sync . a b big n n/g m $(find m -type f)`;
        const { changes } = machine.call("shell_run", { command });
        await machine.losePower();
        assert.notEqual(machine.tree(), before);
        assert.equal(machine.call("fs_undo", { change_id: changes.change_id }).error, undefined);
        await machine.losePower();
        assert.equal(machine.tree(), before);
        assert.equal(machine.call("fs_changes").changes.length, 2);
      });
    }

    it("a file tool's change is there after a cut, and is undone", async (test) => {
      const machine = new Machine(test, disks);
      machine.shell(files);
      const before = machine.tree();
      const { changes } = machine.call("fs_write", { path: "a", text: "new" });
      await machine.losePower();
      assert.equal(machine.shell("cat a"), "new");
      machine.call("fs_undo", { change_id: changes.change_id });
      assert.equal(machine.tree(), before);
    });

    it("an undo that loses power at any step is whole or not begun", async (test) => {
      const machine = new Machine(test, disks);
      machine.shell(files);
      const before = machine.tree();
      const { changes } = machine.call("shell_run", { command: damage });
      machine.shell("true");
      const after = machine.tree();
      const note = join(machine.folder, "crashed");
      let step = 0;
      do {
        rmSync(note, { force: true });
        machine.bulkhead(["undo", changes.change_id], [crashAt, "server", `${(step += 2)}`, note]);
        // Any program's sync commits the names that have changed, though not their files' bytes.
        if (step % 4 === 0) execFileSync("bash", ["-c", "touch ../other; sync ../other"], { cwd: machine.root });
        await machine.losePower();
        machine.call("fs_stat", { path: "." });
      } while (machine.tree() === after && existsSync(note));
      assert.equal(machine.tree(), before, `at step ${step}`);
      assert.ok(step > 40, `it ended at step ${step}`);
    });
  });
}

it("jobs keep their records and output through a cut, and none runs twice", async (test) => {
  const machine = new Machine(test, 2);
  machine.shell(files);
  const before = machine.tree();
  const runs = join(machine.folder, "runs");
  const ended = machine.call("job_start", { command: "seq 1000; rm -r d; sync .; exit 7", wait_ms: 20_000 });
  const running = machine.bulkhead(["call", "job_start", `command=echo ran >> ${runs}; echo ready; sleep 600`, "until=ready", "--no-sandbox"]);
  await machine.losePower();

  const again = machine.call("job_status", { job_id: ended.job_id });
  assert.deepEqual([again.state, again.exit_code, again.changes], ["failed", 7, ended.changes]);
  assert.equal(machine.call("job_output", { job_id: ended.job_id, offset: 0 }).text, machine.shell("seq 1000"));
  assert.equal(machine.call("job_status", { job_id: running.job_id, wait_ms: 20_000 }).state, "lost");
  assert.equal(readFileSync(runs, "utf8"), "ran\n");
  machine.call("fs_undo", { change_id: ended.changes.change_id });
  assert.equal(machine.tree(), before);
});
