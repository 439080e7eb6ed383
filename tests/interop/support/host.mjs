import { execFileSync, spawn } from "node:child_process";
import { closeSync, mkdirSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

import { until } from "./conditions.mjs";

const built = fileURLToPath(new URL("../../../build/bin/bulkhead", import.meta.url));
export const program = resolve(process.env.BULKHEAD ?? built);

/**
 * A host refuses to be root. This makes it another user in name, who still owns the test's files.
 * Anyone else's is kept from their subordinate ids, whose files a test could not remove.
 */
const isRoot = process.getuid() === 0;
const asOrdinaryUser = isRoot ? ["unshare", "--map-user=1000", "--map-group=1000"] : ["setpriv", "--no-new-privs"];

/** One `bulkhead host` process on `config.toml` and `state` in a folder. */
export class Host {
  static #started = 0;
  #folder;
  #program;
  #child;
  #ended;
  #log;
  #tokens = new Map();
  /** @type {string} */
  origin;
  /** @type {number} */
  startMs;
  /** @type {object} Its `server_start` event. */
  started;

  /**
   * @param {string} folder
   * @param {{env?: object, flags?: string[], launcher?: string[], program?: string}} [options] With `user` in the settings it needs no launcher.
   */
  static async start(folder, options = {}) {
    const began = performance.now();
    const host = new Host(folder, options);
    const firstLine = await until("the host has spoken", () => readFileSync(host.#log, "utf8").match(/^(?!.*"tenant_trouble").*\n/m)?.[0]);
    if (!firstLine.startsWith("{")) throw new Error(firstLine);
    host.started = JSON.parse(firstLine);
    host.origin = `http://${host.started.listen}`;
    host.startMs = performance.now() - began;
    return host;
  }

  /**
   * A host in a folder of its own, which goes with the test.
   * @param {import("node:test").TestContext} test
   * @param {Record<string, string>} tenants The settings of each, apart from its root.
   * @param {(folder: string) => string} [prepare] Returns more settings.
   */
  static async forTest(test, tenants, prepare = () => "") {
    const folder = mkdtempSync(join(tmpdir(), "bulkhead-interop-"));
    writeFileSync(join(folder, "config.toml"), `${prepare(folder)}\n${tenantTables(folder, tenants)}`);
    const host = await Host.start(folder);
    test.after(async () => {
      await host.stop();
      for (const { job_id } of JSON.parse(host.run("jobs", "list", "--json")).jobs) host.run("jobs", "cancel", job_id);
      rmSync(folder, { recursive: true, maxRetries: 5 });
    });
    return host;
  }

  constructor(folder, { env = { PATH: "/usr/bin:/bin", HOME: folder }, flags = ["--listen", "127.0.0.1:0"], launcher = asOrdinaryUser, program: given = program }) {
    this.#program = given;
    this.#folder = folder;
    this.env = env;
    this.#log = join(folder, `host-${Host.#started++}.log`);
    const stderr = openSync(this.#log, "w");
    const [first, ...rest] = [...launcher, given, "host", ...flags, ...this.#common];
    this.#child = spawn(first, rest, { env, stdio: ["ignore", "ignore", stderr] });
    closeSync(stderr);
    this.#ended = new Promise((done) => this.#child.on("close", done));
  }

  get folder() {
    return this.#folder;
  }

  get pid() {
    return this.#child.pid;
  }

  get #common() {
    return ["--config", join(this.#folder, "config.toml"), "--state-dir", join(this.#folder, "state")];
  }

  /**
   * Runs another subcommand on the same settings and state, and returns what it printed.
   * @param {...string} words
   */
  run(...words) {
    return execFileSync(this.#program, words.toSpliced(words.includes("--") ? words.indexOf("--") : words.length, 0, ...this.#common), { env: this.env, encoding: "utf8", stdio: "pipe" });
  }

  /** @param {string} tenant Or "--admin". */
  tokenOf(tenant) {
    if (!this.#tokens.has(tenant)) this.#tokens.set(tenant, this.run("token", "create", tenant).trim());
    return this.#tokens.get(tenant);
  }

  /** @param {string} tenant */
  urlOf(tenant) {
    return `${this.origin}/t/${tenant}/mcp`;
  }

  /**
   * @param {string} tenant
   * @param {object} message
   * @param {string} [token]
   */
  post(tenant, message, token = this.tokenOf(tenant)) {
    const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
    return fetch(this.urlOf(tenant), { method: "POST", headers, body: JSON.stringify({ jsonrpc: "2.0", id: 1, ...message }) });
  }

  /**
   * @param {string} tenant
   * @param {string} name
   * @param {object} [args]
   * @returns {Promise<object>} Its `structuredContent`.
   */
  async call(tenant, name, args = {}) {
    const response = await this.post(tenant, { method: "tools/call", params: { name, arguments: args } });
    return (await response.json()).result.structuredContent;
  }

  /** `kill -9`. Returns a function that starts its successor, at the same address and as the same user. */
  async crash() {
    // A user who exists only in name lasts as long as the namespace does.
    const user = isRoot && openSync(`/proc/${this.pid}/ns/user`);
    const launcher = user ? ["nsenter", `--user=/proc/${process.pid}/fd/${user}`, "--preserve-credentials"] : asOrdinaryUser;
    await this.stop();
    return () => Host.start(this.#folder, { flags: ["--listen", new URL(this.origin).host], launcher });
  }

  /** @param {NodeJS.Signals} [signal] */
  async stop(signal = "SIGKILL") {
    this.#child.kill(signal);
    await this.#ended;
  }
}

/**
 * Makes a root for each tenant, and returns their tables.
 * @param {string} folder
 * @param {Record<string, string>} tenants
 */
export function tenantTables(folder, tenants) {
  const table = ([name, more]) => {
    mkdirSync(join(folder, name), { recursive: true });
    return `[tenants.${name}]\nroots = ["${name}"]\n${more}\n`;
  };
  return Object.entries(tenants).map(table).join("");
}
