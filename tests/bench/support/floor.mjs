import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

/** For a peer that may call home: a network namespace with loopback alone. */
export const offline = ["unshare", "-Urn", "sh", "-ec", 'PATH=$PATH:/usr/sbin ip link set lo up; exec "$0" "$@"'];

/**
 * Starts a timer of bare `posix_spawn` and `waitpid`: the least that running a program can cost.
 * It stays for all rounds, because after each fork Node takes a fault on every page that it writes,
 * and the next contender would pay for that.
 * @param {import("./lab.mjs").Lab} lab
 * @param {string[]} argv
 * @param {string[]} [wrapper] What the timer itself runs under.
 * @returns {(count: number) => Promise<number[]>} Gives the milliseconds of each run.
 */
export function startSpawnTimer(lab, argv, wrapper = []) {
  const [first, ...rest] = [...wrapper, lab.compile("time_spawn"), ...argv];
  const timer = spawn(first, rest, { cwd: lab.root, env: lab.env, stdio: ["pipe", "pipe", "inherit"] });
  lab.closeWithIt({ close: () => timer.kill() });
  const answers = createInterface({ input: timer.stdout })[Symbol.asyncIterator]();
  return async (count) => {
    timer.stdin.write(`${count}\n`);
    const { value, done } = await answers.next();
    assert.ok(!done, `${argv[0]} could not be timed`);
    return value.trim().split(" ").map(Number);
  };
}
