import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { program } from "./host.mjs";

/** A root, settings and a state folder that last for one test, and the operator's command line on them. */
export class Desk {
  folder = mkdtempSync(join(tmpdir(), "bulkhead-interop-"));
  root = join(this.folder, "root");
  state = join(this.folder, "state");
  flags = ["--config", join(this.folder, "config.toml"), "--state-dir", this.state];

  /** @type {(() => unknown)[]} Run before the folder is removed. */
  endings = [];

  /**
   * @param {import("node:test").TestContext} test
   * @param {string} [settings]
   */
  constructor(test, settings = "") {
    mkdirSync(this.root);
    writeFileSync(this.flags[1], settings);
    test.after(async () => {
      for (const end of this.endings) await end();
      rmSync(this.folder, { recursive: true, maxRetries: 5 });
    });
  }

  /** @param {...string} words */
  run(...words) {
    return execFileSync(program, [...words, ...this.flags], { cwd: this.root, encoding: "utf8", stdio: "pipe" }).trim();
  }
}
