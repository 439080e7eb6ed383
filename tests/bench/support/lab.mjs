import { execFileSync } from "node:child_process";
import { closeSync, existsSync, mkdirSync, mkdtempSync, openSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

import { Client } from "./client.mjs";
import { median } from "./timing.mjs";

const inTests = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
export const thisBuild = resolve(process.env.BULKHEAD ?? inTests("../build/bin/bulkhead"));
const seeder = inTests("../build/tests/tools/seed_jobs");
const filesPeer = inTests("node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");
const commandsPeer = inTests("node_modules/mcp-server-commands/build/index.js");
const codexBuild = process.arch === "x64" ? "x64/vendor/x86_64" : "arm64/vendor/aarch64";
const desktopPeer = inTests("bench/desktop-commander/node_modules/@wonderwhy-er/desktop-commander/dist/index.js");

/** The temporary folder, environment and servers of one benchmark group. */
export class Lab {
  folder = mkdtempSync(join(tmpdir(), "bulkhead-bench-"));
  root = join(this.folder, "root");
  /**
   * The same for everything that is measured. Without SHELL bash has more to do at start-up, which
   * would raise the floor. Without LANG only Bulkhead's bash would load a locale, since it sets one.
   */
  env = {
    PATH: "/usr/bin:/bin",
    SHELL: "/bin/bash",
    LANG: "C.UTF-8",
    HOME: this.folder,
    XDG_CONFIG_HOME: join(this.folder, "config"),
    CODEX_HOME: inTests("../build/codex-home"), // It complains of one in /tmp.
  };
  ripgrep = inTests("../build/ripgrep/bin/rg");
  /** The program itself, which is Rust, without the Node script that starts it. */
  codex = inTests(`node_modules/@openai/codex-linux-${codexBuild}-unknown-linux-musl/bin/codex`);
  #stderr = openSync(join(this.folder, "stderr.log"), "a");
  #clients = [];

  /**
   * @param {string} program
   * @param {import("./turns.mjs").Turns} [turns] With the lab of a build that this one is compared to.
   */
  constructor(program, turns) {
    this.program = program;
    this.turns = turns;
    mkdirSync(this.root);
    mkdirSync(this.env.CODEX_HOME, { recursive: true });
  }

  /**
   * Lets the contenders take turns, so that a change in the machine's speed meets them all.
   * One more round comes first, to warm the caches, and is not counted.
   * @typedef {Record<string, () => number[] | Promise<number[]>>} Contenders Each gives its samples.
   * @param {number} rounds
   * @param {Contenders} measured
   * @param {Contenders} [peers] Floors too. A comparison of two builds leaves them out.
   * @returns {Promise<Record<string, number>>} The median of each.
   */
  async medians(rounds, measured, peers) {
    const contenders = this.turns ? measured : { ...measured, ...peers };
    const entries = Object.entries(contenders).map(([name, turn]) => ({ name, turn, samples: [] }));
    for (let round = 0; round <= rounds; round++) {
      for (const { turn, samples } of entries) {
        await this.turns?.pass();
        const taken = await turn();
        if (round > 0) samples.push(...taken);
      }
    }
    await this.turns?.pass(); // The other's last turn is over before anything is cleared away.
    return Object.fromEntries(entries.map(({ name, samples }) => [name, median(samples)]));
  }

  /**
   * Starts Bulkhead with its default settings, so with the event log on.
   * @param {string} [state] Servers that are given different names share no jobs.
   * @param {string[]} [flags]
   */
  bulkhead(state = "state", flags = []) {
    return this.#connect([this.program, "serve", "--state-dir", join(this.folder, state), ...flags]);
  }

  /**
   * The flags of a server with no sandbox, whose commands know their keeper's pid. 0.2.0 takes them too.
   * @param {string} [settings] More of them.
   */
  unconfined(settings = "") {
    const file = join(this.folder, "unconfined.toml");
    writeFileSync(file, `sandbox.enabled = false\n${settings}`);
    return ["--config", file];
  }

  /**
   * Stores finished jobs without running them.
   * @param {string} state
   * @param {number} count
   * @param {string} [tenant] A host's. Otherwise they are the root's own.
   */
  seedJobs(state, count, tenant) {
    execFileSync(seeder, [join(this.folder, state), this.root, `${count}`, ...(tenant ? [tenant] : [])]);
  }

  /**
   * Runs a subcommand on the default state, and returns what it printed.
   * @param {string[]} words
   * @param {string[]} flags
   */
  run(words, flags) {
    const all = [...words.slice(0, 2), "--state-dir", join(this.folder, "state"), ...flags, ...words.slice(2)];
    return execFileSync(this.program, all, { env: this.env, encoding: "utf8", stdio: "pipe" });
  }

  /** @param {string} script */
  nodeServer(script) {
    return this.#connect([process.execPath, script]);
  }

  serverFilesystem() {
    return this.#connect([process.execPath, filesPeer, this.root]);
  }

  mcpServerCommands() {
    return this.#connect([process.execPath, commandsPeer]);
  }

  desktopCommander() {
    return this.#startApart([process.execPath, desktopPeer, "--no-onboarding"]).connect();
  }

  /** It speaks JSON-RPC, but not MCP. */
  async codexServer() {
    const client = this.#startApart([this.codex, "app-server"]);
    await client.request("initialize", { clientInfo: { name: "bulkhead-bench", version: "1" } });
    return client;
  }

  /** @param {object} result What it answers every request with. */
  cannedServer(result) {
    const file = join(this.folder, "canned.json");
    writeFileSync(file, JSON.stringify(result));
    return this.#start([this.compile("canned_server"), file]);
  }

  /** @param {string} name Of a C program in this folder. */
  compile(name) {
    const program = join(this.folder, name);
    if (!existsSync(program)) execFileSync("cc", ["-O2", "-o", program, inTests(`bench/support/${name}.c`)]);
    return program;
  }

  /** @param {{close: () => unknown}} client */
  closeWithIt(client) {
    this.#clients.push(client);
  }

  async close() {
    await Promise.all(this.#clients.map((client) => client.close()));
    closeSync(this.#stderr);
    rmSync(this.folder, { recursive: true, maxRetries: 5 });
  }

  #connect(argv) {
    return this.#start(argv).connect();
  }

  /** A peer that calls home gets no network. What it starts ends with it. */
  #startApart(argv) {
    const apart = ["unshare", "--map-current-user", "--net", "--pid", "--kill-child"];
    return this.#start([...apart, ...argv], "SIGKILL"); // `unshare` ignores SIGTERM.
  }

  #start(argv, endingSignal) {
    const client = new Client(argv, { cwd: this.root, env: this.env, stderr: this.#stderr, endingSignal });
    this.closeWithIt(client);
    return client;
  }
}
