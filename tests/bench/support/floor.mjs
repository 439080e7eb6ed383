import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

const source = fileURLToPath(new URL("time_spawn.c", import.meta.url));

/**
 * Starts a timer of bare `posix_spawn` and `waitpid`: the least that running a program can cost.
 * It stays for all rounds, because after each fork Node takes a fault on every page that it writes,
 * and the next contender would pay for that.
 * @param {import("./lab.mjs").Lab} lab
 * @param {string[]} argv
 * @returns {(count: number) => Promise<number[]>} Gives the milliseconds of each run.
 */
export function startSpawnTimer(lab, argv) {
  const program = join(lab.folder, "time_spawn");
  execFileSync("cc", ["-O2", "-o", program, source]);
  const timer = spawn(program, argv, { cwd: lab.root, env: lab.env, stdio: ["pipe", "pipe", "inherit"] });
  lab.closeWithIt({ close: () => timer.kill() });
  const answers = createInterface({ input: timer.stdout })[Symbol.asyncIterator]();
  return async (count) => {
    timer.stdin.write(`${count}\n`);
    const { value, done } = await answers.next();
    assert.ok(!done, `${argv[0]} could not be timed`);
    return value.trim().split(" ").map(Number);
  };
}
