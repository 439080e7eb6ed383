import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { linkSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

import { Desk } from "../../interop/support/desk.mjs";
import { program } from "../../interop/support/host.mjs";
import { Peer } from "./peer.mjs";
import { MiB } from "./rows.mjs";

/** Stops a runaway before it hurts the machine. A cap on address space would count LMDB's map. */
export const capped = ["prlimit", `--data=${2048 * MiB}`];

/** Threads' stacks count against the cap, so it is loose. This is the bound on what was really used. */
const mostResidentBytes = 400 * MiB;

/** A synchronous call would keep the row's own timeout from firing. */
const patience = { timeout: 60_000, killSignal: "SIGKILL" };

/** @param {number} pid */
export function assertModestMemory(pid) {
  const peak = readFileSync(`/proc/${pid}/status`, "utf8").match(/^VmHWM:\s+(\d+)/m)?.[1] * 1024;
  assert.ok(peak < mostResidentBytes, `the server's memory peaked at ${Math.round(peak / MiB)} MiB`);
}

/** A desk with a home of its own, whose programs run under the cap on memory. */
export class Rig extends Desk {
  env = { PATH: process.env.PATH, HOME: join(this.folder, "home"), GIT_CONFIG_NOSYSTEM: "1" };

  /** @type {(() => unknown)[]} Each shows that a server has come through the row. */
  checks = [];

  constructor(test, settings) {
    super(test, settings);
    mkdirSync(this.env.HOME);
  }

  #invocation(words, options) {
    const all = words.toSpliced(words.includes("--") ? words.indexOf("--") : words.length, 0, ...this.flags);
    return [capped[0], [...capped.slice(1), program, ...all], { cwd: this.root, env: this.env, encoding: "utf8", maxBuffer: 64 * MiB, ...options }];
  }

  /** Runs a subcommand that must succeed, and returns what it printed. */
  run(...words) {
    return execFileSync(...this.#invocation(words, { stdio: "pipe", ...patience })).trim();
  }

  /** Runs a subcommand that may fail. */
  attempt(...words) {
    const { status, stdout, stderr } = spawnSync(...this.#invocation(words, patience));
    return { status, said: stdout + stderr };
  }

  /** Starts a subcommand that must still be running, and small, at the row's end. */
  start(words, stderr = "ignore") {
    const child = spawn(...this.#invocation(words, { stdio: ["pipe", "pipe", stderr] }));
    const ended = once(child, "exit");
    this.checks.push(() => assertModestMemory(child.pid));
    this.endings.push(() => child.kill("SIGKILL") && ended, () => this.cancelJobs());
    return child;
  }

  /** Starts an MCP server on stdio. */
  serve(words = ["serve"]) {
    const { stdout, stdin } = this.start(words);
    const peer = new Peer(stdout, stdin);
    this.checks.push(async () => assert.ok((await peer.request("tools/list")).result.tools.length > 0));
    return peer;
  }

  /** Jobs outlive their server. The newest go first, so that no queued one gets a turn. */
  cancelJobs() {
    for (const { job_id, ended_at, processes_left } of JSON.parse(this.run("jobs", "list", "--all", "--json")).jobs) {
      if (!ended_at || processes_left) this.attempt("jobs", "cancel", job_id);
    }
  }

  /** @param {Record<string, string | Buffer>} files Contents by path in the root. */
  write(files) {
    for (const [path, contents] of Object.entries(files)) {
      mkdirSync(dirname(join(this.root, path)), { recursive: true });
      writeFileSync(join(this.root, path), contents);
    }
  }

  /** Gives a file of the root more names, which is much quicker than making files. */
  link(path, names) {
    for (const folder of new Set(names.map(dirname))) mkdirSync(join(this.root, folder), { recursive: true });
    for (const name of names) linkSync(join(this.root, path), join(this.root, name));
  }

  /** @param {string} path In the root. */
  read(path) {
    return readFileSync(join(this.root, path), "utf8");
  }

  /** Prepares the root with a script that no server sees. */
  bash(script) {
    execFileSync("bash", ["-ec", script], { cwd: this.root, env: this.env, ...patience });
  }
}

/**
 * What most rows are given: a rig, and `bulkhead serve` on it.
 * @param {import("node:test").TestContext} test
 * @param {string} [settings]
 */
export function served(test, settings) {
  const rig = new Rig(test, settings);
  return { rig, checks: rig.checks, mcp: rig.serve() };
}
