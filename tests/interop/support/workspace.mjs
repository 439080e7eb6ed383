import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { outerPid, until } from "./conditions.mjs";
import { Host, program } from "./host.mjs";
import { Server } from "./server.mjs";

/** A command that holds until `Workspace.openGate`. It fails if the workspace is removed first. */
export const awaitGate = 'until [ -e gate ]; do [ -d "$PWD" ] || exit 1; sleep 0.02; done';

/** A command that lasts until it is killed, with a child for `Workspace.recordedPid` to find. */
export const sleeper = "sleep 300 & echo $! >pid.new && mv pid.new pid; wait";

/** A root, a state folder and a home that belong to one test, and the servers started on them. */
export class Workspace {
  #folder = mkdtempSync(join(tmpdir(), "bulkhead-interop-"));
  #kind;
  /** @type {Server[]} */
  servers = [];
  root = join(this.#folder, "root");
  stateDir = join(this.#folder, "state");
  /** For the next server. */
  settings = "";
  /** False where `settings` turn the sandbox off. */
  isSandboxed = true;
  /** Keeps the developer's settings, Bulkhead's and git's alike, out of the test. */
  env = {
    PATH: process.env.PATH,
    HOME: this.#folder,
    XDG_CONFIG_HOME: join(this.#folder, "config"),
    GIT_CONFIG_NOSYSTEM: "1",
  };

  /**
   * @param {import("./clients.mjs").ClientKind} kind
   * @param {boolean} [isHosted] It is a tenant of a host.
   */
  constructor(kind, isHosted = false) {
    this.isHosted = isHosted;
    this.#kind = kind;
    mkdirSync(this.root);
  }

  async serve() {
    const server = await (this.isHosted ? this.#overHttp() : this.#onStdio());
    this.servers.push(server);
    return server;
  }

  /**
   * Runs a subcommand, and returns what it printed.
   * @param {...string} words
   */
  run(...words) {
    return execFileSync(program, [...words, ...this.#flags()], { env: this.env, encoding: "utf8", stdio: "pipe" });
  }

  #flags() {
    const config = join(this.#folder, "config.toml");
    writeFileSync(`${config}.new`, this.settings);
    renameSync(`${config}.new`, config); // Another server may be reading it.
    return ["--root", this.root, "--config", config, "--state-dir", this.stateDir];
  }

  #onStdio() {
    const args = ["serve", ...this.#flags()];
    return Server.start(this.#kind, this.#kind.newTransport({ command: program, args, env: this.env, stderr: "ignore" }));
  }

  async #overHttp() {
    writeFileSync(join(this.#folder, "config.toml"), `${this.settings}\n[tenants.ann]\nroots = ["root"]`);
    const host = await Host.start(this.#folder, { env: this.env });
    const requestInit = { headers: { Authorization: `Bearer ${host.tokenOf("ann")}` } };
    return Server.start(this.#kind, this.#kind.newHttpTransport(new URL(host.urlOf("ann")), { requestInit }), host);
  }

  /** @param {Record<string, string>} files Text by name. */
  write(files) {
    for (const [name, text] of Object.entries(files)) writeFileSync(join(this.root, name), text);
  }

  /** @param {string} name */
  has(name) {
    return existsSync(join(this.root, name));
  }

  openGate() {
    this.write({ gate: "" });
  }

  /** Waits for a command to put a process id in the file `pid`. */
  async recordedPid() {
    await until("the command has recorded a pid", () => this.has("pid"));
    const pid = Number(readFileSync(join(this.root, "pid"), "utf8"));
    return this.isSandboxed ? until("its process is found", () => outerPid(pid, this.root)) : pid;
  }

  async remove() {
    try {
      // Jobs outlive servers, and the test may have killed its own.
      const server = await this.serve();
      const { jobs } = await server.call("job_list", { limit: 100 });
      await Promise.all(jobs.map(({ job_id }) => server.call("job_cancel", { job_id })));
    } finally {
      await Promise.all(this.servers.map((server) => server.close()));
      rmSync(this.#folder, { recursive: true, maxRetries: 5 });
    }
  }
}
