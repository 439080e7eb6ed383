// A root and a state folder on ext4 disks that can lose all that has not been synced.
import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

import { until } from "../interop/support/conditions.mjs";

export const program = process.env.BULKHEAD ?? fileURLToPath(new URL("../../build/bin/bulkhead", import.meta.url));

/** EXT4_IOC_SHUTDOWN, with the flag for writing nothing more: neither data nor the journal. */
const shutDown = "import fcntl, os, struct, sys\nfor path in sys.argv[1:]: fcntl.ioctl(os.open(path, 0), 0x8004587D, struct.pack('I', 2))";

export class Machine {
  folder = mkdtempSync(join(tmpdir(), "bulkhead-power-"));
  #disks;

  /**
   * @param {import("node:test").TestContext} test
   * @param {1 | 2} disks With two, a sync of one side does nothing for the other.
   */
  constructor(test, disks) {
    this.#disks = ["first", "second"].slice(0, disks).map((name) => join(this.folder, name));
    for (const disk of this.#disks) {
      mkdirSync(disk);
      execFileSync("mkfs.ext4", ["-q", `${disk}.img`, "256M"]);
    }
    this.#mount();
    this.root = join(this.#disks[0], "root");
    this.state = join(this.#disks.at(-1), "state");
    mkdirSync(this.root);
    // Keepers inherit only PATH, so that is how the processes of this machine are found.
    this.env = { HOME: this.folder, PATH: `/usr/bin:/bin:${this.folder}/mark` };
    test.after(async () => {
      await this.#stop();
      rmSync(this.folder, { recursive: true });
    });
  }

  /** Nothing is written out unless a program asks. */
  #mount() {
    for (const disk of this.#disks) execFileSync("mount", ["-o", "loop,commit=600,noauto_da_alloc", `${disk}.img`, disk]);
  }

  async #stop() {
    const isOurs = (pid) => {
      try {
        return readFileSync(`/proc/${pid}/environ`, "utf8").includes(`${this.folder}/mark`);
      } catch {
        return false;
      }
    };
    const killAll = () => readdirSync("/proc").filter(isOurs).map((pid) => spawnSync("kill", ["-KILL", pid])).length;
    await until("its processes are gone", () => killAll() === 0);
    for (const disk of this.#disks) await until("the disk is free", () => spawnSync("umount", [disk]).status === 0);
    // Another mount namespace may hold a disk for a moment more.
    await until("no device has its disks", () => !execFileSync("losetup", ["-a"], { encoding: "utf8" }).includes(this.folder));
  }

  async losePower() {
    execFileSync("python3", ["-c", shutDown, ...this.#disks]);
    await this.#stop();
    this.#mount();
  }

  /** As the person, whose files are then safely on the disk. */
  shell(script) {
    return execFileSync("bash", ["-ec", `${script}; sync -f .`], { cwd: this.root, encoding: "utf8" });
  }

  /** Every entry's mode, and its bytes or target. */
  tree() {
    const script = "find . -printf '%p %M %l\\n' | sort; find . -type f -exec sha1sum {} + | sort";
    return execFileSync("bash", ["-c", script], { cwd: this.root, encoding: "utf8" });
  }

  /** @param {string[]} wrapper */
  bulkhead(words, wrapper = []) {
    const [first, ...rest] = [...wrapper, program, ...words, "--state-dir", this.state, "--json"];
    const { stdout } = spawnSync(first, rest, { cwd: this.root, env: this.env, encoding: "utf8" });
    return stdout ? JSON.parse(stdout) : undefined;
  }

  call(tool, given = {}) {
    return this.bulkhead(["call", tool, ...Object.entries(given).map(([name, value]) => `${name}=${value}`)]);
  }
}
