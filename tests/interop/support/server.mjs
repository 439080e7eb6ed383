import assert from "node:assert/strict";

/** The longest `wait_ms` or `timeout_ms` that the default settings allow. */
export const longestWaitMs = 30_000;

/** One `bulkhead serve` or `bulkhead host` process, seen through an official client. */
export class Server {
  /** What the client could not make sense of, such as a reply to a cancelled request. */
  protocolErrors = [];
  calledTools = new Set();
  tools = [];
  #kind;
  #transport;
  #closed;
  #host;

  /**
   * @param {import("./clients.mjs").ClientKind} kind
   * @param {object} transport
   * @param {import("./host.mjs").Host} [host] It ends with this.
   */
  static async start(kind, transport, host) {
    const server = new Server(kind, transport, host);
    await server.client.connect(server.#transport);
    // A client checks results only against the output schemas that it has seen listed.
    server.tools = (await server.client.listTools()).tools;
    return server;
  }

  constructor(kind, transport, host) {
    this.#kind = kind;
    this.#transport = transport;
    this.#host = host;
    this.client = kind.newClient();
    this.tasks = kind.tasksOf(this.client);
    this.client.onerror = (error) => this.protocolErrors.push(error.message);
    this.#closed = new Promise((resolve) => (this.client.onclose = resolve));
  }

  /**
   * Calls a tool that must succeed.
   * @param {string} name
   * @param {object} [args]
   * @param {{signal?: AbortSignal, onprogress?: Function}} [options]
   * @returns {Promise<object>} Its `structuredContent`.
   */
  async call(name, args, options) {
    const { isError, text, structuredContent } = await this.#callTool(name, args, options);
    assert.ok(!isError, `${name} failed: ${text}`);
    return structuredContent;
  }

  /**
   * Calls a tool that must fail with `errorClass`.
   * @param {string} errorClass
   * @param {string} name
   * @param {object} args
   * @returns {Promise<object>} Its `structuredContent`: the error and any partial result.
   */
  async failsWith(errorClass, name, args) {
    const { isError, text, structuredContent } = await this.#callTool(name, args);
    assert.ok(isError, `${name} succeeded: ${text}`);
    assert.equal(structuredContent.error.class, errorClass, text);
    assert.ok(text.includes(structuredContent.error.message), `the text lacks the cause: ${text}`);
    return structuredContent;
  }

  /**
   * Follows a job's output to its end, a page at a time.
   * @param {string} job_id
   */
  async wholeOutput(job_id) {
    let text = "";
    for (let offset = 0; ; ) {
      const page = await this.call("job_output", { job_id, offset, wait_ms: longestWaitMs });
      text += page.text;
      if (page.eof) return text;
      assert.ok(page.next_offset > offset, `job_output is stuck at offset ${offset}`);
      offset = page.next_offset;
    }
  }

  /** `kill -9`. */
  async kill() {
    if (this.#host) return this.close();
    process.kill(this.#transport.pid, "SIGKILL");
    await this.#closed;
  }

  async close() {
    this.client.onerror = undefined;
    await this.client.close();
    await this.#host?.stop();
    await this.#closed;
  }

  async #callTool(name, args = {}, options = undefined) {
    this.calledTools.add(name);
    const result = await this.#kind.callTool(this.client, { name, arguments: args }, options);
    const text = result.content.map((block) => block.text).join("");
    assert.notEqual(text, "", `${name} gave no text`);
    return { ...result, text };
  }
}
