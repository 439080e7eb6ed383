import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

import { program } from "./host.mjs";

const standIn = fileURLToPath(new URL("tunnel-client.mjs", import.meta.url));
const unitName = "bulkhead-tunnel.service";
const statelessMeta = {
  "io.modelcontextprotocol/protocolVersion": "2026-07-28",
  "io.modelcontextprotocol/clientCapabilities": {},
};

/** A home with awkward characters, in which the installed unit is run as systemd would run it. */
export class Service {
  home = mkdtempSync(join(tmpdir(), "bulkhead 50% 'it' $HOME "));
  root = join(this.home, "root");
  #env = { PATH: process.env.PATH, HOME: this.home, XDG_RUNTIME_DIR: join(this.home, "run") };
  /** @type {import("node:child_process").ChildProcess | undefined} */
  #daemon;
  /** @type {AsyncIterator<string>} */
  #outcomes;

  /** @param {string} settings More lines for the top of the settings file. */
  constructor(settings = "") {
    mkdirSync(this.root);
    mkdirSync(join(this.home, ".config/bulkhead"), { recursive: true });
    writeFileSync(join(this.home, "key"), "sk-hidden\n", { mode: 0o600 });
    writeFileSync(
      join(this.home, ".config/bulkhead/config.toml"),
      `roots = ["~/root"]\n${settings}\n[tunnel]\ntunnel_id = "tunnel_${"0".repeat(32)}"\n` +
        `api_key = "file:~/key"\nclient = ${JSON.stringify(standIn)}\n`,
    );
    this.bulkhead("install", "--prefix", "/");
  }

  /** @param {string[]} words */
  bulkhead(...words) {
    return JSON.parse(execFileSync(program, [...words, "--json"], { env: this.#env }));
  }

  start() {
    const unit = readFileSync(join(this.home, ".config/systemd/user", unitName), "utf8").replaceAll("%%", "%");
    const credentials = join(this.#env.XDG_RUNTIME_DIR, "credentials", unitName);
    mkdirSync(credentials, { recursive: true });
    for (const [, name, file] of unit.matchAll(/^LoadCredential=(.*?):(.*)/gm)) {
      copyFileSync(file, join(credentials, name));
    }
    const [command, ...args] = unit
      .match(/^ExecStart=(.*)/m)[1]
      .match(/"(\\.|[^"])*"|\S+/g)
      .map((word) => (word.startsWith('"') ? JSON.parse(word) : word).replaceAll("$$", "$"));
    this.#daemon = spawn(command, args, {
      env: { ...this.#env, CREDENTIALS_DIRECTORY: credentials },
      stdio: ["pipe", "pipe", "ignore"],
    });
    this.#outcomes = createInterface({ input: this.#daemon.stdout })[Symbol.asyncIterator]();
  }

  /**
   * Only the main process is signalled, as under KillMode=process.
   * @param {NodeJS.Signals} signal
   */
  async stop(signal = "SIGTERM") {
    if (this.#daemon?.kill(signal)) await once(this.#daemon, "exit");
  }

  /**
   * What the control plane gets back.
   * @param {object} message
   * @param {number} [deadlineMs]
   */
  async relay(message, deadlineMs) {
    const command = { message: { jsonrpc: "2.0", ...message }, response_timeout_ms: deadlineMs };
    this.#daemon.stdin.write(`${JSON.stringify(command)}\n`);
    return JSON.parse((await this.#outcomes.next()).value ?? "{}");
  }

  /**
   * A stateless call. Ids repeat, as they do from ChatGPT.
   * @param {string} name
   * @param {object} args
   * @param {{id?: number, deadlineMs?: number}} options
   */
  async call(name, args = {}, { id = 0, deadlineMs } = {}) {
    const params = { name, arguments: args, _meta: statelessMeta };
    const outcome = await this.relay({ id, method: "tools/call", params }, deadlineMs);
    return outcome.reply?.result.structuredContent ?? outcome;
  }

  async remove() {
    await this.stop();
    for (const { job_id } of this.bulkhead("jobs", "list").jobs) this.bulkhead("jobs", "cancel", job_id);
    rmSync(this.home, { recursive: true, maxRetries: 5 });
  }
}
