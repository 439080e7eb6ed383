// How long stored things last.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

import { isAlive, until } from "../interop/support/conditions.mjs";
import { age, clocked, margin } from "./support/clock.mjs";
import { day, hour, second, tryTogether } from "./support/time.mjs";

const week = 7 * day;

/** Each call has a new process, which does what has fallen due. */
const call = (rig, tool, ...words) => JSON.parse(rig.attempt("call", "--json", tool, ...words).said);

tryTogether(clocked, [
  {
    limit: "an ended job is kept for 7 days",
    run: ({ rig }) => rig.outlive(week, {
      make: () => `job_id=${call(rig, "job_start", "command=echo kept", "wait_ms=30000").job_id}`,
      within(job) {
        assert.equal(call(rig, "job_list").jobs.length, 1);
        assert.equal(call(rig, "job_output", job).text, "kept\n");
      },
      past: (job) => until("the job has gone", () => call(rig, "job_output", job).error?.class === "not_found"),
    }),
  },
  {
    limit: "a change is kept for 7 days",
    run: ({ rig }) => rig.outlive(week, {
      make: () => `change_id=${call(rig, "fs_write", "path=a", "text=new").changes.change_id}`,
      within: () => assert.deepEqual(call(rig, "fs_changes").changes.map(({ undoable }) => undoable), [true]),
      past(change) {
        assert.deepEqual(call(rig, "fs_changes").changes, []);
        assert.equal(call(rig, "fs_undo", change).error.class, "not_found");
      },
    }),
  },
  {
    limit: "a command that was allowed outside the sandbox runs within an hour",
    run({ rig }) {
      const outside = (command) => call(rig, "shell_run", `command=${command}`, "unsandboxed=true");
      return rig.outlive(hour, {
        make: () => ["exit 3", "exit 4"].forEach((command) => rig.run("allow", "--once", outside(command).error.request_id)),
        within: () => assert.equal(outside("exit 3").exit_code, 3),
        past: () => assert.equal(outside("exit 4").error.class, "denied"),
      });
    },
  },
  {
    limit: "a job's folder with no record is deleted after a day",
    run({ rig }) {
      call(rig, "job_start", "command=true", "wait_ms=30000");
      const strays = Object.entries({ a: day - margin, b: day + second }).map(([letter, ms]) => {
        const folder = join(rig.state, "jobs", `job_${letter.repeat(20)}`);
        mkdirSync(folder);
        age(folder, ms);
        return folder;
      });
      age(join(rig.state, "swept"), day + second);
      call(rig, "job_list");
      assert.deepEqual(strays.map(existsSync), [true, false]);
    },
  },
  {
    limit: "what is unused in /tmp lasts for 7 days, and so does an unused home",
    async run({ rig }) {
      // A file's ctime counts too, and cannot be set. A folder's does not.
      assert.equal(call(rig, "shell_run", "command=mkdir /tmp/young /tmp/old").exit_code, 0);
      const all = join(rig.state, "sandboxes");
      const name = readdirSync(all).find((each) => each.startsWith("sb-"));
      const own = (path) => join(all, name, path);
      const other = join(rig.folder, "other");
      mkdirSync(other);

      /** Another workspace's command does the tidying, so that this one stays unused. */
      function tidyAfter(unusedMs) {
        execFileSync("flock", ["--timeout", "60", own("use"), "true"]);
        age(own("use"), unusedMs);
        age(join(all, "tidied"), day + second);
        assert.equal(call(rig, "shell_run", "command=true", "--root", other).exit_code, 0);
      }

      age(own("tmp/young"), week - margin);
      age(own("tmp/old"), week + second);
      tidyAfter(week - margin);
      await until("the old folder has gone", () => !existsSync(own("tmp/old")));
      assert.deepEqual(["tmp/young", "home"].map(own).map(existsSync), [true, true]);
      tidyAfter(week + second);
      await until("the home has gone", () => !existsSync(own("home")));
    },
  },
  {
    limit: "a job whose keeper and sandbox are killed is credited with 35 s of others' writes",
    async run({ rig }) {
      async function undoAfter(path, silenceMs) {
        rig.write({ [path]: "first\n" });
        const { job_id } = call(rig, "job_start", `command=exec 3<>${path}; echo ready; exec sleep 300`, "until=ready", "wait_ms=30000");
        const keeper = readFileSync(join(rig.state, "jobs", job_id, "started"), "utf8").match(/^pid \d+ (\d+)$/m)[1];
        const both = [keeper, ...readFileSync(`/proc/${keeper}/task/${keeper}/children`, "utf8").match(/\d+/g)].map(Number);
        // Either would finish the record if it saw the other die.
        for (const signal of ["SIGSTOP", "SIGKILL"]) both.toReversed().forEach((pid) => process.kill(pid, signal));
        await until("both have died", () => !both.some(isAlive));
        const [changes, change_id] = [join(rig.state, "changes"), job_id.replace("job", "chg")];
        age(join(changes, readdirSync(changes)[0], change_id, "journal"), silenceMs);
        rig.write({ [path]: "another's\n" });
        const shown = JSON.stringify(call(rig, "fs_changes", `change_id=${change_id}`, "diff=true"));
        const { error } = call(rig, "fs_undo", `change_id=${change_id}`);
        assert.match(shown, error ? /Not shown, since another program/ : /\+another's/);
        return [error?.class, rig.read(path)];
      }
      assert.deepEqual(await undoAfter("early", 30 * second), [undefined, "first\n"]);
      // Times are compared in whole seconds, and a file's lags behind the clock.
      assert.deepEqual(await undoAfter("late", 37 * second), ["conflict", "another's\n"]);
    },
  },
]);
