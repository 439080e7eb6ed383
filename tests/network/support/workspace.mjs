// A user of that machine, and their servers.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

import { authority, folder } from "./world.mjs";

export const program = process.env.BULKHEAD ?? fileURLToPath(new URL("../../../build/bin/bulkhead", import.meta.url));
export const walls = process.env.WALLS ?? "namespaces";

/** Neither user has a capability on the machine. */
const login = {
  namespaces: ["--map-user=1000", "--map-group=1000", "sh", "-c", "echo; read _"],
  landlock: ["-r", "sh", "-ec", "echo 0 > /proc/sys/user/max_user_namespaces; echo; read _"],
}[walls];
const session = spawn("unshare", ["-U", ...login], { stdio: ["pipe", "pipe", "inherit"] });
await once(session.stdout, "data");
for (const handle of [session, session.stdin, session.stdout]) handle.unref();

/** A prefix for a command line. */
export const asUser = ["nsenter", "-U", "--preserve-credentials", "-t", `${session.pid}`];

export const asks = { elicitation: {} };

class Server {
  #waiting = new Map();
  #lastId = 0;
  /** What the user has been asked. */
  questions = [];
  /** @type {(message: string) => object | Promise<object>} */
  answer = () => assert.fail("the user was asked");

  constructor(child) {
    this.child = child;
    createInterface({ input: child.stdout }).on("line", (line) => this.#take(JSON.parse(line)));
  }

  async #take({ id, method, params, result, error }) {
    if (!method) return this.#waiting.get(id)(result ?? { error });
    if (method !== "elicitation/create") return;
    this.questions.push(params.message);
    this.#send({ id, result: await this.answer(params.message) });
  }

  #send(message) {
    this.child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }

  request(method, params) {
    this.#send({ id: ++this.#lastId, method, params });
    return new Promise((resolve) => this.#waiting.set(this.#lastId, resolve));
  }

  async call(name, given) {
    const { structuredContent, content } = await this.request("tools/call", { name, arguments: given });
    return { ...structuredContent, shown: content[0].text };
  }

  run(command, more = {}) {
    return this.call("shell_run", { command, timeout_ms: 30_000, ...more });
  }

  /** What it printed. It must succeed, with nothing refused. */
  async output(command) {
    const result = await this.run(`set -e; ${command}`);
    assert.equal(result.exit_code, 0, result.shown);
    assert.equal(result.blocked, undefined, result.shown);
    return result.stdout;
  }

  start(command, until) {
    return this.call("job_start", { command, until });
  }

  status({ job_id }, wait_ms = 0) {
    return this.call("job_status", { job_id, wait_ms });
  }

  async kill() {
    this.child.kill("SIGKILL");
    await once(this.child, "exit");
  }
}

export class Workspace {
  home = mkdtempSync(join(folder, "home-"));
  root = join(this.home, "root");
  state = join(this.home, ".local/state/bulkhead");
  config = join(this.home, ".config/bulkhead/config.toml");
  #children = [];

  /**
   * @param {import("node:test").TestContext} test
   * @param {string} [sandbox] The lines of `[sandbox]`.
   * @param {Record<string, string | undefined>} [env]
   */
  constructor(test, sandbox = "", env = {}) {
    mkdirSync(this.root);
    this.write(".config/bulkhead/config.toml", `[sandbox]\n${sandbox}`);
    this.write(".gitconfig", "[user]\nname = Tester\nemail = t@example.com\n[init]\ndefaultBranch = main\n");
    copyFileSync(authority, join(this.home, "company.pem"));
    this.env = { HOME: this.home, PATH: "/usr/local/bin:/usr/bin:/bin", SSL_CERT_FILE: join(this.home, "company.pem"), ...env };
    test.after(() => this.#clear());
  }

  /** A file in the home folder. */
  write(name, text) {
    mkdirSync(dirname(join(this.home, name)), { recursive: true });
    writeFileSync(join(this.home, name), text);
  }

  /** Starts a program of the user's, which ends with the test. */
  spawn(...words) {
    const child = spawn(words[0], words.slice(1), { cwd: this.root, env: this.env, stdio: ["pipe", "pipe", "ignore"] });
    this.#children.push(child);
    return child;
  }

  async serve(capabilities = {}) {
    const server = new Server(this.spawn(...asUser, program, "serve"));
    await server.request("initialize", { protocolVersion: "2025-11-25", capabilities, clientInfo: { name: "test", version: "1" } });
    return server;
  }

  /** The program, at the user's terminal. */
  bulkhead(...words) {
    return execFileSync(program, words, { cwd: this.root, env: this.env, encoding: "utf8", stdio: "pipe" });
  }

  /** Runs the command that the first remedy names. */
  follow({ blocked, shown }) {
    const command = blocked?.[0].remedy.match(/bulkhead (allow .*)/)?.[1];
    assert.ok(command, shown);
    execFileSync("bash", ["-c", `${program} ${command}`], { cwd: "/", env: this.env });
  }

  #clear() {
    for (const child of this.#children) child.kill("SIGKILL");
    const { jobs } = JSON.parse(this.bulkhead("call", "job_list", "--json", "--no-sandbox"));
    for (const job of jobs.filter(({ state, processes_left }) => state === "running" || processes_left > 0)) {
      this.bulkhead("call", "job_cancel", `job_id=${job.job_id}`, "--no-sandbox");
    }
  }
}

/** The gates of this machine, which no other test shares. */
export function gates() {
  const read = (pid, file) => {
    try {
      return readFileSync(`/proc/${pid}/${file}`, "utf8");
    } catch {
      return "";
    }
  };
  const ours = read("self", "mountinfo");
  return readdirSync("/proc").filter((pid) => read(pid, "comm") === "bulkhead-gate\n" && read(pid, "mountinfo") === ours).map(Number);
}

export const untilExists = (name) => `until [ -e ${name} ]; do sleep 0.01; done`;
export const targetsOf = ({ blocked }) => blocked?.map(({ target }) => target);
