import { spawn } from "node:child_process";
import { StringDecoder } from "node:string_decoder";

/** Raw JSON-RPC over a server's stdio. An SDK's own work would be a large part of what is timed. */
export class Client {
  #child;
  #decoder = new StringDecoder();
  #ended;
  #endingSignal;
  #pending = new Map();
  #nextId = 0;

  /**
   * Starts the server.
   * @param {string[]} argv
   * @param {{cwd: string, env: object, stderr: number, endingSignal?: NodeJS.Signals}} options
   */
  constructor([program, ...args], { cwd, env, stderr, endingSignal }) {
    this.#endingSignal = endingSignal;
    this.#child = spawn(program, args, { cwd, env, stdio: ["pipe", "pipe", stderr] });
    this.#ended = new Promise((resolve) => {
      this.#child.on("error", (error) => resolve(error.message));
      this.#child.on("close", (code, signal) => resolve(`${program} ended (${signal ?? code})`));
    });
    this.#ended.then((why) => this.#pending.forEach(({ reject }) => reject(new Error(why))));
    let unfinished = "";
    this.#child.stdout.on("data", (bytes) => {
      const lines = (unfinished + this.#decoder.write(bytes)).split("\n");
      unfinished = lines.pop();
      for (const line of lines) this.#receive(line);
    });
  }

  get pid() {
    return this.#child.pid;
  }

  /** Does what a client does before its first call: the handshake, then `tools/list`. */
  async connect() {
    await this.request("initialize", {
      protocolVersion: "2025-11-25",
      capabilities: {},
      clientInfo: { name: "bulkhead-bench", version: "1" },
    });
    this.#send({ method: "notifications/initialized" });
    this.tools = (await this.request("tools/list", {})).tools;
    return this;
  }

  /**
   * Calls a tool. A failure throws, so that it is never mistaken for a fast answer.
   * @param {string} name
   * @param {object} [args]
   * @returns {Promise<object | undefined>} Its `structuredContent`.
   */
  async call(name, args = {}) {
    const result = await this.request("tools/call", { name, arguments: args });
    if (result.isError || result.structuredContent?.exit_code) {
      throw new Error(`${name} failed: ${result.content[0]?.text}`);
    }
    return result.structuredContent;
  }

  /**
   * The text that a model is shown. A command's failure is a result here.
   * @param {string} name
   * @param {object} args
   * @returns {Promise<string>}
   */
  async textOf(name, args) {
    const { content, isError } = await this.request("tools/call", { name, arguments: args });
    const text = content.map((part) => part.text).join("");
    if (isError) throw new Error(`${name} failed: ${text}`);
    return text;
  }

  /** @param {NodeJS.Signals} [signal] */
  async close(signal = this.#endingSignal) {
    this.#child.kill(signal);
    await this.#ended;
  }

  /**
   * @param {string} method
   * @param {object} params
   */
  request(method, params) {
    return new Promise((resolve, reject) => {
      const id = this.#nextId++;
      this.#pending.set(id, { resolve, reject });
      this.#send({ id, method, params });
    });
  }

  #send(message) {
    this.#child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }

  #receive(line) {
    const { id, result, error } = JSON.parse(line);
    const request = this.#pending.get(id);
    this.#pending.delete(id);
    if (error) request?.reject(new Error(error.message));
    else request?.resolve(result);
  }
}
