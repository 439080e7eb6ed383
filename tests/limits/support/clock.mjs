// Limits that are too long to wait for.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { renameSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { Rig } from "./rig.mjs";
import { second } from "./time.mjs";

// Without a wrapper's shared memory, each program would make its own and leave it in /dev/shm.
const wrapper = spawn("faketime", ["-m", "-f", "+0", "sh", "-c", 'echo "$LD_PRELOAD,$FAKETIME_SHARED"; read _'], { stdio: ["pipe", "pipe", "ignore"] });
const [LD_PRELOAD, FAKETIME_SHARED] = `${await once(wrapper.stdout, "data")}`.trim().split(",");
for (const handle of [wrapper, wrapper.stdin, wrapper.stdout]) handle.unref();

/** The clock runs on after it is set, so a step inside a limit needs this much room. */
export const margin = 30 * second;

/** A rig whose programs have a clock that can be put forward. Keepers are static, so theirs stays true. */
export class ClockedRig extends Rig {
  #file = join(this.folder, "clock");
  #aheadMs = 0;

  constructor(test, settings) {
    super(test, settings);
    this.#setClock(Date.now());
    Object.assign(this.env, { LD_PRELOAD, FAKETIME_SHARED, FAKETIME_TIMESTAMP_FILE: this.#file, FAKETIME_NO_CACHE: "1", NO_FAKE_STAT: "1" });
  }

  #setClock(time) {
    this.#aheadMs = Math.max(this.#aheadMs, time - Date.now());
    writeFileSync(`${this.#file}.new`, `+${this.#aheadMs / second}\n`);
    renameSync(`${this.#file}.new`, this.#file);
  }

  /** Gives what `make` returns to `within` just before its life is over, and to `past` just after. */
  async outlive(lifeMs, { make, within, past }) {
    const before = Date.now() + this.#aheadMs;
    const made = await make();
    const after = Date.now() + this.#aheadMs;
    this.#setClock(before + lifeMs - margin);
    await within(made);
    this.#setClock(after + lifeMs + second);
    await past(made);
  }
}

/** What rows are given that start their own programs. */
export function clocked(test, settings) {
  const rig = new ClockedRig(test, settings);
  return { rig, checks: rig.checks };
}

/** Makes it look as if a file was last touched that long ago. */
export function age(path, ms) {
  const then = new Date(Date.now() - ms);
  utimesSync(path, then, then);
}
